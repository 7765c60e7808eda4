//! The guard of each note in a tree. A note that stores none has its guard worked out from its canary.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use tg_git::{Edit, Oid, Repo};
use tg_guard::{Difference, Guard, Hunk, Watch, tells_of_slowness};
use tg_policy::{Note, Pins, RepoPath, canary_path, guard_path, undo_path};
use tg_run::Reuse;

use crate::error::{Error, Result};
use crate::inspect::pinned_at::PinnedAt;
use crate::inspect::pinned_file::pinned_bytes;
use crate::inspect::rules::Rules;
use crate::inspect::{trees, undo};
use crate::state;

const HEADER: &str =
    "# Written by tracer-guard: the statements that the fix wrote, and those that they replaced. Do not edit.\n";

/// The notes of one tree, which is that of `commit` if there is one.
pub struct Guards<'a> {
    repo: &'a Repo,
    rules: &'a Rules,
    commit: Option<Oid>,
    tree: Oid,
    reuse: Reuse,
    pinned_at: PinnedAt,
}

/// A guard as its file holds it.
pub fn rendered(guard: &Guard) -> String {
    format!("{HEADER}{}", toml::to_string_pretty(guard).unwrap_or_default())
}

pub fn parsed(path: &RepoPath, bytes: &[u8]) -> Result<Guard> {
    toml::from_slice(bytes).map_err(|error| Error::BadGuard(path.clone(), error.message().into()))
}

/// The guard of the fix that `undo` takes out of `tree`.
pub fn of_undo(repo: &Repo, tree: Oid, undo: &[Edit]) -> Result<Guard> {
    trees::between(repo, [repo.edit_tree(tree, undo)?, tree], Guard::of_fix)
}

/// What a note watches, given its guard.
pub fn watch(note: &Note, mut guard: Guard) -> Watch {
    for hunk in &mut guard.hunks {
        hunk.file = note.followed.place(&hunk.file).clone();
    }
    let words = [&note.invariant, &note.reason].into_iter().chain(&note.cwe);
    Watch {
        guard,
        functions: note
            .named_guards()
            .iter()
            .map(|it| (note.followed.place(&it.file).clone(), it.name.clone()))
            .collect(),
        sinks: note.sinks.iter().map(tg_policy::Sink::called).collect(),
        is_about_speed: words.into_iter().any(|text| tells_of_slowness(text)),
    }
}

impl<'a> Guards<'a> {
    pub fn of(repo: &'a Repo, rules: &'a Rules, commit: Option<Oid>, tree: Oid, reuse: Reuse) -> Self {
        Self { repo, rules, commit, tree, reuse, pinned_at: PinnedAt::default() }
    }

    /// `None` for a note that is not pinned, or whose stored guard is off its pin. The check of the pins reports those.
    pub fn watch(&self, id: &str) -> Result<Option<Watch>> {
        let Some((note, pins)) = self.rules.pinned(id) else { return Ok(None) };
        let guard = match &pins.guard {
            Some(pin) => self.stored(id, pin)?,
            None => Some(self.worked_out(id, note, pins)?),
        };
        Ok(guard.map(|guard| watch(note, guard)))
    }

