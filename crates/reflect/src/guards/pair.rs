//! One function before and after: which clauses left and arrived, and which code stayed.

use std::collections::{HashMap, HashSet};

use tg_lang::Language;

use super::body::Body;
use super::clause::{Clause, clauses};
use super::tokens::{self, Sort, Span, Token};
use super::vocabulary::{Names, WORDS};
use crate::rules::Flow;

/// Code stayed if a run of this many tokens did.
const RUN: usize = 4;
const RENAMED: u64 = 1;
/// A function with more changed clauses than this was rewritten; only so many are looked at.
pub const MAX_CHANGES: usize = 200;

pub struct Version<'a> {
    pub body: Body<'a>,
    pub clauses: Vec<Clause>,
    /// Where each name and mark stands.
    places: HashMap<&'a str, Vec<usize>>,
    runs: HashMap<u64, Vec<usize>>,
    keys: HashMap<u64, Vec<usize>>,
}

pub struct Pair<'a> {
    pub name: &'a str,
    pub language: Language,
    /// Of the whole file, before and after.
    pub flows: [&'a Flow<'a>; 2],
    pub old: Version<'a>,
    pub new: Version<'a>,
    /// The new tokens with names that are more frequent than before.
    pub arrived_names: Vec<usize>,
    arrived: Vec<usize>,
    /// For each old token, whether it is part of a rejecting branch that left.
    in_lost_guard: Vec<bool>,
    /// The old token from which both versions end alike.
    same_from: usize,
}

fn run(tokens: &[Token<'_>], at: usize) -> Option<u64> {
    Some(tokens.get(at..at + RUN)?.iter().fold(0, |sum, token| tokens::mix(sum, token.id)))
}

fn grouped<K: std::hash::Hash + Eq>(keys: impl Iterator<Item = Option<K>>) -> HashMap<K, Vec<usize>> {
    let mut groups: HashMap<K, Vec<usize>> = HashMap::new();
    for (at, key) in keys.enumerate().filter_map(|(at, key)| Some((at, key?))) {
        groups.entry(key).or_default().push(at);
    }
    groups
}

impl<'a> Version<'a> {
    fn new(mut body: Body<'a>, shared: &HashSet<&str>) -> Self {
        for token in body.tokens.iter_mut().filter(|token| token.sort == Sort::Name && !shared.contains(token.text)) {
            token.id = RENAMED;
        }
        let clauses = clauses(&body);
        Self {
            places: grouped(body.tokens.iter().map(|token| (token.sort != Sort::Text).then_some(token.text))),
            runs: grouped((0..body.tokens.len()).map(|at| run(&body.tokens, at))),
            keys: grouped(clauses.iter().map(|clause| Some(clause.key))),
            clauses,
            body,
        }
    }

    pub fn tokens(&self) -> &[Token<'a>] {
        &self.body.tokens
    }

    pub fn places(&self, text: &str) -> &[usize] {
        self.places.get(text).map_or(&[], Vec::as_slice)
    }

    pub fn with_key(&self, key: u64) -> impl ExactSizeIterator<Item = &Clause> {
        self.keys.get(&key).map_or(&[][..], Vec::as_slice).iter().map(|at| &self.clauses[*at])
    }

    /// The clauses that are more frequent here than there.
    pub fn surplus(&self, other: &Self) -> Vec<&Clause> {
        self.extra(other).map(|at| &self.clauses[at]).collect()
    }

    fn extra(&self, other: &Self) -> impl Iterator<Item = usize> {
        let keys = self.clauses.iter().map(|clause| clause.key).enumerate();
        keys.filter(|(_, key)| self.with_key(*key).len() > other.with_key(*key).len())
            .map(|(at, _)| at)
            .take(MAX_CHANGES)
    }

    /// Where the names stand that are more frequent here than there.
    pub fn surplus_names(&self, other: &Self) -> impl Iterator<Item = usize> {
        (0..self.tokens().len()).filter(move |&at| {
            let token = &self.tokens()[at];
            matches!(token.sort, Sort::Name | Sort::Type)
                && self.places(token.text).len() > other.places(token.text).len()
        })
    }

    /// Whether the other version has this token as often between the same neighbours.
    pub fn is_intact(&self, at: usize, other: &Self) -> bool {
        let around = |version: &Self, at: usize| {
            tokens::fingerprint(&version.tokens()[at.saturating_sub(6)..version.tokens().len().min(at + 6)])
        };
        let own = around(self, at);
        let count = |version: &Self| {
            let places = version.places(self.tokens()[at].text);
            let near = places.partition_point(|place| *place < at).saturating_sub(32);
            places[near..].iter().take(64).filter(|place| around(version, **place) == own).count()
        };
        count(other) >= count(self)
    }

    /// How many runs of a span the other version has fewer of. Those that it lacks count most.
    pub fn novelty(&self, span: &Span, other: &Self) -> usize {
        let count = |version: &Self, id| version.runs.get(&id).map_or(0, Vec::len);
        let runs = span.clone().filter_map(|at| run(self.tokens(), at));
        runs.map(|id| usize::from(count(other, id) < count(self, id)) + 4 * usize::from(count(other, id) == 0)).sum()
    }

    /// The values in a span. For a variable that the other version lacks, also those on the line that sets it.
    pub fn sources(&self, span: &Span, other: &Self) -> Vec<&'a str> {
        let (mut values, tokens) = (self.values(span), self.tokens());
        for next in 0..12 {
            let Some(value) = values.get(next).copied().filter(|value| other.places(value).is_empty()) else {
                continue;
            };
            let is_set = |at: &&usize| tokens.get(**at + 1).is_some_and(|next| next.is_any(&["=", ":="]));
            for &at in self.places(value).iter().take(16).filter(is_set) {
                let length = tokens[at..].iter().take(40).take_while(|token| token.line == tokens[at].line).count();
                values.extend(self.values(&(at + 1..at + length)));
            }
        }
        values
    }

    pub fn is_set(&self, name: &str) -> bool {
        let is_set = |at: &usize| {
            self.tokens().get(at + 1).is_some_and(|next| {
                next.is_any(&["=", ":="])
                    || (next.text == "," && self.tokens().get(at + 3).is_some_and(|sign| sign.text == ":="))
            })
        };
        self.places(name).iter().take(16).any(is_set)
    }

    pub fn values(&self, span: &Span) -> Vec<&'a str> {
        tokens::values(self.tokens(), self.body.near(span)).into_iter().map(|at| self.tokens()[at].text).collect()
    }
}

