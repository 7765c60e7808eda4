//! Syntax trees, and the definitions in them.

mod language;
mod outline;
mod walk;

use std::ops::Range;

pub use self::language::{Language, MAX_SOURCE_BYTES, Parsed};
pub use self::walk::{Visit, text, walk};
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
    pub bytes: Range<usize>,
    /// The ids of the sibling nodes that make it up.
    pub nodes: Vec<usize>,
}

/// Outer ones first. `None` for a file in another language, or one that does not parse.
///
/// A local error, such as a C macro causes, does not count as not parsing.
pub fn definitions(path: &RepoPath, source: &[u8]) -> Option<Vec<Definition>> {
    let parsed = Parsed::of(path, source).filter(|parsed| !parsed.tree.root_node().is_error())?;
    Some(parsed.definitions(source))
}

/// The innermost of a file's definitions that holds this byte.
pub fn enclosing(definitions: &[Definition], byte: usize) -> Option<&Definition> {
    definitions.iter().rfind(|definition| definition.bytes.contains(&byte))
}

/// `Class.method` as `Class` and `method`.
pub fn split_name(name: &str) -> (Option<&str>, &str) {
    name.rsplit_once('.').map_or((None, name), |(owner, bare)| (Some(owner), bare))
}
