//! What a file defines, and how that is named.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The name of the code outside any function or class.
pub const MODULE: &str = "<module>";
/// The name of a file that is listed whole.
pub const FILE: &str = "<file>";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Kind")]
pub enum SymbolKind {
    Function,
    Method,
    /// A class, struct, trait or the like, for a change outside its methods.
    Class,
    Module,
    /// A file in another language, or one that does not parse.
    File,
}

/// A function, method or class.
#[derive(Clone, Debug)]
pub struct Definition {
    /// With its enclosing names, as in `Class.method`.
    pub name: String,
    pub kind: SymbolKind,
    /// From 1, with decorators and attributes.
    pub lines: [usize; 2],
    pub bytes: Range<usize>,
    /// The ids of the sibling nodes that make it up.
    pub nodes: Vec<usize>,
}

/// The innermost of a file's definitions that holds this byte.
pub fn enclosing(definitions: &[Definition], byte: usize) -> Option<&Definition> {
    definitions.iter().rfind(|definition| definition.bytes.contains(&byte))
}

/// `Class.method` as `Class` and `method`.
pub fn split_name(name: &str) -> (Option<&str>, &str) {
    name.rsplit_once('.').map_or((None, name), |(owner, bare)| (Some(owner), bare))
}
