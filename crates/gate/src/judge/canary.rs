//! Makes sure that a pass means something: the test sees the code, and would fail if the fix were gone.

use std::collections::BTreeMap;

use tg_git::{Edit, Entry, Oid};
use tg_lang::must_fail;
use tg_policy::{Note, Proof, RepoPath};

use tg_run::Rights;

use super::pinned_harness::Harnessed;
use super::{Judge, Untested};
use crate::conclude::fact::{Fact, Shortfall};
use crate::conclude::gap::Catch;
use crate::conclude::pass::{self, Canary, Check, Evidence, Outcome};
use crate::conclude::reading::may_be_denied;
use crate::conclude::verdict::{Caution, Finding, Printed};
use crate::error::{Error, Result};
use crate::execute::overlay::TestOverlay;
use crate::execute::sight;
use crate::execute::trial::{self, Trial};
use crate::inspect::rules::{protected_files, test_files};
use crate::inspect::text::text_of;
use crate::inspect::undo;
use crate::state;

const CAUGHT: &str = "caught";
const SEES: &str = "sees";

/// An invariant whose test has passed.
struct Pass<'a> {
    judge: &'a Judge<'a>,
    untested: &'a Untested<'a>,
    overlay: &'a TestOverlay,
    trial: &'a Trial<'a>,
    /// Its canary was caught, and nothing has changed since that could disarm it.
    is_vouched: bool,
    /// Those of each run in which the flaw may be open.
    rights: Rights,
}

impl Judge<'_> {
    /// Also returns the candidate under its pinned harness.
    pub(super) fn test_the_pass(
        &self,
        untested: &Untested<'_>,
        overlay: &TestOverlay,
        trial: &Trial<'_>,
        is_vouched: bool,
    ) -> Result<(Finding, Oid)> {
        let pass = |rights| Pass { judge: self, untested, overlay, trial, is_vouched, rights };
        let conclude = |harnessed| -> Result<Finding> {
            let concluded = self.confined(|rights| pass(rights).conclude(harnessed))?;
            if !is_vouched {
                state::record_left(self.repo, untested.pins, concluded.is_none());
            }
            Ok(concluded
                .unwrap_or_else(|| Finding { proof: Some(untested.pins.proof), ..self.tested(untested, Fact::Passed) }))
        };
        let finding = match self.under_pinned_harness(untested, overlay, trial)? {
            // Forged outcomes are worse than the failure that they hide.
            Harnessed::Refused(finding) => {
                self.confined(|rights| pass(rights).disarmed()).ok().flatten().flatten().unwrap_or(*finding)
            }
            Harnessed::Passes(harnessed) => return Ok((conclude(harnessed)?, harnessed)),
            Harnessed::OwnOnly(files) => {
                let mut finding = conclude(overlay.tree)?;
                // With the guard kept and the canary caught, the new harness has no flaw to hide.
                let is_harmless = (untested.pins.has_canary() && self.keeps_the_guard(untested))
                    || !pass(Rights::Confined).changes_code()?;
                if finding.is_held() && !(is_harmless && finding.cautions.is_empty()) {
                    self.tested(untested, Fact::OwnHarnessOnly(files))
                } else {
                    finding.cautions.extend(finding.is_held().then_some(Caution::HarnessAges(files)));
                    finding
                }
            }
        };
        Ok((finding, overlay.tree))
    }

    /// The ways to bring the flaw back into `tree`. The first keeps most of it.
    pub(super) fn canary_ways(
        &self,
        Untested { id, note, pins, .. }: &Untested<'_>,
        tree: Oid,
    ) -> Result<Vec<Vec<Edit>>> {
        Ok(match &pins.undo {
            Some(pinned) => undo::undoings(self.repo, id, note, pinned, tree)?.ways,
            None => vec![trial::canary_edits(self.repo, tree, id, pins)?],
        })
    }
}

