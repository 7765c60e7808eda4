//! A clause of a guard leaves, and nothing in its function takes its place.

use std::collections::HashMap;
use std::mem::discriminant;

use tg_lang::{Span, Token};

use super::clause::{Clause, Test};
use super::loss::Loss;
use super::moved::Signature;
use super::pair::Pair;
use super::purpose::{self, Purpose};
use super::version::Version;
use super::vocabulary::{SANITISERS, VAGUE, WORDS};

pub fn losses(pair: &Pair<'_>) -> Vec<Loss> {
    let gone = changed(&pair.old, &pair.new);
    let mut arrived = changed(&pair.new, &pair.old);
    // A constant test, such as `if False`, replaces no guard.
    let is_constant = |token: &Token<'_>| token.is_true() || token.is_false() || token.is_any(&["0", "1"]);
    arrived.retain(|new| !pair.new.tokens[new.span.clone()].iter().all(is_constant));
    let mut unmatched: Vec<&Clause> = arrived.clone();
    let refusals = |version: &Version<'_>| version.clauses.iter().filter(|clause| clause.rejects).count();
    let mut losses = Vec::new();
    for clause in gone {
        let Some(purpose) = purpose::of(pair, clause) else {
            // A clause that was no guard may have been reworded too.
            take(&mut unmatched, |new| is_alike(clause, new) && shares_value(pair, clause, new));
            continue;
        };
        let at = pair.place_of(purpose.used);
        let is_merged = pair.new.with_key(clause.key).take(64).any(|kept| {
            kept.span.start <= at
                && !is_set_in(pair, kept, &(kept.span.end..at))
                && (at <= kept.guarded().end.max(kept.condition.rest.end) || purpose.check.is_some())
        });
        // A short test for an empty value does not replace a serious check, such as that of a signature.
        let may_replace = |new: &Clause| {
            !purpose.is_serious()
                || !matches!(new.test, Test::Truth { .. } | Test::Bound(_))
                || new.span.len() > 3
                || !pair.old.has(pair.new.tokens[new.span.start].text)
        };
        // Around a macro, the same text may be read as a condition in only one version.
        let is_misread = pair.old.difference(clause.span.start.saturating_sub(3)..clause.span.end, &pair.new) == 0;
        if is_merged
            || (purpose.cwe == VAGUE && refusals(&pair.new) >= refusals(&pair.old) && clause.rejects)
            || is_misread
            || arrived.iter().any(|new| absorbs(pair, clause, &purpose, new))
            || is_now_unsigned(pair, clause)
            || is_replaced_by_call(pair, clause, &purpose)
            || take(&mut unmatched, |new| may_replace(new) && is_alike(clause, new) && shares_value(pair, clause, new))
            || take(&mut unmatched, |new| may_replace(new) && shares_value(pair, clause, new))
            || take(&mut unmatched, |new| {
                may_replace(new)
                    && is_alike(clause, new)
                    && new.span.start.abs_diff(pair.place_of(clause.span.end)) < 60
            })
        {
            continue;
        }
        let Purpose { rule, cwe, what, .. } = purpose;
        let quote = pair.old.tokens.quote(&clause.span);
        let message =
            format!("The test `{quote}` {what}. It is gone, and the code that it guarded is still here. Put it back.");
        let loss = Loss::new(rule, cwe, pair.place_of(clause.guarded().start.max(clause.span.end)), message);
        losses.push(loss.unless_moved(Signature::of_clause(pair, clause, purpose.check)));
    }
    losses
}

