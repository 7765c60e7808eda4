//! The symbols that differ between two trees.

mod shape;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use bstr::ByteSlice;

use self::shape::{Outline, Shape};
use super::model::{Change, FILE, Kind, MODULE, Symbol};
use super::syntax::{Language, MAX_SOURCE_BYTES, Parsed};
use crate::error::Result;
use crate::git::{self, Entry, Mode, Oid, Repo};
use crate::parallel;
use crate::policy::RepoPath;

/// Without callers, claims or warnings.
pub fn changed(repo: &Repo, base: Oid, tree: Oid) -> Result<Vec<Symbol>> {
    let files = parallel::map(&repo.diff(base, tree)?, |change| in_file(repo, change));
    Ok(files.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

fn in_file(repo: &Repo, file: &git::Change) -> Result<Vec<Symbol>> {
    let (old, new) = (source(repo, file.old)?, source(repo, file.new)?);
    let change = change_of(file.old.is_some(), file.new.is_some());
    let shown = if change == Change::Deleted { &old } else { &new };
    let lines = [1, shown.as_ref().map_or(1, |text| text.lines().count().max(1))];
    let whole = |name: &str, kind| Symbol::new(file.path.clone(), name.into(), kind, change, lines);
    let Some(mut symbols) = old.as_ref().zip(new.as_ref()).and_then(|(old, new)| compare(&file.path, old, new)) else {
        return Ok(vec![whole(FILE, Kind::File)]);
    };
    // That a file comes or goes matters even if it holds no code.
    if symbols.pop_if(|last| last.kind == Kind::Module).is_some() || (symbols.is_empty() && change != Change::Modified)
    {
        symbols.push(whole(MODULE, Kind::Module));
    }
    if file.old.zip(file.new).is_some_and(|(old, new)| old.mode != new.mode) {
        symbols.push(whole(FILE, Kind::File));
    }
    Ok(symbols)
}

/// Without BOM and CRLF; empty for a file that is absent, and `None` for one that is not to be read.
fn source(repo: &Repo, entry: Option<Entry>) -> Result<Option<Vec<u8>>> {
    let Some(entry) = entry else { return Ok(Some(Vec::new())) };
    if !matches!(entry.mode, Mode::File | Mode::Executable) || repo.size(entry.id)? > MAX_SOURCE_BYTES as u64 {
        return Ok(None);
    }
    let bytes = repo.blob(entry.id)?;
    Ok(Some(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes).replace("\r\n", "\n")))
}

fn change_of(in_old: bool, in_new: bool) -> Change {
    match (in_old, in_new) {
        (false, _) => Change::Added,
        (_, false) => Change::Deleted,
        _ => Change::Modified,
    }
}

/// Inner symbols first, and the module last. `None` if the syntax trees cannot tell.
fn compare(path: &RepoPath, old: &[u8], new: &[u8]) -> Option<Vec<Symbol>> {
    Language::of(path)?;
    if old == new {
        return Some(Vec::new());
    }
    // A lone CR ends a comment for a compiler, but not for the grammars.
    if old.contains(&b'\r') || new.contains(&b'\r') {
        return None;
    }
    let (old, new) = if new.is_empty() {
        let parsed = Parsed::of(path, old)?;
        (Outline::new(&parsed, old), Outline::new(&parsed.language.parse(new)?, new))
    } else {
        let parsed = Parsed::of(path, new)?;
        (Outline::new(&parsed.language.parse(old)?, old), Outline::new(&parsed, new))
    };
    if old.unbalanced || new.unbalanced || old.errors != new.errors {
        return None;
    }
    let is_kept = |name: &str| old.shapes.contains_key(name) && new.shapes.contains_key(name);
    let names: BTreeSet<&String> = old.shapes.keys().chain(new.shapes.keys()).collect();
    let mut symbols: Vec<Symbol> = names
        .into_iter()
        .filter_map(|name| {
            let [before, after] = [&old, &new].map(|side| side.shapes.get(name).map_or(&[][..], Vec::as_slice));
            let differing = differing(before, after, &is_kept)?;
            let (first, last) = (differing.first()?, differing.last()?);
            let change = change_of(!before.is_empty(), !after.is_empty());
            Some(Symbol::new(path.clone(), name.clone(), first.kind, change, [first.lines[0], last.lines[1]]))
        })
        .collect();
    symbols.sort_by_key(|symbol| (symbol.kind == Kind::Module, symbol.lines[1], Reverse(symbol.name.len())));
    Some(symbols)
}

/// Of the definitions that share one name, those to show; `None` if nothing changed.
fn differing<'a>(before: &'a [Shape], after: &'a [Shape], is_kept: &dyn Fn(&str) -> bool) -> Option<Vec<&'a Shape>> {
    if before.len() == after.len() && before.iter().zip(after).all(|(old, new)| old.same(new, is_kept)) {
        return None;
    }
    let fresh: Vec<&Shape> = after.iter().filter(|new| !before.iter().any(|old| old.same(new, is_kept))).collect();
    Some(if fresh.is_empty() { if after.is_empty() { before } else { after }.iter().collect() } else { fresh })
}
