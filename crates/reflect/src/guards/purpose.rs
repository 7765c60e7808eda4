//! Whether an old clause kept some case from code that is still there, and what to call it.
//!
//! Its shape makes a clause a guard: it turns the case away, or it stands before a use of what it tests. The vocabulary
//! names the finding, and lets a known check count in a weaker shape too.

use tg_guard::Form;
use tg_lang::{Row, Token, TokenKind, TokenList};

use super::clause::{Clause, Test, is_failure};
use super::pair::Pair;
use super::version::Version;
use super::vocabulary::{CHECKS, Check, Names, VAGUE, WORDS};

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

    /// Whether it is about who may act, or where.
    pub fn is_serious(&self) -> bool {
        self.check.is_some() && self.cwe != VAGUE
    }
}

/// The vocabulary's check that a clause makes.
pub fn named(version: &Version<'_>, clause: &Clause, language: &Row) -> Option<&'static Check> {
    let tokens = &version.tokens[clause.span.clone()];
    let mut checks = CHECKS.rule.iter().filter(|check| check.info.applies_to(language));
    let refusal = if clause.rejects { &version.tokens[clause.condition.then.clone()] } else { &[] };
    let has = |names: &Names| tokens.iter().any(|token| token.is_name() && names.has(token.text));
    let is_in_test = |check: &&Check| {
        let is_marked = |token: &Token<'_>| {
            token.is_text() && !token.text.contains("...") && check.strings.iter().any(|part| token.text.contains(part))
        };
        clause.span.clone().any(|at| {
            check.names.has(version.tokens[at].text) && (check.info.cwe != VAGUE || version.tokens.is_call(at))
        }) || has(&check.tested)
            || tokens.iter().any(is_marked)
            || (clause.must_hold && has(&check.prefixed) && has(&WORDS.prefix_tests))
    };
    let is_in_refusal = |check: &&Check| refusal.iter().any(|token| !token.is_text() && check.refusals.has(token.text));
    checks.clone().find(is_in_test).or_else(|| checks.find(is_in_refusal))
}

/// `None` for a clause that was no guard, or whose guarded code has gone too.
pub fn of(pair: &Pair<'_>, clause: &Clause) -> Option<Purpose> {
    let (tokens, guarded) = (&pair.old.tokens, pair.old.capped(&clause.guarded()));
    let values = pair.old.values(&clause.span);
    let later = clause.span.end..clause.condition.test.end;
    let is_use = |at: &usize| tokens[*at].is_name() && values.contains(&tokens[*at].text);
    let uses: Vec<usize> = later.clone().chain(guarded.clone()).filter(is_use).collect();
    let is_null_test = matches!(&clause.test, Test::Truth { names_null: true, subject } if tokens[subject.clone()].last().is_none_or(|last| last.text != ")"));
    let check = named(&pair.old, clause, pair.language).filter(|_| !is_null_test);
    let null = null_use(pair, clause).filter(|_| check.is_none());
    let size_use = uses.iter().copied().find(|at| is_used_as_size(tokens, *at) && pair.stays(*at));
    // If one of several alternatives left, the guard has become stricter.
    if has_kept_sibling(pair, clause, true) && !null.or(size_use).is_some_and(|at| later.contains(&at)) {
        return None;
    }
    let is_serious = check.is_some_and(|check| check.info.cwe != VAGUE);
    let code_stays = pair.mostly_stays(&guarded)
        || (is_serious && pair.returned_constant_stays(&guarded))
        || (clause.rejects && guarded.len() < 12 && guarded.clone().all(|at| pair.new.has(tokens[at].text)))
        || (clause.condition.form == Form::Value
            && pair.mostly_stays(&(clause.condition.test.start..clause.span.start)));
    let refuses = clause.rejects && fails(pair, clause);
    let is_size = is_size(pair, clause);
    // A guard is no longer needed once the value that it tested has gone, or the last use that relied on it.
    let is_needed = if uses.iter().any(|at| is_used_as_size(tokens, *at)) {
        size_use.is_some()
    } else {
        let is_own = values.iter().any(|value| pair.old.sets(value));
        let is_left = pair.old.sources(&clause.span, &pair.new).iter().any(|value| pair.new.has(value));
        let is_limit = refuses && is_size && matches!(clause.test, Test::Bound(_));
        let has_subject = (uses.is_empty() || refuses) && (is_left || !is_own || is_limit);
        code_stays && (has_subject || uses.iter().any(|at| pair.stays(*at)))
    };
    let is_status = values.iter().all(|value| WORDS.statuses.has(value)) && !is_size && !values.is_empty();
    let purpose = |rule, cwe, what, used| Purpose { rule, cwe, what, check, used };
    if let Some(Check { info, .. }) = check {
        // An early exit for an administrator is no refusal; one for a path with `..` is.
        let grants = clause.rejects
            && !clause.must_hold
            && !refuses
            && info.cwe != 22
            && matches!(clause.test, Test::Truth { .. });
        let branch_stays = clause.rejects && guarded.len() < 12 && pair.mostly_stays(&clause.condition.then);
        let stays = code_stays && !grants && (is_serious || is_needed || values.is_empty());
        return (stays || branch_stays).then(|| purpose(&info.id, info.cwe, &info.what, guarded.start));
    }
    if let Some(used) = null {
        return Some(purpose("null-check-removed", 476, "kept a null value from being used", used));
    }
    if !is_needed
        || values.iter().any(|value| is_null_test && is_optional_now(pair, value))
        || (is_status && size_use.is_none())
        || tests_removed_call(pair, clause)
    {
        return None;
    }
    let used = size_use.unwrap_or(guarded.start);
    match is_bound(pair, clause, !uses.is_empty(), size_use.is_some()).then(|| bound_cwe(pair, clause, size_use)) {
        Some(190) => Some(purpose(OVERFLOW, 190, "kept a size from overflowing", used)),
        Some(cwe) => Some(purpose(BOUNDS, cwe, "kept a size or an index in range", used)),
        None if refuses => Some(purpose("input-check-removed", VAGUE, "turned bad input away", used)),
        None => {
            // A branch that gives an answer is a short cut, and refuses nothing.
            let mut then = tokens[pair.old.capped(&clause.condition.then)].iter();
            let skips = clause.rejects && !then.any(|token| token.is_name() || token.is_true());
            let narrows =
                !clause.rejects && clause.condition.form == Form::Branch && has_kept_sibling(pair, clause, false);
            ((skips || narrows) && pair.only_loses())
                .then(|| purpose("input-check-removed", VAGUE, "kept some cases out", used))
        }
    }
}