    /// What each note watches, less those with `guards = []` and those whose guard cannot be read.
    pub fn all(&self) -> BTreeMap<&'a str, Watch> {
        let notes = self.rules.manifest.notes.iter().filter(|(_, note)| !note.is_judged_by_cases_only());
        notes.filter_map(|(id, _)| Some((id.as_str(), self.watch(id).ok()??))).collect()
    }

    /// The notes that have a part of their guard or its path in one of these files, each with such a file.
    pub fn with_a_path_in(&self, files: &[RepoPath]) -> BTreeMap<&'a str, RepoPath> {
        let files: BTreeSet<RepoPath> = files.iter().filter(|path| tg_guard::is_product(path)).cloned().collect();
        let all = if files.is_empty() { BTreeMap::new() } else { self.all() };
        trees::at_work(self.repo, self.tree, &files, |change| {
            let file = |watch: &Watch| watch.path_in(change).into_iter().find(|path| files.contains(path));
            all.iter().filter_map(|(id, watch)| Some((*id, file(watch)?))).collect()
        })
    }

    /// What the work tree has made of each guard, if an edit to these files has changed one.
    pub fn changed_at_work(&self, edited: &[RepoPath]) -> Result<Vec<(&'a str, Difference)>> {
        let edited: BTreeSet<RepoPath> = edited.iter().filter(|path| tg_guard::is_product(path)).cloned().collect();
        let mut watches = if edited.is_empty() { BTreeMap::new() } else { self.all() };
        trees::at_work(self.repo, self.tree, &edited, |change| {
            watches.retain(|_, it| !it.differences(change).is_empty());
        });
        if watches.is_empty() {
            return Ok(Vec::new());
        }
        // Another edited file may hold the helper that makes this edit harmless.
        trees::between(self.repo, [self.tree, self.repo.work_tree()?], |change| {
            watches
                .iter()
                .filter_map(|(id, watch)| Some((*id, watch.differences(change).into_iter().next()?)))
                .collect()
        })
    }

    fn stored(&self, id: &str, pin: &str) -> Result<Option<Guard>> {
        let path = guard_path(id);
        let Some(entry) = self.repo.file(self.tree, &path)? else { return Ok(None) };
        pinned_bytes(self.repo, &path, entry, pin)?.map(|bytes| parsed(&path, &bytes)).transpose()
    }

    /// That takes git several calls, so a result that cannot change is kept.
    fn worked_out(&self, id: &str, note: &Note, pins: &Pins) -> Result<Guard> {
        if !pins.has_canary() {
            return Ok(Guard::default());
        }
        if let Some(known) = state::guard(self.repo, pins).filter(|_| self.reuse == Reuse::Cache) {
            return Ok(known);
        }
        let (repo, tree) = (self.repo, self.tree);
        let (guard, is_exact) = if let Some(pinned) = &pins.undo {
            let undoings = undo::undoings(repo, id, note, pinned, tree)?;
            match undoings.as_made {
                Some((fixed, undo)) => (of_undo(repo, repo.tree_from(&fixed)?, &undo)?, !undoings.lacks_a_version),
                None => (self.of_patch(id)?, false),
            }
        } else {
            let commit = self.commit.map(|tip| self.pinned_at.commit(repo, tip, id, pins)).transpose()?.flatten();
            let fixed = commit.map_or(Ok(tree), |commit| repo.tree_of(Some(commit)))?;
            let broken = pins.canaries.keys().map(|path| Ok((path.clone(), repo.file(tree, &canary_path(id, path))?)));
            let undo: Vec<Edit> =
                broken.chain(pins.added.iter().map(|path| Ok((path.clone(), None)))).collect::<Result<_>>()?;
            let is_intact =
                pins.stored(id).all(|(path, _)| repo.file(tree, &path).ok() == repo.file(fixed, &path).ok());
            (of_undo(repo, fixed, &undo)?, commit.is_some() && is_intact && !repo.is_shallow())
        };
        if is_exact && self.reuse == Reuse::Cache {
            state::record_guard(repo, pins, &guard);
        }
        Ok(guard)
    }

    /// The lines of an undo that no longer applies to any file here. The fixed ones are those that it takes out.
    fn of_patch(&self, id: &str) -> Result<Guard> {
        let entry = self.repo.file(self.tree, &undo_path(id))?;
        let patch = entry.map(|entry| self.repo.blob(entry.id)).transpose()?.unwrap_or_default();
        let mut guard = Guard::default();
        for part in patch.split_str("\n--- a/").skip(1) {
            let file = RepoPath::from(part.lines().next().unwrap_or_default().trim_end());
            for lines in part.split_str("\n@@ ").skip(1) {
                let with = |sign: &[u8]| {
                    let signed = lines.lines().skip(1).filter_map(|line| line.strip_prefix(sign));
                    signed
                        .map(|line| line.trim().to_str_lossy().into_owned())
                        .filter(|line| line.contains(char::is_alphanumeric))
                        .collect()
                };
                guard.hunks.push(Hunk { file: file.clone(), fixed: with(b"-"), flawed: with(b"+"), ..Hunk::default() });
            }
        }
        Ok(guard)
    }
}
