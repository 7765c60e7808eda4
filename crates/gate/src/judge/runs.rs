//! The part of a judgement that runs things: each test, its canary, and the suite.

use tg_base::parallel;
use tg_git::Oid;
use tg_policy::{Note, Pins, Proof};

use super::{Inspected, Judge, Untested};
use crate::error::Result;
use crate::fact::{Fact, Shortfall};
use crate::gap::Catch;
use crate::state;
use crate::trial::{self, Trial};
use crate::verdict::{Finding, Printed};

const PASSED: &str = "passed";
const CAUGHT: &str = "caught";

/// A failure is the candidate's only if the same command passes on the base, here and now.
fn blame(fact: Fact, on_base: Trial<'_>) -> Result<Fact> {
    let is_the_bases = fact.cause().verdict().is_failure() && !on_base.on("the base").passes()?;
    Ok(if is_the_bases { Fact::BaseFails(Box::new(fact)) } else { fact })
}

impl Judge<'_> {
    pub(super) fn run_tests(&self, inspected: &[Inspected<'_>]) -> Vec<Finding> {
        let mut findings = parallel::map_on(self.settings.jobs(), inspected, |inspected| match inspected {
            Inspected::Settled(finding) => (**finding).clone(),
            Inspected::Untested(untested) => {
                self.run_test(untested).unwrap_or_else(|error| self.tested(untested, Fact::CannotRun(Box::new(error))))
            }
        });
        if findings.iter().all(Finding::is_held) {
            self.run_suite(&mut findings);
        }
        findings
    }

    fn trial(&self, id: &str, (note, pins): (&Note, &Pins), tree: Oid) -> Result<Trial<'_>> {
        Ok(Trial::of_note(&self.runner, &self.settings, id, note, tree)?.expecting(&pins.cases))
    }

    fn run_test(&self, untested: &Untested<'_>) -> Result<Finding> {
        let Untested { id, note, pins, .. } = *untested;
        let trial = self.trial(id, (note, pins), self.tree)?;
        if !trial.is_known(PASSED) {
            let run = trial.run()?;
            if let Some(shortfall) = trial.shortfall(&run) {
                let fact = match self.base.rules.pinned(id) {
                    Some(old) => blame(Fact::Test(shortfall), self.trial(id, old, self.base.tree)?)?,
                    None => Fact::NewTest(shortfall),
                };
                return Ok(Finding { printed: trial::printed(&run), ..self.tested(untested, fact) });
            }
            trial.remember(PASSED);
        }
        if pins.has_canary() { self.run_canary(untested, trial) } else { Ok(self.tested(untested, Fact::Passed)) }
    }

    /// Repeats the trial that has passed, with the `.broken` files put back.
    fn run_canary(&self, untested: &Untested<'_>, passed: Trial<'_>) -> Result<Finding> {
        let Untested { id, pins, .. } = *untested;
        let draft = self.repo.draft(passed.job.tree, &trial::canary_edits(self.repo, self.tree, id, pins)?)?;
        let mut trial = passed.on("the code before the fix");
        trial.job.tree = draft.id;
        let finding = |fact| Finding { proof: Some(pins.proof), ..self.tested(untested, fact) };
        if trial.is_known(CAUGHT) {
            state::record_canary(self.repo, pins, false);
            return Ok(finding(Fact::Passed));
        }
        self.repo.store(&draft)?;
        let run = trial.run()?;
        let catch = trial.catch(&run, &pins.controls);
        state::record_canary(self.repo, pins, catch == Catch::Unloadable);
        let broken = pins.canaries.keys().chain(&pins.added).cloned().collect();
        Ok(match catch {
            Catch::Caught => {
                trial.remember(CAUGHT);
                finding(Fact::Passed)
            }
            Catch::Survived => Finding {
                printed: Printed { output: run.output.clone(), failures: Vec::new() },
                ..finding(Fact::CanarySurvived(broken))
            },
            Catch::Unloadable => Finding { proof: Some(Proof::Stale), stale: broken, ..finding(Fact::Passed) },
            Catch::TimedOut => finding(Fact::CanaryTimedOut(trial.job.timeout.as_secs())),
        })
    }

    /// A failing suite is laid at the door of each invariant whose protected files changed.
    fn run_suite(&self, findings: &mut [Finding]) {
        let changed_protected = |finding: &&mut Finding| {
            let note = self.rules.note_of(&finding.subject);
            note.is_some_and(|note| finding.files.iter().any(|path| note.is_protected(path)))
        };
        let concerned: Vec<&mut Finding> = findings.iter_mut().filter(changed_protected).collect();
        if concerned.is_empty() {
            return;
        }
        let unjudged = |error| Some((Fact::CannotRun(Box::new(error)), Printed::default()));
        if let Some(complaint) = self.suite_complaint().unwrap_or_else(unjudged) {
            for finding in concerned {
                (finding.fact, finding.printed) = complaint.clone();
            }
        }
    }

    fn suite(&self, tree: Oid) -> Option<Trial<'_>> {
        Trial::of_suite(&self.runner, &self.settings, tree)
    }

    fn suite_complaint(&self) -> Result<Option<(Fact, Printed)>> {
        let Some(trial) = self.suite(self.tree).filter(|trial| !trial.is_known(PASSED)) else { return Ok(None) };
        let run = trial.run()?;
        let fact = match trial.shortfall(&run) {
            None => {
                trial.remember(PASSED);
                return Ok(None);
            }
            Some(Shortfall::TimedOut(seconds)) => Fact::SuiteTimedOut(seconds),
            Some(shortfall) => Fact::SuiteFailed { shortfall, command: trial.job.command },
        };
        let fact = match self.suite(self.base.tree).filter(|_| self.base.tree != self.repo.empty_tree()) {
            Some(on_base) => blame(fact, on_base)?,
            None => fact,
        };
        Ok(Some((fact, trial::printed(&run))))
    }

    /// Runs a failed command once more. If it passes now, the finding becomes inconclusive.
    pub(crate) fn rule_out_flakiness(&self, finding: &mut Finding) -> Result<()> {
        let trial = match (&finding.fact, finding.subject.id()) {
            (Fact::SuiteFailed { .. }, _) => self.suite(self.tree),
            (Fact::Test(_) | Fact::NewTest(_), Some(id)) => {
                self.rules.pinned(id).map(|pinned| self.trial(id, pinned, self.tree)).transpose()?
            }
            _ => None,
        };
        let Some(trial) = trial else { return Ok(()) };
        let first = Box::new(finding.fact.clone());
        match trial.shortfall(&self.runner.run_again(&trial.job)?) {
            None => finding.fact = Fact::PassedOnRerun(first),
            Some(Shortfall::TimedOut(_)) => finding.fact = Fact::TimedOutOnRerun(first),
            Some(_) => {}
        }
        Ok(())
    }

    pub(crate) fn suite_passes_on(&self, tree: Oid) -> Result<bool> {
        self.suite(tree).map_or(Ok(true), |trial| trial.passes())
    }
}
