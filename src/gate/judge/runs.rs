//! The part of a judgement that runs things: each test, its canary, and the suite.

use std::sync::Mutex;

use super::Judge;
use crate::error::Result;
use crate::gate::trial::{self, Catch, Outcome, Trial};
use crate::gate::{Cause, Finding, Rules, state};
use crate::git::Oid;
use crate::policy::lock::{Pins, Proof};
use crate::policy::{Note, SETTINGS_ID};
use crate::text::list;

const TEST: &str = "the boundary test";
const SUITE: &str = "the suite";
const NO_BASE: &str = "this invariant is new here, so there is no base to compare with: change the code so that it \
    holds, or start what its test needs";
const PASSED: &str = "passed";
const CAUGHT: &str = "caught";

fn pinned<'r>(rules: &'r Rules, id: &str) -> Option<(&'r Note, &'r Pins)> {
    rules.note(id).zip(rules.lock.invariants.get(id))
}

/// Puts what a run showed into the finding of its invariant.
fn conclude(finding: &mut Finding, run: Finding) {
    finding.recast(run.cause, run.message);
    (finding.output, finding.failures, finding.hint) = (run.output, run.failures, run.hint);
}

impl Judge<'_> {
    pub(super) fn run_tests(&self, findings: &mut [Finding]) {
        let waiting = Mutex::new(findings.iter_mut().filter(|finding| finding.cause == Cause::Passed));
        let work = || {
            while let Some(finding) = waiting.lock().ok().and_then(|mut waiting| waiting.next()) {
                if let Err(error) = self.run_test(finding) {
                    conclude(finding, Finding::from_error("", error));
                }
                if matches!(finding.cause, Cause::CaseMissing | Cause::CanarySurvived) {
                    // What disarms a test is seldom among the files that its note names.
                    finding.files = self.changes.iter().map(|change| change.path.clone()).collect();
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..self.settings.jobs().min(self.rules.manifest.notes.len()) {
                scope.spawn(work);
            }
            work();
        });
        if findings.iter().all(Finding::is_held) {
            self.run_suite(findings);
        }
    }

    fn trial(&self, id: &str, (note, pins): (&Note, &Pins), tree: Oid) -> Result<Trial<'_>> {
        Ok(Trial::of_note(&self.runner, &self.settings, id, note, tree)?.expecting(&pins.cases))
    }

    fn run_test(&self, finding: &mut Finding) -> Result<()> {
        let id = finding.id.clone();
        let Some((note, pins)) = pinned(&self.rules, &id) else { return Ok(()) };
        let trial = self.trial(&id, (note, pins), self.tree)?;
        if !trial.is_known(PASSED) {
            let run = trial.run()?;
            if let Some(mut complaint) = trial.complaint(&id, TEST, &run) {
                match pinned(&self.base.rules, &id) {
                    Some(old) => Self::blame(&mut complaint, self.trial(&id, old, self.base.tree)?)?,
                    None if trial::could_not_start(&run) => {
                        complaint.recast(Cause::CannotRun, complaint.message.clone());
                    }
                    None if complaint.cause == Cause::TestFailed => complaint.hint = Some(NO_BASE.into()),
                    None => {}
                }
                conclude(finding, complaint);
                return Ok(());
            }
            trial.remember(PASSED);
        }
        finding.message = "the pins are intact and the boundary test passes".into();
        if pins.has_canary() { self.run_canary(finding, trial, pins) } else { Ok(()) }
    }

    /// A failure is the candidate's only if the same command passes on the base, here and now.
    fn blame(complaint: &mut Finding, on_base: Trial<'_>) -> Result<()> {
        if complaint.is_failure() {
            let on_base = on_base.on("the base");
            if on_base.outcome(&*on_base.run()?) != Outcome::Passed {
                complaint.recast(
                    Cause::BaseFails,
                    format!("{}, and it does not pass without this change either", complaint.message),
                );
            }
        }
        Ok(())
    }

    /// Repeats the trial that has passed, with the `.broken` files put back.
    fn run_canary(&self, finding: &mut Finding, passed: Trial<'_>, pins: &Pins) -> Result<()> {
        let draft = self.repo.draft(passed.job.tree, &trial::canary_edits(self.repo, self.tree, &finding.id, pins)?)?;
        let mut trial = passed.on("the code before the fix");
        trial.job.tree = draft.id;
        let run = (!trial.is_known(CAUGHT)).then(|| self.repo.store(&draft).and_then(|_| trial.run())).transpose()?;
        let catch = run.as_ref().map_or(Catch::Caught, |run| trial.catch(run, &pins.controls));
        let broken = list(pins.canaries.keys().chain(&pins.added));
        finding.proof = Some(pins.proof);
        match catch {
            Catch::Caught if run.is_some() => trial.remember(CAUGHT),
            Catch::Caught => {}
            Catch::Survived => {
                let message = format!(
                    "the canary survived: {TEST} also passes with {broken} as it was before the fix. \
                     Either something disarms the test, or the protection has moved"
                );
                finding.recast(Cause::CanarySurvived, message);
                finding.output = run.map(|run| run.output.clone()).unwrap_or_default();
                finding.restorable = false;
            }
            Catch::Unloadable => {
                finding.proof = Some(Proof::Stale);
                finding.warnings.push(format!(
                    "the proof is stale: {broken} from before the fix no longer loads, so a disarmed test would go unnoticed"
                ));
            }
            Catch::TimedOut => {
                finding
                    .recast(Cause::Timeout, format!("the canary did not finish in {} s", trial.job.timeout.as_secs()));
            }
        }
        state::record_canary(self.repo, pins, catch == Catch::Unloadable);
        Ok(())
    }

    /// A failing suite is laid at the door of each invariant whose protected files changed.
    fn run_suite(&self, findings: &mut [Finding]) {
        let changed_protected = |finding: &&mut Finding| {
            finding.id != SETTINGS_ID
                && self
                    .rules
                    .note(&finding.id)
                    .is_some_and(|note| finding.files.iter().any(|path| note.is_protected(path)))
        };
        let concerned: Vec<&mut Finding> = findings.iter_mut().filter(changed_protected).collect();
        if concerned.is_empty() {
            return;
        }
        if let Some(complaint) = self.suite_complaint().unwrap_or_else(|error| Some(Finding::from_error("", error))) {
            for finding in concerned {
                conclude(finding, complaint.clone());
            }
        }
    }

    fn suite_complaint(&self) -> Result<Option<Finding>> {
        let Some(trial) =
            Trial::of_suite(&self.runner, &self.settings, self.tree).filter(|trial| !trial.is_known(PASSED))
        else {
            return Ok(None);
        };
        let Some(mut complaint) = trial.complaint("", SUITE, &*trial.run()?) else {
            trial.remember(PASSED);
            return Ok(None);
        };
        if complaint.is_failure() {
            complaint.recast(
                Cause::SuiteFailed,
                format!("{TEST} passes, but {} ({})", complaint.message, trial.job.command),
            );
        }
        if let Some(on_base) = Trial::of_suite(&self.runner, &self.settings, self.base.tree)
            .filter(|_| self.base.tree != self.repo.empty_tree())
        {
            Self::blame(&mut complaint, on_base)?;
        }
        Ok(Some(complaint))
    }

    /// Runs a failed command once more. If it passes now, the finding becomes inconclusive.
    pub fn rule_out_flakiness(&self, finding: &mut Finding) -> Result<()> {
        let trial = match pinned(&self.rules, &finding.id) {
            _ if !finding.cause.is_from_a_run() => None,
            _ if finding.cause == Cause::SuiteFailed => Trial::of_suite(&self.runner, &self.settings, self.tree),
            pinned => pinned.map(|pinned| self.trial(&finding.id, pinned, self.tree)).transpose()?,
        };
        let Some(trial) = trial else { return Ok(()) };
        match trial.outcome(&self.runner.run_again(&trial.job)?) {
            Outcome::Passed => {
                finding.recast(Cause::Flaky, format!("{}, then passed on the same files", finding.message));
            }
            Outcome::TimedOut => {
                finding.recast(Cause::Timeout, format!("{}, then timed out on the same files", finding.message));
            }
            Outcome::Failed | Outcome::Skipped => {}
        }
        Ok(())
    }

    pub fn suite_passes_on(&self, tree: Oid) -> Result<bool> {
        let Some(trial) = Trial::of_suite(&self.runner, &self.settings, tree) else { return Ok(true) };
        Ok(trial.outcome(&*trial.run()?) == Outcome::Passed)
    }
}
