//! Finds the commit that brought each table of the lock, in one walk through the lock's history.

use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use bstr::ByteSlice;
use tg_git::{Oid, Repo};
use tg_policy::{LOCK_FILE, Lock, Pins, hash_of};

use crate::error::Result;
use crate::inspect::rules::{is_unreadable, read};

/// The first commit with a table, by the note's id and the hash of its pins.
type FirstCommits = HashMap<(String, String), Oid>;

/// Remembers the walk from each tip.
#[derive(Default)]
pub struct PinnedAt(Mutex<HashMap<Oid, FirstCommits>>);

impl PinnedAt {
    /// The first commit up to `tip` whose lock has exactly these pins.
    pub fn commit(&self, repo: &Repo, tip: Oid, id: &str, pins: &Pins) -> Result<Option<Oid>> {
        let mut walks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let commits = match walks.entry(tip) {
            Occupied(known) => known.into_mut(),
            Vacant(unknown) => unknown.insert(walk(repo, tip)?),
        };
        Ok(commits.get(&(id.to_owned(), hash_of(pins))).copied())
    }
}

fn walk(repo: &Repo, tip: Oid) -> Result<FirstCommits> {
    let (mut commits, mut seen) = (FirstCommits::new(), HashSet::new());
    for commit in repo.versions_of(tip, &LOCK_FILE.into())?.into_iter().rev() {
        let lock = match read(repo, repo.tree_of(Some(commit))?, LOCK_FILE) {
            Err(error) if is_unreadable(&error) => continue,
            lock => lock?.unwrap_or_default(),
        };
        for (id, pins) in new_tables(&lock, &mut seen) {
            commits.entry((id, hash_of(&pins))).or_insert(commit);
        }
    }
    Ok(commits)
}

/// Most of a lock is as it was one commit earlier, so only the sections that were not `seen` before are parsed.
fn new_tables(lock: &[u8], seen: &mut HashSet<Vec<u8>>) -> BTreeMap<String, Pins> {
    let all = sections(lock);
    let new: Vec<&[u8]> = all.iter().copied().filter(|section| !seen.contains(*section)).collect();
    // A lock that was laid out by hand may not come apart into sections. A damaged one pins nothing.
    let parsed = Lock::parse(&[b"version = 1\n", &new.join(&b'\n')[..]].concat()).ok();
    let parsed = parsed.filter(|part| !all.is_empty() && part.invariants.len() == new.len());
    if parsed.is_some() {
        seen.extend(new.into_iter().map(<[u8]>::to_vec));
    }
    parsed.or_else(|| Lock::parse(lock).ok()).map(|lock| lock.invariants).unwrap_or_default()
}

/// The text of each `[invariants.ID]`, with its `[invariants.ID.KEY]` tables.
fn sections(lock: &[u8]) -> Vec<&[u8]> {
    let mut starts: Vec<usize> = Vec::new();
    for at in lock.find_iter("\n[").map(|at| at + 1) {
        let outer = starts.last().and_then(|start| lock[*start..].split_str("]").next());
        let is_inner =
            outer.and_then(|outer| lock[at..].strip_prefix(outer)).is_some_and(|rest| rest.starts_with(b"."));
        starts.extend((!is_inner).then_some(at));
    }
    let ends = starts.iter().skip(1).copied().chain([lock.len()]);
    let sections = starts.iter().zip(ends).map(|(start, end)| lock[*start..end].trim_ascii_end());
    sections.filter(|section| section.starts_with(b"[invariants.")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_is_parsed_once_however_the_lock_is_laid_out() {
        let table =
            |id: &str| format!("\n[invariants.{id}]\nnote = 'n'\nproof = 'weak'\n\n[invariants.{id}.tests]\nt = 'p'\n");
        let mut seen = HashSet::new();
        let mut ids = |tables: &str| {
            new_tables(format!("version = 1\n{tables}").as_bytes(), &mut seen).into_keys().collect::<Vec<_>>().join(" ")
        };
        assert_eq!(ids(&table("a")), "a");
        assert_eq!(ids(&(table("a") + &table("ab"))), "ab");
        assert_eq!(ids(&(table("ab") + "\n[[approvals]]\n")), "");
        assert_eq!(ids("invariants.c = { note = 'n', proof = 'weak' }"), "c");
        assert_eq!(ids("[invariants.d]\ndamaged"), "");
    }
}
