//! The state of each hunk of a past fix in a later tree: the same, changed or undone.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use tg_lang::Role;
use tg_policy::RepoPath;

use crate::code::module::{Module, Unit};
use crate::code::project::{Change, Side};
use crate::code::words::telling;
use crate::locate::{Found, locate};
use crate::stored::{Guard, Hunk};

/// So many of a hunk's rarest words show whether it lives on, reworded or in another place.
const RARE_WORDS: usize = 3;
/// Fewer tokens than this may be found in another function by chance.
const MIN_TOKENS_ELSEWHERE: usize = 5;
/// Of the files to which a hunk may have moved, no more than so many are read.
const MAX_OTHER_FILES: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HunkState {
    Same,
    /// Neither the fixed code nor the flawed code is there as it was.
    Changed,
    /// The flawed code is back, and the fixed code is gone.
    Undone,
}

/// One hunk of a past fix. Its methods take `files`, which are the files that hold the fixed code or once did.
pub struct FixHunk {
    hunk: Hunk,
    /// The hunk's rarest new words, with their counts in the fixed code.
    rare_words: Vec<(String, usize)>,
}

impl FixHunk {
    /// The hunks of a change in the files that `counts` selects, less those whose undoing could not be seen.
    pub fn all_of(change: &Change<'_>, counts: impl Fn(&RepoPath) -> bool) -> Vec<Self> {
        let files: BTreeSet<RepoPath> = change.paths.iter().filter(|path| counts(path)).cloned().collect();
        let [flawed, fixed] = [change.before(), change.after()].map(|side| word_counts(modules(side, &files)));
        let with_words = |hunk: Hunk| {
            // Any later line may bring a small number or an operator.
            let is_its_own = |word: &String| word.len() > 2 && !matches!(word.as_str(), "and" | "not");
            let counted = hunk
                .new_words()
                .into_iter()
                .filter(is_its_own)
                .filter_map(|word| fixed.get(&word).map(|count| (word, *count)));
            let mut rare_words: Vec<_> = counted.collect();
            rare_words.sort_by_key(|(word, count)| (*count, Reverse(word.len())));
            rare_words.truncate(RARE_WORDS);
            Self { hunk, rare_words }
        };
        let hunks = Guard::of_all(change).hunks.into_iter().filter(|hunk| files.contains(&hunk.file));
        let mut all: Vec<Self> = hunks.map(with_words).collect();
        all.retain(|it| it.state(change.before(), &files, &flawed) == HunkState::Undone);
        // What a fix adds outside any function is there for the rest of it to use, and may move without harm.
        let is_support = |it: &Self| it.hunk.function.is_empty() && it.hunk.flawed.is_empty();
        if !all.iter().all(is_support) {
            all.retain(|it| !is_support(it));
        }
        all
    }

    /// The state of each hunk on one side. Code that has moved out of `files` is not looked for.
    pub fn states_in(hunks: &[Self], side: Side<'_>, files: &BTreeSet<RepoPath>) -> Vec<HunkState> {
        let words = word_counts(modules(side, files));
        hunks.iter().map(|hunk| hunk.state(side, files, &words)).collect()
    }

    /// The state of each hunk after a change to the fixed code. One that the change moved to another file is only changed.
    pub fn states_after(hunks: &[Self], change: &Change<'_>, files: &BTreeSet<RepoPath>) -> Vec<HunkState> {
        let states = Self::states_in(hunks, change.after(), files).into_iter().zip(hunks);
        let unless_moved = |(state, hunk): (HunkState, &Self)| {
            if state == HunkState::Undone && hunk.has_moved(change, files) { HunkState::Changed } else { state }
        };
        states.map(unless_moved).collect()
    }

    /// The longest of its rare words, by which to search for it.
    pub fn keyword(&self) -> Option<&str> {
        self.rare_words.iter().map(|(word, _)| word.as_str()).max_by_key(|word| word.len())
    }

