//! Tells, from the text alone, whether the code that a fix replaced is back.

use std::collections::BTreeSet;
use std::ops::Range;

use similar::{Algorithm, DiffOp};

use crate::RepoPath;
use crate::kept::{Statement, statements};

/// Fewer words than this may be found anywhere by chance.
const TELLING_WORDS: usize = 5;
/// So many of a change's rarest words show whether it lives on in other words, or in another place.
const MARKS: usize = 3;
const DEFINITIONS: &str = "@ async class def fn func function private protected pub public static";
const IMPORTS: &str = "from import use";

/// Some files, one after the other, less layout, comments and imports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text(Vec<Statement>);

/// One change of a fix.
#[derive(Clone, Debug)]
pub struct Wire {
    /// What the fix wrote. Empty where it only took something out.
    fixed: Sought,
    /// What stood there before, with its neighbours on one side or on both.
    flawed: Vec<Sought>,
    /// How often the fixed code has each.
    marks: Vec<(Vec<u8>, usize)>,
}

#[derive(Clone, Debug)]
struct Sought {
    statements: Vec<Statement>,
    /// How often the fixed code has them.
    usual: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GuardState {
    Same,
    /// Neither the fix's code nor the flawed code is there as it was.
    Changed,
    Undone,
}

impl Text {
    pub fn of<'a>(files: impl IntoIterator<Item = (&'a RepoPath, &'a [u8])>) -> Self {
        // An empty statement stands for the edge of a file.
        let edge = || [Statement(Vec::new())];
        let files = files
            .into_iter()
            .flat_map(|(path, source)| without_imports(statements(path, source)).into_iter().chain(edge()));
        Self(edge().into_iter().chain(files).collect())
    }

    fn count(&self, statements: &[Statement]) -> usize {
        if statements.is_empty() { 0 } else { self.0.windows(statements.len()).filter(|it| *it == statements).count() }
    }

    fn uses(&self, word: &[u8]) -> usize {
        self.0.iter().flat_map(Statement::words).filter(|other| *other == word).count()
    }

    fn sought(&self, statements: &[Statement]) -> Sought {
        Sought { statements: statements.to_vec(), usual: self.count(statements) }
    }

    /// Where a range starts or ends, once it has taken in neighbours with so many words.
    fn reach(&self, neighbours: impl Iterator<Item = usize>, words: usize) -> Option<usize> {
        let (mut seen, mut last) = (0, None);
        for at in neighbours {
            (seen, last) = (seen + self.0[at].words().count(), Some(at));
            if seen >= words || self.0[at].0.is_empty() {
                break;
            }
        }
        last
    }

    /// Whether these statements are there for other code to use, and may move or go without harm.
    fn is_support(&self, range: &Range<usize>) -> bool {
        self.0[..range.start].iter().map(Statement::nesting).sum::<isize>() <= 0
            || self.0[range.clone()]
                .iter()
                .find(|it| !it.starts_with("}"))
                .is_some_and(|it| it.starts_with(DEFINITIONS))
    }
}

fn without_imports(statements: Vec<Statement>) -> Vec<Statement> {
    let (mut kept, mut open) = (Vec::<Statement>::new(), 0);
    for statement in statements {
        let mut values = statement.0.windows(2).filter(|pair| pair[0] == b"=").map(|pair| &pair[1]).peekable();
        let is_required = values.peek().is_some() && values.all(|value| value == b"require");
        if open > 0 || statement.starts_with(IMPORTS) || statement.0.starts_with(&[b"#".into(), b"include".into()]) {
            open += statement.nesting();
        } else if !is_required {
            kept.push(statement);
        } else if statement.starts_with("=") {
            // The names in braces before it.
            kept.truncate(kept.iter().rposition(|it| it.nesting() > 0).unwrap_or(kept.len()));
        }
    }
    kept
}

