//! A guard is still there, but some cases no longer meet it, or it no longer stops them.

use tg_guard::Form;
use tg_lang::Span;

use super::clause::{Clause, Test};
use super::loss::Loss;
use super::pair::Pair;
use super::purpose;
use super::version::{MAX_CHANGES, Version};
use super::vocabulary::{CHECKS, WORDS};

pub fn losses(pair: &Pair<'_>) -> Vec<Loss> {
    let kept = pair.kept().filter_map(|(old, new)| {
        made_optional(pair, old, new).or_else(|| disarmed(pair, old, new)).or_else(|| too_late(pair, old, new))
    });
    kept.chain(pair.arrived.iter().filter_map(|new| skips_check(pair, new)))
        .chain(swallowed(pair))
        .take(MAX_CHANGES)
        .collect()
}

fn bypassed_by(pair: &Pair<'_>, bypass: &Clause, check: &Span, cwe: u32) -> Loss {
    let (quote, check) = (pair.new.tokens.quote(&bypass.span), pair.new.tokens.quote(check));
    let message = format!("The new test `{quote}` lets some cases past `{check}`. Apply the check to every case.");
    Loss::new("check-bypassed", cwe, bypass.span.start, message)
}

/// `if not verify(…)` became `if not legacy and not verify(…)`.
fn made_optional(pair: &Pair<'_>, old: &Clause, new: &Clause) -> Option<Loss> {
    if old.is_optional || !new.is_optional || old.must_hold != new.must_hold {
        return None;
    }
    let checked: Vec<&str> = pair.new.tokens[new.span.clone()].iter().map(|token| token.text).collect();
    let purpose = purpose::of(pair, old).filter(|it| it.check.is_some() || (old.rejects && it.is_bound()))?;
    let (cwe, is_named) = (purpose.cwe, purpose.check.is_some());
    // For a bound, a test of the same values only says when the bound has a meaning.
    let is_bypass = |bypass: &&Clause| {
        bypass.condition.test == new.condition.test
            && bypass.is_optional
            && (is_named || !matches!(bypass.test, Test::Bound(_)) && !pair.new.uses_any(&bypass.span, &checked))
    };
    if let Some(bypass) = pair.arrived.iter().find(is_bypass) {
        return Some(bypassed_by(pair, bypass, &new.span, cwe));
    }
    let (before, after) = (pair.old.tokens.quote(&old.condition.test), pair.new.tokens.quote(&new.condition.test));
    (old.condition.test.len() == new.condition.test.len() && old.rejects == new.rejects).then(|| {
        let message = format!("`{before}` became `{after}`, so passing one test is now enough. Require each of them.");
        Loss::new("check-bypassed", cwe, new.span.start, message)
    })
}

/// The branch that stopped a bad case now lets it go on.
fn disarmed(pair: &Pair<'_>, old: &Clause, new: &Clause) -> Option<Loss> {
    let exits = |version: &Version<'_>, clause: &Clause| {
        let (tokens, then) = (&version.tokens, version.capped(&clause.condition.then));
        version.exits.any_in(&then) || then.into_iter().any(|at| tokens.is_call(at) && WORDS.stops.has(tokens[at].text))
    };
    let (tokens, branch) = (&pair.new.tokens, &new.condition);
    let mut lead = branch.test.start.saturating_sub(2)..branch.test.start;
    let is_assert = pair.language.drops_assertions && lead.any(|at| tokens.is_at(at, &["assert"]));
    if !old.rejects || !(is_assert || branch.form == Form::Branch) || exits(&pair.new, new) || !exits(&pair.old, old) {
        return None;
    }
    let is_inverted = !is_assert && pair.old.tokens.key(old.condition.test.clone()) != tokens.key(branch.test.clone());
    let has_else = tokens.is_at(branch.then.end, &["else", "elif"]);
    let tested = pair.new.values(&new.span);
    let repairs = pair
        .new
        .capped(&branch.then)
        .any(|at| tokens[at].is_any(&["=", "-=", "&="]) && tested.contains(&tokens[at - 1].text));
    let cwe = purpose::of(pair, old)
        .filter(|it| !is_inverted && !has_else && !repairs && (it.check.is_some() || purpose::fails(pair, old)))?
        .cwe;
    let (quote, when) = (pair.old.tokens.quote(&old.span), if is_assert { "Without assertions, the" } else { "The" });
    let message = format!("{when} code now goes on when `{quote}` finds a bad case. Stop there, as before.");
    Some(Loss::new("check-disarmed", cwe, new.span.start, message))
}

