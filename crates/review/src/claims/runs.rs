//! The test runs that a log shows, and the edits between them.

use std::collections::{BTreeSet, VecDeque};

use super::Place;
use super::cue::cue;
use super::sentences::clip;
use crate::model::{LoggedEdit, LoggedRun, RunOutcome};

/// How many of the latest runs are kept, and how many bytes of each command.
const MAX_RUNS: usize = 64;
const MAX_COMMAND: usize = 300;

cue!(
    RUNS_TESTS,
    r"(^|[;&|(\n]|sh -l?c\s[\x22\x27]?)\s*((\w+=\S*|timeout \S+|env|time|npx|(uv|poetry|pipenv|hatch|pdm) run|\w+ exec) )*(\S*/)?
       (pytest|py\.test|tox|nox|nosetests|stestr|jest|vitest|mocha|ava|tap|rspec|ctest|phpunit|node --test|make (\S+ )*?check
       |python[\d.]* (-\S+ )*?(-m (pytest|unittest|tox|django test)|\S*test\S*\.py|\S*manage\.py test)|((ba)?sh |\./)\S*test[\w.-]*
       |(npm|yarn|pnpm|bun|deno|cargo|go|make|just|mvnw?|gradlew?|dotnet) ((run|clean|-\S+) )*(test\S*|nextest))($|[\s;&|)\x22\x27])"
);
cue!(RUNS_NONE, r"\s--(collect-only|co|version|help|no-run|list\S*)($|\s)");
cue!(
    FAILED,
    r"(?m)\b[1-9]\d* (failed|failing|errors? in)\b|(?-i:^\s*(--- )?FAIL(ED)?\b|\sFAILED\b|BUILD FAIL)|^not ok\b|^\W{1,4}fail [1-9]
      |\b(failures|errors): [1-9]|^\W*(\w+ ){0,3}exit(ed with)?.code\W{1,3}[1-9]"
);
cue!(PASSED, r"(?m)\b[1-9]\d* (passed|passing)\b|^ok\b|test result: ok|BUILD SUCCESS|^\W{1,4}fail 0");

struct Run {
    call: String,
    command: String,
    /// Where its result stands, once there is one.
    source: Option<String>,
    status_failed: Option<bool>,
    printed: RunOutcome,
    /// How many edits came before it.
    edits: usize,
}

impl Run {
    /// The status of a pipe or a list is that of its last command.
    fn outcome(&self) -> RunOutcome {
        let is_own = !self.command.contains(['|', ';', '\n']);
        match self.status_failed.filter(|_| is_own) {
            Some(true) => RunOutcome::Failed,
            Some(false) if self.printed != RunOutcome::Failed => RunOutcome::Passed,
            _ => self.printed,
        }
    }

    /// The words that choose its tests.
    fn choices(&self) -> BTreeSet<&str> {
        let own = self.command.split(['&', ';', '|', '\n']).rfind(|part| RUNS_TESTS.is_in(part));
        let words = own.unwrap_or_default().split_whitespace().map(|word| word.trim_matches(['"', '\'']));
        let is_plain = |word: &&str| word.starts_with(['-', '>']) || word.ends_with('>') || word.starts_with("python");
        words.filter(|word| !is_plain(word)).map(|word| word.trim_end_matches('/')).collect()
    }

    fn covers(&self, other: &Self) -> bool {
        let theirs = other.choices();
        let is_within = |own: &&str| theirs.iter().any(|word| word.starts_with(own));
        self.choices().iter().all(is_within)
    }

    fn cited(&self) -> LoggedRun {
        let (command, source) = (self.command.clone(), self.source.clone().unwrap_or_default());
        LoggedRun { command, source, outcome: self.outcome() }
    }
}

#[derive(Default)]
pub struct Runs {
    all: VecDeque<Run>,
    /// Output with no id belongs to the last command, which need not be a test.
    is_last_a_test: bool,
    /// While the changes are stashed, a run says nothing of them.
    is_stashed: bool,
    edits: usize,
    last_edit: Option<LoggedEdit>,
}

