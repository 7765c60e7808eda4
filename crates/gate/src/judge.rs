//! Judges a candidate tree against a base.

mod batch;
mod canary;
mod confined;
mod guards;
mod harmless;
mod need;
mod overlays;
mod pinned_harness;
mod reopened;
mod runs;
mod schedule;
mod set_up;
mod shared;
mod unread;
mod witness;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use tg_git::{Oid, Repo};
use tg_lang::is_package_list;
use tg_policy::{LOCK_FILE, Mode, NOTES_FILE, Note, Pins, RepoPath, Settings, Subject, is_stored_for, stored_dirs};
use tg_run::{Reuse, Rights, Runner, Setup};

use crate::conclude::fact::{Cause, Fact, PinMismatch, Verdict};
use crate::conclude::verdict::{Finding, Footing, Kept, Report, Terms};
use crate::error::Result;
use crate::inspect::pinned_at::PinnedAt;
use crate::inspect::pins;
use crate::inspect::rules::Rules;
use crate::inspect::trust::{Approvals, Consent, Trust};
use crate::plan::changes::Changes;
use crate::plan::reach::Reach;
use crate::state;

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
        Ok(Self { commit: None, tree, rules: Rules::of_change(repo, repo.head(), tree)? })
    }
}

/// Which invariants are judged.
pub enum Scope {
    All,
    /// Those whose files changed, and these others.
    Changed(BTreeSet<Subject>),
    Only(Subject),
    /// Every `count`th one, in the order of their ids. `index` starts at 1.
    Shard {
        index: usize,
        count: usize,
    },
}

/// An invariant whose pins are intact. It has no verdict until its test has run.
#[derive(Clone, Copy)]
struct Untested<'r> {
    id: &'r str,
    note: &'r Note,
    pins: &'r Pins,
    consent: Consent,
}

/// What the pins alone show.
enum Inspected<'r> {
    Settled(Box<Finding>),
    Untested(Untested<'r>),
}

impl<'r> Inspected<'r> {
    fn untested(&self) -> Option<Untested<'r>> {
        match self {
            Self::Untested(untested) => Some(*untested),
            Self::Settled(_) => None,
        }
    }
}

pub struct Judge<'a> {
    pub repo: &'a Repo,
    pub base: &'a Base,
    pub tree: Oid,
    /// The commit whose history the tree has, if it is committed already.
    tip: Option<Oid>,
    pub rules: Rules,
    /// The base's settings, unless a change to them was approved.
    pub settings: Settings,
    /// The base's, if it has any settings.
    mode: Mode,
    runner: Arc<Runner<'a>>,
    trust: Trust,
    reuse: Reuse,
    approvals: Approvals<'a>,
    changes: Changes,
    reach: Reach<'a>,
    pinned_at: PinnedAt,
    compared: OnceLock<guards::Compared>,
    /// Set once the change is known to reopen a flaw.
    rights: OnceLock<Rights>,
    /// Each added file that differs from another only in case, and that other.
    twins: Vec<(RepoPath, RepoPath)>,
}

impl<'a> Judge<'a> {
    pub fn new(repo: &'a Repo, base: &'a Base, tree: Oid, trust: Trust, reuse: Reuse) -> Result<Self> {
        let rules = Rules::of_change(repo, base.commit.or(repo.head()), tree)?;
        let approvals = Approvals::new(repo, trust, &base.rules, &rules)?;
        let consent = approvals.consent(&base.rules.lock, &rules.lock, &Subject::Settings)?;
        let own_settings =
            rules.values_are_pinned(&Subject::Settings) && matches!(consent, Consent::New | Consent::Approved);
        let settings = if own_settings { rules.settings() } else { &approvals.in_force }.clone();
        let mode = if consent == Consent::New { settings.mode } else { approvals.in_force.mode };
        let has_policy = !base.rules.ids().is_empty() || !rules.ids().is_empty();
        let changes = if has_policy { repo.diff(base.tree, tree)?.into() } else { Changes::default() };
        let added = changes.iter().filter(|change| change.old.is_none() && base.tree != repo.empty_tree());
        let twins = pins::case_twins(repo, tree, added.map(|change| &change.path))?;
        Ok(Self {
            repo,
            base,
            tree,
            runner: Arc::new(Runner::new(repo, &settings, reuse)),
            trust,
            reuse,
            rules,
            settings,
            mode,
            approvals,
            changes,
            reach: Reach::load(repo, &base.rules, base.tree),
            pinned_at: PinnedAt::default(),
            tip: None,
            compared: OnceLock::new(),
            rights: OnceLock::new(),
            twins,
        })
    }

