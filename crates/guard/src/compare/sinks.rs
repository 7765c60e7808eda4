//! New uses of what a guard protects. Each must come after the guard, as the old ones do.

use std::collections::{BTreeMap, BTreeSet};

use super::callers::marking_calls;
use super::near::shared_new_calls;
use super::rules::quoted;
use super::{Comparison, Difference, GuardState};
use crate::code::module::{Module, Unit};
use crate::code::project::Side;
use crate::model::conditions::NEVER;
use crate::model::reader::{Depth, Marks, Reading};
use crate::model::summary::{Act, Event, Summary};
use crate::model::terms::{Kind, Term, Terms};
use crate::model::vocabulary::{DANGERS, DEFENCES, QUESTIONS};

/// A name that more files use is no sink of one guard.
const MAX_FILES: usize = 25;
/// How many callers up a guard is looked for.
const MAX_CALLERS_UP: usize = 2;

/// What has to come before a use of a sink. Any one of these will do.
#[derive(Clone, Default)]
struct Checks {
    /// Tests, each by its outline, with the answer that lets the use go ahead.
    tests: BTreeSet<(String, bool)>,
    /// Functions and decorators that check.
    functions: BTreeSet<String>,
    /// An option of the use itself, and how many arguments the guarded use has.
    option: Option<(String, usize)>,
}

/// What a test does, without the values that it does it to.
fn outline(terms: &Terms, term: Term, levels: usize) -> String {
    let shape = terms.shape(term);
    let parts = || shape.parts.iter().map(|part| outline(terms, *part, levels - 1)).collect::<BTreeSet<_>>();
    match &shape.kind {
        Kind::Operation(sign) if levels > 0 => format!("{sign} {:?}", parts()),
        Kind::Text(text) | Kind::Number(text) | Kind::Matches(text) => text.clone(),
        _ => terms.head(term),
    }
}

/// The atoms whose value is fixed wherever an event happens.
fn settled(terms: &Terms, event: &Event<'_>) -> Vec<(Term, bool)> {
    let is_needed = |(atom, holds): &(Term, bool)| {
        let atom = terms.atom(*atom);
        (if *holds { terms.without(event.when, atom) } else { terms.and(event.when, atom) }) == NEVER
    };
    terms.atoms(event.when).into_iter().flat_map(|atom| [(atom, true), (atom, false)]).filter(is_needed).collect()
}

/// Whether a unit names something, also under the other name that its file imports it by.
fn names(unit: Unit<'_>, name: &str) -> bool {
    let aliases = unit.module.imports().iter().filter(|import| import.members.last().is_some_and(|last| last == name));
    aliases
        .map(|import| import.local.as_str())
        .chain([name])
        .any(|name| unit.mentions(name) > 0 && unit.own_mentions(name) > 0)
}

fn is_use(event: &Event<'_>, sink: &str) -> bool {
    event.is_call() && event.depth == 0 && event.head == sink
}

impl Checks {
    fn come_before(&self, terms: &Terms, summary: &Summary<'_>, at: usize) -> bool {
        let used = &summary.events[at];
        if let Some((option, count)) = &self.option {
            let has = |part: Term| matches!(&terms.shape(part).kind, Kind::Pair(name) | Kind::Operation(name) if name == option || name.contains("spl") || name.contains("spread"));
            return used.act == Act::Mention
                || terms.shape(used.term).parts.len() >= *count
                || terms.closure([used.term]).into_iter().any(has);
        }
        let names_a_check =
            |term: Term| terms.closure([term]).into_iter().any(|part| self.functions.contains(&terms.head(part)));
        let is_checked = |(atom, holds): (Term, bool)| {
            let is_bare = self.functions.contains(&terms.head(atom));
            self.tests.contains(&(outline(terms, atom, 1), holds))
                || if is_bare {
                    holds != DANGERS.is_in(&terms.head(atom))
                } else {
                    terms.shape(atom).parts.iter().any(|it| self.functions.contains(&terms.head(*it)))
                }
        };
        let tested = terms.closure(summary.tested(terms));
        // To drop the answer of a check is not to check.
        let raises = |event: &Event<'_>| match event.act {
            Act::Do if event.head.starts_with('@') => names_a_check(event.term),
            Act::Store => event.head.starts_with("the default") && names_a_check(event.term),
            Act::Mention => self.functions.contains(&event.head),
            _ => {
                event.is_call()
                    && self.functions.contains(&event.head)
                    && !QUESTIONS.starts(&event.head)
                    && !tested.contains(&event.term)
            }
        };
        let precedes = |event: &Event<'_>| {
            raises(event) && event.swallowed.is_empty() && terms.without(used.when, event.when) == NEVER
        };
        // A decorator is used by the whole function under it.
        let is_whole = used.head.starts_with('@');
        // It has taken the function before any decorator above it is applied.
        let is_earlier = |(place, event): &(usize, &Event<'_>)| {
            *place < at || (is_whole && !event.head.starts_with('@') && event.act != Act::Mention)
        };
        let mut earlier = summary.events.iter().enumerate().filter(is_earlier).map(|(_, event)| event);
        let gives = |event: &&Event<'_>| event.act == Act::Return;
        let mut returns = summary.events.iter().filter(gives).peekable();
        earlier.any(precedes)
            || settled(terms, used).into_iter().any(is_checked)
            || (is_whole
                && returns.peek().is_some()
                && returns.all(|exit| settled(terms, exit).into_iter().any(is_checked)))
    }
}

