//! Makes sure that a pass means something: the test sees the code, and would fail if the fix were gone.

use tg_git::{Entry, Oid};
use tg_policy::{Proof, RepoPath};

use super::pinned_harness::Harnessed;
use super::{Judge, Untested};
use crate::error::{Error, Result};
use crate::fact::Fact;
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
            Harnessed::Refused(finding) => Ok(*finding),
            Harnessed::Passes(harnessed) => pass.conclude(harnessed),
            Harnessed::OwnOnly(files) => {
                let finding = pass.conclude(self.tree)?;
                let changes_code = self.changes.iter().any(|change| untested.note.is_protected(&change.path));
                let is_doubtful = finding.is_held() && (changes_code || !finding.cautions.is_empty());
                Ok(if is_doubtful { self.tested(untested, Fact::OwnHarnessOnly(files)) } else { finding })
            }
        }
    }
}

impl Pass<'_> {
    fn on(&self, tree: Oid, place: &str) -> Result<Trial<'_>> {
        Ok(self.judge.repeat(self.untested, self.trial, tree)?.on(place))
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
        let broken: Vec<RepoPath> = pins.canaries.keys().chain(&pins.added).cloned().collect();
        let printed = Printed { output, failures: Vec::new() };
        let survived = Finding { printed, ..finding(Fact::CanarySurvived(broken.clone())) };
        Ok(match catch {
            Catch::Caught => finding(Fact::Passed),
            Catch::TimedOut => finding(Fact::CanaryTimedOut(self.trial.job.timeout.as_secs())),
            // With no canary to vouch for the runner, cases that must fail do.
            Catch::Unloadable if self.doomed(*tree, false)?.map(|trial| trial.passes()).transpose()? == Some(true) => {
                survived
            }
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

    /// The trial on `tree` with tests that must fail: in each case, or with `or_at_the_end` as a script. `None` if no
    /// test file can be made to.
    fn doomed(&self, tree: Oid, or_at_the_end: bool) -> Result<Option<Trial<'_>>> {
        let (repo, mut edits) = (self.judge.repo, Vec::new());
        let tests = test_files(repo, tree, self.untested.note)?;
        let rewrites: [fn(&RepoPath, &str) -> Option<String>; 2] = [must_fail::in_each_case, must_fail::at_the_end];
        for rewrite in &rewrites[..=usize::from(or_at_the_end)] {
            for (path, entry) in &tests {
                if let Some(text) = rewrite(path, &text_of(repo, *entry)?) {
                    edits.push((path.clone(), Some(Entry { id: repo.write_blob(text.as_bytes())?, ..*entry })));
                }
            }
            if !edits.is_empty() {
                return self.on(repo.edit_tree(tree, &edits)?, "cases that must fail").map(Some);
            }
        }
        Ok(None)
    }

    /// Whether the runner shows it when the cases that caught the canary fail.
    fn reports_failures(&self, tree: Oid) -> Result<bool> {
        let pins = self.untested.pins;
        let Some(trial) = self.doomed(tree, true)? else { return Ok(false) };
        let trial = trial.expecting(pins.into());
        let run = trial.run()?;
        Ok(trial.read(&run).catch(&pins.controls) == Catch::Caught)
    }
}
