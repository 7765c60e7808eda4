//! The folder in the cache that holds one work tree's snapshots and results.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use tempfile::TempDir;
use tg_base::{Context, env, files};
use tg_git::Repo;

use super::Reuse;
use super::prune::{self, FRESH, MARKER, RESULTS, name_for};
use crate::error::{Error, Result};

pub struct Home {
    pub dir: PathBuf,
    temporary: Option<TempDir>,
    _in_use: Option<File>,
}

impl Home {
    pub fn open(repo: &Repo, reuse: Reuse) -> Result<Self> {
        let cache = cache_dir()?;
        if !repo.bare && repo.relative(&cache, &cache).is_some() && !cache.starts_with(&repo.git_dir) {
            return Err(Error::CacheInWorkTree(cache));
        }
        let root = repo.root.as_os_str().as_encoded_bytes();
        let lasting = cache.join(name_for(root));
        prune::if_due(&cache, &lasting, cache_limit()?);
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

fn cache_dir() -> Result<PathBuf> {
    match env::var("TRACER_GUARD_CACHE") {
        Some(dir) => Ok(std::path::absolute(dir).cannot("resolve TRACER_GUARD_CACHE")?),
        None => Ok(etcetera::choose_base_strategy().or(Err(Error::NoHome))?.cache_dir().join("tracer-guard")),
    }
}

/// The bytes that the cache folder may hold.
fn cache_limit() -> Result<u64> {
    const DEFAULT_MIB: u64 = 5 << 10;
    let read = |typed: String| typed.trim().parse().or(Err(Error::BadCacheSize { typed, default: DEFAULT_MIB }));
    Ok(env::text("TRACER_GUARD_CACHE_MB").map_or(Ok(DEFAULT_MIB), read)?.saturating_mul(1 << 20))
}

fn claim(dir: &Path, root: &[u8]) -> tg_base::Result<File> {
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
