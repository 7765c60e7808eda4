//! A checkout in the cache folder, used by one command at a time and kept for the next.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tg_base::{Context, files};
use tg_git::{Oid, Repo, parse_oid};
use tg_policy::RepoPath;

use super::copies::{Record, Wanted};
use super::leftovers::Leftovers;
use super::links::Links;
use super::mirror::{Mirror, Mirrored};
use super::outside::Outside;
use super::sync::{Previous, Sync, Synced};
use crate::error::Result;

pub struct Snapshot {
    dir: PathBuf,
    leftovers: Leftovers,
    /// See [`Sync::is_for_git`].
    pub is_for_git: bool,
    _lock: File,
}

/// Written when a sync has finished. Without it, the checkout is built anew.
#[derive(Serialize, Deserialize)]
struct State {
    tree: String,
    /// The mtime that the last rewritten files were given.
    clock: SystemTime,
    folders: BTreeSet<u64>,
    record: Record,
}

impl Snapshot {
    /// Takes a free one of `slots` snapshots, or waits for the first.
    pub fn take(family: &Path, slots: usize, leftovers: Leftovers) -> Result<Self> {
        files::create_dir(family)?;
        let lock_path = |slot: usize| family.join(format!("{slot}.lock"));
        let try_slot = |slot| Some((slot, File::create(lock_path(slot)).ok().filter(|file| file.try_lock().is_ok())?));
        let (slot, lock) = match (0..slots).find_map(try_slot) {
            Some(free) => free,
            None => (0, files::lock(&lock_path(0))?),
        };
        Ok(Self { dir: family.join(slot.to_string()), leftovers, is_for_git: true, _lock: lock })
    }

    /// The first snapshot of a family, if there is one and no command is using it.
    pub fn if_idle(family: &Path) -> Option<Self> {
        let lock = File::open(family.join("0.lock")).ok().filter(|file| file.try_lock().is_ok())?;
        Some(Self { dir: family.join("0"), leftovers: Leftovers::Ignored, is_for_git: true, _lock: lock })
    }

    /// Copies what cargo has built in `donor`, so that the dependencies are not built twice. This snapshot must be new,
    /// and filled after the donor was last used: cargo then finds each of its sources newer, and builds those again.
    pub fn copy_builds_of(&self, donor: &Self) -> Result<()> {
        let folders_in = |dir: PathBuf| {
            let entries = dir.read_dir().into_iter().flatten().flatten();
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
        };
        let (theirs, ours, outside) = (donor.tree_dir(), self.tree_dir(), self.outside());
        let tops = std::iter::once(theirs.clone()).chain(folders_in(theirs.clone()));
        for source in tops.flat_map(folders_in).filter(|dir| dir.join(".rustc_info.json").is_file()) {
            let copy = ours.join(source.strip_prefix(&theirs).unwrap_or(&source));
            if !copy.exists() && copy.parent().is_some_and(|dir| dir.is_dir() && !dir.is_symlink()) {
                Mirror {
                    source: &source,
                    copy: &copy,
                    work_tree: &theirs,
                    snapshot: &ours,
                    outside: &outside,
                    replaced: &[].into(),
                    last: &Mirrored::default(),
                    finished_at: 0,
                }
                .sync()?;
            }
        }
        Ok(())
    }