impl Wire {
    /// One for each change. A line that was only split, and the helpers that a fix adds, count only if it does nothing else.
    pub fn between(fixed: &Text, flawed: &Text) -> Vec<Self> {
        let ops = similar::capture_diff_slices(Algorithm::Patience, &flawed.0, &fixed.0).into_iter();
        let hunks = ops.filter(|op| !matches!(op, DiffOp::Equal { .. })).map(|op| (op.old_range(), op.new_range()));
        let words = |text: &Text, range: &Range<usize>| -> BTreeSet<Vec<u8>> {
            text.0[range.clone()].iter().flat_map(Statement::words).cloned().collect()
        };
        let rank = |(old, new): &(Range<usize>, Range<usize>)| {
            (old.is_empty() && fixed.is_support(new), old.len() != new.len() && words(flawed, old) == words(fixed, new))
        };
        let mut wires: Vec<(_, Self)> =
            hunks.map(|hunk| (rank(&hunk), Self::of(fixed, flawed, hunk.0, hunk.1))).collect();
        wires.retain(|(_, wire)| wire.in_text(flawed) == GuardState::Undone);
        let best = wires.iter().map(|(rank, _)| *rank).min();
        wires.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, wire)| wire).collect()
    }

    fn of(fixed: &Text, flawed: &Text, old: Range<usize>, new: Range<usize>) -> Self {
        let said: Vec<&Vec<u8>> = flawed.0[old.clone()].iter().flat_map(Statement::words).collect();
        let wanted = TELLING_WORDS.saturating_sub(said.len()).div_ceil(if old.is_empty() { 2 } else { 1 }).max(1);
        let start = flawed.reach((0..old.start).rev(), wanted).unwrap_or(old.start);
        let end = flawed.reach(old.end..flawed.0.len(), wanted).map_or(old.end, |last| last + 1);
        // What is absent shows only between both of its neighbours.
        let forms = if old.is_empty() { [start..end, 0..0] } else { [start..old.end, old.start..end] };
        let words = fixed.0[new.clone()].iter().flat_map(Statement::words).filter(|word| !said.contains(word));
        let mut marks: Vec<(Vec<u8>, usize)> =
            words.collect::<BTreeSet<_>>().into_iter().map(|word| (word.clone(), fixed.uses(word))).collect();
        marks.sort_by_key(|(word, uses)| (*uses, std::cmp::Reverse(word.len())));
        marks.truncate(MARKS);
        Self {
            fixed: fixed.sought(&fixed.0[new]),
            flawed: forms.map(|form| fixed.sought(&flawed.0[form])).into(),
            marks,
        }
    }

    pub fn in_text(&self, text: &Text) -> GuardState {
        let is_back = self.flawed.iter().any(|form| text.count(&form.statements) > form.usual);
        let lives_on =
            self.marks.iter().filter(|(word, usual)| text.uses(word) >= *usual).count() * 2 > self.marks.len();
        if self.fixed.statements.is_empty() {
            if is_back { GuardState::Undone } else { GuardState::Same }
        } else if text.count(&self.fixed.statements) >= self.fixed.usual {
            GuardState::Same
        } else if is_back && !lives_on {
            GuardState::Undone
        } else {
            GuardState::Changed
        }
    }

    /// Whether another file holds what the fix wrote, or all of its rarest words.
    pub fn is_echoed_in(&self, text: &Text) -> bool {
        text.count(&self.fixed.statements) > 0
            || (self.marks.len() == MARKS && self.marks.iter().all(|(word, _)| text.uses(word) > 0))
    }

    /// A word that such a file is sure to have.
    pub fn keyword(&self) -> Option<&str> {
        let parts = self.marks.iter().filter_map(|(word, _)| str::from_utf8(word).ok());
        parts.flat_map(|word| word.split(|c: char| !c.is_alphanumeric() && c != '_')).max_by_key(|part| part.len())
    }
}

#[cfg(test)]
mod tests {
    use super::GuardState::{Changed, Same, Undone};
    use super::*;

    const GUARD: &str = "    if '..' in name:\n        raise Forbidden('outside')\n";

