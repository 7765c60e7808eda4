//! Whether the code that a fix replaced is back in a tree. Nothing is run.

use std::collections::BTreeSet;

use tg_git::{Edit, Files, Oid, Repo};
use tg_policy::wire::{GuardState, Text, Wire};
use tg_policy::{Note, RepoPath, Undo, harness, is_policy_file};

use crate::error::{Error, Result};
use crate::inspect::rules::protected_files;
use crate::inspect::{text, undo};

/// Of the files to which a fix may have moved, no more than so many are read. A fix that is not found there is undone.
const MAX_OTHER_FILES: usize = 60;

/// The changes of one fix.
#[derive(Clone, Debug, Default)]
pub struct Wires(Vec<Wire>);

fn text(repo: &Repo, files: &Files) -> Result<Text> {
    let sources = files.iter().map(|(path, entry)| Ok((path, text::read(repo, path, *entry)?)));
    let sources = sources.collect::<Result<Vec<_>>>()?;
    Ok(Text::of(sources.iter().map(|(path, bytes)| (*path, bytes.as_slice()))))
}

fn is_for_tests(path: &RepoPath) -> bool {
    path.components().any(harness::is_test_folder) || is_policy_file(path)
}

impl Wires {
    /// `undo` turns some of the `fixed` files into the flawed ones.
    pub fn of_undo(repo: &Repo, fixed: &Files, undo: &[Edit]) -> Result<Self> {
        let mut flawed = fixed.clone();
        for (path, entry) in undo {
            flawed.remove(path);
            flawed.extend(entry.map(|entry| (path.clone(), entry)));
        }
        Ok(Self(Wire::between(&text(repo, fixed)?, &text(repo, &flawed)?)))
    }

    /// As each of the commits made them, in the files that count.
    pub fn of_commits(repo: &Repo, commits: &[Oid], counts: impl Fn(&RepoPath) -> bool) -> Result<Self> {
        let mut wires = Self::default();
        for commit in commits {
            let Some(parent) = repo.first_parent(*commit)? else { continue };
            let changes = repo.diff(repo.tree_of(Some(parent))?, repo.tree_of(Some(*commit))?)?.into_iter();
            let changes: Vec<_> = changes.filter(|change| counts(&change.path)).collect();
            let fixed = changes.iter().filter_map(|change| Some((change.path.clone(), change.new?))).collect();
            let undo: Vec<Edit> = changes.into_iter().map(|change| (change.path, change.old)).collect();
            wires.0.extend(Self::of_undo(repo, &fixed, &undo)?.0);
        }
        Ok(wires)
    }

    /// For each wire, a word of the fix's that stands out.
    pub fn keywords(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(Wire::keyword)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Less those that are back in these files already.
    pub fn unless_back_in(mut self, repo: &Repo, files: &Files) -> Result<Self> {
        let text = text(repo, files)?;
        self.0.retain(|wire| wire.in_text(&text) != GuardState::Undone);
        Ok(self)
    }

    pub fn states(&self, repo: &Repo, files: &Files) -> Result<Vec<GuardState>> {
        let text = text(repo, files)?;
        Ok(self.0.iter().map(|wire| wire.in_text(&text)).collect())
    }

    /// As [`Wires::states`] for some `files` of `tree`, but what has moved to another file is only gone. A file that
    /// had the like `earlier` is no such place.
    pub fn traced(&self, repo: &Repo, tree: Oid, files: &Files, earlier: Option<Oid>) -> Result<Vec<GuardState>> {
        let mut states = self.states(repo, files)?;
        let kinds: BTreeSet<_> = files.keys().map(RepoPath::extension).collect();
        for (wire, state) in self.0.iter().zip(&mut states).filter(|(_, state)| **state == GuardState::Undone) {
            let echoes = |tree, path: &RepoPath| -> Result<bool> {
                let file = repo.file(tree, path)?.map(|entry| (path.clone(), entry));
                Ok(wire.is_echoed_in(&text(repo, &file.into_iter().collect())?))
            };
            let mut others = repo.files_with(tree, &Vec::from_iter(wire.keyword()))?;
            others.retain(|path| !files.contains_key(path) && !is_for_tests(path) && kinds.contains(&path.extension()));
            for path in others.iter().take(MAX_OTHER_FILES) {
                // A file that cannot be read shows nothing.
                if echoes(tree, path).unwrap_or(false) && !earlier.map_or(Ok(false), |earlier| echoes(earlier, path))? {
                    *state = GuardState::Changed;
                }
            }
        }
        Ok(states)
    }
}

/// The wires of a note.
pub struct Tripwire<'a> {
    repo: &'a Repo,
    note: &'a Note,
    /// The fixed files, as its undo was made against them.
    fixed: Files,
    wires: Wires,
}

