//! Branches, and the joining of what their sides leave.

use std::collections::BTreeSet;

use tg_base::text::{clip, one_line};
use tg_lang::{Case, Syntax, Visit, walk};
use tree_sitter::Node;

use super::exits::Answer;
use super::{Reader, State};
use crate::model::conditions::{ALWAYS, Condition, NEVER};
use crate::model::terms::{Kind, Term};

const MAX_QUOTED_TEST: usize = 100;

#[derive(Clone)]
pub(super) struct Branch {
    pub holds: Condition,
    pub is_guard: bool,
    /// The test as it is written, and whether this is the side on which it holds.
    pub written: Option<(String, bool)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    /// A function whose exits are events: the one that is summarised, or a callback in it.
    Whole(Answer),
    /// A function that was followed from a call.
    Call,
    /// A callback that runs once for each element, so that its `return` is a `continue`.
    Element,
    Round,
    Loop,
    Switch,
}

/// The jumps so far to the end of one function, loop or switch.
pub(super) struct Jumps {
    pub target: Target,
    /// How much of the route lies outside.
    outside: usize,
    pub in_loop: Option<Condition>,
    pub taken: Vec<(Condition, State, Term)>,
}

impl Branch {
    pub fn on(holds: Condition) -> Self {
        Self { holds, is_guard: false, written: None }
    }
}