impl<'a> Pair<'a> {
    pub fn new(name: &'a str, language: Language, flows: [&'a Flow<'a>; 2], old: Body<'a>, new: Body<'a>) -> Self {
        let names = |body: &Body<'a>| body.tokens.iter().map(|token| token.text).collect::<HashSet<_>>();
        let shared = &names(&old) & &names(&new);
        let (old, new) = (Version::new(old, &shared), Version::new(new, &shared));
        let arrived_names = new.surplus_names(&old).take(10 * MAX_CHANGES).collect();
        let mut in_lost_guard = vec![false; old.tokens().len()];
        for clause in old.surplus(&new).into_iter().filter(|clause| clause.rejects) {
            in_lost_guard[old.body.near(&(clause.condition.test.start..clause.condition.then.end))].fill(true);
        }
        let ends = old.tokens().iter().rev().zip(new.tokens().iter().rev());
        Self {
            name,
            flows,
            same_from: old.tokens().len() - ends.take_while(|(old, new)| old.text == new.text).count(),
            in_lost_guard,
            language: language.family(),
            arrived: new.extra(&old).collect(),
            old,
            new,
            arrived_names,
        }
    }

    /// The clauses that are more frequent than before.
    pub fn arrived(&self) -> Vec<&Clause> {
        self.arrived.iter().map(|at| &self.new.clauses[*at]).collect()
    }

    /// Whether a new token names a call that was not there, and to which a guard may have gone.
    pub fn is_new_helper(&self, at: usize) -> bool {
        let (name, owner) = (self.new.tokens()[at].text, tokens::owner(self.new.tokens(), at));
        self.old.places(name).is_empty() && !owner.into_iter().chain([name]).any(|name| WORDS.lenient.has(name))
    }

