//! Comparisons of tokens: for what is not parsed, and for what has no effect that a summary shows, such as a message.

use std::collections::BTreeSet;

use similar::{Algorithm, DiffOp};
use tg_lang::Role;

use crate::code::module::Unit;
use crate::code::statement::Statement;
use crate::code::words::{is_word, likeness, name_words, telling};
use crate::model::vocabulary::{BRANCHES, JUMPS, STARTS};
use crate::stored::is_log;

/// In a file that is not parsed, the path to a guard starts at most this many lines above it.
const MAX_LINES_ABOVE: usize = 60;
const ALIKE_FLAWED: f32 = 0.6;

/// The tokens that a formatter leaves alone.
fn fixed_tokens(statement: &Statement) -> impl Iterator<Item = &str> {
    statement.tokens.iter().map(|token| token.text.as_str()).filter(|text| !matches!(*text, "," | ";" | "{" | "}"))
}

/// How often some statements in a row are just this one, and the next does not go on with it.
fn count(statements: &[Statement], sought: &Statement) -> usize {
    let sought: Vec<&str> = fixed_tokens(sought).collect();
    let is_at = |start: &usize| {
        let (mut tokens, mut rest) = (Vec::new(), statements[*start..].iter());
        while tokens.len() < sought.len() && sought.starts_with(&tokens) {
            let Some(next) = rest.next() else { return false };
            tokens.extend(fixed_tokens(next));
        }
        let next = rest.next().and_then(|next| fixed_tokens(next).next());
        tokens == sought && !matches!(next, Some("&" | "|" | "and" | "or" | "AND" | "OR"))
    };
    (0..statements.len()).filter(is_at).count()
}

/// The first of the statements that `after` has less often than `before`, however it is laid out.
pub(super) fn missing<'s>(statements: &[&'s Statement], units: [Unit<'_>; 2]) -> Option<&'s Statement> {
    statements.first()?;
    let [before, after] = units.map(Unit::statements);
    let stands =
        |all: &[Statement], it: &Statement| all.iter().filter(|other| fixed_tokens(other).eq(fixed_tokens(it))).count();
    let is_missing = |it: &&Statement| match count(&before, it) {
        0 => stands(&after, it) < stands(&before, it),
        had => count(&after, it) < had,
    };
    statements.iter().copied().find(is_missing)
}

pub(super) fn is_message(tokens: &[String]) -> bool {
    is_log(tokens) || tokens.first().is_some_and(|it| it == "raise" || it == "throw")
}

/// A new statement that is one which the fix took out, or logs or reports what that did. Also whether it is the very same.
pub(super) fn flaw_back(
    flawed: &[String],
    fixed: &[&Statement],
    [before, after]: [Unit<'_>; 2],
) -> Option<(Statement, bool)> {
    flawed.first()?;
    let (old, mut new) = (before.statements(), after.statements());
    for statement in &old {
        if let Some(at) = new.iter().position(|it| it.telling == statement.telling) {
            new.remove(at);
        }
    }
    let after_all = after.statements();
    let replaced: Vec<&Statement> =
        old.iter().filter(|it| after_all.iter().all(|other| other.telling != it.telling)).collect();
    let known: BTreeSet<&String> = old.iter().flat_map(|it| &it.telling).collect();
    // A keyword alone, such as `try`, tells of no flaw.
    let is_telling = |tokens: &Vec<String>| tokens.len() > 2 || tokens.iter().any(|it| name_words(it).len() > 1);
    flawed.iter().map(|text| telling(text)).filter(is_telling).find_map(|flawed| {
        let is_dropped = |word: &&String| is_word(word) && !fixed.iter().any(|it| it.telling.contains(word));
        let dropped: Vec<&String> = flawed.iter().filter(is_dropped).collect();
        let is_value = |word: &String| old.iter().any(|it| !is_message(&it.telling) && it.telling.contains(word));
        let brings = |statement: &&Statement| {
            dropped.iter().filter(|word| statement.telling.contains(word)).any(|word| {
                if is_message(&flawed) {
                    is_message(&statement.telling)
                        && word.len() > 2
                        && !is_message(std::slice::from_ref(word))
                        && is_value(word)
                } else {
                    // An edited statement may have been much like the flawed one all along.
                    let alike = likeness(&flawed, &statement.telling);
                    let is_only_edited = |old: &&Statement| likeness(&old.telling, &statement.telling) > alike;
                    !known.contains(word) && alike >= ALIKE_FLAWED && !replaced.iter().any(is_only_edited)
                }
            })
        };
        new.iter().find(brings).map(|statement| (statement.clone(), statement.telling == flawed))
    })
}

/// A new or changed line above a guard that branches, leaves, or sets a name which the guard uses.
pub(super) fn new_line_above(guard: &[&Statement], [before, after]: [Unit<'_>; 2]) -> Option<Statement> {
    let (old, new) = (before.statements(), after.statements());
    let keys = |all: &[Statement]| all.iter().map(|it| it.telling.clone()).collect::<Vec<_>>();
    let is_guard = |it: &Statement| guard.iter().any(|own| own.start() == it.start());
    let names: BTreeSet<&String> = guard.iter().flat_map(|it| &it.telling).filter(|token| is_word(token)).collect();
    let matters = |line: &&Statement| {
        let assigns = matches!(&line.telling[..], [name, sign, ..] if names.contains(name) && sign == "=");
        let opens = |word: &String| BRANCHES.has(word);
        assigns
            || line.telling.iter().any(|word| JUMPS.has(word))
            || line.telling.iter().find(|it| is_word(it)).is_some_and(opens)
    };
    let starts = |it: &Statement| it.role == Role::Function || it.telling.iter().take(4).any(|word| STARTS.has(word));
    let mut ops = similar::capture_diff_slices(Algorithm::Patience, &keys(&old), &keys(&new)).into_iter();
    ops.find_map(|op| {
        let mut below = old[op.old_range().end..].iter().take(MAX_LINES_ABOVE).take_while(|it| !starts(it));
        let is_ahead = !matches!(op, DiffOp::Equal { .. }) && below.any(is_guard);
        let is_relaid = keys(&old[op.old_range()]).concat() == keys(&new[op.new_range()]).concat();
        let added = new[op.new_range()].iter().rev().take_while(|it| !starts(it));
        // A branch of a template that ends before the guard has no hold on it.
        let first_words = || new[op.new_range()].iter().filter_map(|line| line.telling.iter().find(|it| is_word(it)));
        let opened = first_words().filter(|word| *word == "if").count();
        let closed = keys(&new[op.new_range()]).concat().iter().filter(|word| *word == "endif").count();
        added.filter(|_| is_ahead && !is_relaid && (closed == 0 || opened > closed)).find(matters).cloned()
    })
}

/// Whether the unit has gained a word.
pub(super) fn has_new_words([before, after]: [Unit<'_>; 2]) -> bool {
    let known: BTreeSet<String> = before.telling().into_iter().collect();
    after.telling().iter().any(|token| is_word(token) && !known.contains(token))
}
