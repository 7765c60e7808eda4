//! The three arms: a test must fail on the broken code, pass on the fix, and fail on the fix with
//! its protected files put back.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tg_git::{Edit, Mode, Oid};
use tg_policy::{Note, Proof, RepoPath, Settings};
use tg_run::{Job, Needs, Rights, Runner, Status, family};

use crate::conclude::expected::Expected;
use crate::conclude::fact::{Fact, PinMismatch, Shortfall};
use crate::conclude::gap::{Catch, Gap};
use crate::error::{Error, FixFault, Result};
use crate::execute::sight;
use crate::execute::trial::{self, Trial};
use crate::inspect::rules::{protected_files, test_files};
use crate::search::Search;

/// With more protected files than this, only those that the fix changed are stored.
const MAX_UNCHANGED_CANARIES: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Arm {
    Broken,
    Fixed,
    Reverted,
}

/// What stands between a proof and the best one.
#[derive(Clone, Debug)]
pub enum Remark {
    /// The protected files have no earlier version to fail on.
    NoHistory {
        shallow: bool,
    },
    Gap(Gap),
    /// No undo that was tried makes a case fail.
    Searched(Search),
    /// The test could be tried on the broken code only with the user's rights.
    NotConfined(Box<Error>),
    ExitCodesOnly,
    NoControl,
    /// The test needs these files, which git ignores.
    Borrows(Vec<RepoPath>),
    /// The rest come from proving a pinned note again.
    PinMismatch(PinMismatch),
    NotPinned,
    OnTheFix(Shortfall),
    Judged(Box<Fact>),
    NoCanary,
    CanaryStale,
    CanarySurvived,
    SecondDefence,
    CanaryTimedOut,
}

#[derive(Clone, Debug)]
pub struct Proved {
    pub id: String,
    pub proof: Proof,
    pub broken_at: Option<String>,
    /// How the test did on each tree; `None` where that tree is gone.
    pub arms: BTreeMap<Arm, Option<Catch>>,
    pub expected: Expected,
    pub controls: BTreeSet<String>,
    pub remarks: Vec<Remark>,
    /// The protected files as they were before the fix. Empty without a proof.
    pub canary: Vec<Edit>,
    pub needs: Needs,
    /// The run on the fix.
    pub passed: Option<Job>,
    /// What the last arm that must fail has printed.
    pub output: String,
}

pub struct Prover<'a> {
    pub runner: &'a Runner<'a>,
    pub settings: &'a Settings,
    pub id: &'a str,
    pub note: &'a Note,
    /// The tree with the fix and the tests.
    pub tree: Oid,
}

