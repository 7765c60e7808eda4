//! Keeps the objects that we make out of the user's repository.
//!
//! Judging the work tree stores its untracked files, which may be secret or large, and `.git` may be read-only. So
//! such objects go to a folder in the cache, through which git also finds the repository's own.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tg_base::{Context, env, files};
use tg_policy::sha256;

use super::objects::Store;
use super::{Entry, Mode, Repo};
use crate::error::Result;

/// In a work tree's folder in the cache: names the work tree, and marks the folder as ours. Its mtime is the last
/// use, and each user holds a shared lock on it.
pub const HOME_MARKER: &str = "work-tree";
/// In the same folder: the objects.
pub const HOME_OBJECTS: &str = "objects";

pub(crate) struct Aside {
    pub(crate) store: Store,
    /// Stands in for a cache that cannot be written, until the command ends.
    _spare: Option<TempDir>,
    _in_use: Option<File>,
}

/// The name of a work tree's folder in the cache.
pub fn home_name(root: &[u8]) -> String {
    sha256(root)[..16].to_owned()
}

impl Repo {
    /// This work tree's folder in `cache`. `None` if that would be among the user's files.
    pub fn home_in(&self, cache: &Path) -> Option<PathBuf> {
        let is_inside = !self.bare && self.relative(cache, cache).is_some() && !cache.starts_with(&self.git_dir);
        (!is_inside).then(|| cache.join(home_name(self.root.as_os_str().as_encoded_bytes())))
    }

    /// Makes that folder, for its owner alone, and keeps it from being pruned while the returned file is open.
    pub fn claim_home(&self, dir: &Path) -> tg_base::Result<File> {
        use std::io::Write;
        files::create_private_dir(dir)?;
        let (path, root) = (dir.join(HOME_MARKER), self.root.as_os_str().as_encoded_bytes());
        let claim = || {
            tempfile::tempfile_in(dir)?;
            let mut marker = File::options().create(true).truncate(false).write(true).read(true).open(&path)?;
            marker.write_all(root)?;
            marker.set_len(root.len() as u64)?;
            marker.lock_shared()?;
            // A pruning that held the lock may have taken the folder away.
            path.metadata()?;
            Ok::<_, std::io::Error>(marker)
        };
        claim().cannot_at("use", dir)
    }

    fn home(&self) -> Option<PathBuf> {
        self.home_in(&env::cache_dir()?)
    }

    /// From now on, new objects stay out of the repository, and those that earlier commands set aside can be read.
    pub fn write_aside(&self) -> Result<()> {
        if self.aside.get().is_some() {
            return Ok(());
        }
        let in_cache = |home: PathBuf| {
            let in_use = self.claim_home(&home).ok()?;
            Some(Aside { store: self.store_in(&home).ok()?, _spare: None, _in_use: Some(in_use) })
        };
        let aside = if let Some(aside) = self.home().and_then(in_cache) {
            aside
        } else {
            let spare = files::private_temp_dir("tracer-guard-")?;
            Aside { store: self.store_in(spare.path())?, _spare: Some(spare), _in_use: None }
        };
        let _ = self.aside.set(aside);
        Ok(())
    }

    /// Turns to the objects that earlier commands set aside. `false` if that shows none that could not be seen before.
    pub(crate) fn look_aside(&self) -> bool {
        self.aside.get().is_none()
            && self.home().is_some_and(|home| home.join(HOME_OBJECTS).is_dir())
            && self.write_aside().is_ok()
    }

    fn store_in(&self, home: &Path) -> Result<Store> {
        let dir = home.join(HOME_OBJECTS);
        files::create_private_dir(&dir)?;
        tempfile::tempfile_in(&dir).cannot_at("write in", &dir)?;
        self.lend_objects(&dir)?;
        Ok(Store::new(dir, self.hash))
    }

    /// Lets the object folder `dir` read the repository's objects.
    pub(crate) fn lend_objects(&self, dir: &Path) -> Result<()> {
        let spell = |byte: &u8| match byte {
            b'"' | b'\\' | ..b' ' => format!("\\{byte:03o}").into_bytes(),
            _ => vec![*byte],
        };
        let own = self.aside.get().map_or(&self.objects, |aside| &aside.store).dir.as_os_str().as_encoded_bytes();
        let line = [b"\"".to_vec(), own.iter().flat_map(spell).collect(), b"\"\n".to_vec()].concat();
        let path = dir.join("info/alternates");
        if fs::read(&path).is_ok_and(|found| found == line) { Ok(()) } else { Ok(files::write(&path, &line)?) }
    }

    /// This repository, with its objects written into itself: for what a ref or the index will point to.
    #[must_use]
    pub fn itself(&self) -> Self {
        Self {
            root: self.root.clone(),
            git_dir: self.git_dir.clone(),
            common_dir: self.common_dir.clone(),
            objects: Store::new(self.objects.dir.clone(), self.hash),
            aside: std::sync::OnceLock::new(),
            unread: std::sync::Mutex::default(),
            renames: std::sync::Mutex::default(),
            ..*self
        }
    }

    /// Makes sure that the repository itself has a file's blob.
    pub fn adopt(&self, entry: Entry) -> Result<()> {
        if entry.mode != Mode::Submodule && self.aside.get().is_some() && !self.objects.has(entry.id) {
            self.itself().write_blob(&self.blob(entry.id)?)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository, sh};

    use super::*;

    #[test]
    fn an_untracked_file_enters_the_repository_only_when_adopted() {
        in_a_repository(|| {
            commit(&[(".gitignore", "ignored")]);
            let before = sh("echo secret >.env; echo >ignored; find .git -type f | sort");
            let repo = Repo::discover().unwrap();
            let files = repo.files_under(repo.work_tree().unwrap(), &"".into()).unwrap();
            assert_eq!(files.keys().map(ToString::to_string).collect::<Vec<_>>(), [".env", ".gitignore"]);
            assert_eq!(sh("find .git -type f | sort"), before);
            let secret = files[&".env".into()];
            repo.adopt(secret).unwrap();
            assert_eq!(sh(&format!("git cat-file blob {}", secret.id)), "secret");
        });
    }
}
