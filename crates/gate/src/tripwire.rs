//! Whether the code that a fix replaced is back in a tree. Nothing is run.

use std::collections::BTreeSet;

use tg_git::{Edit, Files, Oid, Repo};
use tg_policy::wire::{Tension, Text, Wire};
use tg_policy::{Note, RepoPath, Undo, harness, is_policy_file};

use crate::error::Result;
use crate::rules::protected_files;
use crate::undo;

/// Of a fix, and of the files to which it may have moved, no more than so many are read.
const MAX_FILES: usize = 60;
const MAX_BYTES: u64 = 4 << 20;

/// The changes of one fix.
#[derive(Clone, Debug, Default)]
pub struct Wires(Vec<Wire>);

fn text(repo: &Repo, files: &Files) -> Result<Text> {
    let mut sources = Vec::new();
    for (path, entry) in files {
        sources
            .extend(repo.size(entry.id).is_ok_and(|size| size <= MAX_BYTES).then(|| Ok((path, repo.blob(entry.id)?))));
    }
    let sources = sources.into_iter().collect::<Result<Vec<_>>>()?;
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
            let changes: Vec<_> = changes.filter(|change| counts(&change.path)).take(MAX_FILES).collect();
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
        self.0.retain(|wire| wire.in_text(&text) != Tension::Back);
        Ok(self)
    }

    pub fn tensions(&self, repo: &Repo, files: &Files) -> Result<Vec<Tension>> {
        let text = text(repo, files)?;
        Ok(self.0.iter().map(|wire| wire.in_text(&text)).collect())
    }

    /// As [`Wires::tensions`] for some `files` of `tree`, but what has moved to another file is only gone. A file that
    /// had the like `earlier` is no such place.
    pub fn traced(&self, repo: &Repo, tree: Oid, files: &Files, earlier: Option<Oid>) -> Result<Vec<Tension>> {
        let mut tensions = self.tensions(repo, files)?;
        let kinds: BTreeSet<_> = files.keys().map(RepoPath::extension).collect();
        for (wire, tension) in self.0.iter().zip(&mut tensions).filter(|(_, tension)| **tension == Tension::Back) {
            let echoes = |tree, path: &RepoPath| -> Result<bool> {
                let file = repo.file(tree, path)?.map(|entry| (path.clone(), entry));
                Ok(wire.is_echoed_in(&text(repo, &file.into_iter().collect())?))
            };
            let mut others = repo.files_with(tree, &Vec::from_iter(wire.keyword()))?;
            others.retain(|path| !files.contains_key(path) && !is_for_tests(path) && kinds.contains(&path.extension()));
            for path in others.iter().take(MAX_FILES) {
                if echoes(tree, path)? && !earlier.map_or(Ok(false), |earlier| echoes(earlier, path))? {
                    *tension = Tension::Gone;
                }
            }
        }
        Ok(tensions)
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

    /// A file that has moved is also looked for in its old place, to which a merge may bring it back.
    fn files(&self, tree: Oid) -> Result<Files> {
        let mut files = protected_files(self.repo, tree, self.note)?;
        for path in self.fixed.keys() {
            files.extend(self.repo.file(tree, path)?.map(|entry| (path.clone(), entry)));
        }
        Ok(files)
    }

    /// The worst of its wires in a tree, which grew from an `earlier` one.
    pub fn tension(&self, tree: Oid, earlier: Option<Oid>) -> Result<Tension> {
        let (repo, files) = (self.repo, self.files(tree)?);
        let worst = |wires: &Wires| Ok(wires.traced(repo, tree, &files, earlier)?.into_iter().max());
        let tension: Result<_> = worst(&self.wires);
        let tension = tension?.unwrap_or(Tension::Stands);
        if tension != Tension::Gone {
            return Ok(tension);
        }
        // In a file from before the fix, the flawed code has other neighbours than it would have today.
        let commits = self.note.fix.iter().filter_map(|commit| repo.find_commit(commit).transpose());
        let counts =
            |path: &RepoPath| !is_for_tests(path) && files.keys().any(|own| own.extension() == path.extension());
        let first = Wires::of_commits(repo, &commits.collect::<Result<Vec<_>, _>>()?, counts)?;
        Ok(worst(&first.unless_back_in(repo, &self.fixed)?)?.map_or(tension, |first| first.max(tension)))
    }
}
