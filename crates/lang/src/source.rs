//! The source files of one tree.

use tg_git::{Error, Oid, Repo};
use tg_policy::RepoPath;

use super::changed::regular_file;
use super::file::SourceFile;

/// A larger file cannot be quoted from.
const MAX_BYTES: u64 = 16 << 20;

/// Only what git would commit is in a tree, so no ignored secret or file outside can be read through this.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub repo: &'a Repo,
    pub tree: Oid,
}

impl Source<'_> {
    /// The path that a model or a person typed, from the repository's root.
    pub fn path(&self, typed: &str) -> Option<RepoPath> {
        self.repo.relative(&self.repo.root, typed.as_ref())
    }

    pub fn file(&self, path: &RepoPath) -> Result<Option<SourceFile>, Error> {
        let Some(entry) = self.repo.file(self.tree, path)? else { return Ok(None) };
        let Some(bytes) = regular_file(self.repo, entry, MAX_BYTES)? else { return Ok(None) };
        Ok(Some(SourceFile::new(path, &bytes)))
    }
}