impl Pass<'_> {
    fn on(&self, tree: Oid, place: &str) -> Result<Trial<'_>> {
        Ok(self
            .judge
            .repeat(self.untested.id, self.overlay, self.trial, tree)?
            .on(place)
            .traced(false)
            .with_rights(self.rights))
    }

    /// The test on `tree` as it is, with the canary's rights. Unless that passes, the canary's failure shows nothing.
    fn control(&self, tree: Oid) -> Result<Trial<'_>> {
        let trial = self.on(tree, "this change, in the sandbox")?;
        let run = trial.run()?;
        if trial.shortfall(&run).is_none() { Ok(trial) } else { Err(trial::needs_rights(self.untested.id, &run)) }
    }

    /// A file that is only renamed is the same code.
    fn changes_code(&self) -> Result<bool> {
        let (Judge { repo, base, tree, .. }, Untested { id, note, .. }) = (self.judge, self.untested);
        let contents = |tree, note| -> Result<BTreeMap<RepoPath, Entry>> {
            let (files, Note { followed, .. }) = (protected_files(repo, tree, note)?, note);
            let pinned = |path: RepoPath| {
                followed.moves.iter().find(|(_, now)| **now == path).map_or(path, |(old, _)| old.clone())
            };
            Ok(files.into_iter().map(|(path, entry)| (pinned(path), entry)).collect())
        };
        Ok(contents(base.tree, base.rules.note(id).filter(|old| old == note).unwrap_or(note))?
            != contents(*tree, note)?)
    }

    /// What judges, or is judged, in another place than the base has pinned. Only a caught canary vouches for it.
    fn displaced(&self) -> Vec<RepoPath> {
        let moved = self.untested.note.followed.moves.values();
        let is_new =
            |path: &&RepoPath| self.judge.changes.iter().any(|change| change.path == **path && change.old.is_none());
        moved.filter(is_new).chain(&self.overlay.live).cloned().collect()
    }

    fn broken(&self) -> Vec<RepoPath> {
        let Untested { note, pins, .. } = self.untested;
        let undone = pins.undo.iter().flat_map(|undo| undo.blobs.keys()).map(|path| note.followed.place(path));
        pins.canaries.keys().chain(&pins.added).chain(undone).cloned().collect()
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
        let (catch, output) = self.canary(self.overlay.tree)?;
        let is_disarmed =
            catch == Catch::Survived || (catch == Catch::Unloadable && self.passes_when_made_to_fail()?);
        Ok(is_disarmed.then(|| self.survived(output)))
    }

    /// Runs the canary, and then each check that the outcome depends on. `harnessed` is the candidate under the pinned harness.
    fn conclude(&self, harnessed: Oid) -> Result<Finding> {
        let (pins, is_displaced) = (self.untested.pins, !self.displaced().is_empty());
        let (canary, output) = if self.is_vouched && !is_displaced {
            (Canary::AlreadyCaught, String::new())
        } else if pins.has_canary() {
            let (catch, output) = self.canary(self.overlay.tree)?;
            state::record_canary(self.judge.repo, pins, catch == Catch::Unloadable);
            (Canary::Ran(catch), output)
        } else {
            (Canary::Missing, String::new())
        };
        let mut evidence = Evidence { canary, is_displaced, answers: BTreeMap::new() };
        loop {
            match pass::outcome(&evidence) {
                Ok(Outcome::SecondDefence) if self.is_newly_disarmed()? => return Ok(self.survived(output)),
                Ok(outcome) => return Ok(self.finding(outcome, output)),
                Err(check) => evidence.answers.insert(check, self.answer(check, harnessed)?),
            };
        }
    }

    /// Whether the canary survives only since a change that reaches for the runner. That is no second defence.
    fn is_newly_disarmed(&self) -> Result<bool> {
        let on_base = || Ok(self.canary(self.overlay.lay(self.judge.repo, self.judge.base.tree)?)?.0 == Catch::Caught);
        if self.judge.reaches_for_the_runner()? { on_base() } else { Ok(false) }
    }

    fn answer(&self, check: Check, harnessed: Oid) -> Result<bool> {
        let (Judge { repo, base, .. }, Untested { id, pins, .. }) = (self.judge, self.untested);
        let TestOverlay { tree, note, .. } = self.overlay;
        Ok(match check {
            Check::IsBlind => {
                sight::is_meant_to_see(repo, *tree, note, !pins.cases.is_empty())? && !self.sees(*tree)?
            }
            Check::PassesWhenMadeToFail => self.passes_when_made_to_fail()?,
            Check::LacksHistory => self.lacks_history()?,
            Check::SurvivesOnlyUnderOwnHarness => harnessed != *tree && self.canary(harnessed)?.0 != Catch::Survived,
            Check::ReportsFailures => self.reports_failures(harnessed)?,
            Check::SeesTheCode => self.sees(harnessed)?,
            Check::WasBlindOnBase => {
                base.rules.pinned(id).is_some() && !self.sees(self.overlay.lay(repo, base.tree)?)?
            }
        })
    }

    /// `output` is what the canary's run printed.
    fn finding(&self, outcome: Outcome, output: String) -> Finding {
        let Untested { id, pins, .. } = self.untested;
        let finding = |fact| Finding { proof: Some(pins.proof), ..self.judge.tested(self.untested, fact) };
        let passed_with = |caution| Finding { cautions: vec![caution], ..finding(Fact::Passed) };
        match outcome {
            Outcome::Passed => finding(Fact::Passed),
            Outcome::Stale => Finding { proof: Some(Proof::Stale), ..passed_with(Caution::Stale(self.broken())) },
            Outcome::SecondDefence => passed_with(Caution::SecondDefence(self.broken())),
            Outcome::Blind => finding(Fact::CannotRun(Box::new(Error::Blind((*id).to_owned())))),
            Outcome::Unvouched => finding(Fact::Unvouched(self.displaced())),
            Outcome::LacksHistory => finding(Fact::LacksHistory(self.broken())),
            Outcome::CanaryTimedOut => finding(Fact::CanaryTimedOut(self.trial.job.timeout.as_secs())),
            Outcome::CanarySurvived => self.survived(output),
        }
    }

    fn lacks_history(&self) -> Result<bool> {
        let (repo, Untested { id, note, pins, .. }) = (self.judge.repo, self.untested);
        // Where the comparison of a guard judges the code, the undo that cannot be made has nothing to add.
        let matters = repo.is_shallow() && !self.judge.has_a_guard(self.untested);
        let Some(pinned) = pins.undo.as_ref().filter(|_| matters) else { return Ok(false) };
        Ok(undo::undoings(repo, id, note, pinned, self.overlay.tree)?.lacks_a_version)
    }

    /// Repeats the trial on `tree` with the fix undone, in the first way that loads. Returns its output too.
    fn canary(&self, tree: Oid) -> Result<(Catch, String)> {
        let mut found = (Catch::Unloadable, String::new());
        for edits in self.judge.canary_ways(self.untested, tree)? {
            found = self.with_the_flaw(tree, &edits)?;
            if found.0 != Catch::Unloadable {
                break;
            }
        }
        Ok(found)
    }

    fn with_the_flaw(&self, tree: Oid, edits: &[Edit]) -> Result<(Catch, String)> {
        let (repo, pins) = (self.judge.repo, self.untested.pins);
        let mut trial = self.on(tree, "the code before the fix")?;
        // An older version of a source file brings its own tests along.
        let draft = if edits.iter().any(|(path, _)| self.overlay.note.is_test(path)) {
            repo.draft(self.overlay.lay(repo, repo.edit_tree(trial.job.tree, edits)?)?, &[])?
        } else {
            repo.draft(trial.job.tree, edits)?
        };
        trial.job.tree = draft.id;
        if trial.is_known(CAUGHT) {
            return Ok((Catch::Caught, String::new()));
        }
        repo.store(&draft)?;
        if trial.expected.ends.is_some() {
            trial.job.timeout = self.control(tree)?.patience()?;
        }
        // Only what was pinned is known to have caught it.
        let pinned = trial.clone().expecting(pins.into());
        let run = trial.run()?;
        let catch = pinned.read(&run).catch(&pins.outlasting());
        if catch != Catch::Survived && self.rights == Rights::Confined && may_be_denied(&run, &pins.controls) {
            self.control(tree)?;
        }
        if catch == Catch::Caught {
            trial.remember(CAUGHT);
        }
        Ok((catch, run.output.clone()))
    }

    fn sees(&self, tree: Oid) -> Result<bool> {
        let trial = self
            .on(sight::with_protected_files_destroyed(self.judge.repo, tree, self.untested.note)?, "unloadable code")?;
        let sees = trial.is_known(SEES) || !trial.passes()?;
        if sees {
            trial.remember(SEES);
        }
        Ok(sees)
    }

    /// The trial on `tree` with its tests rewritten so that they must fail. `None` if no test file can be.
    fn made_to_fail(&self, tree: Oid, rewrite: fn(&RepoPath, &str) -> Option<String>) -> Result<Option<Trial<'_>>> {
        let (repo, mut edits) = (self.judge.repo, Vec::new());
        for (path, entry) in test_files(repo, tree, &self.overlay.note)? {
            if let Some(text) = rewrite(&path, &text_of(repo, entry)?) {
                edits.push((path, Some(Entry { id: repo.write_blob(text.as_bytes())?, ..entry })));
            }
        }
        (!edits.is_empty()).then(|| self.on(repo.edit_tree(tree, &edits)?, "cases that must fail")).transpose()
    }

    fn passes_when_made_to_fail(&self) -> Result<bool> {
        self.made_to_fail(self.overlay.tree, must_fail::in_each_case)?.map_or(Ok(false), |trial| trial.passes())
    }

    /// Whether the runner shows it when the cases that caught the canary fail, or a script fails after its last case.
    fn reports_failures(&self, tree: Oid) -> Result<bool> {
        let pins = self.untested.pins;
        if let Some(trial) = self.made_to_fail(tree, must_fail::in_each_case)? {
            let trial = trial.expecting(pins.into());
            return Ok(trial.read(&*trial.run()?).catch(&pins.outlasting()) == Catch::Caught);
        }
        let Some(trial) = self.made_to_fail(tree, must_fail::at_the_end)? else { return Ok(false) };
        let run = trial.run()?;
        Ok(trial.shortfall(&run) == Some(Shortfall::Failed) && trial.expected.unmet(run.cases.as_ref()).is_empty())
    }
}
