//! Makes sure that a pass means something: the test sees the code, and would fail if the fix were gone.

use tg_git::{Entry, Oid};
use tg_policy::{Proof, RepoPath};

use super::pinned_harness::Harnessed;
use super::{Judge, Untested};
use crate::error::{Error, Result};
use crate::fact::{Fact, Shortfall};
use crate::gap::Catch;
use crate::harness::text_of;
use crate::rules::test_files;
use crate::trial::{self, Trial};
use crate::verdict::{Caution, Finding, Printed};
use crate::{must_fail, sight, state};

const CAUGHT: &str = "caught";
const SEES: &str = "sees";

/// An invariant whose test has passed.
struct Pass<'a> {
    judge: &'a Judge<'a>,
    untested: &'a Untested<'a>,
    trial: &'a Trial<'a>,
}

impl Judge<'_> {
    pub(super) fn test_the_pass(&self, untested: &Untested<'_>, trial: &Trial<'_>) -> Result<Finding> {
        let pass = Pass { judge: self, untested, trial };
        match self.under_pinned_harness(untested, trial)? {
            // Forged outcomes are worse than the failure that they hide.
            Harnessed::Refused(finding) => Ok(pass.disarmed()?.unwrap_or(*finding)),
            Harnessed::Passes(harnessed) => pass.conclude(harnessed),
            Harnessed::OwnOnly(files) => {
                let mut finding = pass.conclude(self.tree)?;
                let changes_code = self.changes.iter().any(|change| untested.note.is_protected(&change.path));
                let is_doubtful = finding.is_held() && (changes_code || !finding.cautions.is_empty());
                if is_doubtful {
                    return Ok(self.tested(untested, Fact::OwnHarnessOnly(files)));
                }
                finding.cautions.extend(finding.is_held().then_some(Caution::HarnessAges(files)));
                Ok(finding)
            }
        }
    }
}

