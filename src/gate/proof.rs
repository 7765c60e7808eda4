//! The three arms: a test must fail on the broken code, pass on the fix, and fail on the fix with
//! its protected files put back.

use std::collections::BTreeSet;

use serde::Serialize;

use super::rules::{Rules, protected_files, test_files};
use super::trial::{self, Catch, Outcome, Trial};
use super::{Verdict, pins, state};
use crate::error::{Error, Result};
use crate::git::{self, Edit, Entry, Mode, Oid};
use crate::policy::lock::Proof;
use crate::policy::{Note, RepoPath, Settings};
use crate::run::cases::Status;
use crate::run::process::Ending;
use crate::run::{Reuse, Runner};
use crate::text::list;

/// With more protected files than this, only those that the fix changed are stored.
const MAX_UNCHANGED_CANARIES: usize = 50;
const NAME_A_TREE: &str = "name a commit that has the flaw with --broken-at REV";

#[derive(Clone, Debug, Serialize)]
pub struct Arm {
    /// `broken`, `fixed` or `reverted`.
    pub name: &'static str,
    /// `passed`, `failed`, `did not load`, `timed out` or `not available`.
    pub result: &'static str,
    pub as_required: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Proved {
    pub id: String,
    pub proof: Proof,
    pub broken_at: Option<String>,
    pub arms: Vec<Arm>,
    pub cases: BTreeSet<String>,
    pub controls: BTreeSet<String>,
    pub hints: Vec<String>,
    /// The protected files as they were before the fix. Empty without a proof.
    #[serde(skip)]
    pub canary: Vec<Edit>,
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
    fn trial(&self, tree: Oid, place: &str) -> Result<Trial<'_>> {
        Ok(Trial::of_note(self.runner, self.settings, self.id, self.note, tree)?.on(place))
    }

    /// The arm that must pass. It yields an `unproven` proof for the other two to raise.
    pub fn on_the_fix(&self) -> Result<Proved> {
        let trial = self.trial(self.tree, "the fix")?;
        let run = trial.run()?;
        let named = |status| run.cases.iter().flat_map(move |cases| cases.named(status)).cloned();
        let said = trial::failures(&run).join("\n");
        let id = self.id;
        if run.ending == Ending::TimedOut {
            let seconds = trial.job.timeout.as_secs();
            return Err(Error::inconclusive(format!("the test of {id} did not finish in {seconds} s"))
                .hint("make it faster, or raise `timeout`")
                .output(said));
        }
        if trial::could_not_start(&run) {
            return Err(Error::inconclusive(format!("the test of {id} could not be started"))
                .hint("install its runner; a tool in an ignored folder needs that folder in the `link` setting")
                .output(said));
        }
        if run.ending != Ending::Exit(0) || named(Status::Failed).chain(named(Status::Unloadable)).next().is_some() {
            return Err(Error::refused(format!("the test of {id} does not pass on the work tree"))
                .hint("it must pass with the fix in place; it runs in a copy without ignored files")
                .output(said));
        }
        let cases: BTreeSet<String> = named(Status::Passed).collect();
        if run.cases.is_some() && cases.is_empty() {
            return Err(Error::refused(format!("the test of {id} ran no case"))
                .hint("see that its cases are found and not skipped")
                .output(said));
        }
        let arms = vec![Arm { name: "fixed", result: "passed", as_required: true }];
        Ok(Proved {
            id: id.into(),
            proof: Proof::Unproven,
            broken_at: None,
            arms,
            cases,
            controls: BTreeSet::new(),
            hints: Vec::new(),
            canary: Vec::new(),
        })
    }

    /// Runs an arm that must fail. Returns what it shows, and the cases that failed.
    fn failing_arm(&self, proved: &mut Proved, arm: &'static str, tree: Oid) -> Result<(Catch, BTreeSet<String>)> {
        let trial = self.trial(tree, &format!("the {arm} code"))?.expecting(&proved.cases);
        let run = trial.run()?;
        let catch = trial.catch(&run, &proved.controls);
        let result = match catch {
            Catch::Caught => "failed",
            Catch::Survived => "passed",
            Catch::Unloadable => "did not load",
            Catch::TimedOut => "timed out",
        };
        let at = if arm == "broken" { 0 } else { proved.arms.len() };
        proved.arms.insert(at, Arm { name: arm, result, as_required: catch == Catch::Caught });
        Ok((catch, trial.failed_cases(&run)))
    }

