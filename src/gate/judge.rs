//! Judges a candidate tree against a base.

mod runs;

use std::collections::BTreeSet;

use super::rules::Rules;
use super::trust::{Approvals, Consent, Trust};
use super::{Cause, Finding, Report, pins, state};
use crate::error::Result;
use crate::git::{Change, Oid, Repo};
use crate::policy::{LOCK_FILE, NOTES_FILE, RepoPath, SETTINGS_ID, Settings, canary_dir};
use crate::run::{Reuse, Runner};

/// The tree that a change starts from, and the policy that it hands on.
#[derive(Clone)]
pub struct Base {
    pub commit: Option<Oid>,
    pub tree: Oid,
    pub rules: Rules,
}

impl Base {
    /// `None` is the state before the first commit.
    pub fn at(repo: &Repo, commit: Option<Oid>) -> Result<Self> {
        Ok(Self { commit, tree: repo.tree_of(commit)?, rules: Rules::of_base(repo, commit)? })
    }

    /// A commit or a bare tree that a user named.
    pub fn named(repo: &Repo, rev: &str) -> Result<Self> {
        if let Some(commit) = repo.find_commit(rev)? {
            return Self::at(repo, Some(commit));
        }
        let tree = repo.named_tree(rev)?;
        Ok(Self { commit: None, tree, rules: Rules::of(repo, tree)? })
    }
}

/// Which invariants are judged.
pub enum Scope {
    All,
    /// Those whose files changed, and these others.
    Changed(BTreeSet<String>),
    Only(String),
    /// Every `count`th one, in the order of their ids. `index` starts at 1.
    Shard {
        index: usize,
        count: usize,
    },
}

pub struct Judge<'a> {
    pub repo: &'a Repo,
    pub base: &'a Base,
    pub tree: Oid,
    pub rules: Rules,
    /// The base's settings, unless a change to them was approved.
    pub settings: Settings,
    pub(super) runner: Runner<'a>,
    pub(super) approvals: Approvals<'a>,
    changes: Vec<Change>,
    /// Each added file that differs from another only in case, and that other.
    twins: Vec<(RepoPath, RepoPath)>,
}

impl<'a> Judge<'a> {
    pub fn new(repo: &'a Repo, base: &'a Base, tree: Oid, trust: Trust, reuse: Reuse) -> Result<Self> {
        let rules = Rules::of(repo, tree)?;
        let approvals = Approvals::new(repo, trust, &base.rules, &rules)?;
        let own_settings = rules.values_are_pinned(SETTINGS_ID)
            && approvals.consent(&base.rules.lock, &rules.lock, SETTINGS_ID)?.is_given();
        let settings = if own_settings { rules.settings() } else { base.rules.settings() }.clone();
        let has_policy = !base.rules.ids().is_empty() || !rules.ids().is_empty();
        let changes = if has_policy { repo.diff(base.tree, tree)? } else { Vec::new() };
        let added = changes.iter().filter(|change| change.old.is_none() && base.tree != repo.empty_tree());
        let twins = pins::case_twins(repo, tree, added.map(|change| &change.path))?;
        Ok(Self {
            repo,
            base,
            tree,
            runner: Runner::new(repo, &settings, reuse),
            rules,
            settings,
            approvals,
            changes,
            twins,
        })
    }

    /// Checks the pins, then runs the tests, their canaries and the suite.
    pub fn judge(&self, scope: &Scope) -> Result<Report> {
        let mut report = self.judge_pins(scope)?;
        self.run_tests(&mut report.findings);
        Ok(report)
    }

    /// Checks the pins and approvals alone. Nothing from the candidate is run.
    pub fn judge_pins(&self, scope: &Scope) -> Result<Report> {
        let mut ids = &self.base.rules.ids() | &self.rules.ids();
        // A retired invariant lives on in its approvals, which must not be removed either.
        let dropped = self.base.rules.lock.approvals_beyond(&self.rules.lock);
        ids.extend(dropped.iter().map(|approval| approval.id.as_str()).filter(|id| *id != SETTINGS_ID));
        let (base, signed) =
            (self.base.commit.unwrap_or(self.base.tree), !self.base.rules.settings().owners.is_empty());
        let mut report = Report { base, candidate: self.tree, findings: Vec::new(), untouched: Vec::new(), signed };
        let with_settings = match scope {
            Scope::All | Scope::Shard { .. } => true,
            Scope::Only(only) => only == SETTINGS_ID,
            Scope::Changed(also) => also.contains(SETTINGS_ID) || self.policy_differs(SETTINGS_ID),
        };
        if with_settings {
            report.findings.extend(self.check_pins(SETTINGS_ID)?.filter(|finding| finding.cause != Cause::Passed));
        }
        for (position, id) in ids.into_iter().enumerate() {
            let wanted = match scope {
                Scope::All => true,
                Scope::Only(only) => only == id,
                Scope::Changed(also) => also.contains(id) || self.is_touched(id),
                Scope::Shard { index, count } => position % count + 1 == *index,
            };
            if wanted {
                report.findings.extend(self.check_pins(id)?);
            } else {
                report.untouched.push(id.to_owned());
            }
        }
        Ok(report)
    }

