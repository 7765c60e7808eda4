//! Has a note's tests import renamed modules by their new names.
//!
//! Only the tests are rewritten. A stand-in at the old path would be seen by the project's own code too, and could put
//! back a protection that the rename took away.

use std::collections::BTreeMap;

use tg_git::{Edit, Entry, Mode, Oid, Repo};
use tg_lang::Renames;
use tg_policy::RepoPath;
use tg_policy::harness::is_code;

use crate::error::Result;

/// The new path of each renamed file, by its old one.
pub type Moves = BTreeMap<RepoPath, RepoPath>;

/// `edits` to `tree`, with each file that they bring rewritten for the renames that have happened in that tree.
pub fn rewritten(repo: &Repo, tree: Oid, moves: &Moves, mut edits: Vec<Edit>) -> Result<Vec<Edit>> {
    if moves.is_empty() {
        return Ok(edits);
    }
    let tree = repo.edit_tree(tree, &edits)?;
    let exists = |path: &RepoPath| repo.file(tree, path).is_ok_and(|found| found.is_some());
    let renames = Renames { moves, exists: &exists };
    for (path, entry) in edits.iter_mut().filter(|(path, _)| is_code(path)) {
        let Some(Entry { id, mode: Mode::File | Mode::Executable }) = entry else { continue };
        if let Some(text) = renames.applied_to(path, &repo.blob(*id)?) {
            *id = repo.write_blob(&text)?;
        }
    }
    Ok(edits)
}