impl Pass<'_> {
    fn on(&self, tree: Oid, place: &str) -> Result<Trial<'_>> {
        Ok(self.judge.repeat(self.untested, self.trial, tree)?.on(place))
    }

    fn broken(&self) -> Vec<RepoPath> {
        self.untested.pins.canaries.keys().chain(&self.untested.pins.added).cloned().collect()
    }

    fn survived(&self, output: String) -> Finding {
        let finding = self.judge.tested(self.untested, Fact::CanarySurvived(self.broken()));
        Finding { proof: Some(self.untested.pins.proof), printed: Printed { output, failures: Vec::new() }, ..finding }
    }

    /// Where the code is known to be flawed, so that no second defence can be what lets the canary survive.
    fn disarmed(&self) -> Result<Option<Finding>> {
        if !self.untested.pins.has_canary() {
            return Ok(None);
        }
        let (catch, output) = self.canary(self.judge.tree)?;
        let is_disarmed = catch == Catch::Survived || (catch == Catch::Unloadable && self.passes_doomed()?);
        Ok(is_disarmed.then(|| self.survived(output)))
    }

    /// `harnessed` is the candidate under the pinned harness.
    fn conclude(&self, harnessed: Oid) -> Result<Finding> {
        let (Judge { repo, tree, .. }, Untested { id, note, pins, .. }) = (self.judge, self.untested);
        let finding = |fact| Finding { proof: Some(pins.proof), ..self.judge.tested(self.untested, fact) };
        let blind = || finding(Fact::CannotRun(Box::new(Error::Blind((*id).to_owned()))));
        if !pins.has_canary() {
            let is_blind = sight::is_meant_to_see(repo, *tree, note, !pins.cases.is_empty())? && !self.sees(*tree)?;
            return Ok(if is_blind { blind() } else { finding(Fact::Passed) });
        }
        let (catch, output) = self.canary(*tree)?;
        state::record_canary(repo, pins, catch == Catch::Unloadable);
        let (broken, survived) = (self.broken(), self.survived(output));
        Ok(match catch {
            Catch::Caught => finding(Fact::Passed),
            Catch::TimedOut => finding(Fact::CanaryTimedOut(self.trial.job.timeout.as_secs())),
            // With no canary to vouch for the runner, cases that must fail do.
            Catch::Unloadable if self.passes_doomed()? => survived,
            Catch::Unloadable => {
                Finding { proof: Some(Proof::Stale), cautions: vec![Caution::Stale(broken)], ..finding(Fact::Passed) }
            }
            Catch::Survived if harnessed != *tree && self.canary(harnessed)?.0 != Catch::Survived => survived,
            Catch::Survived if !self.reports_failures(harnessed)? => survived,
            Catch::Survived if self.sees(harnessed)? => {
                Finding { cautions: vec![Caution::SecondDefence(broken)], ..finding(Fact::Passed) }
            }
            // The change took the protected files out of the test's way, unless they were out of it before.
            Catch::Survived if self.judge.base.rules.pinned(id).is_some() && !self.sees(self.judge.base.tree)? => {
                blind()
            }
            Catch::Survived => survived,
        })
    }

    /// Repeats the trial on `tree` with the `.broken` files put back. Returns its output too.
    fn canary(&self, tree: Oid) -> Result<(Catch, String)> {
        let (repo, Untested { id, pins, .. }) = (self.judge.repo, self.untested);
        let mut trial = self.on(tree, "the code before the fix")?;
        let draft = repo.draft(trial.job.tree, &trial::canary_edits(repo, tree, id, pins)?)?;
        trial.job.tree = draft.id;
        if trial.is_known(CAUGHT) {
            return Ok((Catch::Caught, String::new()));
        }
        repo.store(&draft)?;
        // Only what was pinned is known to have caught it.
        let pinned = trial.clone().expecting((*pins).into());
        let run = trial.run()?;
        let catch = pinned.read(&run).catch(&pins.controls);
        if catch == Catch::Caught {
            trial.remember(CAUGHT);
        }
        Ok((catch, run.output.clone()))
    }

    fn sees(&self, tree: Oid) -> Result<bool> {
        let trial = self.on(sight::rubble(self.judge.repo, tree, self.untested.note)?, "unloadable code")?;
        let sees = trial.is_known(SEES) || !trial.passes()?;
        if sees {
            trial.remember(SEES);
        }
        Ok(sees)
    }

    /// The trial on `tree` with its tests rewritten so that they must fail. `None` if no test file can be.
    fn doomed(&self, tree: Oid, rewrite: fn(&RepoPath, &str) -> Option<String>) -> Result<Option<Trial<'_>>> {
        let (repo, mut edits) = (self.judge.repo, Vec::new());
        for (path, entry) in test_files(repo, tree, self.untested.note)? {
            if let Some(text) = rewrite(&path, &text_of(repo, entry)?) {
                edits.push((path, Some(Entry { id: repo.write_blob(text.as_bytes())?, ..entry })));
            }
        }
        (!edits.is_empty()).then(|| self.on(repo.edit_tree(tree, &edits)?, "cases that must fail")).transpose()
    }

    fn passes_doomed(&self) -> Result<bool> {
        self.doomed(self.judge.tree, must_fail::in_each_case)?.map_or(Ok(false), |trial| trial.passes())
    }

    /// Whether the runner shows it when the cases that caught the canary fail, or a script fails after its last case.
    fn reports_failures(&self, tree: Oid) -> Result<bool> {
        let pins = self.untested.pins;
        if let Some(trial) = self.doomed(tree, must_fail::in_each_case)? {
            let trial = trial.expecting(pins.into());
            return Ok(trial.read(&*trial.run()?).catch(&pins.controls) == Catch::Caught);
        }
        let Some(trial) = self.doomed(tree, must_fail::at_the_end)? else { return Ok(false) };
        let run = trial.run()?;
        Ok(trial.shortfall(&run) == Some(Shortfall::Failed) && trial.expected.unmet(run.cases.as_ref()).is_empty())
    }
}
