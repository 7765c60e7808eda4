//! Tells which changed symbols a sentence names, and which an edit touches.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use tg_git::{Oid, Repo};
use tg_lang::SymbolChange;

use super::names::{self, Word};
use crate::error::Result;
use crate::model::Symbol;

/// Names that many classes and libraries share. So are all the `__special__` ones.
const COMMON: [&str; 20] = [
    "get",
    "set",
    "put",
    "post",
    "new",
    "run",
    "add",
    "init",
    "main",
    "open",
    "close",
    "read",
    "write",
    "update",
    "delete",
    "string",
    "value",
    "check",
    "create",
    "constructor",
];
/// A shorter line of code could stand anywhere.
const TELLING_LINE: usize = 10;

struct Target {
    name: String,
    owner: Option<String>,
    file_stem: String,
    /// The identifiers in its source.
    vocabulary: HashSet<String>,
}

#[derive(Default)]
struct File {
    symbols: Vec<usize>,
    /// The symbols that hold each line of code.
    lines: HashMap<String, BTreeSet<usize>>,
}

/// Symbols are known by their place in the plan.
#[derive(Default)]
pub struct Targets {
    all: Vec<Target>,
    by_name: HashMap<String, Vec<usize>>,
    by_owner: HashMap<String, Vec<usize>>,
    files: BTreeMap<String, File>,
}

/// What a sentence names.
#[derive(Default)]
pub struct Named {
    pub surely: BTreeSet<usize>,
    /// By its class, or by a name that could be another's or an ordinary word.
    pub perhaps: BTreeSet<usize>,
}

impl Targets {
    pub fn new(repo: &Repo, tree: Oid, symbols: &[Symbol]) -> Result<Self> {
        let mut targets = Self::default();
        for (index, symbol) in symbols.iter().enumerate() {
            let path = symbol.path.lossy();
            let mut parts = symbol.name.rsplit(['.', ':']).filter(|part| !part.is_empty()).map(str::to_owned);
            let (name, owner) = (parts.next().unwrap_or_default(), parts.next());
            let file_stem = path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default().into();
            targets.by_name.entry(name.clone()).or_default().push(index);
            if let Some(owner) = &owner {
                targets.by_owner.entry(owner.clone()).or_default().push(index);
            }
            targets.files.entry(path).or_default().symbols.push(index);
            targets.all.push(Target { name, owner, file_stem, vocabulary: HashSet::new() });
        }
        for file in targets.files.values_mut() {
            let present =
                || file.symbols.iter().copied().filter(|&index| symbols[index].change != SymbolChange::Deleted);
            let Some(first) = present().next() else { continue };
            let Some(entry) = repo.file(tree, &symbols[first].path)? else { continue };
            // A submodule's commit is not here, and a huge file is no source.
            if !repo.size(entry.id).is_ok_and(|size| size < 2 << 20) {
                continue;
            }
            for (line, number) in String::from_utf8_lossy(&repo.blob(entry.id)?).lines().zip(1..) {
                let span = |index: &usize| symbols[*index].lines[0]..=symbols[*index].lines[1];
                let holders = present().filter(|index| span(index).contains(&number));
                let Some(inner) = holders.min_by_key(|index| span(index).count()) else { continue };
                targets.all[inner].vocabulary.extend(names::identifiers(line).map(str::to_owned));
                if line.trim().len() >= TELLING_LINE {
                    file.lines.entry(line.trim().to_owned()).or_default().insert(inner);
                }
            }
        }
        Ok(targets)
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn named(&self, words: &[Word<'_>]) -> Named {
        let mut named = Named::default();
        let mentions = |name: &str| words.iter().any(|word| word.text == name);
        for (at, word) in words.iter().enumerate() {
            let is_kind =
                |at: usize| words.get(at).is_some_and(|word| matches!(word.text, "method" | "function" | "class"));
            let is_code = word.is_code || is_kind(at + 1);
            let is_common = COMMON.contains(&word.text) || word.text.starts_with("__") || word.text.len() < 4;
            let namesakes = self.by_name.get(word.text).map_or(&[][..], Vec::as_slice);
            let owner_is_named = |&index: &usize| self.all[index].owner.as_deref().is_some_and(mentions);
            let is_settled = namesakes.iter().any(owner_is_named);
            for index in namesakes {
                let target = &self.all[*index];
                let is_sure = match word.qualifier.filter(|name| !["self", "this", "cls"].contains(name)) {
                    Some(name)
                        if target.owner.iter().chain([&target.file_stem]).any(|own| own.eq_ignore_ascii_case(name)) =>
                    {
                        true
                    }
                    Some(name) if is_common || name.starts_with(char::is_uppercase) => continue,
                    _ if is_settled && !owner_is_named(index) => continue,
                    _ if is_code => is_settled || !is_common || namesakes.len() == 1,
                    _ if is_common => continue,
                    _ => false,
                };
                if is_sure { &mut named.surely } else { &mut named.perhaps }.insert(*index);
            }
            if words.get(at + 1).is_none_or(|next| next.qualifier.is_none()) {
                named.perhaps.extend(self.by_owner.get(word.text).into_iter().flatten());
            }
        }
        named
    }

    /// How many of these words a symbol's source has.
    pub fn shared(&self, index: usize, words: &[String]) -> usize {
        words.iter().filter(|word| self.all[index].vocabulary.contains(*word)).count()
    }

    /// The symbols that an edit touched. Where its text does not tell, all those of its file.
    pub fn edited(&self, path: &str, text: &str) -> BTreeSet<usize> {
        let path = path.replace('\\', "/");
        let path = path.trim_start_matches("./");
        let tails = std::iter::once(path).chain(path.match_indices('/').map(|(at, _)| &path[at + 1..]));
        let below = || {
            let ending = format!("/{path}");
            self.files.iter().find(|(own, _)| !text.is_empty() && own.ends_with(&ending)).map(|(_, file)| file)
        };
        let Some(file) = tails.into_iter().find_map(|tail| self.files.get(tail)).or_else(below) else {
            return BTreeSet::new();
        };
        let holders = text.lines().filter_map(|line| {
            file.lines.get(line.trim()).or_else(|| file.lines.get(line.strip_prefix(['+', '-'])?.trim()))
        });
        let mut touched: BTreeSet<usize> = holders.filter(|holders| holders.len() == 1).flatten().copied().collect();
        let is_unseen = |target: &Target| target.vocabulary.is_empty() && text.contains(&format!(" {}(", target.name));
        touched.extend(file.symbols.iter().filter(|&&index| is_unseen(&self.all[index])));
        if touched.is_empty() { file.symbols.iter().copied().collect() } else { touched }
    }
}
