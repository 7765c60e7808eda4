//! Reads the notes and pins of a tree, and checks them. Nothing here runs a test.

pub mod default_branch;
pub(crate) mod follow;
mod former_settings;
pub mod guards;
pub mod harness;
pub mod outputs;
pub(crate) mod pinned_at;
pub mod pinned_file;
pub mod pins;
pub mod rules;
pub mod signing;
pub mod text;
pub mod trees;
pub mod trust;
pub mod undo;
