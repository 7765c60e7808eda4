//! Whether the code that a fix replaced is back in a tree. Nothing is run.

use std::collections::BTreeSet;

use tg_git::{Edit, Files, Oid, Repo};
use tg_policy::wire::{GuardState, Text, Wire};
use tg_policy::{RepoPath, harness, is_policy_file};

use crate::error::Result;
use crate::inspect::text;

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