impl Prover<'_> {
    pub fn trial(&self, tree: Oid, place: &str, proved: &Proved) -> Result<Trial<'_>> {
        let mut trial = Trial::of_note(self.runner, self.settings, self.id, self.note, tree)?.on(place);
        trial.job.needs.clone_from(&proved.needs);
        trial.job.is_traced = tree == self.tree;
        Ok(trial.expecting(proved.expected.clone()))
    }

    /// The arm that must pass. It yields an `unproven` proof for the other two to raise.
    pub fn on_the_fix(&self) -> Result<Proved> {
        self.on_the_fix_among(&BTreeSet::new())
    }

    /// If any cases are `picked`, only they matter, with those of their parameters that pass.
    pub fn on_the_fix_among(&self, picked: &BTreeSet<String>) -> Result<Proved> {
        let trial = self.trial(self.tree, "the fix", &Proved::new(self.id))?;
        // The search for picked cases has already got their files ready.
        self.passing(
            if picked.is_empty() { trial.furnished_for_the_sandbox(self.id)? } else { trial.furnished()? },
            picked,
        )
    }

    /// For a test that is pinned without a proof, since it cannot be confined.
    fn on_the_fix_with_rights(&self, obstacle: Error) -> Result<Proved> {
        let trial = self.trial(self.tree, "the fix", &Proved::new(self.id))?.with_rights(Rights::User);
        let mut proved = self.passing(trial.furnished()?, &BTreeSet::new())?;
        proved.remarks.push(Remark::NotConfined(Box::new(obstacle)));
        Ok(proved)
    }

    fn passing(&self, mut trial: Trial<'_>, picked: &BTreeSet<String>) -> Result<Proved> {
        let are_picked = !picked.is_empty();
        let matters = |name: &str| !are_picked || picked.contains(family(name));
        if are_picked {
            let run = trial.run()?;
            let mut cases: BTreeSet<String> = run
                .cases
                .iter()
                .flat_map(|cases| cases.named(Status::Passed))
                .filter(|name| matters(name))
                .cloned()
                .collect();
            let passing: BTreeSet<String> = cases.iter().map(|name| family(name).to_owned()).collect();
            cases.extend(picked - &passing);
            trial = trial.expecting(Expected { cases, are_picked, ..Expected::default() });
        }
        let run = trial.run()?;
        let named = |status| run.cases.iter().flat_map(move |cases| cases.named(status)).cloned();

        let fault = match trial.shortfall(&run) {
            Some(Shortfall::TimedOut(seconds)) => FixFault::TimedOut(seconds),
            Some(Shortfall::NotStarted) => FixFault::NotStarted,
            Some(_) => FixFault::Fails,
            None if !are_picked && named(Status::Failed).chain(named(Status::Unloadable)).next().is_some() => {
                FixFault::Fails
            }
            None if run.cases.is_some() && named(Status::Passed).next().is_none() => FixFault::NoCase,
            None => {
                let (mut expected, needs) =
                    (Expected { are_picked, ..trial.lasting_cases(&run)? }, trial.job.needs.clone());
                expected.cases.retain(|name| matters(name));
                expected.counts.retain(|name, _| matters(name));
                let borrows =
                    (!needs.ignored.is_empty()).then(|| Remark::Borrows(needs.ignored.iter().cloned().collect()));
                let (arms, remarks) = ([(Arm::Fixed, Some(Catch::Survived))].into(), Vec::from_iter(borrows));
                return Ok(Proved { arms, expected, remarks, needs, passed: Some(trial.job), ..Proved::new(self.id) });
            }
        };
        let (output, lacks) = (trial::printed(&run).failures.join("\n"), self.runner.lacks(&trial.job, &run).into());
        Err(Error::OnTheFix { id: self.id.to_owned(), fault, output, lacks })
    }

    /// Runs an arm that must fail. Returns what it shows, and the cases that failed.
    pub(crate) fn failing_arm(&self, proved: &mut Proved, arm: Arm, tree: Oid) -> Result<(Catch, BTreeSet<String>)> {
        let place = if arm == Arm::Broken { "the broken code" } else { "the reverted code" };
        let trial = self.trial(tree, place, proved)?;
        let run = trial.run()?;
        let reading = trial.read(&run);
        let is_pinned = proved.proof != Proof::Unproven && arm == Arm::Reverted;
        let catch = if is_pinned { reading.catch(&proved.controls) } else { reading.first_catch() };
        proved.arms.insert(arm, Some(catch));
        proved.output = trial::printed(&run).failures.join("\n");
        Ok((catch, reading.failed()))
    }

    /// `broken` with the fix's tests in place of its own.
    pub(crate) fn with_tests(&self, broken: Oid) -> Result<Oid> {
        let repo = self.runner.repo;
        let old = test_files(repo, broken, self.note)?.into_keys().map(|path| (path, None));
        let mut tests = test_files(repo, self.tree, self.note)?;
        tests.extend(crate::inspect::outputs::to_keep(repo, self.tree, &tests)?);
        let new = tests.into_iter().map(|(path, entry)| (path, Some(entry)));
        Ok(repo.edit_tree(broken, &old.chain(new).collect::<Vec<_>>())?)
    }

    /// The edits that turn the fix's protected files into those of `broken`.
    fn reversal(&self, broken: Oid) -> Result<Vec<Edit>> {
        let repo = self.runner.repo;
        let (old, new) = (protected_files(repo, broken, self.note)?, protected_files(repo, self.tree, self.note)?);
        let paths: BTreeSet<&RepoPath> = old.keys().chain(new.keys()).collect();
        let keep_all = paths.len() <= MAX_UNCHANGED_CANARIES;
        let is_submodule = |path: &RepoPath| {
            [&old, &new].iter().any(|files| files.get(path).is_some_and(|entry| entry.mode == Mode::Submodule))
        };
        let kept =
            paths.into_iter().filter(|path| (keep_all || old.get(*path) != new.get(*path)) && !is_submodule(path));
        Ok(kept.map(|path| (path.clone(), old.get(path).copied())).collect())
    }

    /// HEAD if the fix is uncommitted, else the parent of the last commit to the protected files.
    pub fn default_broken(&self) -> Result<Option<Oid>> {
        let repo = self.runner.repo;
        let Some(head) = repo.head() else { return Ok(None) };
        let now = protected_files(repo, self.tree, self.note)?;
        if protected_files(repo, repo.tree_of(Some(head))?, self.note)? != now {
            return Ok(Some(head));
        }
        let paths: Vec<RepoPath> = if now.len() <= MAX_UNCHANGED_CANARIES {
            now.into_keys().collect()
        } else {
            let roots = self.note.protects.patterns().iter().map(|glob| glob.root().clone());
            roots.map(|root| if root.is_root() { ".".into() } else { root }).collect()
        };
        Ok(repo.last_commit_to(head, &paths)?.map_or(Ok(None), |commit| repo.first_parent(commit))?)
    }

    /// All three arms. It is an error if they fall short on a tree that the user `named`.
    pub fn prove(&self, named: Option<&str>) -> Result<Proved> {
        let repo = self.runner.repo;
        let broken = match named {
            Some(rev) => Some(repo.find_commit(rev)?.map_or_else(|| repo.named_tree(rev), Ok)?),
            None => self.default_broken()?,
        };
        let mut proved = match self.on_the_fix() {
            Err(error) if error.is_for_lack_of_a_sandbox() && named.is_none() => {
                return self.on_the_fix_with_rights(error);
            }
            proved => proved?,
        };
        let Some(broken) = broken else {
            self.require_sight(&proved)?;
            proved.remarks.push(Remark::NoHistory { shallow: repo.is_shallow() });
            return Ok(proved);
        };
        let tree = named.map_or_else(|| tg_git::short(broken), str::to_owned);
        let broken_tree = repo.named_tree(&broken.to_string())?;
        let canary = self.reversal(broken_tree)?;
        let (catch, _) = self.failing_arm(&mut proved, Arm::Broken, self.with_tests(broken_tree)?)?;
        let gap = if catch == Catch::Caught {
            let (catch, failed) = self.failing_arm(&mut proved, Arm::Reverted, repo.edit_tree(self.tree, &canary)?)?;
            if catch == Catch::Caught {
                proved.broken_at = Some(broken.to_string());
                return Ok(proved.caught(canary, &failed));
            }
            let others = repo.diff(broken_tree, self.tree)?.into_iter().map(|change| change.path);
            let others = others.filter(|path| {
                !self.note.is_protected(path)
                    && !self.note.is_test(path)
                    && !tg_policy::is_policy_file(path)
                    && !tg_policy::is_expected_output(path)
            });
            let gap = Gap::OnReverted { tree, catch, others: others.collect() };
            if catch == Catch::Survived && !proved.expected.cases.is_empty() {
                return Err(Error::NotProven { gap, output: proved.output });
            }
            gap
        } else if catch == Catch::Survived && self.is_blind(&proved)? {
            self.require_sight(&proved)?;
            Gap::Blind { tree }
        } else {
            Gap::OnBroken { tree, catch }
        };
        if named.is_some() {
            return Err(Error::NotProven { gap, output: proved.output });
        }
        proved.remarks.push(Remark::Gap(gap));
        Ok(proved)
    }

    /// The fix and the reverted arm, with broken files that were stored earlier.
    /// `None` if the test does not fail on them.
    pub fn prove_with(&self, canary: Vec<Edit>) -> Result<Option<Proved>> {
        let mut proved = self.on_the_fix()?;
        let (catch, failed) =
            self.failing_arm(&mut proved, Arm::Reverted, self.runner.repo.edit_tree(self.tree, &canary)?)?;
        Ok((catch == Catch::Caught).then(|| proved.caught(canary, &failed)))
    }

    fn is_blind(&self, proved: &Proved) -> Result<bool> {
        self.trial(
            sight::with_protected_files_destroyed(self.runner.repo, self.tree, self.note)?,
            "unloadable code",
            proved,
        )?
        .passes()
    }

    /// A test that loads another copy of the code would pass whatever is committed, so it is not pinned at all.
    pub fn require_sight(&self, proved: &Proved) -> Result<()> {
        let has_cases = !proved.expected.cases.is_empty();
        if sight::is_meant_to_see(self.runner.repo, self.tree, self.note, has_cases)? && self.is_blind(proved)? {
            return Err(Error::Blind(self.id.to_owned()));
        }
        Ok(())
    }
}