    fn policy_differs(&self, id: &str) -> bool {
        let (base, rules) = (&self.base.rules, &self.rules);
        let approvals = |rules: &'_ Rules| {
            rules.lock.approvals.iter().filter(|approval| approval.id == id).cloned().collect::<Vec<_>>()
        };
        let values_differ = if id == SETTINGS_ID {
            base.settings() != rules.settings()
                || base.lock.settings != rules.lock.settings
                || self.twins_of(id).next().is_some()
        } else {
            base.note(id) != rules.note(id) || base.lock.invariants.get(id) != rules.lock.invariants.get(id)
        };
        values_differ || approvals(base) != approvals(rules)
    }

    fn is_touched(&self, id: &str) -> bool {
        let canaries = canary_dir(id);
        self.policy_differs(id)
            || self.twins_of(id).next().is_some()
            || self.changed_files(id).next().is_some()
            || self.changes.iter().any(|change| change.path.is_under(canaries.as_bytes()))
    }

    /// The changed files that the note covers.
    fn changed_files(&self, id: &str) -> impl Iterator<Item = &RepoPath> {
        let note = self.rules.note(id).or_else(|| self.base.rules.note(id));
        self.changes.iter().map(|change| &change.path).filter(move |path| note.is_some_and(|note| note.covers(path)))
    }

    fn twins_of(&self, id: &str) -> impl Iterator<Item = &(RepoPath, RepoPath)> {
        self.twins.iter().filter(move |(_, other)| match self.base.rules.note(id) {
            Some(note) => note.is_test(other) || note.is_protected(other) || other.is_under(canary_dir(id).as_bytes()),
            None => id == SETTINGS_ID && (other.is(NOTES_FILE) || other.is(LOCK_FILE)),
        })
    }

    /// A finding of `Passed` says only that the pins hold; its test has yet to run.
    fn check_pins(&self, id: &str) -> Result<Option<Finding>> {
        let (base, rules) = (&self.base.rules, &self.rules);
        let consent = self.approvals.consent(&base.lock, &rules.lock, id)?;
        let mut finding = match self.breach(id, consent)? {
            Some(breach) => breach,
            None if id == SETTINGS_ID && consent == Consent::Approved => {
                Finding::new(id, Cause::Approved, "changed with an approval")
            }
            None if rules.lock.has(id) => {
                Finding::new(id, Cause::Passed, "the pins are intact").files(self.changed_files(id).cloned())
            }
            None if consent == Consent::Approved => Finding::new(id, Cause::Approved, "retired with an approval"),
            None => return Ok(None),
        };
        let its_own = matches!(consent, Consent::New | Consent::Approved);
        let source = if its_own && rules.note(id).is_some() { rules } else { base };
        finding.proof = source.lock.invariants.get(id).map(|pins| state::proof(self.repo, pins));
        finding.invariant = source.note(id).map(|note| note.invariant.clone());
        finding.reason = source.note(id).map(|note| note.reason.clone());
        finding.restorable = !its_own || finding.cause == Cause::ApprovalRemoved;
        if finding.is_failure()
            && finding.restorable
            && pins::own_breach(self.repo, self.base.tree, base, id)?.is_some()
        {
            finding.restorable = false;
            finding.hint = Some(self.earlier_damage(id)?);
        }
        Ok(Some(finding))
    }

    fn breach(&self, id: &str, consent: Consent) -> Result<Option<Finding>> {
        let (base, rules) = (&self.base.rules, &self.rules);
        if let Some(mut breach) = pins::table_breach(&self.approvals, &base.lock, &rules.lock, id, consent) {
            // Name what was done, and not only the lock that was rewritten to hide it.
            let against_base = Rules { manifest: rules.manifest.clone(), lock: base.lock.clone() };
            if let Some(deed) = pins::own_breach(self.repo, self.tree, &against_base, id)? {
                breach.message = format!("{}, and {}", deed.message, breach.message);
                breach.files.splice(0..0, deed.files);
            }
            return Ok(Some(breach));
        }
        if let Some(mut breach) = pins::own_breach(self.repo, self.tree, rules, id)? {
            if consent == Consent::New {
                breach.recast(Cause::Unpinned, breach.message.clone());
            }
            return Ok(Some(breach));
        }
        Ok(self.twins_of(id).next().filter(|_| consent == Consent::Unchanged).map(|(added, other)| {
            let message =
                format!("{added} differs from {other} only in letter case; on macOS and Windows it overwrites it");
            Finding::new(id, Cause::Twin, message).files(self.twins_of(id).map(|(added, _)| added.clone()))
        }))
    }

    /// The cure when the base itself is off its pins, after a commit that no hook saw.
    fn earlier_damage(&self, id: &str) -> Result<String> {
        const MAX_STEPS_BACK: usize = 50;
        let mut paths: Vec<RepoPath> = vec![NOTES_FILE.into(), LOCK_FILE.into(), canary_dir(id)];
        if let Some(note) = self.base.rules.note(id) {
            paths.extend(note.tests.patterns().iter().chain(note.protects.patterns()).map(|glob| glob.root().clone()));
        }
        paths.retain(|path| !path.is_root());
        let history = self.base.commit.map(|tip| self.repo.commits_to(tip, &paths, MAX_STEPS_BACK)).transpose()?;
        for commit in history.unwrap_or_default() {
            let tree = self.repo.tree_of(Some(commit))?;
            if let Ok(rules) = Rules::of(self.repo, tree)
                && rules.lock.digest(id) == self.base.rules.lock.digest(id)
                && pins::own_breach(self.repo, tree, &rules, id)?.is_none()
            {
                let commit = crate::git::short(commit);
                return Ok(format!(
                    "an earlier commit did this; `tracer-guard restore {id} --from {commit}` brings back the last intact version"
                ));
            }
        }
        Ok("an earlier commit did this; undo that commit's change to these files".into())
    }
}
