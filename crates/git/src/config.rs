//! The few settings of git that we read or write.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Repo;
use super::command::split_nul;
use crate::error::Result;

impl Repo {
    /// Every value of a setting that holds a path, in the order that git reads them. The last wins.
    pub fn config_paths(&self, key: &str) -> Result<Vec<PathBuf>> {
        let listed = self.git(["config", "-z", "--type=path", "--get-all", key]).optional()?.unwrap_or_default();
        Ok(split_nul(&listed).map(|path| path.to_path_lossy().into_owned()).collect())
    }

    /// The keys in `file` whose value is exactly `value`.
    pub fn config_keys_with(&self, file: &Path, value: &str) -> Result<Vec<String>> {
        let listed = self.git(["config", "-z", "--list", "--file"]).arg(file).bytes()?;
        let pairs = split_nul(&listed).filter_map(|pair| pair.split_once_str("\n"));
        Ok(pairs
            .filter(|(_, found)| *found == value.as_bytes())
            .map(|(key, _)| key.to_str_lossy().into_owned())
            .collect())
    }

    pub fn config_add(&self, file: &Path, key: &str, value: impl AsRef<std::ffi::OsStr>) -> Result<()> {
        self.git(["config", "--file"]).arg(file).args(["--add", key]).arg(value).run()
    }

    pub fn config_remove(&self, file: &Path, key: &str, value: &str) -> Result<()> {
        self.git(["config", "--file"]).arg(file).args(["--fixed-value", "--unset-all", key, value]).run()
    }

    pub fn tracks_file_modes(&self) -> Result<bool> {
        self.config_flag("core.fileMode", true)
    }

    /// Otherwise a link is checked out as a file that holds its target.
    pub fn checks_out_links(&self) -> Result<bool> {
        self.config_flag("core.symlinks", true)
    }

    pub fn is_sparse(&self) -> Result<bool> {
        self.config_flag("core.sparseCheckout", false)
    }

    fn config_flag(&self, key: &str, default: bool) -> Result<bool> {
        Ok(self.git(["config", "--type=bool", &format!("--default={default}"), key]).text()? == "true")
    }

    /// The user's name and address, as a commit would carry them.
    pub fn identity(&self) -> Result<String> {
        let ident = self.git(["var", "GIT_COMMITTER_IDENT"]).text()?;
        Ok(ident.split_inclusive('>').next().unwrap_or_default().to_owned())
    }
}