    /// A judge of another tree against the same base, who repeats no run.
    pub(crate) fn of_tree(&self, tree: Oid) -> Result<Self> {
        Ok(Self::new(self.repo, self.base, tree, self.trust, self.reuse)?.running_on(Arc::clone(&self.runner)))
    }

    #[must_use]
    pub(crate) fn with_the_history_of(self, tip: Oid) -> Self {
        Self { tip: Some(tip), ..self }
    }

    #[must_use]
    pub fn running_on(self, runner: Arc<Runner<'a>>) -> Self {
        Self { runner, ..self }
    }

    /// Has the settings' `setup`, or else this one, install what the work tree lacks.
    pub(crate) fn setting_up(self, otherwise: Option<&str>) -> Self {
        let command = self.settings.setup.as_deref().or(otherwise).filter(|it| !it.trim().is_empty());
        let needs_every_link = self.settings.link.is_some();
        let setup = command.map(|command| Setup { command: command.into(), tree: self.tree, needs_every_link });
        let runner = Runner::new(self.repo, &self.settings, self.reuse).with_setup(setup);
        self.running_on(Arc::new(runner))
    }

    /// Whether the tests are asked which files they use. Only the cache has a use for that.
    fn traces(&self) -> bool {
        self.reuse == Reuse::Cache
    }

    /// Checks the pins, then runs the tests, their canaries and the suite.
    pub fn judge(&self, scope: &Scope) -> Result<Report> {
        let (inspected, untouched) = self.inspect(scope)?;
        let mut report = self.report(self.run_tests(&inspected, scope), untouched);
        if matches!(scope, Scope::Changed(_)) {
            report.inherited = report.findings.extract_if(.., |finding| self.is_inherited(finding)).collect();
            report.untouched.extend(report.inherited.iter().map(|finding| finding.subject.clone()));
        }
        // Beside a failure, the suite would blame every other note for it. A fault of the base's is none.
        if !report.findings.iter().any(Finding::is_failure) {
            self.run_suite(&mut report.findings);
        }
        let findings: Vec<_> = report.findings.into_iter().map(|finding| self.with_its_guard(finding)).collect();
        report.findings = self.with_witnesses(&findings, &inspected, scope);
        Ok(report)
    }

    pub(crate) fn verdict_on(&self, subject: &Subject) -> Result<Verdict> {
        Ok(self.judge(&Scope::Only(subject.clone()))?.verdict())
    }

    /// A fault that the base already has blocks no change that does not touch it.
    fn is_inherited(&self, finding: &Finding) -> bool {
        let base_fails = || {
            let verdict = self.of_tree(self.base.tree).and_then(|judge| judge.verdict_on(&finding.subject));
            verdict.is_ok_and(|verdict| verdict != Verdict::Held)
        };
        // The base runs with the packages that the change has installed, so its failure does not clear that change.
        let is_a_packages_flaw = finding.shows_the_flaw && finding.files.iter().any(is_package_list);
        !finding.is_held()
            && !self.is_touched(&finding.subject)
            && if finding.cause() == Cause::BaseFails { !is_a_packages_flaw } else { base_fails() }
    }

    /// Judges by the pins, the approvals and the guards alone. Nothing from the candidate is run.
    pub fn judge_pins(&self, scope: &Scope) -> Result<Report> {
        let (inspected, untouched) = self.inspect(scope)?;
        let conclude = |inspected| match inspected {
            Inspected::Settled(finding) => *finding,
            Inspected::Untested(untested) => self.with_its_guard(self.tested(&untested, Fact::PinsIntact)),
        };
        Ok(self.report(inspected.into_iter().map(conclude).collect(), untouched))
    }

    fn report(&self, findings: Vec<Finding>, untouched: Vec<Subject>) -> Report {
        let (base, terms) =
            (self.base.commit.unwrap_or(self.base.tree), Terms::new(&self.approvals.in_force, self.mode));
        Report { base, candidate: self.tree, findings, untouched, inherited: Vec::new(), terms }
    }

