//! The symbol whose callers are looked for, and which files may hold one.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use tg_lang::{Language, SourceFile, SymbolKind, modules, split_name};
use tg_policy::RepoPath;

use super::corpus::{Corpus, File, is_word_byte};
use super::mentions::{may_define, offsets};
use crate::error::Result;

/// How many classes are looked up to find a class's bases, and in how many files each.
const MAX_BASES: usize = 16;
const MAX_BASE_FILES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    No,
    Guess,
    Sure,
}

/// How a symbol is reached.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Function,
    Method,
    /// A class, or its constructor: by the class's name.
    Class,
    /// A method that the language calls unasked, such as `__call__`. It is live wherever an instance is made.
    Implicit,
}

pub struct Target<'a> {
    pub corpus: &'a Corpus<'a>,
    pub path: &'a RepoPath,
    pub name: &'a str,
    pub language: Language,
    pub reach: Reach,
    /// The dotted name that a use spells: for a constructor, its class.
    pub spelled: &'a str,
    /// No other file can name it.
    is_private: bool,
    /// The words that lead to it: its class, its module and its package.
    leads: Vec<String>,
    /// For a method, the names of the classes above its own.
    pub bases: BTreeSet<String>,
}

impl<'a> Target<'a> {
    /// `None` for what cannot be called. The symbol may be one that the tree no longer has.
    pub fn new(corpus: &'a Corpus<'a>, path: &'a RepoPath, name: &'a str) -> Result<Option<Self>> {
        let Some(language) =
            Language::of(path).map(Language::family).filter(|_| !name.starts_with('<') && !name.is_empty())
        else {
            return Ok(None);
        };
        let (code, source) = match corpus.file(path) {
            Some(file) => (corpus.code(file)?, corpus.source(file)?),
            None => (None, &[][..]),
        };
        let find = |name: &str| code?.definitions().iter().find(|definition| definition.name == name);
        let header = |name: &str| find(name).map_or(&[][..], |found| header(language, &source[found.bytes.clone()]));
        let (owner, bare) = split_name(name);
        let kind = find(name).map(|definition| definition.kind);
        let is_nested = kind != Some(SymbolKind::Method)
            && owner.and_then(find).is_some_and(|outer| outer.kind != SymbolKind::Class);
        let (reach, spelled) = match owner {
            _ if kind == Some(SymbolKind::Class) => (Reach::Class, name),
            Some(class) if !is_nested => {
                if matches!(bare, "__init__" | "__new__" | "__post_init__" | "constructor")
                    || bare == split_name(class).1
                {
                    (Reach::Class, class)
                } else if (bare.starts_with("__") && bare.ends_with("__"))
                    || (language == Language::C && (bare.starts_with('~') || bare.starts_with("operator")))
                {
                    (Reach::Implicit, class)
                } else {
                    (Reach::Method, name)
                }
            }
            _ => (Reach::Function, name),
        };
        let is_static = language == Language::C
            && reach == Reach::Function
            && path.extension().is_some_and(|end| end.starts_with('c'))
            && offsets(header(name), "static").next().is_some();
        // A package may export a function or a class. For a method, to name the package says too little.
        let levels = if reach == Reach::Method { 1 } else { 2 };
        let mut leads: Vec<String> = modules::name(path).into_iter().rev().take(levels).collect();
        leads.extend(owner.map(|class| split_name(class).1.to_owned()));
        let bases = match owner.filter(|_| reach == Reach::Method) {
            Some(class) => bases(corpus, language, split_name(class).1)?,
            None => BTreeSet::new(),
        };
        leads.extend(bases.iter().cloned());
        Ok(Some(Self {
            corpus,
            path,
            name,
            language,
            reach,
            spelled,
            is_private: is_nested || is_static,
            leads,
            bases,
        }))
    }

    pub fn word(&self) -> &'a str {
        split_name(self.spelled).1
    }

    /// The names that a use of it ends in, unless an import renames it.
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        [self.word(), split_name(self.name).1].into_iter()
    }

    /// A file without one of these is not searched.
    pub fn words(&self) -> BTreeSet<String> {
        let module = modules::word(self.path).filter(|_| self.spelled == "default");
        BTreeSet::from([module.unwrap_or_else(|| self.word().to_owned())])
    }

    pub fn is(&self, file: &File, name: &str) -> bool {
        file.path == *self.path && name == self.name
    }

    pub fn is_visible_in(&self, file: &File) -> bool {
        file.language == self.language && (!self.is_private || file.path == *self.path)
    }

    pub fn is_related(&self, file: &File) -> bool {
        // In C a function needs no import, and whoever names one most likely means it.
        (self.language == Language::C && self.reach != Reach::Method)
            || file.path.parent() == self.path.parent()
            || self.leads.iter().any(|word| file.has_word(word))
    }

    /// How many leading parts a file's path shares with the target's.
    pub fn nearness(&self, file: &File) -> usize {
        file.path.components().zip(self.path.components()).take_while(|(theirs, ours)| theirs == ours).count()
    }
}

/// A definition up to where its body opens.
pub fn header(language: Language, definition: &[u8]) -> &[u8] {
    let end = if language == Language::Python {
        definition.find(":\n").or_else(|| definition.find(":\r"))
    } else {
        definition.find("{")
    };
    &definition[..end.unwrap_or(definition.len())]
}

/// The project's classes that the opening lines of this one name, and so on upwards.
fn bases(corpus: &Corpus<'_>, language: Language, class: &str) -> Result<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    let mut queue = vec![class.to_owned()];
    let mut next = 0;
    while let Some(name) = queue.get(next).filter(|_| next < MAX_BASES).cloned() {
        let defines = |file: &&File| {
            file.language == language && corpus.source(file).is_ok_and(|source| may_define(language, source, &name))
        };
        for file in corpus.with_word(&name).filter(defines).take(MAX_BASE_FILES) {
            let source = corpus.source(file)?;
            let definitions = corpus.code(file)?.into_iter().flat_map(SourceFile::definitions);
            for definition in definitions.filter(|it| it.kind == SymbolKind::Class && split_name(&it.name).1 == name) {
                found.insert(name.clone());
                let opening = header(language, &source[definition.bytes.clone()]);
                let own = offsets(opening, &name).next().unwrap_or_default();
                for word in opening[own..].split(|byte| !is_word_byte(*byte)).map(ByteSlice::to_str_lossy) {
                    if word.contains(char::is_uppercase) && !queue.iter().any(|known| *known == word) {
                        queue.push(word.into_owned());
                    }
                }
            }
        }
        next += 1;
    }
    found.remove(class);
    Ok(found)
}