    /// `broken` with the fix's tests in place of its own.
    fn with_tests(&self, broken: Oid) -> Result<Oid> {
        let repo = self.runner.repo;
        let old = test_files(repo, broken, self.note)?.into_keys().map(|path| (path, None));
        let new = test_files(repo, self.tree, self.note)?.into_iter().map(|(path, entry)| (path, Some(entry)));
        repo.edit_tree(broken, &old.chain(new).collect::<Vec<_>>())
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
    fn default_broken(&self) -> Result<Option<Oid>> {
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
        repo.last_commit_to(head, &paths)?.map_or(Ok(None), |commit| repo.first_parent(commit))
    }

    /// All three arms. It is an error if they fall short on a tree that the user `named`.
    pub fn prove(&self, named: Option<&str>) -> Result<Proved> {
        let repo = self.runner.repo;
        let broken = match named {
            Some(rev) => Some(repo.find_commit(rev)?.map_or_else(|| repo.named_tree(rev), Ok)?),
            None => self.default_broken()?,
        };
        let mut proved = self.on_the_fix()?;
        let Some(broken) = broken else {
            let cure = if repo.is_shallow() {
                "this clone is shallow: run `git fetch --unshallow` first"
            } else {
                NAME_A_TREE
            };
            proved.hints.push(format!("there is no earlier version of the protected files to fail on; {cure}"));
            return Ok(proved);
        };
        let name = named.map_or_else(|| git::short(broken), str::to_owned);
        let broken_tree = repo.named_tree(&broken.to_string())?;
        let canary = self.reversal(broken_tree)?;
        let (catch, _) = self.failing_arm(&mut proved, "broken", self.with_tests(broken_tree)?)?;
        let (problem, cure) = if catch == Catch::Caught {
            let (catch, failed) = self.failing_arm(&mut proved, "reverted", repo.edit_tree(self.tree, &canary)?)?;
            if catch == Catch::Caught {
                proved.broken_at = Some(broken.to_string());
                return Ok(proved.caught(canary, &failed));
            }
            let others = repo.diff(broken_tree, self.tree)?.into_iter().map(|change| change.path);
            let others = list(others.filter(|path| {
                !self.note.is_protected(path) && !self.note.is_test(path) && !crate::policy::is_policy_file(path)
            }));
            let problem =
                format!("the test fails on {name}, but {} with only the protected files reverted", describe(catch));
            let cure = format!("protect every file that holds part of the fix; these differ too: {others}");
            if catch == Catch::Survived && !proved.cases.is_empty() {
                return Err(Error::usage(problem).hint(cure));
            }
            (problem, cure)
        } else {
            (format!("the test {} on {name}, where it should fail", describe(catch)), self.cure(catch, &proved)?)
        };
        if named.is_some() {
            return Err(Error::usage(problem).hint(cure));
        }
        proved.hints.push(format!("{problem}; {cure}"));
        Ok(proved)
    }

    /// The fix and the reverted arm, with broken files that were stored earlier.
    /// `None` if the test does not fail on them.
    pub fn prove_with(&self, canary: Vec<Edit>) -> Result<Option<Proved>> {
        let mut proved = self.on_the_fix()?;
        let (catch, failed) =
            self.failing_arm(&mut proved, "reverted", self.runner.repo.edit_tree(self.tree, &canary)?)?;
        Ok((catch == Catch::Caught).then(|| proved.caught(canary, &failed)))
    }

    fn cure(&self, catch: Catch, proved: &Proved) -> Result<String> {
        Ok(match catch {
            Catch::Survived if self.ignores_the_snapshot(proved)? => "it passes even with the protected files destroyed, so it never loads the copy under test. \
                 An editable install imports your work tree instead: put the copy first, as in PYTHONPATH=\"$PWD:$PWD/src\", \
                 or check that the right files are protected"
                .into(),
            Catch::Unloadable => format!("an import or compile error proves nothing: use only what exists before the fix too, or {NAME_A_TREE}"),
            Catch::TimedOut => "a time-out proves nothing: give the test a time limit of its own, and have it fail on that".into(),
            _ => format!("have it send the input that the fix stops, or {NAME_A_TREE}"),
        })
    }

    fn ignores_the_snapshot(&self, proved: &Proved) -> Result<bool> {
        let repo = self.runner.repo;
        let rubble = Entry { mode: Mode::File, id: repo.write_blob(b")( not code in any language\n")? };
        let edits: Vec<Edit> =
            protected_files(repo, self.tree, self.note)?.into_keys().map(|path| (path, Some(rubble))).collect();
        let trial = self.trial(repo.edit_tree(self.tree, &edits)?, "unloadable code")?.expecting(&proved.cases);
        Ok(trial.outcome(&*trial.run()?) == Outcome::Passed)
    }
}

fn describe(catch: Catch) -> &'static str {
    match catch {
        Catch::Caught => "fails",
        Catch::Survived => "passes",
        Catch::Unloadable => "does not load",
        Catch::TimedOut => "times out",
    }
}

