//! What a run shows, given the cases that it should have run.

use std::collections::BTreeSet;

use tg_run::{Ending, Run, Status};

use crate::conclude::expected::{Expected, ending_name, is_misfit, missing_member};
use crate::conclude::fact::Shortfall;
use crate::conclude::gap::Catch;

/// What `sh` returns for a command that it cannot find or start.
const NOT_STARTED: [i32; 2] = [126, 127];
/// How programs say that a file is not there.
const NOT_FOUND: [&str; 5] =
    ["ENOENT", "No such file", "Failed to load url", "MODULE_NOT_FOUND", "cannot load such file"];

/// How programs say, in lower case, that the sandbox stood in their way. Its scratch folders have `/tg-` in their paths.
const DENIALS: &[&str] = &[
    "/tg-",
    "accessdenied",
    "connection refused",
    "eacces",
    "econnrefused",
    "eperm",
    "erofs",
    "name resolution",
    "not permitted",
    "permission",
    "read-only",
    "readonly",
    "unreachable",
];

/// Whether a confined run may have failed for the sandbox, and not for a flaw. It has not, if the test has controls,
/// they all passed, and no failure speaks of a denial.
pub fn may_be_denied(run: &Run, controls: &BTreeSet<String>) -> bool {
    let Some(cases) = run.cases.as_ref().filter(|_| !controls.is_empty()) else { return true };
    let mut said = cases.0.values().map(|case| case.detail.to_lowercase());
    controls.iter().any(|name| cases.status(name) != Some(Status::Passed))
        || said.any(|text| DENIALS.iter().any(|sign| text.contains(sign)))
}

/// Whether the code works in the sandbox: its controls pass or, with none, nothing speaks of a denial. A case that then
/// fails for a denied write has run its exploit.
pub fn is_past_any_denial(run: &Run, controls: &BTreeSet<String>) -> bool {
    let passes = |name: &String| run.cases.as_ref().is_some_and(|cases| cases.status(name) == Some(Status::Passed));
    let output = run.output.to_lowercase();
    if controls.is_empty() { !DENIALS.iter().any(|sign| output.contains(sign)) } else { controls.iter().all(passes) }
}

pub struct Reading<'a> {
    pub expected: &'a Expected,
    pub run: &'a Run,
    pub timeout_seconds: u64,
}