impl<'a> Tripwire<'a> {
    /// `trees` have the stored undo. `None` if this clone has no version of the files to which it applies.
    pub fn of(repo: &'a Repo, id: &str, note: &'a Note, pinned: &Undo, trees: [Oid; 2]) -> Result<Option<Self>> {
        for tree in trees {
            if let Some((fixed, undo)) = undo::undoings(repo, id, note, pinned, tree)?.as_made {
                return Ok(Some(Self { repo, note, wires: Wires::of_undo(repo, &fixed, &undo)?, fixed }));
            }
        }
        Ok(None)
    }

    /// What the protected paths hold. A file that has moved is also looked for in its old place, to which a merge may
    /// bring it back.
    fn files(&self, tree: Oid, earlier: Option<Oid>) -> Result<Files> {
        let (repo, mut files) = (self.repo, Files::new());
        let own: BTreeSet<&RepoPath> =
            self.fixed.keys().flat_map(|path| [path, self.note.followed.place(path)]).collect();
        for path in &own {
            files.extend(text::file_behind(repo, tree, path)?.map(|entry| ((*path).clone(), entry)));
        }
        let kinds: BTreeSet<_> = own.iter().map(|path| path.extension()).collect();
        for (path, stored) in
            protected_files(repo, tree, self.note)?.into_iter().filter(|(path, _)| !own.contains(path))
        {
            let readable = || {
                let entry = text::file_behind(repo, tree, &path)?;
                entry.map(|entry| text::read(repo, &path, entry).map(|_| entry)).transpose()
            };
            // The flawed code can come back in another file only if that is of its kind, and has changed.
            let is_beside_the_point =
                !kinds.contains(&path.extension()) || repo.file(earlier.unwrap_or(tree), &path)? == Some(stored);
            match readable() {
                Err(Error::Unread(..)) if is_beside_the_point => {}
                entry => files.extend(entry?.map(|entry| (path, entry))),
            }
        }
        Ok(files)
    }

    /// Whether this clone is too shallow to show the code from before the fix.
    pub fn lacks_history(&self) -> Result<bool> {
        for commit in self.note.fix.iter().filter(|_| self.repo.is_shallow()) {
            if self.repo.find_commit(&format!("{commit}^"))?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The worst of its wires in a tree, which grew from an `earlier` one.
    pub fn state(&self, tree: Oid, earlier: Option<Oid>) -> Result<GuardState> {
        let (repo, files) = (self.repo, self.files(tree, earlier)?);
        let worst = |wires: &Wires| Ok(wires.traced(repo, tree, &files, earlier)?.into_iter().max());
        let state: Result<_> = worst(&self.wires);
        let state = state?.unwrap_or(GuardState::Same);
        if state != GuardState::Changed {
            return Ok(state);
        }
        // In a file from before the fix, the flawed code has other neighbours than it would have today.
        let commits = self.note.fix.iter().filter_map(|commit| repo.find_commit(commit).transpose());
        let counts =
            |path: &RepoPath| !is_for_tests(path) && files.keys().any(|own| own.extension() == path.extension());
        let first = Wires::of_commits(repo, &commits.collect::<Result<Vec<_>, _>>()?, counts)?;
        Ok(worst(&first.unless_back_in(repo, &self.fixed)?)?.map_or(state, |first| first.max(state)))
    }
}
