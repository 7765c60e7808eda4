//! Brings a checkout from its last tree to a new one, and undoes what a test did to it.
//!
//! No index is kept. A file whose inode has not changed since the last sync, in a folder that is still the same one,
//! is as that sync left it.

use std::collections::BTreeSet;
use std::fs::{self, DirEntry, Metadata};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tg_base::{Context, files, parallel};
use tg_git::{Edit, Entry, Mode, Oid, Repo};
use tg_policy::{RepoPath, is_policy_file};

use super::copies::Wanted;
use super::leftovers::Leftovers;
use super::links::{Link, Links};
use crate::error::{Error, Result};

const ATTRIBUTES: &[u8] = b".gitattributes";

#[derive(Clone, Copy)]
pub struct Previous {
    pub tree: Oid,
    pub clock: SystemTime,
    /// On the scale of [`files::changed_at`].
    pub finished_at: i128,
}

impl Previous {
    fn left_alone(&self, meta: &Metadata) -> bool {
        let changed = files::changed_at(meta);
        // Within the same tick of the kernel's clock, the mtime that we set tells us from the test.
        changed < self.finished_at
            || (changed == self.finished_at && meta.modified().is_ok_and(|time| time == self.clock))
    }
}

pub struct Sync<'a> {
    pub repo: &'a Repo,
    pub dir: &'a Path,
    pub links: Links<'a>,
    pub previous: Option<Previous>,
    /// As the last sync returned them.
    pub folders: &'a BTreeSet<u64>,
    pub leftovers: Leftovers,
    /// Whether git will look at the checkout, and would miss any file that is left out.
    pub is_for_git: bool,
}

pub struct Synced {
    /// The regular files that were written.
    pub written: Vec<PathBuf>,
    /// A hash of each folder's path and inode. Renaming a folder leaves no trace on the files in it.
    pub folders: BTreeSet<u64>,
    /// The ignored files and folders that are yet to be copied.
    pub wanted: Vec<Wanted>,
}

#[derive(Default)]
struct Plan {
    folders: Vec<u64>,
    write: Vec<Edit>,
    /// In neither tree: left by a test.
    strays: Vec<RepoPath>,
    link: Vec<Link>,
    submodules: Vec<(RepoPath, Option<Oid>, Oid)>,
    /// The folders that are still to be looked at.
    pending: Vec<Visit>,
}

struct Visit {
    dir: RepoPath,
    old: Option<Oid>,
    new: Oid,
    /// `None` if no file here can be taken to be as the last sync left it.
    previous: Option<Previous>,
}

impl Plan {
    fn add(&mut self, other: Self) {
        self.folders.extend(other.folders);
        self.write.extend(other.write);
        self.strays.extend(other.strays);
        self.link.extend(other.link);
        self.submodules.extend(other.submodules);
        self.pending.extend(other.pending);
    }
}

