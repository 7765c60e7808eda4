//! The folder in the cache that holds one work tree's snapshots and results.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Reuse, prune};
use crate::error::{Context, Error, Result};
use crate::git::Repo;
use crate::policy::sha256;
use crate::{env, files};

/// Names the work tree, and marks the folder as ours. Its mtime is the last use, and each user holds a
/// shared lock on it.
pub const MARKER: &str = "work-tree";
pub const RESULTS: &str = "results";
/// Starts the name of a folder that lasts for one command.
pub const FRESH: &str = "fresh-";

pub struct Home {
    pub dir: PathBuf,
    temporary: Option<TempDir>,
    _in_use: Option<File>,
}

impl Home {
    pub fn open(repo: &Repo, reuse: Reuse) -> Result<Self> {
        let cache = env::cache_dir()?;
        if !repo.bare && repo.relative(&cache, &cache).is_some() && !cache.starts_with(&repo.git_dir) {
            return Err(Error::usage(format!("the cache folder {} is inside the work tree", cache.display()))
                .hint("set TRACER_GUARD_CACHE to a folder outside the repository"));
        }
        let root = repo.root.as_os_str().as_encoded_bytes();
        let lasting = cache.join(name_for(root));
        prune::if_due(&cache, &lasting, env::cache_limit()?);
        // A cache that cannot be written costs time, but stops no commit.
        let Ok(in_use) = claim(&lasting, root) else { return Self::spare() };
        let fresh = || TempDir::with_prefix_in(FRESH, &lasting).cannot_at("create a folder in", &lasting);
        let temporary = (reuse == Reuse::Nothing).then(fresh).transpose()?;
        let dir = temporary.as_ref().map_or(lasting.as_path(), TempDir::path);
        Ok(Self { dir: dir.canonicalize().cannot_at("resolve", dir)?, temporary, _in_use: Some(in_use) })
    }

    /// A home outside the cache, for one command.
    pub fn spare() -> Result<Self> {
        let temporary = TempDir::with_prefix("tracer-guard-").cannot("create a temporary folder")?;
        let dir = temporary.path().canonicalize().cannot_at("resolve", temporary.path())?;
        Ok(Self { dir, temporary: Some(temporary), _in_use: None })
    }

    /// Where results are kept, unless this home is gone after the command.
    pub fn results(&self) -> Option<PathBuf> {
        self.temporary.is_none().then(|| self.dir.join(RESULTS))
    }
}

fn name_for(root: &[u8]) -> String {
    sha256(root)[..16].to_owned()
}

/// The work tree whose home `dir` is. `None` for anything that we did not make: the cache may be in a shared folder.
pub fn work_tree_of(dir: &Path) -> Option<Vec<u8>> {
    const MAX_PATH_BYTES: u64 = 1 << 16;
    let marker = dir.join(MARKER);
    let is_plain = dir.symlink_metadata().ok()?.is_dir()
        && marker.symlink_metadata().is_ok_and(|meta| meta.is_file() && meta.len() <= MAX_PATH_BYTES);
    let root = is_plain.then(|| std::fs::read(marker).ok())??;
    dir.ends_with(name_for(&root)).then_some(root)
}

fn claim(dir: &Path, root: &[u8]) -> Result<File> {
    files::create_dir(dir)?;
    let claim = || {
        tempfile::tempfile_in(dir)?;
        let mut marker = File::options().create(true).truncate(false).write(true).read(true).open(dir.join(MARKER))?;
        marker.write_all(root)?;
        marker.set_len(root.len() as u64)?;
        marker.lock_shared()?;
        // A pruning that held the lock may have taken the folder away.
        dir.join(MARKER).metadata()?;
        Ok::<_, std::io::Error>(marker)
    };
    claim().cannot_at("use", dir)
}
