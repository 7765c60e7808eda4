//! What an old clause was for, if it was a guard and what it guarded is still there.

use super::body::Form;
use super::clause::{Clause, Test};
use super::pair::{Pair, Version};
use super::tokens::{self, Sort, Token};
use super::vocabulary::{CHECKS, Check, WORDS};
use crate::review::syntax::Language;

#[derive(Clone, Copy)]
pub enum Purpose {
    Named(&'static Check),
    /// With its CWE.
    Bound(u32),
    Null,
    /// It turned some other bad input away with an error.
    Rejection,
}

/// The vocabulary's check that a clause makes.
pub fn named(version: &Version<'_>, clause: &Clause, language: Language) -> Option<&'static Check> {
    let tokens = &version.tokens()[clause.span.clone()];
    CHECKS.rule.iter().filter(|check| check.about.applies_to(language)).find(|check| {
        tokens.iter().any(|token| match token.sort {
            Sort::Name => check.names.has(token.text) || check.tested.has(token.text),
            Sort::Text => check.strings.iter().any(|part| token.text.contains(part) && !token.text.contains("...")),
            _ => false,
        })
    })
}

/// The purpose, and an old token of the guarded code that stayed.
pub fn of(pair: &Pair<'_>, clause: &Clause) -> Option<(Purpose, usize)> {
    let (tokens, guarded) = (pair.old.tokens(), pair.old.body.near(&clause.guarded()));
    let is_value = clause.condition.form == Form::Value;
    let code_stays = pair.mostly_stays(&guarded)
        || (is_value && pair.mostly_stays(&(clause.condition.test.start..clause.span.start)));
    let is_null_test = matches!(clause.test, Test::Truth { names_null: true, .. });
    if let Some(check) = named(&pair.old, clause, pair.language).filter(|_| !is_null_test) {
        let accepts = clause.rejects && guarded.len() < 12;
        let is_general = check.about.cwe == 20;
        let values = pair.old.values(&clause.span);
        let is_used = |at: usize| values.contains(&tokens[at].text) && pair.stays(at);
        return ((code_stays && (!is_general || guarded.clone().any(is_used)))
            || (accepts && pair.mostly_stays(&clause.condition.then)))
        .then_some((Purpose::Named(check), guarded.start));
    }
    if let Some(used) = null_use(pair, clause) {
        return Some((Purpose::Null, used));
    }
    let values = pair.old.values(&clause.span);
    let own = &tokens[clause.span.clone()];
    let uses: Vec<usize> =
        guarded.clone().filter(|at| tokens[*at].sort == Sort::Name && values.contains(&tokens[*at].text)).collect();
    let extents: Vec<usize> = uses.iter().copied().filter(|at| is_extent(tokens, *at)).collect();
    let extent = extents.iter().copied().find(|at| pair.stays(*at));
    let use_stays = match (extents.is_empty(), uses.is_empty()) {
        (false, _) => extent.is_some(),
        (true, false) => code_stays && uses.iter().any(|at| pair.stays(*at)),
        (true, true) => code_stays && values.iter().any(|value| !pair.new.places(value).is_empty()),
    };
    // A test of a call's outcome leaves with the call.
    let is_outcome =
        tokens::arguments(tokens, clause.span.start + usize::from(own[0].text == "(")).is_some_and(|all| {
            clause.span.end - all.end < 5
                && own.iter().take(2).all(|token| {
                    !WORDS.sizes.has(token.text) && !WORDS.reads.has(token.text) && !WORDS.patterns.has(token.text)
                })
        });
    if !use_stays || (is_outcome && own.iter().take(2).any(|token| pair.new.places(token.text).is_empty())) {
        return None;
    }
    let is_c = pair.language == Language::C;
    let is_size = own.iter().any(|token| WORDS.sizes.has(token.text) || WORDS.limits.has(token.text));
    let is_status = values.iter().all(|value| WORDS.statuses.has(value)) && !is_size;
    let fails = clause.condition.form == Form::Assertion
        || tokens[pair.old.body.near(&clause.condition.then)]
            .iter()
            .any(|token| WORDS.failures.has(token.text) || token.is_null() || token.is_any(&["-1", "-"]));
    let is_bound = match &clause.test {
        _ if is_outcome || (extent.is_none() && is_status) => false,
        Test::Bound(_) if clause.condition.form == Form::Loop => {
            is_c && clause.span.len() + 2 < clause.condition.test.len()
        }
        Test::Bound(_) if is_c => extent.is_some() || clause.rejects || is_size,
        Test::Bound(_) => extent.is_some() || (clause.rejects && is_size),
        Test::Equality => clause.rejects && is_size && fails && clause.wants,
        Test::Truth { .. } => {
            let is_terminator = own[0].is_any(&["*"]) && clause.condition.form == Form::Loop;
            is_c && clause.wants && (is_terminator || (clause.rejects && (is_size || extent.is_some())))
        }
    };
    if is_bound {
        return Some((Purpose::Bound(bound_cwe(pair, clause, extent)), extent.unwrap_or(guarded.start)));
    }
    let tests_form = |token: &Token<'_>| match token.sort {
        Sort::Text => token.text.starts_with('\\') || !token.text.contains(char::is_alphanumeric),
        _ => WORDS.patterns.has(token.text),
    };
    let is_input = if is_c { !is_status } else { !uses.is_empty() && own.iter().any(tests_form) };
    (is_input && clause.rejects && fails).then_some((Purpose::Rejection, guarded.start))
}

/// Whether a value is an index, a divisor, or an argument of a call that copies or allocates.
fn is_extent(tokens: &[Token<'_>], at: usize) -> bool {
    let handles =
        |call: &Token<'_>| [&WORDS.writes, &WORDS.reads, &WORDS.allocations].iter().any(|list| list.has(call.text));
    tokens[at].inside.is_some_and(|open| tokens[open].text == "[")
        || tokens::callee(tokens, at).is_some_and(handles)
        || (at > 0 && tokens[at - 1].is_any(&["/", "%", "<<"]))
}

pub fn bound_cwe(pair: &Pair<'_>, clause: &Clause, extent: Option<usize>) -> u32 {
    let tokens = pair.old.tokens();
    let own = &tokens[clause.span.clone()];
    if own.iter().any(|token| WORDS.limits.has(token.text) || token.is_any(&["/"])) {
        return 190;
    }
    if extent.is_none() && pair.language != Language::C {
        return 20;
    }
    let is_store =
        |at: usize| tokens[at].text == "]" && tokens.get(at + 1).is_some_and(|next| next.is_any(&["=", "|=", "+="]));
    let writes = match extent {
        Some(at) if tokens::callee(tokens, at).is_some_and(|call| WORDS.allocations.has(call.text)) => return 190,
        Some(at) => {
            tokens::callee(tokens, at).is_some_and(|call| WORDS.writes.has(call.text))
                || tokens[at].inside.is_some_and(|open| is_store(tokens[open].partner))
        }
        None => {
            pair.old.body.near(&clause.guarded()).take(40).any(|at| is_store(at) || WORDS.writes.has(tokens[at].text))
        }
    };
    if writes { 787 } else { 125 }
}

/// Where a pointer that had to be set is still followed.
fn null_use(pair: &Pair<'_>, clause: &Clause) -> Option<usize> {
    let Test::Truth { subject, names_null } = &clause.test else { return None };
    let tokens = pair.old.tokens();
    let pointer = &tokens[subject.clone()];
    let is_c = pair.language == Language::C;
    let last = pointer.last()?;
    let is_returned = clause.condition.form == Form::Value && clause.condition.then == clause.condition.test;
    if last.text == ")"
        || (!clause.wants && !is_returned)
        || (!is_c && !names_null && pair.language != Language::JavaScript)
    {
        return None;
    }
    let may_be_passed =
        is_c && (*names_null || (clause.rejects && !WORDS.sizes.has(last.text) && !WORDS.statuses.has(last.text)));
    let is_followed = |&at: &usize| {
        let end = at + pointer.len();
        let is_same = tokens.get(at..end).is_some_and(|here| here.iter().zip(pointer).all(|(a, b)| a.text == b.text));
        if !is_same || at == 0 || tokens[at - 1].is_any(&[".", "->"]) || !pair.stays(end - 1) {
            return false;
        }
        let next = |marks: &[&str]| tokens.get(end).is_some_and(|next| next.is_any(marks));
        let is_needed = |call: &Token<'_>| {
            !WORDS.releases.has(call.text)
                && (may_be_passed || WORDS.writes.has(call.text) || WORDS.reads.has(call.text))
        };
        next(&["->", "[", "("])
            || (!is_c && next(&["."]) && !is_optional_now(pair, last.text))
            || (tokens[at - 1].text == "*" && tokens[at.saturating_sub(2)].sort == Sort::Mark)
            || (is_c && next(&[",", ")"]) && tokens::callee(tokens, at).is_some_and(is_needed))
    };
    let later = pair.old.body.near(&(clause.span.end..clause.condition.test.end));
    later.chain(pair.old.body.near(&clause.guarded())).find(is_followed)
}

/// `a?.b` and `a ?? b` are null checks too.
fn is_optional_now(pair: &Pair<'_>, name: &str) -> bool {
    let is_optional = |at: &usize| pair.new.tokens().get(at + 1).is_some_and(|next| next.is_any(&["?.", "??", "??="]));
    pair.new.places(name).iter().take(100).any(is_optional)
}
