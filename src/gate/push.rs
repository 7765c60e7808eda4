//! The gate at a push, on the sending side and on the server.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::judge::{Base, Judge, Scope};
use super::log::{self, Entry};
use super::trust::{Approvals, Consent};
use super::{Cause, Finding, Report, Rules, Trust, pins, state};
use crate::error::{Error, Result};
use crate::git::{Oid, Repo, parse_oid};
use crate::policy::LOCK_FILE;
use crate::run::Reuse;

/// One ref that a push moves.
pub struct Update {
    pub name: String,
    pub old: Option<Oid>,
    pub new: Option<Oid>,
}

pub enum Side {
    /// `pre-push`, with the name of the remote. Runs the tests.
    Sender(String),
    /// `pre-receive`. Never runs pushed code.
    Server(Trust),
}

pub struct Pushed {
    pub name: String,
    pub report: Report,
    /// For each failed invariant, the commit at which it first fails.
    pub first_bad: BTreeMap<String, String>,
}

impl Update {
    /// A line that git gives `pre-push` or `pre-receive`.
    pub fn parse(line: &str, side: &Side) -> Result<Self> {
        let id = |hex: &str| parse_oid(hex.as_bytes()).map(|id| (!id.is_null()).then_some(id));
        // From the right: the local side of a push can be an expression with spaces.
        match (side, line.split_ascii_whitespace().rev().collect::<Vec<_>>().as_slice()) {
            (Side::Sender(_), [old, name, new, _, ..]) | (Side::Server(_), [name, new, old]) => {
                Ok(Self { name: (*name).to_owned(), old: id(old)?, new: id(new)? })
            }
            _ => Err(Error::usage(format!("cannot read this line from git: {line}"))),
        }
    }
}

pub fn judge(repo: &Repo, updates: &[Update], side: &Side) -> Result<Vec<Pushed>> {
    let commit = |id: Option<Oid>| id.map_or(Ok(None), |id| repo.find_commit(&id.to_string()));
    let (mut judged, mut seen) = (Vec::new(), HashSet::new());
    for update in updates {
        let is_rescue = matches!(side, Side::Sender(_)) && update.name.starts_with("refs/tracer-guard/");
        let Some(tip) = commit(update.new)?.filter(|_| !is_rescue) else { continue };
        let old = commit(update.old)?;
        let known = match (old, side) {
            (Some(old), _) if repo.merge_base(old, tip)? == Some(old) => vec![old.to_string()],
            (_, Side::Server(_)) => vec!["--all".into()],
            (_, Side::Sender(remote)) => {
                old.iter().map(Oid::to_string).chain([format!("--remotes={remote}/*")]).collect()
            }
        };
        let (commits, newest_known) = repo.new_commits(tip, &known)?;
        let base = old.filter(|old| known == [old.to_string()]).or(newest_known);
        // A tag on what the remote has already brings nothing to judge.
        if (commits.is_empty() && update.name.starts_with("refs/tags/")) || !seen.insert((base, tip)) {
            continue;
        }
        let tree = repo.tree_of(Some(tip))?;
        if matches!(side, Side::Sender(_)) && state::may_push(repo, tree) {
            let entry = Entry::action("pre-push", "let through by a person, unjudged".into());
            log::append(repo, &entry.between(base.unwrap_or(repo.empty_tree()), tip));
            continue;
        }
        let range = Range::new(repo, Base::at(repo, base)?, commits, side)?;
        let report = range.judge(tip, &Scope::All)?;
        let failures = report.findings.iter().filter(|finding| finding.is_failure());
        let first_bad = failures
            .filter_map(|finding| Some((finding.id.clone(), range.first_bad(tip, &finding.id).ok()??)))
            .collect();
        log::record(repo, if matches!(side, Side::Sender(_)) { "pre-push" } else { "pre-receive" }, &report);
        judged.push(Pushed { name: update.name.clone(), report, first_bad });
    }
    Ok(judged)
}

/// The commits of a push, oldest first.
struct Range<'a> {
    repo: &'a Repo,
    base: Base,
    commits: Vec<Oid>,
    side: &'a Side,
    /// For each table, the pushed commits that brought it in or changed it with approval, and
    /// their policies. A commit that tampered binds nobody, so its repair can be pushed.
    binding: BTreeMap<String, Vec<(Oid, Rc<Rules>)>>,
}