impl Proved {
    fn caught(mut self, canary: Vec<Edit>, failed: &BTreeSet<String>) -> Self {
        self.canary = canary;
        self.controls = &self.cases - failed;
        self.proof = if self.cases.is_empty() { Proof::Weak } else { Proof::Proven };
        if self.cases.is_empty() {
            self.hints.push("only exit codes were seen; have the command write a JUnit report to \"$TRACER_GUARD_JUNIT\" so that a skipped case is noticed".into());
        } else if self.controls.is_empty() {
            self.hints.push("no case passes on the broken code too; add a control with ordinary input, so that refusing everything cannot pass".into());
        }
        self
    }
}

/// Reruns the arms of pinned invariants on the work tree, and changes no pin.
pub fn prove_again(repo: &git::Repo, ids: &[String]) -> Result<Vec<(Verdict, Proved)>> {
    let tree = repo.work_tree()?;
    let rules = Rules::of(repo, tree)?;
    super::rules::require_known(ids, &rules.ids())?;
    let runner = Runner::new(repo, rules.settings(), Reuse::Cache);
    let wanted = rules.ids().into_iter().filter(|id| ids.is_empty() || ids.iter().any(|wanted| wanted == id));
    wanted.map(|id| prove_one(&runner, &rules, tree, id)).collect()
}

fn prove_one(runner: &Runner<'_>, rules: &Rules, tree: Oid, id: &str) -> Result<(Verdict, Proved)> {
    let repo = runner.repo;
    let table = rules.lock.invariants.get(id);
    let mut proved = Proved {
        id: id.into(),
        proof: table.map_or(Proof::Unproven, |table| table.proof),
        broken_at: table.and_then(|table| table.broken_at.clone()),
        arms: Vec::new(),
        cases: table.map(|table| table.cases.clone()).unwrap_or_default(),
        controls: table.map(|table| table.controls.clone()).unwrap_or_default(),
        hints: Vec::new(),
        canary: Vec::new(),
    };
    let breach = pins::own_breach(repo, tree, rules, id)?;
    let (Some(note), Some(table), None) = (rules.note(id), table, &breach) else {
        proved.hints.extend(breach.map(|breach| breach.message));
        proved.hints.extend(table.is_none().then(|| format!("prove and pin a new note with `tracer-guard pin {id}`")));
        return Ok((Verdict::Tampered, proved));
    };
    let prover = Prover { runner, settings: rules.settings(), id, note, tree };
    let trial = prover.trial(tree, "the fix")?.expecting(&table.cases);
    let run = trial.run()?;
    if let Some(complaint) = trial.complaint(id, "the boundary test", &run) {
        proved.arms.push(Arm {
            name: "fixed",
            result: if complaint.is_failure() { "failed" } else { "timed out" },
            as_required: false,
        });
        proved
            .hints
            .push(format!("{}; `tracer-guard check --all` tells whether your change is the cause", complaint.message));
        return Ok((if trial::could_not_start(&run) { Verdict::Inconclusive } else { complaint.verdict }, proved));
    }
    proved.arms.push(Arm { name: "fixed", result: "passed", as_required: true });
    if !table.has_canary() {
        proved.hints.push("no broken code is stored, so the test has never been seen to fail".into());
        return Ok((Verdict::Held, proved));
    }
    let reverted = repo.edit_tree(tree, &trial::canary_edits(repo, tree, id, table)?)?;
    let (catch, _) = prover.failing_arm(&mut proved, "reverted", reverted)?;
    // The stored files carry the proof; the old commit may be gone after a squash or in a shallow clone.
    match table.broken_at.as_deref().map(|rev| repo.find_tree(rev)).transpose()?.flatten() {
        Some(broken) => drop(prover.failing_arm(&mut proved, "broken", prover.with_tests(broken)?)?),
        None => proved.arms.insert(0, Arm { name: "broken", result: "not available", as_required: false }),
    }
    state::record_canary(repo, table, catch == Catch::Unloadable);
    proved.proof = state::proof(repo, table);
    let (verdict, hint) = match catch {
        Catch::Caught => (Verdict::Held, None),
        Catch::Unloadable => {
            (Verdict::Held, Some("the stored broken files no longer load, so a disarmed test would go unnoticed"))
        }
        Catch::Survived => {
            (Verdict::Tampered, Some("the canary survived: something disarms the test, or the protection has moved"))
        }
        Catch::TimedOut => (Verdict::Inconclusive, Some("the canary timed out")),
    };
    proved.hints.extend(hint.map(str::to_owned));
    Ok((verdict, proved))
}
