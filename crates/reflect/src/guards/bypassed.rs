//! A guard is still there, but some cases no longer meet it, or it no longer stops them.

use tg_lang::Language;

use super::body::Form;
use super::clause::{Clause, EXITS, Test};
use super::loss::Loss;
use super::pair::{MAX_CHANGES, Pair, Version};
use super::purpose;
use super::tokens::{self, Span, fingerprint};
use super::vocabulary::{CHECKS, WORDS};

pub fn losses(pair: &Pair<'_>) -> Vec<Loss> {
    let arrived = pair.arrived();
    let kept = pair.kept().filter_map(|(old, new)| {
        made_optional(pair, old, new, &arrived)
            .or_else(|| disarmed(pair, old, new))
            .or_else(|| too_late(pair, old, new))
    });
    kept.chain(arrived.iter().filter_map(|new| skips_check(pair, new)))
        .chain(swallowed(pair))
        .take(MAX_CHANGES)
        .collect()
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
    let purpose = purpose::of(pair, old).filter(|it| it.check.is_some() || (old.rejects && it.is_bound()))?;
    let (cwe, is_named) = (purpose.cwe, purpose.check.is_some());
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
    // These languages leave an `assert` out of an optimised run.
    let is_assert = tokens[branch.test.start.saturating_sub(2)..branch.test.start].iter().any(|it| it.text == "assert")
        && matches!(pair.language, Language::C | Language::Python | Language::Java);
    if !old.rejects || !(is_assert || branch.form == Form::Branch) || exits(&pair.new, new) || !exits(&pair.old, old) {
        return None;
    }
    let is_inverted = !is_assert
        && fingerprint(&pair.old.tokens()[old.condition.test.clone()]) != fingerprint(&tokens[branch.test.clone()]);
    let has_else = tokens.get(branch.then.end).is_some_and(|next| next.is_any(&["else", "elif"]));
    let tested = pair.new.values(&new.span);
    let repairs = pair
        .new
        .body
        .near(&branch.then)
        .any(|at| tokens[at].is_any(&["=", "-=", "&="]) && tested.contains(&tokens[at - 1].text));
    let cwe = purpose::of(pair, old)
        .filter(|it| !is_inverted && !has_else && !repairs && (it.check.is_some() || purpose::fails(pair, old)))?
        .cwe;
    let (quote, when) = (pair.old.body.quote(&old.span), if is_assert { "Without assertions, the" } else { "The" });
    let message = format!("{when} code now goes on when `{quote}` finds a bad case. Stop there, as before.");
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
    (purpose::of(pair, old)?.cwe == 476).then_some(Loss {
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

/// A check that stops by throwing is now followed by a handler that goes on.
fn swallowed(pair: &Pair<'_>) -> Option<Loss> {
    let tokens = pair.new.tokens();
    let word =
        ["except", "catch"].into_iter().find(|word| pair.new.places(word).len() > pair.old.places(word).len())?;
    pair.new.places(word).iter().take(MAX_CHANGES).find_map(|&handler| {
        let start = *pair.new.places("try").iter().rfind(|start| **start < handler && handler - **start < 30)?;
        let mut checks = CHECKS.rule.iter().filter(|check| check.about.cwe != 20 && !check.about.only_c);
        let (at, check) =
            checks.find_map(|check| Some(((start..handler).find(|at| check.names.has(tokens[*at].text))?, check)))?;
        let open = (handler..tokens.len()).take(20).find(|at| tokens[*at].is_any(&[":", "{"]))?;
        let goes_on = tokens.get(open + 1)?.is_any(&["pass", "}"]) && !pair.old.places(tokens[at].text).is_empty();
        let was_caught = !pair.old.places("try").is_empty() && pair.new.is_intact(start, &pair.old);
        let holds_the_work = tokens::arguments(tokens, at).is_none_or(|all| handler - all.end.min(handler) > 3);
        (goes_on && !was_caught && !holds_the_work).then(|| {
            let message =
                format!("A failure of `{}` is now caught and ignored. Let it stop the work.", tokens[at].text);
            Loss { rule: "check-disarmed", cwe: check.about.cwe, at: handler, message, trace: None }
        })
    })
}