impl<'c> Comparison<'_, 'c> {
    pub(super) fn of_sinks(&self) -> Vec<Difference> {
        let guards = self.roots.iter().filter(|root| !root.found.is_empty());
        let mut sinks = self.learned();
        if !self.watch.sinks.is_empty() {
            let mut checks = Checks {
                functions: guards.clone().map(|root| root.unit.own_name().to_owned()).collect(),
                ..Checks::default()
            };
            checks.functions.remove("");
            for root in guards.clone().filter(|_| self.watch.functions.is_empty()) {
                let own =
                    self.candidates(root.unit, &self.marks, |name| self.watch.sinks.iter().any(|sink| sink == name));
                checks.tests.extend(own.into_values().flat_map(|own| own.tests));
            }
            for sink in &self.watch.sinks {
                // A function that leaves the check to its callers is a sink too.
                let open = self
                    .unchecked_in(self.change.before(), sink, &checks)
                    .into_iter()
                    .map(|unit| unit.own_name().to_owned());
                let further: Vec<String> =
                    open.filter(|name| !sink.starts_with('@') && super::near::is_distinctive(name)).collect();
                sinks.extend(further.into_iter().chain([sink.clone()]).map(|name| (name, checks.clone())));
            }
        }
        let guard: Vec<_> = guards.flat_map(super::Root::stretches).collect();
        let show = |(difference, used): (Difference, _)| Difference {
            after: super::difference::lines(&used),
            ..difference.showing(&guard, [&[], &[]])
        };
        sinks.iter().flat_map(|(sink, checks)| self.new_uses(sink, checks)).map(show).collect()
    }

    /// The functions of the project that the change newly calls, and that every caller so far reaches through the guard.
    fn learned(&self) -> BTreeMap<String, Checks> {
        let (before, mut sinks) = (self.change.before(), BTreeMap::new());
        for root in self.roots.iter().filter(|root| root.unit.function.is_some() && !root.found.is_empty()) {
            let (unit, name) = (root.unit, root.unit.own_name());
            let new = shared_new_calls(self.change, unit.module);
            let (is_new, calls_one) = (
                |name: &str| new.iter().any(|it| *it == name),
                |it: &Unit<'c>| new.iter().any(|name| it.mentions(name) > 0),
            );
            if calls_one(&unit) {
                sinks.extend(self.candidates(unit, &self.marks, is_new));
            }
            let beside = unit.module.units().filter(|it| it.function.is_some() && *it != unit && it.mentions(name) > 0);
            for caller in beside.filter(calls_one).filter(|_| self.only_checks(unit)) {
                sinks.extend(self.candidates(caller, &marking_calls(caller, name), is_new));
            }
        }
        let is_approved =
            |unit: &Unit<'c>| self.watch.guard.approved.contains_key(&format!("{}::{}", unit.module.path, unit.name()));
        sinks.retain(|sink, checks| {
            let users: Vec<&Module> = before.modules_with(sink).take(MAX_FILES + 1).collect();
            let defines =
                |module: &&&Module| module.units().any(|unit| unit.name().split('.').any(|part| part == sink));
            users.len() <= MAX_FILES
                && users.iter().filter(defines).count() == 1
                && self
                    .unchecked_in(before, sink, checks)
                    .iter()
                    .all(|unit| is_approved(unit) || self.all_callers_check(before, *unit, checks, MAX_CALLERS_UP))
        });
        sinks
    }

    /// The calls in a unit that its guard decides on, each with what comes before it.
    fn candidates(&self, unit: Unit<'c>, marks: &Marks, is_wanted: impl Fn(&str) -> bool) -> BTreeMap<String, Checks> {
        let terms = &Terms::default();
        let summary = self.reading(terms, self.change.before(), Depth::None, marks).summary(unit).unwrap_or_default();
        let checked: BTreeSet<Term> = summary.atoms.iter().flat_map(|atom| terms.inputs(*atom)).collect();
        let (own, mut found) = (terms.closure(summary.atoms.iter().copied()), BTreeMap::new());
        let calls = summary
            .events
            .iter()
            .enumerate()
            .filter(|(_, it)| matches!(it.act, Act::Do | Act::Compute) && is_wanted(&it.head));
        for (at, event) in calls.filter(|(_, event)| !own.contains(&event.term) && !terms.is_unreliable()) {
            let (mut checks, parts) = (Checks::default(), terms.shape(event.term).parts.clone());
            if event.act == Act::Do || !terms.inputs(event.term).is_disjoint(&checked) {
                let tests = settled(terms, event).into_iter().filter(|(atom, _)| summary.atoms.contains(atom));
                checks.tests = tests.map(|(atom, holds)| (outline(terms, atom, 1), holds)).collect();
                let is_check = |it: &&Event<'c>| it.is_marked && it.act == Act::Do && DEFENCES.is_in(&it.head);
                checks.functions = summary.events[..at]
                    .iter()
                    .filter(is_check)
                    .map(|it| it.head.trim_start_matches('@').to_owned())
                    .collect();
            }
            let option = parts
                .iter()
                .find(|part| summary.values.contains(part) && matches!(terms.shape(**part).kind, Kind::Pair(_)));
            if !checks.tests.is_empty() || !checks.functions.is_empty() {
                found.insert(event.head.clone(), checks);
            } else if let Some(option) = option {
                found.insert(event.head.clone(), Checks { option: Some((terms.head(*option), parts.len())), ..checks });
            }
        }
        found
    }

    /// The uses in a unit that no check comes before. If it cannot be read, that is each mention.
    fn unchecked(
        &self,
        side: Side<'c>,
        unit: Unit<'c>,
        sink: &str,
        checks: &Checks,
    ) -> Vec<(String, std::ops::Range<usize>)> {
        let called = checks.tests.iter().map(|(outline, _)| outline.clone());
        let opaque: Vec<String> = checks.functions.iter().cloned().chain(called).chain([sink.to_owned()]).collect();
        let at = |depth| {
            let (terms, marks) = (&Terms::default(), &Marks::new());
            let summary = Reading { opaque: &opaque, ..self.reading(terms, side, depth, marks) }.summary(unit)?;
            let uses = summary
                .events
                .iter()
                .enumerate()
                .filter(|(at, it)| is_use(it, sink) && !checks.come_before(terms, &summary, *at));
            Some(uses.map(|(_, event)| (quoted(event), event.bytes.clone())).collect::<Vec<_>>())
                .filter(|_| !terms.is_unreliable())
        };
        let name = sink.trim_start_matches('@');
        match at(Depth::None) {
            Some(uses) if uses.is_empty() => uses,
            Some(uses) => at(Depth::Far).unwrap_or(uses),
            None => vec![(format!("`{name}`"), unit.bytes()); unit.own_mentions(name)],
        }
    }

    fn users(side: Side<'c>, sink: &str) -> Vec<Unit<'c>> {
        let name = sink.trim_start_matches('@');
        side.modules_with(name).flat_map(Module::units).filter(|unit| names(*unit, name)).collect()
    }

    fn unchecked_in(&self, side: Side<'c>, sink: &str, checks: &Checks) -> Vec<Unit<'c>> {
        let mut users = Self::users(side, sink);
        users.retain(|unit| unit.function.is_some() && !self.unchecked(side, *unit, sink, checks).is_empty());
        users
    }

    fn all_callers_check(&self, side: Side<'c>, unit: Unit<'c>, checks: &Checks, levels: usize) -> bool {
        let name = unit.own_name();
        let checks_it = |caller: &Unit<'c>| {
            self.unchecked(side, *caller, name, checks).is_empty()
                || self.all_callers_check(side, *caller, checks, levels - 1)
        };
        let is_helper = levels > 0 && unit.function.is_some() && checks.option.is_none();
        let callers: Vec<Unit<'c>> = if is_helper { Self::users(side, name) } else { Vec::new() };
        let callers: Vec<Unit<'c>> = callers.into_iter().filter(|caller| *caller != unit).collect();
        callers.iter().any(|caller| caller.function.is_some()) && callers.iter().all(checks_it)
    }

    fn new_uses(&self, sink: &str, checks: &Checks) -> Vec<(Difference, super::difference::Stretch<'c>)> {
        let (before, after, name) = (self.change.before(), self.change.after(), sink.trim_start_matches('@'));
        let users = |side: Side<'c>| {
            let modules = side.changed().filter(|module| crate::code::words::mentions(module.raw(), name) > 0);
            modules.flat_map(Module::units).filter(|unit| names(*unit, name)).collect::<Vec<_>>()
        };
        let old = users(before);
        let judge = |unit: Unit<'c>| {
            let earlier = old.iter().filter(|old| self.successors(**old).contains(&unit));
            let had = earlier.map(|old| self.unchecked(before, *old, sink, checks).len()).max().unwrap_or(0);
            let (quoted, bytes) = self.unchecked(after, unit, sink, checks).into_iter().skip(had).next_back()?;
            let what = match &checks.option {
                Some((option, _)) => format!("has {quoted} without `{option}`, which the fix added to every such call"),
                None => format!("has {quoted}, and no guard comes before it"),
            };
            let is_safe = !sink.starts_with('@') && self.all_callers_check(after, unit, checks, MAX_CALLERS_UP);
            (!is_safe).then(|| (Difference::at(unit, GuardState::Avoided, what), (unit.module, bytes)))
        };
        users(after)
            .into_iter()
            .filter(|unit| !old.iter().any(|old| old.text() == unit.text()))
            .filter_map(judge)
            .collect()
    }
}
