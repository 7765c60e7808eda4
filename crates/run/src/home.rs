//! The folder in the cache that holds one work tree's snapshots and results.

use std::fs::File;

use std::path::PathBuf;

use tempfile::TempDir;
use tg_base::files::Real;
use tg_base::{Context, env, files};
use tg_git::Repo;

use super::Reuse;
use super::prune::{self, FRESH, RESULTS};
use crate::error::{Error, Result};

const BUILD_CACHE: &str = "build-cache";

pub struct Home {
    pub dir: PathBuf,
    /// Where the toolchains of confined runs keep their caches. It lasts even where the snapshots do not.
    pub build_cache: PathBuf,
    temporary: Option<TempDir>,
    _in_use: Option<File>,
}

impl Home {
    pub fn open(repo: &Repo, reuse: Reuse) -> Result<Self> {
        let cache = env::cache_dir().ok_or(Error::NoHome)?;
        let lasting = repo.home_in(&cache).ok_or_else(|| Error::CacheInWorkTree(cache.clone()))?;
        prune::if_due(&cache, &lasting, cache_limit()?);
        // A cache that cannot be written costs time, but stops no commit.
        let Ok(in_use) = repo.claim_home(&lasting) else { return Self::spare() };
        let fresh = || TempDir::with_prefix_in(FRESH, &lasting).cannot_at("create a folder in", &lasting);
        let temporary = (reuse == Reuse::Nothing).then(fresh).transpose()?;
        let dir = temporary.as_ref().map_or(lasting.as_path(), TempDir::path);
        let build_cache = lasting.real().cannot_at("resolve", &lasting)?.join(BUILD_CACHE);
        Ok(Self { dir: dir.real().cannot_at("resolve", dir)?, build_cache, temporary, _in_use: Some(in_use) })
    }

    /// A home outside the cache, for one command.
    pub fn spare() -> Result<Self> {
        let temporary = files::private_temp_dir("tracer-guard-")?;
        let dir = temporary.path().real().cannot_at("resolve", temporary.path())?;
        Ok(Self { build_cache: dir.join(BUILD_CACHE), dir, temporary: Some(temporary), _in_use: None })
    }

    /// Where results are kept, unless this home is gone after the command.
    pub fn results(&self) -> Option<PathBuf> {
        self.temporary.is_none().then(|| self.dir.join(RESULTS))
    }
}

/// The bytes that the cache folder may hold.
fn cache_limit() -> Result<u64> {
    const DEFAULT_MIB: u64 = 5 << 10;
    let read = |typed: String| typed.trim().parse().or(Err(Error::BadCacheSize { typed, default: DEFAULT_MIB }));
    Ok(env::text("TRACER_GUARD_CACHE_MB").map_or(Ok(DEFAULT_MIB), read)?.saturating_mul(1 << 20))
}
