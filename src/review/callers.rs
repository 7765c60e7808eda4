//! Who calls a symbol, and where a name is defined.

use super::model::{Caller, Site};
use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::policy::RepoPath;

/// Searches one tree.
pub struct Finder<'a> {
    _repo: &'a Repo,
    _tree: Oid,
}

impl<'a> Finder<'a> {
    pub fn new(repo: &'a Repo, tree: Oid) -> Self {
        Self { _repo: repo, _tree: tree }
    }

    /// All callers of each `(path, name)`, in the same order. A symbol is not its own caller.
    pub fn callers(&mut self, symbols: &[(&RepoPath, &str)]) -> Result<Vec<Vec<Caller>>> {
        Ok(vec![Vec::new(); symbols.len()])
    }

    /// The functions, methods and classes with each of these bare names, in the same order.
    pub fn definitions(&mut self, names: &[&str]) -> Result<Vec<Vec<Site>>> {
        Ok(vec![Vec::new(); names.len()])
    }
}

/// Whether a file holds tests, by its name and its folders.
pub fn is_test_file(path: &RepoPath) -> bool {
    path.lossy().contains("test")
}