/// Whether a clause names a size or a limit.
fn is_size(pair: &Pair<'_>, clause: &Clause) -> bool {
    pair.old.tokens[clause.span.clone()].iter().any(|it| WORDS.sizes.has(it.text) || WORDS.limits.has(it.text))
}

/// Whether a clause kept a size or an index in range.
fn is_bound(pair: &Pair<'_>, clause: &Clause, is_used: bool, has_size_use: bool) -> bool {
    let (manages_memory, is_loop, is_size) =
        (pair.language.manages_memory, clause.condition.form == Form::Loop, is_size(pair, clause));
    let finds_string_end = is_loop && pair.old.tokens[clause.span.start].text == "*";
    match &clause.test {
        Test::Bound(_) if is_loop => manages_memory && clause.span.len() + 2 < clause.condition.test.len(),
        Test::Bound(_) => {
            has_size_use
                || if clause.rejects { manages_memory || is_size } else { manages_memory && is_size && is_used }
        }
        Test::Equality => clause.rejects && is_size && (manages_memory || (clause.must_hold && fails(pair, clause))),
        Test::Truth { .. } => {
            manages_memory && clause.must_hold && (finds_string_end || (clause.rejects && (is_size || has_size_use)))
        }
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
    let tokens = &pair.old.tokens;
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
            || tokens[at].is_false()
            || tokens[at].is_any(&["-1", "-"])
    };
    clause.condition.form == Form::Assertion || pair.old.capped(&clause.condition.then).any(is_error)
}

/// Whether it only tests the status of a call that left with it.
fn tests_removed_call(pair: &Pair<'_>, clause: &Clause) -> bool {
    let (tokens, call) = (&pair.old.tokens, clause.span.start);
    let Some(given) = tokens.arguments(call) else { return false };
    let is_compared = clause.span.end > given.end + 1 && tokens.values(given.end..clause.span.end).is_empty();
    let measures = [&WORDS.sizes, &WORDS.reads, &WORDS.limits].iter().any(|list| list.has(tokens[call].text));
    is_compared && !measures && !pair.new.has(tokens[call].text)
}

