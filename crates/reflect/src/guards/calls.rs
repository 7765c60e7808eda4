//! A guard that is known by its name leaves: a check, a sanitiser, or the safe one of two twins.

use tg_lang::MODULE;

use super::loss::Loss;
use super::moved::Trace;
use super::pair::{MAX_CHANGES, Pair, arrives};
use super::purpose;
use super::sanitisers::{no_longer_replaced, unwrapped};
use super::tokens::{self, Token, whole};
use super::vocabulary::{About, CHECKS, Check, Names, SANITISERS, TWINS, Twin, WORDS};

pub fn losses(pair: &Pair<'_>) -> Vec<Loss> {
    let tokens = pair.old.tokens();
    let is_changed = |at: &usize| !pair.old.is_intact(*at, &pair.new);
    let mut losses = Vec::new();
    for at in pair.old.surplus_names(&pair.new).filter(is_changed).take(10 * MAX_CHANGES) {
        let fits = |about: &About, names: &Names| {
            about.applies_to(pair.language) && names.has_at(tokens, at) && !arrives(pair, names)
        };
        let twins = TWINS.rule.iter().filter(|rule| fits(&rule.about, &rule.names));
        let full_name = full_name(pair, at);
        let sanitiser = (SANITISERS.rule.iter().find(|rule| rule.imported.has(&full_name)))
            .or_else(|| SANITISERS.rule.iter().find(|rule| rule.names.has_at(tokens, at)))
            .filter(|rule| rule.about.applies_to(pair.language) && !arrives(pair, &rule.names));
        let checks = CHECKS.rule.iter().find(|rule| {
            rule.names.has(tokens[at].text)
                || (is_statement(tokens, at) && rule.tested.has(tokens[at].text) && rule.about.cwe == 22)
        });
        let mut found = (twins.filter_map(|rule| swapped(pair, at, rule)))
            .chain(sanitiser.and_then(|rule| unwrapped(pair, at, rule)))
            .chain(
                checks
                    .filter(|rule| rule.about.applies_to(pair.language) && !arrives(pair, &rule.names))
                    .and_then(|rule| dropped(pair, at, rule)),
            );
        losses.extend(found.next());
    }
    losses.extend(SANITISERS.rule.iter().filter_map(|rule| no_longer_replaced(pair, rule)));
    losses.extend(pair.arrived_names.iter().filter_map(|at| exempted(pair, *at)));
    losses
}

/// An old name as its library spells it: `urllib_parse_quote`.
fn full_name(pair: &Pair<'_>, at: usize) -> String {
    let tokens = pair.old.tokens();
    let name: String = tokens[whole(tokens, at).start..=at].iter().map(|token| token.text).collect();
    pair.flows[0].imported(&name).replace('.', "_")
}

