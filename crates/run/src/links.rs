//! Links an ignored folder of the work tree into a snapshot.

use std::fs;
use std::path::{Path, PathBuf};

use tg_base::{Context, Result, files};

const PACKAGES: &str = "node_modules";

pub struct Linker<'a> {
    pub work_tree: &'a Path,
    pub snapshot: &'a Path,
}

impl Linker<'_> {
    /// A `node_modules` can hold links to the project's own packages. Through those a test would load
    /// the work tree, so such a folder is rebuilt link by link, with them pointing into the snapshot.
    pub fn link(&self, source: &Path, link: &Path) -> Result<()> {
        let target = match self.workspace_package(source) {
            Some(package) => self.snapshot.join(package),
            None if self.holds_workspace_packages(source) => {
                files::create_dir(link)?;
                return entries(source).try_for_each(|entry| self.link(&entry.path(), &link.join(entry.file_name())));
            }
            None => source.to_owned(),
        };
        files::symlink(target, link).cannot_at("create the link", link)
    }

    /// Where a link inside `node_modules` leads, if that is to the project's own source.
    fn workspace_package(&self, path: &Path) -> Option<PathBuf> {
        let is_package = path.parent().is_some_and(lists_packages) && path.is_symlink();
        let inside = is_package.then(|| path.canonicalize().ok())??.strip_prefix(self.work_tree).ok()?.to_owned();
        (!inside.iter().any(|part| part == PACKAGES)).then_some(inside)
    }

    fn holds_workspace_packages(&self, dir: &Path) -> bool {
        let leads_to_one =
            |path: PathBuf| self.workspace_package(&path).is_some() || self.holds_workspace_packages(&path);
        lists_packages(dir) && entries(dir).map(|entry| entry.path()).any(leads_to_one)
    }
}

/// `node_modules`, or a scope such as `node_modules/@shop`.
fn lists_packages(dir: &Path) -> bool {
    let is_scope = dir.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"));
    dir.ends_with(PACKAGES) || (is_scope && dir.parent().is_some_and(|parent| parent.ends_with(PACKAGES)))
}

fn entries(dir: &Path) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(dir).into_iter().flatten().flatten()
}
