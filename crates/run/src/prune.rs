//! Keeps the cache folder within its size. Whatever cannot be removed now is tried again the next time.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;
use tg_base::files::{self, age};
use tg_git::{HOME_MARKER as MARKER, HOME_OBJECTS, home_name};

use super::cache::LIFETIME;

pub const RESULTS: &str = "results";
/// Starts the name of a folder that lasts for one command.
pub const FRESH: &str = "fresh-";
const EVERY: Duration = Duration::from_hours(24);
const UNUSED_FOR: Duration = Duration::from_hours(14 * 24);
/// Its mtime is the last pruning.
const STAMP: &str = ".tracer-guard-pruned";
/// A home's size in bytes when it was last measured.
const SIZE: &str = "size";
/// A home gets this extension before it is removed, so that no command finds half of one.
const DOOMED: &str = "tracer-guard-doomed";

/// The work tree whose home `dir` is. `None` for anything that we did not make: the cache may be in a shared folder.
fn work_tree_of(dir: &Path) -> Option<Vec<u8>> {
    const MAX_PATH_BYTES: u64 = 1 << 16;
    let marker = dir.join(MARKER);
    let is_plain = dir.symlink_metadata().ok()?.is_dir()
        && marker.symlink_metadata().is_ok_and(|meta| meta.is_file() && meta.len() <= MAX_PATH_BYTES);
    let root = is_plain.then(|| std::fs::read(marker).ok())??;
    dir.ends_with(home_name(&root)).then_some(root)
}

/// Prunes once a day, and before a work tree gets its first snapshot. `own` is about to be used, and stays.
pub fn if_due(cache: &Path, own: &Path, limit: u64) {
    let stamp = cache.join(STAMP);
    let is_first = children(own).all(|path| path.is_file() || path.ends_with(HOME_OBJECTS));
    let is_due = is_first || age(&stamp).is_none_or(|age| age >= EVERY);
    // The cache may be a folder that others use too, so only a new one is closed to them.
    if !is_due || (!cache.exists() && files::create_private_dir(cache).is_err()) || files::write(&stamp, b"").is_err() {
        return;
    }
    let home = |dir: PathBuf| Some((dir != own, age(&dir.join(MARKER)).unwrap_or_default(), work_tree_of(&dir)?, dir));
    let mut homes: Vec<_> = children(cache).filter_map(home).collect();
    homes.sort();
    let mut total = 0;
    for (is_other, unused_for, work_tree, home) in homes {
        let is_gone = !work_tree.to_path_lossy().exists();
        let idle = File::open(home.join(MARKER)).ok().filter(|marker| marker.try_lock().is_ok());
        let may_go = is_other && idle.is_some();
        if !(may_go && (is_gone || unused_for >= UNUSED_FOR)) {
            tidy(&home, may_go || !is_other);
            let size = size(&home);
            if !may_go || size.saturating_add(total) <= limit {
                total = size.saturating_add(total);
                continue;
            }
        }
        let _ = fs::rename(&home, home.with_extension(DOOMED));
    }
    for doomed in children(cache).filter(|path| path.extension().is_some_and(|extension| extension == DOOMED)) {
        let _ = files::remove(&doomed);
    }
}

/// Removes a home's expired results and objects, what a killed command left, and the snapshots that no test uses any more.
/// Folders go only `with_folders`: in another work tree's home, a command may be about to use one, however old it is.
fn tidy(home: &Path, with_folders: bool) {
    let _ = files::create_private_dir(home);
    let is_older = |path: &Path, limit| age(path).is_some_and(|age| age >= limit);
    let is_stale = |dir: &PathBuf| {
        let is_fresh = dir.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(FRESH.as_bytes()));
        let is_unused = children(dir).chain([dir.clone()]).all(|it| is_older(&it, UNUSED_FOR));
        (is_fresh && is_older(dir, EVERY)) || (dir.is_dir() && !dir.ends_with(HOME_OBJECTS) && is_unused)
    };
    let results = children(&home.join(RESULTS)).filter(|result| is_older(result, LIFETIME));
    // git renews the time of an object that it is asked to store again.
    let loose = children(&home.join(HOME_OBJECTS)).filter(|dir| dir.file_name().is_some_and(|name| name.len() == 2));
    let objects = loose.flat_map(|dir| children(&dir)).filter(|object| is_older(object, UNUSED_FOR));
    for path in results.chain(objects).chain(children(home).filter(|dir| with_folders && is_stale(dir))) {
        let _ = files::remove(&path).and_then(|()| files::remove(&home.join(SIZE)));
    }
}

/// Only a home that was used since it was last measured is walked again.
fn size(home: &Path) -> u64 {
    let path = home.join(SIZE);
    let modified = |path: &Path| path.metadata().and_then(|meta| meta.modified()).ok();
    let known = fs::read_to_string(&path).ok().filter(|_| modified(&path) > modified(&home.join(MARKER)));
    known.and_then(|text| text.parse().ok()).unwrap_or_else(|| {
        let size = disk_use(home);
        let _ = files::write(&path, size.to_string().as_bytes());
        size
    })
}

/// Links are not followed: they lead into the work tree.
fn disk_use(path: &Path) -> u64 {
    const BLOCK: u64 = 4096;
    match path.symlink_metadata() {
        Ok(meta) if meta.is_dir() => BLOCK + children(path).map(|child| disk_use(&child)).sum::<u64>(),
        Ok(meta) => meta.len().next_multiple_of(BLOCK),
        Err(_) => 0,
    }
}

fn children(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}
