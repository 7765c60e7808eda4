//! Finds a value that is no longer escaped, quoted or clamped.

use std::collections::BTreeSet;

use tg_guard::Form;
use tg_lang::{Span, Token, TokenList};

use super::loss::Loss;
use super::moved::Signature;
use super::pair::Pair;
use super::purpose;
use super::vocabulary::{Sanitiser, VAGUE, WORDS};
use crate::rules::{Action, Flow, Hole, Site, Value};

const ADVICE: &str = "Unless something else now makes the value safe, put it back.";

/// The loss, if the sanitiser that the old code names at token `at` is gone while the value that it cleaned is still used.
pub fn no_longer_called(pair: &Pair<'_>, at: usize, rule: &'static Sanitiser) -> Option<Loss> {
    let (old, new) = pair.tokens();
    let call = old.expression_at(at);
    let values = pair.old.values(&match old.arguments(at) {
        Some(arguments) if !arguments.is_empty() => arguments,
        Some(_) => call.clone(),
        None => arguments_beside(pair, at).filter(|_| !rule.info.manual_memory)?,
    });
    // The value is now used as often as before, but for a line that only cleaned it.
    let assigned = call.start.checked_sub(2).filter(|name| old[name + 1].text == "=").map(|name| old[name].text);
    let is_used = |value: &&&str| {
        let now = pair.new.places(value).len();
        let is_reassigned = assigned == Some(**value) && now > 1;
        let fewer = if assigned == Some(**value) { 2 } else { 0 };
        now > 0 && (is_reassigned || now + fewer >= pair.old.places(value).len() || took_its_place(pair, &call, value))
    };
    let value = values.iter().find(is_used)?;
    let is_changed = |now: &usize| pair.new.difference(now.saturating_sub(3)..now + 1, &pair.old) > 0;
    let places = pair.new.first_places(value);
    let changed: Vec<usize> = places.filter(is_changed).collect();
    let is_in_text = rule.for_text.then(|| is_still_in_text(pair, &call)).flatten();
    let is_clamped = rule.info.cwe == 787
        && pair.arrived.iter().any(|new| new.condition.form != Form::Loop && pair.new.uses_any(&new.span, &values));
    let is_checked = pair.arrived.iter().any(|new| {
        purpose::named(&pair.new, new, pair.language)
            .is_some_and(|check| [VAGUE, rule.info.cwe].contains(&check.info.cwe))
    });
    if is_clamped
        || old.owner(at).is_some_and(|owner| rule.not_of.has(owner))
        || old.callee(at).is_some_and(|call| WORDS.logs.has(call) && rule.info.cwe != 79)
        || rule.strings.iter().any(|mark| count(new, mark) > count(old, mark))
        || is_checked
        || pair.gained_any(&rule.replaced_by)
        || (rule.safe_as_argument && is_in_text.is_none() && changed.iter().any(|now| is_own_argument(new, *now)))
        || is_in_text == Some(false)
        || !(pair.mostly_stays(&(call.end..old.len()))
            || pair.mostly_stays(&(call.start.saturating_sub(20)..call.start)))
    {
        return None;
    }
    let (quote, what) = (pair.old.tokens.quote(&call), &rule.info.what);
    let message = format!("`{quote}` {what}. It is gone, and `{value}` is still used. {ADVICE}");
    let place = pair.place_of(call.end);
    let now = changed.into_iter().min_by_key(|now| now.abs_diff(place)).unwrap_or(place);
    Some(Loss::of(&rule.info, now, message).unless_moved(Signature::of_name(old[at].text, &rule.names)))
}

