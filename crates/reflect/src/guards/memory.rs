//! The small guards of code that manages its own memory: cleared pointers, terminated strings, masks and spare room.

use tg_lang::{Span, TokenKind, TokenList};

use super::clause::Bound;
use super::loss::Loss;
use super::moved::Signature;
use super::pair::Pair;
use super::version::{MAX_CHANGES, Version};
use super::vocabulary::WORDS;

pub fn losses(pair: &Pair<'_>) -> Vec<Loss> {
    if !pair.language.manages_memory {
        return Vec::new();
    }
    left_dangling(pair).into_iter().chain(shrunk(pair)).chain(unmasked(pair)).chain(unterminated(pair)).collect()
}

/// Each pointer that is freed, and whether it is cleared right after. Unless it `must_be_null`, any new value
/// counts, and so does freeing its owner.
fn frees(version: &Version<'_>, must_be_null: bool) -> Vec<(Span, bool)> {
    let tokens = &version.tokens;
    let freed = |at: usize| {
        let pointer = if tokens[at].is_any(&["delete"]) {
            let start = at + if tokens.get(at + 1)?.text == "[" { 3 } else { 1 };
            start..start + tokens.get(start..)?.iter().take(20).position(|token| token.text == ";")?
        } else {
            let all = tokens.arguments(at).filter(|all| all.len() < 40 && WORDS.releases.has(tokens[at].text))?;
            tokens.unwrapped(tokens.split_at_marks(&all, &[","]).pop()?)
        };
        let id = tokens.key(pointer.clone());
        let sets = |set: usize| {
            let is_null = tokens[set + 1..]
                .iter()
                .take(8)
                .find(|value| !value.is_cast)
                .is_some_and(|value| value.is_null() || value.text == "0");
            tokens[set].text == "=" && (is_null || !must_be_null) && tokens.key(set - pointer.len()..set) == id
        };
        let frees_owner = |next: usize| {
            tokens.arguments(next).is_some_and(|all| {
                all.len() == 1
                    && pointer.len() > 1
                    && tokens[all.start].text == tokens[pointer.start].text
                    && WORDS.releases.has(tokens[next].text)
            })
        };
        let is_set = (pointer.end + pointer.len()..tokens.len()).take(60).any(sets)
            || (!must_be_null && (pointer.end..tokens.len()).take(100).any(frees_owner));
        (!pointer.is_empty()).then_some((pointer, is_set))
    };
    (0..tokens.len()).filter_map(freed).take(MAX_CHANGES).collect()
}

/// A pointer is no longer cleared after it is freed.
fn left_dangling(pair: &Pair<'_>) -> Vec<Loss> {
    let (old, new) = (frees(&pair.old, false), frees(&pair.new, false));
    let cleared = frees(&pair.old, true);
    let count = |version: &Version<'_>, all: &[(Span, bool)], id: u64, is_set: bool| {
        all.iter().filter(|free| free.1 == is_set && version.tokens.key(free.0.clone()) == id).count()
    };
    let lost = |(pointer, _): &(Span, bool)| {
        let id = pair.new.tokens.key(pointer.clone());
        let is_lost = count(&pair.old, &cleared, id, true) > 0
            && count(&pair.old, &old, id, true) > count(&pair.new, &new, id, true)
            && count(&pair.old, &old, id, false) < count(&pair.new, &new, id, false);
        let quote = pair.new.tokens.quote(pointer);
        let message = format!(
            "`{quote}` is no longer cleared after it is freed, so it can be used or freed again. Set it to null."
        );
        is_lost.then(|| {
            Loss::new("freed-pointer-kept", 416, pointer.start, message).unless_moved(Signature::of_assignment())
        })
    };
    // Another call may clear the pointer itself.
    let is_reworded = pair.gained_any(&WORDS.releases);
    new.iter().filter(|(_, is_set)| !is_set && !is_reworded).filter_map(lost).collect()
}

/// Each argument of each allocation, as a sum.
fn sizes(version: &Version<'_>) -> Vec<(Span, Bound)> {
    let tokens = &version.tokens;
    let calls = (0..tokens.len())
        .filter_map(|at| tokens.arguments(at).filter(|all| all.len() < 100 && WORDS.allocations.has(tokens[at].text)));
    let sum = |span: Span| {
        let mut sum = Bound::default();
        sum.add(tokens, span.clone(), 1);
        (span, sum)
    };
    let arguments = calls.flat_map(|all| tokens.split_at_marks(&all, &[","]));
    arguments
        .flat_map(|whole| [vec![whole.clone()], tokens.split_at_marks(&whole, &["*"])].concat())
        .take(MAX_CHANGES)
        .map(sum)
        .collect()
}