    /// What is in scope, and the invariants that are not.
    fn inspect(&self, scope: &Scope) -> Result<(Vec<Inspected<'_>>, Vec<Subject>)> {
        let mut subjects = &self.base.rules.subjects() | &self.rules.subjects();
        // A retired invariant lives on in its approvals, which must not be removed either.
        let dropped = self.base.rules.lock.approvals_beyond(&self.rules.lock);
        subjects.extend(dropped.iter().map(|approval| approval.subject.clone()));
        let (mut inspected, mut untouched) = (Vec::new(), Vec::new());
        for (position, subject) in subjects.into_iter().enumerate() {
            let wanted = match scope {
                Scope::All => true,
                Scope::Only(only) => *only == subject,
                Scope::Changed(also) => {
                    also.contains(&subject)
                        || self.is_touched(&subject)
                        || subject.id().is_some_and(|id| self.reach.is_reached(id, &self.changes))
                }
                // The settings sort first, and belong to every shard.
                Scope::Shard { index, count } => position.checked_sub(1).is_none_or(|nth| nth % count + 1 == *index),
            };
            if wanted {
                inspected.extend(self.check_pins(&subject)?);
            } else if subject != Subject::Settings {
                untouched.push(subject);
            }
        }
        Ok((inspected, untouched))
    }

