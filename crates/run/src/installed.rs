//! What a result rests on besides its tree: variables, programs and installed packages.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tg_base::{env, files, parallel};
use tg_git::Repo;
use tg_policy::hash_of;

use crate::mirror::CACHES;
use crate::search_path;

/// These change what a runner does with the same tree and command.
const VARIABLES: &[&str] = &[
    "CLASSPATH",
    "CONDA_PREFIX",
    "DJANGO_SETTINGS_MODULE",
    "GOFLAGS",
    "JAVA_HOME",
    "JAVA_TOOL_OPTIONS",
    "MAVEN_ARGS",
    "MAVEN_OPTS",
    "NODE_ENV",
    "NODE_OPTIONS",
    "NODE_PATH",
    "PYENV_VERSION",
    "PYTEST_ADDOPTS",
    "PYTEST_PLUGINS",
    "PYTHONOPTIMIZE",
    "PYTHONPATH",
    "RUSTFLAGS",
    "UV_PROJECT_ENVIRONMENT",
    "VIRTUAL_ENV",
];
const PROGRAMS: &[&str] = &["cargo", "go", "java", "node", "pytest", "python", "python3"];

/// The installed files that a run may have used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Installed {
    /// A folder here stands for the names in it.
    pub(crate) paths: BTreeSet<PathBuf>,
    /// With all that is below them.
    pub(crate) folders: BTreeSet<PathBuf>,
}

fn names_in(dir: &Path) -> BTreeSet<OsString> {
    let names = dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.filter(|name| !CACHES.iter().any(|cache| name == cache)).collect()
}

/// Installers set a file's mtime, but not its ctime.
fn stamp(path: &Path) -> String {
    match path.metadata() {
        Ok(meta) if meta.is_dir() => format!("{:?}", names_in(path)),
        Ok(meta) if meta.is_file() => format!("{} {}", meta.len(), files::changed_at(&meta)),
        _ => String::new(),
    }
}

/// The times of the entries of `dir`, and its folders. Links to folders are not followed.
fn stamps_in(dir: &Path) -> (String, Vec<PathBuf>) {
    let (mut stamps, mut below) = (BTreeSet::new(), Vec::new());
    for entry in dir.read_dir().into_iter().flatten().flatten() {
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            stamps.insert((entry.file_name(), entry.metadata().ok().map(|meta| files::changed_at(&meta))));
        } else if !CACHES.iter().any(|cache| entry.file_name() == *cache) {
            below.push(entry.path());
        }
    }
    below.sort();
    (hash_of(&stamps), below)
}

impl Installed {
    /// A hash that differs once any of them has changed.
    pub(crate) fn stamp(&self) -> String {
        let mut stamps: Vec<String> = self.paths.iter().chain(&self.folders).map(|path| stamp(path)).collect();
        let mut pending: Vec<PathBuf> = self.folders.iter().cloned().collect();
        while !pending.is_empty() {
            for (stamp, below) in parallel::map(&std::mem::take(&mut pending), |dir| stamps_in(dir)) {
                stamps.push(stamp);
                pending.extend(below);
            }
        }
        hash_of(&stamps)
    }
}

/// A hash of what any run may rest on: the variables, the usual programs, and the names of the packages beside them.
pub(crate) fn environment(repo: &Repo) -> String {
    let search = search_path::completed(repo).or_else(|| env::var("PATH")).unwrap_or_default();
    let programs: Vec<PathBuf> = PROGRAMS.iter().filter_map(|name| env::which_in(&search, name)).collect();
    let homes = programs.iter().filter_map(|program| Some(program.parent()?.parent()?.to_owned()));
    let mut lists = BTreeSet::from(["node_modules", "node_modules/.package-lock.json"].map(|it| repo.root.join(it)));
    for home in homes.chain([repo.root.join(".venv")]).collect::<BTreeSet<_>>() {
        // In a system's own folder, the trace names the packages.
        if home.join("pyvenv.cfg").exists() || home.join("conda-meta").exists() {
            let versions = names_in(&home.join("lib")).into_iter();
            let versions = versions.filter(|name| name.as_encoded_bytes().starts_with(b"python"));
            lists.extend(versions.map(|name| home.join("lib").join(name).join("site-packages")));
        }
    }
    let stamps: Vec<String> = programs.iter().chain(&lists).map(|path| stamp(path)).collect();
    hash_of(&(VARIABLES.iter().map(|name| env::text(name)).collect::<Vec<_>>(), stamps))
}
