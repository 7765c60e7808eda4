//! Writes an index's entries into a folder that is not the work tree.

use std::ffi::OsStr;
use std::path::Path;

use bstr::ByteSlice;

use super::command::split_nul;
use super::index::Index;
use super::{Git, Repo};
use crate::error::{Error, Result};

const WORK_TREE: &str = "TRACER_GUARD_WORK_TREE";

impl Repo {
    /// Writes every entry of `index` into `dir`, through the repository's filters. Their programs are also looked for
    /// on `search_path`.
    pub fn check_out(&self, index: &Index<'_>, dir: &Path, search_path: Option<&OsStr>) -> Result<()> {
        if self.is_partial() {
            // A diff fetches all the missing blobs at once, and a checkout one by one.
            let diff = ["-c", "core.bigFileThreshold=1", "diff-index", "--cached", "--shortstat", "--no-textconv"];
            index
                .git(diff)
                .args([&self.empty_tree().to_string(), "--"])
                .run()
                .map_err(|error| Error::CannotFetch(error.into()))?;
        }
        let checkout = |settings: &[String]| -> Git {
            let all = ["core.sparseCheckout=false", "checkout.workers=0"]
                .into_iter()
                .chain(settings.iter().map(String::as_str));
            index
                .git(all.flat_map(|setting| ["-c", setting]))
                .args(["checkout-index", "--all", "--force"])
                .work_tree(dir)
        };
        // If a filter that is not `required` fails, git only says so, and writes the stored bytes.
        if checkout(&[]).warnings().is_ok_and(|said| !said.contains("error: ")) {
            return Ok(());
        }
        let again = checkout(&self.filters_in_work_tree()?).env(WORK_TREE, &self.root);
        search_path.into_iter().fold(again, |git, path| git.env("PATH", path)).run()
    }

    /// Settings that start each filter in the work tree, from where its command may name a script.
    fn filters_in_work_tree(&self) -> Result<Vec<String>> {
        let listed = self.git(["config", "-z", "--get-regexp", r"^filter\..*\.(smudge|process)$"]).optional()?;
        let listed = listed.unwrap_or_default();
        let filters = split_nul(&listed).filter_map(|pair| pair.to_str().ok()?.split_once('\n'));
        let moved = |command: &str| {
            let enter = format!("cd \"${WORK_TREE}\" || exit; GIT_WORK_TREE=$PWD; ");
            if command.is_empty() { String::new() } else { enter + command }
        };
        Ok(filters.map(|(key, command)| format!("{key}={}", moved(command))).collect())
    }

    pub fn is_partial(&self) -> bool {
        let mut packs = std::fs::read_dir(self.common_dir.join("objects/pack")).into_iter().flatten().flatten();
        packs.any(|file| file.file_name().as_encoded_bytes().ends_with(b".promisor"))
    }
}
