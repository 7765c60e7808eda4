//! An option that makes a call safe is dropped or switched off, and the call stays.

use super::loss::Loss;
use super::moved::Trace;
use super::pair::Pair;
use super::tokens::Token;
use super::vocabulary::{OPTIONS, Setting};

/// Where the option is set to a safe value: `name=value`, `name: value` or `"name": value`.
fn places(tokens: &[Token<'_>], rule: &Setting) -> Vec<usize> {
    let sets = |at: &usize| {
        let mut rest = tokens[at + 1..].iter().take(4).filter(|token| !token.is_any(&["\"", "'"]));
        rest.next().is_some_and(|mark| mark.is_any(&["=", ":"]))
            && rest.next().is_some_and(|value| rule.values.has(value.text))
            && rule.names.has(tokens[*at].text)
    };
    (0..tokens.len()).filter(|at| tokens[*at].inside.is_some()).filter(sets).collect()
}

pub fn losses(pair: &Pair<'_>) -> Vec<Loss> {
    let tokens = pair.old.tokens();
    let lost = |rule: &'static Setting| {
        let before = places(tokens, rule);
        if before.is_empty() || !places(pair.new.tokens(), rule).is_empty() {
            return None;
        }
        // The name before the brackets: the call, or the variable that holds the options.
        let holder = |at: usize| {
            let mut leading = (0..tokens[at].inside?).rev().take(8);
            leading.find(|name| tokens[*name].sort == super::tokens::Sort::Name)
        };
        let stays =
            |name: &usize| pair.new.places(tokens[*name].text).len() >= pair.old.places(tokens[*name].text).len();
        let (at, holder) = before.into_iter().find_map(|at| Some((at, holder(at).filter(stays)?)))?;
        Some(Loss {
            rule: &rule.about.id,
            cwe: rule.about.cwe,
            at: pair.place_of(holder),
            message: format!("The option `{}` {}. It is gone or off. Put it back.", tokens[at].text, rule.about.what),
            trace: Some(Trace::of_name(tokens[at].text, &rule.names)),
        })
    };
    OPTIONS.rule.iter().filter_map(lost).collect()
}
