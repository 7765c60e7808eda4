//! Splits conditions into clauses, in a form that rewording and inverting do not change.

use std::collections::BTreeMap;

use super::body::{Body, Condition, Form};
use super::tokens::{self, Sort, Span, Token, bare, fingerprint, outermost, split};
use super::vocabulary::WORDS;

/// A longer condition is generated code.
const MAX_TEST: usize = 600;
pub const ORDERS: &[&str] = &["<", "<=", ">", ">="];
const EQUALS: &[&str] = &["==", "!=", "===", "!==", "is", "is not"];
pub const EXITS: &[&str] = &["return", "raise", "throw", "goto", "break", "continue"];

/// The claim that the terms and the constant add up to less than zero.
#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
pub struct Bound {
    pub terms: BTreeMap<u64, i128>,
    pub constant: i128,
}

#[derive(Clone, Debug)]
pub enum Test {
    /// As it holds where the guarded code runs.
    Bound(Bound),
    /// A value, tested for being null, zero or false.
    Truth {
        subject: Span,
        names_null: bool,
    },
    Equality,
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub span: Span,
    pub test: Test,
    /// The same for a clause and its opposite.
    pub key: u64,
    pub condition: Condition,
    /// Its condition turns bad cases away, instead of holding the guarded code.
    pub rejects: bool,
    /// The guarded code runs if the test is true, or else if it is false.
    pub wants: bool,
    /// Another clause can let the guarded code run without this one.
    pub is_optional: bool,
}

impl Bound {
    fn opposite(&self) -> Self {
        Self { terms: self.terms.iter().map(|(id, times)| (*id, -times)).collect(), constant: -self.constant - 1 }
    }

