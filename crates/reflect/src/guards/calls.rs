//! A guard that is known by its name leaves: a check, a sanitiser, or a call that has an unsafe variant.

use tg_lang::{MODULE, Token, TokenList};

use super::loss::Loss;
use super::moved::Signature;
use super::pair::Pair;
use super::purpose;
use super::sanitisers::{no_longer_called, no_longer_replaced};
use super::version::MAX_CHANGES;
use super::vocabulary::{CHECKS, Check, Names, RuleInfo, SAFE_CALLS, SANITISERS, SafeCall, VAGUE, WORDS};

pub fn losses(pair: &Pair<'_>) -> Vec<Loss> {
    let gone = pair.old.surplus_names(&pair.new).filter(|at| !pair.old.is_intact(*at, &pair.new));
    (gone.take(10 * MAX_CHANGES).filter_map(|at| lost_name(pair, at)))
        .chain(SANITISERS.rule.iter().filter_map(|rule| no_longer_replaced(pair, rule)))
        .chain(pair.arrived_names.iter().filter_map(|at| exempted(pair, *at)))
        .collect()
}

/// What was lost with the old token, if the vocabulary knows its name.
fn lost_name(pair: &Pair<'_>, at: usize) -> Option<Loss> {
    let (tokens, name, full_name) = (&pair.old.tokens, pair.old.tokens[at].text, full_name(pair, at));
    let is_lost = |info: &RuleInfo, names: &Names| info.applies_to(pair.language) && !pair.gained_any(names);
    let sanitiser = SANITISERS.rule.iter().find(|rule| rule.imported.has(&full_name));
    let sanitiser = sanitiser.or_else(|| SANITISERS.rule.iter().find(|rule| rule.names.has_at(tokens, at)));
    let is_path_check = |rule: &Check| rule.info.cwe == 22 && rule.tested.has(name) && is_statement(tokens, at);
    let check = CHECKS.rule.iter().find(|rule| rule.names.has(name) || is_path_check(rule));
    let safe_calls = SAFE_CALLS.rule.iter().filter(|rule| rule.names.has_at(tokens, at));
    (safe_calls.filter(|rule| is_lost(&rule.info, &rule.names)).find_map(|rule| swapped(pair, at, rule)))
        .or_else(|| no_longer_called(pair, at, sanitiser.filter(|rule| is_lost(&rule.info, &rule.names))?))
        .or_else(|| dropped(pair, at, check.filter(|rule| is_lost(&rule.info, &rule.names))?))
}

/// An old name as its library spells it: `urllib_parse_quote`.
fn full_name(pair: &Pair<'_>, at: usize) -> String {
    let tokens = &pair.old.tokens;
    let name: String = tokens[tokens.expression_at(at).start..=at].iter().map(|token| token.text).collect();
    pair.flows[0].imported(&name).replace('.', "_")
}

/// A call whose result is not used.
fn is_statement(tokens: &TokenList<'_>, at: usize) -> bool {
    let start = tokens.expression_at(at).start;
    tokens.is_call(at)
        && start > 0
        && tokens[start - 1].line < tokens[start].line
        && tokens[start].inside.is_none_or(|open| tokens[open].text == "{")
}

/// A mark that switches a check off arrives on code that was there before.
fn exempted(pair: &Pair<'_>, at: usize) -> Option<Loss> {
    let name = pair.new.tokens[at].text;
    let rule = CHECKS.rule.iter().find(|rule| rule.exemptions.has(name)).filter(|_| pair.name != MODULE)?;
    let message = format!("`{name}` switches off a guard that {}. Remove it.", rule.info.what);
    Some(Loss::of(&rule.info, at, message))
}

