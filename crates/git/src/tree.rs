//! Looks into trees and compares them.

use std::collections::{BTreeMap, BTreeSet};

use tg_policy::{Globs, RepoPath};

use super::{Entry, Mode, Oid, Repo};
use crate::error::Result;

pub type Files = BTreeMap<RepoPath, Entry>;

/// A path and what to put there; `None` removes it.
pub type Edit = (RepoPath, Option<Entry>);

#[derive(Clone, Debug)]
pub struct EntryChange {
    pub path: RepoPath,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Repo {
    /// What a tree has at `path`, folders included.
    pub fn entry(&self, tree: Oid, path: &RepoPath) -> Result<Option<Entry>> {
        let mut found = Entry { mode: Mode::Folder, id: tree };
        for name in path.components() {
            if !found.is_folder() {
                return Ok(None);
            }
            let Some(next) = self.folder(found.id)?.get(name).copied() else { return Ok(None) };
            found = next;
        }
        Ok(Some(found))
    }

    /// What a tree has at `path`, unless that is a folder.
    pub fn file(&self, tree: Oid, path: &RepoPath) -> Result<Option<Entry>> {
        Ok(self.entry(tree, path)?.filter(|entry| !entry.is_folder()))
    }

    /// The file at `path`, or all files below it.
    pub fn files_under(&self, tree: Oid, path: &RepoPath) -> Result<Files> {
        let mut files = Files::new();
        if let Some(entry) = self.entry(tree, path)? {
            self.collect(path, entry, &|_| true, &mut files)?;
        }
        Ok(files)
    }

    /// The files that the globs match. Only the folders that can hold one are read.
    pub fn files_matching(&self, tree: Oid, globs: &Globs) -> Result<Files> {
        let mut all = Files::new();
        for pattern in globs.patterns() {
            let mut files = Files::new();
            if let Some(entry) = self.entry(tree, pattern.root())? {
                self.collect(pattern.root(), entry, &|dir| pattern.reaches_into(dir), &mut files)?;
            }
            all.extend(files.into_iter().filter(|(path, _)| pattern.matches(path)));
        }
        Ok(all)
    }

    fn collect(
        &self,
        path: &RepoPath,
        entry: Entry,
        enter: &dyn Fn(&RepoPath) -> bool,
        files: &mut Files,
    ) -> Result<()> {
        if !entry.is_folder() {
            files.insert(path.clone(), entry);
        } else if enter(path) {
            for (name, child) in self.folder(entry.id)?.iter() {
                self.collect(&path.join(name), *child, enter, files)?;
            }
        }
        Ok(())
    }

    /// The files that differ between two trees. A rename is a removal and an addition.
    pub fn diff(&self, old: Oid, new: Oid) -> Result<Vec<EntryChange>> {
        let mut changes = Vec::new();
        self.diff_folders(&RepoPath::default(), old, new, &mut changes)?;
        Ok(changes)
    }

    fn diff_folders(&self, dir: &RepoPath, old: Oid, new: Oid, changes: &mut Vec<EntryChange>) -> Result<()> {
        if old == new {
            return Ok(());
        }
        let (old, new) = (self.folder(old)?, self.folder(new)?);
        for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let sides = [old.get(name).copied(), new.get(name).copied()];
            if sides[0] == sides[1] {
                continue;
            }
            let path = dir.join(name);
            let [old, new] =
                sides.map(|side| side.filter(Entry::is_folder).map_or(self.empty_tree(), |entry| entry.id));
            self.diff_folders(&path, old, new, changes)?;
            let [old, new] = sides.map(|side| side.filter(|entry| !entry.is_folder()));
            if old != new {
                changes.push(EntryChange { path, old, new });
            }
        }
        Ok(())
    }

    /// A patch from one tree to another, for people to read. Of a binary file it gives only the name.
    pub fn patch(&self, old: Oid, new: Oid, paths: &[RepoPath]) -> Result<String> {
        self.patch_with(&[], old, new, paths)
    }

    /// A patch for someone who judges it: no attribute or NUL byte makes a file pass for binary.
    pub fn whole_patch(&self, old: Oid, new: Oid, paths: &[RepoPath]) -> Result<String> {
        self.patch_with(&["--text"], old, new, paths)
    }

    fn patch_with(&self, flags: &[&str], old: Oid, new: Oid, paths: &[RepoPath]) -> Result<String> {
        let git = self.git(["-c", "core.quotePath=false", "diff-tree", "-r", "-p", "-M"]).args(flags);
        let git = git.args(["--no-color", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"]);
        git.args([old.to_string(), new.to_string(), "--".into()]).args(paths.iter().map(RepoPath::to_path)).text()
    }
}
