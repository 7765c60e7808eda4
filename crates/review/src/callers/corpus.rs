//! A tree's source files: which words each may hold, and its syntax when that is asked for.

use std::collections::HashMap;
use std::sync::OnceLock;

use tg_base::parallel;
use tg_git::{Mode, Oid, Repo};
use tg_lang::{Language, SourceFile, modules, plain};
use tg_policy::RepoPath;

use crate::error::Result;

/// A larger file is data, and is not searched even as text.
const MAX_SEARCHED_BYTES: u64 = 32 << 20;

pub struct Corpus<'a> {
    repo: &'a Repo,
    /// Sorted by path.
    files: Vec<File>,
    /// By the last part of the name that imports them.
    by_module: HashMap<String, Vec<usize>>,
}

pub struct File {
    pub path: RepoPath,
    /// The language's family.
    pub language: Language,
    id: Oid,
    words: Words,
    source: OnceLock<Result<Vec<u8>>>,
    code: OnceLock<Result<SourceFile>>,
}

impl File {
    /// Wrong, and then `true`, for about one word in a thousand.
    pub fn has_word(&self, word: &str) -> bool {
        self.words.has(hash_of(word))
    }
}

impl<'a> Corpus<'a> {
    pub fn new(repo: &'a Repo, tree: Oid) -> Result<Self> {
        let entries: Vec<_> = repo
            .files_under(tree, &RepoPath::default())?
            .into_iter()
            .filter(|(_, entry)| matches!(entry.mode, Mode::File | Mode::Executable))
            .filter_map(|(path, entry)| Some((Language::of(&path)?.family(), path, entry.id)))
            .collect();
        let files = parallel::map(&entries, |(language, path, id)| {
            let text = if repo.size(*id)? > MAX_SEARCHED_BYTES { Vec::new() } else { repo.blob(*id)? };
            let (source, code) = (OnceLock::new(), OnceLock::new());
            Ok(File { path: path.clone(), language: *language, id: *id, words: Words::new(&text), source, code })
        });
        let files = files.into_iter().collect::<Result<Vec<File>>>()?;
        let mut by_module: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, file) in files.iter().enumerate() {
            by_module.entry(modules::name(&file.path).pop().unwrap_or_default()).or_default().push(index);
        }
        Ok(Self { repo, files, by_module })
    }

    pub fn file(&self, path: &RepoPath) -> Option<&File> {
        self.files.get(self.files.binary_search_by(|file| file.path.cmp(path)).ok()?)
    }

    pub fn modules_named(&self, last: &str) -> impl Iterator<Item = &File> {
        self.by_module.get(last).into_iter().flatten().map(|index| &self.files[*index])
    }

    pub fn with_word(&self, word: &str) -> impl Iterator<Item = &File> {
        self.with_any([word])
    }

    pub fn with_any<W: AsRef<str>>(&self, words: impl IntoIterator<Item = W>) -> impl Iterator<Item = &File> {
        let hashes: Vec<u64> = words.into_iter().map(|word| hash_of(word.as_ref())).collect();
        let files = if hashes.is_empty() { &[] } else { self.files.as_slice() };
        files.iter().filter(move |file| hashes.iter().any(|hash| file.words.has(*hash)))
    }

    /// The same bytes as those of [`Self::code`], without the cost of parsing.
    pub fn source<'f>(&self, file: &'f File) -> Result<&'f [u8]> {
        file.source.get_or_init(|| Ok(plain(&self.repo.blob(file.id)?))).as_deref().map_err(Clone::clone)
    }

    /// `None` for a file that cannot be parsed.
    pub fn code<'f>(&self, file: &'f File) -> Result<Option<&'f SourceFile>> {
        let code = file.code.get_or_init(|| Ok(SourceFile::new(&file.path, &self.repo.blob(file.id)?)));
        Ok(Some(code.as_ref().map_err(Clone::clone)?).filter(|code| code.parsed().is_some()))
    }
}

pub fn is_word_byte(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_')
}

const HASH_START: u64 = 0xcbf2_9ce4_8422_2325;

fn hash_step(hash: u64, byte: u8) -> u64 {
    (hash ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}

/// Of a name with other characters, such as `#secret`, the longest run of word bytes stands for it.
fn hash_of(word: &str) -> u64 {
    let run = word.as_bytes().split(|byte| !is_word_byte(*byte)).max_by_key(|run| run.len());
    run.unwrap_or_default().iter().copied().fold(HASH_START, hash_step)
}

/// A Bloom filter of a text's words, about a quarter of the text's size. A word's bits share one block.
struct Words(Vec<u64>);

impl Words {
    fn new(text: &[u8]) -> Self {
        let mut words = Self(vec![0; (text.len() / 48).next_power_of_two().max(8)]);
        let mut hash = HASH_START;
        for byte in text {
            if is_word_byte(*byte) {
                hash = hash_step(hash, *byte);
            } else if hash != HASH_START {
                words.add(hash);
                hash = HASH_START;
            }
        }
        words.add(hash);
        // What a name without any word byte hashes to.
        if !text.is_ascii() {
            words.add(HASH_START);
        }
        words
    }

    fn place(&self, hash: u64) -> (usize, u64) {
        let bit = |shift: u32| 1 << ((hash >> shift) & 63);
        ((hash >> 40) as usize & (self.0.len() - 1), bit(0) | bit(6) | bit(12) | bit(18) | bit(24))
    }

    fn add(&mut self, hash: u64) {
        let (block, bits) = self.place(hash);
        self.0[block] |= bits;
    }

    fn has(&self, hash: u64) -> bool {
        let (block, bits) = self.place(hash);
        self.0[block] & bits == bits
    }
}
