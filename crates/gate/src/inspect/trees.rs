//! Git's trees, and the work tree, in the form in which the comparison of guards reads them.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use tg_git::{Oid, Repo};
use tg_guard::{Change, Side, Tree};
use tg_policy::RepoPath;

use crate::error::{Error, Result};
use crate::inspect::text::{self, MAX_TEXT_BYTES};

struct Stored<'r> {
    repo: &'r Repo,
    tree: Oid,
}

impl Tree for Stored<'_> {
    fn read(&self, path: &RepoPath) -> Option<Result<Vec<u8>, String>> {
        let entry = text::file_behind(self.repo, self.tree, path).transpose()?;
        Some(entry.and_then(|entry| text::read(self.repo, path, entry)).map_err(|error: Error| error.to_string()))
    }

    fn paths(&self) -> Vec<RepoPath> {
        self.repo.files_under(self.tree, &RepoPath::default()).unwrap_or_default().into_keys().collect()
    }

    /// Where git cannot search, as in a clone that lacks some large file, each file that can be read is searched here.
    fn files_with(&self, word: &str) -> Vec<RepoPath> {
        let has_it =
            |path: &RepoPath| self.read(path).is_some_and(|read| read.is_ok_and(|bytes| bytes.contains_str(word)));
        self.repo.files_with(self.tree, &[word]).unwrap_or_else(|_| self.paths().into_iter().filter(has_it).collect())
    }
}

/// A tree, with some of its files as the work tree has them.
struct Edited<'r> {
    stored: Stored<'r>,
    paths: &'r BTreeSet<RepoPath>,
}

impl Tree for Edited<'_> {
    fn read(&self, path: &RepoPath) -> Option<Result<Vec<u8>, String>> {
        let repo = self.stored.repo;
        let is_small = || path.under(&repo.root).metadata().map_or(true, |meta| meta.len() <= MAX_TEXT_BYTES);
        if !self.paths.contains(path) || !is_small() {
            return self.stored.read(path);
        }
        repo.read_work(path)
            .transpose()
            .map(|read| read.map(|content| content.bytes).map_err(|error| error.to_string()))
    }

    fn paths(&self) -> Vec<RepoPath> {
        Vec::from_iter(&BTreeSet::from_iter(self.stored.paths()) | self.paths)
    }

    fn files_with(&self, word: &str) -> Vec<RepoPath> {
        Vec::from_iter(&BTreeSet::from_iter(self.stored.files_with(word)) | self.paths)
    }
}

/// Looks at the change from one tree to another.
pub fn between<T>(repo: &Repo, [before, after]: [Oid; 2], look: impl FnOnce(&Change<'_>) -> T) -> Result<T> {
    let paths = repo.diff(before, after)?.into_iter().map(|change| change.path).collect();
    Ok(look(&Change::new(&Stored { repo, tree: before }, &Stored { repo, tree: after }, paths)))
}

pub fn within<T>(repo: &Repo, tree: Oid, look: impl FnOnce(Side<'_>) -> T) -> T {
    look(Change::none(&Stored { repo, tree }).before())
}

/// Looks at what the work tree has made of these files of a tree.
pub fn at_work<T>(repo: &Repo, tree: Oid, paths: &BTreeSet<RepoPath>, look: impl FnOnce(&Change<'_>) -> T) -> T {
    look(&Change::new(&Stored { repo, tree }, &Edited { stored: Stored { repo, tree }, paths }, paths.clone()))
}