impl Sync<'_> {
    pub fn run(&self, tree: Oid) -> Result<Synced> {
        let plan = self.plan(tree)?;
        if !plan.write.is_empty() {
            let index = self.repo.scratch_index()?;
            index.update(&plan.write)?;
            self.repo.check_out(&index, self.dir, super::search_path::completed(self.repo).as_deref())?;
        }
        let is_linked = |path: &RepoPath| plan.link.iter().any(|link| link.path.is_under(path.as_bytes()));
        self.remove_strays(&plan.strays.iter().filter(|path| !is_linked(path)).cloned().collect::<Vec<_>>())?;
        let regular = plan.write.iter().filter(|(_, entry)| entry.is_some_and(|entry| entry.mode != Mode::Symlink));
        let written = regular.map(|(path, _)| path.under(self.dir)).collect();
        let is_inner = |link: &&Link| link.path.ancestors().any(|dir| plan.link.iter().any(|outer| outer.path == dir));
        let wanted = plan.link.iter().filter(|link| !is_inner(link)).map(|Link { path, from }| Wanted {
            checkout: self.dir.to_owned(),
            copy: path.under(self.dir),
            work_tree: from.clone(),
            original: path.under(from),
        });
        let mut synced = Synced { written, folders: plan.folders.into_iter().collect(), wanted: wanted.collect() };
        for (path, old, new) in &plan.submodules {
            if let Some(inner) = self.submodule(path, *old, *new)? {
                synced.written.extend(inner.written);
                synced.folders.extend(inner.folders);
                synced.wanted.extend(inner.wanted);
            }
        }
        Ok(synced)
    }

    /// Every file is inspected, so the folders of each depth are shared among the cores.
    fn plan(&self, tree: Oid) -> Result<Plan> {
        let (previous, old) = (self.previous, self.previous.map(|previous| previous.tree));
        let mut plan = self.visit(&Visit { dir: RepoPath::default(), old, new: tree, previous })?;
        while !plan.pending.is_empty() {
            for found in parallel::map(&std::mem::take(&mut plan.pending), |folder| self.visit(folder)) {
                plan.add(found?);
            }
        }
        // git adds to an index fastest at its end.
        plan.write.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(plan)
    }

    fn visit(&self, Visit { dir, old, new, previous }: &Visit) -> Result<Plan> {
        let full = dir.under(self.dir);
        let inode = files::inode(&full.symlink_metadata().cannot_at("inspect", &full)?);
        let identity = BuildHasherDefault::<DefaultHasher>::new().hash_one((&full, inode));
        let mut plan = Plan { folders: vec![identity], ..Plan::default() };
        let is_same_tree = *old == Some(*new);
        let (old, new) = (self.repo.folder(old.unwrap_or(self.repo.empty_tree()))?, self.repo.folder(*new)?);
        // Attributes decide how each file below is written.
        let is_as_left = old.get(ATTRIBUTES) == new.get(ATTRIBUTES) && self.folders.contains(&identity);
        let this = Self { previous: previous.filter(|_| is_as_left), ..*self };
        plan.link = self.links.starting_in(dir, |name| new.get(name).copied());
        let is_copy = |name: &[u8]| plan.link.iter().any(|link| link.path == dir.join(name));
        let (mut wanted, mut strays) = (Vec::with_capacity(new.len()), Vec::new());
        for found in fs::read_dir(&full).cannot_at("list", &full)? {
            let found = found.cannot_at("list", &full)?;
            let name = found.file_name().into_encoded_bytes();
            if let Some((name, entry)) = new.get_key_value(&name) {
                wanted.push((name, entry, Some(found)));
            } else if old.contains_key(&name) || name.eq_ignore_ascii_case(b".git") || !is_file_or_folder(&found) {
                files::remove(&found.path())?;
            } else {
                strays.push(dir.join(&name));
            }
        }
        if wanted.len() < new.len() {
            let present: BTreeSet<_> = wanted.iter().map(|(name, ..)| *name).collect();
            wanted.extend(
                new.iter().filter(|(name, _)| !present.contains(name)).map(|(name, entry)| (name, entry, None)),
            );
        }
        wanted.retain(|(name, entry, _)| entry.mode != Mode::Symlink || !is_copy(name));
        plan.strays = strays;
        for (name, entry, found) in wanted {
            let before = if is_same_tree { Some(entry) } else { old.get(name) };
            let before = before.filter(|before| before.mode == entry.mode).map(|before| before.id);
            if matches!(entry.mode, Mode::Folder | Mode::Submodule) {
                this.enter(&dir.join(name), before, *entry, found.as_ref(), &mut plan)?;
                continue;
            }
            let untouched =
                |file: &DirEntry| file.metadata().is_ok_and(|meta| !meta.is_dir() && this.left_alone(&meta));
            if before != Some(entry.id) || !found.as_ref().is_some_and(untouched) {
                found.map(|file| files::remove(&file.path())).transpose()?;
                plan.write.push((dir.join(name), Some(*entry)));
            }
        }

        Ok(plan)
    }

    fn left_alone(&self, meta: &Metadata) -> bool {
        self.previous.is_some_and(|previous| previous.left_alone(meta))
    }

    fn enter(
        &self,
        path: &RepoPath,
        before: Option<Oid>,
        entry: Entry,
        found: Option<&DirEntry>,
        plan: &mut Plan,
    ) -> Result<()> {
        let is_dir = found.is_some_and(|found| found.file_type().is_ok_and(|kind| kind.is_dir()));
        // The stored canaries and copies grow with the notes, and each run would have to look at them all.
        if is_policy_file(path) && !self.is_for_git {
            return Ok(files::remove(&path.under(self.dir))?);
        }
        // A folder that the last tree lacked holds only what a test put there.
        if !is_dir || before.is_none() {
            files::remove(&path.under(self.dir))?;
            files::create_dir(&path.under(self.dir))?;
        }
        if entry.mode == Mode::Submodule {
            plan.submodules.push((path.clone(), before, entry.id));
        } else {
            plan.pending.push(Visit { dir: path.clone(), old: before, new: entry.id, previous: self.previous });
        }
        Ok(())
    }

    /// Ignored files may stay, as they are the build caches.
    fn remove_strays(&self, strays: &[RepoPath]) -> Result<()> {
        if strays.is_empty() {
            return Ok(());
        }
        let unwanted = strays.iter().filter(|path| !self.leftovers.keeps(&path.under(self.dir))).cloned();
        for path in self.repo.scratch_index()?.unignored(self.dir, strays)?.into_iter().chain(unwanted) {
            files::remove(&path.under(self.dir))?;
        }
        for stray in strays {
            remove_if_hollow(&stray.under(self.dir));
        }
        Ok(())
    }

    /// A submodule that was never initialised stays an empty folder, as it is in the work tree.
    fn submodule(&self, path: &RepoPath, old: Option<Oid>, new: Oid) -> Result<Option<Synced>> {
        let source = path.under(&self.repo.root);
        if !source.join(".git").exists() {
            return Ok(None);
        }
        let repo = Repo::at(&source)?;
        let tree = repo.tree_of(Some(new)).map_err(|_| Error::SubmoduleBehind { path: path.clone(), commit: new })?;
        let old = repo.tree_of(old)?;
        let previous = self.previous.map(|previous| Previous { tree: old, ..previous });
        Sync { repo: &repo, dir: &path.under(self.dir), links: self.links.of_submodule(&repo, tree), previous, ..*self }
            .run(tree)
            .map(Some)
    }
}

/// Links, pipes and sockets are never build caches.
fn is_file_or_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_file() || kind.is_dir())
}

/// Removes a folder that holds nothing but empty folders. It stops at the first file.
fn remove_if_hollow(dir: &Path) -> bool {
    let hollow = |entry: DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir()) && remove_if_hollow(&entry.path());
    dir.symlink_metadata().is_ok_and(|meta| meta.is_dir())
        && fs::read_dir(dir).is_ok_and(|entries| entries.flatten().all(hollow))
        && fs::remove_dir(dir).is_ok()
}
