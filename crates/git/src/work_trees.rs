//! The other work trees of a clone.

use std::fs;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::Repo;
use tg_base::files::Real;

impl Repo {
    /// The top of the main work tree, if this is a linked one.
    pub fn main_root(&self) -> Option<PathBuf> {
        let is_linked = self.git_dir != self.common_dir && self.common_dir.ends_with(".git");
        self.common_dir.parent().filter(|_| is_linked).map(PathBuf::from)
    }

    /// The top and the git folder of each other work tree that is on disk.
    pub fn other_work_trees(&self) -> Vec<(PathBuf, PathBuf)> {
        let linked = fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        let linked = linked.filter_map(|entry| {
            let link = fs::read(entry.path().join("gitdir")).ok()?;
            let link = entry.path().join(link.trim_end_with(|c| c == '\n').to_path().ok()?).real().ok()?;
            Some((link.parent()?.to_owned(), entry.path()))
        });
        let main = self.main_root().map(|root| (root, self.common_dir.clone()));
        main.into_iter().chain(linked).filter(|(_, git_dir)| *git_dir != self.git_dir).collect()
    }
}
