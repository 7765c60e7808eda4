//! The ways to a guard: the changed functions that call one which holds it.

use super::near::{is_distinctive, may_call};
use super::rules::{circumstance, quoted};
use super::{Comparison, Difference, GuardState};
use crate::code::module::{Module, Unit};
use crate::code::words::pieces;
use crate::model::conditions::NEVER;
use crate::model::reader::{Depth, Marks};
use crate::model::summary::{Act, Event, Summary};
use crate::model::terms::{Flow, Kind, Terms};

/// Marks each place at which a unit names a function.
pub(super) fn marking_calls(unit: Unit<'_>, name: &str) -> Marks {
    let places =
        pieces(unit.text()).filter(|(_, piece)| *piece == name.as_bytes()).map(|(at, _)| unit.bytes().start + at);
    Marks::from([(unit.module.path.clone(), places.map(|at| at..at + name.len()).collect())])
}

/// Whether an event calls or names one of these functions. A call that could not be resolved goes by its name, which
/// for a method must be distinctive.
fn leads_to(terms: &Terms, event: &Event<'_>, targets: &[Unit<'_>]) -> bool {
    let is_method =
        || terms.shape(event.term).parts.first().is_some_and(|it| matches!(terms.shape(*it).kind, Kind::Field(_)));
    let is_it = |target: &Unit<'_>| match event.callee {
        Some(callee) => callee == *target,
        None => event.head == target.own_name() && (is_distinctive(&event.head) || !is_method()),
    };
    event.is_call() && targets.iter().any(is_it)
}

impl<'c> Comparison<'_, 'c> {
    /// The units of the changed files that name a function, as they were before the change.
    pub(super) fn callers_of(&self, callee: Unit<'c>) -> Vec<Unit<'c>> {
        let name = callee.own_name();
        let files = self.change.before().changed().filter(|module| may_call(module, &callee.module.path, name));
        let calls = |unit: &Unit<'c>| *unit != callee && unit.mentions(name) > 0 && unit.own_mentions(name) > 0;
        files.flat_map(Module::units).filter(calls).collect()
    }

    /// Whether a function only checks: it refuses or answers, and neither returns data nor does any work.
    pub(super) fn only_checks(&self, unit: Unit<'c>) -> bool {
        let terms = &Terms::default();
        let Some(summary) = self.reading(terms, self.change.before(), Depth::None, &self.marks).summary(unit) else {
            return false;
        };
        let is_answer =
            |event: &Event<'c>| event.act == Act::Return && matches!(terms.shape(event.term).kind, Kind::Truth(_));
        let is_test = |event: &Event<'c>| {
            event.act == Act::Return
                && crate::model::vocabulary::PERMISSIONS.is_in(unit.own_name())
                && !unit.own_name().contains("safe")
        };
        let works = |event: &Event<'c>| {
            matches!(event.act, Act::Do | Act::Store | Act::Return) && !event.head.starts_with("the default")
        };
        summary.events.iter().any(|event| is_answer(event) || is_test(event))
            || (summary.events.iter().any(|event| event.act == Act::Refuse) && !summary.events.iter().any(works))
    }

    pub(super) fn of_callers(&self) -> Vec<Difference> {
        let mut differences = Vec::new();
        for guard in self.roots.iter().filter(|root| root.unit.function.is_some() && !root.found.is_empty()) {
            let (unit, mut callers) = (guard.unit, self.callers_of(guard.unit));
            // A function beside the guard that hands on to it is as good as the guard.
            let beside = unit
                .module
                .units()
                .filter(|it| it.function.is_some() && *it != unit && it.mentions(unit.own_name()) > 0);
            let carriers: Vec<Unit<'c>> = beside.filter(|_| self.change.paths.contains(&unit.module.path)).collect();
            for further in carriers.into_iter().flat_map(|carrier| self.callers_of(carrier)) {
                callers.extend(
                    (further.module.path == unit.module.path && further != unit && !callers.contains(&further))
                        .then_some(further),
                );
            }
            for before in callers {
                for after in self.successors(before) {
                    let is_rebound =
                        || after.module.source_of(unit.own_name()) != before.module.source_of(unit.own_name());
                    if after.text() != before.text() || is_rebound() {
                        differences.extend(self.of_caller(unit, [before, after]));
                    }
                }
            }
        }
        differences
    }

    fn of_caller(&self, guard: Unit<'c>, units: [Unit<'c>; 2]) -> Option<Difference> {
        let [before, after] = units;
        let marks = marking_calls(before, guard.own_name());
        let is_direct = before.mentions(guard.own_name()) > 0 && self.calls(before, guard);
        let as_a_check = || self.outcome(units, &marks, &[])?.breach;
        let what = if is_direct && self.only_checks(guard) { as_a_check() } else { self.call_lost(guard, units) }?;
        let calls: Vec<_> = marks.into_values().flatten().map(|bytes| (before.module, bytes)).collect();
        let sides = units.map(|unit| [(unit.module, unit.bytes())]);
        Some(Difference::at(after, GuardState::Changed, what).showing(&calls, [&sides[0], &sides[1]]))
    }

    fn calls(&self, caller: Unit<'c>, guard: Unit<'c>) -> bool {
        let (terms, marks) = (&Terms::default(), &Marks::new());
        let summary = self.reading(terms, self.change.before(), Depth::Near, marks).summary(caller);
        summary.is_some_and(|summary| summary.events.iter().any(|event| leads_to(terms, event, &[guard])))
    }

    pub(super) fn drops_the_call(&self, caller: Unit<'c>, guard: Unit<'c>) -> bool {
        self.successors(caller).into_iter().any(|after| self.call_lost(guard, [caller, after]).is_some())
    }

    /// Whether another unit has taken up a call of the function, so that the call has only moved.
    fn has_a_new_caller(&self, guard: Unit<'c>, other_than: Unit<'c>) -> bool {
        let name = guard.own_name();
        let had = |unit: Unit<'c>| {
            self.change.before().module(&unit.module.path).map(|old| old.units_named(unit.name())).unwrap_or_default()
        };
        let mut units =
            self.change.after().changed().filter(|it| may_call(it, &guard.module.path, name)).flat_map(Module::units);
        units.any(|unit| {
            unit != other_than
                && unit.mentions(name) > 0
                && unit.own_mentions(name) > had(unit).iter().map(|old| old.own_mentions(name)).sum()
        })
    }

    /// For a guard inside a function that does other work: it is still called, with values that are as they came.
    fn call_lost(&self, guard: Unit<'c>, units: [Unit<'c>; 2]) -> Option<String> {
        let (successors, name) = (self.successors(guard), guard.own_name());
        // A function that is gone has been compared through its callers already.
        successors.first()?;
        let at = |depth| {
            let terms = &Terms::default();
            let [before, after] = self.summaries(terms, units, depth, &Marks::new())?;
            let old: Vec<&Event<'c>> = before.events.iter().filter(|event| leads_to(terms, event, &[guard])).collect();
            let new: Vec<&Event<'c>> =
                after.events.iter().filter(|event| leads_to(terms, event, &successors)).collect();
            Some(match (&old[..], &new[..]) {
                ([], _) => None,
                (_, []) if self.has_a_new_caller(guard, units[1]) => None,
                (_, []) => Some(format!("no longer calls `{name}`, which holds the guard")),
                _ => rewrapped(terms, &old, &new)
                    .or_else(|| old.iter().find_map(|call| gone_round(terms, [&before, &after], call, &new)))
                    .map(|how| format!("{how} `{name}`, which holds the guard")),
            })
        };
        let near = at(Depth::Near).or_else(|| at(Depth::None)).flatten()?;
        at(Depth::Far).unwrap_or(Some(near))
    }
}