    fn is_touched(&self, subject: &Subject) -> bool {
        let (base, rules) = (&self.base.rules, &self.rules);
        let approvals = |rules: &'_ Rules| {
            rules.lock.approvals.iter().filter(|approval| approval.subject == *subject).cloned().collect::<Vec<_>>()
        };
        let differs = match subject {
            Subject::Settings => base.settings() != rules.settings() || base.lock.settings != rules.lock.settings,
            Subject::Invariant(id) => {
                base.note(id) != rules.note(id)
                    || base.pins_of(subject) != rules.pins_of(subject)
                    || !self.changed_files(id).is_empty()
                    || !matches!(self.differences(id), Ok([]))
                    || stored_dirs(id).iter().any(|dir| self.changes.under(dir).next().is_some())
            }
        };
        differs
            || approvals(base) != approvals(rules)
            || self.twins_of(subject).next().is_some()
            || self.unread_for(subject).is_some()
    }

    /// The changed files that the note covers.
    fn changed_files(&self, id: &str) -> BTreeSet<&RepoPath> {
        let (note, old) = (self.rules.note(id).or_else(|| self.base.rules.note(id)), self.base.rules.note(id));
        let mut files = note.map(|note| self.changes.covered_by(note)).unwrap_or_default();
        // A file that moved once and moves again is named by neither side's note alone.
        files.extend(old.iter().flat_map(|old| old.followed.moves.values()).flat_map(|now| self.changes.under(now)));
        files
    }

    fn twins_of(&self, subject: &Subject) -> impl Iterator<Item = &(RepoPath, RepoPath)> {
        self.twins.iter().filter(move |(_, other)| match subject {
            Subject::Settings => other.is(NOTES_FILE) || other.is(LOCK_FILE),
            Subject::Invariant(id) => self
                .base
                .rules
                .note(id)
                .is_some_and(|note| note.is_test(other) || note.is_protected(other) || is_stored_for(id, other)),
        })
    }

    /// `None` where there is nothing to say: settings that stand, or an invariant that neither side pins.
    fn check_pins(&self, subject: &Subject) -> Result<Option<Inspected<'_>>> {
        let consent = self.approvals.consent(&self.base.rules.lock, &self.rules.lock, subject)?;
        if let Some((fact, files)) = self.unread_for(subject).or(self.lost_track(subject, consent)?) {
            return Ok(Some(Inspected::Settled(Box::new(self.finding(subject, consent, fact, files)))));
        }
        if let Some((fact, files)) = self.breach(subject, consent)? {
            let mut finding = self.finding(subject, consent, fact, files);
            if finding.footing == Footing::Intact
                && pins::mismatch(self.repo, self.base.tree, &self.base.rules, subject)?.is_some()
            {
                finding.footing = Footing::Damaged { last_intact: self.last_intact(subject)? };
            }
            return Ok(Some(Inspected::Settled(Box::new(finding))));
        }
        let is_proposed = consent == Consent::Proposed;
        let approved = match subject {
            Subject::Settings if is_proposed => Fact::SettingsProposed,
            Subject::Settings => Fact::SettingsApproved,
            Subject::Invariant(id) => {
                match self.rules.manifest.notes.get_key_value(id).zip(self.rules.pins_of(subject)) {
                    Some(((id, note), pins)) => {
                        let untested = Untested { id, note, pins, consent };
                        let settled = self.settled_by_the_guard(&untested)?.map(Box::new);
                        return Ok(Some(settled.map_or(Inspected::Untested(untested), Inspected::Settled)));
                    }
                    None if is_proposed => Fact::RetirementProposed,
                    None => Fact::Retired,
                }
            }
        };
        let finding = || Inspected::Settled(Box::new(self.finding(subject, consent, approved, Vec::new())));
        Ok((is_proposed || consent == Consent::Approved).then(finding))
    }

    /// A finding in the words of the policy that judges it.
    fn finding(&self, subject: &Subject, consent: Consent, fact: Fact, files: Vec<RepoPath>) -> Finding {
        let its_own = matches!(consent, Consent::New | Consent::Approved | Consent::Proposed);
        let source = if its_own && self.rules.note_of(subject).is_some() { &self.rules } else { &self.base.rules };
        Finding {
            footing: if its_own && fact.cause() != Cause::ApprovalRemoved { Footing::Own } else { Footing::Intact },
            proof: source.pins_of(subject).map(|pins| state::proof(self.repo, pins)),
            invariant: source.note_of(subject).map(|note| note.invariant.clone()),
            reason: source.note_of(subject).map(|note| note.reason.clone()),
            kept: source.pins_of(subject).filter(|pins| pins.has_kept_cases()).map(|_| Kept::Judges),
            is_proposed: consent == Consent::Proposed,
            ..Finding::new(subject.clone(), fact, files)
        }
    }

    fn tested(&self, untested: &Untested<'_>, fact: Fact) -> Finding {
        let is_disarmed = matches!(fact.cause(), Cause::CaseMissing | Cause::CanarySurvived | Cause::HarnessChanged);
        let subject = Subject::Invariant(untested.id.to_owned());
        let files = if is_disarmed || matches!(fact, Fact::UnderPinnedHarness(_)) {
            // What disarms a test is seldom among the files that its note names.
            self.changes.iter().map(|change| change.path.clone()).collect()
        } else {
            let mut known = self.changed_files(untested.id);
            known.extend(self.reach.used_among(untested.id, &self.changes));
            if known.is_empty() && fact.cause() == Cause::TestFailed {
                known.extend(self.changes.iter().map(|change| &change.path));
            }
            known.into_iter().cloned().collect()
        };
        self.finding(&subject, untested.consent, fact, files)
    }

    /// Why the files of an unchanged note from history cannot be followed, and which those are.
    fn lost_track(&self, subject: &Subject, consent: Consent) -> Result<Option<(Fact, Vec<RepoPath>)>> {
        let pinned = subject.id().and_then(|id| self.base.rules.pinned(id));
        let Some((note, _)) = pinned
            .filter(|(note, pins)| pins.is_from_history() && !note.is_tripwire() && consent == Consent::Unchanged)
        else {
            return Ok(None);
        };
        let mismatch = || pins::mismatch(self.repo, self.tree, &self.rules, subject);
        if self.repo.is_shallow()
            && let Some(glob) = pins::unmatched_glob(self.repo, self.base.tree, note)?
            && matches!(mismatch()?, Some(PinMismatch::IdleGlob(_)))
        {
            return Ok(Some((Fact::LacksHistory(vec![glob.into()]), Vec::new())));
        }
        for (old, new) in &note.followed.moves {
            if self.repo.file(self.tree, old)?.is_some()
                && self.repo.file(self.tree, new)?.is_some()
                && mismatch()?.is_none()
            {
                return Ok(Some((Fact::NameReused { old: old.clone(), new: new.clone() }, vec![old.clone()])));
            }
        }
        Ok(None)
    }

    /// Tampering that needs no test run to see, and the files that it is in.
    fn breach(&self, subject: &Subject, consent: Consent) -> Result<Option<(Fact, Vec<RepoPath>)>> {
        let (base, rules) = (&self.base.rules, &self.rules);
        if let Some(fault) = pins::lock_fault(&base.lock, &rules.lock, subject, consent) {
            // Name what was done, and not only the lock that was rewritten to hide it.
            let against_base = Rules { manifest: rules.manifest.clone(), lock: base.lock.clone() };
            let hidden = pins::mismatch(self.repo, self.tree, &against_base, subject)?;
            let files = hidden.iter().flat_map(PinMismatch::files).chain([LOCK_FILE.into()]).collect();
            return Ok(Some((Fact::Lock { fault, hidden }, files)));
        }
        if let Some(mismatch) = pins::mismatch(self.repo, self.tree, rules, subject)? {
            let files = mismatch.files();
            return Ok(Some((
                if consent == Consent::New { Fact::NewAndUnpinned(mismatch) } else { Fact::PinMismatch(mismatch) },
                files,
            )));
        }
        Ok(self.twins_of(subject).next().filter(|_| consent == Consent::Unchanged).cloned().map(|(added, other)| {
            (Fact::CaseTwin { added, other }, self.twins_of(subject).map(|(added, _)| added.clone()).collect())
        }))
    }

    /// The last commit before the base that has the base's pins, and is on them.
    fn last_intact(&self, subject: &Subject) -> Result<Option<Oid>> {
        const MAX_STEPS_BACK: usize = 50;
        let mut paths: Vec<RepoPath> = vec![NOTES_FILE.into(), LOCK_FILE.into()];
        paths.extend(subject.id().into_iter().flat_map(stored_dirs));
        if let Some(note) = self.base.rules.note_of(subject) {
            paths.extend(note.tests.patterns().iter().chain(note.protects.patterns()).map(|glob| glob.root().clone()));
        }
        paths.retain(|path| !path.is_root());
        let history = self.base.commit.map(|tip| self.repo.commits_to(tip, &paths, MAX_STEPS_BACK)).transpose()?;
        for commit in history.unwrap_or_default() {
            let tree = self.repo.tree_of(Some(commit))?;
            if let Ok(rules) = Rules::of_change(self.repo, Some(commit), tree)
                && rules.lock.digest(subject) == self.base.rules.lock.digest(subject)
                && pins::mismatch(self.repo, tree, &rules, subject)?.is_none()
            {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository, sh};

    use super::*;
    use crate::samples::{names, protected, repo};

    fn judge_work(scope: &Scope) -> Report {
        let repo = repo();
        let base = Base::at(&repo, repo.head()).unwrap();
        Judge::new(&repo, &base, repo.work_tree().unwrap(), Trust::LOCAL, Reuse::Cache).unwrap().judge(scope).unwrap()
    }

    fn summary(findings: &[Finding]) -> Vec<String> {
        findings.iter().map(|it| format!("{} {} {}", it.subject, it.cause().name(), names(&it.files))).collect()
    }

    #[test]
    fn an_edit_is_judged_by_the_note_that_it_touches() {
        in_a_repository(|| {
            protected(&["a", "b"]);
            let canary = tg_policy::canary_path("a", &"a/code".into());
            for (edit, cause, file) in [
                ("echo >>a/code".to_owned(), Cause::Passed, "a/code".into()),
                ("echo open >a/code".into(), Cause::TestFailed, "a/code".into()),
                ("chmod +x tests/a.sh".into(), Cause::FileChanged, "tests/a.sh".into()),
                (format!("rm {canary}"), Cause::FileChanged, canary.lossy()),
                ("sed -i.old 's|sh tests/a|true |' SECURITY_NOTES.md".into(), Cause::NoteChanged, NOTES_FILE.into()),
            ] {
                sh(&format!("git reset -q --hard; git clean -fdq; {edit}"));
                let report = judge_work(&Scope::Changed(BTreeSet::new()));
                assert_eq!(summary(&report.findings)[0], format!("a {} {file}", cause.name()), "{edit}");
                assert!(report.findings[1..].iter().all(Finding::is_held), "{edit}");
            }
        });
    }

    #[test]
    fn shards_share_out_every_invariant() {
        in_a_repository(|| {
            protected(&["a", "b", "c"]);
            let shard = |index| judge_work(&Scope::Shard { index, count: 2 }).untouched;
            assert_eq!([shard(1), shard(2)], [vec!["b".into()], vec!["a".into(), "c".into()]]);
        });
    }

    #[test]
    fn a_damaged_base_names_the_last_commit_on_its_pins() {
        in_a_repository(|| {
            protected(&["a"]);
            let intact = tg_git::parse_oid(commit(&[("a/code", "still shut")]).as_bytes()).ok();
            commit(&[("tests/a.sh", "true")]);
            commit(&[("a/code", "open")]);
            assert_eq!(judge_work(&Scope::All).findings[0].footing, Footing::Damaged { last_intact: intact });
            let report = judge_work(&Scope::Changed(["a".into()].into()));
            assert_eq!((report.verdict(), report.inherited.len()), (Verdict::Held, 1));
        });
    }
}
