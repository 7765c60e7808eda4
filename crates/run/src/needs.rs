//! Finds what a command that failed in a snapshot has in the work tree: git, and generated files that git ignores.

use std::path::Path;

use tg_base::text::has_word;
use tg_policy::RepoPath;

use crate::error::Result;
use crate::job::Needs;
use crate::runner::Runner;

/// More is build output or packages, which belong in the `link` setting.
const MAX_FILES: usize = 1000;
const MAX_BYTES: u64 = 32 << 20;

impl Runner<'_> {
    /// What the work tree has, a snapshot lacks, and one of `clues` names.
    pub fn needs_named_in(&self, clues: &[String]) -> Result<Needs> {
        let small = self.ignored_named_in(clues)?.into_iter().filter(|path| self.is_small(path));
        Ok(Needs { git: clues.iter().any(|text| has_word(text, "git")), ignored: small.collect() })
    }

    /// What is too large to be lent, though both `clues` and the command's `output` name it.
    pub fn too_large_to_lend(&self, clues: &[String], output: &str) -> Result<Vec<RepoPath>> {
        let named = self.ignored_named_in(clues)?.into_iter();
        Ok(named.filter(|path| has_word(output, &stem(path)) && !self.is_small(path)).collect())
    }

    fn ignored_named_in(&self, clues: &[String]) -> Result<Vec<RepoPath>> {
        let supplier = self.supplier()?;
        let mut ignored = if supplier.bare { Vec::new() } else { supplier.index().ignored_files()? };
        ignored.retain(|path| {
            let stem = stem(path);
            let is_derived =
                stem == "__pycache__" || path.extension() == Some("pyc") || self.links.matches(&stem.as_str().into());
            !is_derived && clues.iter().any(|text| has_word(text, &stem))
        });
        Ok(ignored)
    }

    fn is_small(&self, path: &RepoPath) -> bool {
        self.supplier().is_ok_and(|supplier| is_small(&path.under(&supplier.root), &mut (0, 0)))
    }
}

fn stem(path: &RepoPath) -> String {
    let name = RepoPath::from(path.name()).lossy();
    name.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(&name).to_owned()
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