impl<'c> Reader<'_, 'c> {
    pub(super) fn test(&mut self, node: Node<'c>) -> Branch {
        let holds = self.condition(node);
        let inner = if let Syntax::Wrapper(inner) = self.syntax(node) { inner } else { node };
        let mut written = self.text(inner);
        walk(inner, |part, _| {
            if part.is_extra() {
                written = written.replacen(&self.text(part), "", 1);
            }
            if written.contains('\n') { Visit::Children } else { Visit::Skip }
        });
        let written = one_line(&written.split_whitespace().collect::<Vec<_>>().join(" "));
        Branch { written: Some((clip(&written, MAX_QUOTED_TEST).into_owned(), true)), ..self.branch(holds) }
    }

    /// Where an expression is true. If it is marked, its atoms are the guard's.
    pub(super) fn condition(&mut self, node: Node<'c>) -> Condition {
        let (value, is_marked) = self.taking_marks(|reader| reader.read(node));
        let holds = self.terms.truth(value);
        if is_marked || self.marked_call.is_some() {
            self.summary.atoms.extend(self.terms.atoms(holds));
        }
        holds
    }

    /// A test of one of the guard's values is the guard's too.
    pub(super) fn branch(&mut self, holds: Condition) -> Branch {
        let (terms, values) = (self.terms, &self.summary.values);
        let is_guards = |term: &Term| {
            values.contains(term) || terms.operands(*term, "[]").is_some_and(|parts| values.contains(&parts[0]))
        };
        let tests_a_value = |atom: &Term| {
            let operands = ["==", "fails"].iter().filter_map(|sign| terms.operands(*atom, sign));
            is_guards(atom) || operands.flatten().any(|operand| is_guards(&operand))
        };
        let atoms = terms.atoms(holds);
        self.summary.atoms.extend(atoms.iter().copied().filter(tests_a_value).collect::<Vec<_>>());
        Branch { is_guard: !atoms.is_disjoint(&self.summary.atoms), ..Branch::on(holds) }
    }

    /// Reads both sides of a test, and joins what they leave.
    pub(super) fn fork(
        &mut self,
        branch: Branch,
        then: impl FnOnce(&mut Self) -> Term,
        otherwise: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
        let (before, holds, is_guard) = (self.state.clone(), branch.holds, branch.is_guard);
        let written = branch.written.clone().map(|(text, _)| (text, false));
        let other_side = Branch { holds: self.terms.not(holds), is_guard, written };
        let then = self.within(branch, then);
        let first = std::mem::replace(&mut self.state, before);
        let otherwise = self.within(other_side, otherwise);
        self.join_with((holds, first, then), otherwise, is_guard)
    }

    pub(super) fn within(&mut self, branch: Branch, read: impl FnOnce(&mut Self) -> Term) -> Term {
        self.state.live = self.terms.and(self.state.live, branch.holds);
        self.route.push(branch);
        let value = read(self);
        self.route.pop();
        value
    }

    /// Makes the present state, with its `value`, stand for the other one too, which holds under its condition.
    pub(super) fn join_with(
        &mut self,
        (holds, other, its_value): (Condition, State, Term),
        value: Term,
        is_guard: bool,
    ) -> Term {
        if other.live == NEVER {
            return value;
        }
        if self.state.live == NEVER {
            self.state = other;
            return its_value;
        }
        let slots: BTreeSet<Term> = other.values.keys().chain(self.state.values.keys()).copied().collect();
        for slot in slots {
            let [theirs, ours] = [&other, &self.state].map(|state| self.held(state, slot));
            if theirs != ours {
                let joined = self.terms.either(holds, theirs, ours);
                self.state.values.insert(slot, joined);
                if is_guard {
                    self.mark_choice(joined);
                }
            }
        }
        self.state.live = self.terms.or(self.state.live, other.live);
        let joined = self.terms.either(holds, its_value, value);
        if is_guard {
            self.mark_choice(joined);
        }
        joined
    }

    /// A field that nothing was stored to holds itself.
    pub(super) fn held(&self, state: &State, slot: Term) -> Term {
        let unset = || if matches!(self.terms.shape(slot).kind, Kind::Local(..)) { self.terms.null() } else { slot };
        state.values.get(&slot).copied().unwrap_or_else(unset)
    }

    /// Reads code from which jumps lead to its end.
    pub(super) fn up_to(
        &mut self,
        target: Target,
        in_loop: Option<Condition>,
        read: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
        self.jumps.push(Jumps { target, outside: self.route.len(), in_loop, taken: Vec::new() });
        let mut value = read(self);
        for jump in self.jumps.pop().into_iter().flat_map(|jumps| jumps.taken).rev() {
            let is_guard = !self.terms.atoms(jump.0).is_disjoint(&self.summary.atoms);
            value = self.join_with(jump, value, is_guard && target == Target::Call);
        }
        value
    }

    pub(super) fn jump(&mut self, to: usize, value: Term) {
        let holds = self.terms.all(self.route[self.jumps[to].outside..].iter().map(|branch| branch.holds));
        self.jumps[to].taken.push((holds, self.state.clone(), value));
        self.state.live = NEVER;
    }

    pub(super) fn switch(&mut self, subject: Option<Node<'c>>, cases: &[Case<'c>]) -> Term {
        let subject = subject.map_or(self.terms.boolean(ALWAYS), |subject| self.read(subject));
        let mut order: Vec<usize> = (0..cases.len()).collect();
        order.sort_by_key(|at| cases[*at].labels.is_empty());
        self.up_to(Target::Switch, None, |reader| reader.cases(subject, cases, &order))
    }

    fn cases(&mut self, subject: Term, cases: &[Case<'c>], order: &[usize]) -> Term {
        let Some((&first, rest)) = order.split_first() else { return self.terms.null() };
        let mut holds = if cases[first].labels.is_empty() { ALWAYS } else { NEVER };
        for label in &cases[first].labels {
            let (fits, is_marked) = self.taking_marks(|reader| reader.fits(subject, *label));
            self.summary.atoms.extend(if is_marked { self.terms.atoms(fits) } else { BTreeSet::new() });
            holds = self.terms.or(holds, fits);
        }
        let run = cases[first..].iter().take(if cases[first].falls_through { cases.len() } else { 1 });
        let body = |reader: &mut Self| {
            let mut value = reader.terms.null();
            for case in run {
                value = if reader.state.live == NEVER { value } else { reader.block(&case.body) };
            }
            value
        };
        let branch = self.branch(holds);
        self.nesting += 1;
        let value = self.fork(branch, body, |reader| {
            reader.cases(subject, cases, if reader.terms.is_unreliable() { &[] } else { rest })
        });
        self.nesting -= 1;
        value
    }
}
