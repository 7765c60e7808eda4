//! One source file before and after a change, parsed.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use tg_base::parallel;
use tg_git::{Entry, Error, Mode, Repo};
use tg_policy::RepoPath;

use super::definition::{Definition, MODULE, enclosing};
use super::language::{Language, MAX_SOURCE_BYTES, Parsed};

/// One version of a file.
pub struct ParsedFile {
    /// Without a byte-order mark, and with `\n` line endings. Empty for a file that is absent.
    pub source: Vec<u8>,
    /// It may hold errors: C's macros often cause some.
    pub parsed: Parsed,
    pub definitions: Vec<Definition>,
}

/// Both versions are read in one language.
pub struct ChangedFile {
    pub path: RepoPath,
    pub language: Language,
    pub old: ParsedFile,
    pub new: ParsedFile,
    /// The new side's functions and classes whose text differs from the old side's.
    pub changed: BTreeSet<String>,
}

/// Empty for a file that is absent. `None` for a link, a submodule, or a file too large to parse.
pub fn contents(repo: &Repo, entry: Option<Entry>) -> Result<Option<Vec<u8>>, Error> {
    entry.map_or(Ok(Some(Vec::new())), |entry| regular_file(repo, entry, MAX_SOURCE_BYTES as u64))
}

pub(crate) fn regular_file(repo: &Repo, entry: Entry, max_bytes: u64) -> Result<Option<Vec<u8>>, Error> {
    let is_read = matches!(entry.mode, Mode::File | Mode::Executable) && repo.size(entry.id)? <= max_bytes;
    is_read.then(|| repo.blob(entry.id)).transpose()
}

/// Without a byte-order mark, and with `\n` line endings.
pub fn plain(bytes: &[u8]) -> Vec<u8> {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).replace("\r\n", "\n")
}

impl ParsedFile {
    pub fn new(parsed: Parsed, source: Vec<u8>) -> Self {
        Self { definitions: parsed.definitions(&source), source, parsed }
    }

    /// The innermost definition that holds a byte, or `<module>`.
    pub fn symbol_at(&self, byte: usize) -> &str {
        enclosing(&self.definitions, byte).map_or(MODULE, |definition| &definition.name)
    }

    pub fn text_of(&self, definition: &Definition) -> &[u8] {
        self.source.get(definition.bytes.clone()).unwrap_or_default()
    }
}

impl ChangedFile {
    /// `None` for a file in another language, a binary, or one that is too large.
    pub fn new(path: &RepoPath, old: &[u8], new: &[u8]) -> Option<Self> {
        // Parsing takes most of a check's time, so both versions are read at once.
        let read = |bytes: &&[u8]| {
            let source = plain(bytes);
            Some(ParsedFile::new(Parsed::of(path, &source)?, source))
        };
        let [old, new] = <[Option<ParsedFile>; 2]>::try_from(parallel::map(&[old, new], read)).ok()?;
        let (old, new) = (old?, new?);
        let language = if new.source.is_empty() { &old } else { &new }.parsed.language;
        let [old, new] = [old, new].map(|side| {
            if side.parsed.language == language {
                Some(side)
            } else {
                Some(ParsedFile::new(language.parse(&side.source)?, side.source))
            }
        });
        let (old, new) = (old?, new?);
        let unchanged: BTreeSet<(&str, &[u8])> =
            old.definitions.iter().map(|found| (found.name.as_str(), old.text_of(found))).collect();
        let changed =
            new.definitions.iter().filter(|found| !unchanged.contains(&(found.name.as_str(), new.text_of(found))));
        let changed = changed.map(|found| found.name.clone()).collect();
        Some(Self { path: path.clone(), language, old, new, changed })
    }
}
