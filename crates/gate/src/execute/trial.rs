//! Runs one invariant's test, or the suite, and says what the run shows.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tg_git::{Edit, Files, Oid, Repo};
use tg_policy::{Note, Pins, RepoPath, Settings, canary_path, harness, hash_of};
use tg_run::{Ending, Job, Rights, Run, Runner, Status, Waiver};

use crate::conclude::expected::Expected;
use crate::conclude::fact::Shortfall;
use crate::conclude::reading::Reading;
use crate::conclude::verdict::Printed;
use crate::error::{Error, Result};

/// Each round can show one more file that is missing.
const FURNISHING_ROUNDS: usize = 3;
const OUTPUT_LINES: usize = 8;
const WHOLE_TREE: &str = "all";

/// A command, and the cases that it must run.
#[derive(Clone)]
pub struct Trial<'a> {
    pub runner: &'a Runner<'a>,
    pub job: Job,
    pub expected: Expected,
}

impl<'a> Trial<'a> {
    /// It is confined, until it is given [other rights](Self::with_rights).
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
        let job = Job::new(tree, command, timeout, family, format!("the test of {id}"));
        Ok(Self { runner, job, expected: Expected::default() })
    }

    pub fn of_suite(runner: &'a Runner<'a>, settings: &Settings, tree: Oid) -> Option<Self> {
        let (command, timeout) = (settings.suite.clone()?, settings.timeout(None));
        let job =
            Job { rights: Rights::User, ..Job::new(tree, command, timeout, WHOLE_TREE.into(), "the suite".into()) };
        Some(Self { runner, job, expected: Expected::default() })
    }

    #[must_use]
    pub fn expecting(self, expected: Expected) -> Self {
        Self { expected, ..self }
    }

    #[must_use]
    pub(crate) fn traced(mut self, is_traced: bool) -> Self {
        self.job.is_traced = is_traced;
        self
    }

    #[must_use]
    pub(crate) fn with_rights(mut self, rights: Rights) -> Self {
        self.job.rights = rights;
        self
    }

    /// With the cases, the rights and the needs of `other`, and traced if that is.
    #[must_use]
    pub(crate) fn like(mut self, other: &Self) -> Self {
        self.job.needs.clone_from(&other.job.needs);
        self.job.is_traced = other.job.is_traced;
        self.with_rights(other.job.rights).expecting(other.expected.clone())
    }

    /// While the run falls short, gives it what the work tree has and the run says that it lacks.
    pub fn furnished(mut self) -> Result<Self> {
        for _ in 0..FURNISHING_ROUNDS {
            let run = self.run()?;
            if matches!(self.shortfall(&run), None | Some(Shortfall::TimedOut(_) | Shortfall::Hung(_))) {
                break;
            }
            let (named, before) = (self.runner.needs_of(&run)?, self.job.needs.clone());
            self.job.needs.git |= named.git;
            self.job.needs.ignored.extend(named.ignored.into_iter().filter(|path| !harness::steers(path.name())));
            if self.job.needs == before {
                break;
            }
        }
        Ok(self)
    }

    /// As [`Trial::furnished`], for a confined trial of the user's own code. One that falls short is run with their
    /// rights, which may download what it needs, and then once more. It is an error if it still does worse than that.
    pub fn furnished_for_the_sandbox(self, id: &str) -> Result<Self> {
        let confined = self.furnished()?;
        let first = confined.run()?;
        if confined.shortfall(&first).is_none()
            || confined.runner.is_bulk()
            || Waiver::granted() == Some(Waiver::Person)
        {
            return Ok(confined);
        }
        let score = |run: &Run| {
            (run.cases.iter().flat_map(|cases| cases.named(Status::Passed)).count(), run.ending == Ending::Exit(0))
        };
        let free = confined.clone().with_rights(Rights::User).furnished()?;
        let best = score(&*free.run()?);
        if best <= score(&first) {
            return Ok(confined);
        }
        let confined = free.with_rights(Rights::Confined);
        confined.runner.forget(&confined.job);
        let second = confined.run()?;
        if score(&second) < best { Err(needs_rights(id, &second)) } else { Ok(confined) }
    }

    /// What passes in `run`, which is this trial's, and goes on doing so.
    pub(crate) fn lasting_cases(&self, run: &Run) -> Result<Expected> {
        let Some(first) = &run.cases else { return Ok(Expected::default()) };
        let again = Expected::needs_two_runs(first).then(|| self.run_again()).transpose()?;
        let second = again.filter(|again| self.shortfall(again).is_none()).and_then(|again| again.cases);
        Ok(Expected::of_runs(first, second.as_ref().unwrap_or(first)))
    }

    /// Says in the progress line which tree this is.
    #[must_use]
    pub fn on(mut self, place: &str) -> Self {
        self.job.label = format!("{} on {place}", self.job.label);
        self
    }

    pub fn run(&self) -> Result<Arc<Run>> {
        let passes = |run: &Run| self.shortfall(&self.expected.view_of(run.clone())).is_none();
        let run = self.runner.run_and_confirm(&self.job, &passes)?;
        Ok(if self.expected.changes_the_view() { Arc::new(self.expected.view_of(Run::clone(&run))) } else { run })
    }

    pub(crate) fn run_again(&self) -> Result<Run> {
        Ok(self.expected.view_of(self.runner.run_uncached(&self.clone().traced(false).job)?))
    }

    pub fn patience(&self) -> Result<Duration> {
        Ok(patience(self.run()?.elapsed).min(self.job.timeout))
    }

    pub fn read<'r>(&'r self, run: &'r Run) -> Reading<'r> {
        Reading { expected: &self.expected, run, timeout_seconds: self.job.timeout.as_secs() }
    }

    /// `None` for a pass.
    pub fn shortfall(&self, run: &Run) -> Option<Shortfall> {
        self.read(run).shortfall()
    }

    pub fn passes(&self) -> Result<bool> {
        Ok(self.shortfall(&*self.run()?).is_none())
    }

    fn memory(&self, outcome: &str) -> String {
        hash_of(&(outcome, &self.expected))
    }

    pub fn is_known(&self, outcome: &str) -> bool {
        self.runner.remembers(&self.job, &self.memory(outcome))
    }

    pub fn remember(&self, outcome: &str) {
        self.runner.remember(&self.job, &self.memory(outcome));
    }
}