/// The clauses that one version has and the other lacks. Of several that read alike, those whose surroundings changed.
fn changed<'p, 'a>(here: &'p Version<'a>, there: &Version<'a>) -> Vec<&'p Clause> {
    let mut clauses: Vec<&Clause> = here.surplus_clauses(there).collect();
    let mut seen: HashMap<u64, usize> = HashMap::new();
    let neighbours = |clause: &Clause| clause.span.start.saturating_sub(12)..clause.span.end + 12;
    clauses.sort_by_cached_key(|clause| std::cmp::Reverse(here.difference(neighbours(clause), there)));
    clauses.retain(|clause| {
        let seen = seen.entry(clause.key).or_default();
        *seen += 1;
        *seen + there.with_key(clause.key).len() <= here.with_key(clause.key).len()
    });
    clauses.sort_by_key(|clause| clause.span.start);
    clauses
}

/// Whether the variable that a clause tested gets a new value in a span.
fn is_set_in(pair: &Pair<'_>, clause: &Clause, span: &Span) -> bool {
    let Test::Truth { subject, .. } = &clause.test else { return false };
    let tokens = &pair.new.tokens;
    let is_set = |at: usize| span.contains(&at) && tokens.is_at(at + 1, &["="]);
    subject.len() == 1 && pair.new.first_places(tokens[subject.start].text).any(is_set)
}

/// Removes the first new clause that fits, so that it replaces only one old clause.
fn take(unmatched: &mut Vec<&Clause>, fits: impl Fn(&Clause) -> bool) -> bool {
    unmatched.iter().position(|new| fits(new)).map(|at| unmatched.remove(at)).is_some()
}

fn is_alike(old: &Clause, new: &Clause) -> bool {
    discriminant(&old.test) == discriminant(&new.test)
}

/// Whether two clauses test the same value, directly or through a variable that is computed from it.
fn shares_value(pair: &Pair<'_>, old: &Clause, new: &Clause) -> bool {
    let (before, after) = (pair.old.sources(&old.span, &pair.new), pair.new.sources(&new.span, &pair.old));
    before.iter().any(|value| after.contains(value))
}

/// Whether one new clause can stand for several old ones.
fn absorbs(pair: &Pair<'_>, old: &Clause, purpose: &Purpose, new: &Clause) -> bool {
    let tokens = &pair.new.tokens;
    if let Some(check) = purpose.check
        && purpose::named(&pair.new, new, pair.language).is_some_and(|other| std::ptr::eq(check, other))
    {
        return true;
    }
    let is_new_call = |at| tokens.is_call(at) && !pair.old.has(tokens[at].text);
    let is_stored = matches!(&new.test, Test::Truth { subject, .. } if subject.len() == 1 && !pair.old.has(tokens[subject.start].text));
    (is_stored || new.span.clone().any(|at| is_new_call(at) || tokens[at].is_any(&["in", "?."])))
        && shares_value(pair, old, new)
}

/// Whether a value that was tested for being negative is now cast or declared so that it cannot be.
fn is_now_unsigned(pair: &Pair<'_>, old: &Clause) -> bool {
    matches!(&old.test, Test::Bound(bound) if bound.constant == -1 && bound.terms.values().eq([&-1]))
        && pair.new.tokens.iter().any(|token| pair.gained(token.text) && WORDS.unsigned_types.has(token.text))
}

/// Whether a call that checks, clamps or cleans the value arrived.
fn is_replaced_by_call(pair: &Pair<'_>, clause: &Clause, purpose: &Purpose) -> bool {
    let (tokens, values) = (&pair.new.tokens, pair.old.sources(&clause.span, &pair.new));
    let is_used_after = |at: &usize| values.iter().any(|value| pair.new.places(value).last() > Some(at));

    let catches =
        (pair.gained("except") || pair.gained("catch")) && pair.new.places("try").first().is_some_and(is_used_after);
    let replaces = |&at: &usize| {
        let name = tokens[at].text;
        if purpose.check.is_some_and(|check| check.names.has(name)) {
            return true;
        }
        let Some(arguments) = tokens.arguments(at) else { return false };
        let guards = !WORDS.debugging.has(name)
            && (WORDS.assertions.has(name)
                || WORDS.accessors.has(name)
                || (purpose.cwe == VAGUE && pair.is_new_helper(at))
                || SANITISERS.rule.iter().any(|rule| rule.names.has(name)));
        guards && pair.new.uses_any(&(at.saturating_sub(2)..arguments.end), &values)
    };
    (catches && purpose.check.is_none()) || pair.arrived_names.iter().any(replaces)
}
