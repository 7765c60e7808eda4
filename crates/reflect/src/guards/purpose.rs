//! What an old clause was for, if it was a guard and what it guarded is still there.

use tg_syntax::Language;

use super::body::Form;
use super::clause::{Clause, Test};
use super::pair::{Pair, Version};
use super::tokens::{self, Sort, Token};
use super::vocabulary::{CHECKS, Check, Names, WORDS};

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
    let mut checks = CHECKS.rule.iter().filter(|check| check.about.applies_to(language));
    let refusal = if clause.rejects { &version.tokens()[clause.condition.then.clone()] } else { &[] };
    let has = |names: &Names| tokens.iter().any(|token| token.sort == Sort::Name && names.has(token.text));
    let is_in_test = |check: &&Check| {
        let is_marked = |token: &Token<'_>| {
            token.sort == Sort::Text
                && !token.text.contains("...")
                && check.strings.iter().any(|part| token.text.contains(part))
        };
        has(&check.names)
            || has(&check.tested)
            || tokens.iter().any(is_marked)
            || (clause.wants && has(&check.prefixed) && has(&WORDS.prefix_tests))
    };
    let is_in_refusal =
        |check: &&Check| refusal.iter().any(|token| token.sort != Sort::Text && check.refusals.has(token.text));
    checks.clone().find(is_in_test).or_else(|| checks.find(is_in_refusal))
}

/// The purpose, and an old token of the guarded code that stayed.
pub fn of(pair: &Pair<'_>, clause: &Clause) -> Option<(Purpose, usize)> {
    let (tokens, guarded) = (pair.old.tokens(), pair.old.body.near(&clause.guarded()));
    let values = pair.old.values(&clause.span);
    let later = clause.span.end..clause.condition.test.end;
    let is_use = |at: &usize| tokens[*at].sort == Sort::Name && values.contains(&tokens[*at].text);
    let uses: Vec<usize> = later.clone().chain(guarded.clone()).filter(is_use).collect();
    let use_stays = uses.iter().any(|at| pair.stays(*at));
    let code_stays = pair.mostly_stays(&guarded)
        || (clause.condition.form == Form::Value
            && pair.mostly_stays(&(clause.condition.test.start..clause.span.start)));
    let is_null_test = matches!(&clause.test, Test::Truth { names_null: true, subject } if tokens[subject.clone()].last().is_none_or(|last| last.text != ")"));
    let check = named(&pair.old, clause, pair.language).filter(|_| !is_null_test);
    let null = if check.is_none() { null_use(pair, clause) } else { None };
    let extent = uses.iter().copied().find(|at| is_extent(tokens, *at) && pair.stays(*at));
    // Without one of several ways past a guard, the guard is stricter.
    if is_one_way_of_several(pair, clause) && !null.or(extent).is_some_and(|at| later.contains(&at)) {
        return None;
    }
    if let Some(check) = check {
        // An early exit for an administrator is no refusal; one for a path with `..` is.
        let is_attack =
            tokens[clause.span.clone()].iter().any(|token| token.sort == Sort::Text && token.text.starts_with(".."));
        let grants = !is_attack
            && clause.rejects
            && !clause.wants
            && matches!(clause.test, Test::Truth { .. })
            && !fails(pair, clause);
        let holds_the_work = clause.rejects && guarded.len() < 12 && pair.mostly_stays(&clause.condition.then);
        let code_stays = code_stays || (check.about.cwe != 20 && pair.answer_stays(&guarded));
        let stays = code_stays && !grants && (check.about.cwe != 20 || use_stays || values.is_empty());
        return (stays || holds_the_work).then_some((Purpose::Named(check), guarded.start));
    }
    if let Some(used) = null {
        return Some((Purpose::Null, used));
    }
    let stays = if uses.iter().any(|at| is_extent(tokens, *at)) {
        extent.is_some()
    } else {
        let sources = pair.old.sources(&clause.span, &pair.new);
        code_stays && (use_stays || (uses.is_empty() && sources.iter().any(|value| !pair.new.places(value).is_empty())))
    };
    let outcome = outcome_of(tokens, clause);
    // A test of a call's outcome leaves with the call.
    if !stays || outcome.is_some_and(|call| pair.new.places(call).is_empty()) {
        return None;
    }
    let is_status = values.iter().all(|value| WORDS.statuses.has(value)) && !is_size(tokens, clause);
    if outcome.is_none() && (extent.is_some() || !is_status) && is_bound(pair, clause, extent.is_some()) {
        return Some((Purpose::Bound(bound_cwe(pair, clause, extent)), extent.unwrap_or(guarded.start)));
    }
    let own = &tokens[clause.span.clone()];
    let tests_form = |token: &Token<'_>| match token.sort {
        Sort::Text => token.text.starts_with('\\') || !token.text.contains(char::is_alphanumeric),
        _ => WORDS.patterns.has(token.text),
    };
    let is_input =
        if pair.language == Language::C { !is_status } else { !uses.is_empty() && own.iter().any(tests_form) };
    let has_separator = own.iter().any(|token| token.sort == Sort::Text && token.text == "/");
    let path = CHECKS.rule.iter().find(|check| has_separator && check.about.cwe == 22);
    (is_input && clause.rejects && fails(pair, clause))
        .then_some((path.map_or(Purpose::Rejection, Purpose::Named), guarded.start))
}

