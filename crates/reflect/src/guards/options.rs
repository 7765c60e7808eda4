//! An option that makes a call safe is dropped or switched off, and the call stays.

use tg_lang::TokenList;

use super::loss::Loss;
use super::moved::Signature;
use super::pair::Pair;
use super::vocabulary::{OPTIONS, Setting};

/// Where the option is set to a safe value: `name=value`, `name: value` or `"name": value`.
fn places(tokens: &TokenList<'_>, rule: &Setting) -> Vec<usize> {
    let sets = |at: &usize| {
        let mut rest = tokens[at + 1..].iter().take(4).filter(|token| !token.is_any(&["\"", "'"]));
        let is_text = tokens[*at].is_text();
        rest.next().is_some_and(|mark| mark.is_any(&["=", ":"]) || (is_text && mark.is_any(&[",", "]"])))
            && rule.names.has(tokens[*at].text)
            && rest
                .next()
                .is_some_and(|value| rule.values.as_ref().map_or(!value.is_null(), |safe| safe.has(value.text)))
    };
    (0..tokens.len()).filter(|at| tokens[*at].inside.is_some()).filter(sets).collect()
}

pub fn losses(pair: &Pair<'_>) -> Vec<Loss> {
    let tokens = &pair.old.tokens;
    let lost = |rule: &'static Setting| {
        let before = places(tokens, rule);
        if before.len() <= places(&pair.new.tokens, rule).len() || (rule.values.is_none() && !pair.only_loses()) {
            return None;
        }
        // The name before the brackets: the call, or the variable that holds the options.
        let holder = |at: usize| {
            let mut leading = (0..tokens[at].inside?).rev().take(8);
            leading.find(|name| tokens[*name].is_name())
        };
        let staying = |at: usize| {
            let own = holder(at)?;
            let is_for_all = rule.values.is_none() && pair.mostly_stays(&(at..usize::MAX));
            Some(own).filter(|own| !pair.lost(tokens[*own].text) || is_for_all)
        };
        let (at, holder) = before
            .into_iter()
            .filter_map(|at| Some((at, staying(at)?)))
            .max_by_key(|(at, _)| pair.old.difference(at.saturating_sub(3)..at + 3, &pair.new))?;
        let message = format!("The option `{}` {}. It is gone or off. Put it back.", tokens[at].text, rule.info.what);
        let signature = Signature::of_name(tokens[at].text, &rule.names);
        Some(Loss::of(&rule.info, pair.place_of(holder), message).unless_moved(signature))
    };
    OPTIONS.rule.iter().filter_map(lost).collect()
}
