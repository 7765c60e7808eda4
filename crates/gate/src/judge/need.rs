//! How much of a note must run again, given what has changed since it last held.

use std::collections::{BTreeMap, HashMap};

use tg_git::{Entry, EntryChange, Mode, Oid, parse_oid};
use tg_policy::harness::steers;
use tg_policy::{RepoPath, is_package_list, is_policy_file};
use tg_run::{Trace, Use};

use super::{Judge, Untested};
use crate::bench::is_laid_over;
use crate::error::Result;
use crate::lessons::{Held, Lesson, Lessons};
use crate::reach::is_for_people_or_tools;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    Nothing,
    /// The cases. Nothing has changed that could disarm them.
    Test,
    TestAndCanary,
}

/// What is known of a note, and what follows from it.
#[derive(Clone, Copy)]
pub(super) struct Known<'l> {
    pub need: Need,
    pub held: Option<&'l Held>,
}

pub(super) const UNKNOWN: Known<'_> = Known { need: Need::TestAndCanary, held: None };

/// By the two versions of a file, and the functions that were entered in the first.
type Weighed = HashMap<(Oid, Oid, Option<Vec<usize>>), Need>;

impl Judge<'_> {
    pub(super) fn known<'l, 'u>(&self, lessons: &'l Lessons, notes: &[Untested<'u>]) -> BTreeMap<&'u str, Known<'l>> {
        let (mut known, mut weighed) = (BTreeMap::new(), Weighed::new());
        for lesson in &lessons.0 {
            let own = |untested: &Untested<'u>| {
                let held = lesson.notes.get(untested.id)?;
                (held.key == Held::key(untested.pins, &self.settings)).then_some((*untested, held))
            };
            let own: Vec<_> = notes.iter().filter_map(own).collect();
            let changes = own.iter().any(|(_, held)| held.is_recent()).then(|| self.changes_since(lesson)).flatten();
            for (untested, held) in own {
                let mut need = if changes.is_some() && held.is_recent() { Need::Nothing } else { Need::TestAndCanary };
                for change in changes.iter().flatten() {
                    if need < Need::TestAndCanary {
                        let found = self.weigh(&untested, &lesson.seen.used.trace, change, &mut weighed);
                        need = need.max(found.unwrap_or(Need::TestAndCanary));
                    }
                }
                known.insert(untested.id, Known { need, held: Some(held) });
            }
        }
        known
    }

    /// `None` if other packages are installed now, or its tree has been pruned.
    fn changes_since(&self, Lesson { seen, .. }: &Lesson) -> Option<Vec<EntryChange>> {
        let mut changes = self.repo.diff(parse_oid(seen.tree.as_bytes()).ok()?, self.tree).ok()?;
        changes.retain(|change| !is_policy_file(&change.path));
        (self.runner.stamp(&seen.used) == seen.stamp).then_some(changes)
    }

    fn weigh(
        &self,
        Untested { note, pins, .. }: &Untested<'_>,
        trace: &Trace,
        EntryChange { path, old, new }: &EntryChange,
        weighed: &mut Weighed,
    ) -> Result<Need> {
        let is_setting = path.components().any(steers) || is_package_list(path);
        if pins.kept.contains_key(path) && is_laid_over(path) && !note.is_protected(path) {
            return Ok(Need::Nothing);
        }
        if is_setting || note.paths_in_run().any(|named| named == *path) {
            return Ok(Need::TestAndCanary);
        }
        let tests = note.tests.patterns().iter().map(tg_policy::Pattern::root).chain(note.case_files());
        let is_far = !note.covers(path) && !trace.files.contains_key(path) && !note.may_steer(path, tests);
        if is_far && is_for_people_or_tools(path) {
            return Ok(Need::Nothing);
        }
        let is_file = |entry: &Entry| matches!(entry.mode, Mode::File | Mode::Executable);
        let Some((old, new)) = old.zip(*new).filter(|(old, new)| old.mode == new.mode && is_file(old)) else {
            // A file that comes or goes can hide another. One that was only ever in the work tree does not go.
            let was_untracked = new.is_none() && self.repo.file(self.base.tree, path)?.is_none();
            let is_idle = was_untracked && is_far && trace.use_of(path).is_none();
            return Ok(if is_idle { Need::Nothing } else { Need::TestAndCanary });
        };
        // A trace that lacks the protected code has missed some program.
        let is_missed = || note.is_protected(path) || !trace.files.keys().any(|path| note.is_protected(path));
        let entered = match trace.use_of(path) {
            None if is_missed() => None,
            None => return Ok(Need::Nothing),
            Some(Use::Read) => None,
            Some(Use::Entered(lines)) => Some(lines.iter().copied().collect()),
        };
        let key = (old.id, new.id, entered);
        if let Some(need) = weighed.get(&key) {
            return Ok(*need);
        }
        let need = self.weigh_edit(path, [old, new], key.2.as_deref(), trace)?;
        Ok(*weighed.entry(key).or_insert(need))
    }

    fn weigh_edit(
        &self,
        path: &RepoPath,
        [old, new]: [Entry; 2],
        entered: Option<&[usize]>,
        trace: &Trace,
    ) -> Result<Need> {
        /// With these, code in a function loads other code or reaches for the runner.
        const SIGNS: &str = "import require modules exit Exit atexit pytest unittest mocha jest vitest testing assert \
            TRACER_GUARD setattr exec eval";

        if tg_syntax::Language::of(path).is_none() {
            return Ok(Need::TestAndCanary);
        }
        let [old, new] = [self.repo.blob(old.id)?, self.repo.blob(new.id)?];
        let Some(edited) = tg_syntax::edited(path, [&old, &new]) else { return Ok(Need::TestAndCanary) };
        // A generator is called without being entered.
        let is_idle = |function: &tg_syntax::EditedFunction| {
            entered.is_some_and(|lines| !lines.iter().any(|line| function.head.contains(line)))
                && !function.bodies.iter().any(|body| body.contains("yield"))
        };
        if entered.is_some() && !edited.has_remarks && edited.functions.iter().all(is_idle) {
            return Ok(if trace.compiles(path, &new) { Need::Nothing } else { Need::Test });
        }
        let is_protected = self.rules.manifest.notes.values().any(|note| note.is_protected(path));
        let is_tame = |function: &tg_syntax::EditedFunction| {
            let lines = |side: usize| {
                function.bodies[side]
                    .lines()
                    .filter(|line| SIGNS.split(' ').any(|sign| line.contains(sign)))
                    .map(str::trim)
            };
            !function.is_recoded || is_idle(function) || (is_protected && lines(0).eq(lines(1)))
        };
        Ok(if edited.functions.iter().all(is_tame) { Need::Test } else { Need::TestAndCanary })
    }
}