impl<'a> Range<'a> {
    fn new(repo: &'a Repo, base: Base, commits: Vec<Oid>, side: &'a Side) -> Result<Self> {
        let mut range = Self { repo, base, commits: Vec::new(), side, binding: BTreeMap::new() };
        let mut seen = HashSet::from([repo.file(range.base.tree, &LOCK_FILE.into())?]);
        for commit in &commits {
            let tree = repo.tree_of(Some(*commit))?;
            if seen.insert(repo.file(tree, &LOCK_FILE.into())?)
                && let Ok(rules) = Rules::of(repo, tree)
            {
                range.bind(*commit, &Rc::new(rules))?;
            }
        }
        range.commits = commits;
        Ok(range)
    }

    fn trust(&self) -> Trust {
        match self.side {
            Side::Sender(_) => Trust::Local,
            Side::Server(trust) => *trust,
        }
    }

    fn bind(&mut self, commit: Oid, rules: &Rc<Rules>) -> Result<()> {
        for id in rules.lock.ids() {
            let pushed = self.binding.get(id).into_iter().flatten().map(|(_, rules)| &**rules);
            let earlier: Vec<&Rules> = pushed.chain(Some(&self.base.rules).filter(|base| base.lock.has(id))).collect();
            let mut binds = earlier.is_empty();
            for earlier in earlier.iter().filter(|earlier| !rules.lock.approvals_beyond(&earlier.lock).is_empty()) {
                binds = binds
                    || Approvals::new(self.repo, self.trust(), earlier, rules)?.consent(
                        &earlier.lock,
                        &rules.lock,
                        id,
                    )? == Consent::Approved;
            }
            if binds {
                self.binding.entry(id.to_owned()).or_default().push((commit, Rc::clone(rules)));
            }
        }
        Ok(())
    }

    /// Judges one commit of the range against the base, and against the pins of its pushed ancestors.
    fn judge(&self, commit: Oid, scope: &Scope) -> Result<Report> {
        let judge = Judge::new(self.repo, &self.base, self.repo.tree_of(Some(commit))?, self.trust(), Reuse::Cache)?;
        let mut report =
            if matches!(self.side, Side::Sender(_)) { judge.judge(scope)? } else { judge.judge_pins(scope)? };
        report.candidate = commit;
        for (id, versions) in self.binding.iter().filter(|(id, _)| !matches!(scope, Scope::Only(only) if only != *id)) {
            for (source, earlier) in versions.iter().filter(|(source, _)| *source != commit) {
                let approvals = Approvals::new(self.repo, self.trust(), earlier, &judge.rules)?;
                let consent = approvals.consent(&earlier.lock, &judge.rules.lock, id)?;
                let breach = match pins::table_breach(&approvals, &earlier.lock, &judge.rules.lock, id, consent) {
                    None if report.findings.iter().any(|found| found.id == *id && found.cause == Cause::Unpinned) => {
                        pins::own_breach(self.repo, judge.tree, &judge.rules, id)?
                    }
                    breach => breach,
                };
                if let Some(breach) = breach
                    && self.repo.merge_base(*source, commit)? == Some(*source)
                {
                    let note = earlier.note(id);
                    report.findings.retain(|found| found.id != *id);
                    report.findings.push(Finding {
                        invariant: note.map(|note| note.invariant.clone()),
                        reason: note.map(|note| note.reason.clone()),
                        ..breach
                    });
                }
            }
        }
        Ok(report)
    }

    /// Bisects along first parents. `tip` is known to fail.
    fn first_bad(&self, tip: Oid, id: &str) -> Result<Option<String>> {
        let mut line = self.repo.first_parents(tip, self.base.commit)?;
        let pushed: HashSet<&Oid> = self.commits.iter().collect();
        line.retain(|commit| pushed.contains(commit));
        let scope = Scope::Only(id.to_owned());
        let is_good = |commit: &Oid| {
            self.judge(*commit, &scope).is_ok_and(|report| !report.findings.iter().any(Finding::is_failure))
        };
        let first = line[..line.len().saturating_sub(1)].partition_point(is_good);
        line.get(first).map(|commit| self.repo.describe(*commit)).transpose()
    }
}
