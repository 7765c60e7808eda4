//! Follows a name through imports to what it stands for.

use std::cell::Cell;

use tg_lang::modules::{self, Module};
use tg_lang::{Import, Language};

use super::corpus::File;
use super::mentions::has_own_method;
use super::target::{Match, Reach, Target};
use crate::error::Result;

/// How many imports are followed for one name. They can form a cycle.
const MAX_STEPS: usize = 64;

impl Target<'_> {
    /// Whether an import gives the target itself a name.
    pub fn is_imported(&self, file: &File, import: &Import) -> Result<bool> {
        let is_module = import.members.is_empty() && self.language != Language::JavaScript;
        Ok(!is_module && self.through(file, import, &[], &Cell::new(0))? != Match::No)
    }

    /// What a dotted name means at the top of a file. `None` if the file neither defines nor imports it.
    pub fn lookup(&self, file: &File, chain: &[&str], steps: &Cell<usize>) -> Result<Option<Match>> {
        let Some((head, rest)) = chain.split_first() else { return Ok(None) };
        if file.path == *self.path && chain.join(".") == self.spelled {
            return Ok(Some(Match::Sure));
        }
        // Many classes have a `run` or a `get`, and parsing the file of each would take most of a search's time.
        if let [class, method] = chain
            && self.reach == Reach::Method
            && matches!(self.language, Language::Python | Language::JavaScript | Language::Java)
            && !self.is_related(file)
            && has_own_method(self.language, self.corpus.source(file)?, class, method)
        {
            return Ok(Some(Match::No));
        }
        let Some(code) = self.corpus.code(file)?.filter(|_| steps.replace(steps.get() + 1) < MAX_STEPS) else {
            return Ok(None);
        };
        // Overloads, and twins for other platforms, live in several files.
        let is_shared =
            self.language == Language::C && file.path.extension() != Some("c") && self.reach != Reach::Function;
        let mut best = None;
        if code.definition(&chain.join(".")).is_some() && !is_shared {
            best = Some(Match::No);
        } else if code.definition(head).is_some() && !is_shared {
            // It may inherit the method.
            best = Some(if self.reach == Reach::Method { self.by_name(chain) } else { Match::No });
        }
        for import in code.imports().iter().filter(|import| import.local == *head) {
            best = best.max(Some(self.through(file, import, rest, steps)?));
        }
        if best.is_none() && self.language == Language::Rust && !rest.is_empty() && head.starts_with(char::is_lowercase)
        {
            let path =
                Import { local: String::new(), module: (*head).to_owned(), members: Vec::new(), is_exported: false };
            return self.through(file, &path, rest, steps).map(Some);
        }
        if best.is_none() && self.language != Language::C {
            for glob in code.imports().iter().filter(|import| import.is_glob()) {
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
        if is_enough && self.spelled != "default" && chain.last() == Some(&self.word()) {
            Match::Guess
        } else {
            Match::No
        }
    }
}
