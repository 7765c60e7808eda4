//! All that a function does, as a list of events.

use std::collections::BTreeSet;
use std::ops::Range;

use super::conditions::Condition;
use super::terms::{Term, Terms};
use crate::code::module::{Module, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    /// It raises, or returns an error.
    Refuse,
    /// It leaves with nothing: `return None`, `continue`. That refuses in some functions, and accepts in others.
    Leave,
    Return,
    /// A call as a statement, or a decorator.
    Do,
    /// A call whose value is used.
    Compute,
    /// It names a function without calling it, as when it passes on a middleware.
    Mention,
    Store,
}

#[derive(Clone)]
pub struct Event<'c> {
    pub act: Act,
    pub when: Condition,
    pub term: Term,
    /// The name of what is called or stored to, or the keyword of the exit.
    pub head: String,
    /// The fix wrote it.
    pub is_marked: bool,
    /// It lies in a branch of one of the guard's tests.
    pub is_under_guard: bool,
    /// The calls to which the callbacks around it were passed.
    pub callbacks: String,
    /// Where the innermost loop around it has an element.
    pub in_loop: Option<Condition>,
    /// What is caught around it, and not raised again.
    pub swallowed: Vec<Term>,
    /// The function of the project that it calls or mentions.
    pub callee: Option<Unit<'c>>,
    /// What that function does is in the list too.
    pub is_followed: bool,
    /// How many calls deep it lies.
    pub depth: usize,
    pub module: &'c Module,
    pub bytes: Range<usize>,
    /// The innermost test around it, as it is written, and whether that held.
    pub test: Option<(String, bool)>,
}

#[derive(Default)]
pub struct Summary<'c> {
    pub events: Vec<Event<'c>>,
    pub parameters: Vec<String>,
    /// The atoms of the guard's tests.
    pub atoms: BTreeSet<Term>,
    /// The values that the guard computes, such as the result of a cleaning call.
    pub values: BTreeSet<Term>,
    /// The values between which the guard's tests choose.
    pub choices: BTreeSet<Term>,
    /// Functions that the guard hands its work to, and that were not followed.
    pub helpers: Vec<Unit<'c>>,
    /// The helpers and constants that were followed.
    pub read: Vec<(&'c Module, Range<usize>)>,
    /// The code that cannot run.
    pub unreached: Vec<(&'c Module, Range<usize>)>,
}

impl Event<'_> {
    pub fn is_exit(&self) -> bool {
        matches!(self.act, Act::Refuse | Act::Leave | Act::Return)
    }

    pub fn is_call(&self) -> bool {
        matches!(self.act, Act::Do | Act::Compute | Act::Mention)
    }

    /// Whether it hands a value on, or has an effect.
    pub fn is_output(&self) -> bool {
        !matches!(self.act, Act::Refuse | Act::Leave | Act::Mention) && !self.is_followed
    }
}

impl<'c> Summary<'c> {
    /// Where one of the events that `counts` happens.
    pub fn when(&self, terms: &Terms, counts: impl Fn(&Event<'c>) -> bool) -> Condition {
        terms.any(self.events.iter().filter(|event| counts(event)).map(|event| event.when))
    }

    pub fn outputs(&self) -> impl Iterator<Item = &Event<'c>> {
        self.events.iter().filter(|event| event.is_output())
    }

    /// The atoms of all its conditions.
    pub fn tested(&self, terms: &Terms) -> BTreeSet<Term> {
        let conditions: BTreeSet<Condition> = self.events.iter().map(|event| event.when).collect();
        conditions.into_iter().flat_map(|condition| terms.atoms(condition)).collect()
    }

    /// Every term that has a part in it.
    pub fn used(&self, terms: &Terms) -> BTreeSet<Term> {
        terms.closure(self.events.iter().map(|event| event.term).chain(self.tested(terms)))
    }
}
