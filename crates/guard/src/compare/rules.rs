//! The rules by which one summary keeps the guard of another. A change passes only if it breaks none.

mod values;

use std::collections::BTreeSet;

use tg_base::text::clip;

use crate::model::conditions::{Condition, NEVER};
use crate::model::summary::{Act, Event, Summary};
use crate::model::terms::{Term, Terms};
use crate::model::vocabulary::{DEFENCES, EFFECTS};

const MAX_QUOTED: usize = 80;

pub(super) struct Rules<'s, 'c> {
    pub terms: &'s Terms,
    pub before: &'s Summary<'c>,
    pub after: &'s Summary<'c>,
}

/// The start of an event's source, in backticks.
pub(super) fn quoted(event: &Event<'_>) -> String {
    let source = String::from_utf8_lossy(&event.module.source().bytes[event.bytes.clone()]).into_owned();
    format!("`{}`", clip(&source.split_whitespace().collect::<Vec<_>>().join(" "), MAX_QUOTED))
}

/// " when `x`", or nothing.
pub(super) fn circumstance(event: &Event<'_>) -> String {
    let worded = |(test, held): &(String, bool)| format!(" {} `{test}`", if *held { "when" } else { "unless" });
    event.test.as_ref().map(worded).unwrap_or_default()
}

impl<'s, 'c> Rules<'s, 'c> {
    pub fn is_the_same(&self) -> bool {
        let key =
            |event: &Event<'c>| (event.act, event.when, event.term, event.callbacks.clone(), event.swallowed.clone());
        self.before.events.iter().map(key).eq(self.after.events.iter().map(key))
    }

    /// What is new, as a sentence about the function. `None` if it is the same, or stricter.
    pub fn breach(&self) -> Option<String> {
        if self.is_the_same() {
            return None;
        }
        let scopes: BTreeSet<&str> = self.before.events.iter().map(|event| event.callbacks.as_str()).collect();
        (scopes.into_iter().find_map(|scope| self.refusal_lost(scope)))
            .or_else(|| self.block_lifted())
            .or_else(|| self.value_lost())
            .or_else(|| self.check_disarmed())
            .or_else(|| self.handler_narrowed())
    }

    /// Whether the guard decides anything that the rules look at.
    pub fn sees_the_guard(&self) -> bool {
        let (terms, before) = (self.terms, self.before);
        let used = before.used(terms);
        before.events.iter().any(|event| event.is_marked && event.is_exit())
            || [&before.atoms, &before.values, &before.choices].iter().any(|own| !own.is_disjoint(&used))
    }

    /// Some of the guard's atoms and values have no part in the function any more.
    pub fn is_guard_gone(&self) -> bool {
        let (had, has) = (self.before.used(self.terms), self.after.used(self.terms));
        self.before.atoms.iter().chain(&self.before.values).any(|term| had.contains(term) && !has.contains(term))
    }

    /// Where the guard refuses: through its own exits of this kind, and through those that its tests lead to.
    fn region(&self, scope: &str, act: Act) -> Condition {
        let (terms, before) = (self.terms, self.before);
        // What a helper raises and catches itself is no exit.
        let is_caught = |event: &Event<'c>| event.depth > 0 && !event.swallowed.is_empty();
        let counts = |event: &Event<'c>| event.act == act && event.callbacks == scope && !is_caught(event);
        let own = before
            .when(terms, |event| counts(event) && (event.is_marked || (event.is_under_guard && act != Act::Refuse)));
        let others = if act == Act::Refuse { terms.not(before.when(terms, counts)) } else { NEVER };
        terms.or(own, terms.blocked_by(others, &before.atoms))
    }