    /// Whether next to nothing came in the place of what left.
    pub fn only_loses(&self) -> bool {
        self.arrived.is_empty()
            && self
                .new
                .surplus_names(&self.old)
                .filter(|at| self.old.places(self.new.tokens()[*at].text).is_empty())
                .count()
                < 3
    }

    /// The clauses that both versions have just once.
    pub fn kept(&self) -> impl Iterator<Item = (&Clause, &Clause)> {
        self.old.clauses.iter().filter(|old| self.old.with_key(old.key).len() == 1).filter_map(|old| {
            let mut same = self.new.with_key(old.key);
            same.next().filter(|_| same.len() == 0).map(|new| (old, new))
        })
    }

    /// Where the run of old tokens that starts here is now. Of several, the one with most in common after it.
    pub fn now_at(&self, at: usize) -> Option<usize> {
        let (old, new) = (self.old.tokens(), self.new.tokens());
        let common = |now: usize| old[at..].iter().zip(&new[now..]).take(40).take_while(|(a, b)| a.id == b.id).count();
        let places = self.new.runs.get(&run(old, at)?)?;
        let near = places.partition_point(|now| *now < at).saturating_sub(8);
        places[near..].iter().take(16).copied().max_by_key(|now| (common(*now), std::cmp::Reverse(now.abs_diff(at))))
    }

    fn run_stays(&self, at: usize) -> bool {
        run(self.old.tokens(), at).is_some_and(|id| self.new.runs.contains_key(&id))
    }

    /// Whether an old token is still there, among some of its neighbours.
    pub fn stays(&self, at: usize) -> bool {
        !self.new.places(self.old.tokens()[at].text).is_empty()
            && (at >= self.same_from
                || (at.saturating_sub(RUN - 1)..=at).any(|start| self.run_stays(start))
                || self.short_line_stays(at))
    }

    /// A line such as `deploy()` holds no run.
    fn short_line_stays(&self, at: usize) -> bool {
        fn line<'a>(tokens: &[Token<'a>], at: usize) -> Vec<&'a str> {
            let near = tokens[at.saturating_sub(RUN)..].iter().take(2 * RUN);
            near.filter(|token| token.line == tokens[at].line).map(|token| token.text).collect()
        }
        let own = line(self.old.tokens(), at);
        let mut places = self.new.places(self.old.tokens()[at].text).iter().take(MAX_CHANGES);
        own.len() < RUN && places.any(|now| line(self.new.tokens(), *now) == own)
    }

    /// Whether an old span starts with the return of a constant, which is still there.
    pub fn answer_stays(&self, span: &Span) -> bool {
        let tokens = self.old.tokens();
        let mut rest = self.old.body.near(span).skip_while(|at| tokens[*at].is_any(&[";", "{", "}"]));
        rest.next().is_some_and(|at| tokens[at].is_any(&["return"]) && self.stays(at))
            && rest.next().is_some_and(|at| {
                tokens[at].sort != Sort::Name && !tokens[at].is_any(&[";", "false", "False"]) && self.stays(at)
            })
    }

    /// Whether most of the start of an old span is still there, apart from other guards that left.
    pub fn mostly_stays(&self, span: &Span) -> bool {
        let tokens = self.old.tokens();
        let names = self.old.body.near(span).filter(|at| tokens[*at].sort == Sort::Name && !self.in_lost_guard[*at]);
        let kept: Vec<bool> = names.take(24).map(|at| self.stays(at)).collect();
        let is_most = |kept: &[bool]| kept.iter().filter(|stays| **stays).count() * 3 >= kept.len() * 2;
        !kept.is_empty() && (is_most(&kept) || is_most(&kept[..kept.len().min(4)]))
    }

    /// The new token nearest to where an old one stood.
    pub fn place_of(&self, at: usize) -> usize {
        let tokens = self.old.tokens();
        let mut after = self.old.body.near(&(at..tokens.len())).filter(|at| tokens[*at].sort == Sort::Name);
        after.find_map(|at| self.now_at(at)).unwrap_or(at.min(self.new.tokens().len().saturating_sub(1)))
    }
}

pub fn arrives(pair: &Pair<'_>, names: &Names) -> bool {
    pair.arrived_names.iter().any(|at| names.has_at(pair.new.tokens(), *at))
}
