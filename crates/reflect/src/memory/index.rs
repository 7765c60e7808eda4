//! The terms of every entry, cached in the git folder. Only a new or changed entry is read again.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::{self, DirEntry};
use std::path::PathBuf;

use tg_base::{Context, files, parallel};
use tg_git::Repo;
use tg_policy::MEMORY_DIR;

use super::entry::{Damaged, MemoryEntry};
use super::terms::{self, Term};
use crate::error::Result;

/// Change it with the layout below, or with the way that terms are made.
const MAGIC: &[u8] = b"tracer-guard memory index 2\n";

/// The cache's bytes, from which the entries borrow.
pub struct Cache {
    path: PathBuf,
    bytes: Vec<u8>,
}

#[derive(Clone)]
pub struct Indexed<'a> {
    pub file: Cow<'a, str>,
    /// The file's size and time of change when it was read.
    stamp: [u8; 24],
    /// Empty if it has none.
    pub cwe: Cow<'a, str>,
    pub terms: Cow<'a, [Term]>,
}

impl Indexed<'_> {
    pub fn of(file: &str, entry: &MemoryEntry, stamp: [u8; 24]) -> Self {
        let (cwe, terms) = (entry.cwe.clone().unwrap_or_default().into(), terms::of(&entry.searched_text()).into());
        Self { file: file.to_owned().into(), stamp, cwe, terms }
    }
}

fn stamp(entry: &DirEntry) -> [u8; 24] {
    let mut stamp = [0; 24];
    if let Ok(meta) = entry.metadata() {
        stamp[..8].copy_from_slice(&meta.len().to_le_bytes());
        stamp[8..].copy_from_slice(&files::changed_at(&meta).to_le_bytes());
    }
    stamp
}

impl Cache {
    pub fn read(repo: &Repo) -> Self {
        let path = repo.state_dir().join("memory.index");
        Self { bytes: fs::read(&path).unwrap_or_default(), path }
    }

    /// The readable entries in the order of their names, and the damaged ones.
    pub fn entries(&self, repo: &Repo) -> Result<(Vec<Indexed<'_>>, Vec<Damaged>)> {
        let dir = repo.root.join(MEMORY_DIR);
        let listing = files::optional(fs::read_dir(&dir)).cannot_at("list", &dir)?.into_iter().flatten();
        let named = listing.map(|found| found.map(|found| (found.file_name().to_string_lossy().into_owned(), found)));
        let mut listing: Vec<(String, DirEntry)> = named.collect::<Result<_, _>>().cannot_at("list", &dir)?;
        listing.retain(|(file, _)| !file.starts_with('.'));
        listing.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let known = decode(&self.bytes).unwrap_or_default();
        let index = |(file, found): &(String, DirEntry)| {
            let stamp = stamp(found);
            if let Some(known) = known.get(file.as_str()).filter(|known| known.stamp == stamp) {
                return Ok(known.clone());
            }
            let damaged = |problem| Damaged { file: format!("{MEMORY_DIR}/{file}"), problem };
            let entry = MemoryEntry::read(&found.path()).map_err(damaged)?;
            Ok(Indexed::of(file, &entry, stamp))
        };
        let (mut indexed, mut damaged) = (Vec::with_capacity(listing.len()), Vec::new());
        for entry in parallel::map(&listing, index) {
            entry.map_or_else(|entry| damaged.push(entry), |entry| indexed.push(entry));
        }
        if indexed.len() != known.len() || indexed.iter().any(|entry| matches!(entry.terms, Cow::Owned(_))) {
            // Without the cache, the next search only takes longer.
            let _ = files::write(&self.path, &encode(&indexed));
        }
        Ok((indexed, damaged))
    }
}

/// Four fields for each entry, each after its length.
fn encode(indexed: &[Indexed<'_>]) -> Vec<u8> {
    let mut bytes = MAGIC.to_vec();
    for entry in indexed {
        for field in [entry.file.as_bytes(), &entry.stamp, entry.cwe.as_bytes(), entry.terms.as_flattened()] {
            bytes.extend(u32::try_from(field.len()).unwrap_or(u32::MAX).to_le_bytes());
            bytes.extend(field);
        }
    }
    bytes
}

/// `None` if the cache is damaged or from another version.
fn decode(bytes: &[u8]) -> Option<HashMap<&str, Indexed<'_>>> {
    let (mut rest, mut known) = (bytes.strip_prefix(MAGIC)?, HashMap::new());
    while !rest.is_empty() {
        let mut field = || {
            let (length, tail) = rest.split_first_chunk()?;
            let (field, tail) = tail.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            rest = tail;
            Some(field)
        };
        let (file, stamp) = (str::from_utf8(field()?).ok()?, field()?.try_into().ok()?);
        let (cwe, terms) = (str::from_utf8(field()?).ok()?.into(), field()?.as_chunks().0.into());
        known.insert(file, Indexed { file: file.into(), stamp, cwe, terms });
    }
    Some(known)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_is_read_back_whole_or_not_at_all() {
        let entry = Indexed {
            file: "a.toml".into(),
            stamp: [7; 24],
            cwe: "CWE-1".into(),
            terms: terms::of("two words").into(),
        };
        let bytes = encode(std::slice::from_ref(&entry));
        let read = &decode(&bytes).unwrap()["a.toml"];
        assert_eq!((read.stamp, &read.cwe, &read.terms), (entry.stamp, &entry.cwe, &entry.terms));
        assert!((0..bytes.len()).all(|end| decode(&bytes[..end]).is_none_or(|known| known.is_empty())));
    }
}
