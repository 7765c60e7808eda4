//! Builds a fixture once, and gives each scenario a copy of its own.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::panic::Location;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use bstr::ByteSlice;

use super::Repo;

const CACHE: &str = "home/.cache/tracer-guard";

/// A copy of the world that `build` makes. It runs once for each place that calls this.
///
/// A cached result that rests on packages inside the world does not carry over, as their copies have new change times.
#[track_caller]
pub fn shared(build: impl FnOnce() -> Repo) -> Repo {
    shared_for("", build)
}

/// As [`shared`], for a fixture with arguments. `variant` must hold all that `build` depends on.
#[track_caller]
pub fn shared_for(variant: &str, build: impl FnOnce() -> Repo) -> Repo {
    static SAVED: Mutex<BTreeMap<String, Arc<OnceLock<SavedWorld>>>> = Mutex::new(BTreeMap::new());
    let key = format!("{} {variant}", Location::caller());
    let saved = Arc::clone(SAVED.lock().unwrap().entry(key).or_default());
    // The first scenario gets a copy too, so that none depends on its place in the order.
    saved.get_or_init(|| SavedWorld::of(&build())).copy()
}

/// It is kept in memory, because nothing would remove a folder at the end of the run.
struct SavedWorld {
    world: PathBuf,
    /// Each folder comes before what it holds.
    entries: Vec<(PathBuf, Entry)>,
}

enum Entry {
    Folder(Permissions),
    File(Permissions, Vec<u8>),
    Link(PathBuf),
}

impl SavedWorld {
    fn of(repo: &Repo) -> Self {
        assert_eq!(repo.dir, repo.world.join("repo"));
        let mut saved = Self { world: repo.world.clone(), entries: Vec::new() };
        saved.add_folder(&repo.world);
        saved
    }

    fn add_folder(&mut self, folder: &Path) {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let (path, meta) = (entry.path(), entry.metadata().unwrap());
            let name = path.strip_prefix(&self.world).unwrap().to_owned();
            if meta.is_symlink() {
                self.entries.push((name, Entry::Link(path.read_link().unwrap())));
            } else if meta.is_file() {
                self.entries.push((name, Entry::File(meta.permissions(), fs::read(path).unwrap())));
            } else if !(name.starts_with(CACHE) && path.join("state.json").exists()) {
                // That would be a snapshot. It knows its files by their inodes, so a copy is of no use.
                self.entries.push((name, Entry::Folder(meta.permissions())));
                self.add_folder(&path);
            }
        }
    }

    fn copy(&self) -> Repo {
        let repo = Repo::bare_folder();
        let [old, new] = [&self.world, &repo.world].map(|world| world.as_os_str().as_bytes());
        let mut work_trees = Vec::new();
        for (name, entry) in &self.entries {
            let path = repo.world.join(name);
            match entry {
                Entry::Folder(permissions) => {
                    fs::create_dir_all(&path).unwrap();
                    fs::set_permissions(path, permissions.clone()).unwrap();
                }
                Entry::File(permissions, bytes) => {
                    fs::write(&path, if bytes.is_utf8() { bytes.replace(old, new) } else { bytes.clone() }).unwrap();
                    fs::set_permissions(path, permissions.clone()).unwrap();
                    work_trees.extend(name.ends_with(".git/index").then(|| name.ancestors().nth(2).unwrap()));
                }
                Entry::Link(target) => {
                    let _ = fs::remove_file(&path);
                    let moved = target.strip_prefix(&self.world).map(|inside| repo.world.join(inside));
                    symlink(moved.as_ref().unwrap_or(target), path).unwrap();
                }
            }
        }
        for name in work_trees {
            self.settle(&repo.sibling(name.to_str().unwrap()), name);
        }
        repo
    }

    /// The index knows each file by its inode, and the cache knows a work tree by a hash of its path.
    fn settle(&self, copy: &Repo, name: &Path) {
        copy.sh("git update-index -q --refresh");
        let [old, new] = [&self.world.join(name), &copy.dir]
            .map(|root| copy.world.join(CACHE).join(tg_git::home_name(root.as_os_str().as_bytes())));
        if old.exists() {
            fs::rename(old, new).unwrap();
        }
    }
}
