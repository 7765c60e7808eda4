//! Keeps a copy of an ignored file or folder in a snapshot. Through a link, a test could harm the original: `npm ci`
//! begins by emptying `node_modules`.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tg_base::files::Real;
use tg_base::{Context, Result, files, parallel};

use crate::launchers;
use crate::outside::Outside;

/// What runs derive from the files beside it. It is left to them until one of those files changes.
pub const CACHES: [&str; 3] = ["__pycache__", ".cache", ".vite"];

pub struct Mirror<'a> {
    /// The original, with links resolved.
    pub source: &'a Path,
    pub copy: &'a Path,
    pub work_tree: &'a Path,
    pub snapshot: &'a Path,
    pub outside: &'a Outside,
    /// Folders of the original in whose place the copy gets a link, each with its target.
    pub replaced: &'a BTreeMap<PathBuf, PathBuf>,
    /// What the last sync saw.
    pub last: &'a Mirrored,
    /// When that finished, on the scale of [`files::changed_at`].
    pub finished_at: i128,
}

/// What a sync has seen.
#[derive(Default, Serialize, Deserialize)]
pub struct Mirrored {
    /// A hash of each folder's place and inodes: a rename leaves no trace on its files.
    pub folders: BTreeSet<u64>,
    pub bytes: u64,
}

impl Mirrored {
    pub fn add(&mut self, other: Self) {
        self.folders.extend(other.folders);
        self.bytes += other.bytes;
    }
}

/// Folders that are still to be looked at, each with its copy.
type Pending = Vec<(PathBuf, PathBuf)>;

impl Mirror<'_> {
    /// Copies what differs.
    pub fn sync(&self) -> Result<Mirrored> {
        let (meta, mut pending) = (self.source.metadata().cannot_at("inspect", self.source)?, Pending::new());
        let (found, is_known) =
            (files::stat(self.copy)?, self.last.folders.contains(&identity(self.source, self.copy)));
        self.bring(self.source, self.copy, (&meta, found), is_known, &mut pending)?;
        // A single file has no folder of its own to show that it is still the same one.
        let mut all = Mirrored { folders: [identity(self.source, self.copy)].into(), bytes: meta.len() };
        while !pending.is_empty() {
            for found in parallel::map(&std::mem::take(&mut pending), |(source, copy)| self.folder(source, copy)) {
                let (folder, below) = found?;
                all.add(folder);
                pending.extend(below);
            }
        }
        Ok(all)
    }

    fn folder(&self, source: &Path, copy: &Path) -> Result<(Mirrored, Pending)> {
        let identity = identity(source, copy);
        let is_known = self.last.folders.contains(&identity);
        let (mut wanted, mut present) = (list(source), list(copy));
        let caches = CACHES.map(|name| (name, wanted.remove(OsStr::new(name))));
        let (mut below, mut changed) = (Vec::new(), !is_known);
        for (name, meta) in &wanted {
            changed |=
                self.bring(&source.join(name), &copy.join(name), (meta, present.remove(name)), is_known, &mut below)?;
        }
        for (name, meta) in caches.iter().filter(|_| changed) {
            files::remove(&copy.join(name))?;
            if let Some(meta) = meta.as_ref().filter(|_| *name == CACHES[0]) {
                self.bring(&source.join(name), &copy.join(name), (meta, None), false, &mut below)?;
            }
        }
        for name in present.keys().filter(|name| !CACHES.iter().any(|cache| name == cache)) {
            files::remove(&copy.join(name))?;
        }
        Ok((Mirrored { folders: [identity].into(), bytes: wanted.values().map(Metadata::len).sum() }, below))
    }

    /// Makes `copy` what `source` is, and says whether that took a write. A folder's entries are left for later.
    fn bring(
        &self,
        source: &Path,
        copy: &Path,
        (meta, found): (&Metadata, Option<Metadata>),
        is_known: bool,
        pending: &mut Pending,
    ) -> Result<bool> {
        // A linked package may have the work tree inside it, as an example or a demo.
        let target = if source == self.work_tree {
            Some(self.snapshot.to_owned())
        } else if let Some(target) = self.replaced.get(source) {
            Some(target.clone())
        } else {
            meta.is_symlink().then(|| self.target_for(source)).flatten()
        };
        let is_current = found.is_some_and(|found| match &target {
            Some(target) => found.is_symlink() && fs::read_link(copy).is_ok_and(|old| old == *target),
            None if meta.is_dir() => found.is_dir(),
            None => is_known && self.is_untouched(meta, &found),
        });
        if meta.is_dir() && target.is_none() {
            pending.push((source.to_owned(), copy.to_owned()));
        }
        if is_current {
            return Ok(false);
        }
        files::remove(copy)?;
        match target {
            Some(target) => files::symlink(target, copy).cannot_at("create the link", copy)?,
            None if meta.is_dir() => files::create_dir(copy)?,
            // What cannot be read here could not be read by a test either.
            None if meta.is_file() && File::open(source).is_ok() => {
                fs::copy(source, copy).cannot_at("copy", source)?;
                launchers::redirect(source, copy, (self.source, self.copy))?;
                let keep_time = || File::open(copy)?.set_modified(meta.modified()?);
                keep_time().cannot_at("copy", source)?;
            }
            None => return Ok(false),
        }
        Ok(true)
    }

    fn is_untouched(&self, original: &Metadata, copy: &Metadata) -> bool {
        let copied_at = files::changed_at(copy);
        copy.is_file()
            && copy.modified().ok() == original.modified().ok()
            && files::changed_at(original) < copied_at
            && copied_at <= self.finished_at
    }

    /// A link to the project's own packages must lead to the snapshot's, or a test would load the work tree.
    fn target_for(&self, link: &Path) -> Option<PathBuf> {
        let named = link.parent()?.join(fs::read_link(link).ok()?);
        // The last name stays as it is: Python finds its environment by the links that it was started through.
        let real = named.parent().zip(named.file_name()).and_then(|(dir, name)| Some(dir.real().ok()?.join(name)));
        let real = real.or_else(|| named.real().ok()).unwrap_or(named);
        let mut places = [(self.source, self.copy), (self.work_tree, self.snapshot)];
        places.sort_by_key(|(from, _)| std::cmp::Reverse(from.as_os_str().len()));
        let moved = places.into_iter().find_map(|(from, to)| Some(to.join(real.strip_prefix(from).ok()?)));
        Some(moved.or_else(|| self.outside.place_for(&real.real().ok()?)).unwrap_or(real))
    }
}

fn identity(source: &Path, copy: &Path) -> u64 {
    let inodes = [source, copy].map(|path| path.symlink_metadata().ok().map(|meta| files::inode(&meta)));
    BuildHasherDefault::<DefaultHasher>::new().hash_one((copy, inodes))
}

fn list(dir: &Path) -> BTreeMap<OsString, Metadata> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name(), entry.metadata().ok()?))).collect()
}
