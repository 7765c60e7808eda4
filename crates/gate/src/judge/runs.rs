//! The part of a judgement that runs one note's test alone, and the suite.

use tg_git::Oid;
use tg_lang::kept::is_laid_over;
use tg_run::{Job, Rights, Status};

use super::need::Need;
use super::{Inspected, Judge, Untested};
use crate::conclude::expected::Expected;
use crate::conclude::fact::{Fact, Shortfall};
use crate::conclude::verdict::{Caution, Finding, Kept, Printed};
use crate::error::{Error, Result};
use crate::execute::overlay::TestOverlay;
use crate::execute::trial::{self, Trial};
use crate::plan::run_cache::{LastPass, TracedRun};
use crate::state;

pub(super) const PASSED: &str = "passed";

/// A failure is the candidate's only if the same command passes on the base, here and now.
fn blame(fact: Fact, on_base: Trial<'_>) -> Result<Fact> {
    let is_the_bases = fact.cause().verdict().is_failure() && !on_base.on("the base").furnished()?.passes()?;
    Ok(if is_the_bases { Fact::BaseFails(Box::new(fact)) } else { fact })
}

impl Judge<'_> {
    /// Also returns what the run has taught, if the note holds. `vouched` spares the canary.
    pub(super) fn run_alone(
        &self,
        untested: &Untested<'_>,
        vouched: Option<&LastPass>,
        need: Need,
    ) -> Result<(Finding, Option<(TracedRun, LastPass)>)> {
        let overlay = &self.overlay(untested, self.tree)?;
        let need = if overlay.is_as_kept(untested.note) { need } else { Need::TestAndCanary };
        let (finding, passes) = self.run_test(untested, overlay, need)?;
        let is_sure = finding.cautions.is_empty() && overlay.is_as_kept(untested.note);
        let last_pass = LastPass::alone(untested.pins, &self.settings, is_sure, passes.len() == 1);
        let last_pass = vouched.filter(|_| is_sure).map_or(last_pass, LastPass::clone);
        let laid = untested.pins.kept.keys().filter(|path| is_laid_over(path) && overlay.live.is_empty());
        let traced_run = finding.is_held().then(|| TracedRun::of(&self.runner, self.tree, &passes, laid)).flatten();
        Ok((finding, traced_run.map(|traced_run| (traced_run, last_pass))))
    }

    pub(super) fn trial(&self, untested: &Untested<'_>, overlay: &TestOverlay) -> Result<Trial<'_>> {
        let trial = Trial::of_note(&self.runner, &self.settings, untested.id, &overlay.note, overlay.tree)?
            .traced(self.traces());
        // A test that cannot pass in the sandbox would only be blamed on the base there.
        let is_left = self.rights() == Rights::Confined && state::is_left(self.repo, untested.pins);
        Ok(trial.with_rights(if is_left { Rights::User } else { self.rights() }).expecting(untested.pins.into()))
    }

    /// The trial that `passed`, on another tree of an overlay.
    pub(super) fn repeat<'s>(
        &'s self,
        id: &str,
        overlay: &TestOverlay,
        passed: &Trial<'s>,
        tree: Oid,
    ) -> Result<Trial<'s>> {
        Ok(Trial::of_note(&self.runner, &self.settings, id, &overlay.note, tree)?.like(passed))
    }

    /// The trial that `passed`, on the base.
    fn on_base<'s>(&'s self, untested: &Untested<'_>, passed: &Trial<'s>) -> Result<Trial<'s>> {
        let overlay = self.base_overlay(untested)?;
        self.repeat(untested.id, &overlay, passed, overlay.tree)
    }

    /// The candidate's trial, with what it needs, and with the parameters that it must run.
    fn own_trial(&self, untested: &Untested<'_>, overlay: &TestOverlay) -> Result<Trial<'_>> {
        let (trial, id, pinned) =
            (self.trial(untested, overlay)?.furnished()?, untested.id, (untested.note, untested.pins));
        let run = trial.run()?;
        let Some(cases) = run.cases.as_ref().filter(|_| self.base.rules.pinned(id) == Some(pinned)) else {
            return Ok(trial);
        };
        let lacks_parameters = trial.expected.lacks_parameters_of(cases);
        if !lacks_parameters && !matches!(trial.shortfall(&run), Some(Shortfall::Skipped(_))) {
            return Ok(trial);
        }
        let on_base = self.on_base(untested, &trial)?.on("the base");
        let base_run = on_base.run()?;
        let Some(base_cases) = &base_run.cases else { return Ok(trial) };
        let mut expected = trial.expected.counting_what_is_renamed_in(base_cases);
        if lacks_parameters {
            let same_names = base_cases.named(Status::Passed).all(|name| cases.0.contains_key(name));
            let found = if same_names {
                Expected::of_runs(base_cases, base_cases)
            } else {
                on_base.lasting_cases(&base_run)?
            };
            expected = expected.with_parameters(found);
        }
        Ok(trial.expecting(expected))
    }

    /// Also returns the jobs that passed: the candidate's, and that under a pinned harness that differs.
    fn run_test(&self, untested: &Untested<'_>, overlay: &TestOverlay, need: Need) -> Result<(Finding, Vec<Job>)> {
        let Untested { id, note, pins, .. } = *untested;
        let mut trial = self.trial(untested, overlay)?;
        if !trial.is_known(PASSED) {
            trial = self.own_trial(untested, overlay)?;
            let run = trial.run()?;
            if let Some(shortfall) = trial.shortfall(&run) {
                let shows_the_flaw = trial.read(&run).shows_the_flaw(&pins.controls);
                if !shows_the_flaw {
                    let withheld = self.runner.too_large_to_lend(&run)?;
                    if !withheld.is_empty() {
                        let fact = Fact::CannotRun(Box::new(Error::NotLinked(withheld)));
                        return Ok((
                            Finding { printed: trial::printed(&run), ..self.tested(untested, fact) },
                            Vec::new(),
                        ));
                    }
                }
                let fact = match self.base.rules.pinned(id) {
                    Some(old) if old == (note, pins) => blame(Fact::Test(shortfall), self.on_base(untested, &trial)?)?,
                    Some((note, pins)) => {
                        let on_base =
                            self.trial(&Untested { note, pins, ..*untested }, &self.base_overlay(untested)?)?;
                        blame(Fact::Test(shortfall), on_base)?
                    }
                    None => Fact::NewTest(shortfall),
                };
                let finding = self.tested(untested, fact);
                let is_lost = !pins.cases.is_empty() && trial.expected.ends.is_none() && !trial.read(&run).loads();
                let kept = finding.kept.map(|kept| if is_lost { Kept::Unloadable } else { kept });
                return Ok((Finding { printed: trial::printed(&run), kept, shows_the_flaw, ..finding }, Vec::new()));
            }
            trial.remember(PASSED);
        }
        if pins.has_kept_cases() {
            state::record_live_files(self.repo, pins, &overlay.live);
        }
        let (mut finding, harnessed) = if need == Need::OneRun {
            (Finding { proof: Some(pins.proof), ..self.tested(untested, Fact::Passed) }, overlay.tree)
        } else {
            self.test_the_pass(untested, overlay, &trial, need == Need::Test)?
        };
        let mut passes = vec![trial.job.clone()];
        if harnessed != overlay.tree {
            passes.push(self.repeat(id, overlay, &trial, harnessed)?.job);
        }
        let borrowed = trial.job.needs.ignored;
        finding.cautions.extend((!borrowed.is_empty()).then(|| Caution::Borrowed(borrowed.into_iter().collect())));
        Ok((finding, passes))
    }

    /// A failing suite is laid at the door of each invariant whose protected files changed, and that holds so far.
    pub(super) fn run_suite(&self, findings: &mut [Finding]) {
        let changed_protected = |finding: &&mut Finding| {
            let note = self.rules.note_of(&finding.subject);
            finding.is_held() && note.is_some_and(|note| finding.files.iter().any(|path| note.is_protected(path)))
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
        let trial = trial.furnished()?;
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
            (Fact::SuiteFailed { .. }, _) => self.suite(self.tree).map(Trial::furnished).transpose()?,
            (Fact::Test(_) | Fact::NewTest(_), Some(_)) => match self.check_pins(&finding.subject)? {
                Some(Inspected::Untested(untested)) => {
                    Some(self.own_trial(&untested, &self.overlay(&untested, self.tree)?)?)
                }
                _ => None,
            },
            _ => None,
        };
        let Some(trial) = trial else { return Ok(()) };
        let first = Box::new(finding.fact.clone());
        match trial.shortfall(&trial.run_again()?) {
            None => finding.fact = Fact::PassedOnRerun(first),
            Some(Shortfall::TimedOut(_)) => finding.fact = Fact::TimedOutOnRerun(first),
            Some(_) => {}
        }
        Ok(())
    }

    pub(crate) fn suite_passes_on(&self, tree: Oid) -> Result<bool> {
        self.suite(tree).map_or(Ok(true), |trial| trial.furnished()?.passes())
    }
}
