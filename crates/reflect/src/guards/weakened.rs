//! A bound is still there, but lets more through.

use tg_guard::Form;
use tg_lang::Span;

use super::clause::{Bound, Clause, ORDERS, Test};
use super::loss::Loss;
use super::pair::Pair;
use super::purpose;
use super::version::Version;

pub fn losses(pair: &Pair<'_>) -> Vec<Loss> {
    let loosened = pair.old.surplus_clauses(&pair.new).filter_map(|old| loosened(pair, old));
    loosened.chain(pair.kept().filter_map(|(old, new)| may_overflow(pair, old, new))).collect()
}

/// Whether every case that passed still does, and more: a term that made the bound stricter left, or its
/// constant became looser.
fn is_looser(old: &Bound, new: &Bound) -> bool {
    let keeps = |(id, times): (&u64, &i128)| old.terms.get(id) == Some(times);
    let dropped: Vec<i128> =
        old.terms.iter().filter(|(id, _)| !new.terms.contains_key(id)).map(|(_, times)| *times).collect();
    !new.terms.is_empty()
        && new.terms.iter().all(keeps)
        && dropped.iter().all(|times| *times > 0)
        && if dropped.is_empty() {
            new.constant < old.constant
        } else {
            new.terms.len() > 1 && new.constant <= old.constant + 1
        }
}

/// `n * 4 <= room` became `n <= room`, or `n <= room / 4` did.
fn lost_a_factor(pair: &Pair<'_>, old: &Clause, new: &Clause) -> bool {
    let (before, after) = (&pair.old.tokens[old.span.clone()], &pair.new.tokens[new.span.clone()]);
    let (mut left, mut has_lost) = (after.iter().peekable(), false);
    let Some(order) = before.iter().position(|token| token.is_any(ORDERS) && !token.is_cast) else { return false };
    for (at, token) in before.iter().enumerate() {
        let is_small = (at < order) == (before[order].text.starts_with('<') == old.must_hold);
        if left.next_if(|kept| kept.text == token.text).is_none()
            && token.is_any(&["+", "*", "<<", "-", "/", ">>"])
            && !before[at.saturating_sub(1)].is_any(&["("])
        {
            if is_small != token.is_any(&["+", "*", "<<"]) {
                return false;
            }
            has_lost = true;
        }
    }
    has_lost && left.next().is_none() && old.must_hold == new.must_hold
}

fn loosened(pair: &Pair<'_>, old: &Clause) -> Option<Loss> {
    let Test::Bound(before) = &old.test else { return None };
    let new = pair.arrived.iter().find(
        |new| matches!(&new.test, Test::Bound(after) if is_looser(before, after) || lost_a_factor(pair, old, new)),
    )?;
    let cwe = match purpose::of(pair, old) {
        Some(purpose) if purpose.is_bound() => purpose.cwe,
        // A loop that starts later may also end later.
        None if old.condition.form == Form::Loop
            && pair.language.loops_by_index
            && pair.mostly_stays(&old.guarded()) =>
        {
            let lead = |version: &Version<'_>, at: usize| version.tokens.key(at.saturating_sub(3)..at);
            let indexes = pair.old.capped(&old.guarded()).find(|at| pair.old.tokens[*at].text == "[");
            (lead(&pair.old, old.span.start) == lead(&pair.new, new.span.start)).then_some(())?;
            purpose::bound_cwe(pair, old, Some(indexes? + 1).filter(|at| *at < pair.old.tokens.len()))
        }
        _ => return None,
    };
    let (before, after) = (pair.old.tokens.quote(&old.span), pair.new.tokens.quote(&new.span));
    let message = format!("The bound `{before}` became `{after}`, which lets more through. Restore the tighter bound.");
    Some(Loss::new("bound-loosened", cwe, new.span.start, message))
}

/// `n > limit - used` became `used + n > limit`.
fn may_overflow(pair: &Pair<'_>, old: &Clause, new: &Clause) -> Option<Loss> {
    let adds = |version: &Version<'_>, span: &Span| span.clone().any(|at| version.tokens[at].is_any(&["+"]));
    let has_three_terms = matches!(&old.test, Test::Bound(bound) if bound.terms.len() > 2);
    (pair.language.manages_memory
        && has_three_terms
        && old.rejects
        && !adds(&pair.old, &old.span)
        && adds(&pair.new, &new.span))
    .then(|| {
        let (before, after) = (pair.old.tokens.quote(&old.span), pair.new.tokens.quote(&new.span));
        let message =
            format!("The test `{before}` became `{after}`, whose sum can overflow and pass. Subtract instead.");
        Loss::new("check-can-overflow", 190, new.span.start, message)
    })
}