    /// `words` has the count of each word in `files`.
    fn state(&self, side: Side<'_>, files: &BTreeSet<RepoPath>, words: &BTreeMap<String, usize>) -> HunkState {
        let (hunk, located) = (&self.hunk, locate(&self.hunk, side));
        // The file may have been renamed since, and so may the function.
        let named_in = |has_its_name: bool| -> Vec<Unit<'_>> {
            let modules = modules(side, files).filter(|it| (it.path.name() == hunk.file.name()) == has_its_name);
            modules.flat_map(|it| it.units_named(&hunk.function)).collect()
        };
        // A namesake in another file, such as a stand-in for tests, may never have had the fix.
        let named = Some(named_in(true)).filter(|units| !units.is_empty()).unwrap_or_else(|| named_in(false));
        let is_back = if named.is_empty() {
            modules(side, files).flat_map(Module::units).any(|unit| self.is_flawed(unit, MIN_TOKENS_ELSEWHERE))
        } else {
            located.is_undone || named.into_iter().any(|unit| self.is_flawed(unit, 1))
        };
        let kept = self.rare_words.iter().filter(|(word, count)| words.get(word) >= Some(count)).count();
        let is_verbatim = |it: &Found<'_>| it.statement.telling == telling(&hunk.fixed[it.sought]);
        if is_back && kept * 2 <= self.rare_words.len() {
            HunkState::Undone
        } else if !located.is_partial && located.found.iter().all(is_verbatim) {
            HunkState::Same
        } else {
            HunkState::Changed
        }
    }

    /// Whether a unit has the flawed code and lacks the fixed code. Years later one of the neighbours has often changed,
    /// so the other is enough, except where the flaw is that nothing stands between them. A match of fewer than
    /// `min_tokens` does not count.
    fn is_flawed(&self, unit: Unit<'_>, min_tokens: usize) -> bool {
        let Hunk { above, flawed, fixed, below, .. } = &self.hunk;
        // An empty statement stands for each end of the unit, as it does in a hunk.
        let statements: Vec<Vec<String>> = [Vec::new()].into_iter().chain(code(unit)).chain([Vec::new()]).collect();
        let has = |above: Option<&String>, below: Option<&String>| {
            let row = || above.into_iter().chain(flawed).chain(below);
            row().map(|text| telling(text).len()).sum::<usize>() >= min_tokens && has_row(&statements, row())
        };
        let is_back = if flawed.is_empty() {
            has(Some(above), Some(below))
        } else {
            has(Some(above), None) || has(None, Some(below))
        };
        is_back && !has_row(&statements, fixed)
    }

    /// Whether some other file holds the fixed code, or all of its rare words, after the change and not before it.
    fn has_moved(&self, change: &Change<'_>, files: &BTreeSet<RepoPath>) -> bool {
        let holds_it = |module: &Module| {
            let words = word_counts([module]);
            (self.rare_words.len() == RARE_WORDS && self.rare_words.iter().all(|(word, _)| words.contains_key(word)))
                || module.units().any(|unit| has_row(&code(unit).collect::<Vec<_>>(), &self.hunk.fixed))
        };
        let others = self.keyword().into_iter().flat_map(|word| change.after().modules_with(word));
        others
            .filter(|other| !files.contains(&other.path) && Module::are_akin(&other.path, &self.hunk.file))
            .take(MAX_OTHER_FILES)
            .any(|other| holds_it(other) && !change.before().module(&other.path).is_some_and(holds_it))
    }
}

fn modules<'c>(side: Side<'c>, files: &BTreeSet<RepoPath>) -> impl Iterator<Item = &'c Module> {
    files.iter().filter_map(move |path| side.module(path))
}

/// The tokens of each statement that is not an import.
fn code(unit: Unit<'_>) -> impl Iterator<Item = Vec<String>> {
    unit.statements().into_iter().filter(|it| it.role != Role::Import).map(|it| it.telling)
}

fn word_counts<'c>(modules: impl IntoIterator<Item = &'c Module>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for word in modules.into_iter().flat_map(Module::units).flat_map(code).flatten() {
        *counts.entry(word).or_default() += 1;
    }
    counts
}

/// Whether the `sought` statements, of which there must be some, stand one after the other.
fn has_row<'s>(statements: &[Vec<String>], sought: impl IntoIterator<Item = &'s String>) -> bool {
    let row: Vec<Vec<String>> = sought.into_iter().map(|text| telling(text)).collect();
    !row.is_empty() && statements.windows(row.len()).any(|window| window == row)
}

#[cfg(test)]
mod tests {
    use super::HunkState::{Changed, Same, Undone};
    use super::*;
    use crate::tests::{Edits, Files};

    const GUARD: &str = "    if '..' in name:\n        raise Forbidden('outside')\n";

    /// The first of the later files, `now`, is the one that holds the fixed code.
    fn states(path: &str, [flawed, fixed]: [&str; 2], now: Edits<'_>) -> Vec<HunkState> {
        let files = |all: Edits<'_>| Files(all.iter().map(|(path, text)| ((*path).into(), (*text).into())).collect());
        let (flawed, fixed) = (files(&[(path, flawed)]), files(&[(path, fixed)]));
        let hunks = FixHunk::all_of(&flawed.change_to(&fixed), |_| true);
        FixHunk::states_after(&hunks, &fixed.change_to(&files(now)), &[path.into(), now[0].0.into()].into())
    }