/// `malloc(n + 1)` became `malloc(n)`.
fn shrunk(pair: &Pair<'_>) -> Vec<Loss> {
    let (old, new) = (sizes(&pair.old), sizes(&pair.new));
    let is_in = |all: &[(Span, Bound)], sum: &Bound| all.iter().any(|(_, other)| other == sum);
    let lost = |(span, sum): &(Span, Bound)| {
        let (now, _) = new.iter().find(|(_, now)| {
            !sum.terms.is_empty() && now.terms == sum.terms && now.constant < sum.constant && !is_in(&old, now)
        })?;
        let (before, after) = (pair.old.tokens.quote(span), pair.new.tokens.quote(now));
        let message =
            format!("The allocation shrank from `{before}` to `{after}`. Keep the room for all that is written to it.");
        Some(Loss::new("allocation-shrunk", 787, now.start, message))
    };
    old.iter().filter(|(_, sum)| !is_in(&new, sum)).filter_map(lost).collect()
}

/// The buffer that `buffer[n] = 0` ends, if that starts at this token.
fn terminated<'a>(tokens: &TokenList<'a>, at: usize) -> Option<&'a str> {
    let close = tokens.get(at + 1).filter(|open| open.text == "[")?.partner;
    let value: String = tokens.get(close + 1..)?.iter().take(5).map(|token| token.text).collect();
    (value == "='\\0';"
        || (value.starts_with("=0;")
            && tokens[at + 2].kind != TokenKind::Number
            && tokens[close - 1].kind == TokenKind::Number))
        .then_some(tokens[at].text)
}

/// A string that is still filled is no longer terminated.
fn unterminated(pair: &Pair<'_>) -> Option<Loss> {
    let (old, new) = pair.tokens();
    let (before, after) =
        [old, new].map(|tokens| (0..tokens.len()).filter(move |at| terminated(tokens, *at).is_some())).into();
    let may_terminate =
        |at: &usize| [&WORDS.writes, &WORDS.allocations, &WORDS.reads].iter().any(|it| it.has(new[*at].text));
    if pair.arrived_names.iter().any(may_terminate) || after.count() > 0 {
        return None;
    }
    let at = before.take(MAX_CHANGES).find(|at| {
        let mut filled = pair.old.first_places(old[*at].text).filter(|other| other < at);
        filled.any(|other| old.callee(other).is_some() && pair.stays(other))
    })?;
    let quote = pair.old.tokens.quote(&(at..old[at + 1].partner + 1));
    let message = format!("`{quote}` is no longer set to zero, so the text may have no end. Terminate it again.");
    Some(Loss::new("terminator-removed", 125, pair.place_of(at), message))
}

/// `table[at & 0xff]` became `table[at]`.
fn unmasked(pair: &Pair<'_>) -> Option<Loss> {
    let (old, new) = pair.tokens();
    let fewer = ["&", "%"].into_iter().filter(|mark| pair.lost(mark));
    fewer.flat_map(|mark| pair.old.places(mark)).take(MAX_CHANGES).find_map(|&mask| {
        let open =
            old[mask].inside.filter(|open| *open > 0 && old[*open].text == "[" && (2..20).contains(&(mask - open)))?;
        let bare = old.key(open - 1..mask);
        let is_bare = |tokens: &TokenList<'_>, at: usize| {
            tokens
                .get(at + 1)
                .is_some_and(|next| (at + 2..at + 24).contains(&next.partner) && tokens.key(at..next.partner) == bare)
        };
        let table = old[open - 1].text;
        let now = pair.new.first_places(table).find(|now| is_bare(new, *now))?;
        let was_bare = pair.old.first_places(table).any(|was| is_bare(old, was));
        let is_reduced = pair
            .old
            .values(&(open..mask))
            .iter()
            .any(|value| pair.gained(value) || pair.lost(value) || pair.gained("="));
        let quote = pair.old.tokens.quote(&(open - 1..old[open].partner.max(mask) + 1));
        let message = format!("`{quote}` kept its index in range, and no longer does. Put the mask back.");
        (!was_bare && !is_reduced).then_some(Loss::new("index-unmasked", 125, now, message))
    })
}
