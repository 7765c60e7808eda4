//! Splits conditions into clauses, in a form that rewording and inverting do not change.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use tg_guard::{Conditional, Form};
use tg_lang::{Span, Token, TokenList};

use super::body::Body;
use super::vocabulary::WORDS;

/// A longer condition is generated code.
const MAX_TEST: usize = 600;
pub const ORDERS: &[&str] = &["<", "<=", ">", ">="];
const EQUALS: &[&str] = &["==", "!=", "===", "!==", "is", "is not"];

/// The claim that the terms and the constant add up to less than zero.
#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
pub struct Bound {
    pub terms: BTreeMap<u64, i128>,
    pub constant: i128,
}

#[derive(Clone, Debug)]
pub enum Test {
    /// A comparison of sizes, turned so that it holds where the guarded code runs.
    Bound(Bound),
    /// A value, tested for being null, zero or false.
    Truth {
        subject: Span,
        names_null: bool,
    },
    Equality,
}

/// A part of a condition that has no `and`, `or` or `not` at its top.
#[derive(Clone, Debug)]
pub struct Clause {
    pub span: Span,
    pub test: Test,
    /// The same for a clause and its opposite.
    pub key: u64,
    pub condition: Conditional,
    /// Whether its condition turns bad cases away, instead of enclosing the guarded code.
    pub rejects: bool,
    /// Whether the guarded code runs when the test is true, and not when it is false.
    pub must_hold: bool,
    /// Whether another clause can let the guarded code run without this one.
    pub is_optional: bool,
}

impl Bound {
    fn opposite(&self) -> Self {
        Self { terms: self.terms.iter().map(|(id, times)| (*id, -times)).collect(), constant: -self.constant - 1 }
    }

    /// Adds a sum's terms, each times `sign`.
    pub fn add(&mut self, tokens: &TokenList<'_>, sum: Span, sign: i128) {
        let mut left = vec![(sum, sign)];
        while let Some((span, sign)) = left.pop() {
            let span = tokens.unwrapped(span);
            if let Some(&cut) = tokens.outermost(&span, &["+", "-"]).last() {
                left.push((span.start..cut, sign));
                left.push((cut + 1..span.end, if tokens[cut].text == "-" { -sign } else { sign }));
            } else if let [only] = &tokens[span.clone()]
                && let Some(number) = only.number()
            {
                self.constant += sign * number;
            } else if !span.is_empty() {
                *self.terms.entry(tokens.key(span)).or_default() += sign;
            }
        }
    }
}

impl Clause {
    /// The code that relies on it.
    pub fn guarded(&self) -> Span {
        let Conditional { then, rest, test, form } = &self.condition;
        match form {
            Form::Value if then == test => self.span.end..rest.end,
            Form::Value => then.clone(),
            // At the end of its block, it guards what comes after that.
            _ if self.rejects && rest.len() < 2 => rest.start..usize::MAX,
            _ if self.rejects => rest.clone(),
            _ => then.clone(),
        }
    }
}

/// The clauses of all the conditions in a body, in source order.
pub fn clauses(body: &Body<'_>) -> Vec<Clause> {
    let tokens = &body.tokens;
    let asserted = assertions(tokens);
    let is_asserted = |found: &Conditional| {
        let before = asserted.partition_point(|call| call.test.start <= found.test.start);
        let is_debugged = || tokens.callee(found.test.start).is_some_and(|call| WORDS.debugging.has(call));
        found.form == Form::Value && ((before > 0 && asserted[before - 1].test.end >= found.test.end) || is_debugged())
    };
    let mut all = Vec::new();
    for condition in body.conditions.iter().filter(|found| !is_asserted(found)).chain(&asserted) {
        if condition.test.len() > MAX_TEST {
            continue;
        }
        let rejects = rejects(body, condition);
        let mut left = vec![(condition.test.clone(), !rejects || condition.form == Form::Assertion, false)];
        while let Some((span, must_hold, is_optional)) = left.pop() {
            let span = tokens.unwrapped(span);
            let (any, every) =
                (tokens.split_at_marks(&span, &["||", "or"]), tokens.split_at_marks(&span, &["&&", "and"]));
            if any.len() > 1 {
                left.extend(any.into_iter().map(|part| (part, must_hold, is_optional || must_hold)));
            } else if every.len() > 1 {
                left.extend(every.into_iter().map(|part| (part, must_hold, is_optional || !must_hold)));
            } else if span.len() > 1 && tokens[span.start].is_any(&["!", "not"]) {
                left.push((span.start + 1..span.end, !must_hold, is_optional));
            } else if !span.is_empty() {
                all.extend(tests(tokens, &span, must_hold).into_iter().map(|(test, key, must_hold)| Clause {
                    span: span.clone(),
                    test,
                    key,
                    condition: condition.clone(),
                    rejects,
                    must_hold,
                    is_optional,
                }));
            }
        }
    }
    all.sort_by_key(|clause| clause.span.start);
    all
}

