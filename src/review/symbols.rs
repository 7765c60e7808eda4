//! The symbols that differ between two trees.

use super::model::{Change, FILE, Kind, Symbol};
use crate::error::Result;
use crate::git::{Oid, Repo};

/// Without callers, claims or warnings.
pub fn changed(repo: &Repo, base: Oid, tree: Oid) -> Result<Vec<Symbol>> {
    let whole =
        |change: crate::git::Change| Symbol::new(change.path, FILE.into(), Kind::File, Change::Modified, [1, 1]);
    Ok(repo.diff(base, tree)?.into_iter().map(whole).collect())
}
