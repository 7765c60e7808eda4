//! Conditions as binary decision diagrams, so that two which are logically equal have one id.
//!
//! An *atom* is a term whose truth a condition depends on.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};

use super::terms::Term;

/// Past this many steps the results mean nothing, and [`Conditions::is_exhausted`] says so.
const MAX_STEPS: usize = 400_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Condition(usize);

pub const NEVER: Condition = Condition(0);
pub const ALWAYS: Condition = Condition(1);

/// An atom, and the condition that remains if it holds and if it does not.
type Fork = (Term, Condition, Condition);

#[derive(Default)]
pub struct Conditions {
    forks: RefCell<Vec<Fork>>,
    ids: RefCell<HashMap<Fork, Condition>>,
    known: RefCell<HashMap<[Condition; 3], Condition>>,
    steps: Cell<usize>,
}

impl Conditions {
    pub fn is_exhausted(&self) -> bool {
        self.steps.get() > MAX_STEPS
    }

    pub fn fork(&self, condition: Condition) -> Option<Fork> {
        self.forks.borrow().get(condition.0.checked_sub(2)?).copied()
    }

    pub fn all_forks(&self) -> Vec<Fork> {
        self.forks.borrow().clone()
    }

    fn make(&self, fork: Fork) -> Condition {
        if fork.1 == fork.2 {
            return fork.1;
        }
        *self.ids.borrow_mut().entry(fork).or_insert_with(|| {
            self.forks.borrow_mut().push(fork);
            Condition(self.forks.borrow().len() + 1)
        })
    }

    pub fn atom(&self, atom: Term) -> Condition {
        self.make((atom, ALWAYS, NEVER))
    }

    /// `then` where `test` holds, and `otherwise` where it does not.
    pub fn choose(&self, test: Condition, then: Condition, otherwise: Condition) -> Condition {
        let key = [test, then, otherwise];
        match key {
            [NEVER, ..] => return otherwise,
            [_, ALWAYS, NEVER] => return test,
            _ if test == ALWAYS || then == otherwise || self.is_exhausted() => return then,
            _ => {}
        }
        if let Some(known) = self.known.borrow().get(&key) {
            return *known;
        }
        self.steps.set(self.steps.get() + 1);
        // The newest atom comes first, which makes it cheap to add a test to a long condition.
        let Some(first) = key.iter().filter_map(|it| self.fork(*it)).map(|fork| fork.0).max() else { return then };
        let split =
            key.map(|it| self.fork(it).filter(|fork| fork.0 == first).map_or((it, it), |fork| (fork.1, fork.2)));
        let [holds, fails] = [split.map(|it| it.0), split.map(|it| it.1)].map(|[a, b, c]| self.choose(a, b, c));
        let result = self.make((first, holds, fails));
        self.known.borrow_mut().insert(key, result);
        result
    }

    pub fn not(&self, one: Condition) -> Condition {
        self.choose(one, NEVER, ALWAYS)
    }

    pub fn and(&self, one: Condition, other: Condition) -> Condition {
        self.choose(one, other, NEVER)
    }

    pub fn or(&self, one: Condition, other: Condition) -> Condition {
        self.choose(one, ALWAYS, other)
    }

    pub fn without(&self, one: Condition, other: Condition) -> Condition {
        self.choose(other, NEVER, one)
    }

    pub fn any(&self, each: impl IntoIterator<Item = Condition>) -> Condition {
        each.into_iter().fold(NEVER, |any, next| self.or(any, next))
    }

    pub fn all(&self, each: impl IntoIterator<Item = Condition>) -> Condition {
        each.into_iter().fold(ALWAYS, |all, next| self.and(all, next))
    }

    pub fn atoms(&self, condition: Condition) -> BTreeSet<Term> {
        let (mut atoms, mut seen, mut open) = (BTreeSet::new(), HashSet::new(), vec![condition]);
        while let Some(next) = open.pop() {
            if let Some((atom, holds, fails)) = self.fork(next).filter(|_| seen.insert(next)) {
                atoms.insert(atom);
                open.extend([holds, fails]);
            }
        }
        atoms
    }

    /// Where `condition` does not hold, and would with other values of these atoms.
    pub fn blocked_by(&self, condition: Condition, atoms: &BTreeSet<Term>) -> Condition {
        self.without(self.for_some(condition, atoms, &mut HashMap::new()), condition)
    }

    fn for_some(
        &self,
        condition: Condition,
        atoms: &BTreeSet<Term>,
        known: &mut HashMap<Condition, Condition>,
    ) -> Condition {
        let Some((atom, holds, fails)) = self.fork(condition) else { return condition };
        if let Some(known) = known.get(&condition) {
            return *known;
        }
        let (holds, fails) = (self.for_some(holds, atoms, known), self.for_some(fails, atoms, known));
        let result = if atoms.contains(&atom) { self.or(holds, fails) } else { self.make((atom, holds, fails)) };
        known.insert(condition, result);
        result
    }
}