    fn text(path: &str, source: &str) -> Text {
        Text::of([(&path.into(), source.as_bytes())])
    }

    fn states(path: &str, [fixed, flawed]: [&str; 2], now: &str) -> Vec<GuardState> {
        let wires = Wire::between(&text(path, fixed), &text(path, flawed));
        wires.iter().map(|wire| wire.in_text(&text(path, now))).collect()
    }

    fn serve(first: &str, second: &str) -> String {
        format!("def serve(root, name):\n{first}    name = unquote(name)\n{second}    return open(root + name)\n")
    }

    #[test]
    fn an_added_guard_is_undone_only_if_nothing_takes_its_place() {
        let versions = [serve("", GUARD), serve("", "")];
        for (now, state) in [
            (serve("", ""), Undone),
            (
                serve("", "    # if '..' in name: raise\n").replace("open(root", "open(\n  root").replace('\n', "\r\n"),
                Undone,
            ),
            (serve("", &GUARD.replace('\'', "\"")), Same),
            (serve(GUARD, ""), Same),
            (serve(&GUARD.replace("in name", "in unquote(name)"), ""), Changed),
            (serve("", "    require_inside(name)\n"), Changed),
            (String::new(), Changed),
        ] {
            assert_eq!(states("a.py", [&versions[0], &versions[1]], &now), [state], "{now}");
        }
    }

    #[test]
    fn a_helper_may_move_but_its_call_may_not_go() {
        let helper = format!("import re\n\ndef check(name):\n{GUARD}\n");
        let (call, flawed) = (serve("", "    check(name)\n"), serve("", ""));
        let fixed = format!("{helper}{call}");
        assert_eq!(states("a.py", [&fixed, &flawed], &call), [Same]);
        assert_eq!(states("a.py", [&fixed, &flawed], &format!("{helper}{flawed}")), [Undone]);
    }

    #[test]
    fn an_import_is_no_part_of_a_fix() {
        for import in ["import { a, § } from 'x'", "const { a, § } = require('x')", "const x = require('§')"] {
            let [fixed, flawed] = ["escape", "b"]
                .map(|name| format!("{}\nfunction f(c) {{ return {name}(c) }}", import.replace('§', name)));
            assert_eq!(states("a.js", [&fixed, &flawed], "function f(c) { return escape(c) }"), [Same], "{import}");
        }
    }

    #[test]
    fn one_of_two_like_guards_is_missed() {
        let other = |guard: &str| format!("def remove(root, name):\n{guard}    unlink(root + name)\n");
        let [fixed, flawed] = [GUARD, ""].map(|guard| serve("", guard) + &other(guard));
        assert_eq!(states("a.py", [&fixed, &flawed], &(serve("", GUARD) + &other(""))), [Changed, Undone]);
    }

    #[test]
    fn changed_and_removed_lines_and_settings_count_in_any_language() {
        for (path, fixed, flawed, again) in [
            (
                "a.c",
                "void f() { strncpy(a, b, n); }",
                "void f() { strcpy(a, b); }",
                "void f()\n{ /* fast */\n strcpy(a,\n b);\n}",
            ),
            (
                "a.js",
                "function f(a) { log(a) }",
                "function f(a) { log(a); eval(a) }",
                "function f(a) {\n log(a)\n eval(a)\n}",
            ),
            (
                "a.js",
                "var qs = require('qs'), depth = 5;",
                "var qs = require('qs'), depth = Infinity;",
                "var qs = require('qs')\n  , depth = Infinity;",
            ),
            ("a.html", "<p>\n{{ name }}\n</p>", "<p>\n{{ name|safe }}\n</p>", "<p>\n  {{ name | safe }}\n</p>\n<hr>"),
            ("a.py", "DEBUG = False\nSECURE = True\n", "DEBUG = False\n", "import os\nDEBUG = False  # off\n"),
        ] {
            assert_eq!(states(path, [fixed, flawed], again), [Undone], "{path}");
            assert_eq!(states(path, [fixed, flawed], fixed), [Same], "{path}");
        }
    }
}
