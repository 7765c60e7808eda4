//! One source file before and after a change, parsed.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use tg_base::parallel;
use tg_git::{Entry, Error, Mode, Repo};
use tg_policy::RepoPath;

use super::file::SourceFile;
use super::language::{Language, MAX_SOURCE_BYTES};

/// Both versions are parsed, in one language. One that is absent is empty.
pub struct ChangedFile {
    pub path: RepoPath,
    pub language: Language,
    pub old: SourceFile,
    pub new: SourceFile,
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

impl ChangedFile {
    /// `None` for a file in another language, a binary, or one that is too large.
    pub fn new(path: &RepoPath, old: &[u8], new: &[u8]) -> Option<Self> {
        // Parsing takes most of a check's time, so both versions are read at once.
        let read = |bytes: &&[u8]| {
            let file = SourceFile::new(path, bytes);
            file.definitions();
            file
        };
        let [old, new] = <[SourceFile; 2]>::try_from(parallel::map(&[old, new], read)).ok()?;
        let language = if new.bytes.is_empty() { &old } else { &new }.parsed()?.language;
        let in_that_language = |side: SourceFile| {
            if side.parsed()?.language == language {
                Some(side)
            } else {
                SourceFile::parsed_as(language, path, side.bytes)
            }
        };
        let (old, new) = (in_that_language(old)?, in_that_language(new)?);
        let unchanged: BTreeSet<(&str, &[u8])> =
            old.definitions().iter().map(|found| (found.name.as_str(), old.text_of(found))).collect();
        let changed =
            new.definitions().iter().filter(|found| !unchanged.contains(&(found.name.as_str(), new.text_of(found))));
        let changed = changed.map(|found| found.name.clone()).collect();
        Some(Self { path: path.clone(), language, old, new, changed })
    }
}