impl Proved {
    pub fn new(id: &str) -> Self {
        Self {
            id: id.to_owned(),
            proof: Proof::Unproven,
            broken_at: None,
            arms: BTreeMap::new(),
            expected: Expected::default(),
            needs: Needs::default(),
            passed: None,
            controls: BTreeSet::new(),
            remarks: Vec::new(),
            canary: Vec::new(),
            output: String::new(),
        }
    }

    #[must_use]
    pub fn caught(mut self, canary: Vec<Edit>, failed: &BTreeSet<String>) -> Self {
        self.canary = canary;
        self.controls = &self.expected.cases - failed;
        self.proof = if self.expected.cases.is_empty() { Proof::Weak } else { Proof::Proven };
        if self.expected.cases.is_empty() {
            self.remarks.push(Remark::ExitCodesOnly);
        } else if self.controls.is_empty() {
            self.remarks.push(Remark::NoControl);
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository, sh};
    use tg_run::Reuse;

    use super::*;
    use crate::samples::{names, note, repo};

    /// The proof of `code/**` by a test that looks for "shut" in `code/0`, and the files of its canary.
    fn prove() -> (Proof, String) {
        let (repo, settings, note) = (repo(), &Settings::default(), &note("code/**", "t.sh", "grep -q shut code/0"));
        let runner = &Runner::new(&repo, settings, Reuse::Nothing);
        let proved = Prover { runner, settings, id: "a", note, tree: repo.work_tree().unwrap() }.prove(None).unwrap();
        (proved.proof, names(proved.canary.iter().map(|(path, _)| path)))
    }

    #[test]
    fn of_many_protected_files_only_those_that_the_fix_changed_are_stored() {
        in_a_repository(|| {
            sh(&format!("mkdir code; for n in $(seq {}); do echo >code/$n; done", MAX_UNCHANGED_CANARIES - 1));
            commit(&[("code/0", "open"), ("t.sh", "")]);
            sh("echo shut >code/0");
            assert_eq!(prove().1.split(' ').count(), MAX_UNCHANGED_CANARIES);
            commit(&[("code/new", "")]);
            commit(&[("README", "")]);
            assert_eq!(prove(), (Proof::Weak, "code/0 code/new".into()));
        });
    }

    #[test]
    fn a_submodule_is_no_part_of_a_canary() {
        in_a_repository(|| {
            sh("git init -q code/sub; git -C code/sub commit -q --allow-empty -m first");
            commit(&[("code/0", "open"), ("t.sh", "")]);
            commit(&[("code/0", "shut")]);
            assert_eq!(prove(), (Proof::Weak, "code/0".into()));
        });
    }
}
