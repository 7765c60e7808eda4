//! The gate at a push, on the sending side and on the server.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use tg_git::{Oid, Repo, parse_oid};
use tg_policy::{LOCK_FILE, Subject};
use tg_run::Reuse;

use crate::conclude::fact::{Cause, Fact};
use crate::conclude::verdict::{Finding, Report};
use crate::enforce::log::{self, LogEntry};
use crate::error::{Error, Result};
use crate::inspect::default_branch::DefaultBranch;
use crate::inspect::pins;
use crate::inspect::rules::Rules;
use crate::inspect::trust::{Approvals, Consent, Proposals, Trust, Unsigned};
use crate::judge::{Base, Judge, Scope};
use crate::state;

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
    Server(Unsigned),
}

pub struct Pushed {
    pub name: String,
    pub report: Report,
    /// For each failed invariant, the commit at which it first fails.
    pub first_bad: BTreeMap<Subject, String>,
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
            _ => Err(Error::BadPushLine(line.to_owned())),
        }
    }
}

pub fn judge(repo: &Repo, updates: &[Update], side: &Side) -> Result<Vec<Pushed>> {
    let commit = |id: Option<Oid>| id.map_or(Ok(None), |id| repo.find_commit(&id.to_string()));
    let (mut judged, mut seen) = (Vec::new(), HashSet::new());
    let default_branch = DefaultBranch::of(repo);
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
        let trust = Trust {
            unsigned: if let Side::Server(unsigned) = side { *unsigned } else { Unsigned::KnownHere },
            proposals: if default_branch.is(&update.name) { Proposals::OntoDefault } else { Proposals::OffDefault },
        };
        // A tag on what the remote has already brings nothing to judge.
        if (commits.is_empty() && update.name.starts_with("refs/tags/"))
            || !seen.insert((base, tip, trust.proposals == Proposals::OntoDefault))
        {
            continue;
        }
        let tree = repo.tree_of(Some(tip))?;
        if matches!(side, Side::Sender(_)) && state::may_push(repo, tree) {
            let entry = LogEntry::action("pre-push", "let through by a person, unjudged".into());
            log::append(repo, &entry.between(base.unwrap_or(repo.empty_tree()), tip));
            continue;
        }
        let range = Range::new(repo, Base::at(repo, base)?, commits, side, trust)?;
        let report = range.judge(tip, &Scope::All)?;
        let failures = report.findings.iter().filter(|finding| finding.is_failure());
        let first_bad = failures
            .filter_map(|finding| Some((finding.subject.clone(), range.first_bad(tip, &finding.subject).ok()??)))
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
    trust: Trust,
    /// For each table, the pushed commits that brought it in or changed it with approval, and
    /// their policies. A commit that tampered binds nobody, so its repair can be pushed.
    binding: BTreeMap<Subject, Vec<(Oid, Rc<Rules>)>>,
}

impl<'a> Range<'a> {
    fn new(repo: &'a Repo, base: Base, commits: Vec<Oid>, side: &'a Side, trust: Trust) -> Result<Self> {
        let mut range = Self { repo, base, commits: Vec::new(), side, trust, binding: BTreeMap::new() };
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

    fn bind(&mut self, commit: Oid, rules: &Rc<Rules>) -> Result<()> {
        for subject in rules.lock.subjects() {
            let pushed = self.binding.get(&subject).into_iter().flatten().map(|(_, rules)| &**rules);
            let earlier: Vec<&Rules> =
                pushed.chain(Some(&self.base.rules).filter(|base| base.lock.has(&subject))).collect();
            let mut binds = earlier.is_empty();
            for earlier in earlier.iter().filter(|earlier| !rules.lock.approvals_beyond(&earlier.lock).is_empty()) {
                binds = binds
                    || Approvals::new(self.repo, self.trust, earlier, rules)?.consent(
                        &earlier.lock,
                        &rules.lock,
                        &subject,
                    )? == Consent::Approved;
            }
            if binds {
                self.binding.entry(subject).or_default().push((commit, Rc::clone(rules)));
            }
        }
        Ok(())
    }

    /// Judges one commit of the range against the base, and against the pins of its pushed ancestors.
    fn judge(&self, commit: Oid, scope: &Scope) -> Result<Report> {
        let judge = Judge::new(self.repo, &self.base, self.repo.tree_of(Some(commit))?, self.trust, Reuse::Cache)?;
        let judge = judge.with_the_history_of(commit);
        let mut report =
            if matches!(self.side, Side::Sender(_)) { judge.judge(scope)? } else { judge.judge_pins(scope)? };
        report.candidate = commit;
        let in_scope = |subject: &Subject| !matches!(scope, Scope::Only(only) if only != subject);
        for (subject, versions) in self.binding.iter().filter(|(subject, _)| in_scope(subject)) {
            for (source, earlier) in versions.iter().filter(|(source, _)| *source != commit) {
                let approvals = Approvals::new(self.repo, self.trust, earlier, &judge.rules)?;
                let consent = approvals.consent(&earlier.lock, &judge.rules.lock, subject)?;
                let is_unpinned = |found: &Finding| found.subject == *subject && found.cause() == Cause::Unpinned;
                let breach = match pins::lock_fault(&earlier.lock, &judge.rules.lock, subject, consent) {
                    Some(fault) => Some((vec![LOCK_FILE.into()], Fact::Lock { fault, hidden: None })),
                    None if report.findings.iter().any(is_unpinned) => {
                        let mismatch = pins::mismatch(self.repo, judge.tree, &judge.rules, subject)?;
                        mismatch.map(|mismatch| (mismatch.files(), Fact::PinMismatch(mismatch)))
                    }
                    None => None,
                };
                if let Some((files, fact)) = breach
                    && self.repo.merge_base(*source, commit)? == Some(*source)
                {
                    let note = earlier.note_of(subject);
                    report.findings.retain(|found| found.subject != *subject);
                    report.findings.push(Finding {
                        invariant: note.map(|note| note.invariant.clone()),
                        reason: note.map(|note| note.reason.clone()),
                        ..Finding::new(subject.clone(), fact, files)
                    });
                }
            }
        }
        Ok(report)
    }

    /// Bisects along first parents. `tip` is known to fail.
    fn first_bad(&self, tip: Oid, subject: &Subject) -> Result<Option<String>> {
        let mut line = self.repo.first_parents(tip, self.base.commit)?;
        let pushed: HashSet<&Oid> = self.commits.iter().collect();
        line.retain(|commit| pushed.contains(commit));
        let scope = Scope::Only(subject.clone());
        let is_good = |commit: &Oid| {
            self.judge(*commit, &scope).is_ok_and(|report| !report.findings.iter().any(Finding::is_failure))
        };
        let first = line[..line.len().saturating_sub(1)].partition_point(is_good);
        Ok(line.get(first).map(|commit| self.repo.describe(*commit)).transpose()?)
    }
}
