//! Lays tests into a tree and runs them.

pub mod carving;
pub mod overlay;
pub mod proof;
pub(crate) mod renames;
pub(crate) mod sight;
pub mod trial;