    fn serve(first: &str, second: &str) -> String {
        format!("def serve(root, name):\n{first}    name = unquote(name)\n{second}    return open(root + name)\n")
    }

    #[test]
    fn an_added_guard_is_undone_only_if_nothing_takes_its_place() {
        for (now, state) in [
            (serve("", ""), Undone),
            (serve("", "    # if '..' in name: raise Forbidden('outside')\n").replace('\n', "\r\n"), Undone),
            (serve("", "").replace("serve", "send"), Undone),
            (serve("", &GUARD.replace('\'', "\"")), Same),
            (serve(GUARD, ""), Same),
            (serve(&GUARD.replace("in name", "in unquote(name)"), ""), Changed),
            (serve("", "    require_inside(name)\n"), Changed),
            (String::new(), Changed),
        ] {
            assert_eq!(states("a.py", [&serve("", ""), &serve("", GUARD)], &[("a.py", &now)]), [state], "{now}");
        }
    }

    #[test]
    fn an_operator_on_another_line_does_not_keep_a_guard_alive() {
        let flawed =
            "def read(data, n):\n    if n >= len(data):\n        raise Range()\n    item = data[n]\n    return item\n";
        let (fixed, now) =
            (flawed.replace("if n", "if n < 0 or n"), flawed.replace("return item", "return item[0] or None"));
        assert_eq!(states("a.py", [flawed, &fixed], &[("a.py", &now)]), [Undone]);
    }

    #[test]
    fn a_guard_that_moved_to_another_file_is_only_changed() {
        let (flawed, fixed, helper) = (serve("", ""), serve("", GUARD), format!("def check(name):\n{GUARD}"));
        let states = |now: Edits<'_>| states("a.py", [&flawed, &fixed], now);
        assert_eq!(states(&[("a.py", &flawed), ("b.py", &helper)]), [Changed]);
        assert_eq!(states(&[("a.py", &flawed), ("tests/test_b.py", &helper)]), [Undone]);
        assert_eq!(states(&[("renamed.py", &flawed)]), [Undone]);
    }

    #[test]
    fn a_namesake_in_another_file_neither_undoes_a_guard_nor_keeps_it() {
        let files = |all: Edits<'_>| Files(all.iter().map(|(path, text)| ((*path).into(), (*text).into())).collect());
        let (flawed, fixed) = (serve("", ""), serve("", GUARD));
        let other = "def other():\n    raise Forbidden('outside', '..')\n";
        let [before, after] = [&flawed, &fixed].map(|text| files(&[("a.py", &format!("{text}{other}"))]));
        let hunks = FixHunk::all_of(&before.change_to(&after), |_| true);
        let is_undone = |own: &str, namesake: &str| {
            let now = files(&[("src/a.py", own), ("src/dummy.py", namesake)]);
            let places = ["src/a.py".into(), "src/dummy.py".into()].into();
            FixHunk::states_after(&hunks, &after.change_to(&now), &places) == [Undone]
        };
        assert_eq!([is_undone(&fixed, &flawed), is_undone(&flawed, &fixed)], [false, true]);
    }

    #[test]
    fn a_helper_may_move_but_its_call_may_not_go() {
        let helper = format!("import re\n\ndef check(name):\n{GUARD}\n");
        let (call, flawed) = (serve("", "    check(name)\n"), serve("", ""));
        let fixed = format!("{helper}{call}");
        assert_eq!(states("a.py", [&flawed, &fixed], &[("a.py", &call)]), [Same]);
        assert_eq!(states("a.py", [&flawed, &fixed], &[("a.py", &format!("{helper}{flawed}"))]), [Undone]);
    }

    #[test]
    fn changed_removed_and_last_lines_count_in_any_language() {
        for (path, flawed, fixed, again) in [
            ("a.c", "void f() { strcpy(a, b); }", "void f() { strncpy(a, b, n); }", "void f()\n{\n strcpy(a, b);\n}"),
            (
                "a.js",
                "function f(a) { g(a); eval(a) }",
                "function f(a) { g(a) }",
                "function f(a) {\n g(a)\n eval(a)\n}",
            ),
            ("a.html", "<p>\n{{ name|safe }}\n</p>", "<p>\n{{ name }}\n</p>", "<p>\n  {{ name | safe }}\n<hr>"),
            ("a.py", "DEBUG = False\n", "DEBUG = False\nSECURE = True\n", "import os\nDEBUG = False  # off\n"),
        ] {
            assert_eq!(states(path, [flawed, fixed], &[(path, again)]), [Undone], "{path}");
            assert_eq!(states(path, [flawed, fixed], &[(path, fixed)]), [Same], "{path}");
        }
    }
}
