//! The cases that a run must pass.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tg_policy::Pins;
use tg_run::{Case, Cases, Ending, Run, Status, family};

/// A failure that says this comes from code that does not fit its callers, and says nothing of how it behaves.
const MISFITS: &[&str] = &[
    "NameError",
    "UnboundLocalError",
    "ReferenceError",
    "ImportError",
    "ModuleNotFoundError",
    "SyntaxError",
    "Cannot find module",
    "does not have the attribute",
    "positional argument",
    "keyword argument",
    "keyword-only argument",
    "values to unpack",
    "wrong number of arguments",
    "unknown keyword",
    "missing keyword",
    "uninitialized constant",
    "undefined local variable",
    "ArgumentCountError",
    "Call to undefined",
    "NoSuchMethodError",
];

/// A parameter's name may be its whole input. One that is longer is counted, so that the lock stays small.
const MAX_NAME_BYTES: usize = 2000;

/// Empty where only exit codes are seen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Expected {
    pub cases: BTreeSet<String>,
    /// See [`Pins::counts`].
    pub counts: BTreeMap<String, usize>,
    /// Whether they are picked from a suite as it is, whose other cases do not matter.
    #[serde(skip)]
    pub are_picked: bool,
    /// See [`tg_policy::Undo::ends`].
    #[serde(skip)]
    pub ends: Option<String>,
}

pub fn is_misfit(said: &str) -> bool {
    MISFITS.iter().any(|sign| said.contains(sign))
}

/// The attribute or method that a failure says an object lacks. That may be the flaw, or a misfit.
pub fn missing_member(said: &str) -> Option<&str> {
    let is_no_part = |c: char| !c.is_alphanumeric() && c != '_';
    match said.split_once(" has no attribute ") {
        Some((_, name)) => name.split(is_no_part).find(|word| !word.is_empty()),
        None if let Some((_, name)) = said.split_once("undefined method ").filter(|_| !said.contains(" for nil")) => {
            name.split(is_no_part).find(|word| !word.is_empty())
        }
        None => [" is not a function", " is not a constructor"]
            .iter()
            .find_map(|end| said.split_once(end))?
            .0
            .rsplit(is_no_part)
            .next(),
    }
}

/// As the lock spells it.
pub fn ending_name(ending: Ending) -> String {
    match ending {
        Ending::Exit(code) => format!("exit {code}"),
        Ending::Signal => "signal".into(),
        Ending::TimedOut => "timeout".into(),
    }
}

impl From<&Pins> for Expected {
    fn from(pins: &Pins) -> Self {
        let ends = pins.undo.as_ref().and_then(|undo| undo.ends.clone());
        Self { cases: pins.cases.clone(), counts: pins.counts.clone(), are_picked: pins.is_from_history(), ends }
    }
}

fn is_parameter(name: &str) -> bool {
    family(name) != name
}

/// The case of the same own name whose class and file are most alike.
fn namesake(pinned: &str, run: &Cases, taken: &BTreeSet<&str>) -> Option<String> {
    let own = &pinned[pinned.rfind("::")?..];
    let alike = |name: &&str| name.bytes().rev().zip(pinned.bytes().rev()).take_while(|(a, b)| a == b).count();
    let names = run.0.keys().map(|name| family(name)).filter(|name| name.ends_with(own) && !taken.contains(name));
    names.max_by_key(alike).map(str::to_owned)
}

impl Expected {
    /// `run` as it bears on picked cases: each has its pinned name even if its file has moved, a misfit is no failure,
    /// and an exit code that other cases or their unused snapshots explain is none either.
    pub(crate) fn view_of(&self, mut run: Run) -> Run {
        // The titles of `node --test` are read without their line breaks, which an older lock may have.
        if let Some(cases) = &mut run.cases {
            for name in self.cases.iter().filter(|name| name.contains('\n')) {
                cases.0.extend(cases.0.get(&name.replace('\n', "")).cloned().map(|case| (name.clone(), case)));
            }
        }
        let Some(cases) = run.cases.as_mut().filter(|_| self.are_picked) else { return run };
        for case in cases.0.values_mut().filter(|case| case.status == Status::Failed) {
            if is_misfit(case.detail.lines().next().unwrap_or_default()) {
                case.status = Status::Unloadable;
            }
        }
        let families: BTreeSet<&str> = self.cases.iter().map(|name| family(name)).collect();
        for pinned in &families {
            let Some(found) = namesake(pinned, cases, &families).filter(|_| cases.status(pinned).is_none()) else {
                continue;
            };
            let renamed: Vec<(String, Case)> =
                cases.members(&found).map(|(name, case)| (name.replacen(&found, pinned, 1), case.clone())).collect();
            cases.0.extend(renamed);
        }
        let others_fail = cases.0.values().any(|case| case.status >= Status::Unloadable);
        let is_explained = others_fail || tg_run::presets::reports_unused_outputs(&run.output);
        if matches!(run.ending, Ending::Exit(_)) && is_explained && !self.cases.is_empty() {
            if self.unmet(Some(cases)).is_empty() {
                run.ending = Ending::Exit(0);
            }
            cases.0.retain(|name, case| families.contains(family(name)) || case.status == Status::Unloadable);
        }
        run
    }

    pub(crate) fn changes_the_view(&self) -> bool {
        self.are_picked || self.cases.iter().any(|name| name.contains('\n'))
    }

    /// Whether one run may not show which names last.
    pub(crate) fn needs_two_runs(run: &Cases) -> bool {
        run.named(Status::Passed).any(|name| is_parameter(name))
    }

