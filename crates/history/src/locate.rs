//! Finds where the code of an old fix is today: renamed, moved to another file, or written anew.

use std::cmp::Reverse;

use bstr::ByteSlice;
use tg_gate::Result;
use tg_git::{Files, Oid, Repo};
use tg_lang::{Language, split_name};
use tg_policy::RepoPath;

use crate::code::{likeness, terms};
use crate::fix::{Change, is_product, read};

/// A shorter line says too little about where it came from.
const TELLING_BYTES: usize = 24;
const MAX_OTHER_HOMES: usize = 3;
/// So many files are read in search of reworded code, those with the most alike paths first.
const MAX_SEARCHED: usize = 400;
/// The lines of a guard, more or less.
const WINDOW: usize = 4;

/// Where a file of an older tree is in `today`, which grew from HEAD.
pub fn followed(repo: &Repo, path: &RepoPath, older: Oid, today: Oid) -> Result<Option<RepoPath>> {
    let exists = |path: &RepoPath| repo.file(today, path).is_ok_and(|entry| entry.is_some());
    if exists(path) {
        return Ok(Some(path.clone()));
    }
    match repo.head().map(|head| repo.follow(head, path)).transpose()?.flatten().filter(exists) {
        Some(now) => Ok(Some(now)),
        None => {
            repo.renames(older, today)?.remove(path).map_or_else(|| namesake(repo, path, today), |now| Ok(Some(now)))
        }
    }
}

/// A file that was rewritten as it moved still has its name, and most of its folders.
fn namesake(repo: &Repo, path: &RepoPath, today: Oid) -> Result<Option<RepoPath>> {
    let files = repo.files_under(today, &RepoPath::default())?.into_keys();
    let shared = |other: &RepoPath| other.components().filter(|name| path.components().any(|own| own == *name)).count();
    let alike = files.filter(|other| other.name() == path.name() && is_product(other) == is_product(path));
    Ok(alike.max_by_key(|other| (shared(other), Reverse(other.components().count()))))
}

impl Change {
    /// The files that have gained the most of the fix's lines and functions that its own file has lost.
    pub fn find_other_homes(
        &self,
        repo: &Repo,
        after: Oid,
        today: Oid,
        counts: &dyn Fn(&RepoPath) -> bool,
    ) -> Result<Vec<RepoPath>> {
        let text = |tree, path: &RepoPath| read(repo, repo.file(tree, path)?);
        let at_home = self.home.as_ref().map(|home| text(today, home)).transpose()?.unwrap_or_default();
        let added = self.added();
        let lines = added.iter().flat_map(|range| self.after.bytes[range.clone()].lines()).map(<[u8]>::trim);
        let openers = self.functions().filter_map(|function| {
            let name = split_name(&function.name).1;
            let line = self.after.bytes[function.bytes.clone()].lines().find(|line| line.contains_str(name))?;
            Some(line[..line.find(name)? + name.len()].trim())
        });
        let lost =
            lines.filter(|line| line.len() >= TELLING_BYTES).chain(openers).filter(|line| !at_home.contains_str(line));
        let lost: Vec<&str> = lost.filter_map(|line| line.to_str().ok()).take(200).collect();
        let mut found = Vec::new();
        for path in repo.files_with(today, &lost)? {
            if counts(&path) && Language::of(&path).map(Language::family) == self.after.language() {
                let (now, then) = (text(today, &path)?, text(after, &path)?);
                let gained = lost.iter().filter(|line| now.contains_str(line) && !then.contains_str(line));
                found.extend(
                    Some(gained.map(|line| line.len()).sum::<usize>())
                        .filter(|sum| *sum > 0)
                        .map(|sum| (Reverse(sum), path)),
                );
            }
        }
        found.sort();
        Ok(found.into_iter().take(MAX_OTHER_HOMES).map(|(_, path)| path).collect())
    }

    /// If its own file has lost most of the fix's lines: the files with a passage that speaks most as they do.
    pub fn find_kin(&self, repo: &Repo, files: &Files) -> Result<Vec<RepoPath>> {
        let at_home = read(repo, self.home.as_ref().and_then(|home| files.get(home).copied()))?;
        let added: Vec<&[u8]> =
            self.added().into_iter().flat_map(|range| self.after.bytes[range].lines()).map(<[u8]>::trim).collect();
        let lost: Vec<&[u8]> = added.iter().copied().filter(|line| !at_home.contains_str(line)).collect();
        if lost.len() * 2 <= added.len() {
            return Ok(Vec::new());
        }
        let (said, place) = (terms(&lost.join(&b' ')), terms(self.after.path.as_bytes()));
        let mut files: Vec<_> = files
            .iter()
            .filter(|(path, _)| Language::of(path).map(Language::family) == self.after.language())
            .collect();
        files.sort_by_cached_key(|(path, _)| Reverse(likeness(&place, &terms(path.as_bytes()))));
        let mut found = Vec::new();
        for (path, entry) in files.into_iter().take(MAX_SEARCHED).filter(|_| self.after.language().is_some()) {
            let text = read(repo, Some(*entry))?;
            let lines: Vec<&[u8]> = text.lines().collect();
            let best = lines.windows(WINDOW).map(|passage| likeness(&said, &terms(&passage.join(&b' ')))).max();
            found.push((Reverse(best), path.clone()));
        }
        found.sort();
        Ok(found.into_iter().take(MAX_OTHER_HOMES).map(|(_, path)| path).collect())
    }
}
