//! The test runs that a log shows, and the edits between them.

use std::collections::VecDeque;

use tg_lang::is_prose;
use tg_policy::RepoPath;

use super::Place;
use super::cue::cue;
use super::invocation::Invocation;
use super::sentences::clip;
use crate::model::{LoggedEdit, LoggedRun, RunOutcome};

/// How many of the latest runs are kept, and how many bytes of each command.
const MAX_RUNS: usize = 64;
const MAX_COMMAND: usize = 300;
const MAX_READ: usize = 1 << 16;

cue!(
    FAILED,
    r"(?m)\b[1-9]\d* (failed|failing|errors?)\s*($|[,;|(=\x22\\]|in \d)|(?-i:^\s*(--- )?FAIL(ED)?\b|\sFAILED\b|BUILD FAIL)|^not ok\b
      |^\W{1,4}fail [1-9]|\b(failures|errors): [1-9]"
);
cue!(EXITED_BADLY, r"(?m)^\W*(\w+ ){0,3}exit(ed with)?.code\W{1,3}[1-9]\d*\W*$");
cue!(PASSED, r"(?m)\b[1-9]\d* (passed|passing)\b|^ok\b|test result: ok|BUILD SUCCESS|^\W{1,4}fail 0");

struct Run {
    /// `None` once a later command has the same id, as all have in a log without ids.
    call: Option<String>,
    command: String,
    tests: Invocation,
    /// Where its result stands, once there is one.
    source: Option<String>,
    status_failed: Option<bool>,
    printed: RunOutcome,
    /// How many edits came before it.
    edits: usize,
}

impl Run {
    /// A pass must be printed, and a status that says otherwise leaves it open.
    fn outcome(&self) -> RunOutcome {
        match (self.status_failed.filter(|_| self.tests.gives_the_status), self.printed) {
            (Some(true), _) => RunOutcome::Failed,
            (Some(false), RunOutcome::Failed) => RunOutcome::Unknown,
            (_, RunOutcome::Passed) if self.tests.is_partly_shown => RunOutcome::Unknown,
            (_, printed) => printed,
        }
    }

    fn cited(&self) -> LoggedRun {
        let (command, source) = (self.command.clone(), self.source.clone().unwrap_or_default());
        LoggedRun { command, source, outcome: self.outcome() }
    }
}

#[derive(Default)]
pub struct Runs {
    all: VecDeque<Run>,
    is_stashed: bool,
    edits: usize,
    last_edit: Option<LoggedEdit>,
}

impl Runs {
    pub fn start(&mut self, call: &str, command: &str) {
        let call = Some(clip(call, MAX_COMMAND).to_owned());
        self.all.retain(|run| run.source.is_some() || run.call != call);
        self.all.iter_mut().filter(|run| run.call == call).for_each(|run| run.call = None);
        if let Some(tests) = Invocation::last_in(clip(command, MAX_READ), &mut self.is_stashed) {
            self.all.truncate(MAX_RUNS);
            self.all.push_front(Run {
                call,
                command: clip(command.trim(), MAX_COMMAND).into(),
                tests,
                source: None,
                status_failed: None,
                printed: RunOutcome::Unknown,
                edits: self.edits,
            });
        }
    }

    pub fn hear(&mut self, call: &str, text: &str, failed: Option<bool>, (file, line): Place<'_>) {
        let Some(run) = self.all.iter_mut().find(|run| run.call.as_deref() == Some(call)) else { return };
        let before = run.printed;
        if before != RunOutcome::Failed && FAILED.is_in(text) {
            run.printed = RunOutcome::Failed;
        } else if before == RunOutcome::Unknown && PASSED.is_in(text) {
            run.printed = RunOutcome::Passed;
        }
        run.status_failed = run.status_failed.max(failed).max(EXITED_BADLY.is_in(text).then_some(true));
        if run.source.is_none() || run.printed != before {
            run.source = Some(format!("{file}:{line}"));
        }
    }

    pub fn edit(&mut self, path: &str, (file, line): Place<'_>) {
        let is_aside = is_prose(&path.into()) || RepoPath::from(path).extension() == Some("log");
        if !is_aside {
            self.edits += 1;
            self.last_edit =
                Some(LoggedEdit { path: clip(path, MAX_COMMAND).into(), source: format!("{file}:{line}") });
        }
    }

    fn ended(&self) -> impl Iterator<Item = &Run> + Clone {
        self.all.iter().filter(|run| run.source.is_some())
    }

    /// The run that speaks for all tests, the last edit since, and whether it is the last run. It is an earlier one if
    /// tests failed there that no later run took.
    pub fn decisive(&self) -> Option<(LoggedRun, Option<LoggedEdit>, bool)> {
        let last = self.ended().next()?;
        let stands = |(at, run): &(usize, &Run)| {
            run.outcome() == RunOutcome::Failed
                && (*at == 0 || run.printed == RunOutcome::Failed)
                && !self.ended().take(*at).any(|later| later.tests.covers(&run.tests))
        };
        let (at, run) = self.ended().enumerate().find(stands).unwrap_or((0, last));
        Some((run.cited(), self.last_edit.clone().filter(|_| run.edits < self.edits), at == 0))
    }

    /// The last run that failed, and one from before any edit in which its tests passed.
    pub fn last_failure(&self) -> Option<(LoggedRun, Option<LoggedRun>)> {
        let failed = self.ended().find(|run| run.outcome() == RunOutcome::Failed)?;
        let is_clean =
            |run: &&Run| run.edits == 0 && run.outcome() == RunOutcome::Passed && run.tests.covers(&failed.tests);
        Some((failed.cited(), self.ended().find(is_clean).filter(|_| failed.edits > 0).map(Run::cited)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(command: &str, printed: &str, failed: Option<bool>) -> Option<RunOutcome> {
        let mut runs = Runs::default();
        runs.start("1", command);
        runs.hear("1", printed, failed, ("log", 1));
        runs.decisive().map(|(run, ..)| run.outcome)
    }

    #[test]
    fn a_run_is_known_by_its_command_and_judged_by_what_it_printed() {
        use RunOutcome::{Failed, Passed, Unknown};
        for (command, printed, failed, wanted) in [
            ("cd a && CI=1 .venv/bin/python -m pytest -q | tail", "1 failed, 3 passed", Some(false), Some(Failed)),
            ("pytest", "3 passed, 1 xfailed", None, Some(Passed)),
            ("bash -lc 'cargo test'", "test result: ok. 2 passed; 0 failed", None, Some(Passed)),
            ("go test ./...", "--- FAIL: TestA", None, Some(Failed)),
            ("npm run test:unit", "", Some(true), Some(Failed)),
            ("./run-tests.sh", "Process exited with code 2", None, Some(Failed)),
            ("npx mocha | grep failing", "", Some(true), Some(Unknown)),
            ("pytest | tail -1", "3 passed, 2 errors, 1 warning in 0.2s", None, Some(Failed)),
            ("pytest", "Command running in background", Some(false), Some(Unknown)),
            ("pytest", "4 skipped in 0.1s", Some(false), Some(Unknown)),
            ("cargo test 2>&1 | head", "test result: ok. 3 passed", Some(false), Some(Unknown)),
            ("npm test", "returns 429 after 5 failed logins\n12 passing", Some(false), Some(Passed)),
            ("pytest && ruff check .", "4 passed\nFound 1 error.", Some(true), Some(Passed)),
            ("git stash; pytest; git stash pop; pytest", "4 passed", Some(true), Some(Failed)),
            ("pip install pytest", "", Some(true), None),
        ] {
            assert_eq!(outcome(command, printed, failed), wanted, "{command}");
        }
    }
}
