//! A cast that widened arithmetic leaves, or a size's type becomes narrow or signed.

use tg_lang::Language;

use super::loss::Loss;
use super::pair::{MAX_CHANGES, Pair};
use super::tokens::{Sort, Span, Token};
use super::vocabulary::WORDS;

const ARITHMETIC: &[&str] = &["*", "<<", "+", "*=", "+="];

pub fn losses(pair: &Pair<'_>) -> Vec<Loss> {
    if matches!(pair.language, Language::Python | Language::JavaScript) {
        return Vec::new();
    }
    let old = pair.old.tokens();
    let is_fewer = |at: &usize| pair.old.places(old[*at].text).len() > pair.new.places(old[*at].text).len();
    let wide = (0..old.len()).filter(is_fewer).filter(|at| is_wide(&old[*at])).take(MAX_CHANGES);
    wide.filter_map(|at| lost(pair, at)).collect()
}

fn is_wide(token: &Token<'_>) -> bool {
    token.sort != Sort::Number && WORDS.wide_types.has(token.text)
}

fn lost(pair: &Pair<'_>, wide: usize) -> Option<Loss> {
    let old = pair.old.tokens();
    let is_suffix = wide > 1 && old[wide - 1].text == "as";
    let value =
        if is_suffix { wide - 2 } else { (wide + 1..old.len()).take(5).find(|at| old[*at].sort == Sort::Name)? };
    let name = old[value].text;
    let (at, what) = if is_suffix || old[wide].is_cast || old[wide + 1].text == "(" {
        (uncast(pair, value)?, "widened this arithmetic, which can now overflow")
    } else {
        old[wide + 1..value].iter().all(|token| token.sort == Sort::Type).then_some(())?;
        (retyped(pair, name)?, "held any size, and the new type can overflow or turn negative")
    };
    let is_tested = |span: &Span| pair.new.tokens()[span.clone()].iter().any(|token| token.text == name);
    let shown = if is_suffix { value..wide + 1 } else { wide - usize::from(old[wide].is_cast && wide > 0)..value + 1 };
    let message = format!("`{}` {what}. Use the wide type again.", pair.old.body.quote(&shown));
    let is_bounded = pair.arrived().iter().any(|clause| is_tested(&clause.span));
    (!is_bounded).then_some(Loss { rule: "arithmetic-narrowed", cwe: 190, at, message, trace: None })
}

/// The operator that is next applied to a value.
fn operator(tokens: &[Token<'_>], value: usize) -> Option<usize> {
    let mut after = (value + 1..tokens.len()).take(8).take_while(|at| !tokens[*at].is_any(&[";", ","]));
    after.find(|at| tokens[*at].is_any(ARITHMETIC))
}

/// Where the same arithmetic is now done with no wide operand.
fn uncast(pair: &Pair<'_>, value: usize) -> Option<usize> {
    let (old, new) = (pair.old.tokens(), pair.new.tokens());
    let sign = old[operator(old, value)?].text;
    let mut places = pair.new.places(old[value].text).iter().copied().take(50);
    let is_declared_wide = |now: usize| {
        (now > 0 && is_wide(&new[now - 1]))
            || (new.get(now + 1).is_some_and(|next| next.text == ":") && new.get(now + 2).is_some_and(is_wide))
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
    let is_narrow = |tokens: &[Token<'_>], at: usize| {
        at > 0 && WORDS.narrow_types.has(tokens[at - 1].text) && !is_wide(&tokens[at.saturating_sub(2)])
    };
    let was_narrow = pair.old.places(name).iter().take(50).any(|was| is_narrow(pair.old.tokens(), *was));
    let now = pair.new.places(name).iter().copied().take(50).find(|now| is_narrow(pair.new.tokens(), *now));
    now.filter(|_| !was_narrow && WORDS.sizes.has(name))
}