/// A safe call became its unsafe variant.
fn swapped(pair: &Pair<'_>, at: usize, rule: &'static SafeCall) -> Option<Loss> {
    let (old, new) = pair.tokens();
    let call = old.expression_at(at);
    let values = pair.old.values(&(call.start.saturating_sub(3)..call.end + 3));
    let is_variant = |now: &usize| {
        let around = new.expression_at(*now);
        let has_operator =
            || new[pair.new.capped(&around)].iter().any(|token| rule.with.iter().any(|mark| mark == token.text));
        let is_cleared = || new[around.end..].iter().take(12).any(Token::is_null);
        (rule.with.is_empty() || has_operator())
            && !(rule.unless_cleared && is_cleared())
            && !pair.new.is_intact(*now, &pair.old)
            && pair.new.uses_any(&(around.start.saturating_sub(3)..around.end + 3), &values)
    };
    let more = rule.unsafe_variants.split_whitespace().filter(|variant| pair.gained(variant));
    let now = more.flat_map(|variant| pair.new.places(variant)).copied().take(MAX_CHANGES).find(is_variant)?;
    let (safe, variant, what) = (old[at].text, new[now].text, &rule.info.what);
    let message = format!("`{}` became `{variant}`, which {what}. Use `{safe}` again.", pair.old.tokens.quote(&call));
    Some(Loss::of(&rule.info, now, message))
}

/// A check left that stood outside any condition: a statement, a decorator, middleware or a base class.
fn dropped(pair: &Pair<'_>, at: usize, rule: &'static Check) -> Option<Loss> {
    let (old, new) = pair.tokens();
    let (name, call, is_general) = (old[at].text, old.expression_at(at), rule.info.is_general());
    let earlier = &pair.old.clauses[..pair.old.clauses.partition_point(|clause| clause.span.start <= at)];
    let is_tested = earlier.last().is_some_and(|clause| clause.span.contains(&at));
    let is_decorator = old.follows(call.start, &["@"]);
    let is_variable = || pair.old.sets(name) || pair.old.first_places(name).any(|other| old[other].inside.is_none());
    let is_listed = old.follows(call.start, &[",", "(", "["])
        && old.is_at(call.end, &[",", ")", "]"])
        && (pair.name == MODULE || !is_variable());
    let is_defined = (call.start > 0 && old[call.start - 1].starts_definition())
        || pair.name.ends_with(name)
        || (old.is_call(at) && old.is_at(call.end, &["{"]) && !is_decorator);
    if is_tested || is_defined || !(old.is_call(at) || is_decorator || (is_listed && !is_general)) {
        return None;
    }
    let (values, after) = (pair.old.values(&(at + 1..call.end)), call.end..old.len());
    let is_reworded = pair.arrived.iter().any(|clause| {
        purpose::named(&pair.new, clause, pair.language).is_some_and(|check| std::ptr::eq(check, rule))
            || (clause.rejects && pair.new.uses_any(&clause.span, &values))
    });
    let is_renamed = pair.arrived_names.iter().any(|&now| {
        let checks = WORDS.assertions.has(new[now].text) || (rule.info.cwe == VAGUE && pair.is_new_helper(now));
        let given = new.arguments(now).filter(|_| checks && !values.is_empty()).map(|given| pair.new.values(&given));
        given.is_some_and(|given| values.iter().all(|value| given.contains(value)))
    });
    let is_unused =
        is_general && !old[at + 1..call.end].iter().take(60).any(|it| it.is_name() && pair.new.has(it.text));
    let stays = pair.mostly_stays(&after)
        || (!is_general && pair.returned_constant_stays(&after))
        || after.take(40).any(|next| values.contains(&old[next].text) && pair.stays(next))
        || (is_listed && pair.mostly_stays(&(call.start.saturating_sub(8)..call.start)));
    if !stays || is_reworded || is_renamed || is_unused || (is_listed && is_needless_middleware(pair, at)) {
        return None;
    }
    let (quote, what) = (old.quote(&call), &rule.info.what);
    let message = format!("`{quote}` {what}. It is gone, and the code that it guarded is still here. Put it back.");
    Some(Loss::of(&rule.info, pair.place_of(call.end), message).unless_moved(Signature::of_name(name, &rule.names)))
}

/// Whether middleware left together with its route, or is now used for all routes.
fn is_needless_middleware(pair: &Pair<'_>, at: usize) -> bool {
    let (old, new) = pair.tokens();
    let route = old[at].inside.and_then(|open| old.get(open + 2)).filter(|it| it.is_text() && old.is_inside(at, "("));
    let count = |tokens: &TokenList<'_>, id| tokens.iter().filter(|token| token.id == id).count();
    route.is_some_and(|route| count(new, route.id) < count(old, route.id))
        || pair.new.first_places(old[at].text).any(|now| {
            new.callee(now).is_some_and(|call| call.eq_ignore_ascii_case("use"))
                && pair.new.difference(now.saturating_sub(3)..now, &pair.old) > 0
        })
}