/// The tests that are passed to `assert`, `ENSURE` and the like.
fn assertions(tokens: &TokenList<'_>) -> Vec<Conditional> {
    let mut found: Vec<Conditional> = Vec::new();
    for at in 0..tokens.len() {
        let Some(all) = tokens.arguments(at).filter(|all| all.len() <= MAX_TEST) else { continue };
        if WORDS.assertions.has(tokens[at].text)
            && !WORDS.debugging.has(tokens[at].text)
            && found.last().is_none_or(|last| last.test.end <= at)
        {
            let parts = tokens.split_at_marks(&all, &[","]);
            let is_test =
                |part: &&Span| tokens[(*part).clone()].iter().any(|token| token.is_any(ORDERS) || token.is_any(EQUALS));
            let test = parts.iter().find(is_test);
            found.extend(test.map(|test| Conditional {
                form: Form::Assertion,
                test: test.clone(),
                then: all.end..all.end,
                rest: all.end..tokens.len(),
            }));
        }
    }
    found
}

/// A word or a status that reports an error.
pub fn is_failure(token: &Token<'_>) -> bool {
    !token.is_text() && WORDS.failures.has(token.text)
}

/// Whether a condition turns bad cases away: by an exit, by reporting an error, or by clamping what it tests.
fn rejects(body: &Body<'_>, condition: &Conditional) -> bool {
    if condition.form != Form::Branch || condition.then.len() > 150 {
        return condition.form == Form::Assertion;
    }
    let tokens = &body.tokens;
    let (tested, then) = (tokens.values(condition.test.clone()), || condition.then.clone());
    let is_tested = |at: usize| tested.contains(&tokens[at].text);
    let is_set = |at: usize| tokens.is_at(at + 1, &["="]);
    let (exits, is_short) = (body.exits.any_in(&condition.then), then().len() < 40);
    // In a branch that goes on, a variable named `error` that is only read reports nothing.
    let reports = |at: usize| exits || tokens.is_call(at) || !tokens[at].is_name() || is_set(at);
    let fails = then().any(|at| is_failure(&tokens[at]) && reports(at));
    let uses_value = then().any(|at| (is_tested(at) && tokens.is_inside(at, "[")) || WORDS.writes.has(tokens[at].text));
    let clamps = then().len() < 24 && then().any(|at| is_tested(at) && is_set(at));
    (fails && (exits || is_short)) || (!uses_value && (clamps || (exits && is_short)))
}

/// The value of an operand: `p` for `(p = malloc(n))`.
fn operand(tokens: &TokenList<'_>, span: Span) -> Span {
    let span = tokens.unwrapped(span);
    tokens.outermost(&span, &["=", ":="]).first().map_or(span.clone(), |&cut| span.start..cut)
}

/// The test that a clause makes, with its key and whether it must hold. A chain such as `0 <= i < n` makes two.
fn tests(tokens: &TokenList<'_>, span: &Span, must_hold: bool) -> Vec<(Test, u64, bool)> {
    let truth = |subject: Span, names_null, must_hold| {
        let key = tokens.key(subject.clone());
        vec![(Test::Truth { subject, names_null }, key, must_hold)]
    };
    if let Some(&cut) = tokens.outermost(span, EQUALS).first() {
        let skipped = usize::from(cut + 1 < span.end && tokens[cut + 1].is_any(&["not"]));
        let must_be_equal = must_hold == (skipped == 0 && tokens[cut].is_any(&["==", "===", "is"]));
        let sides = [operand(tokens, span.start..cut), operand(tokens, cut + 1 + skipped..span.end)];
        for (constant, other) in [(&sides[1], &sides[0]), (&sides[0], &sides[1])] {
            match &tokens[constant.clone()] {
                [only] if only.is_null() || only.is_false() || only.is_any(&["0"]) => {
                    return truth(other.clone(), only.is_null(), !must_be_equal);
                }
                _ => {}
            }
        }
        let key = sides.iter().fold(1, |sum: u64, side| sum.wrapping_add(tokens.key(side.clone())));
        return vec![(Test::Equality, key, must_be_equal)];
    }
    let sides = tokens.split_at_marks(span, ORDERS);
    if sides.len() == 1 {
        return truth(operand(tokens, span.clone()), false, must_hold);
    }
    let bound = |sides: &[Span]| {
        let order = tokens[sides[0].end].text;
        let sign = if order.starts_with('<') { 1 } else { -1 };
        let mut bound = Bound { terms: BTreeMap::new(), constant: -i128::from(order.ends_with('=')) };
        bound.add(tokens, operand(tokens, sides[0].clone()), sign);
        bound.add(tokens, operand(tokens, sides[1].clone()), -sign);
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let key = hasher.hash_one(&bound).min(hasher.hash_one(bound.opposite()));
        (Test::Bound(if must_hold { bound } else { bound.opposite() }), key, must_hold)
    };
    sides.windows(2).map(bound).collect()
}
