//! Finds a note's guard, stores it, and renews it once a person has approved a change to it.

use std::collections::BTreeSet;

use tg_base::text::closest;
use tg_gate::execute::proof::Proved;
use tg_gate::inspect::guards::{self, Guards};
use tg_gate::inspect::trees;
use tg_gate::{Base, Error, Result};
use tg_git::{Edit, Entry, Mode, Oid};
use tg_guard::{Difference, Guard, digest};
use tg_history::Step;
use tg_policy::{FunctionName, Globs, Note, Pins, Proof, RepoPath, Sink, guard_path};
use tg_run::Reuse;

use super::{Draft, Stored};
use crate::globs::settled;

/// An undo of more hunks puts back more than the flaw, such as a whole old file.
const MAX_UNDO_HUNKS: usize = 6;

impl Draft<'_> {
    /// All that the note's commits wrote and that is still there, with what `undo` takes out of the work tree.
    pub(crate) fn find_guard(&self, note: &Note, undo: &[Edit]) -> Result<Guard> {
        let (repo, mut guard) = (self.repo, Guard::default());
        for commit in note.fix.iter().filter_map(|commit| repo.find_commit(commit).transpose()) {
            let commit = commit?;
            let (Some(_), Some(step)) = (repo.first_parent(commit)?, Step::of_commits(repo, &[commit])?.pop()) else {
                continue;
            };
            let written = self.written_by([step.before, step.after])?;
            let later = repo.head().map(|head| repo.line_of_descent(commit, head)).transpose()?.unwrap_or_default();
            let trees = std::iter::once(commit).chain(later).map(|commit| repo.tree_of(Some(commit)));
            let trees = [trees.collect::<Result<Vec<_>, _>>()?, vec![self.tree]].concat();
            // The fix may have been lost, and made again.
            guard.extend(trees::within(repo, self.tree, |today| written.as_in(today)));
            guard.extend(self.followed(written, &trees)?);
        }
        let undone = guards::of_undo(repo, self.tree, undo)?;
        if guard.hunks.is_empty() || undone.hunks.len() <= MAX_UNDO_HUNKS {
            guard.extend(undone);
        }
        guard.hunks.retain(|hunk| !note.is_test(&hunk.file));
        Ok(guard)
    }

    /// A guard of the first tree, as the last one has it. Halving finds the few commits that rewrote it.
    fn followed(&self, mut guard: Guard, trees: &[Oid]) -> Result<Guard> {
        let (repo, &[first, .., last]) = (self.repo, trees) else { return Ok(guard) };
        if guard.files().into_iter().any(|file| matches!(repo.file(last, file), Ok(None))) {
            let renames = repo.renames(first, last).unwrap_or_default();
            let mut moved = guard.clone();
            moved.hunks.iter_mut().for_each(|hunk| hunk.file = renames.get(&hunk.file).unwrap_or(&hunk.file).clone());
            if trees::within(repo, last, |side| moved.is_whole_in(side)) {
                guard = moved;
            }
        }
        if let Some(found) = trees::within(repo, last, |side| guard.is_whole_in(side).then(|| guard.as_in(side))) {
            return Ok(found);
        }
        if trees.len() == 2 {
            return trees::between(repo, [first, last], |change| guard.through(change));
        }
        let middle = trees.len() / 2;
        self.followed(self.followed(guard, &trees[..=middle])?, &trees[middle..])
    }

    /// The guard that one commit wrote.
    fn written_by(&self, [before, after]: [Oid; 2]) -> Result<Guard> {
        let (repo, mut moves) = (self.repo, Vec::<Edit>::new());
        for (old, new) in repo.renames(before, after)? {
            moves.extend([(new, repo.file(before, &old)?), (old, None)]);
        }
        trees::between(repo, [repo.edit_tree(before, &moves)?, after], Guard::of_fix)
    }

    /// Adds the guard to the stored files, and returns its pin.
    pub(super) fn store_guard(&self, stored: &mut Stored, id: &str, guard: &Guard) -> Result<String> {
        let blob = self.repo.write_blob(guards::rendered(guard).as_bytes())?;
        self.store(stored, guard_path(id), Entry { mode: Mode::File, id: blob })
    }

    /// Finds the guard of a note that has cases, and stores it if there is one.
    pub(super) fn pin_guard(
        &self,
        pins: &mut Pins,
        stored: &mut Stored,
        id: &str,
        note: &Note,
        undo: &[Edit],
    ) -> Result<()> {
        self.require_functions(note)?;
        // A canary that a committed note already has may be far older than the code, and says little of its guard.
        let is_renewed = self.is_committed(&id.into())
            && self
                .rules
                .lock
                .invariants
                .get(id)
                .is_some_and(|old| old.canaries == pins.canaries && pins.undo.is_none());
        let guard = self.find_guard(note, if is_renewed { &[] } else { undo })?;
        let is_needed = !guard.hunks.is_empty() || note.guards.is_some() || !note.sinks.is_empty();
        pins.guard = is_needed.then(|| self.store_guard(stored, id, &guard)).transpose()?;
        Ok(())
    }

    /// A guard or a sink that is misspelled would guard nothing, in silence.
    pub(crate) fn require_functions(&self, note: &Note) -> Result<()> {
        let sinks = note
            .sinks
            .iter()
            .filter_map(|sink| if let Sink::Function(function) = sink { Some(function) } else { None });
        trees::between(self.repo, [self.tree; 2], |today| {
            let check = |function: &FunctionName| {
                let side = today.after();
                let names = side.functions_in(note.followed.place(&function.file));
                let is_it = |name: &&str| *name == function.name || name.ends_with(&format!(".{}", function.name));
                // In a language that is not parsed, the whole file stands for the function.
                let is_unparsed = tg_lang::Language::of(&function.file).is_none();
                if names.as_ref().is_some_and(|names| is_unparsed || names.iter().any(is_it)) {
                    return Ok(());
                }
                Err(Error::NoFunction {
                    function: function.clone(),
                    near: closest(&function.name, names.unwrap_or_default()).map(Into::into),
                })
            };
            note.named_guards().iter().chain(sinks).try_for_each(check)
        })?
    }

    /// Pins a note that has a guard and no cases, and has it name its files where they are now.
    pub fn pin_tripwire(&mut self, id: &str, typed: &Note, undo: &[Edit]) -> Result<Proved> {
        let mut note = settled(self.repo, self.tree, typed)?;
        note.watch.clone_from(&typed.watch);
        self.require_functions(&note)?;
        let mut guard = self.find_guard(&note, undo)?;
        guard.hunks.retain(|hunk| note.protects.is_empty() || note.is_protected(&hunk.file));
        let is_renewed = self.rules.lock.invariants.contains_key(id) && self.is_committed(&id.into());
        if guard.hunks.is_empty() && note.named_guards().is_empty() && !is_renewed {
            return Err(Error::NoTripwire(id.to_owned()));
        }
        if note.protects.is_empty() {
            let files: BTreeSet<&RepoPath> =
                guard.files().into_iter().chain(note.named_guards().iter().map(|it| &it.file)).collect();
            note.protects = Globs::new(files.into_iter().map(RepoPath::as_glob))?;
        }
        self.require_matches(id, &note)?;
        if note != *typed || self.rules.note(id) != Some(&note) {
            self.set_note(id, &note)?;
        }
        let mut stored = Stored::new();
        let guard = Some(self.store_guard(&mut stored, id, &guard)?);
        self.enter(id, &note, Pins { proof: Proof::Tripwire, guard, ..Pins::default() }, stored)?;
        Ok(Proved { proof: Proof::Tripwire, ..Proved::new(id) })
    }

    /// What the work tree has made of a note's guard since each of the `bases`.
    pub fn guard_differences(&self, id: &str, bases: &[&Base]) -> Result<Vec<Difference>> {
        let mut all = Vec::new();
        for base in bases.iter().filter(|_| self.rules.note(id).is_some_and(|note| !note.is_judged_by_cases_only())) {
            let watch =
                Guards::of(self.repo, &base.rules, base.commit, base.tree, Reuse::Cache).watch(id)?.unwrap_or_default();
            all.extend(trees::between(self.repo, [base.tree, self.tree], |change| watch.differences(change))?);
        }
        Ok(all)
    }

    /// Makes the work tree's code the note's guard, and records each function that differs from the `bases` as approved.
    /// The first of them is the one that the guard is taken from. All else that is stored for the note stays as it is.
    ///
    /// The `witnessed` files, which have let a witness through, are recorded too.
    pub fn approve_guard(&mut self, id: &str, bases: &[&Base], witnessed: &[RepoPath]) -> Result<()> {
        let (repo, Some((note, pins))) = (self.repo, self.rules.pinned(id)) else { return Ok(()) };
        let (mut guard, mut places) = (Guard::default(), BTreeSet::new());
        if let Some(base) = bases.first()
            && let Some(watch) = Guards::of(repo, &base.rules, base.commit, base.tree, Reuse::Cache).watch(id)?
        {
            guard = trees::between(repo, [base.tree, self.tree], |change| watch.after_approval(change))?;
            places.extend(watch.guard.approved.into_keys());
        }
        let mut stored = self.stored.get(id).cloned().map_or_else(|| self.as_stored(id, pins), Ok)?;
        // A note that was just proven anew has had its guard found again.
        if let Some((_, content)) = stored.get(&guard_path(id)).filter(|_| self.stored.contains_key(id)) {
            guard.extend(guards::parsed(&guard_path(id), &content.bytes)?);
        }
        let differences = self.guard_differences(id, bases)?;
        if !differences.is_empty() || !places.is_empty() {
            places.extend(differences.iter().map(Difference::place));
            let watch = guards::watch(note, guard.clone());
            guard.approved = trees::between(repo, [self.tree; 2], |today| {
                places.extend(watch.places(today));
                places.into_iter().map(|place| (place.clone(), digest(today.after(), &place))).collect()
            })?;
        }
        for path in witnessed {
            guard.approved.extend(repo.file(self.tree, path)?.map(|entry| (path.lossy(), entry.id.to_string())));
        }
        if guard != Guard::default() || pins.guard.is_some() {
            let pins = Pins { guard: Some(self.store_guard(&mut stored, id, &guard)?), ..pins.clone() };
            self.stored.insert(id.to_owned(), stored);
            self.rules.lock.invariants.insert(id.to_owned(), pins);
        }
        Ok(())
    }

    /// The files that the work tree stores for a note.
    fn as_stored(&self, id: &str, pins: &Pins) -> Result<Stored> {
        let mut stored = Stored::new();
        for (path, _) in pins.stored(id) {
            if let Some((entry, content)) = self.repo.file(self.tree, &path)?.zip(self.repo.read_work(&path)?) {
                stored.insert(path, (entry, content));
            }
        }
        Ok(stored)
    }
}
