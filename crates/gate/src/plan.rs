//! Works out which notes a change affects, from what earlier runs used or from imports.

pub(crate) mod changes;
pub(crate) mod disarming;
pub(crate) mod reach;
pub mod run_cache;
mod used_files;
