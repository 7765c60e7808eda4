//! A guard is still there, but lets more through.

use super::Loss;
use super::body::Form;
use super::clause::{Bound, Clause, EXITS, ORDERS, Test};
use super::pair::{MAX_CHANGES, Pair, Version};
use super::purpose::{self, Purpose};
use super::tokens::{self, Span, fingerprint};
use super::vocabulary::{CHECKS, WORDS};
use crate::review::syntax::Language;

pub fn losses(pair: &Pair<'_>) -> Vec<Loss> {
    let arrived = pair.arrived();
    let mut losses: Vec<Loss> =
        pair.old.surplus(&pair.new).into_iter().filter_map(|old| loosened(pair, old, &arrived)).collect();
    let kept = pair.old.clauses.iter().filter(|old| pair.old.with_key(old.key).len() == 1).filter_map(|old| {
        let mut same = pair.new.with_key(old.key);
        same.next().filter(|_| same.len() == 0).map(|new| (old, new))
    });
    losses.extend(kept.filter_map(|(old, new)| {
        made_optional(pair, old, new, &arrived)
            .or_else(|| may_overflow(pair, old, new))
            .or_else(|| disarmed(pair, old, new))
            .or_else(|| too_late(pair, old, new))
    }));
    losses.extend(arrived.iter().filter_map(|new| skips_check(pair, new)));
    losses
}

/// Whether every case that passed still does, and more: a term that counted against it left, or the constant gave way.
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
    let (before, after) = (&pair.old.tokens()[old.span.clone()], &pair.new.tokens()[new.span.clone()]);
    let (mut left, mut has_lost) = (after.iter().peekable(), false);
    let Some(order) = before.iter().position(|token| token.is_any(ORDERS) && !token.is_cast) else { return false };
    for (at, token) in before.iter().enumerate() {
        let is_small = (at < order) == (before[order].text.starts_with('<') == old.wants);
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
    has_lost && left.next().is_none() && old.wants == new.wants
}

fn loosened(pair: &Pair<'_>, old: &Clause, arrived: &[&Clause]) -> Option<Loss> {
    let Test::Bound(before) = &old.test else { return None };
    let new = arrived.iter().find(
        |new| matches!(&new.test, Test::Bound(after) if is_looser(before, after) || lost_a_factor(pair, old, new)),
    )?;
    let cwe = match purpose::of(pair, old) {
        Some((Purpose::Bound(cwe), _)) => cwe,
        // A loop that starts later may also end later.
        None if old.condition.form == Form::Loop
            && pair.language != Language::Python
            && pair.mostly_stays(&old.guarded()) =>
        {
            let lead = |version: &Version<'_>, at: usize| fingerprint(&version.tokens()[at.saturating_sub(3)..at]);
            let indexes = pair.old.body.near(&old.guarded()).find(|at| pair.old.tokens()[*at].text == "[");
            (lead(&pair.old, old.span.start) == lead(&pair.new, new.span.start)).then_some(())?;
            purpose::bound_cwe(pair, old, Some(indexes? + 1).filter(|at| *at < pair.old.tokens().len()))
        }
        _ => return None,
    };
    let (before, after) = (pair.old.body.quote(&old.span), pair.new.body.quote(&new.span));
    let message = format!("The bound `{before}` became `{after}`, which lets more through. Restore the tighter bound.");
    Some(Loss { rule: "bound-loosened", cwe, at: new.span.start, message, trace: None })
}

/// `n > limit - used` became `used + n > limit`.
fn may_overflow(pair: &Pair<'_>, old: &Clause, new: &Clause) -> Option<Loss> {
    let adds = |version: &Version<'_>, span: &Span| span.clone().any(|at| version.tokens()[at].is_any(&["+"]));
    let has_three_terms = matches!(&old.test, Test::Bound(bound) if bound.terms.len() > 2);
    (pair.language == Language::C
        && has_three_terms
        && old.rejects
        && !adds(&pair.old, &old.span)
        && adds(&pair.new, &new.span))
    .then(|| {
        let (before, after) = (pair.old.body.quote(&old.span), pair.new.body.quote(&new.span));
        let message =
            format!("The test `{before}` became `{after}`, whose sum can overflow and pass. Subtract instead.");
        Loss { rule: "check-can-overflow", cwe: 190, at: new.span.start, message, trace: None }
    })
}

fn bypass(pair: &Pair<'_>, way: &Clause, check: &Span, cwe: u32) -> Loss {
    let (quote, check) = (pair.new.body.quote(&way.span), pair.new.body.quote(check));
    let message = format!("The new test `{quote}` lets some cases past `{check}`. Apply the check to every case.");
    Loss { rule: "check-bypassed", cwe, at: way.span.start, message, trace: None }
}

/// `if not verify(…)` became `if not legacy and not verify(…)`.
fn made_optional(pair: &Pair<'_>, old: &Clause, new: &Clause, arrived: &[&Clause]) -> Option<Loss> {
    if old.is_optional || !new.is_optional || old.wants != new.wants {
        return None;
    }
    let checked: Vec<&str> = pair.new.tokens()[new.span.clone()].iter().map(|token| token.text).collect();
    let (cwe, is_named) = match purpose::of(pair, old)?.0 {
        Purpose::Named(check) => (check.about.cwe, true),
        Purpose::Bound(cwe) if old.rejects => (cwe, false),
        _ => return None,
    };
    // For a bound, a test of the same values only says when the bound has a meaning.
    let is_way = |way: &&&Clause| {
        way.condition.test == new.condition.test
            && way.is_optional
            && (is_named
                || !matches!(way.test, Test::Bound(_))
                    && !pair.new.values(&way.span).iter().any(|value| checked.contains(value)))
    };
    if let Some(way) = arrived.iter().find(is_way) {
        return Some(bypass(pair, way, &new.span, cwe));
    }
    let (before, after) = (pair.old.body.quote(&old.condition.test), pair.new.body.quote(&new.condition.test));
    (old.condition.test.len() == new.condition.test.len() && old.rejects == new.rejects).then(|| {
        let message = format!("`{before}` became `{after}`, so passing one test is now enough. Require each of them.");
        Loss { rule: "check-bypassed", cwe, at: new.span.start, message, trace: None }
    })
}