    /// Takes away the copies of ignored files that were lent for one run.
    pub fn give_back<'a>(&self, repo: &Repo, tree: Oid, lent: impl IntoIterator<Item = &'a RepoPath>) {
        let dir = self.tree_dir();
        for path in lent.into_iter().filter(|_| !dir.is_symlink()) {
            remove_copy(repo, tree, &dir, &path.under(&dir));
        }
    }

    fn outside(&self) -> Outside {
        Outside::new(self.dir.join("outside"))
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn tree_dir(&self) -> PathBuf {
        self.dir.join("tree")
    }

    /// Where a command may leave its report. Nothing is there yet.
    pub fn fresh_report_path(&self) -> Result<PathBuf> {
        let path = self.dir.join("report.xml");
        files::remove(&path)?;
        Ok(path)
    }

    /// Makes the checkout hold exactly `tree`, apart from ignored files.
    pub fn fill(&self, repo: &Repo, tree: Oid, links: &Links<'_>) -> Result<Record> {
        if let Some(last) = self.previous()
            && let filled @ Ok(_) = self.sync(repo, tree, links, Some(last))
        {
            return filled;
        }
        // The last tree may have been pruned, or a test may have left what cannot be undone.
        files::remove(&self.dir)?;
        self.sync(repo, tree, links, None)
    }

    fn sync_copies(
        &self,
        repo: &Repo,
        tree: Oid,
        wanted: &[Wanted],
        last: &Record,
        finished_at: i128,
    ) -> Result<Record> {
        let record = last.sync(wanted, &self.outside(), finished_at)?;
        // A copy that is no longer wanted must not pass for a build cache.
        let is_settled =
            |old: &PathBuf| record.copies.contains_key(old) || remove_copy(repo, tree, &self.tree_dir(), old);
        if !last.copies.keys().all(is_settled) {
            return Ok(Err("it is part of the tree now").cannot("remove an old copy")?);
        }
        Ok(record)
    }

    fn state_path(&self) -> PathBuf {
        self.dir.join("state.json")
    }

    fn previous(&self) -> Option<(Previous, State)> {
        let path = self.state_path();
        let state: State = serde_json::from_slice(&std::fs::read(&path).ok()?).ok()?;
        let is_folder = self.tree_dir().symlink_metadata().ok()?.is_dir();
        let finished_at = files::changed_at(&path.metadata().ok()?);
        // A clock far ahead is damage, and would keep build tools from seeing edits.
        let is_sound = is_folder && state.clock < SystemTime::now() + Duration::from_hours(24);
        let previous = Previous { tree: parse_oid(state.tree.as_bytes()).ok()?, clock: state.clock, finished_at };
        is_sound.then_some((previous, state))
    }

    fn sync(&self, repo: &Repo, tree: Oid, links: &Links<'_>, last: Option<(Previous, State)>) -> Result<Record> {
        let previous = last.as_ref().map(|(previous, _)| *previous);
        let (folders, record) = last.map(|(_, state)| (state.folders, state.record)).unwrap_or_default();
        let dir = self.tree_dir();
        files::remove(&self.state_path())?;
        files::create_dir(&dir)?;
        let Synced { written, folders, wanted } = Sync {
            repo,
            dir: &dir,
            links: *links,
            previous,
            folders: &folders,
            leftovers: self.leftovers,
            is_for_git: self.is_for_git,
        }
        .run(tree)?;
        let clock = match previous {
            None => SystemTime::now(),
            Some(previous) if written.is_empty() => previous.clock,
            Some(previous) => {
                let clock = SystemTime::now().max(next_second(previous.clock));
                for path in &written {
                    File::options()
                        .write(true)
                        .open(path)
                        .and_then(|file| file.set_modified(clock))
                        .cannot_at("touch", path)?;
                }
                clock
            }
        };
        let record = self.sync_copies(repo, tree, &wanted, &record, previous.map_or(0, |it| it.finished_at))?;
        let state = State { tree: tree.to_string(), clock, folders, record };
        files::write(&self.state_path(), &serde_json::to_vec(&state).cannot("describe a snapshot")?)?;
        Ok(state.record)
    }
}

/// `false` where the tree has taken its place, or a link stands above it.
fn remove_copy(repo: &Repo, tree: Oid, dir: &Path, copy: &Path) -> bool {
    let Ok(inside) = copy.strip_prefix(dir) else { return false };
    let path = inside.iter().fold(RepoPath::default(), |path, name| path.join(name.as_encoded_bytes()));
    !path.ancestors().any(|above| above.under(dir).is_symlink())
        && repo.entry(tree, &path).is_ok_and(|entry| entry.is_none())
        && files::remove(copy).is_ok()
}

/// Python trusts a `.pyc` whose source has the same size and the same mtime in whole seconds, so no
/// two versions of a file may share a second.
fn next_second(time: SystemTime) -> SystemTime {
    let seconds = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds + 1)
}
