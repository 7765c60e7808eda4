//! Syntax trees, and the definitions in them.

use super::model::Kind;
use crate::policy::RepoPath;

/// A function, method or class.
#[derive(Clone, Debug)]
pub struct Definition {
    /// With its enclosing names, as in `Class.method`.
    pub name: String,
    pub kind: Kind,
    /// From 1, with decorators and attributes.
    pub lines: [usize; 2],
}

/// Outer ones first. `None` for a file in another language, or one that does not parse.
pub fn definitions(_path: &RepoPath, _source: &[u8]) -> Option<Vec<Definition>> {
    None
}
