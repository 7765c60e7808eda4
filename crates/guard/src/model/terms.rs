//! Values, written in terms of a function's inputs. Two that are built alike have one id.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Deref;
use std::rc::Rc;

use super::conditions::{ALWAYS, Condition, Conditions, NEVER};

/// Terms are followed by recursion, so none may be nested more deeply.
const MAX_HEIGHT: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Null,
    Number(String),
    Text(String),
    /// A regular expression, with its flags.
    Pattern(String, String),
    /// An error, or a response that refuses, whatever its message.
    Refusal,
    /// True where the condition holds.
    Truth(Condition),
    /// A parameter. Its part is its default.
    Input(String),
    /// A name from outside the function.
    Name(String),
    /// A function of the project.
    Function(String),
    /// The place of a local variable, in the call with this number. It is never part of a value.
    Local(usize, String),
    Field(String),
    /// The callee, and then the arguments.
    Call,
    /// A keyword argument, an entry of a table, or what a store leaves.
    Pair(String),
    List,
    /// Texts and values, one after another.
    Join,
    /// Each part is the value where its condition holds.
    Choice(Vec<Condition>),
    /// Whether its part matches this regular expression.
    Matches(String),
    /// What a search for a pattern has found.
    Match(String),
    Operation(String),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub kind: Kind,
    pub parts: Vec<Term>,
}

/// The terms and conditions of both sides of a comparison.
#[derive(Default)]
pub struct Terms {
    conditions: Conditions,
    shapes: RefCell<Vec<(Rc<Shape>, usize)>>,
    ids: RefCell<HashMap<Rc<Shape>, Term>>,
    is_given_up: Cell<bool>,
}

impl Deref for Terms {
    type Target = Conditions;

    fn deref(&self) -> &Conditions {
        &self.conditions
    }
}

impl Terms {
    /// Whether the code was too large or too tangled to follow. Nothing can be concluded then.
    pub fn is_unreliable(&self) -> bool {
        self.is_given_up.get() || self.is_exhausted()
    }

    pub fn give_up(&self) {
        self.is_given_up.set(true);
    }

    pub fn make(&self, kind: Kind, parts: Vec<Term>) -> Term {
        let height = parts.iter().map(|part| self.shapes.borrow()[part.0].1 + 1).max().unwrap_or(0);
        if height > MAX_HEIGHT {
            self.give_up();
            return self.null();
        }
        *self.ids.borrow_mut().entry(Rc::new(Shape { kind, parts })).or_insert_with_key(|shape| {
            self.shapes.borrow_mut().push((Rc::clone(shape), height));
            Term(self.shapes.borrow().len() - 1)
        })
    }

    pub fn shape(&self, term: Term) -> Rc<Shape> {
        Rc::clone(&self.shapes.borrow()[term.0].0)
    }

    pub fn every(&self) -> impl Iterator<Item = Term> + use<> {
        (0..self.shapes.borrow().len()).map(Term)
    }

    pub fn leaf(&self, kind: Kind) -> Term {
        self.make(kind, Vec::new())
    }

    pub fn null(&self) -> Term {
        self.leaf(Kind::Null)
    }

    pub fn boolean(&self, condition: Condition) -> Term {
        self.leaf(Kind::Truth(condition))
    }

    pub fn operation(&self, name: &str, parts: impl Into<Vec<Term>>) -> Term {
        self.make(Kind::Operation(name.into()), parts.into())
    }

    /// The operands, if the term is this operation.
    pub fn operands(&self, term: Term, name: &str) -> Option<Vec<Term>> {
        let shape = self.shape(term);
        matches!(&shape.kind, Kind::Operation(own) if own == name).then(|| shape.parts.clone())
    }

    pub fn number(&self, term: Term) -> Option<f64> {
        if let Kind::Number(digits) = &self.shape(term).kind { digits.parse().ok() } else { None }
    }

    pub fn text(&self, term: Term) -> Option<String> {
        if let Kind::Text(text) = &self.shape(term).kind { Some(text.clone()) } else { None }
    }

    pub fn is_literal(&self, term: Term) -> bool {
        let shape = self.shape(term);
        match shape.kind {
            Kind::Null | Kind::Number(_) | Kind::Text(_) | Kind::Pattern(..) | Kind::Refusal => true,
            Kind::Truth(condition) => matches!(condition, NEVER | ALWAYS),
            Kind::List | Kind::Pair(_) => shape.parts.iter().all(|part| self.is_literal(*part)),
            _ => false,
        }
    }

    /// Each value that a term may have, and when.
    pub fn cases(&self, term: Term) -> Vec<(Term, Condition)> {
        let shape = self.shape(term);
        match &shape.kind {
            Kind::Choice(conditions) => shape.parts.iter().copied().zip(conditions.iter().copied()).collect(),
            _ => vec![(term, ALWAYS)],
        }
    }