/// Whether a value is an index, a divisor, or an argument of a call that copies or allocates.
fn is_used_as_size(tokens: &TokenList<'_>, at: usize) -> bool {
    let handles = |call: &str| [&WORDS.writes, &WORDS.reads, &WORDS.allocations].iter().any(|list| list.has(call));
    tokens.is_inside(at, "[") || tokens.callee(at).is_some_and(handles) || tokens.follows(at, &["/", "%", "<<"])
}

/// The weakness that a lost bound opens: an overflow, or a read or a write out of bounds.
pub fn bound_cwe(pair: &Pair<'_>, clause: &Clause, size_use: Option<usize>) -> u32 {
    let tokens = &pair.old.tokens;
    let own = &tokens[clause.span.clone()];
    if own.iter().any(|token| WORDS.limits.has(token.text) || token.is_any(&["/"])) {
        return 190;
    }
    if size_use.is_none() && !pair.language.manages_memory {
        return VAGUE;
    }
    let is_store = |at: usize| tokens[at].text == "]" && tokens.is_at(at + 1, &["=", "|=", "+="]);
    let writes = match size_use {
        Some(at) if tokens.callee(at).is_some_and(|call| WORDS.allocations.has(call)) => return 190,
        Some(at) => {
            tokens.callee(at).is_some_and(|call| WORDS.writes.has(call))
                || tokens[at].inside.is_some_and(|open| is_store(tokens[open].partner))
        }
        None => pair.old.capped(&clause.guarded()).take(40).any(|at| is_store(at) || WORDS.writes.has(tokens[at].text)),
    };
    if writes { 787 } else { 125 }
}

/// Where a pointer that the clause tested for null is still dereferenced.
fn null_use(pair: &Pair<'_>, clause: &Clause) -> Option<usize> {
    let Test::Truth { subject, names_null } = &clause.test else { return None };
    let tokens = &pair.old.tokens;
    let pointer = &tokens[subject.clone()];
    let manages_memory = pair.language.manages_memory;
    let last = pointer.last()?;
    if last.text == ")" || (!names_null && !pair.language.tests_null_by_truth) {
        return None;
    }
    let may_be_passed = manages_memory
        && (*names_null || (clause.rejects && !WORDS.sizes.has(last.text) && !WORDS.statuses.has(last.text)));
    let is_dereferenced = |&at: &usize| {
        let end = at + pointer.len();
        let is_same = tokens.get(at..end).is_some_and(|here| here.iter().zip(pointer).all(|(a, b)| a.text == b.text));
        if !is_same || at == 0 || tokens[at - 1].is_any(&[".", "->"]) || !access_stays(pair, end - 1) {
            return false;
        }
        let next = |marks: &[&str]| tokens.is_at(end, marks);
        let is_needed = |call: &str| {
            !WORDS.releases.has(call) && (may_be_passed || WORDS.writes.has(call) || WORDS.reads.has(call))
        };
        next(&["->", "[", "("])
            || (!manages_memory && next(&["."]) && !is_optional_now(pair, last.text))
            || (tokens[at - 1].text == "*" && tokens[at.saturating_sub(2)].kind == TokenKind::Mark)
            || (manages_memory && next(&[",", ")"]) && tokens.callee(at).is_some_and(is_needed))
    };
    let later = pair.old.capped(&(clause.span.end..clause.condition.test.end));
    later.chain(pair.old.capped(&clause.guarded()).filter(|_| clause.must_hold)).find(is_dereferenced)
}

/// Whether an old token stayed, either among its neighbours or in the same `pointer->field`.
fn access_stays(pair: &Pair<'_>, at: usize) -> bool {
    let access = |tokens: &TokenList<'_>, at: usize| {
        (at + 3 <= tokens.len() && tokens.is_at(at + 1, &["->"])).then(|| tokens.key(at..at + 3))
    };
    let (old, new) = pair.tokens();
    let is_same = |now: usize| access(old, at).is_some() && access(new, now) == access(old, at);
    pair.stays(at) || pair.new.first_places(old[at].text).any(is_same)
}

/// Whether a name is now read as `a?.b` or `a ?? b`, which test for null too.
fn is_optional_now(pair: &Pair<'_>, name: &str) -> bool {
    pair.new.first_places(name).any(|at| pair.new.tokens.is_at(at + 1, &["?.", "??", "??="]))
}
