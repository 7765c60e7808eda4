//! Decides whether a use of a name means the symbol that is looked for.

use std::cell::Cell;
use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::corpus::{Code, Corpus, File, is_word_byte};
use super::imports::Import;
use super::mentions::{Mention, UNNAMED, Usage, offsets};
use super::modules::{self, Module};
use crate::error::Result;
use crate::policy::RepoPath;
use crate::review::model::{Kind, MODULE};
use crate::review::syntax::{Language, enclosing, split_name};

/// How many imports are followed for one name. They can form a cycle.
const MAX_STEPS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    No,
    Guess,
    Sure,
}

/// How a symbol is reached.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Function,
    Method,
    /// A class, or its constructor: by the class's name.
    Class,
    /// A method that the language calls unasked, such as `__call__`. It is live wherever an instance is made.
    Implicit,
}

pub struct Target<'a> {
    corpus: &'a Corpus<'a>,
    path: &'a RepoPath,
    name: &'a str,
    language: Language,
    reach: Reach,
    /// The dotted name that a use spells: for a constructor, its class.
    spelled: &'a str,
    /// No other file can name it.
    is_private: bool,
    /// The words that lead to it: its class, its module and its package.
    leads: Vec<String>,
    /// The line that opens its class, with the bases.
    class_header: &'a [u8],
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
        let find = |name: &str| code?.definitions.iter().find(|definition| definition.name == name);
        let header = |name: &str| find(name).map_or(&[][..], |found| header(language, &source[found.bytes.clone()]));
        let (owner, bare) = split_name(name);
        let kind = find(name).map(|definition| definition.kind);
        let is_nested =
            kind != Some(Kind::Method) && owner.and_then(find).is_some_and(|outer| outer.kind != Kind::Class);
        let (reach, spelled) = match owner {
            _ if kind == Some(Kind::Class) => (Reach::Class, name),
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
        let mut leads: Vec<String> = modules::name(path).into_iter().rev().take(2).collect();
        leads.extend(owner.map(|class| split_name(class).1.to_owned()));
        let class_header = owner.map_or(&[][..], header);
        Ok(Some(Self {
            corpus,
            path,
            name,
            language,
            reach,
            spelled,
            is_private: is_nested || is_static,
            leads,
            class_header,
        }))
    }

    fn word(&self) -> &'a str {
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

    /// Whether an import gives the target itself a name.
    pub fn is_imported(&self, file: &File, import: &Import) -> Result<bool> {
        let is_module = import.members.is_empty() && self.language != Language::JavaScript;
        Ok(!is_module && self.through(file, import, &[], &Cell::new(0))? != Match::No)
    }

    pub fn judge(&self, file: &File, code: &Code, mention: &Mention) -> Result<Match> {
        let chain: Vec<&str> = mention.chain.iter().map(String::as_str).collect();
        let is_call = mention.usage == Usage::Call;
        let is_own_name = chain.last() == Some(&split_name(self.name).1);
        if self.spelled != self.name && is_own_name && chain.last() != Some(&self.word()) {
            // As in `super().__init__()`.
            let named = chain.len() > 1 && chain[chain.len() - 2] == self.word();
            let inherits = self
                .class_around(file, code, mention)?
                .is_some_and(|(_, header)| offsets(header, self.word()).next().is_some());
            return Ok(if named || (inherits && chain[0] == "super") { Match::Sure } else { Match::No });
        }
        let verdict = match self.reach {
            Reach::Method if !is_call && (mention.through_value || self.language == Language::Java) => Match::No,
            Reach::Method => self.method(file, code, mention, &chain)?,
            Reach::Class | Reach::Implicit if mention.usage == Usage::Other && self.spelled != self.name => Match::No,
            _ => self.free(file, code, mention, &chain)?,
        };
        let is_indirect = self.reach == Reach::Implicit || (self.spelled != self.name && !is_call);
        Ok(if is_indirect { verdict.min(Match::Guess) } else { verdict })
    }

    /// For a function or a class.
    fn free(&self, file: &File, code: &Code, mention: &Mention, chain: &[&str]) -> Result<Match> {
        let is_call = mention.usage == Usage::Call;
        if let [name] = chain {
            if mention.has_variable && !is_call && !code.imports.iter().any(|import| import.local == *name) {
                let is_top = enclosing(&code.definitions, mention.byte).is_none() && file.path == *self.path;
                return Ok(if is_top { Match::Guess } else { Match::No });
            }
            // Only some languages see a class's members without `self`.
            let sees_members = matches!(self.language, Language::Java | Language::C);
            let around = code.definitions.iter().rev().filter(|outer| outer.bytes.contains(&mention.byte));
            for (depth, outer) in around.enumerate() {
                let inner = format!("{}.{name}", outer.name);
                if (outer.kind != Kind::Class || sees_members || depth == 0)
                    && code.defines(&inner)
                    && !(self.reach != Reach::Function && split_name(&outer.name).1 == *name)
                {
                    return Ok(if file.path == *self.path && inner == self.spelled { Match::Sure } else { Match::No });
                }
            }
        }
        if mention.through_value {
            // A C struct's pointer to a function often has the function's name.
            return Ok(if self.language == Language::C && is_call && self.reach == Reach::Function {
                Match::Guess
            } else {
                Match::No
            });
        }
        if let Some(verdict) = self.lookup(file, chain, &Cell::new(0))? {
            return Ok(verdict);
        }
        if chain.last() != Some(&self.word()) {
            return Ok(Match::No);
        }
        let is_neighbour = file.path.parent() == self.path.parent();
        Ok(match (self.language, chain) {
            (Language::Go | Language::Java, [_]) if is_neighbour => Match::Sure,
            (Language::Go, [_]) => Match::No,
            // The package's name may differ from its folder's.
            (Language::Go, _) if is_neighbour => Match::No,
            (Language::C, _) if self.includes_header(code) => Match::Sure,
            (_, [_]) => Match::Guess,
            (_, [receiver, _])
                if is_self(receiver)
                    && self
                        .class_around(file, code, mention)?
                        .is_some_and(|(class, _)| code.defines(&format!("{class}.{}", self.word()))) =>
            {
                Match::No
            }
            (Language::Python | Language::JavaScript | Language::Go, _) if !is_call => Match::No,
            _ => Match::Guess,
        })
    }

    fn includes_header(&self, code: &Code) -> bool {
        let stem = |path: &RepoPath| modules::name(path).pop();
        code.imports.iter().any(|import| stem(&import.module.as_str().into()) == stem(self.path))
    }

    fn method(&self, file: &File, code: &Code, mention: &Mention, chain: &[&str]) -> Result<Match> {
        let (owner, bare) = split_name(self.name);
        let owner = owner.unwrap_or(MODULE);
        let is_bare = chain.len() == 1;
        if is_bare && !matches!(self.language, Language::Java | Language::C) {
            // In the class's own body, as in `name = property(getter)`.
            let in_body = enclosing(&code.definitions, mention.byte).is_some_and(|outer| outer.name == owner);
            let imported = self.lookup(file, chain, &Cell::new(0))?;
            let taken_apart =
                if mention.has_variable && mention.usage == Usage::Call && self.language == Language::JavaScript {
                    Match::Guess
                } else {
                    Match::No
                };
            return Ok(if in_body && file.path == *self.path { Match::Sure } else { imported.unwrap_or(taken_apart) });
        }
        if is_bare && mention.has_variable && mention.usage != Usage::Call {
            return Ok(Match::No);
        }
        if (is_bare || (chain.len() == 2 && is_self(chain[0])))
            && let Some((class, _)) = self.class_around(file, code, mention)?
        {
            // These languages spread a type's methods over files.
            let is_spread = matches!(self.language, Language::Rust | Language::C);
            let has_own = code.defines(&format!("{class}.{bare}"));
            if class == owner && (file.path == *self.path || (is_spread && !has_own)) {
                return Ok(Match::Sure);
            }
            if has_own {
                // Still ours if ours overrides it. A trait's methods are overridden without a word in the header.
                let overrides = offsets(self.class_header, split_name(class).1).next().is_some_and(|_| class != owner)
                    || (is_spread
                        && self
                            .corpus
                            .file(self.path)
                            .is_some_and(|ours| file.path != ours.path && ours.has_word(class)));
                return Ok(if overrides { Match::Guess } else { Match::No });
            }
        }
        if let [variable, _] = chain
            && let Some(outer) = enclosing(&code.definitions, mention.byte).map(|outer| outer.bytes.start).or(Some(0))
            && has_type(&self.corpus.source(file)?[outer..mention.byte], variable, split_name(owner).1)
        {
            let class = self.lookup(file, &[split_name(owner).1, bare], &Cell::new(0))?;
            return Ok(class.unwrap_or(if self.is_related(file) { Match::Sure } else { Match::Guess }));
        }
        if !mention.through_value
            && chain[0] != UNNAMED
            && let Some(verdict) = self.lookup(file, chain, &Cell::new(0))?
        {
            return Ok(verdict);
        }
        let names_class = !is_bare && chain[chain.len() - 2] == split_name(owner).1;
        Ok(if names_class && self.is_related(file) { Match::Sure } else { Match::Guess })
    }

    /// The name and the opening line of the class whose method holds a mention.
    fn class_around<'f>(
        &self,
        file: &'f File,
        code: &'f Code,
        mention: &Mention,
    ) -> Result<Option<(&'f str, &'f [u8])>> {
        let source = self.corpus.source(file)?;
        let around =
            code.definitions.iter().rfind(|outer| outer.bytes.contains(&mention.byte) && outer.kind != Kind::Function);
        let class = around.and_then(|found| {
            if found.kind == Kind::Class { Some(found.name.as_str()) } else { split_name(&found.name).0 }
        });
        Ok(class.map(|class| {
            let definition = code.definitions.iter().find(|definition| definition.name == class);
            (class, definition.map_or(&[][..], |found| header(self.language, &source[found.bytes.clone()])))
        }))
    }

    /// What a dotted name means at the top of a file. `None` if the file neither defines nor imports it.
    fn lookup(&self, file: &File, chain: &[&str], steps: &Cell<usize>) -> Result<Option<Match>> {
        let Some((head, rest)) = chain.split_first() else { return Ok(None) };
        if file.path == *self.path && chain.join(".") == self.spelled {
            return Ok(Some(Match::Sure));
        }
        let Some(code) = self.corpus.code(file)?.filter(|_| steps.replace(steps.get() + 1) < MAX_STEPS) else {
            return Ok(None);
        };
        // Overloads, and twins for other platforms, live in several files.
        let is_shared =
            self.language == Language::C && file.path.extension() != Some("c") && self.reach != Reach::Function;
        let mut best = None;
        if code.defines(&chain.join(".")) && !is_shared {
            best = Some(Match::No);
        } else if code.defines(head) && !is_shared {
            // It may inherit the method.
            best = Some(if self.reach == Reach::Method { self.by_name(chain) } else { Match::No });
        }
        for import in code.imports.iter().filter(|import| import.local == *head) {
            best = best.max(Some(self.through(file, import, rest, steps)?));
        }
        if best.is_none() && self.language == Language::Rust && !rest.is_empty() && head.starts_with(char::is_lowercase)
        {
            let path =
                Import { local: String::new(), module: (*head).to_owned(), members: Vec::new(), is_exported: false };
            return self.through(file, &path, rest, steps).map(Some);
        }
        if best.is_none() && self.language != Language::C {
            for glob in code.imports.iter().filter(|import| import.is_glob()) {
                if self.through(file, glob, chain, steps)? == Match::Sure {
                    return Ok(Some(Match::Sure));
                }
            }
        }
        Ok(best)
    }

    /// What `rest` means after an imported name.
    fn through(&self, file: &File, import: &Import, rest: &[&str], steps: &Cell<usize>) -> Result<Match> {
        let mut chain: Vec<&str> = import.members.iter().map(String::as_str).chain(rest.iter().copied()).collect();
        if import.module.is_empty() {
            return Ok(self.lookup(file, &chain, steps)?.unwrap_or(Match::No));
        }
        if self.language == Language::JavaScript && chain.is_empty() {
            chain.push("default");
        }
        let mut module = Module::new(self.language, &file.path, &import.module);
        let has_submodules = matches!(self.language, Language::Python | Language::Rust);
        let (mut best, mut is_known) = (None, false);
        for skipped in 0..if has_submodules { chain.len() } else { 1 } {
            let chain = &chain[skipped..];
            // A default import of CommonJS is the whole module.
            let chains = [Some(chain), chain.strip_prefix(&["default"]).filter(|rest| !rest.is_empty())];
            let named = self.corpus.modules_named(module.parts.last().map_or("", String::as_str));
            let mut files: Vec<&File> =
                named.filter(|file| file.language == self.language && module.is(self.language, &file.path)).collect();
            // Of several modules with one name, a script imports the one beside it.
            if self.language == Language::Python
                && files.iter().any(|found| found.path.parent() == file.path.parent())
                && files.len() > 1
            {
                files.retain(|found| {
                    found.path.parent() == file.path.parent() || modules::name(&found.path) == module.parts
                });
            }
            is_known |= !files.is_empty();
            let is_gone = self.corpus.file(self.path).is_none() && module.is(self.language, self.path);
            for chain in chains.into_iter().flatten() {
                if is_gone && chain.join(".") == self.spelled {
                    return Ok(Match::Sure);
                }
                for found in files.iter().filter(|found| {
                    found.path == *self.path
                        || chain.first().is_some_and(|head| *head == "default" || found.has_word(head))
                        || self.language != Language::Go
                }) {
                    best = best.max(self.lookup(found, chain, steps)?);
                }
            }
            module.parts.extend(chain.first().map(|part| (*part).to_owned()));
        }
        // An object from a library can hold one of ours, as in `request.user.check()`.
        let may_hold_ours = self.reach == Reach::Method && rest.len() > 1 && import.members.len() + rest.len() > 2;
        let may_be_ours = is_known || module.is_rooted || may_hold_ours || self.may_be_alias(&import.module);
        Ok(best.unwrap_or(if may_be_ours { self.by_name(&chain) } else { Match::No }))
    }

    /// Whether a module that matches no file may still be this project, by a name that a build file gives it.
    fn may_be_alias(&self, module: &str) -> bool {
        match self.language {
            Language::Rust => !matches!(module, "std" | "core" | "alloc"),
            Language::Go => module.contains('.') || (self.path.parent().is_root() && !module.contains('/')),
            Language::JavaScript => {
                !module.starts_with("node:")
                    && (module.starts_with(['@', '~', '#', '$'])
                        || modules::name(self.path).len() <= 2 && self.path.name().starts_with(b"index.")
                        || self.shares_part(module, '/'))
            }
            _ => self.language == Language::Python && self.shares_part(module, '.'),
        }
    }

    fn shares_part(&self, module: &str, separator: char) -> bool {
        let name = modules::name(self.path);
        module.split(separator).next().is_some_and(|first| name.iter().any(|part| part == first))
    }

    fn by_name(&self, chain: &[&str]) -> Match {
        let is_enough = self.reach != Reach::Method || chain.len() > 1;
        if is_enough && chain.last() == Some(&self.word()) { Match::Guess } else { Match::No }
    }
}

fn is_self(receiver: &str) -> bool {
    matches!(receiver, "self" | "cls" | "this" | "Self")
}

/// A definition up to where its body opens.
fn header(language: Language, definition: &[u8]) -> &[u8] {
    let end = if language == Language::Python {
        definition.find(":\n").or_else(|| definition.find(":\r"))
    } else {
        definition.find("{")
    };
    &definition[..end.unwrap_or(definition.len())]
}

/// Whether the code has `x = Class(`, `x: Class`, `x *Class`, `Class x` or the like.
fn has_type(code: &[u8], variable: &str, class: &str) -> bool {
    offsets(code, variable).any(|at| {
        let after = code[at + variable.len()..].trim_start_with(|c| " :=*&".contains(c));
        let after = ["new ", "mut "].iter().find_map(|word| after.strip_prefix(word.as_bytes())).unwrap_or(after);
        let before = code[..at].trim_end_with(|c| " *&".contains(c));
        after.strip_prefix(class.as_bytes()).is_some_and(|rest| !rest.first().is_some_and(|byte| is_word_byte(*byte)))
            || before
                .strip_suffix(class.as_bytes())
                .is_some_and(|rest| !rest.last().is_some_and(|byte| is_word_byte(*byte)))
    })
}