/// Whether what a call cleaned now goes into text without it, or whole to where that text went. `None` if it went
/// into no text.
fn is_still_in_text(pair: &Pair<'_>, call: &Span) -> Option<bool> {
    let ([old, new], end) = (pair.flows, pair.old.tokens[call.end - 1].byte + 1);
    let bytes = |tokens: &TokenList<'_>| Some(tokens.first()?.byte..tokens.last()?.byte + 1);
    let (before, after) = (bytes(&pair.old.tokens)?, bytes(&pair.new.tokens)?);
    let cleaning = old.sites.iter().find(|site| site.action == Action::Call && site.node.end_byte() == end)?;
    let given = || cleaning.arguments.iter().flat_map(|given| given.value.holes()).chain(cleaning.receiver.holes());
    let is_clean = |hole: &Hole| hole.steps.last().is_some_and(|step| step.name == cleaning.name);
    let is_raw = |hole: &Hole| {
        given().any(|given| given.root == hole.root) && hole.steps.iter().all(|step| step.name != cleaning.name)
    };
    let pasted = |flow: &Flow<'_>, bytes: &Span, is_it: &dyn Fn(&Hole) -> bool| {
        let holes = flow.pasted.iter().filter(|hole| is_it(hole) && !flow.is_only_logged(hole));
        holes.filter_map(|hole| hole.spliced).filter(|byte| bytes.contains(byte)).collect::<BTreeSet<_>>().len()
    };
    let takes = |site: &Site<'_>, bytes: &Span, is_it: &dyn Fn(&Value) -> bool| {
        site.action != Action::Build
            && bytes.contains(&site.node.start_byte())
            && site.arguments.first().is_some_and(|first| is_it(&first.value))
    };
    let sinks =
        old.sites.iter().filter(|site| takes(site, &before, &|value| value.0.len() > 1 && value.holes().any(is_clean)));
    let sinks: BTreeSet<&String> = sinks.map(|site| &site.name).collect();
    let is_whole = |value: &Value| value.0.len() == 1 && value.holes().any(is_raw);
    (pasted(old, &before, &is_clean) > 0).then(|| {
        pasted(new, &after, &is_raw) > pasted(old, &before, &is_raw)
            || new.sites.iter().any(|site| sinks.contains(&site.name) && takes(site, &after, &is_whole))
    })
}

fn count(tokens: &TokenList<'_>, string: &str) -> usize {
    tokens.iter().filter(|token| token.text == string).count()
}

/// The loss, if a hand-written sanitiser such as `.replace("<", "&lt;")` is gone.
pub fn no_longer_replaced(pair: &Pair<'_>, rule: &'static Sanitiser) -> Option<Loss> {
    let old = &pair.old.tokens;
    let mark = rule.strings.iter().find(|mark| count(old, mark) > 0 && count(&pair.new.tokens, mark) == 0)?;
    let mut holders = old.iter().filter(|token| token.text == mark).filter_map(|token| token.inside?.checked_sub(1));
    let name = holders.find(|name| rule.given_to.as_ref().is_none_or(|calls| calls.has(old[*name].text)))?;
    let call = old.expression_at(name);
    // In a chain of calls, the value stands at the start of the line.
    let line = (0..call.start).rev().take(60).take_while(|at| old[*at].line == old[name].line).last();
    let calls_another = pair.arrived_names.iter().any(|at| pair.new.tokens.is_call(*at));
    let is_used = pair.old.values(&(line.unwrap_or(call.start)..call.end)).iter().any(|value| pair.new.has(value));
    let message =
        format!("`{}` {}. It is gone, and the value is still used. {ADVICE}", old.quote(&call), rule.info.what);
    let loss =
        Loss::of(&rule.info, pair.place_of(call.end), message).unless_moved(Signature::of_name(mark, &rule.names));
    (is_used && !calls_another && !pair.gained_any(&rule.replaced_by)).then_some(loss)
}

/// The arguments of the call to which a sanitiser is passed, as in `map(escape, rows)` or `autoescape=True`.
fn arguments_beside(pair: &Pair<'_>, at: usize) -> Option<Span> {
    let tokens = &pair.old.tokens;
    let open = tokens[at].inside?;
    let is_variable = pair
        .old
        .first_places(tokens[at].text)
        .any(|other| tokens.callee(other).is_none_or(|call| pair.name.ends_with(call)));
    let is_off = tokens[at..].iter().take(3).any(Token::is_false);
    (!is_variable && !is_off && pair.stays(open.checked_sub(1)?))
        .then_some(open + 1..tokens[open].partner.max(open + 1))
}

/// Whether the value now stands where the call stood.
fn took_its_place(pair: &Pair<'_>, call: &Span, value: &str) -> bool {
    let Some(lead) = call.start.checked_sub(4).and_then(|lead| pair.now_at(lead)) else { return false };
    let mut next = pair.new.tokens[lead + 4..].iter().take(5).take_while(|token| !token.is_any(&["(", ",", ";"]));
    next.any(|token| token.text == value)
}

/// Whether a value is an item of a list, or a later argument of a call that does not paste it into text.
fn is_own_argument(tokens: &TokenList<'_>, at: usize) -> bool {
    let Some(open) = tokens[at].inside.filter(|open| *open > 0) else { return false };
    let before = &tokens[open - 1];
    let is_item =
        tokens[at - 1].is_any(&[",", "[", "("]) && tokens.get(at + 1).is_some_and(|next| next.is_any(&[",", "]", ")"]));
    let is_first = open + 1 == at && tokens.callee(at).is_some();
    let is_parameter = open > 1 && tokens[open - 2].starts_definition();
    is_item && !is_first && !is_parameter && !before.is_any(&["%", "!"]) && !WORDS.formats.has(before.text)
}
