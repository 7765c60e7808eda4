//! The terms of every entry, cached in the git folder. Only a new or changed entry is read again.

use std::collections::HashMap;
use std::fs::{self, DirEntry};

use super::Damaged;
use super::entry::Entry;
use super::terms::{self, Terms};
use crate::error::{Context, Result};
use crate::files;
use crate::git::Repo;
use crate::policy::MEMORY_DIR;

/// Change it with the layout below, or with the way that terms are made.
const MAGIC: &[u8] = b"tracer-guard memory index 1\n";

pub struct Indexed {
    pub file: String,
    /// The file's size and time of change when it was read.
    stamp: [u8; 24],
    /// Empty if it has none.
    pub cwe: String,
    pub terms: Terms,
}

fn stamp(entry: &DirEntry) -> [u8; 24] {
    let mut stamp = [0; 24];
    if let Ok(meta) = entry.metadata() {
        stamp[..8].copy_from_slice(&meta.len().to_le_bytes());
        stamp[8..].copy_from_slice(&files::changed_at(&meta).to_le_bytes());
    }
    stamp
}

/// The readable entries in the order of their names, and the damaged ones.
pub fn load(repo: &Repo) -> Result<(Vec<Indexed>, Vec<Damaged>)> {
    let (dir, cache) = (repo.root.join(MEMORY_DIR), repo.state_dir().join("memory.index"));
    let Some(listing) = files::optional(fs::read_dir(&dir)).cannot_at("list", &dir)? else {
        return Ok(Default::default());
    };
    let mut known = fs::read(&cache).ok().and_then(|bytes| decode(&bytes)).unwrap_or_default();
    let (mut indexed, mut damaged, mut is_outdated) = (Vec::new(), Vec::new(), false);
    for found in listing {
        let found = found.cannot_at("list", &dir)?;
        let (file, stamp) = (found.file_name().to_string_lossy().into_owned(), stamp(&found));
        match known.remove(&file).filter(|known| known.stamp == stamp) {
            Some(known) => indexed.push(known),
            None if file.starts_with('.') => {}
            None => match Entry::read(&found.path()) {
                Ok(entry) => {
                    is_outdated = true;
                    indexed.push(Indexed {
                        file,
                        stamp,
                        terms: terms::of(&entry.searched_text()),
                        cwe: entry.cwe.unwrap_or_default(),
                    });
                }
                Err(problem) => damaged.push(Damaged { file: format!("{MEMORY_DIR}/{file}"), problem }),
            },
        }
    }
    indexed.sort_by(|a, b| a.file.cmp(&b.file));
    damaged.sort_by(|a, b| a.file.cmp(&b.file));
    if is_outdated || !known.is_empty() {
        // Without the cache, the next search only takes longer.
        let _ = files::write(&cache, &encode(&indexed));
    }
    Ok((indexed, damaged))
}

/// Four fields for each entry, each after its length.
fn encode(indexed: &[Indexed]) -> Vec<u8> {
    let mut bytes = MAGIC.to_vec();
    for entry in indexed {
        let terms: Vec<u8> =
            entry.terms.iter().flat_map(|(term, count)| [term.to_le_bytes(), count.to_le_bytes()]).flatten().collect();
        for field in [entry.file.as_bytes(), &entry.stamp, entry.cwe.as_bytes(), &terms] {
            bytes.extend(u32::try_from(field.len()).unwrap_or(u32::MAX).to_le_bytes());
            bytes.extend(field);
        }
    }
    bytes
}

/// `None` if the cache is damaged or from another version.
fn decode(bytes: &[u8]) -> Option<HashMap<String, Indexed>> {
    fn field<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
        let (length, tail) = rest.split_first_chunk()?;
        let (field, tail) = tail.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        *rest = tail;
        Some(field)
    }
    let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).ok();
    let (mut rest, mut known) = (bytes.strip_prefix(MAGIC)?, HashMap::new());
    while !rest.is_empty() {
        let (file, stamp, cwe) =
            (text(field(&mut rest)?)?, field(&mut rest)?.try_into().ok()?, text(field(&mut rest)?)?);
        let pairs = field(&mut rest)?.as_chunks::<4>().0.as_chunks::<2>().0;
        let terms = pairs.iter().map(|[term, count]| (u32::from_le_bytes(*term), u32::from_le_bytes(*count))).collect();
        known.insert(file.clone(), Indexed { file, stamp, cwe, terms });
    }
    Some(known)
}
