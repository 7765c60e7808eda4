//! Sets a repository up, and undoes that: git hooks and instruction files.

pub mod chain;
pub mod hooks;
pub mod instructions;
mod kept;
mod redirect;
mod shim;

use serde::Serialize;

/// What `install` or `uninstall` did.
#[derive(Default, Serialize)]
pub struct Changes {
    pub done: Vec<String>,
    pub warnings: Vec<String>,
}
