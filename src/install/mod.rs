//! Sets a repository up, and undoes that: git hooks, instruction files, agent hosts and CI.

pub mod chain;
pub mod ci;
pub mod hooks;
pub mod instructions;
mod kept;
pub mod prepare;
mod redirect;
mod shim;
pub mod wiring;

use serde::Serialize;

/// What `install` or `uninstall` did.
#[derive(Default, Serialize)]
pub struct Changes {
    pub done: Vec<String>,
    pub warnings: Vec<String>,
    /// What the user must still do.
    pub next: Vec<String>,
}