/// An argument that is now changed by a method or an operation before it is passed.
fn rewrapped(terms: &Terms, old: &[&Event<'_>], new: &[&Event<'_>]) -> Option<String> {
    let arguments = |event: &&Event<'_>| terms.shape(event.term).parts.iter().skip(1).copied().collect::<Vec<_>>();
    let (had, has): (Vec<_>, Vec<_>) =
        (old.iter().flat_map(arguments).collect(), new.iter().flat_map(arguments).collect());
    let lost: Vec<_> = had.iter().copied().filter(|it| !has.contains(it) && !terms.inputs(*it).is_empty()).collect();
    let mut flow = Flow::new(terms, lost, Vec::new());
    let is_edited = |case| crate::model::vocabulary::EDITS.is_in(&terms.head(case)) && flow.reaches(case) != NEVER;
    let mut cases = has.iter().filter(|it| !had.contains(it)).flat_map(|it| terms.cases(*it)).map(|(case, _)| case);
    cases.any(is_edited).then(|| "changes a value before it reaches".into())
}

/// A new branch that does not make the call, and does something else with what the call took.
fn gone_round(
    terms: &Terms,
    [before, after]: [&Summary<'_>; 2],
    call: &Event<'_>,
    new: &[&Event<'_>],
) -> Option<String> {
    let taken = |event: &Event<'_>| {
        terms.shape(event.term).parts.iter().skip(1).flat_map(|it| terms.inputs(*it)).collect::<Vec<_>>()
    };
    let (had, inputs, known) = (call.when, taken(call), before.used(terms));
    let has =
        terms.any(new.iter().filter(|event| inputs.iter().all(|it| taken(event).contains(it))).map(|event| event.when));
    let lost = terms.without(had, terms.or(has, after.when(terms, |event| event.act == Act::Refuse)));
    let is_other_way = |event: &&Event<'_>| {
        event.act != Act::Compute
            && !known.contains(&event.term)
            && terms.inputs(event.term).iter().any(|input| inputs.contains(input))
            && terms.and(event.when, has) == NEVER
            && terms.can_hold(terms.and(event.when, lost))
    };
    let is_only_narrowed = terms.atoms(had).is_subset(&after.tested(terms));
    let way = after.outputs().filter(|_| is_only_narrowed).find(is_other_way)?;
    Some(format!("has {}{}, which goes round", quoted(way), circumstance(way)))
}
