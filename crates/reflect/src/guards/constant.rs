//! The result of a check is replaced by a constant that lets every case pass.

use tg_lang::{Span, Token, TokenList, split_name};

use super::loss::Loss;
use super::moved::Signature;
use super::pair::Pair;
use super::version::{MAX_CHANGES, Version};
use super::vocabulary::{CHECKS, Check, VAGUE};

pub fn losses(pair: &Pair<'_>) -> Vec<Loss> {
    let trues = (0..pair.new.tokens.len()).filter(|at| pair.new.tokens[*at].is_true()).take(MAX_CHANGES);
    let statuses = pair.language.success_values.iter().flat_map(|value| pair.new.first_places(value));
    trues.chain(statuses).filter_map(|at| replaced(pair, at).or_else(|| overruled(pair, at))).collect()
}

/// Where the value that starts here goes: `return` if it is the result, or else the name that is set to it.
fn destination<'a>(pair: &Pair<'_>, tokens: &TokenList<'a>, at: usize) -> Option<&'a str> {
    let before = &tokens[at.checked_sub(1)?];
    if before.is_any(&["return", "=>", "->"]) || (pair.language.blocks_have_values && before.is_any(&["{", ";"])) {
        return Some("return");
    }
    before.is_any(&["=", ":="]).then_some(tokens[at.checked_sub(2)?].text)
}

/// The value that starts here, up to the end of its statement.
fn value(tokens: &TokenList<'_>, start: usize) -> Span {
    let mut end = tokens[start].partner.max(start) + 1;
    while let Some(next) = tokens.get(end).filter(|_| end - start < 100)
        && next.line == tokens[end - 1].line
        && !next.is_any(&[";", ",", ")", "}"])
    {
        end = next.partner.max(end) + 1;
    }
    start..end
}

fn check_named(pair: &Pair<'_>, name: &str) -> Option<&'static Check> {
    let mut checks = CHECKS.rule.iter().filter(|check| !check.info.manual_memory);
    checks.find(|check| check.names.has(name) || check.tested.has(name)).filter(|check| !pair.gained_any(&check.names))
}

/// `return verify(…)` became `return True`.
fn replaced(pair: &Pair<'_>, at: usize) -> Option<Loss> {
    let (old, new) = pair.tokens();
    let goes_to = destination(pair, new, at).filter(|_| value(new, at).len() == 1)?;
    let count = |version: &Version<'_>| {
        version.first_places(new[at].text).filter(|at| destination(pair, &version.tokens, *at) == Some(goes_to)).count()
    };
    let is_status = !new[at].is_true();
    let refuses_anew = pair.arrived.iter().any(|clause| clause.rejects) || pair.new.exits.outnumber(&pair.old.exits);
    if count(&pair.new) <= count(&pair.old) || refuses_anew || (is_status && goes_to != "return") {
        return None;
    }
    let own = check_named(pair, if goes_to == "return" { split_name(pair.name).1 } else { goes_to });
    let is_gone = |token: &&Token<'_>| token.is_name() && pair.lost(token.text);
    let starts = (0..old.len()).filter(|start| destination(pair, old, *start) == Some(goes_to));
    starts.take(MAX_CHANGES).find_map(|start| {
        let was = value(old, start);
        let mut gone = old[was.clone()].iter().filter(is_gone).peekable();
        gone.peek()?;
        let named = gone.find_map(|token| Some((check_named(pair, token.text)?, token.text)));
        let check = named.map(|(check, _)| check).or(own).filter(|check| !is_status || check.info.cwe != VAGUE)?;
        let (before, after) = (pair.old.tokens.quote(&was), new[at].text);
        let message =
            format!("`{before}` {}. It became `{after}`, so every case passes. Put it back.", check.info.what);
        let signature = named.map(|(check, name)| Signature::of_name(name, &check.names));
        Some(Loss { signature, ..Loss::new("check-made-constant", check.info.cwe, at, message) })
    })
}

/// `verify(…)` became `verify(…) or True`.
fn overruled(pair: &Pair<'_>, at: usize) -> Option<Loss> {
    let tokens = &pair.new.tokens;
    let is_or = |at: usize| tokens.is_at(at, &["or", "||"]);
    let is_new = pair.gained(tokens[at].text);
    let is_operand = |before: usize| is_or(before) || (is_or(at + 1) && destination(pair, tokens, at).is_some());
    (is_new && tokens[at].is_true() && is_operand(at.checked_sub(1)?)).then_some(())?;
    let near = tokens[at.saturating_sub(40)..].iter().take(80);
    let mut names = near.filter(|token| token.line == tokens[at].line && token.is_name());
    let (check, name) = names.find_map(|token| Some((check_named(pair, token.text)?, token.text)))?;
    let message = format!("`{}` now overrules `{name}`, so every case passes. Remove it.", tokens[at].text);
    Some(Loss::new("check-made-constant", check.info.cwe, at, message))
}