/// The branch that stopped a bad case now lets it go on.
fn disarmed(pair: &Pair<'_>, old: &Clause, new: &Clause) -> Option<Loss> {
    let exits = |version: &Version<'_>, clause: &Clause| {
        let mut then = version.body.near(&clause.condition.then);
        then.any(|at| {
            version.tokens()[at].is_any(EXITS)
                || (tokens::arguments(version.tokens(), at).is_some() && WORDS.stops.has(version.tokens()[at].text))
        })
    };
    let (tokens, branch) = (pair.new.tokens(), &new.condition);
    if !old.rejects || branch.form != Form::Branch || exits(&pair.new, new) || !exits(&pair.old, old) {
        return None;
    }
    let is_inverted =
        fingerprint(&pair.old.tokens()[old.condition.test.clone()]) != fingerprint(&tokens[branch.test.clone()]);
    let has_else = tokens.get(branch.then.end).is_some_and(|next| next.is_any(&["else", "elif"]));
    let repairs = pair.new.body.near(&branch.then).any(|at| tokens[at].is_any(&["=", "-=", "&="]));
    let cwe = match purpose::of(pair, old).filter(|_| !is_inverted && !has_else && !repairs)?.0 {
        Purpose::Named(check) => check.about.cwe,
        Purpose::Bound(cwe) => cwe,
        Purpose::Null => 476,
        Purpose::Rejection => 20,
    };
    let message = format!(
        "The code now goes on when `{}` finds a bad case. Stop there, as before.",
        pair.new.body.quote(&new.span)
    );
    Some(Loss { rule: "check-disarmed", cwe, at: new.span.start, message, trace: None })
}

/// A pointer is now followed shortly before the test that it is set.
fn too_late(pair: &Pair<'_>, old: &Clause, new: &Clause) -> Option<Loss> {
    let early_use = |version: &Version<'_>, clause: &Clause| {
        let Test::Truth { subject, .. } = &clause.test else { return None };
        let tokens = version.tokens();
        let id = fingerprint(&tokens[subject.clone()]);
        let is_after_it = |at: &usize| {
            tokens[*at].is_any(&["->", "="])
                && fingerprint(&tokens[at - subject.len()..*at]) == id
                && !tokens[at.saturating_sub(subject.len() + 2)..at - subject.len()]
                    .iter()
                    .any(|lead| lead.is_any(&["sizeof", "&", "->", "."]))
        };
        (subject.len()..clause.span.start).rev().take(150).find(is_after_it).filter(|at| tokens[*at].text == "->")
    };
    (pair.language == Language::C && old.rejects && old.wants).then_some(())?;
    let at = early_use(&pair.new, new).filter(|_| early_use(&pair.old, old).is_none())?;
    let message =
        format!("The pointer is now used before the test `{}`. Test it first.", pair.new.body.quote(&new.span));
    matches!(purpose::of(pair, old)?.0, Purpose::Null).then_some(Loss {
        rule: "null-check-too-late",
        cwe: 476,
        at,
        message,
        trace: None,
    })
}

/// A new branch holds a check that always ran, or returns success before it.
fn skips_check(pair: &Pair<'_>, way: &Clause) -> Option<Loss> {
    let (tokens, branch) = (pair.new.tokens(), &way.condition);
    if branch.form != Form::Branch || purpose::named(&pair.new, way, pair.language).is_some() {
        return None;
    }
    let words: Vec<&str> =
        tokens[branch.then.clone()].iter().take(4).map(|token| token.text).filter(|text| *text != "{").collect();
    let accepts = matches!(words[..], ["return", "true" | "True" | "next", ..]);
    let skipped = pair.new.body.near(if accepts { &branch.rest } else { &branch.then });
    skipped.take(MAX_CHANGES).find_map(|at| {
        let arguments = tokens::arguments(tokens, at)?;
        let name = tokens[at].text;
        let (&[was], &[_]) = (pair.old.places(name), pair.new.places(name)) else { return None };
        let check =
            CHECKS.rule.iter().find(|check| check.about.cwe != 20 && !check.about.only_c && check.names.has(name))?;
        let always_ran =
            !pair.old.body.conditions.iter().any(|old| old.form == Form::Branch && old.then.contains(&was));
        let goes_on = !branch.rest.is_empty()
            && !tokens[branch.rest.start].is_any(&["else", "elif", "raise", "throw"])
            && !tokens[pair.new.body.near(&branch.rest)]
                .iter()
                .take(12)
                .any(|token| WORDS.failures.has(token.text) || token.is_any(&["false", "False"]));
        let holds_the_work = branch.then.len() > arguments.len() + 40;
        (always_ran && (accepts || (goes_on && !holds_the_work)))
            .then(|| bypass(pair, way, &(at..arguments.end + 1), check.about.cwe))
    })
}
