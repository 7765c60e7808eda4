//! Finds what a command that failed in a snapshot has in the work tree: git, and generated files that git ignores.

use std::path::Path;

use tg_base::text::has_word;
use tg_policy::RepoPath;

use crate::error::Result;
use crate::job::Needs;
use crate::runner::Runner;

/// More is build output or packages, which belong in the `link` setting.
const MAX_FILES: usize = 200;
const MAX_BYTES: u64 = 16 << 20;

impl Runner<'_> {
    /// What the work tree has, a snapshot lacks, and one of `clues` names.
    pub fn needs_named_in(&self, clues: &[String]) -> Result<Needs> {
        let is_named = |word: &str| clues.iter().any(|text| has_word(text, word));
        let mut needs = Needs { git: is_named("git"), ..Needs::default() };
        if self.repo.bare {
            return Ok(needs);
        }
        for path in self.repo.index().ignored_files()? {
            let name = RepoPath::from(path.name()).lossy();
            let stem = name.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(&name);
            let is_derived =
                stem == "__pycache__" || path.extension() == Some("pyc") || self.links.matches(&stem.into());
            if !is_derived && is_named(stem) && is_small(&path.under(&self.repo.root), &mut (0, 0)) {
                needs.ignored.insert(path);
            }
        }
        Ok(needs)
    }
}

fn is_small(path: &Path, seen: &mut (usize, u64)) -> bool {
    let Ok(meta) = path.symlink_metadata() else { return false };
    *seen = (seen.0 + 1, seen.1 + meta.len());
    let mut entries = meta.is_dir().then(|| path.read_dir().ok()).flatten().into_iter().flatten().flatten();
    !meta.is_symlink()
        && seen.0 <= MAX_FILES
        && seen.1 <= MAX_BYTES
        && entries.all(|entry| is_small(&entry.path(), seen))
}
