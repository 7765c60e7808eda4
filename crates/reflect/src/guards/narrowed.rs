//! A cast that widened arithmetic leaves, or a size's type becomes narrow or signed.

use tg_lang::{Span, Token, TokenKind, TokenList};

use super::loss::Loss;
use super::pair::Pair;
use super::version::MAX_CHANGES;
use super::vocabulary::WORDS;

const ARITHMETIC: &[&str] = &["*", "<<", "+", "*=", "+="];

pub fn losses(pair: &Pair<'_>) -> Vec<Loss> {
    if !pair.language.integers_overflow {
        return Vec::new();
    }
    let old = &pair.old.tokens;

    let wide = (0..old.len()).filter(|at| pair.lost(old[*at].text) && is_wide(&old[*at])).take(MAX_CHANGES);
    wide.filter_map(|at| lost(pair, at)).collect()
}

fn is_wide(token: &Token<'_>) -> bool {
    token.kind != TokenKind::Number && WORDS.wide_types.has(token.text)
}

/// What was lost with the wide type that the old token names.
fn lost(pair: &Pair<'_>, wide: usize) -> Option<Loss> {
    let old = &pair.old.tokens;
    let is_suffix = wide > 1 && old[wide - 1].text == "as";
    let value = if is_suffix { wide - 2 } else { (wide + 1..old.len()).take(5).find(|at| old[*at].is_name())? };
    let name = old[value].text;
    let (at, what) = if is_suffix || old[wide].is_cast || old[wide + 1].text == "(" {
        (uncast(pair, value)?, "widened this arithmetic, which can now overflow")
    } else {
        old[wide + 1..value].iter().all(|token| token.kind == TokenKind::Type).then_some(())?;
        (retyped(pair, name)?, "held any size, and the new type can overflow or turn negative")
    };
    let is_tested = |span: &Span| pair.new.tokens[span.clone()].iter().any(|token| token.text == name);
    let shown = if is_suffix { value..wide + 1 } else { wide - usize::from(old[wide].is_cast && wide > 0)..value + 1 };
    let message = format!("`{}` {what}. Use the wide type again.", pair.old.tokens.quote(&shown));
    let is_bounded = pair.arrived.iter().any(|clause| is_tested(&clause.span));
    (!is_bounded).then_some(Loss::new("arithmetic-narrowed", 190, at, message))
}

/// The operator that is next applied to a value.
fn operator(tokens: &TokenList<'_>, value: usize) -> Option<usize> {
    let mut after = (value + 1..tokens.len()).take(8).take_while(|at| !tokens[*at].is_any(&[";", ","]));
    after.find(|at| tokens[*at].is_any(ARITHMETIC))
}

/// Where the same arithmetic is now done with no wide operand.
fn uncast(pair: &Pair<'_>, value: usize) -> Option<usize> {
    let (old, new) = pair.tokens();
    let sign = old[operator(old, value)?].text;
    let mut places = pair.new.first_places(old[value].text);
    let is_declared_wide = |now: usize| {
        (now > 0 && is_wide(&new[now - 1])) || (new.is_at(now + 1, &[":"]) && new.get(now + 2).is_some_and(is_wide))
    };
    if places.clone().any(is_declared_wide) {
        return None;
    }
    places.find(|&now| {
        operator(new, now).is_some_and(|at| {
            new[at].text == sign
                && !new[now.saturating_sub(6)..new.len().min(at + 3)]
                    .iter()
                    .any(|token| is_wide(token) && token.line == new[now].line)
                && !pair.new.is_intact(now, &pair.old)
        })
    })
}

/// Where a size is now declared with a narrow type.
fn retyped(pair: &Pair<'_>, name: &str) -> Option<usize> {
    let is_narrow = |tokens: &TokenList<'_>, at: usize| {
        at > 0 && WORDS.narrow_types.has(tokens[at - 1].text) && !is_wide(&tokens[at.saturating_sub(2)])
    };
    let was_narrow = pair.old.first_places(name).any(|was| is_narrow(&pair.old.tokens, was));
    let now = pair.new.first_places(name).find(|now| is_narrow(&pair.new.tokens, *now));
    now.filter(|_| !was_narrow && WORDS.sizes.has(name))
}