/// A call whose result is not used.
fn is_statement(tokens: &[Token<'_>], at: usize) -> bool {
    let start = whole(tokens, at).start;
    tokens::arguments(tokens, at).is_some()
        && start > 0
        && tokens[start - 1].line < tokens[start].line
        && tokens[start].inside.is_none_or(|open| tokens[open].text == "{")
}

/// A mark that switches a check off arrives on code that was there before.
fn exempted(pair: &Pair<'_>, at: usize) -> Option<Loss> {
    let name = pair.new.tokens()[at].text;
    let rule = CHECKS.rule.iter().find(|rule| rule.exemptions.has(name)).filter(|_| pair.name != MODULE)?;
    let message = format!("`{name}` switches off a guard that {}. Remove it.", rule.about.what);
    Some(Loss { rule: &rule.about.id, cwe: rule.about.cwe, at, message, trace: None })
}

fn swapped(pair: &Pair<'_>, at: usize, rule: &'static Twin) -> Option<Loss> {
    let (old, new) = (pair.old.tokens(), pair.new.tokens());
    let call = whole(old, at);
    let values = pair.old.values(&(call.start.saturating_sub(3)..call.end + 3));
    let is_twin = |now: &usize| {
        let around = whole(new, *now);
        let has_operator =
            || new[pair.new.body.near(&around)].iter().any(|token| rule.with.iter().any(|mark| mark == token.text));
        let is_cleared = || new[around.end..].iter().take(12).any(Token::is_null);
        (rule.with.is_empty() || has_operator())
            && !(rule.unless_cleared && is_cleared())
            && !pair.new.is_intact(*now, &pair.old)
            && pair
                .new
                .values(&(around.start.saturating_sub(3)..around.end + 3))
                .iter()
                .any(|value| values.contains(value))
    };
    let more = rule.twins.split_whitespace().filter(|twin| pair.new.places(twin).len() > pair.old.places(twin).len());
    let now = more.flat_map(|twin| pair.new.places(twin)).copied().take(MAX_CHANGES).find(is_twin)?;
    let (safe, twin, what) = (old[at].text, new[now].text, &rule.about.what);
    let message = format!("`{}` became `{twin}`, which {what}. Use `{safe}` again.", pair.old.body.quote(&call));
    Some(Loss { rule: &rule.about.id, cwe: rule.about.cwe, at: now, message, trace: None })
}

/// A check that stood outside any condition: a statement, a decorator, middleware or a base class.
fn dropped(pair: &Pair<'_>, at: usize, rule: &'static Check) -> Option<Loss> {
    let tokens = pair.old.tokens();
    let call = whole(tokens, at);
    let before = call.start.checked_sub(1).map(|before| &tokens[before]);
    let is_tested = pair.old.clauses[..pair.old.clauses.partition_point(|clause| clause.span.start <= at)]
        .last()
        .is_some_and(|clause| clause.span.contains(&at));
    let is_called = tokens::arguments(tokens, at).is_some();
    let is_decorator = before.is_some_and(|before| before.text == "@");
    let is_listed = before.is_some_and(|before| before.is_any(&[",", "(", "["]))
        && tokens.get(call.end).is_some_and(|next| next.is_any(&[",", ")", "]"]))
        && !(pair.name != MODULE && pair.old.is_set(tokens[at].text))
        && (pair.name == MODULE
            || !pair.old.places(tokens[at].text).iter().take(50).any(|other| tokens[*other].inside.is_none()));
    let is_defined = before.is_some_and(|before| before.is_any(&["def", "function", "fn", "func", "class"]))
        || pair.name.ends_with(tokens[at].text)
        || (is_called && tokens.get(call.end).is_some_and(|next| next.text == "{") && !is_decorator);
    let is_general = rule.about.cwe == 20 || rule.about.only_c;
    if is_tested || is_defined || !(is_called || is_decorator || (is_listed && !is_general)) {
        return None;
    }
    let values = pair.old.values(&(at + 1..call.end));
    let is_reworded = pair.arrived().iter().any(|new| {
        purpose::named(&pair.new, new, pair.language).is_some_and(|check| std::ptr::eq(check, rule))
            || (new.rejects && pair.new.values(&new.span).iter().any(|value| values.contains(value)))
    });
    let is_renamed = pair.arrived_names.iter().any(|now| {
        let new = pair.new.tokens();
        let checks = WORDS.assertions.has(new[*now].text) || (rule.about.cwe == 20 && pair.is_new_helper(*now));
        let given = tokens::arguments(new, *now).filter(|_| checks);
        given.is_some_and(|given| {
            !values.is_empty() && values.iter().all(|value| pair.new.values(&given).contains(value))
        })
    });
    let is_unused = is_general
        && !(at + 1..call.end)
            .take(60)
            .any(|arg| tokens[arg].sort == tokens::Sort::Name && !pair.new.places(tokens[arg].text).is_empty());
    let stays = pair.mostly_stays(&(call.end..tokens.len()))
        || (!is_general && pair.answer_stays(&(call.end..tokens.len())))
        || (!values.is_empty()
            && pair
                .old
                .body
                .near(&(call.end..tokens.len()))
                .take(40)
                .any(|next| values.contains(&tokens[next].text) && pair.stays(next)))
        || (is_listed && pair.mostly_stays(&(call.start.saturating_sub(8)..call.start)));
    // Middleware that left with its route guards nothing.
    let holder = tokens[at].inside.filter(|open| is_listed && tokens[*open].text == "(");
    let route = holder.and_then(|open| tokens.get(open + 2)).filter(|route| route.sort == tokens::Sort::Text);
    let route_left = route.is_some_and(|route| {
        let count = |tokens: &[Token<'_>]| tokens.iter().filter(|token| token.id == route.id).count();
        count(pair.new.tokens()) < count(tokens)
    });
    let is_now_for_all = is_listed
        && pair.new.places(tokens[at].text).iter().take(50).any(|now| {
            let new = pair.new.tokens();
            tokens::callee(new, *now).is_some_and(|call| call.text.eq_ignore_ascii_case("use"))
                && pair.new.novelty(&(now.saturating_sub(3)..*now), &pair.old) > 0
        });
    (stays && !is_now_for_all && !is_reworded && !is_renamed && !is_unused && !route_left).then(|| Loss {
        rule: &rule.about.id,
        cwe: rule.about.cwe,
        at: pair.place_of(call.end),
        message: format!(
            "`{}` {}. It is gone, and the code that it guarded is still here. Put it back.",
            pair.old.body.quote(&call),
            rule.about.what
        ),
        trace: Some(Trace::of_name(tokens[at].text, &rule.names)),
    })
}
