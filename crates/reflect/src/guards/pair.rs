//! One function before and after: which clauses left and arrived, and which code stayed.

use std::cmp::Reverse;
use std::collections::HashSet;

use tg_lang::{Language, Row, Span, TokenList};

use super::body::Body;
use super::clause::Clause;
use super::version::{MAX_CHANGES, RUN, Version};
use super::vocabulary::{Names, WORDS};
use crate::rules::Flow;

pub struct Pair<'a> {
    pub name: &'a str,
    pub language: &'static Row,
    /// How values flow through the whole file, before and after.
    pub flows: [&'a Flow<'a>; 2],
    pub old: Version<'a>,
    pub new: Version<'a>,
    /// The new tokens whose names are more frequent than before.
    pub arrived_names: Vec<usize>,
    /// The new clauses that are more frequent than before.
    pub arrived: Vec<Clause>,
    /// For each old token, whether it is part of a guard clause that left.
    in_lost_guard: Vec<bool>,
    /// The old token from which both versions end alike.
    same_from: usize,
}

impl<'a> Pair<'a> {
    pub fn new(name: &'a str, language: Language, flows: [&'a Flow<'a>; 2], old: Body<'a>, new: Body<'a>) -> Self {
        let names = |body: &Body<'a>| body.tokens.iter().map(|token| token.text).collect::<HashSet<_>>();
        let shared = &names(&old) & &names(&new);
        let (old, new) = (Version::new(old, &shared), Version::new(new, &shared));
        let mut in_lost_guard = vec![false; old.tokens.len()];
        for Clause { condition, .. } in old.surplus_clauses(&new).filter(|clause| clause.rejects) {
            in_lost_guard[old.capped(&(condition.test.start..condition.then.end))].fill(true);
        }
        let ends = old.tokens.iter().rev().zip(new.tokens.iter().rev());
        Self {
            name,
            language: language.row(),
            flows,
            arrived_names: new.surplus_names(&old).take(10 * MAX_CHANGES).collect(),
            arrived: new.surplus_clauses(&old).cloned().collect(),
            in_lost_guard,
            same_from: old.tokens.len() - ends.take_while(|(old, new)| old.text == new.text).count(),
            old,
            new,
        }
    }

    /// The old tokens and the new.
    pub fn tokens(&self) -> (&TokenList<'a>, &TokenList<'a>) {
        (&self.old.tokens, &self.new.tokens)
    }

    /// Whether a name or a mark is more frequent than before.
    pub fn gained(&self, text: &str) -> bool {
        self.new.places(text).len() > self.old.places(text).len()
    }

    /// Whether a name or a mark is less frequent than before.
    pub fn lost(&self, text: &str) -> bool {
        self.new.places(text).len() < self.old.places(text).len()
    }

    /// Whether one of these names is more frequent than before.
    pub fn gained_any(&self, names: &Names) -> bool {
        self.arrived_names.iter().any(|at| names.has_at(&self.new.tokens, *at))
    }

    /// Whether a new token names a call that was not there, and to which a guard may have gone.
    pub fn is_new_helper(&self, at: usize) -> bool {
        let (name, owner) = (self.new.tokens[at].text, self.new.tokens.owner(at));
        !self.old.has(name) && !owner.into_iter().chain([name]).any(|name| WORDS.lenient.has(name))
    }

    /// Whether next to nothing came in the place of what left.
    pub fn only_loses(&self) -> bool {
        let mut unknown = self.new.surplus_names(&self.old).filter(|at| !self.old.has(self.new.tokens[*at].text));
        self.arrived.is_empty() && unknown.nth(2).is_none()
    }

    /// The clauses that both versions have just once, old and new.
    pub fn kept(&self) -> impl Iterator<Item = (&Clause, &Clause)> {
        self.old.clauses.iter().filter(|old| self.old.with_key(old.key).len() == 1).filter_map(|old| {
            let mut same = self.new.with_key(old.key);
            same.next().filter(|_| same.len() == 0).map(|new| (old, new))
        })
    }

    /// Where the run of old tokens that starts here is now. Of several, the one with most in common after it.
    pub fn now_at(&self, at: usize) -> Option<usize> {
        let (old, new) = self.tokens();
        let common = |now: usize| old[at..].iter().zip(&new[now..]).take(40).take_while(|(a, b)| a.id == b.id).count();
        let places = self.new.places_of_run(self.old.run_at(at)?);
        let near = places.partition_point(|now| *now < at).saturating_sub(8);
        places[near..].iter().take(16).copied().max_by_key(|now| (common(*now), Reverse(now.abs_diff(at))))
    }

    /// Whether an old token is still there, among some of its neighbours.
    pub fn stays(&self, at: usize) -> bool {
        let run_stays = |start| self.old.run_at(start).is_some_and(|run| !self.new.places_of_run(run).is_empty());
        self.new.has(self.old.tokens[at].text)
            && (at >= self.same_from || (at.saturating_sub(RUN - 1)..=at).any(run_stays) || self.short_line_stays(at))
    }

    /// A line such as `deploy()` is shorter than a run, so it is compared whole.
    fn short_line_stays(&self, at: usize) -> bool {
        let line = |tokens: &TokenList<'a>, at: usize| -> Vec<&'a str> {
            let near = tokens[at.saturating_sub(RUN)..].iter().take(2 * RUN);
            near.filter(|token| token.line == tokens[at].line).map(|token| token.text).collect()
        };
        let (old, new) = self.tokens();
        let own = line(old, at);
        own.len() < RUN && self.new.first_places(old[at].text).any(|now| line(new, now) == own)
    }

    /// Whether an old span starts with the return of a constant other than false, which is still there.
    pub fn returned_constant_stays(&self, span: &Span) -> bool {
        let old = &self.old.tokens;
        let mut rest = self.old.capped(span).skip_while(|at| old[*at].is_any(&[";", "{", "}"]));
        let is_constant = |at: usize| !old[at].is_name() && !old[at].is_false() && !old[at].is_any(&[";"]);
        rest.next().is_some_and(|at| old[at].is_any(&["return"]) && self.stays(at))
            && rest.next().is_some_and(|at| is_constant(at) && self.stays(at))
    }

    /// Whether most of the start of an old span is still there, apart from other guards that left.
    pub fn mostly_stays(&self, span: &Span) -> bool {
        let names = self.old.capped(span).filter(|at| self.old.tokens[*at].is_name() && !self.in_lost_guard[*at]);
        let kept: Vec<bool> = names.take(24).map(|at| self.stays(at)).collect();
        let is_most = |kept: &[bool]| kept.iter().filter(|stays| **stays).count() * 3 >= kept.len() * 2;
        !kept.is_empty() && (is_most(&kept) || is_most(&kept[..kept.len().min(4)]))
    }

    /// The new token nearest to where an old one stood.
    pub fn place_of(&self, at: usize) -> usize {
        let mut after = self.old.capped(&(at..usize::MAX)).filter(|at| self.old.tokens[*at].is_name());
        after.find_map(|at| self.now_at(at)).unwrap_or(at.min(self.new.tokens.len().saturating_sub(1)))
    }
}
