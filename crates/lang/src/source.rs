//! The source files of one tree, as text.

use tg_git::{Error, Oid, Repo};
use tg_policy::RepoPath;

use super::changed::{plain, regular_file};
use super::definition::{Definition, FILE, MODULE};
use super::imports::Import;
use super::language::Parsed;
use super::outline::definitions;

/// A larger file cannot be quoted from.
const MAX_BYTES: u64 = 16 << 20;

/// Only what git would commit is in a tree, so no ignored secret or file outside can be read through this.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub repo: &'a Repo,
    pub tree: Oid,
}

/// Any file, to quote from. Unlike a [`super::ParsedFile`], it may be in any language.
pub struct SourceText {
    pub path: RepoPath,
    /// Without a byte-order mark, and with `\n` line endings.
    pub text: String,
    /// `None` if it is in another language, or does not parse.
    pub definitions: Option<Vec<Definition>>,
}

impl Source<'_> {
    /// The path that a model or a person typed, from the repository's root.
    pub fn path(&self, typed: &str) -> Option<RepoPath> {
        self.repo.relative(&self.repo.root, typed.as_ref())
    }

    pub fn file(&self, path: &RepoPath) -> Result<Option<SourceText>, Error> {
        let Some(entry) = self.repo.file(self.tree, path)? else { return Ok(None) };
        let Some(bytes) = regular_file(self.repo, entry, MAX_BYTES)? else { return Ok(None) };
        Ok(Some(SourceText::new(path, &bytes)))
    }
}

impl SourceText {
    pub fn new(path: &RepoPath, bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(&plain(bytes)).into_owned();
        Self { path: path.clone(), text, definitions: definitions(path, bytes) }
    }

    pub fn imports(&self) -> Vec<Import> {
        let source = self.text.as_bytes();
        Parsed::of(&self.path, source).map(|parsed| parsed.imports(source)).unwrap_or_default()
    }

    /// The innermost symbol that holds a line.
    pub fn symbol_at(&self, line: usize) -> &str {
        let Some(definitions) = &self.definitions else { return FILE };
        let around = definitions.iter().filter(|found| (found.lines[0]..=found.lines[1]).contains(&line));
        around.rev().min_by_key(|found| found.lines[1] - found.lines[0]).map_or(MODULE, |found| &found.name)
    }

    pub fn definition(&self, name: &str) -> Option<&Definition> {
        self.definitions.iter().flatten().find(|found| found.name == name)
    }

    /// Some lines, each with its number.
    pub fn numbered(&self, [first, last]: [usize; 2]) -> String {
        let lines = self.text.lines().zip(1..).skip(first.saturating_sub(1)).take_while(|(_, number)| *number <= last);
        lines.map(|(line, number)| format!("{number:>5} {line}")).collect::<Vec<_>>().join("\n")
    }

    /// The lines at which a quote starts. The indentation of its lines does not matter.
    pub fn find(&self, quote: &str) -> Vec<usize> {
        let trimmed = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
        let (text, quote) = (trimmed(&self.text), trimmed(quote.trim()));
        let (mut line, mut counted) = (1, 0);
        let starts = text.match_indices(&quote).filter(|_| !quote.is_empty()).map(|(at, _)| {
            line += text[counted..at].matches('\n').count();
            counted = at;
            line
        });
        starts.collect()
    }
}
