//! The rules for a guard that cleans a value, sets an option or makes a call, and does not refuse.

use std::collections::BTreeSet;

use tg_lang::Syntax;

use super::{Rules, circumstance, quoted};
use crate::model::conditions::{Condition, NEVER};
use crate::model::reader::is_self;
use crate::model::summary::{Act, Event, Summary};
use crate::model::terms::{Flow, Kind, Term};
use crate::model::vocabulary::{CONVERSIONS, CUTS, DECODINGS, ESCAPES, LIMITS, PERMISSIONS, QUERIES};

const MAX_NESTING: usize = 8;

impl<'c> Rules<'_, 'c> {
    pub(super) fn value_lost(&self) -> Option<String> {
        let before = self.before;
        (before.values.iter().rev().find_map(|value| self.value_not_used(*value)))
            .or_else(|| before.values.union(&before.choices).find_map(|value| self.choice_widened(*value)))
            .or_else(|| self.value_decoded())
            .or_else(|| self.checked_value_replaced())
    }

    /// The value, and those that serve as well or are stricter.
    fn at_least(&self, value: Term) -> Vec<Term> {
        self.terms.every().filter(|other| *other == value || self.serves_for(*other, value, MAX_NESTING)).collect()
    }

    /// Whether `new` is a lower limit, a shorter list of what is allowed, a narrower query, the same escaping of another
    /// value, or the same text with its values cut short. So is what is made from those, up to `depth` steps away.
    fn serves_for(&self, new: Term, old: Term, depth: usize) -> bool {
        let (terms, [now, was]) = (self.terms, [new, old].map(|term| self.terms.shape(term)));
        if now.kind != was.kind || was.parts.is_empty() || depth == 0 {
            return false;
        }
        let is_alike = |holds: &dyn Fn(usize, Term, Term) -> bool| {
            let mut pairs = now.parts.iter().zip(&was.parts).enumerate();
            now.parts.len() == was.parts.len()
                && pairs.all(|(at, (new, old))| {
                    new == old || holds(at, *new, *old) || self.serves_for(*new, *old, depth - 1)
                })
        };
        match &was.kind {
            Kind::Call if QUERIES.has(&terms.head(old)) && was.parts.len() > 1 => {
                terms.head(new) == terms.head(old) && was.parts[1..].iter().all(|argument| now.parts.contains(argument))
            }
            Kind::Call if ESCAPES.has(&terms.head(old)) => is_alike(&|at, _, old| at == 1 && !terms.is_literal(old)),
            Kind::Call => is_alike(&|at, new_part, old_part| {
                self.parameter_of(old, at).is_some_and(|name| self.is_stricter(&name, new_part, old_part))
            }),
            Kind::Pair(name) => is_alike(&|_, new, old| self.is_stricter(name, new, old)),
            Kind::Join => is_alike(&|_, new, old| self.is_the_start_of(new, old)),
            Kind::Choice(_) | Kind::Field(_) | Kind::List | Kind::Operation(_) => is_alike(&|_, _, _| false),
            _ => false,
        }
    }

    /// For the value of a setting or a parameter with this name.
    fn is_stricter(&self, name: &str, new: Term, old: Term) -> bool {
        let terms = self.terms;
        match (terms.number(old), terms.number(new), &*terms.shape(old), &*terms.shape(new)) {
            (Some(old), Some(new), ..) => LIMITS.is_in(name) && 0.0 < new && new <= old,
            (.., old, new) if old.kind == Kind::List && new.kind == Kind::List => {
                PERMISSIONS.is_in(name)
                    && !new.parts.is_empty()
                    && new.parts.iter().all(|entry| old.parts.contains(entry))
            }
            _ => false,
        }
    }

    /// The name of the parameter that takes a part of a call, where that is to a function of the project.
    fn parameter_of(&self, call: Term, part: usize) -> Option<String> {
        let event = self.before.events.iter().find(|event| event.term == call)?;
        let namesakes: Vec<_> = event.module.units().filter(|unit| unit.own_name() == event.head).collect();
        let callee = event.callee.or(if let [only] = namesakes[..] { Some(only) } else { None })?;
        let (language, node) = callee.node()?;
        let Syntax::Function(function) = language.syntax(node, &callee.module.source().bytes) else { return None };
        let names = function.parameters.iter().map(|it| callee.module.text(it.target));
        names.filter(|name| !is_self(name)).nth(part.checked_sub(1)?)
    }

    /// Whether `new` is `old.slice(0, n)`, or the like.
    fn is_the_start_of(&self, new: Term, old: Term) -> bool {
        let (terms, shape) = (self.terms, self.terms.shape(new));
        let (Kind::Call, [callee, from, _]) = (&shape.kind, &shape.parts[..]) else { return false };
        CUTS.has(&terms.head(new)) && terms.shape(*callee).parts == [old] && terms.number(*from) == Some(0.0)
    }

    /// Where one of the outputs that `counts` takes what `flow` follows.
    fn carried(&self, summary: &Summary<'c>, flow: &mut Flow<'_>, counts: impl Fn(&Event<'c>) -> bool) -> Condition {
        let events = summary.outputs().filter(|event| counts(event));
        self.terms.any(events.map(|event| self.terms.and(event.when, flow.reaches(event.term))))
    }

    /// What a call cleans: its receiver and its arguments, as far as they come from outside.
    fn raw_parts(&self, value: Term) -> Vec<Term> {
        let (terms, shape) = (self.terms, self.terms.shape(value));
        let (Kind::Call, [callee, arguments @ ..]) = (&shape.kind, &shape.parts[..]) else { return Vec::new() };
        terms
            .shape(*callee)
            .parts
            .iter()
            .chain(arguments)
            .copied()
            .filter(|part| !terms.inputs(*part).is_empty())
            .collect()
    }

    /// The value still goes where it went, and what it was made from goes nowhere new in its place.
    fn value_not_used(&self, value: Term) -> Option<String> {
        let (terms, before, after) = (self.terms, self.before, self.after);
        let mut flow = Flow::new(terms, self.at_least(value), Vec::new());
        let carriers: Vec<&Event<'c>> = before.outputs().filter(|event| flow.reaches(event.term) != NEVER).collect();
        let first = *carriers.first()?;
        let (had, has) = (self.carried(before, &mut flow, |_| true), self.carried(after, &mut flow, |_| true));
        let lost = terms.without(had, terms.or(has, self.refuses(&first.callbacks, |exit| self.is_harmless(exit))));
        if has == NEVER && terms.can_hold(lost) {
            let is_kept = after.events.iter().any(|event| quoted(event) == quoted(first));
            let how = if is_kept {
                "with the same values: a statement, helper or constant that it uses has changed"
            } else {
                "as the fix wrote it"
            };
            return Some(format!("no longer has {} {how}", quoted(first)));
        }
        let is_own = |event: &Event<'c>| {
            event.term == value || terms.operands(event.term, "store").is_some_and(|it| it[1] == value)
        };
        if carriers.iter().any(|event| event.is_marked && event.act != Act::Compute && is_own(event))
            && terms.can_hold(lost)
        {
            let is_new = |event: &&Event<'c>| !before.events.iter().any(|old| old.test == event.test);
            let way = after.events.iter().filter(is_new).find(|event| self.happens_in(event, lost));
            return Some(format!("skips {}{}", quoted(first), way.map(circumstance).unwrap_or_default()));
        }
        let heads: BTreeSet<&String> =
            carriers.iter().filter(|event| event.term != value).map(|event| &event.head).collect();
        let barriers = before.values.iter().copied().chain(self.at_least(value)).collect();
        let mut raw = Flow::new(terms, self.raw_parts(value), barriers);
        for event in after.outputs() {
            let exposed = terms.and(event.when, raw.reaches(event.term));
            let exposed = if heads.contains(&event.head) { exposed } else { terms.and(exposed, lost) };
            if exposed != NEVER
                && terms.can_hold(terms.without(exposed, self.carried(before, &mut raw, |it| it.head == event.head)))
            {
                return Some(format!("gives {} a value that has not been through {}", quoted(event), quoted(first)));
            }
        }
        (self.option_left_out(value, &carriers, &mut flow))
            .or_else(|| heads.into_iter().find_map(|head| self.output_without(first, head, &mut flow)))
    }

    /// Outputs of one kind still take the value as often, and on every way on which they did.
    fn output_without(&self, own: &Event<'c>, head: &str, flow: &mut Flow<'_>) -> Option<String> {
        let (terms, before, after) = (self.terms, self.before, self.after);
        let is_it = |event: &Event<'c>| event.head == head;
        let [had, has] = [before, after].map(|summary| self.carried(summary, flow, is_it));
        let lost = terms.without(had, terms.or(has, self.refuses(&own.callbacks, |exit| self.is_harmless(exit))));
        let sources = self.sources(own.term);
        let is_in_its_place = |event: &&Event<'c>| {
            let is_related = if head == "return" { BTreeSet::new() } else { terms.inputs(event.term) };
            is_it(event)
                && (!is_related.is_empty() || !self.sources(event.term).is_disjoint(&sources))
                && self.happens_in(event, lost)
        };
        let [old, new] = [before, after].map(|summary| {
            summary
                .outputs()
                .filter(|event| is_it(event))
                .partition::<Vec<_>, _>(|event| flow.reaches(event.term) != NEVER)
        });
        let is_new = |event: &&Event<'c>| old.1.iter().all(|known| known.term != event.term);
        let has_lost_it = head != "return" && new.0.len() < old.0.len() && new.1.len() > old.1.len();
        let event =
            after.outputs().find(is_in_its_place).or(new.1.iter().copied().find(is_new).filter(|_| has_lost_it))?;
        Some(format!("has {} without the guard's part of {}{}", quoted(event), quoted(own), circumstance(event)))
    }

    /// The classes that a term draws on, such as the `Invoice` of `Invoice.objects.get`.
    fn sources(&self, term: Term) -> BTreeSet<String> {
        let class = |part| match &self.terms.shape(part).kind {
            Kind::Name(name) => name.split('.').find(|word| word.starts_with(char::is_uppercase)).map(str::to_owned),
            _ => None,
        };
        self.terms.closure([term]).into_iter().filter_map(class).collect()
    }

    /// A call that the guard protects still gets the very value that was checked.
    fn checked_value_replaced(&self) -> Option<String> {
        let (terms, before) = (self.terms, self.before);
        let checked = terms.closure(before.atoms.iter().copied());
        let operands = |event: &Event<'c>| {
            let parts = terms.shape(event.term).parts.clone();
            let receiver = parts.first().and_then(|callee| terms.shape(*callee).parts.first().copied());
            std::iter::once(receiver).chain(parts.into_iter().skip(1).map(Some)).collect::<Vec<_>>()
        };
        let is_call = |event: &&Event<'c>| {
            event.depth == 0 && terms.shape(event.term).kind == Kind::Call && event.act != Act::Return
        };
        let is_protected = |event: &&Event<'c>| !checked.contains(&event.term) && self.blocked(event.when) != NEVER;
        before.events.iter().filter(is_call).filter(is_protected).find_map(|old| {
            let is_checked = |value: &Term| checked.contains(value) && !terms.inputs(*value).is_empty();
            let namesakes: Vec<&Event<'c>> =
                self.after.events.iter().filter(is_call).filter(|it| it.head == old.head).collect();
            let is_replaced = |(at, value): (usize, Term)| {
                let keeps = |new: &&Event<'c>| {
                    let is_same = |it: &Term| {
                        *it == value
                            || (terms.shape(*it).parts.last() == Some(&value)
                                && (CONVERSIONS.has(&terms.head(*it))
                                    || matches!(terms.shape(*it).kind, Kind::Pair(_))))
                    };
                    operands(new).iter().flatten().any(is_same)
                };
                namesakes
                    .iter()
                    .find(|new| operands(new).get(at).is_some_and(Option::is_some))
                    .filter(|_| !namesakes.iter().any(keeps))
            };
            let places =
                operands(old).into_iter().enumerate().filter_map(|(at, value)| Some((at, value.filter(is_checked)?)));
            let new = places.into_iter().find_map(is_replaced)?;
            Some(format!("gives {} another value than the one that was checked", quoted(new)))
        })
    }

    /// Where every such call had the guard's option, or every such store its value, no new one lacks it.
    fn option_left_out(&self, value: Term, carriers: &[&Event<'c>], flow: &mut Flow<'_>) -> Option<String> {
        let (terms, before) = (self.terms, self.before);
        let is_direct = |event: &&&Event<'c>| {
            let parts = terms.shape(event.term).parts.clone();
            parts.iter().any(|part| {
                *part == value || (terms.shape(*part).kind == Kind::List && terms.shape(*part).parts.contains(&value))
            })
        };
        let own = carriers
            .iter()
            .filter(|it| matches!(terms.shape(value).kind, Kind::Pair(_)) && it.act != Act::Return)
            .find(is_direct)?;
        let callee =
            |event: &Event<'c>| terms.shape(event.term).parts.first().copied().filter(|_| event.act == Act::Store);
        let mut lacks = |event: &&Event<'c>| {
            event.head == own.head && callee(event) == callee(own) && flow.reaches(event.term) == NEVER
        };
        let was_always = before.outputs().find(&mut lacks).is_none();
        let event = self.after.outputs().filter(|_| was_always).find(lacks)?;
        Some(format!("has {} beside {}{}", quoted(event), quoted(own), circumstance(event)))
    }

    /// Where the guard's tests kept a value from an output, they still do.
    fn choice_widened(&self, value: Term) -> Option<String> {
        let terms = self.terms;
        let mut flow =
            Flow::new(terms, vec![value], self.before.values.iter().copied().filter(|it| *it != value).collect());
        let takers = self.before.outputs().filter(|event| event.term != value && flow.reaches(event.term) != NEVER);
        let heads: BTreeSet<&String> = takers.map(|event| &event.head).collect();
        heads.into_iter().find_map(|head| {
            let blocked = self.blocked(self.carried(self.before, &mut flow, |it| it.head == *head));
            let widened = terms.and(blocked, self.carried(self.after, &mut flow, |it| it.head == *head));
            let event = self.after.outputs().find(|event| event.head == *head && self.happens_in(event, widened))?;
            Some(format!("lets {} have a value in a case where the guard held it back", quoted(event)))
        })
    }

    /// Nothing new decodes what the guard has checked or cleaned.
    fn value_decoded(&self) -> Option<String> {
        let (terms, before) = (self.terms, self.before);
        let checked: BTreeSet<Term> =
            before.atoms.iter().chain(&before.values).flat_map(|it| terms.inputs(*it)).collect();
        let decodings = |summary: &Summary<'c>| summary.outputs().filter(|it| DECODINGS.is_in(&it.head)).count();
        let known = before.used(terms);
        let is_new = |event: &&Event<'c>| {
            DECODINGS.is_in(&event.head)
                && !known.contains(&event.term)
                && !terms.inputs(event.term).is_disjoint(&checked)
        };
        let tested = terms.closure(self.after.tested(terms));
        let event = self.after.outputs().filter(is_new).find(|event| !tested.contains(&event.term))?;
        (decodings(self.after) > decodings(before))
            .then(|| format!("decodes a value that the guard has dealt with: {}", quoted(event)))
    }
}