    /// `then` where `test` holds, and `otherwise` where it does not.
    pub fn either(&self, test: Condition, then: Term, otherwise: Term) -> Term {
        if then == otherwise {
            return then;
        }
        let mut cases: BTreeMap<Term, Condition> = BTreeMap::new();
        for (side, holds) in [(then, test), (otherwise, self.not(test))] {
            for (value, when) in self.cases(side) {
                let known = cases.entry(value).or_insert(NEVER);
                *known = self.or(*known, self.and(when, holds));
            }
        }
        cases.retain(|_, when| *when != NEVER);
        if cases.keys().all(|value| matches!(self.shape(*value).kind, Kind::Truth(_))) {
            return self.boolean(self.any(cases.iter().map(|(value, when)| self.and(*when, self.truth(*value)))));
        }
        match cases.keys().next() {
            Some(only) if cases.len() == 1 => *only,
            _ => self.make(Kind::Choice(cases.values().copied().collect()), cases.into_keys().collect()),
        }
    }

    /// The one case of a value that can occur under a condition, or else the value.
    pub fn where_it_holds(&self, condition: Condition, value: Term) -> Term {
        let mut cases = self.cases(value);
        cases.retain(|(_, when)| *when == ALWAYS || self.and(*when, condition) != NEVER);
        if let [(only, _)] = cases[..] { only } else { value }
    }

    /// Where a value counts as true.
    pub fn truth(&self, term: Term) -> Condition {
        let constant = |holds| if holds { ALWAYS } else { NEVER };
        match &self.shape(term).kind {
            Kind::Truth(condition) => *condition,
            Kind::Null => NEVER,
            Kind::Refusal | Kind::Function(_) | Kind::Match(_) => ALWAYS,
            Kind::Number(digits) => constant(digits != "0"),
            Kind::Text(text) => constant(!text.is_empty()),
            Kind::Choice(_) => self.any(self.cases(term).into_iter().map(|(it, when)| self.and(when, self.truth(it)))),
            _ => self.atom(self.operands(term, "length").and_then(|parts| parts.first().copied()).unwrap_or(term)),
        }
    }

    /// The terms, and all that they are made of or depend on.
    pub fn closure(&self, terms: impl IntoIterator<Item = Term>) -> BTreeSet<Term> {
        let (mut seen, mut open) = (BTreeSet::new(), Vec::from_iter(terms));
        while let Some(next) = open.pop() {
            if !seen.insert(next) {
                continue;
            }
            let shape = self.shape(next);
            open.extend(&shape.parts);
            match &shape.kind {
                Kind::Truth(condition) => open.extend(self.atoms(*condition)),
                Kind::Choice(conditions) => open.extend(conditions.iter().flat_map(|it| self.atoms(*it))),
                _ => {}
            }
        }
        seen
    }

    /// The parameters that a term is computed from. For the object itself, its fields.
    pub fn inputs(&self, term: Term) -> BTreeSet<Term> {
        let is_self = |term: &Term| self.shape(*term).kind == Kind::Name(SELF.into());
        let is_input = |term: &Term| match &*self.shape(*term) {
            Shape { kind: Kind::Field(_), parts } => parts.iter().any(is_self),
            Shape { kind, .. } => matches!(kind, Kind::Input(_)),
        };
        self.closure([term]).into_iter().filter(is_input).collect()
    }

    /// The name that a term goes by: that of the function that it calls, or of the field that it reads.
    pub fn head(&self, term: Term) -> String {
        let shape = self.shape(term);
        match &shape.kind {
            Kind::Call => shape.parts.first().map(|callee| self.head(*callee)).unwrap_or_default(),
            Kind::Name(name) => name.rsplit('.').next().unwrap_or(name).to_owned(),
            Kind::Function(name) | Kind::Field(name) | Kind::Pair(name) => name.clone(),
            _ => String::new(),
        }
    }
}

/// What `self` and `this` are called in a term.
pub const SELF: &str = "this";

/// Follows one value into others.
pub struct Flow<'t> {
    terms: &'t Terms,
    values: Vec<Term>,
    /// The values count only where they are outside all of these.
    barriers: Vec<Term>,
    known: HashMap<Term, Condition>,
}

impl<'t> Flow<'t> {
    pub fn new(terms: &'t Terms, values: Vec<Term>, barriers: Vec<Term>) -> Self {
        Self { terms, values, barriers, known: HashMap::new() }
    }

    /// Where one of the values is part of `term`.
    pub fn reaches(&mut self, term: Term) -> Condition {
        if self.values.contains(&term) {
            return ALWAYS;
        }
        // A term is newer than its parts.
        if self.barriers.contains(&term) || self.values.iter().all(|value| *value > term) {
            return NEVER;
        }
        if let Some(known) = self.known.get(&term) {
            return *known;
        }
        let (terms, shape) = (self.terms, self.terms.shape(term));
        let result = match shape.kind {
            Kind::Choice(_) => {
                terms.any(terms.cases(term).into_iter().map(|(it, when)| terms.and(when, self.reaches(it))))
            }
            _ => terms.any(shape.parts.iter().map(|part| self.reaches(*part))),
        };
        self.known.insert(term, result);
        result
    }
}
