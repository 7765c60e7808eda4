//! Where a test finds its runner. A graphical client starts git without the PATH of the user's shell, so
//! `install` notes that down.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use tg_base::{Result, env, files};
use tg_git::Repo;

/// What a desktop puts on PATH before any shell has added to it.
const SYSTEM_FOLDERS: &[&str] = &[
    "/bin",
    "/sbin",
    "/snap/bin",
    "/usr/bin",
    "/usr/games",
    "/usr/local/bin",
    "/usr/local/games",
    "/usr/local/sbin",
    "/usr/sbin",
];

fn file(repo: &Repo) -> PathBuf {
    repo.shared_state_dir().join("path")
}

pub fn remember(repo: &Repo) -> Result<()> {
    files::write(&file(repo), env::var("PATH").unwrap_or_default().as_encoded_bytes())
}

pub fn forget(repo: &Repo) -> Result<()> {
    files::remove(&file(repo))
}

/// Our own PATH, joined by the folders that `install` saw. `None` if it saw none.
pub fn completed(repo: &Repo) -> Option<OsString> {
    let seen = std::fs::read(file(repo)).ok()?;
    let seen = std::env::split_paths(seen.to_os_str().ok()?).filter(|dir| dir.is_absolute());
    let own: Vec<PathBuf> = env::var("PATH").iter().flat_map(std::env::split_paths).collect();
    let is_system = |dir: &PathBuf| SYSTEM_FOLDERS.iter().any(|system| dir == Path::new(system));
    // What someone chose comes first, but the system's `python3` must not hide the one that has the runner.
    let (chosen, system) = own.split_at(own.iter().rposition(|dir| !is_system(dir)).map_or(0, |last| last + 1));
    let missing: Vec<PathBuf> = seen.filter(|dir| !own.contains(dir)).collect();
    std::env::join_paths([chosen, &missing, system].concat()).ok()
}

/// Where languages look for code.
const MODULE_PATHS: &[&str] = &["CLASSPATH", "NODE_PATH", "PERL5LIB", "PYTHONPATH", "RUBYLIB"];

/// Those of these variables that lead into the work tree, leading into `snapshot` instead. Otherwise a test would
/// load other code than the code that is judged.
pub(crate) fn into_snapshot(repo: &Repo, snapshot: &Path) -> Vec<(&'static str, OsString)> {
    let moved = |dir: PathBuf| {
        let inside = repo.relative(&repo.root, &dir).filter(|_| dir.is_absolute()).map(|path| path.under(snapshot));
        // What the snapshot lacks is ignored, as installed packages are.
        inside.filter(|twin| twin.exists()).unwrap_or(dir)
    };
    let rewrite = |name: &&'static str| {
        Some((*name, std::env::join_paths(std::env::split_paths(&env::var(name)?).map(moved)).ok()?))
    };
    MODULE_PATHS.iter().filter_map(rewrite).collect()
}