/// For a confined `run` that did not pass, of a test that passes with the user's rights.
pub(crate) fn needs_rights(id: &str, run: &Run) -> Error {
    Error::NeedsRights { id: id.to_owned(), output: failures(run).join("\n") }
}

/// How long to wait for a test that has taken `elapsed` on other code, before it counts as hanging.
pub fn patience(elapsed: Duration) -> Duration {
    Duration::from_secs(elapsed.as_secs() * 3 + 5)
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

#[cfg(test)]
mod tests {
    use tg_run::Ending;

    use super::*;
    use crate::samples::cases;

    fn shown(report: &str, error_at: Option<usize>, lines: usize) -> String {
        let line = |at| if Some(at) == error_at { "error: x\n\n".to_owned() } else { format!("{at}\n") };
        failures(&Run::new(Ending::Exit(1), Some(cases(report)), (0..lines).map(line).collect())).join(",")
    }

    #[test]
    fn failed_cases_are_shown_unless_nothing_loaded_and_the_output_says_why() {
        assert_eq!(shown("-a !b +c ~d", Some(0), 20), "FAILED a,FAILED b");
        assert_eq!(shown("!a", None, 20), "FAILED a");
        assert_eq!(shown("!a", Some(10), 20), "6,7,8,9,error: x,11,12,13");
        assert_eq!(shown("", Some(0), 20), "error: x,1,2,3,4,5,6,7");
        assert_eq!(shown("+a", None, 10), "2,3,4,5,6,7,8,9");
        assert_eq!(shown("", Some(1), 2), "0,error: x");
    }
}
