//! Whether an old clause kept some case from code that is still there, and what to call it.
//!
//! Its shape makes a clause a guard: it turns the case away, or it stands before a use of what it tests. The vocabulary
//! names the finding, and lets a known check count in a weaker shape too.

use tg_lang::Language;

use super::body::Form;
use super::clause::{Clause, Test, is_failure};
use super::pair::{Pair, Version};
use super::tokens::{self, Sort, Token};
use super::vocabulary::{CHECKS, Check, Names, WORDS};

const BOUNDS: &str = "bounds-check-removed";
const OVERFLOW: &str = "overflow-check-removed";

pub struct Purpose {
    pub rule: &'static str,
    pub cwe: u32,
    /// Completes "The test `x` …".
    pub what: &'static str,
    pub check: Option<&'static Check>,
    /// An old token of the guarded code that stayed.
    pub used: usize,
}

impl Purpose {
    pub fn is_bound(&self) -> bool {
        [BOUNDS, OVERFLOW].contains(&self.rule)
    }

    /// It is about who may act, or where.
    pub fn is_serious(&self) -> bool {
        self.check.is_some() && self.cwe != 20
    }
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
        clause.span.clone().any(|at| {
            check.names.has(version.tokens()[at].text)
                && (check.about.cwe != 20 || tokens::arguments(version.tokens(), at).is_some())
        }) || has(&check.tested)
            || tokens.iter().any(is_marked)
            || (clause.wants && has(&check.prefixed) && has(&WORDS.prefix_tests))
    };
    let is_in_refusal =
        |check: &&Check| refusal.iter().any(|token| token.sort != Sort::Text && check.refusals.has(token.text));
    checks.clone().find(is_in_test).or_else(|| checks.find(is_in_refusal))
}

pub fn of(pair: &Pair<'_>, clause: &Clause) -> Option<Purpose> {
    let (tokens, guarded) = (pair.old.tokens(), pair.old.body.near(&clause.guarded()));
    let values = pair.old.values(&clause.span);
    let later = clause.span.end..clause.condition.test.end;
    let is_use = |at: &usize| tokens[*at].sort == Sort::Name && values.contains(&tokens[*at].text);
    let uses: Vec<usize> = later.clone().chain(guarded.clone()).filter(is_use).collect();
    let is_null_test = matches!(&clause.test, Test::Truth { names_null: true, subject } if tokens[subject.clone()].last().is_none_or(|last| last.text != ")"));
    let check = named(&pair.old, clause, pair.language).filter(|_| !is_null_test);
    let null = null_use(pair, clause).filter(|_| check.is_none());
    let extent = uses.iter().copied().find(|at| is_extent(tokens, *at) && pair.stays(*at));
    // Without one of several ways past a guard, the guard is stricter.
    if has_kept_sibling(pair, clause, true) && !null.or(extent).is_some_and(|at| later.contains(&at)) {
        return None;
    }
    let is_serious = check.is_some_and(|check| check.about.cwe != 20);
    let code_stays = pair.mostly_stays(&guarded)
        || (is_serious && pair.answer_stays(&guarded))
        || (clause.rejects
            && guarded.len() < 12
            && guarded.clone().all(|at| !pair.new.places(tokens[at].text).is_empty()))
        || (clause.condition.form == Form::Value
            && pair.mostly_stays(&(clause.condition.test.start..clause.span.start)));
    let refuses = clause.rejects && fails(pair, clause);
    let is_size = is_size(pair, clause);
    // A guard leaves with the value that it tested, and with the last use that needed it.
    let is_needed = if uses.iter().any(|at| is_extent(tokens, *at)) {
        extent.is_some()
    } else {
        let is_own = values.iter().any(|value| pair.old.is_set(value));
        let is_left = pair.old.sources(&clause.span, &pair.new).iter().any(|value| !pair.new.places(value).is_empty());
        let is_limit = refuses && is_size && matches!(clause.test, Test::Bound(_));
        let has_subject = (uses.is_empty() || refuses) && (is_left || !is_own || is_limit);
        code_stays && (has_subject || uses.iter().any(|at| pair.stays(*at)))
    };
    let is_status = values.iter().all(|value| WORDS.statuses.has(value)) && !is_size && !values.is_empty();
    let purpose = |rule, cwe, what, used| Purpose { rule, cwe, what, check, used };
    if let Some(Check { about, .. }) = check {
        // An early exit for an administrator is no refusal; one for a path with `..` is.
        let grants =
            clause.rejects && !clause.wants && !refuses && about.cwe != 22 && matches!(clause.test, Test::Truth { .. });
        let holds_the_work = clause.rejects && guarded.len() < 12 && pair.mostly_stays(&clause.condition.then);
        let stays = code_stays && !grants && (is_serious || is_needed || values.is_empty());
        return (stays || holds_the_work).then(|| purpose(&about.id, about.cwe, &about.what, guarded.start));
    }
    if let Some(used) = null {
        return Some(purpose("null-check-removed", 476, "kept a null value from being used", used));
    }
    if !is_needed
        || values.iter().any(|value| is_null_test && is_optional_now(pair, value))
        || (is_status && extent.is_none())
        || is_outcome(pair, clause)
    {
        return None;
    }
    let used = extent.unwrap_or(guarded.start);
    match is_bound(pair, clause, !uses.is_empty(), extent.is_some()).then(|| bound_cwe(pair, clause, extent)) {
        Some(190) => Some(purpose(OVERFLOW, 190, "kept a size from overflowing", used)),
        Some(cwe) => Some(purpose(BOUNDS, cwe, "kept a size or an index in range", used)),
        None if refuses => Some(purpose("input-check-removed", 20, "turned bad input away", used)),
        None => {
            // A branch that gives an answer is a short cut, and refuses nothing.
            let mut then = tokens[pair.old.body.near(&clause.condition.then)].iter();
            let skips =
                clause.rejects && !then.any(|token| token.sort == Sort::Name || token.is_any(&["true", "True"]));
            let narrows =
                !clause.rejects && clause.condition.form == Form::Branch && has_kept_sibling(pair, clause, false);
            ((skips || narrows) && pair.only_loses())
                .then(|| purpose("input-check-removed", 20, "kept some cases out", used))
        }
    }
}

