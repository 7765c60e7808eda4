//! Runs one invariant's test, or the suite, and says what the run shows.

use std::collections::BTreeSet;
use std::sync::Arc;

use tg_git::{Edit, Files, Oid, Repo};
use tg_policy::{Note, Pins, RepoPath, Settings, canary_path, hash_of};
use tg_run::{Ending, Job, Run, Runner, Status};

use crate::error::Result;
use crate::fact::Shortfall;
use crate::gap::Catch;
use crate::verdict::Printed;

/// What `sh` returns for a command that it cannot find or start.
const NOT_STARTED: [i32; 2] = [126, 127];
const OUTPUT_LINES: usize = 8;
const WHOLE_TREE: &str = "all";

/// A command, and the cases that it must run.
pub struct Trial<'a> {
    pub runner: &'a Runner<'a>,
    pub job: Job,
    pub cases: BTreeSet<String>,
}

impl<'a> Trial<'a> {
    pub fn of_note(runner: &'a Runner<'a>, settings: &Settings, id: &str, note: &Note, tree: Oid) -> Result<Self> {
        let (tree, family) = if note.inputs.is_empty() {
            (tree, WHOLE_TREE.to_owned())
        } else {
            let mut files = Files::new();
            for globs in [&note.inputs, &note.protects, &note.watch, &note.tests] {
                files.extend(runner.repo.files_matching(tree, globs)?);
            }
            // The ignore rules decide which build caches stay, and the attributes how files are written.
            let folders: BTreeSet<_> =
                files.keys().flat_map(RepoPath::ancestors).chain([RepoPath::default()]).collect();
            for path in folders.iter().flat_map(|dir| [dir.join(b".gitignore"), dir.join(b".gitattributes")]) {
                files.extend(runner.repo.file(tree, &path)?.map(|entry| (path, entry)));
            }
            (runner.repo.tree_from(&files)?, hash_of(&note.inputs)[..16].to_owned())
        };
        let (command, timeout) = (note.run.clone(), settings.timeout(Some(note)));
        let job = Job { tree, command, timeout, family, label: format!("the test of {id}") };
        Ok(Self { runner, job, cases: BTreeSet::new() })
    }

    pub fn of_suite(runner: &'a Runner<'a>, settings: &Settings, tree: Oid) -> Option<Self> {
        let (command, timeout) = (settings.suite.clone()?, settings.timeout(None));
        let job = Job { tree, command, timeout, family: WHOLE_TREE.into(), label: "the suite".into() };
        Some(Self { runner, job, cases: BTreeSet::new() })
    }

    #[must_use]
    pub fn expecting(mut self, cases: &BTreeSet<String>) -> Self {
        self.cases.clone_from(cases);
        self
    }

    /// Says in the progress line which tree this is.
    #[must_use]
    pub fn on(mut self, place: &str) -> Self {
        self.job.label = format!("{} on {place}", self.job.label);
        self
    }

    pub fn run(&self) -> Result<Arc<Run>> {
        Ok(self.runner.run(&self.job)?)
    }

    fn status(run: &Run, case: &str) -> Option<Status> {
        run.cases.as_ref()?.status(case)
    }

    /// `None` for a pass.
    pub fn shortfall(&self, run: &Run) -> Option<Shortfall> {
        let unpassed = || self.cases.iter().filter(|case| Self::status(run, case) != Some(Status::Passed));
        match run.ending {
            Ending::TimedOut => Some(Shortfall::TimedOut(self.job.timeout.as_secs())),
            Ending::Exit(0) if unpassed().next().is_none() => None,
            Ending::Exit(0) if unpassed().all(|case| Self::status(run, case) < Some(Status::Unloadable)) => {
                Some(Shortfall::Skipped(unpassed().cloned().collect()))
            }
            Ending::Exit(code) if NOT_STARTED.contains(&code) => Some(Shortfall::NotStarted),
            _ => Some(Shortfall::Failed),
        }
    }

    pub fn passes(&self) -> Result<bool> {
        Ok(self.shortfall(&*self.run()?).is_none())
    }

    /// The pinned cases that ran and failed.
    pub fn failed_cases(&self, run: &Run) -> BTreeSet<String> {
        self.cases.iter().filter(|case| Self::status(run, case) == Some(Status::Failed)).cloned().collect()
    }

    /// A failed control shows only that the old files no longer fit, so it catches nothing.
    pub fn catch(&self, run: &Run, controls: &BTreeSet<String>) -> Catch {
        let witnesses_pass =
            self.cases.difference(controls).all(|case| Self::status(run, case) == Some(Status::Passed));
        match self.shortfall(run) {
            None => Catch::Survived,
            Some(Shortfall::TimedOut(_)) => Catch::TimedOut,
            Some(Shortfall::Failed) if self.cases.is_empty() => Catch::Caught,
            _ if !self.failed_cases(run).is_subset(controls) => Catch::Caught,
            Some(Shortfall::Skipped(_)) if witnesses_pass => Catch::Survived,
            _ => Catch::Unloadable,
        }
    }

    fn memory(&self, outcome: &str) -> String {
        hash_of(&(outcome, &self.cases))
    }

    pub fn is_known(&self, outcome: &str) -> bool {
        self.runner.remembers(&self.job, &self.memory(outcome))
    }

    pub fn remember(&self, outcome: &str) {
        self.runner.remember(&self.job, &self.memory(outcome));
    }
}

pub fn printed(run: &Run) -> Printed {
    Printed { output: run.output.clone(), failures: failures(run) }
}

/// The failed cases with the start of their messages; with none, the end of the output.
fn failures(run: &Run) -> Vec<String> {
    let failed = run.cases.iter().flat_map(|cases| &cases.0).filter(|(_, case)| case.status >= Status::Unloadable);
    let mut lines = Vec::new();
    for (name, case) in failed {
        lines.push(format!("FAILED {name}"));
        lines.extend(
            case.detail.lines().filter(|line| !line.trim().is_empty()).take(3).map(|line| format!("  {}", line.trim())),
        );
    }
    let ran = run
        .cases
        .as_ref()
        .is_some_and(|cases| cases.named(Status::Failed).chain(cases.named(Status::Passed)).next().is_some());
    let printed: Vec<&str> = run.output.lines().filter(|line| !line.trim().is_empty()).collect();
    // When nothing loaded, the cause is in the output, above the runner's summary.
    let error = printed.iter().position(|line| ["Error: ", "error: ", "error["].iter().any(|sign| line.contains(sign)));
    if lines.is_empty() || (!ran && error.is_some()) {
        let end = error
            .map_or(printed.len(), |at| at + OUTPUT_LINES / 2)
            .clamp(OUTPUT_LINES.min(printed.len()), printed.len());
        lines = printed[end.saturating_sub(OUTPUT_LINES)..end].iter().map(|line| (*line).to_owned()).collect();
    }
    lines
}

/// The edits that put a tree's stored `.broken` files in place of the protected ones.
pub fn canary_edits(repo: &Repo, tree: Oid, id: &str, pins: &Pins) -> Result<Vec<Edit>> {
    let mut edits: Vec<Edit> = pins.added.iter().map(|path| (path.clone(), None)).collect();
    for path in pins.canaries.keys() {
        edits.push((path.clone(), repo.file(tree, &canary_path(id, path))?));
    }
    Ok(edits)
}
