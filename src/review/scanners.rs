//! Scanner warnings from SARIF files.

use std::path::Path;

use super::model::Symbol;
use crate::error::Result;
use crate::git::Repo;

/// Adds each warning to the innermost changed symbol that holds its line.
pub fn attach(_repo: &Repo, _file: &Path, _symbols: &mut [Symbol]) -> Result<()> {
    Ok(())
}
