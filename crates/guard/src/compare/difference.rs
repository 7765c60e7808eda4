//! What the comparison finds, with the lines that show it.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use bstr::ByteSlice;
use similar::{Algorithm, DiffOp};
use tg_policy::{RepoPath, sha256};

use crate::code::module::{Module, Unit};
use crate::code::project::Side;
use crate::model::reader::{Depth, Marks, Reading};
use crate::model::terms::Terms;

const MAX_LINES: usize = 10;
/// Of those, so many are left for the lines of the guard that have not changed.
const CONTEXT_LINES: usize = 3;

/// In order: the worst is last. A guard that is the same, or stricter, makes no difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GuardState {
    /// Its sink has a new use that no guard comes before.
    Avoided,
    Changed,
    /// The flawed code is back, or the guard is gone with nothing in its place.
    Undone,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Line {
    pub file: RepoPath,
    pub number: usize,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Difference {
    pub state: GuardState,
    /// The file and the function as they are after the change. The function is empty for the top of a file.
    pub file: RepoPath,
    pub function: String,
    /// What is new, as a sentence about that function: "returns before the check when `x`".
    pub what: String,
    /// The guard's lines and the changed ones.
    pub before: Vec<Line>,
    pub after: Vec<Line>,
    /// Its function holds the guard, and is not only on the way to it.
    pub(crate) is_in_the_guard: bool,
}

pub(super) type Stretch<'c> = (&'c Module, Range<usize>);

/// The lines that a stretch of bytes touches.
pub(super) fn lines((module, bytes): &Stretch<'_>) -> Vec<Line> {
    let (first, last) = (module.line_at(bytes.start), module.line_at(bytes.end.saturating_sub(1).max(bytes.start)));
    let numbered =
        module.source().bytes.lines().zip(1..).take(last).skip(first - 1).filter(|(text, _)| !text.trim().is_empty());
    numbered
        .map(|(text, number)| Line { file: module.path.clone(), number, text: text.trim_end().to_str_lossy().into() })
        .collect()
}

impl Difference {
    pub(super) fn at(unit: Unit<'_>, state: GuardState, what: String) -> Self {
        let (file, function) = (unit.module.path.clone(), unit.name().to_owned());
        Self { state, file, function, what, before: Vec::new(), after: Vec::new(), is_in_the_guard: false }
    }

    /// Shows the guard's lines, and those that only one side has. Of too many, those nearest to the guard are kept.
    #[must_use]
    pub(super) fn showing(self, guard: &[Stretch<'_>], [before, after]: [&[Stretch<'_>]; 2]) -> Self {
        let [guard, before, after] =
            [guard, before, after].map(|all| all.iter().flat_map(lines).collect::<BTreeSet<_>>());
        let texts = |lines: &BTreeSet<Line>| lines.iter().map(|line| line.text.trim().to_owned()).collect::<Vec<_>>();
        let (own, end) = (texts(&guard), guard.last().map_or(0, |line| line.number));
        let shown = |lines: &BTreeSet<Line>, others: Vec<String>| {
            let (all, mut changed) = (Vec::from_iter(lines), Vec::new());
            for op in similar::capture_diff_slices(Algorithm::Patience, &others, &texts(lines)) {
                changed.extend(all[op.new_range()].iter().copied().filter(|_| !matches!(op, DiffOp::Equal { .. })));
            }
            let is_context =
                |line: &&Line| own.iter().any(|it| it == line.text.trim()) && line.text.contains(char::is_alphanumeric);
            changed.sort_by_key(|line| line.number.abs_diff(end));
            changed.truncate(MAX_LINES - CONTEXT_LINES);
            let context: Vec<&Line> =
                all.into_iter().filter(is_context).filter(|line| !changed.contains(line)).collect();
            Vec::from_iter(changed.into_iter().chain(context).take(MAX_LINES).cloned().collect::<BTreeSet<_>>())
        };
        Self { before: shown(&(&before | &guard), texts(&after)), after: shown(&after, texts(&before)), ..self }
    }

    /// `FILE::FUNCTION`.
    pub fn place(&self) -> String {
        format!("{}::{}", self.file, self.function)
    }

    /// The files that it is about.
    pub fn files(&self) -> BTreeSet<&RepoPath> {
        self.before.iter().chain(&self.after).map(|line| &line.file).chain([&self.file]).collect()
    }

    /// The first line that is new.
    pub fn line(&self) -> Option<&Line> {
        let is_new = |line: &&Line| !self.before.iter().any(|old| old.text.trim() == line.text.trim());
        self.after.iter().find(is_new).or(self.after.first())
    }
}

/// A hash of what the function at `FILE::FUNCTION` does, with its helpers and constants. Layout does not change it.
pub fn digest(side: Side<'_>, place: &str) -> String {
    let (file, function) = place.split_once("::").unwrap_or((place, ""));
    let module = side.module(&file.into());
    let describe = |unit: Unit<'_>| {
        let (terms, marks) = (&Terms::default(), &Marks::new());
        let reading = Reading {
            terms,
            side,
            depth: Depth::Far,
            marks,
            has_marked_helpers: false,
            opaque: &[],
            parameters: &[],
            keeps_patterns: true,
        };
        let Some(summary) = reading.summary(unit).filter(|_| !terms.is_unreliable()) else {
            return format!("{:?}", unit.telling());
        };
        let events: Vec<_> = summary.events.iter().map(|it| (it.act, it.when, it.term, &it.swallowed)).collect();
        let shapes: Vec<_> = summary.used(terms).into_iter().map(|term| (term, terms.shape(term))).collect();
        format!("{events:?} {shapes:?} {:?}", terms.all_forks())
    };
    let units = module.map(|module| module.units_named(function)).unwrap_or_default();
    // All that is known of a file that cannot be read is why.
    sha256(format!(
        "{:?} {:?}",
        units.into_iter().map(describe).collect::<Vec<_>>(),
        module.and_then(Module::why_unreadable)
    ))
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, function, what, .. } = self;
        if function.is_empty() { write!(f, "{file} {what}") } else { write!(f, "`{function}` in {file} {what}") }
    }
}