fn is_one_way_of_several(pair: &Pair<'_>, clause: &Clause) -> bool {
    let (all, test) = (&pair.old.clauses, &clause.condition.test);
    let siblings = all[all.partition_point(|other| other.span.start < test.start)..].iter();
    let mut siblings = siblings.take_while(|other| other.span.end <= test.end);
    clause.is_optional
        && pair.new.with_key(clause.key).len() == 0
        && siblings.any(|other| other.is_optional && pair.new.with_key(other.key).len() > 0)
}

/// Whether its branch reports an error.
fn fails(pair: &Pair<'_>, clause: &Clause) -> bool {
    let is_error = |token: &Token<'_>| {
        WORDS.failures.has(token.text)
            || token.is_null()
            || token.is_any(&["-1", "-", "false", "False", "FALSE", "400", "401", "403", "404"])
    };
    clause.condition.form == Form::Assertion
        || pair.old.tokens()[pair.old.body.near(&clause.condition.then)].iter().any(is_error)
}

/// The call whose success a clause tests, unless it measures or examines a value.
fn outcome_of<'a>(tokens: &[Token<'a>], clause: &Clause) -> Option<&'a str> {
    let call = clause.span.start + usize::from(tokens[clause.span.start].text == "(");
    let (after, name) = (tokens::arguments(tokens, call)?.end, tokens[call].text);
    let examines = [&WORDS.sizes, &WORDS.reads, &WORDS.patterns, &WORDS.limits].iter().any(|list| list.has(name));
    (clause.span.end < after + 5 && !examines && tokens::values(tokens, after..clause.span.end).is_empty())
        .then_some(name)
}

fn is_size(tokens: &[Token<'_>], clause: &Clause) -> bool {
    tokens[clause.span.clone()].iter().any(|token| WORDS.sizes.has(token.text) || WORDS.limits.has(token.text))
}

fn is_bound(pair: &Pair<'_>, clause: &Clause, has_extent: bool) -> bool {
    let (tokens, is_c, is_loop) =
        (pair.old.tokens(), pair.language == Language::C, clause.condition.form == Form::Loop);
    let is_size = is_size(tokens, clause);
    match &clause.test {
        Test::Bound(_) if is_loop => is_c && clause.span.len() + 2 < clause.condition.test.len(),
        Test::Bound(_) if is_c => has_extent || clause.rejects || is_size,
        Test::Bound(_) => has_extent || (clause.rejects && is_size),
        Test::Equality => clause.rejects && is_size && (is_c || (clause.wants && fails(pair, clause))),
        Test::Truth { .. } => {
            let is_terminator = is_loop && tokens[clause.span.start].is_any(&["*"]);
            is_c && clause.wants && (is_terminator || (clause.rejects && (is_size || has_extent)))
        }
    }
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
    if last.text == ")" || (!is_c && !names_null && pair.language != Language::JavaScript) {
        return None;
    }
    let may_be_passed =
        is_c && (*names_null || (clause.rejects && !WORDS.sizes.has(last.text) && !WORDS.statuses.has(last.text)));
    let is_followed = |&at: &usize| {
        let end = at + pointer.len();
        let is_same = tokens.get(at..end).is_some_and(|here| here.iter().zip(pointer).all(|(a, b)| a.text == b.text));
        if !is_same || at == 0 || tokens[at - 1].is_any(&[".", "->"]) || !still_stands(pair, end - 1) {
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
    later.chain(pair.old.body.near(&clause.guarded()).filter(|_| clause.wants)).find(is_followed)
}

/// Whether an old token stayed, if only with the field that it leads to.
fn still_stands(pair: &Pair<'_>, at: usize) -> bool {
    let access = |tokens: &[Token<'_>], at: usize| {
        tokens.get(at..at + 3).filter(|three| three[1].text == "->").map(tokens::fingerprint)
    };
    let (old, new) = (pair.old.tokens(), pair.new.tokens());
    let is_same = |now: &usize| access(old, at).is_some() && access(new, *now) == access(old, at);
    pair.stays(at) || pair.new.places(old[at].text).iter().take(50).any(is_same)
}

/// `a?.b` and `a ?? b` are null checks too.
fn is_optional_now(pair: &Pair<'_>, name: &str) -> bool {
    let is_optional = |at: &usize| pair.new.tokens().get(at + 1).is_some_and(|next| next.is_any(&["?.", "??", "??="]));
    pair.new.places(name).iter().take(100).any(is_optional)
}