impl Reading<'_> {
    fn status(&self, case: &str) -> Option<Status> {
        self.run.cases.as_ref()?.status(case)
    }

    /// Whether it hangs or crashes as it did under the undo when that was pinned.
    fn ends_as_when_undone(&self) -> bool {
        self.expected.ends == Some(ending_name(self.run.ending))
            && self.expected.cases.iter().all(|case| self.status(case) != Some(Status::Unloadable))
    }

    /// Whether the cases got as far as the code. A pass, a failure, a skip and a time-out all show that.
    pub fn loads(&self) -> bool {
        let has_run = |case: &String| matches!(self.status(case), Some(Status::Failed | Status::Skipped));
        self.shortfall().is_none() || self.run.ending == Ending::TimedOut || self.expected.cases.iter().any(has_run)
    }

    /// Whether it loads, and has not only missed members, as a test's stand-in does once the code asks more of it.
    pub fn fits(&self) -> bool {
        let detail = |name: &String| self.run.cases.as_ref()?.0.get(name)?.detail.lines().next();
        let misses = |name: &String| detail(name).is_some_and(|said| missing_member(said).is_some());
        let failed = self.failed();
        self.loads() && (failed.is_empty() || !failed.iter().all(misses))
    }

    /// Whether a case has failed for a module, a member or a file that is not there.
    pub fn misses_a_name(&self) -> bool {
        let mut said = self.run.cases.iter().flat_map(|cases| cases.0.values()).map(|case| &case.detail);
        said.any(|text| {
            is_misfit(text) || missing_member(text).is_some() || NOT_FOUND.iter().any(|it| text.contains(it))
        })
    }

    /// `None` for a pass.
    pub fn shortfall(&self) -> Option<Shortfall> {
        let unmet = self.expected.unmet(self.run.cases.as_ref());
        match self.run.ending {
            Ending::TimedOut if self.ends_as_when_undone() => Some(Shortfall::Hung(self.timeout_seconds)),
            Ending::TimedOut => Some(Shortfall::TimedOut(self.timeout_seconds)),
            Ending::Exit(0) if unmet.is_empty() => None,
            Ending::Exit(0) if unmet.iter().all(|case| self.status(case) < Some(Status::Unloadable)) => {
                Some(Shortfall::Skipped(unmet.into_iter().cloned().collect()))
            }
            Ending::Exit(code) if NOT_STARTED.contains(&code) => Some(Shortfall::NotStarted),
            _ => Some(Shortfall::Failed),
        }
    }

    /// The expected cases that ran and failed.
    pub fn failed(&self) -> BTreeSet<String> {
        self.expected.cases.iter().filter(|case| self.status(case) == Some(Status::Failed)).cloned().collect()
    }

    /// On broken code, before it is known which cases catch it: any one will do.
    pub fn first_catch(&self) -> Catch {
        match self.shortfall() {
            None => Catch::Survived,
            Some(Shortfall::TimedOut(_)) => Catch::TimedOut,
            Some(Shortfall::Failed) if self.expected.cases.is_empty() => Catch::Caught,
            _ if self.failed().is_empty() && !self.ends_as_when_undone() => Catch::Unloadable,
            _ => Catch::Caught,
        }
    }

    /// On the canary: each case but the controls must fail again. A failed control shows only that the old files no
    /// longer fit.
    pub fn catch(&self, controls: &BTreeSet<String>) -> Catch {
        let statuses: Vec<_> = self.expected.cases.difference(controls).map(|case| self.status(case)).collect();
        match self.first_catch() {
            catch if self.expected.cases.is_empty() || catch == Catch::TimedOut => catch,
            _ if self.ends_as_when_undone() && statuses.iter().any(|status| *status != Some(Status::Passed)) => {
                Catch::Caught
            }
            _ if statuses.contains(&Some(Status::Passed)) => Catch::Survived,
            _ if !statuses.contains(&Some(Status::Failed)) => Catch::Unloadable,
            _ if statuses.contains(&Some(Status::Skipped)) => Catch::Survived,
            _ => Catch::Caught,
        }
    }

    /// Whether the failure is that of flawed code, and not of code that does not run: a case that guards the flaw
    /// failed, and ordinary input still works. Exit codes cannot tell the two apart, so any failure counts.
    pub fn shows_the_flaw(&self, controls: &BTreeSet<String>) -> bool {
        let works = controls.is_empty() || controls.iter().any(|case| self.status(case) == Some(Status::Passed));
        let guards_fail = self.expected.cases.is_empty() || !self.failed().is_subset(controls);
        self.first_catch() == Catch::Caught && ((works && guards_fail) || self.ends_as_when_undone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::cases;

    /// Cases `a` and `b` caught the canary, and `ok` is the control.
    fn read<T>(ending: Ending, report: &str, ask: impl Fn(&Reading<'_>, &BTreeSet<String>) -> T) -> T {
        let all = cases("+a +b +ok");
        let run = Run::new(ending, Some(cases(report)), String::new());
        ask(&Reading { expected: &Expected::of_runs(&all, &all), run: &run, timeout_seconds: 9 }, &["ok".into()].into())
    }

    #[test]
    fn a_pass_needs_exit_code_0_and_every_case() {
        for (ending, report, shortfall) in [
            (Ending::Exit(0), "+a +b +ok -other", None),
            (Ending::Exit(0), "+a ~b", Some(Shortfall::Skipped(vec!["b".into(), "ok".into()]))),
            (Ending::Exit(0), "+a !b +ok", Some(Shortfall::Failed)),
            (Ending::Exit(0), "+a -b +ok", Some(Shortfall::Failed)),
            (Ending::Exit(1), "+a +b +ok", Some(Shortfall::Failed)),
            (Ending::Signal, "+a +b +ok", Some(Shortfall::Failed)),
            (Ending::Exit(127), "", Some(Shortfall::NotStarted)),
            (Ending::TimedOut, "+a +b +ok", Some(Shortfall::TimedOut(9))),
        ] {
            assert_eq!(read(ending, report, |reading, _| reading.shortfall()), shortfall, "{report}");
        }
    }

    #[test]
    fn the_canary_must_fail_in_each_case_that_caught_it() {
        for (report, catch, shows_the_flaw) in [
            ("-a -b +ok", Catch::Caught, true),
            ("-a !b +ok", Catch::Caught, true),
            ("-a -b -ok", Catch::Caught, false),
            ("-a +b +ok", Catch::Survived, true),
            ("-a ~b +ok", Catch::Survived, true),
            ("+a +b -ok", Catch::Survived, false),
            ("!a !b -ok", Catch::Unloadable, false),
            ("", Catch::Unloadable, false),
        ] {
            let found = read(Ending::Exit(1), report, |reading, ok| (reading.catch(ok), reading.shows_the_flaw(ok)));
            assert_eq!(found, (catch, shows_the_flaw), "{report}");
        }
        assert!(read(Ending::TimedOut, "-a -b", |reading, ok| reading.catch(ok) == Catch::TimedOut));
    }

    #[test]
    fn with_exit_codes_alone_any_failure_of_a_started_command_catches() {
        for (code, catch) in [(0, Catch::Survived), (1, Catch::Caught), (126, Catch::Unloadable)] {
            let run = Run::new(Ending::Exit(code), None, String::new());
            let reading = Reading { expected: &Expected::default(), run: &run, timeout_seconds: 9 };
            assert_eq!(reading.catch(&BTreeSet::new()), catch);
            assert_eq!(reading.shows_the_flaw(&BTreeSet::new()), catch == Catch::Caught);
        }
    }
}