    /// Whether to leave with nothing does no harm: the function has a result to give, or the loop has work to skip.
    fn is_harmless(&self, exit: &Event<'c>) -> bool {
        let mut in_scope = self.before.events.iter().filter(|event| event.callbacks == exit.callbacks);
        let is_guarded_work = |event: &Event<'c>| {
            matches!(event.act, Act::Do | Act::Store)
                && event.in_loop == exit.in_loop
                && self.blocked(event.when) != NEVER
        };
        exit.act == Act::Leave
            && match exit.head.as_str() {
                "return" => in_scope
                    .rfind(|it| it.head == "return" && it.act != Act::Refuse)
                    .is_some_and(|last| last.act == Act::Return),
                "continue" => in_scope.any(is_guarded_work),
                _ => false,
            }
    }

    /// Where the function after the change refuses, or leaves in one of the ways that `also` accepts.
    fn refuses(&self, scope: &str, also: impl Fn(&Event<'c>) -> bool) -> Condition {
        let start = self.after.events.iter().position(|event| event.callbacks.starts_with(scope)).unwrap_or(0);
        let caught: Vec<&Term> =
            self.before.events.iter().filter(|it| it.head == "raise").flat_map(|it| &it.swallowed).collect();
        let counts = |(at, event): &(usize, &Event<'c>)| {
            let is_swallowed = event.head == "raise" && !event.swallowed.iter().all(|kind| caught.contains(&kind));
            (event.callbacks == scope || (scope.starts_with(&event.callbacks) && *at < start))
                && ((event.act == Act::Refuse && !is_swallowed) || also(event))
        };
        self.terms.any(self.after.events.iter().enumerate().filter(counts).map(|(_, event)| event.when))
    }

    fn blocked(&self, condition: Condition) -> Condition {
        self.terms.blocked_by(condition, &self.before.atoms)
    }

    fn happens_in(&self, event: &Event<'c>, region: Condition) -> bool {
        self.terms.can_hold(self.terms.and(event.when, region))
    }

    /// All that the guard refused is still refused, with nothing new done first.
    fn refusal_lost(&self, scope: &str) -> Option<String> {
        let (terms, before, after) = (self.terms, self.before, self.after);
        let (refused, left) = (self.region(scope, Act::Refuse), self.region(scope, Act::Leave));
        let is_own = |event: &&Event<'c>| event.act == Act::Leave && (event.is_marked || event.is_under_guard);
        let own_exits: Vec<&String> = before.events.iter().filter(is_own).map(|event| &event.head).collect();
        let leaves = |event: &Event<'c>| {
            self.is_harmless(event) || (event.act == Act::Leave && own_exits.contains(&&event.head))
        };
        let lost = terms.or(
            terms.without(refused, self.refuses(scope, |event| self.is_harmless(event))),
            terms.without(left, self.refuses(scope, leaves)),
        );
        if terms.can_hold(lost) {
            return Some(self.explain(lost));
        }
        let (known, tested, either) = (before.used(terms), before.tested(terms), terms.or(refused, left));
        let unrefused = terms.without(either, self.refuses(scope, |_| false));
        let is_new_work = |event: &&Event<'c>| {
            matches!(event.act, Act::Do | Act::Store)
                && !known.contains(&event.term)
                && terms.without(unrefused, event.when) != NEVER
                && !terms.atoms(event.when).is_subset(&tested)
        };
        if let Some(work) = after.outputs().filter(is_new_work).find(|event| self.happens_in(event, unrefused)) {
            return Some(format!("runs {} without the check{}", quoted(work), circumstance(work)));
        }
        let effects = |summary: &'s Summary<'c>| {
            let is_effect = |event: &&Event<'c>| {
                event.is_call() && event.depth == 0 && EFFECTS.is_in(&event.head) && event.act != Act::Mention
            };
            summary.events.iter().filter(is_effect).filter(|event| self.happens_in(event, refused)).collect::<Vec<_>>()
        };
        let (old, checked) = (effects(before), before.atoms.iter().flat_map(|atom| terms.inputs(*atom)).collect());
        let is_new = |event: &&Event<'c>| {
            old.iter().all(|it| it.head != event.head) && !terms.inputs(event.term).is_disjoint(&checked)
        };
        if let Some(effect) = effects(after).into_iter().find(is_new) {
            return Some(format!("runs {} before the check", quoted(effect)));
        }
        // One element stands for all, so an exit from the loop would look like the end of its work.
        let is_guards =
            |event: &&Event<'c>| event.is_exit() && event.in_loop.is_some() && self.happens_in(event, either);
        let loops: BTreeSet<Condition> = before.events.iter().filter(is_guards).filter_map(|it| it.in_loop).collect();
        let ends_a_loop = |event: &Event<'c>| {
            event.in_loop.is_some_and(|it| loops.contains(&it))
                && matches!(event.act, Act::Leave | Act::Return)
                && event.head != "continue"
        };
        let elsewhere = terms.not(before.when(terms, ends_a_loop));
        let exit = after
            .events
            .iter()
            .find(|event| ends_a_loop(event) && !leaves(event) && self.happens_in(event, elsewhere))?;
        Some(format!("leaves the loop before all elements are checked{}", circumstance(exit)))
    }

    /// Why the inputs in `lost` get past the guard now.
    fn explain(&self, lost: Condition) -> String {
        let (terms, before, after) = (self.terms, self.before, self.after);
        let tests = |summary: &Summary<'c>| {
            summary.events.iter().filter_map(|it| Some(it.test.clone()?.0)).collect::<BTreeSet<_>>()
        };
        let (old_tests, new_tests) = (tests(before), tests(after));
        let has_new_test = |event: &&Event<'c>| event.test.as_ref().is_some_and(|(test, _)| !old_tests.contains(test));
        let own =
            before.events.iter().filter(|it| it.is_under_guard || it.is_marked).filter(|it| self.happens_in(it, lost));
        let own = own.filter_map(|event| Some((&event.test.as_ref()?.0, event.depth)));
        let guard = own.min_by_key(|(test, depth)| (new_tests.contains(*test), *depth)).map(|(test, _)| test);
        let check = guard.map_or("the check".into(), |test| format!("the check `{test}`"));
        let mut past = after.events.iter().filter(has_new_test).filter(|event| self.happens_in(event, lost));
        let exit = past.clone().find(|event| event.is_exit() && event.act != Act::Refuse);
        let other = after
            .events
            .iter()
            .filter(has_new_test)
            .filter_map(|it| it.test.as_ref())
            .map(|(test, _)| test)
            .next_back();
        let is_swallowed =
            |event: &Event<'c>| event.act == Act::Refuse && !event.swallowed.is_empty() && self.happens_in(event, lost);
        let is_rewritten = guard.is_some_and(|test| !new_tests.contains(test));
        match (exit, other) {
            _ if after.events.iter().any(is_swallowed) => format!("catches the refusal of {check}, and goes on"),
            (Some(exit), _) if !is_rewritten => format!("{} before the check{}", verb(exit), circumstance(exit)),
            (_, Some(test)) if is_rewritten => {
                format!("has `{test}` in place of {check}, and that is not known to refuse as much")
            }
            _ if (is_rewritten || self.is_guard_gone()) && after.tested(terms).is_subset(&before.tested(terms)) => {
                format!("no longer makes {check}")
            }
            _ if self.is_guard_gone() => {
                format!("gives {check} other values: a statement, helper or constant that it uses has changed")
            }
            _ => format!("lets through what {check} refused{}", past.next().map(circumstance).unwrap_or_default()),
        }
    }

    /// What the guard kept from happening still does not happen.
    fn block_lifted(&self) -> Option<String> {
        let terms = self.terms;
        let key = |event: &Event<'c>| match event.act {
            Act::Do | Act::Store => Some((event.head.clone(), None)),
            Act::Return => Some((event.head.clone(), terms.is_literal(event.term).then_some(event.term))),
            Act::Compute => Some((String::new(), Some(event.term))).filter(|_| !event.is_marked && event.depth == 0),
            Act::Refuse | Act::Leave | Act::Mention => None,
        };
        let own = terms.closure(self.before.tested(terms));
        let counts = |event: &&Event<'c>| event.depth == 0 && !(event.act == Act::Compute && own.contains(&event.term));
        let keys: BTreeSet<_> = self.before.events.iter().filter(counts).filter_map(key).collect();
        keys.into_iter().find_map(|wanted| {
            let is_it = |event: &Event<'c>| key(event).as_ref() == Some(&wanted);
            let blocked = self.blocked(self.before.when(terms, is_it));
            let event =
                self.after.events.iter().filter(|it| is_it(it)).find(|event| self.happens_in(event, blocked))?;
            Some(if self.is_guard_gone() {
                self.explain(terms.and(event.when, blocked))
            } else {
                format!("reaches {} where the check kept it from running{}", quoted(event), circumstance(event))
            })
        })
    }

    /// What the fix began to catch is still caught.
    fn handler_narrowed(&self) -> Option<String> {
        let is_gone = |kind: &&Event<'c>| self.after.events.iter().all(|event| event.term != kind.term);
        let mut own = self.before.events.iter().filter(|event| event.is_marked && event.head == "catch");
        own.find(is_gone).map(|kind| format!("no longer catches all of {}", quoted(kind)))
    }

    /// A call that checks still comes before what it protects, and no new handler swallows its refusal.
    fn check_disarmed(&self) -> Option<String> {
        let checks =
            self.before.events.iter().enumerate().filter(|(_, it)| it.is_marked && it.is_call() && !it.is_followed);
        checks
            .filter(|(_, check)| {
                check.head.starts_with('@')
                    || self.terms.shape(check.term).parts.iter().any(|it| DEFENCES.is_in(&self.terms.head(*it)))
            })
            .find_map(|(at, check)| {
                let now = self.after.events.iter().position(|event| event.term == check.term)?;
                if !self.after.events[now].swallowed.iter().all(|kind| check.swallowed.contains(kind)) {
                    return Some(format!("catches the refusal of {}, and goes on", quoted(check)));
                }
                let heads = |events: &'s [Event<'c>]| {
                    events.iter().filter(|it| it.is_output()).map(|it| &it.head).collect::<BTreeSet<_>>()
                };
                let later = &heads(&self.before.events[at + 1..]) - &heads(&self.before.events[..=at]);
                let was_later = |term: Term| {
                    self.before.events.iter().position(|it| it.term == term).is_some_and(|first| first > at)
                };
                let is_work = |event: &&Event<'c>| {
                    event.is_output() && check.act == Act::Do && (later.contains(&event.head) || was_later(event.term))
                };
                let ahead =
                    self.after.events[..now].iter().filter(is_work).find(|event| self.happens_in(event, check.when))?;
                Some(format!("has {} ahead of {}", quoted(ahead), quoted(check)))
            })
    }
}

fn verb(exit: &Event<'_>) -> &'static str {
    match exit.head.as_str() {
        "return" => "returns",
        "continue" => "goes on to the next element",
        _ => "leaves",
    }
}
