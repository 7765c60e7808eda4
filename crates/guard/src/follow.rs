//! Carries a guard forward to code that has been rewritten since its fix.

use std::collections::BTreeSet;

use crate::code::module::{Module, Unit};
use crate::code::project::{Change, Side};
use crate::code::statement::Statement;
use crate::code::words::{likeness, mentions};
use crate::locate::{Found, Located, locate};
use crate::stored::{Guard, Hunk, is_filler, is_log};

/// Up to this many new statements in the place of a guard's are all taken for the guard.
const SMALL_REWRITE: usize = 5;
/// In a larger rewrite, the new statement that is most like the old one is, if it is this alike.
const ALIKE_REWRITTEN: f32 = 0.35;

impl Hunk {
    /// These statements of a unit, in the place of this hunk's own.
    fn with(&self, unit: Unit<'_>, starts: &[usize]) -> Option<Self> {
        let statements = unit.statements();
        let places: BTreeSet<usize> = (0..statements.len())
            .filter(|at| starts.contains(&statements[*at].start()) && !is_filler(&statements[*at].telling))
            .collect();
        let range = *places.first()?..places.last()? + 1;
        let fixed: Vec<String> = places.iter().map(|at| statements[*at].text()).collect();
        let has_grown = self.words.is_empty() && !self.flawed.is_empty() && fixed != self.fixed;
        let words = if has_grown { self.new_words() } else { self.words.clone() };
        Some(Self { fixed, words, ..Self::of(unit, &statements, range, self.flawed.clone()) })
    }
}

/// The new statements that stand where these old ones stood.
fn replacements<'c>(change: &'c Change<'c>, unit: Unit<'c>, lost: &[&Statement]) -> Option<(Unit<'c>, Vec<usize>)> {
    let (after, old) = (change.after(), unit.statements());
    let namesakes = after.module(&unit.module.path).map(|module| module.units_named(unit.name())).unwrap_or_default();
    let moved = || after.changed().filter(|it| mentions(it.raw(), unit.own_name()) > 0);
    let namesakes =
        if namesakes.is_empty() { moved().flat_map(|it| it.units_named(unit.name())).collect() } else { namesakes };
    // A function that is gone may have been written into its caller.
    let callers = || {
        let files = change.before().changed().filter(|it| mentions(it.raw(), unit.own_name()) > 0);
        let old = files.flat_map(Module::units).filter(|it| *it != unit && it.mentions(unit.own_name()) > 0);
        old.filter_map(|it| Some(after.module(&it.module.path)?.units_named(it.name()))).flatten().collect::<Vec<_>>()
    };
    let (now, _) = unit.likest(&namesakes).or_else(|| unit.likest(&callers()))?;
    let new = now.statements();
    let [old_keys, new_keys] = [&old, &new].map(|all| all.iter().map(|it| &it.telling).collect::<Vec<_>>());
    let mut starts = Vec::new();
    for op in similar::capture_diff_slices(similar::Algorithm::Patience, &old_keys, &new_keys) {
        let own: Vec<_> =
            lost.iter().filter(|lost| old[op.old_range()].iter().any(|it| it.start() == lost.start())).collect();
        let added: Vec<&Statement> = new[op.new_range()].iter().filter(|it| !is_log(&it.telling)).collect();
        if !own.is_empty() && added.len() <= SMALL_REWRITE && op.old_range().len() <= own.len() + SMALL_REWRITE / 2 {
            starts.extend(added.iter().map(|it| it.start()));
            continue;
        }
        for statement in own {
            let alike = added.iter().map(|it| (likeness(&statement.telling, &it.telling), it.start()));
            starts.extend(
                alike
                    .filter(|it| it.0 >= ALIKE_REWRITTEN)
                    .max_by(|one, other| one.0.total_cmp(&other.0))
                    .map(|it| it.1),
            );
        }
    }
    Some((now, starts))
}

impl Guard {
    /// Whether each of its statements can be found on this side.
    pub fn is_whole_in(&self, side: Side<'_>) -> bool {
        self.hunks.iter().all(|hunk| !locate(hunk, side).is_partial)
    }

    /// The guard in the words and places that it has on this side. What cannot be found there is left out.
    #[must_use]
    pub fn as_in(&self, side: Side<'_>) -> Self {
        let mut hunks = Vec::new();
        for Located { hunk, found, unit, .. } in
            self.hunks.iter().map(|hunk| locate(hunk, side)).filter(|it| !it.is_undone)
        {
            if let Some(unit) = unit.filter(|_| hunk.fixed.is_empty()) {
                hunks.push(Hunk { file: unit.module.path.clone(), function: unit.name().into(), ..hunk.clone() });
            }
            let starts = |together: &[Found<'_>]| together.iter().map(|it| it.statement.start()).collect::<Vec<_>>();
            hunks.extend(
                found.chunk_by(|one, next| one.unit == next.unit).filter_map(|it| hunk.with(it[0].unit, &starts(it))),
            );
        }
        let mut guard = Self::default();
        guard.extend(Self { hunks, ..Self::default() });
        guard
    }

    /// The same after a change, with the statements that the change wrote in the place of those that it took out.
    #[must_use]
    pub fn through(&self, change: &Change<'_>) -> Self {
        let mut guard = self.as_in(change.after());
        for hunk in &self.hunks {
            let (before, after) = (locate(hunk, change.before()), locate(hunk, change.after()));
            if !after.is_partial || after.is_undone {
                continue;
            }
            let is_lost = |old: &&Found<'_>| after.found.iter().all(|new| new.sought != old.sought);
            let lost: Vec<&Found<'_>> = before.found.iter().filter(is_lost).collect();
            for together in lost.chunk_by(|one, next| one.unit == next.unit) {
                let statements: Vec<&Statement> = together.iter().map(|it| &it.statement).collect();
                let new = replacements(change, together[0].unit, &statements)
                    .and_then(|(unit, starts)| hunk.with(unit, &starts));
                guard.extend(Self { hunks: Vec::from_iter(new), ..Self::default() });
            }
        }
        guard
    }
}
