//! Lays tests into a tree and runs them.

pub(crate) mod must_fail;
pub mod overlay;
pub mod proof;
pub(crate) mod renames;
pub(crate) mod sight;
pub mod trial;
