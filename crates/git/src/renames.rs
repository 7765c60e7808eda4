//! Finds where a file, or a piece of text, has gone.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use tg_policy::RepoPath;

use super::command::split_nul;
use super::{Oid, Repo};
use crate::error::Result;

/// A file that was renamed more often than this is taken to be gone.
const MAX_RENAMES: usize = 50;

/// The renames between each two trees that have been compared.
pub(crate) type Known = Mutex<BTreeMap<[Oid; 2], BTreeMap<RepoPath, RepoPath>>>;

impl Repo {
    /// The files that git sees as renamed between two trees, by their old paths.
    pub fn renames(&self, old: Oid, new: Oid) -> Result<BTreeMap<RepoPath, RepoPath>> {
        let known = || self.renames.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(renames) = known().get(&[old, new]) {
            return Ok(renames.clone());
        }
        let git = self.git(["diff-tree", "-r", "-z", "-M", "-l5000", "--diff-filter=R", "--name-status"]);
        let listed = git.args([old.to_string(), new.to_string()]).bytes()?;
        let items: Vec<&[u8]> = split_nul(&listed).collect();
        let renames = items.chunks_exact(3).map(|rename| (rename[1].into(), rename[2].into())).collect();
        Ok(known().entry([old, new]).or_insert(renames).clone())
    }

    /// The path in `tip` of a file that was once at `path`, through each rename in turn. `None` if it was removed.
    pub fn follow(&self, tip: Oid, path: &RepoPath) -> Result<Option<RepoPath>> {
        let (tree, mut path) = (self.tree_of(Some(tip))?, path.clone());
        for _ in 0..MAX_RENAMES {
            if self.file(tree, &path)?.is_some() {
                return Ok(Some(path));
            }
            let git = self.git(["rev-list", "--max-count=1", "--parents", &tip.to_string(), "--"]);
            let line = git.arg(path.to_path()).text()?;
            let mut trees = line.split_whitespace().map(|id| self.tree_of(Some(super::parse_oid(id.as_bytes())?)));
            let Some(after) = trees.next().transpose()? else { break };
            let mut next = None;
            for before in trees {
                next = next.or(self.renames(before?, after)?.remove(&path));
            }
            let Some(next) = next else { break };
            path = next;
        }
        Ok(None)
    }

    /// The text files of `tree` that hold one of these texts, none of which spans lines.
    pub fn files_with(&self, tree: Oid, texts: &[&str]) -> Result<Vec<RepoPath>> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let git = self.git(["grep", "-z", "-l", "-I", "-F", "--no-color", "--no-recurse-submodules", "--full-name"]);
        let listed = git.args(["-f", "-", &tree.to_string(), "--"]).input(texts.join("\n") + "\n").optional()?;
        let prefix = format!("{tree}:");
        Ok(split_nul(&listed.unwrap_or_default())
            .filter_map(|path| path.strip_prefix(prefix.as_bytes()))
            .map(RepoPath::from)
            .collect())
    }
}
