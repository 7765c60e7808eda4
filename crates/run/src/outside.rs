//! Copies what the links in a linked folder lead to outside the work tree, as after `npm link`. Through a link to the
//! original, a test could write to it.
//!
//! The copies lie beside the snapshot's tree, each under its whole real path. So a package still finds its own
//! dependencies, in the copies of the `node_modules` folders above it.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use tg_base::files;

pub struct Outside {
    /// Where the copies go.
    dir: PathBuf,
    /// The originals that links have led to, and that are not copied yet.
    wanted: Mutex<BTreeSet<PathBuf>>,
}

impl Outside {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, wanted: Mutex::default() }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn copy_of(&self, original: &Path) -> PathBuf {
        let names = original.components().filter(|part| matches!(part, Component::Normal(_)));
        self.dir.join(names.collect::<PathBuf>())
    }

    /// Where a link to `target` must lead, which is then due to be copied. `None` for what cannot be: a program that is
    /// in no package finds its libraries from its real place, and a folder above the cache holds the copy itself.
    pub fn place_for(&self, target: &Path) -> Option<PathBuf> {
        let is_package = |dir: &&Path| dir.join("package.json").is_file() && !self.dir.starts_with(dir);
        let meta = target.metadata().ok().filter(|meta| meta.is_dir() || meta.is_file())?;
        // A script needs the rest of its package. An interpreter that merely lies below a `package.json` is in none.
        let is_python = target.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python"));
        let package = target.ancestors().take(4).find(is_package).filter(|_| meta.is_file() && !is_python);
        let root = package.or((!files::is_executable(target) && !self.dir.starts_with(target)).then_some(target))?;
        let dependencies = root.ancestors().skip(1).map(|dir| dir.join("node_modules")).filter(|dir| dir.is_dir());
        self.wanted.lock().unwrap_or_else(PoisonError::into_inner).extend(dependencies.chain([root.to_owned()]));
        Some(self.copy_of(target))
    }

    /// The next original to copy. A folder comes before what lies in it.
    pub fn next(&self) -> Option<PathBuf> {
        self.wanted.lock().unwrap_or_else(PoisonError::into_inner).pop_first()
    }
}
