//! Derives a tree from another. Only the folders on the edited paths are made, so its size does not matter.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use gix::objs::tree::EntryKind;
use gix::objs::{Kind, Tree, WriteTo, compute_hash};
use tg_base::Context;

use super::objects::Folder;
use super::{Edit, Entry, Files, Mode, Oid, Repo};
use crate::error::{Error, Result};

/// A tree whose id is known, but which git has yet to store. Its id is enough to look up a result.
pub struct DraftTree {
    pub id: Oid,
    /// Each comes after those that it holds.
    folders: Vec<(Oid, Folder)>,
}

impl Repo {
    /// `tree` with these edits. An added path displaces a file or folder that is in its way.
    pub fn draft(&self, tree: Oid, edits: &[Edit]) -> Result<DraftTree> {
        let edits: Vec<_> = edits.iter().map(|(path, entry)| (path.as_bytes(), *entry)).collect();
        let mut folders = Vec::new();
        Ok(DraftTree { id: self.edit_folder(tree, &edits, &mut folders)?, folders })
    }

    /// Has git store all of a draft's folders, in one call.
    pub fn store(&self, draft: &DraftTree) -> Result<Oid> {
        if draft.folders.is_empty() {
            return Ok(draft.id);
        }
        let mut listing = Vec::new();
        for (_, folder) in &draft.folders {
            for (name, Entry { mode, id }) in folder {
                let kind = match mode {
                    Mode::Folder => "tree",
                    Mode::Submodule => "commit",
                    _ => "blob",
                };
                listing.extend([format!("{} {kind} {id}\t", mode.octal()).as_bytes(), name, b"\0"].concat());
            }
            listing.push(0);
        }
        let stored = self.git(["mktree", "-z", "--missing", "--batch"]).input(listing).oids()?;
        if !stored.iter().eq(draft.folders.iter().map(|(id, _)| id)) {
            return Err(Error::BadObject { kind: "tree", id: draft.id, fault: "was stored under another id".into() });
        }
        Ok(draft.id)
    }

    pub fn edit_tree(&self, tree: Oid, edits: &[Edit]) -> Result<Oid> {
        self.store(&self.draft(tree, edits)?)
    }

    /// A tree of just these files. It keeps names such as `git~1`, which an index would drop.
    pub fn tree_from(&self, files: &Files) -> Result<Oid> {
        let edits: Vec<Edit> = files.iter().map(|(path, entry)| (path.clone(), Some(*entry))).collect();
        self.edit_tree(self.empty_tree(), &edits)
    }

    fn edit_folder(&self, tree: Oid, edits: &[(&[u8], Option<Entry>)], made: &mut Vec<(Oid, Folder)>) -> Result<Oid> {
        let old = self.folder(tree)?;
        let mut new = (*old).clone();
        let mut nested: BTreeMap<&[u8], Vec<_>> = BTreeMap::new();
        for (path, entry) in edits {
            match (path.split_once_str("/"), entry) {
                (Some((name, rest)), _) => nested.entry(name).or_default().push((rest, *entry)),
                (None, Some(entry)) => drop(new.insert(path.to_vec(), *entry)),
                (None, None) if new.get(*path).is_some_and(Entry::is_folder) => {}
                (None, None) => drop(new.remove(*path)),
            }
        }
        for (name, edits) in nested {
            let before = new.get(name).filter(|entry| entry.is_folder()).map(|entry| entry.id);
            let id = self.edit_folder(before.unwrap_or(self.empty_tree()), &edits, made)?;
            if id != self.empty_tree() {
                new.insert(name.to_vec(), Entry { mode: Mode::Folder, id });
            } else if before.is_some() {
                new.remove(name);
            }
        }
        if new == *old {
            return Ok(tree);
        }
        let id = self.id_of(&new)?;
        made.push((id, new));
        Ok(id)
    }

    fn id_of(&self, folder: &Folder) -> Result<Oid> {
        let entry = |(name, entry): (&Vec<u8>, &Entry)| {
            let kind = match entry.mode {
                Mode::File => EntryKind::Blob,
                Mode::Executable => EntryKind::BlobExecutable,
                Mode::Symlink => EntryKind::Link,
                Mode::Submodule => EntryKind::Commit,
                Mode::Folder => EntryKind::Tree,
            };
            gix::objs::tree::Entry { mode: kind.into(), filename: name.as_slice().into(), oid: entry.id }
        };
        let mut tree = Tree { entries: folder.iter().map(entry).collect() };
        tree.entries.sort();
        let mut bytes = Vec::new();
        tree.write_to(&mut bytes).cannot("describe a tree")?;
        Ok(compute_hash(self.hash, Kind::Tree, &bytes).cannot("hash a tree")?)
    }
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository, sh};

    use super::*;

    #[test]
    fn one_tree_with_its_difference_from_another_is_that_other() {
        in_a_repository(|| {
            let states = [
                "true",
                "echo 1 >a; echo 2 >a.b; mkdir -p c/d; echo 3 >c/d/e",
                "mkdir a; echo 1 >a/b; echo 2 >a.b; chmod +x a.b; ln -s a c",
                "mkdir -p c/d; echo 4 >c/d/e; echo 5 >'c/new\nline'",
            ];
            let commits = states.map(|state| {
                sh(&format!("git rm -rq --ignore-unmatch .; {state}"));
                commit(&[])
            });
            let repo = Repo::discover().unwrap();
            let trees = commits.map(|commit| repo.named_tree(&commit).unwrap());
            for (old, new) in trees.iter().flat_map(|old| trees.map(|new| (*old, new))) {
                let edits: Vec<Edit> = repo.diff(old, new).unwrap().into_iter().map(|it| (it.path, it.new)).collect();
                assert_eq!(edits.len(), sh(&format!("git diff-tree -r {old} {new}")).lines().count());
                assert_eq!(repo.edit_tree(old, &edits).unwrap(), new);
            }
        });
    }
}
