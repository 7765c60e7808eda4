//! A guard as it is stored: the statements that a fix wrote, and those that they replaced.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffOp};
use tg_lang::{Role, may_hold_inline_tests};
use tg_policy::RepoPath;

use crate::code::module::{Module, Unit};
use crate::code::project::Change;
use crate::code::statement::Statement;
use crate::code::words::{is_word, telling};
use crate::model::vocabulary::{DEFENCES, LOG_CALLS, LOGGERS};

/// A fix of more statements has surely done other work too.
const SMALL_FIX: usize = 25;
const SMALL_HUNK: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Guard {
    /// What a person has approved: a digest of each function that was changed, under `FILE::FUNCTION`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub approved: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", rename = "hunk")]
    pub hunks: Vec<Hunk>,
}

/// Statements in a row. Each is written on one line, without the statements inside it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hunk {
    pub file: RepoPath,
    /// Empty outside any function.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub function: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub above: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flawed: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fixed: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub below: String,
    /// Where the statements have changed since the fix: the words that the fix itself brought to them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub words: Vec<String>,
}

/// Whether a statement only writes to a log.
pub(crate) fn is_log(telling: &[String]) -> bool {
    telling.first().is_some_and(|first| LOG_CALLS.has(first)) || telling.iter().take(2).any(|it| LOGGERS.has(it))
}

/// Whether a statement only gives the code its form: a lone keyword, or the head of a function with no defaults.
pub(crate) fn is_filler(telling: &[String]) -> bool {
    match telling {
        [only] => matches!(only.as_str(), "try" | "finally" | "pass" | "with"),
        _ => {
            telling.iter().take(3).any(|word| matches!(word.as_str(), "def" | "fn" | "func" | "global"))
                && !telling.iter().any(|it| it == "=")
        }
    }
}

fn words<'a>(statements: impl IntoIterator<Item = &'a String>) -> BTreeSet<String> {
    statements.into_iter().flat_map(|text| telling(text)).filter(|token| is_word(token) && token.len() > 1).collect()
}

impl Hunk {
    /// The statements at `range` among all of a unit's.
    pub(crate) fn of(
        unit: Unit<'_>,
        statements: &[Statement],
        range: std::ops::Range<usize>,
        flawed: Vec<String>,
    ) -> Self {
        let text = |at: Option<usize>| at.and_then(|at| statements.get(at)).map(Statement::text).unwrap_or_default();
        Self {
            file: unit.module.path.clone(),
            function: unit.name().to_owned(),
            above: text(range.start.checked_sub(1)),
            below: text(Some(range.end)),
            fixed: statements[range].iter().map(Statement::text).collect(),
            flawed,
            words: Vec::new(),
        }
    }

    /// The words that the fix brought, longest first.
    pub fn new_words(&self) -> Vec<String> {
        let mut new = Vec::from_iter(&words(&self.fixed) - &words(&self.flawed));
        new.sort_by_key(|word| std::cmp::Reverse(word.len()));
        new
    }

    /// Whether it has the words of code that refuses, bounds or cleans, or is a few statements with a test among them.
    fn defends(&self, is_small_fix: bool) -> bool {
        let is_test = |text: &String| telling(text).iter().take(2).any(|word| matches!(word.as_str(), "if" | "elif"));
        let is_small = is_small_fix || self.fixed.len() <= SMALL_HUNK;
        // A second call of a check is as new as the first.
        let count =
            |texts: &[String], word: &String| texts.iter().flat_map(|it| telling(it)).filter(|it| it == word).count();
        let differs = |word: &String| count(&self.fixed, word) != count(&self.flawed, word);
        (&words(&self.fixed) | &words(&self.flawed))
            .iter()
            .any(|word| (DEFENCES.is_in(word) || word == "re") && differs(word))
            || (is_small && self.fixed.iter().any(is_test))
    }
}