fn is_size(pair: &Pair<'_>, clause: &Clause) -> bool {
    pair.old.tokens()[clause.span.clone()].iter().any(|it| WORDS.sizes.has(it.text) || WORDS.limits.has(it.text))
}

fn is_bound(pair: &Pair<'_>, clause: &Clause, is_used: bool, has_extent: bool) -> bool {
    let (is_c, is_loop, is_size) =
        (pair.language == Language::C, clause.condition.form == Form::Loop, is_size(pair, clause));
    let ends_a_text = is_loop && pair.old.tokens()[clause.span.start].text == "*";
    match &clause.test {
        Test::Bound(_) if is_loop => is_c && clause.span.len() + 2 < clause.condition.test.len(),
        Test::Bound(_) => has_extent || if clause.rejects { is_c || is_size } else { is_c && is_size && is_used },
        Test::Equality => clause.rejects && is_size && (is_c || (clause.wants && fails(pair, clause))),
        Test::Truth { .. } => is_c && clause.wants && (ends_a_text || (clause.rejects && (is_size || has_extent))),
    }
}

/// Whether it left a condition in which another clause stays, both being optional or both not.
fn has_kept_sibling(pair: &Pair<'_>, clause: &Clause, is_optional: bool) -> bool {
    let (all, test) = (&pair.old.clauses, &clause.condition.test);
    let siblings = all[all.partition_point(|other| other.span.start < test.start)..].iter();
    let mut siblings = siblings.take_while(|other| other.span.end <= test.end);
    clause.is_optional == is_optional
        && pair.new.with_key(clause.key).len() == 0
        && siblings.any(|other| other.is_optional == is_optional && pair.new.with_key(other.key).len() > 0)
}

/// Whether its branch reports an error.
pub fn fails(pair: &Pair<'_>, clause: &Clause) -> bool {
    let tokens = pair.old.tokens();
    let is_code = |at: usize| {
        let text = tokens[at].text;
        tokens[at - 1].text == "return"
            && text.contains('_')
            && !text.contains(char::is_lowercase)
            && !text.contains("OK")
    };
    let is_error = |at: usize| {
        is_failure(&tokens[at])
            || tokens[at].is_null()
            || is_code(at)
            || tokens[at].is_any(&["-1", "-", "false", "False", "FALSE"])
    };
    clause.condition.form == Form::Assertion || pair.old.body.near(&clause.condition.then).any(is_error)
}

/// Whether it only tests the status of a call that left with it.
fn is_outcome(pair: &Pair<'_>, clause: &Clause) -> bool {
    let (tokens, call) = (pair.old.tokens(), clause.span.start);
    let Some(given) = tokens::arguments(tokens, call) else { return false };
    let is_compared = clause.span.end > given.end + 1 && tokens::values(tokens, given.end..clause.span.end).is_empty();
    let measures = [&WORDS.sizes, &WORDS.reads, &WORDS.limits].iter().any(|list| list.has(tokens[call].text));
    is_compared && !measures && pair.new.places(tokens[call].text).is_empty()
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
