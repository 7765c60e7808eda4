//! What one run may leave in a snapshot for the next.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tg_base::files;

/// The names under which only compilers and runners keep what they derive from the sources.
const OUTPUT_NAMES: &[&str] =
    &[".coverage", ".gradle", ".hypothesis", ".pytest_cache", ".vite", "Cargo.lock", "__pycache__", "node_modules"];
const OUTPUT_EXTENSIONS: &[&str] = &["a", "class", "d", "dylib", "o", "pyc", "so", "tsbuildinfo"];
/// A test may write into a folder of such a name too. It counts only beside a file of a tool that builds into it.
const OUTPUT_FOLDERS: &[(&str, &[&str])] = &[
    (".build", &["Package.swift"]),
    ("_build", &["dune-project", "mix.exs", "rebar.config"]),
    ("build", &["CMakeLists.txt", "build.gradle", "build.gradle.kts", "meson.build"]),
    ("target", &["Cargo.toml", "build.sbt", "pom.xml"]),
];

/// Which of the ignored files that a run has left stay for the next. No other file ever does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leftovers {
    /// All of them, as in the user's work tree.
    Ignored,
    /// Only those that a build makes. What an exploit or another note's test has left must not sway the next run.
    BuildOutput,
}

impl Leftovers {
    pub fn keeps(self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default();
        let is_built_into = |(folder, tools): &(&str, &[&str])| {
            name == *folder && tools.iter().any(|file| path.with_file_name(file).exists())
        };
        self == Self::Ignored
            || OUTPUT_NAMES.iter().any(|known| name == *known)
            || path.extension().is_some_and(|kind| OUTPUT_EXTENSIONS.iter().any(|known| kind == *known))
            || OUTPUT_FOLDERS.iter().any(is_built_into)
    }
}

/// When each file below these folders last changed, build output aside.
pub fn change_times(dirs: &[PathBuf]) -> BTreeMap<PathBuf, i128> {
    let (mut times, mut pending) = (BTreeMap::new(), dirs.to_vec());
    while let Some(dir) = pending.pop() {
        let entries = dir.read_dir().into_iter().flatten().flatten();
        for entry in entries.filter(|entry| !Leftovers::BuildOutput.keeps(&entry.path())) {
            let changed = entry.metadata().ok().filter(|meta| !meta.is_dir()).map(|meta| files::changed_at(&meta));
            pending.extend(changed.is_none().then(|| entry.path()));
            times.insert(entry.path(), changed.unwrap_or_default());
        }
    }
    times
}