    /// What passed in two runs of one tree. Parameters whose names differ between them, or are very long, are counted instead.
    pub(crate) fn of_runs(first: &Cases, second: &Cases) -> Self {
        let mut expected = Self::default();
        for name in first.named(Status::Passed) {
            let name = if second.0.contains_key(name) && name.len() <= MAX_NAME_BYTES { name } else { family(name) };
            let passes = first.passes(name).min(second.passes(name));
            let is_counted =
                first.0.get(name).is_none_or(|case| case.passes > 1) || !Self::names_last(name, first, second);
            expected.cases.extend((passes > 0).then(|| name.to_owned()));
            expected.counts.extend((is_counted && passes > 1).then(|| (name.to_owned(), passes)));
        }
        expected
    }

    fn names_last(name: &str, first: &Cases, second: &Cases) -> bool {
        first.members(name).all(|(member, _)| second.0.contains_key(member))
    }

    /// Those that did not pass, or not often enough.
    pub(crate) fn unmet(&self, run: Option<&Cases>) -> Vec<&String> {
        let is_met = |name: &String, run: &Cases| {
            run.status(name) == Some(Status::Passed)
                && self.counts.get(name).is_none_or(|count| run.passes(name) >= *count)
        };
        self.cases.iter().filter(|name| !run.is_some_and(|run| is_met(name, run))).collect()
    }

    /// Whether `run` has parameters of a case of which none is pinned, as in a lock from before they were.
    pub(crate) fn lacks_parameters_of(&self, run: &Cases) -> bool {
        let known: BTreeSet<&str> =
            self.cases.iter().filter(|name| is_parameter(name)).map(|name| family(name)).collect();
        let mut bare =
            self.cases.iter().filter(|name| !known.contains(name.as_str()) && !self.counts.contains_key(*name));
        bare.any(|name| run.members(name).any(|(member, _)| member != name))
    }

    /// Adds what `other` expects of the cases that are pinned here.
    pub(crate) fn with_parameters(mut self, other: Self) -> Self {
        let pinned = self.cases.clone();
        self.cases.extend(other.cases.into_iter().filter(|name| pinned.contains(family(name))));
        self.counts.extend(other.counts.into_iter().filter(|(name, _)| pinned.contains(family(name))));
        self
    }

    /// Counts the parameters that have other names on the base too, as those made from a date or a path do.
    pub(crate) fn counting_what_is_renamed_in(&self, base: &Cases) -> Self {
        let mut expected = self.clone();
        for name in self.cases.iter().filter(|name| is_parameter(name) && !base.0.contains_key(*name)) {
            let pinned = self.cases.iter().filter(|other| is_parameter(other) && family(other) == family(name)).count();
            expected.cases.remove(name);
            expected.cases.insert(family(name).to_owned());
            expected.counts.entry(family(name).to_owned()).or_insert(pinned);
        }
        expected
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::cases;

    fn names(expected: &Expected) -> Vec<&str> {
        expected.cases.iter().map(String::as_str).collect()
    }

    #[test]
    fn parameters_are_pinned_by_name_where_it_lasts_and_counted_where_not() {
        let first = cases("+a[x] +a[y] +b[1] +b[2] +b[same] +c +c +d ~e");
        let expected = Expected::of_runs(&first, &cases("+a[x] +a[y] +b[3] +b[4] +b[same] +c +c +d ~e"));
        assert_eq!(names(&expected), ["a[x]", "a[y]", "b", "b[same]", "c", "d"]);
        assert_eq!(expected.counts, [("b".into(), 3), ("c".into(), 2)].into());
        assert!(expected.unmet(Some(&first)).is_empty());
        assert_eq!(expected.unmet(Some(&cases("+a[x] +a[z] +b[5] +b[same] +c ~c +d"))), ["a[y]", "b", "c"]);
        assert_eq!(expected.unmet(None).len(), 6);
        assert!(Expected::needs_two_runs(&first) && !Expected::needs_two_runs(&cases("+a ~b[1]")));
    }

    #[test]
    fn a_parameter_with_a_very_long_name_is_counted() {
        let run = cases(&format!("+a[x] +a[{}]", "y".repeat(MAX_NAME_BYTES)));
        let expected = Expected::of_runs(&run, &run);
        assert_eq!((names(&expected), &expected.counts), (vec!["a", "a[x]"], &[("a".into(), 2)].into()));
        assert_eq!(expected.unmet(Some(&cases("+a[x]"))), ["a"]);
    }

    #[test]
    fn an_older_lock_takes_the_parameters_of_its_own_cases_from_the_base() {
        let (old, base) = (Expected::of_runs(&cases("+a +c"), &cases("+a +c")), cases("+a[x] +a[y] +b[z] +c"));
        assert!(old.lacks_parameters_of(&base) && !old.lacks_parameters_of(&cases("+a +b[z] +c")));
        let filled = old.with_parameters(Expected::of_runs(&base, &base));
        assert_eq!(names(&filled), ["a", "a[x]", "a[y]", "c"]);
        assert!(!filled.lacks_parameters_of(&base));
    }

    #[test]
    fn a_parameter_that_the_base_names_otherwise_is_counted() {
        let run = cases("+a[monday] +a[x] +b");
        let counted = Expected::of_runs(&run, &run).counting_what_is_renamed_in(&cases("+a[friday] +a[x]"));
        assert_eq!((names(&counted), &counted.counts), (vec!["a", "a[x]", "b"], &[("a".into(), 2)].into()));
    }
}
