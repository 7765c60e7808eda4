//! One version of a function, indexed so that it can be compared with the other in little time.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use tg_guard::Conditional;
use tg_lang::{Span, TokenKind, TokenList, fingerprint};

use super::body::{Body, Exits};
use super::clause::{Clause, clauses};

/// Code stayed if a run of this many tokens did.
pub const RUN: usize = 4;
/// A function with more changes than this was rewritten; only so many are looked at.
pub const MAX_CHANGES: usize = 200;
/// No more of a span is read, so that the work for each guard is constant.
const MAX_SPAN: usize = 600;
/// The id of each name that only one version has, so that renaming changes nothing.
const RENAMED: u64 = 1;

pub struct Version<'a> {
    pub tokens: TokenList<'a>,
    pub conditions: Vec<Conditional>,
    pub clauses: Vec<Clause>,
    pub exits: Exits,
    by_text: HashMap<&'a str, Vec<usize>>,
    by_run: HashMap<u64, Vec<usize>>,
    clauses_by_key: HashMap<u64, Vec<usize>>,
}

/// The indexes at which each key stands.
fn grouped<K: Hash + Eq>(keys: impl Iterator<Item = Option<K>>) -> HashMap<K, Vec<usize>> {
    let mut groups: HashMap<K, Vec<usize>> = HashMap::new();
    for (at, key) in keys.enumerate().filter_map(|(at, key)| Some((at, key?))) {
        groups.entry(key).or_default().push(at);
    }
    groups
}

impl<'a> Version<'a> {
    /// `shared` are the texts that both versions have.
    pub fn new(mut body: Body<'a>, shared: &HashSet<&str>) -> Self {
        for token in body.tokens.iter_mut().filter(|token| token.is_name() && !shared.contains(token.text)) {
            token.id = RENAMED;
        }
        let (clauses, Body { tokens, conditions, exits }) = (clauses(&body), body);
        let by_text = grouped(tokens.iter().map(|token| (!token.is_text()).then_some(token.text)));
        let by_run = grouped(tokens.windows(RUN).map(|run| Some(fingerprint(run))));
        let clauses_by_key = grouped(clauses.iter().map(|clause| Some(clause.key)));
        Self { tokens, conditions, clauses, exits, by_text, by_run, clauses_by_key }
    }

    /// The start of a span, which may reach past the last token.
    pub fn capped(&self, span: &Span) -> Span {
        span.start.min(self.tokens.len())..span.end.min(span.start + MAX_SPAN).min(self.tokens.len())
    }

    /// Where a name or a mark stands.
    pub fn places(&self, text: &str) -> &[usize] {
        self.by_text.get(text).map_or(&[], Vec::as_slice)
    }

    /// No more of its places than can be looked at for each guard.
    pub fn first_places(&self, text: &str) -> impl Iterator<Item = usize> + Clone {
        self.places(text).iter().copied().take(MAX_CHANGES)
    }

    pub fn has(&self, text: &str) -> bool {
        self.by_text.contains_key(text)
    }

    /// The fingerprint of the run that starts at a token.
    pub fn run_at(&self, at: usize) -> Option<u64> {
        self.tokens.get(at..at + RUN).map(fingerprint)
    }

    pub fn places_of_run(&self, run: u64) -> &[usize] {
        self.by_run.get(&run).map_or(&[], Vec::as_slice)
    }

    pub fn with_key(&self, key: u64) -> impl ExactSizeIterator<Item = &Clause> {
        self.clauses_by_key.get(&key).map_or(&[][..], Vec::as_slice).iter().map(|at| &self.clauses[*at])
    }

    /// The clauses that are more frequent here than in the other version.
    pub fn surplus_clauses(&self, other: &Self) -> impl Iterator<Item = &Clause> {
        self.clauses.iter().filter(|it| self.with_key(it.key).len() > other.with_key(it.key).len()).take(MAX_CHANGES)
    }

    /// Where the names stand that are more frequent here than in the other version.
    pub fn surplus_names(&self, other: &Self) -> impl Iterator<Item = usize> {
        (0..self.tokens.len()).filter(move |&at| {
            let token = &self.tokens[at];
            matches!(token.kind, TokenKind::Name | TokenKind::Type)
                && self.places(token.text).len() > other.places(token.text).len()
        })
    }

    /// Whether the other version has this token as often between the same neighbours.
    pub fn is_intact(&self, at: usize, other: &Self) -> bool {
        let around = |tokens: &TokenList<'_>, at: usize| tokens.key(at.saturating_sub(6)..tokens.len().min(at + 6));
        let own = around(&self.tokens, at);
        let count = |version: &Self| {
            let places = version.places(self.tokens[at].text);
            let near = places.partition_point(|place| *place < at).saturating_sub(32);
            places[near..].iter().take(64).filter(|place| around(&version.tokens, **place) == own).count()
        };
        count(other) >= count(self)
    }

    /// How much a span differs from the other version: by its runs that are rarer there, and most by those it lacks.
    pub fn difference(&self, span: Span, other: &Self) -> usize {
        let weight = |run| match other.places_of_run(run).len() {
            0 => 5,
            count => usize::from(count < self.places_of_run(run).len()),
        };
        span.filter_map(|at| self.run_at(at)).map(weight).sum()
    }

    pub fn values(&self, span: &Span) -> Vec<&'a str> {
        self.tokens.values(self.capped(span))
    }

    /// Whether a span uses any of these values.
    pub fn uses_any(&self, span: &Span, values: &[&str]) -> bool {
        self.values(span).iter().any(|value| values.contains(value))
    }

    /// The values in a span. For a variable that the other version lacks, also those on the line that sets it.
    pub fn sources(&self, span: &Span, other: &Self) -> Vec<&'a str> {
        let (mut values, tokens) = (self.values(span), &self.tokens);
        for next in 0..12 {
            let Some(value) = values.get(next).filter(|value| !other.has(value)) else { continue };
            for &at in self.places(value).iter().take(16).filter(|at| tokens.is_at(**at + 1, &["=", ":="])) {
                let length = tokens[at..].iter().take(40).take_while(|token| token.line == tokens[at].line).count();
                values.extend(self.values(&(at + 1..at + length)));
            }
        }
        values
    }

    /// Whether the function assigns to a name.
    pub fn sets(&self, name: &str) -> bool {
        let is_at = |at, marks| self.tokens.is_at(at, marks);
        let is_set = |at: &usize| is_at(at + 1, &["=", ":="]) || (is_at(at + 1, &[","]) && is_at(at + 3, &[":="]));
        self.places(name).iter().take(16).any(is_set)
    }
}
