//! One version of one file, read as far as its language allows.

use std::borrow::Cow;
use std::sync::OnceLock;

use tg_policy::RepoPath;
use tree_sitter::Node;

use crate::changed::plain;
use crate::definition::{Definition, FILE, MODULE, enclosing};
use crate::imports::Import;
use crate::language::{Language, Parsed};
use crate::walk::text;

pub struct SourceFile {
    pub path: RepoPath,
    /// Without a byte-order mark, and with `\n` line endings.
    pub bytes: Vec<u8>,
    pub reading: Reading,
    definitions: OnceLock<Vec<Definition>>,
    imports: OnceLock<Vec<Import>>,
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
        Self::with(path, bytes, reading)
    }

    pub fn unreadable(path: &RepoPath, reason: String) -> Self {
        Self::with(path, Vec::new(), Reading::Unreadable(reason))
    }

    /// Reads bytes that are already [`plain`] in this language, whatever the path says.
    pub fn parsed_as(language: Language, path: &RepoPath, bytes: Vec<u8>) -> Option<Self> {
        let parsed = language.parse(&bytes)?;
        Some(Self::with(path, bytes, Reading::Parsed(parsed)))
    }

    fn with(path: &RepoPath, bytes: Vec<u8>, reading: Reading) -> Self {
        Self { path: path.clone(), bytes, reading, definitions: OnceLock::new(), imports: OnceLock::new() }
    }

    pub fn parsed(&self) -> Option<&Parsed> {
        match &self.reading {
            Reading::Parsed(parsed) => Some(parsed),
            Reading::Lines | Reading::Unreadable(_) => None,
        }
    }

    pub fn root(&self) -> Option<Node<'_>> {
        self.parsed().map(|parsed| parsed.tree.root_node())
    }

    pub fn text(&self, node: Node<'_>) -> Cow<'_, str> {
        text(node, &self.bytes)
    }

    pub fn text_of(&self, definition: &Definition) -> &[u8] {
        self.bytes.get(definition.bytes.clone()).unwrap_or_default()
    }

    pub fn whole_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }

    /// Whether its definitions are known. A local error, such as a C macro causes, does not hide them.
    pub fn has_outline(&self) -> bool {
        self.root().is_some_and(|root| !root.is_error())
    }

    /// Outer ones first.
    pub fn definitions(&self) -> &[Definition] {
        self.definitions.get_or_init(|| self.parsed().map(|it| it.definitions(&self.bytes)).unwrap_or_default())
    }

    pub fn definition(&self, name: &str) -> Option<&Definition> {
        self.definitions().iter().find(|found| found.name == name)
    }

    pub fn imports(&self) -> &[Import] {
        self.imports.get_or_init(|| self.parsed().map(|it| it.imports(&self.bytes)).unwrap_or_default())
    }

    /// The innermost definition that holds a byte, or `<module>`.
    pub fn symbol_at(&self, byte: usize) -> &str {
        enclosing(self.definitions(), byte).map_or(MODULE, |definition| &definition.name)
    }

    /// The innermost symbol that holds a line.
    pub fn symbol_at_line(&self, line: usize) -> &str {
        if !self.has_outline() {
            return FILE;
        }
        let around = self.definitions().iter().filter(|found| (found.lines[0]..=found.lines[1]).contains(&line));
        around.rev().min_by_key(|found| found.lines[1] - found.lines[0]).map_or(MODULE, |found| &found.name)
    }

    /// The lines at which a quote starts. The indentation of its lines does not matter.
    pub fn find(&self, quote: &str) -> Vec<usize> {
        let trimmed = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
        let (text, quote) = (trimmed(&self.whole_text()), trimmed(quote.trim()));
        let (mut line, mut counted) = (1, 0);
        let starts = text.match_indices(&quote).filter(|_| !quote.is_empty()).map(|(at, _)| {
            line += text[counted..at].matches('\n').count();
            counted = at;
            line
        });
        starts.collect()
    }
}

/// Some lines of a text, each with its number.
pub fn numbered(text: &str, [first, last]: [usize; 2]) -> String {
    let lines = text.lines().zip(1..).skip(first.saturating_sub(1)).take_while(|(_, number)| *number <= last);
    lines.map(|(line, number)| format!("{number:>5} {line}")).collect::<Vec<_>>().join("\n")
}