/// What differs in one file.
fn hunks_in(before: Option<&Module>, after: &Module) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    let is_a_test = |unit: &Unit<'_>| {
        may_hold_inline_tests(&after.path) && unit.name().split('.').any(|it| matches!(it, "test" | "tests"))
    };
    for unit in after.units().filter(|unit| !is_a_test(unit)) {
        let namesakes = before.map(|before| before.units_named(unit.name())).unwrap_or_default();
        if namesakes.iter().any(|old| old.text() == unit.text()) {
            continue;
        }
        let old = unit.likest(&namesakes).map(|(old, _)| old.statements()).unwrap_or_default();
        let (old, new) = counted(old, unit.statements());
        let [old_keys, new_keys] = [&old, &new].map(|all| all.iter().map(|it| &it.telling).collect::<Vec<_>>());
        for op in similar::capture_diff_slices(Algorithm::Patience, &old_keys, &new_keys) {
            let only_logs = old[op.old_range()].is_empty() && new[op.new_range()].iter().all(|it| is_log(&it.telling));
            if !matches!(op, DiffOp::Equal { .. }) && !only_logs {
                hunks.push(Hunk::of(
                    unit,
                    &new,
                    op.new_range(),
                    old[op.old_range()].iter().map(Statement::text).collect(),
                ));
            }
        }
    }
    hunks
}

/// Less version numbers and imports. An import counts only where it gives an old name a new source.
fn counted(mut old: Vec<Statement>, mut new: Vec<Statement>) -> (Vec<Statement>, Vec<Statement>) {
    let sources = |all: &[Statement]| -> BTreeMap<String, Vec<String>> {
        let imports = all.iter().filter(|it| it.role == Role::Import);
        let source = |it: &Statement| it.telling.get(1).cloned().unwrap_or_default();
        imports.map(|it| (it.telling.last().cloned().unwrap_or_default(), vec![source(it)])).collect()
    };
    let (old_sources, new_sources) = (sources(&old), sources(&new));
    let counts = |it: &Statement| match (it.role, it.telling.last()) {
        (Role::Import, Some(name)) => {
            old_sources.get(name).zip(new_sources.get(name)).is_some_and(|(old, new)| old != new)
        }
        _ => !it.telling.iter().take(2).any(|word| word.trim_matches('_').eq_ignore_ascii_case("version")),
    };
    old.retain(counts);
    new.retain(counts);
    (old, new)
}

impl Guard {
    /// All that a change from flawed code to fixed code does.
    pub fn of_all(change: &Change<'_>) -> Self {
        let hunks = change.after().changed().flat_map(|after| hunks_in(change.before().module(&after.path), after));
        Self { hunks: hunks.collect(), ..Self::default() }
    }

    /// Where a fix also did other work, only what defends, and what that uses.
    pub fn of_fix(change: &Change<'_>) -> Self {
        let Self { mut hunks, .. } = Self::of_all(change);
        let is_small = hunks.iter().map(|hunk| hunk.fixed.len()).sum::<usize>() <= SMALL_FIX;
        let core: Vec<Hunk> = hunks.iter().filter(|hunk| hunk.defends(is_small)).cloned().collect();
        let used: BTreeSet<String> = core.iter().flat_map(Hunk::new_words).filter(|word| word.len() > 5).collect();
        let is_beside = |hunk: &Hunk| {
            // A template, or code that is not parsed, has no functions to go by.
            let is_setting =
                matches!(hunk.file.extension(), None | Some("yml" | "yaml" | "toml" | "json" | "ini" | "cfg"));
            (tg_lang::Language::of(&hunk.file).is_none() && !is_setting)
                || core
                    .iter()
                    .any(|it| (&it.file, &it.function) == (&hunk.file, &hunk.function) && !it.function.is_empty())
        };
        let is_used = |hunk: &Hunk| {
            let defined = hunk
                .fixed
                .iter()
                .filter_map(|text| telling(text).into_iter().next())
                .chain([hunk.own_name().to_owned()]);
            (if is_small { hunk.new_words() } else { defined.collect() }).iter().any(|word| used.contains(word))
        };
        hunks.retain(|hunk| core.is_empty() || core.contains(hunk) || is_used(hunk) || (is_small && is_beside(hunk)));
        Self { hunks, ..Self::default() }
    }

    /// Adds the hunks of which it does not have every statement yet.
    pub fn extend(&mut self, other: Self) {
        for hunk in other.hunks {
            let beside = self.hunks.iter().filter(|own| (&own.file, &own.function) == (&hunk.file, &hunk.function));
            let known: Vec<&String> = beside.flat_map(|own| own.fixed.iter().chain(&own.flawed)).collect();
            let own = if hunk.fixed.is_empty() { &hunk.flawed } else { &hunk.fixed };
            if !own.iter().all(|text| known.contains(&text)) {
                self.hunks.push(hunk);
            }
        }
    }

    pub fn files(&self) -> BTreeSet<&RepoPath> {
        self.hunks.iter().map(|hunk| &hunk.file).collect()
    }
}

impl Hunk {
    pub fn own_name(&self) -> &str {
        self.function.rsplit('.').next().unwrap_or_default()
    }
}
