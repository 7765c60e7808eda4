//! Decides whether a use of a name means the symbol that is looked for.

use std::cell::Cell;

use bstr::ByteSlice;
use tg_lang::{Language, MODULE, SourceFile, SymbolKind, enclosing, modules, split_name};
use tg_policy::RepoPath;

use super::corpus::{File, is_word_byte};
use super::mentions::{Mention, UNNAMED, Usage, offsets};
use super::target::{Match, Reach, Target, header};
use crate::error::Result;

impl Target<'_> {
    pub fn judge(&self, file: &File, code: &SourceFile, mention: &Mention) -> Result<Match> {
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
    fn free(&self, file: &File, code: &SourceFile, mention: &Mention, chain: &[&str]) -> Result<Match> {
        let is_call = mention.usage == Usage::Call;
        if let [name] = chain {
            if mention.has_variable && !is_call && !code.imports().iter().any(|import| import.local == *name) {
                let is_top = enclosing(code.definitions(), mention.byte).is_none() && file.path == *self.path;
                return Ok(if is_top { Match::Guess } else { Match::No });
            }
            // Only some languages see a class's members without `self`.
            let sees_members = matches!(self.language, Language::Java | Language::C);
            let around = code.definitions().iter().rev().filter(|outer| outer.bytes.contains(&mention.byte));
            for (depth, outer) in around.enumerate() {
                let inner = format!("{}.{name}", outer.name);
                if (outer.kind != SymbolKind::Class || sees_members || depth == 0)
                    && code.definition(&inner).is_some()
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
                        .is_some_and(|(class, _)| code.definition(&format!("{class}.{}", self.word())).is_some()) =>
            {
                Match::No
            }
            (Language::Python | Language::JavaScript | Language::Go, _) if !is_call => Match::No,
            _ => Match::Guess,
        })
    }

    fn includes_header(&self, code: &SourceFile) -> bool {
        let stem = |path: &RepoPath| modules::name(path).pop();
        code.imports().iter().any(|import| stem(&import.module.as_str().into()) == stem(self.path))
    }

    fn method(&self, file: &File, code: &SourceFile, mention: &Mention, chain: &[&str]) -> Result<Match> {
        let (owner, bare) = split_name(self.name);
        let owner = owner.unwrap_or(MODULE);
        let is_bare = chain.len() == 1;
        if is_bare && !matches!(self.language, Language::Java | Language::C) {
            // In the class's own body, as in `name = property(getter)`.
            let in_body = enclosing(code.definitions(), mention.byte).is_some_and(|outer| outer.name == owner);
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
            let has_own = code.definition(&format!("{class}.{bare}")).is_some();
            if class == owner && (file.path == *self.path || (is_spread && !has_own)) {
                return Ok(Match::Sure);
            }
            if has_own {
                // Still ours if ours overrides it.
                let overrides = self.bases.contains(split_name(class).1);
                return Ok(if overrides { Match::Guess } else { Match::No });
            }
        }
        if chain[0] == "super"
            && matches!(self.language, Language::Python | Language::JavaScript | Language::Java)
            && let Some((class, header)) = self.class_around(file, code, mention)?
        {
            // It leads away from the method's own class, and to one that the class line names.
            if class == owner && file.path == *self.path {
                return Ok(Match::No);
            }
            if offsets(header, split_name(owner).1).next().is_some() && self.is_related(file) {
                return Ok(Match::Sure);
            }
        }
        if let [variable, _] = chain
            && let Some(outer) = enclosing(code.definitions(), mention.byte).map(|outer| outer.bytes.start).or(Some(0))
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
        code: &'f SourceFile,
        mention: &Mention,
    ) -> Result<Option<(&'f str, &'f [u8])>> {
        let source = self.corpus.source(file)?;
        let around = code
            .definitions()
            .iter()
            .rfind(|outer| outer.bytes.contains(&mention.byte) && outer.kind != SymbolKind::Function);
        let class = around.and_then(|found| {
            if found.kind == SymbolKind::Class { Some(found.name.as_str()) } else { split_name(&found.name).0 }
        });
        Ok(class.map(|class| {
            let definition = code.definitions().iter().find(|definition| definition.name == class);
            (class, definition.map_or(&[][..], |found| header(self.language, &source[found.bytes.clone()])))
        }))
    }
}

fn is_self(receiver: &str) -> bool {
    matches!(receiver, "self" | "cls" | "this" | "Self")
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