/// A pointer is now dereferenced shortly before it is tested for null.
fn too_late(pair: &Pair<'_>, old: &Clause, new: &Clause) -> Option<Loss> {
    let early_use = |version: &Version<'_>, clause: &Clause| {
        let Test::Truth { subject, .. } = &clause.test else { return None };
        let tokens = &version.tokens;
        let id = tokens.key(subject.clone());
        let follows_pointer = |at: &usize| {
            tokens[*at].is_any(&["->", "="])
                && tokens.key(at - subject.len()..*at) == id
                && !tokens[at.saturating_sub(subject.len() + 2)..at - subject.len()]
                    .iter()
                    .any(|lead| lead.is_any(&["sizeof", "&", "->", "."]))
        };
        (subject.len()..clause.span.start).rev().take(150).find(follows_pointer).filter(|at| tokens[*at].text == "->")
    };
    (pair.language.manages_memory && old.rejects && old.must_hold).then_some(())?;
    let at = early_use(&pair.new, new).filter(|_| early_use(&pair.old, old).is_none())?;
    let message =
        format!("The pointer is now used before the test `{}`. Test it first.", pair.new.tokens.quote(&new.span));
    (purpose::of(pair, old)?.cwe == 476).then_some(Loss::new("null-check-too-late", 476, at, message))
}

/// A check that always ran now stands in a new branch, or after one that returns success.
fn skips_check(pair: &Pair<'_>, bypass: &Clause) -> Option<Loss> {
    let (tokens, branch) = (&pair.new.tokens, &bypass.condition);
    if branch.form != Form::Branch || purpose::named(&pair.new, bypass, pair.language).is_some() {
        return None;
    }
    let first = branch.then.start + usize::from(tokens.is_at(branch.then.start, &["{"]));
    let accepts = tokens.is_at(first, &["return"])
        && tokens.get(first + 1).is_some_and(|value| value.is_true() || value.text == "next");
    let skipped = pair.new.capped(if accepts { &branch.rest } else { &branch.then });
    skipped.take(MAX_CHANGES).find_map(|at| {
        let arguments = tokens.arguments(at)?;
        let name = tokens[at].text;
        let (&[was], &[_]) = (pair.old.places(name), pair.new.places(name)) else { return None };
        let check = CHECKS.rule.iter().find(|check| !check.info.is_general() && check.names.has(name))?;
        let always_ran = !pair.old.conditions.iter().any(|old| old.form == Form::Branch && old.then.contains(&was));
        let goes_on = !branch.rest.is_empty()
            && !tokens[branch.rest.start].is_any(&["else", "elif", "raise", "throw"])
            && !tokens[pair.new.capped(&branch.rest)]
                .iter()
                .take(12)
                .any(|token| WORDS.failures.has(token.text) || token.is_false());
        let encloses_more = branch.then.len() > arguments.len() + 40;
        (always_ran && (accepts || (goes_on && !encloses_more)))
            .then(|| bypassed_by(pair, bypass, &(at..arguments.end + 1), check.info.cwe))
    })
}

/// A check that stops by throwing is now followed by a handler that goes on.
fn swallowed(pair: &Pair<'_>) -> Option<Loss> {
    let tokens = &pair.new.tokens;
    let word = ["except", "catch"].into_iter().find(|word| pair.gained(word))?;
    pair.new.first_places(word).find_map(|handler| {
        let start = *pair.new.places("try").iter().rfind(|start| **start < handler && handler - **start < 30)?;
        let mut checks = CHECKS.rule.iter().filter(|check| !check.info.is_general());
        let (at, check) =
            checks.find_map(|check| Some(((start..handler).find(|at| check.names.has(tokens[*at].text))?, check)))?;
        let open = (handler..tokens.len()).take(20).find(|at| tokens[*at].is_any(&[":", "{"]))?;
        let goes_on = tokens.get(open + 1)?.is_any(&["pass", "}"]) && pair.old.has(tokens[at].text);
        let was_caught = pair.old.has("try") && pair.new.is_intact(start, &pair.old);
        let encloses_more = tokens.arguments(at).is_none_or(|all| handler - all.end.min(handler) > 3);
        (goes_on && !was_caught && !encloses_more).then(|| {
            let message =
                format!("A failure of `{}` is now caught and ignored. Let it stop the work.", tokens[at].text);
            Loss::new("check-disarmed", check.info.cwe, handler, message)
        })
    })
}
