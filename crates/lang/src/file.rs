//! One version of one file, read as far as its language allows.

use std::borrow::Cow;

use tg_policy::RepoPath;
use tree_sitter::Node;

use crate::changed::plain;
use crate::language::Parsed;
use crate::walk::text;

pub struct SourceFile {
    pub path: RepoPath,
    /// Without a byte-order mark, and with `\n` line endings.
    pub bytes: Vec<u8>,
    pub reading: Reading,
}

pub enum Reading {
    /// The tree may hold errors: C's macros often cause some.
    Parsed(Parsed),
    /// The file is in another language, or too large to parse.
    Lines,
    /// Nothing is known of the file, for this reason.
    Unreadable(String),
}

impl SourceFile {
    pub fn new(path: &RepoPath, bytes: &[u8]) -> Self {
        let bytes = plain(bytes);
        let reading = Parsed::of(path, &bytes).map_or(Reading::Lines, Reading::Parsed);
        Self { path: path.clone(), bytes, reading }
    }

    pub fn unreadable(path: &RepoPath, reason: String) -> Self {
        Self { path: path.clone(), bytes: Vec::new(), reading: Reading::Unreadable(reason) }
    }

    pub fn parsed(&self) -> Option<&Parsed> {
        match &self.reading {
            Reading::Parsed(parsed) => Some(parsed),
            Reading::Lines | Reading::Unreadable(_) => None,
        }
    }

    pub fn text(&self, node: Node<'_>) -> Cow<'_, str> {
        text(node, &self.bytes)
    }
}
