//! The entries that `git add --intent-to-add` makes. The index lists them as empty files, and a commit leaves them out.

use std::collections::BTreeSet;

use tg_policy::RepoPath;

use super::command::split_nul;
use super::{Files, Oid, Repo};
use crate::error::Result;

impl Repo {
    /// Those of `paths` that are only intended. `index` is the listing of the lasting index.
    pub fn intended<'p>(&self, index: &Files, paths: impl Iterator<Item = &'p RepoPath>) -> Result<BTreeSet<RepoPath>> {
        let is_empty = |path: &&RepoPath| index.get(*path).is_some_and(|entry| entry.id == Oid::empty_blob(self.hash));
        let mut intended: BTreeSet<RepoPath> = paths.filter(is_empty).cloned().collect();
        if !intended.is_empty() {
            let flags = ["diff-index", "--cached", "-r", "--name-only", "-z", "--ita-invisible-in-index"];
            let staged = self.lasting_index().git(flags).args([&self.empty_tree().to_string(), "--"]).bytes()?;
            for path in split_nul(&staged) {
                intended.remove(&path.into());
            }
        }
        Ok(intended)
    }

    /// Makes such entries for files that the work tree has and the index lacks.
    pub fn intend<'p>(&self, paths: impl Iterator<Item = &'p RepoPath>) -> Result<()> {
        let present = paths.filter(|path| path.under(&self.root).symlink_metadata().is_ok());
        let input: Vec<u8> = present.flat_map(|path| [path.as_bytes(), b"\0"].concat()).collect();
        if input.is_empty() {
            return Ok(());
        }
        let add = self.lasting_index().git(["add", "--intent-to-add", "--force", "--sparse"]);
        add.args(["--pathspec-from-file=-", "--pathspec-file-nul"]).input(input).run()
    }
}
