//! One source file before and after a change, parsed.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use crate::parallel;
use crate::policy::RepoPath;
use crate::review::model::MODULE;
use crate::review::syntax::{self, Definition, Language, Parsed};

pub struct Side {
    /// Without a byte-order mark, and with `\n` line endings. Empty for a file that is absent.
    pub source: Vec<u8>,
    /// It may hold errors: C's macros often cause some.
    pub parsed: Parsed,
    pub definitions: Vec<Definition>,
}

pub struct Edit {
    pub path: RepoPath,
    pub language: Language,
    pub old: Side,
    pub new: Side,
    /// The new side's functions and classes whose text differs from the old side's.
    pub changed: BTreeSet<String>,
}

fn plain(bytes: &[u8]) -> Vec<u8> {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).replace("\r\n", "\n")
}

impl Side {
    fn new(parsed: Parsed, source: Vec<u8>) -> Self {
        Self { definitions: parsed.definitions(&source), source, parsed }
    }

    /// The innermost definition that holds a byte, or `<module>`.
    pub fn symbol_at(&self, byte: usize) -> &str {
        syntax::enclosing(&self.definitions, byte).map_or(MODULE, |definition| &definition.name)
    }

    pub fn text_of(&self, definition: &Definition) -> &[u8] {
        self.source.get(definition.bytes.clone()).unwrap_or_default()
    }
}

impl Edit {
    /// `None` for a file in another language, a binary, or one that is too large.
    pub fn new(path: &RepoPath, old: &[u8], new: &[u8]) -> Option<Self> {
        // Parsing takes most of a check's time, so both versions are read at once.
        let read = |bytes: &&[u8]| {
            let source = plain(bytes);
            Some(Side::new(Parsed::of(path, &source)?, source))
        };
        let [old, new] = <[Option<Side>; 2]>::try_from(parallel::map(&[old, new], read)).ok()?;
        let (mut old, new) = (old?, new?);
        let language = new.parsed.language;
        if old.parsed.language != language {
            old = Side::new(language.parse(&old.source)?, old.source);
        }
        let unchanged: BTreeSet<(&str, &[u8])> =
            old.definitions.iter().map(|found| (found.name.as_str(), old.text_of(found))).collect();
        let changed =
            new.definitions.iter().filter(|found| !unchanged.contains(&(found.name.as_str(), new.text_of(found))));
        let changed = changed.map(|found| found.name.clone()).collect();
        Some(Self { path: path.clone(), language, old, new, changed })
    }
}
