//! What one run may leave in a snapshot for the next.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use tg_base::files;

/// The names under which compilers and runners keep what they derive from the sources.
const OUTPUT_NAMES: &[&str] = &[
    ".build",
    ".cache",
    ".coverage",
    ".gradle",
    ".hypothesis",
    ".pytest_cache",
    ".vite",
    "Cargo.lock",
    "__pycache__",
    "_build",
    "bin",
    "build",
    "dist",
    "node_modules",
    "obj",
    "out",
    "target",
];
const OUTPUT_EXTENSIONS: &[&str] = &["a", "class", "d", "dylib", "o", "pyc", "so", "tsbuildinfo"];

/// Which of the ignored files that a run has left stay for the next. No other file ever does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leftovers {
    /// All of them, as in the user's work tree.
    Ignored,
    /// Only those that a build makes. What an exploit or another note's test has left must not sway the next run.
    BuildOutput,
}

impl Leftovers {
    pub fn keeps(self, name: &OsStr) -> bool {
        self == Self::Ignored
            || OUTPUT_NAMES.iter().any(|known| name == *known)
            || Path::new(name).extension().is_some_and(|kind| OUTPUT_EXTENSIONS.iter().any(|known| kind == *known))
    }
}

/// When each file below `dir` last changed, build output aside.
pub fn change_times(dir: &Path) -> BTreeMap<PathBuf, i128> {
    let (mut times, mut pending) = (BTreeMap::new(), vec![dir.to_owned()]);
    while let Some(dir) = pending.pop() {
        let entries = dir.read_dir().into_iter().flatten().flatten();
        for entry in entries.filter(|entry| !Leftovers::BuildOutput.keeps(&entry.file_name())) {
            let changed = entry.metadata().ok().filter(|meta| !meta.is_dir()).map(|meta| files::changed_at(&meta));
            pending.extend(changed.is_none().then(|| entry.path()));
            times.insert(entry.path(), changed.unwrap_or_default());
        }
    }
    times
}