    /// Adds a sum's terms, each times `sign`.
    pub fn add(&mut self, tokens: &[Token<'_>], sum: Span, sign: i128) {
        let mut left = vec![(sum, sign)];
        while let Some((span, sign)) = left.pop() {
            let span = bare(tokens, span);
            if let Some(&cut) = outermost(tokens, &span, &["+", "-"]).last() {
                left.push((span.start..cut, sign));
                left.push((cut + 1..span.end, if tokens[cut].text == "-" { -sign } else { sign }));
            } else if let [only] = &tokens[span.clone()]
                && let Some(number) = only.number()
            {
                self.constant += sign * number;
            } else if !span.is_empty() {
                *self.terms.entry(fingerprint(&tokens[span])).or_default() += sign;
            }
        }
    }
}

impl Clause {
    /// The code that relies on it.
    pub fn guarded(&self) -> Span {
        let Condition { then, rest, test, form } = &self.condition;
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

/// In source order.
pub fn clauses(body: &Body<'_>) -> Vec<Clause> {
    let tokens = &body.tokens;
    let asserted = assertions(body);
    let is_asserted = |found: &Condition| {
        let before = asserted.partition_point(|call| call.test.start <= found.test.start);
        let is_debugged =
            || tokens::callee(tokens, found.test.start).is_some_and(|call| WORDS.debugging.has(call.text));
        found.form == Form::Value && ((before > 0 && asserted[before - 1].test.end >= found.test.end) || is_debugged())
    };
    let mut all = Vec::new();
    for condition in body.conditions.iter().filter(|found| !is_asserted(found)).chain(&asserted) {
        if condition.test.len() > MAX_TEST {
            continue;
        }
        let rejects = rejects(body, condition);
        let mut left = vec![(condition.test.clone(), !rejects || condition.form == Form::Assertion, false)];
        while let Some((span, wants, is_optional)) = left.pop() {
            let span = bare(tokens, span);
            let (any, every) = (split(tokens, &span, &["||", "or"]), split(tokens, &span, &["&&", "and"]));
            if any.len() > 1 {
                left.extend(any.into_iter().map(|part| (part, wants, is_optional || wants)));
            } else if every.len() > 1 {
                left.extend(every.into_iter().map(|part| (part, wants, is_optional || !wants)));
            } else if span.len() > 1 && tokens[span.start].is_any(&["!", "not"]) {
                left.push((span.start + 1..span.end, !wants, is_optional));
            } else if !span.is_empty() {
                all.extend(tests(tokens, &span, wants).into_iter().map(|(test, key, wants)| Clause {
                    span: span.clone(),
                    test,
                    key,
                    condition: condition.clone(),
                    rejects,
                    wants,
                    is_optional,
                }));
            }
        }
    }
    all.sort_by_key(|clause| clause.span.start);
    all
}

/// The tests that are passed to `assert`, `ENSURE` and the like.
fn assertions(body: &Body<'_>) -> Vec<Condition> {
    let tokens = &body.tokens;
    let mut found: Vec<Condition> = Vec::new();
    for at in 0..tokens.len() {
        let Some(all) = tokens::arguments(tokens, at).filter(|all| all.len() <= MAX_TEST) else { continue };
        if WORDS.assertions.has(tokens[at].text)
            && !WORDS.debugging.has(tokens[at].text)
            && found.last().is_none_or(|last| last.test.end <= at)
        {
            let parts = split(tokens, &all, &[","]);
            let is_test =
                |part: &&Span| tokens[(*part).clone()].iter().any(|token| token.is_any(ORDERS) || token.is_any(EQUALS));
            let test = parts.iter().find(is_test);
            found.extend(test.map(|test| Condition {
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
    token.sort != Sort::Text && WORDS.failures.has(token.text)
}

fn rejects(body: &Body<'_>, condition: &Condition) -> bool {
    if condition.form != Form::Branch || condition.then.len() > 150 {
        return condition.form == Form::Assertion;
    }
    let tokens = &body.tokens;
    let tested = tokens::values(tokens, condition.test.clone());
    let is_tested = |at: usize| tested.iter().any(|value| tokens[*value].text == tokens[at].text);
    let then = condition.then.clone();
    let is_index = |at: usize| is_tested(at) && tokens[at].inside.is_some_and(|open| tokens[open].text == "[");
    let is_given = |at: usize| tokens::arguments(tokens, at).is_some() || tokens[at].sort != Sort::Name;
    let fails = |is_bare: bool| {
        then.clone().any(|at| {
            is_failure(&tokens[at])
                && (!is_bare || is_given(at) || tokens.get(at + 1).is_some_and(|next| next.text == "="))
        })
    };
    let works = then.clone().any(|at| is_index(at) || WORDS.writes.has(tokens[at].text));
    let clamps = then.len() < 24
        && then.clone().any(|at| is_tested(at) && tokens.get(at + 1).is_some_and(|next| next.text == "="));
    let is_short = then.len() < 40;
    let exits = then.clone().any(|at| tokens[at].is_any(EXITS));
    (fails(!exits) && (exits || is_short)) || (!works && (clamps || (exits && is_short)))
}

/// The value of an operand: `p` for `(p = malloc(n))`.
fn operand(tokens: &[Token<'_>], span: Span) -> Span {
    let span = bare(tokens, span);
    outermost(tokens, &span, &["=", ":="]).first().map_or(span.clone(), |&cut| span.start..cut)
}

/// A chain such as `0 <= i < n` holds two.
fn tests(tokens: &[Token<'_>], span: &Span, wants: bool) -> Vec<(Test, u64, bool)> {
    let truth = |subject: Span, names_null, wants| {
        let key = fingerprint(&tokens[subject.clone()]);
        vec![(Test::Truth { subject, names_null }, key, wants)]
    };
    if let Some(&cut) = outermost(tokens, span, EQUALS).first() {
        let skipped = usize::from(cut + 1 < span.end && tokens[cut + 1].is_any(&["not"]));
        let wants_equal = wants == (skipped == 0 && tokens[cut].is_any(&["==", "===", "is"]));
        let sides = [operand(tokens, span.start..cut), operand(tokens, cut + 1 + skipped..span.end)];
        for (constant, other) in [(&sides[1], &sides[0]), (&sides[0], &sides[1])] {
            match &tokens[constant.clone()] {
                [only] if only.is_null() || only.is_any(&["0", "false", "False"]) => {
                    return truth(other.clone(), only.is_null(), !wants_equal);
                }
                _ => {}
            }
        }
        let key = sides.iter().fold(1, |sum: u64, side| sum.wrapping_add(fingerprint(&tokens[side.clone()])));
        return vec![(Test::Equality, key, wants_equal)];
    }
    let sides = split(tokens, span, ORDERS);
    if sides.len() == 1 {
        return truth(operand(tokens, span.clone()), false, wants);
    }
    let bound = |sides: &[Span]| {
        let order = tokens[sides[0].end].text;
        let sign = if order.starts_with('<') { 1 } else { -1 };
        let mut bound = Bound { terms: BTreeMap::new(), constant: -i128::from(order.ends_with('=')) };
        bound.add(tokens, operand(tokens, sides[0].clone()), sign);
        bound.add(tokens, operand(tokens, sides[1].clone()), -sign);
        let key = tokens::hash(&bound).min(tokens::hash(bound.opposite()));
        (Test::Bound(if wants { bound } else { bound.opposite() }), key, wants)
    };
    sides.windows(2).map(bound).collect()
}