impl Runs {
    pub fn start(&mut self, call: &str, command: &str) {
        let command = command.split("<<").next().unwrap_or_default().trim();
        let stashes = command.rsplit_once("git stash").map(|(_, rest)| rest.trim_start());
        let stashes = stashes.filter(|rest| !rest.starts_with("list") && !rest.starts_with("show"));
        self.is_stashed =
            stashes.map_or(self.is_stashed, |rest| !rest.starts_with("pop") && !rest.starts_with("apply"));
        self.is_last_a_test =
            stashes.is_none() && !self.is_stashed && RUNS_TESTS.is_in(command) && !RUNS_NONE.is_in(command);
        if self.is_last_a_test {
            self.all.retain(|run| run.source.is_some() || call.is_empty() || run.call != call);
            self.all.truncate(MAX_RUNS);
            self.all.push_front(Run {
                call: clip(call, MAX_COMMAND).into(),
                command: clip(command, MAX_COMMAND).into(),
                source: None,
                status_failed: None,
                printed: RunOutcome::Unknown,
                edits: self.edits,
            });
        }
    }

    pub fn hear(&mut self, call: &str, text: &str, failed: Option<bool>, (file, line): Place<'_>) {
        let is_tied = !call.is_empty() || self.is_last_a_test;
        let Some(run) = self.all.iter_mut().find(|run| is_tied && run.call == call) else { return };
        let before = run.printed;
        if before != RunOutcome::Failed && FAILED.is_in(text) {
            run.printed = RunOutcome::Failed;
        } else if before == RunOutcome::Unknown && PASSED.is_in(text) {
            run.printed = RunOutcome::Passed;
        }
        run.status_failed = run.status_failed.max(failed);
        if run.source.is_none() || run.printed != before {
            run.source = Some(format!("{file}:{line}"));
        }
    }

    pub fn edit(&mut self, path: &str, (file, line): Place<'_>) {
        let is_aside = [".md", ".rst", ".txt", ".log"].iter().any(|end| path.ends_with(end));
        if !is_aside {
            self.edits += 1;
            self.last_edit =
                Some(LoggedEdit { path: clip(path, MAX_COMMAND).into(), source: format!("{file}:{line}") });
        }
    }

    fn ended(&self) -> impl Iterator<Item = &Run> + Clone {
        self.all.iter().filter(|run| run.source.is_some())
    }

    /// The run that speaks for all tests, and the last edit since. It is the last one, unless that took only a part of
    /// the tests of one that failed.
    pub fn decisive(&self) -> Option<(LoggedRun, Option<LoggedEdit>, bool)> {
        let last = self.ended().next()?;
        let stands = |(at, run): &(usize, &Run)| {
            run.outcome() == RunOutcome::Failed
                && run.covers(last)
                && !self.ended().take(*at).any(|later| later.covers(run))
        };
        let (at, run) = self.ended().enumerate().find(stands).unwrap_or((0, last));
        Some((run.cited(), self.last_edit.clone().filter(|_| run.edits < self.edits), at == 0))
    }

    /// The last run that failed, and one from before any edit in which its tests passed.
    pub fn last_failure(&self) -> Option<(LoggedRun, Option<LoggedRun>)> {
        let failed = self.ended().find(|run| run.outcome() == RunOutcome::Failed)?;
        let is_clean = |run: &&Run| run.edits == 0 && run.outcome() == RunOutcome::Passed && run.covers(failed);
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
            ("pip install pytest", "", Some(true), None),
            ("grep -n FAILED tests/test_a.py", "FAILED", None, None),
            ("pytest --collect-only", "", Some(false), None),
            ("git stash && pytest; git stash pop", "1 failed", None, None),
        ] {
            assert_eq!(outcome(command, printed, failed), wanted, "{command}");
        }
    }
}
