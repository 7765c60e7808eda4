//! The result of a check is replaced by a constant that lets every case pass.

use tg_lang::{Language, split_name};

use super::clause::EXITS;
use super::loss::Loss;
use super::moved::Trace;
use super::pair::{MAX_CHANGES, Pair, Version, arrives};
use super::tokens::{Sort, Span, Token};
use super::vocabulary::{CHECKS, Check};

const TRUE: &[&str] = &["True", "true", "TRUE"];

pub fn losses(pair: &Pair<'_>) -> Vec<Loss> {
    let statuses: &[&str] = match pair.language {
        Language::C => &["0", "1"],
        Language::Go => &["nil"],
        _ => &["1"],
    };
    let places = TRUE.iter().chain(statuses).flat_map(|word| pair.new.places(word).iter().take(MAX_CHANGES));
    places.filter_map(|at| replaced(pair, *at).or_else(|| overruled(pair, *at))).collect()
}

/// What takes the value that starts here: `return`, an arrow, or the name that is set.
fn taker<'a>(pair: &Pair<'_>, tokens: &[Token<'a>], at: usize) -> Option<&'a str> {
    let before = &tokens[at.checked_sub(1)?];
    if before.is_any(&["return", "=>", "->"]) || (pair.language == Language::Rust && before.is_any(&["{", ";"])) {
        return Some("return");
    }
    before.is_any(&["=", ":="]).then_some(tokens[at.checked_sub(2)?].text)
}

/// Up to the end of its statement.
fn value(tokens: &[Token<'_>], start: usize) -> Span {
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
    let mut checks = CHECKS.rule.iter().filter(|check| !check.about.only_c);
    checks.find(|check| check.names.has(name) || check.tested.has(name)).filter(|check| !arrives(pair, &check.names))
}

fn replaced(pair: &Pair<'_>, at: usize) -> Option<Loss> {
    let (old, new) = (pair.old.tokens(), pair.new.tokens());
    let taken_by = taker(pair, new, at).filter(|_| value(new, at).len() == 1)?;
    let count = |version: &Version<'_>| {
        let places = version.places(new[at].text).iter().take(MAX_CHANGES);
        places.filter(|at| taker(pair, version.tokens(), **at) == Some(taken_by)).count()
    };
    let is_status = !new[at].is_any(TRUE);
    let refuses_anew = pair.arrived().iter().any(|clause| clause.rejects)
        || EXITS.iter().any(|exit| pair.new.places(exit).len() > pair.old.places(exit).len());
    if count(&pair.new) <= count(&pair.old) || refuses_anew || (is_status && taken_by != "return") {
        return None;
    }
    let own = check_named(pair, if taken_by == "return" { split_name(pair.name).1 } else { taken_by });
    let is_gone = |token: &&Token<'_>| {
        token.sort == Sort::Name && pair.new.places(token.text).len() < pair.old.places(token.text).len()
    };
    let starts = (0..old.len()).filter(|start| taker(pair, old, *start) == Some(taken_by));
    starts.take(MAX_CHANGES).find_map(|start| {
        let was = value(old, start);
        let mut gone = old[was.clone()].iter().filter(is_gone).peekable();
        gone.peek()?;
        let named = gone.find_map(|token| Some((check_named(pair, token.text)?, token.text)));
        let check = named.map(|(check, _)| check).or(own).filter(|check| !is_status || check.about.cwe != 20)?;
        let (before, after) = (pair.old.body.quote(&was), new[at].text);
        Some(Loss {
            rule: "check-made-constant",
            cwe: check.about.cwe,
            at,
            message: format!(
                "`{before}` {}. It became `{after}`, so every case passes. Put it back.",
                check.about.what
            ),
            trace: named.map(|(check, name)| Trace::of_name(name, &check.names)),
        })
    })
}

/// `verify(…)` became `verify(…) or True`.
fn overruled(pair: &Pair<'_>, at: usize) -> Option<Loss> {
    let tokens = pair.new.tokens();
    let is_or = |at: usize| tokens.get(at).is_some_and(|token| token.is_any(&["or", "||"]));
    let is_new = pair.new.places(tokens[at].text).len() > pair.old.places(tokens[at].text).len();
    let is_operand = |before: usize| is_or(before) || (is_or(at + 1) && taker(pair, tokens, at).is_some());
    (is_new && tokens[at].is_any(TRUE) && is_operand(at.checked_sub(1)?)).then_some(())?;
    let near = tokens[at.saturating_sub(40)..].iter().take(80);
    let mut names = near.filter(|token| token.line == tokens[at].line && token.sort == Sort::Name);
    let (check, name) = names.find_map(|token| Some((check_named(pair, token.text)?, token.text)))?;
    let message = format!("`{}` now overrules `{name}`, so every case passes. Remove it.", tokens[at].text);
    Some(Loss { rule: "check-made-constant", cwe: check.about.cwe, at, message, trace: None })
}
