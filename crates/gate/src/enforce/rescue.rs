//! Replaces files in the index and the work tree, and first saves what was there.
//!
//! A rescue is three commits under `refs/tracer-guard/rescue/<n>`, each with only the paths
//! concerned: the ref itself holds the work tree's bytes, `~1` the index before, `~2` the index after.
//! Where some of `~1` was only intended to be added, `~3` holds those entries.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tg_git::{Content, Edit, Entry, Files, Mode, Oid, Repo};
use tg_policy::RepoPath;

use crate::enforce::attempts;
use crate::error::{Error, Result};

const REFS: &str = "refs/tracer-guard/rescue/";

type OnDisk = BTreeMap<RepoPath, Option<Content>>;

/// What each path is to become; `None` removes it.
#[derive(Default)]
pub struct Swap {
    pub index: BTreeMap<RepoPath, Option<Entry>>,
    pub work: BTreeMap<RepoPath, Option<Content>>,
    /// The paths of `index` that are to be only intended, as by `git add -N`.
    intended: BTreeSet<RepoPath>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Swapped {
    pub files: Vec<RepoPath>,
    /// Where the replaced versions are. `None` if nothing was worth saving.
    pub rescue: Option<u32>,
}

#[derive(Debug, Serialize)]
pub struct Rescue {
    pub number: u32,
    #[serde(rename = "ref")]
    pub reference: String,
    pub time: String,
    pub summary: String,
    pub files: Vec<RepoPath>,
    /// The index after the swap, the index before it, and the work tree before it.
    #[serde(skip)]
    trees: [Oid; 3],
    #[serde(skip)]
    intended: Files,
}

impl Swap {
    /// Drops what is already as it should be, and adds the removal of whatever is in the way.
    fn settle(&mut self, repo: &Repo, index: &Files) -> Result<()> {
        let intended = repo.intended(index, self.index.keys())?;
        self.index.retain(|path, target| {
            index.get(path) != target.as_ref() || intended.contains(path) != self.intended.contains(path)
        });
        for path in
            self.index.iter().filter(|(_, target)| target.is_some()).map(|(path, _)| path.clone()).collect::<Vec<_>>()
        {
            let below = index
                .range(path.join(b"")..)
                .map(|(below, _)| below)
                .take_while(|below| below.is_under(path.as_bytes()));
            for obstacle in path.ancestors().filter(|above| index.contains_key(above)).chain(below.cloned()) {
                self.index.insert(obstacle, None);
            }
        }
        for (path, target) in std::mem::take(&mut self.work) {
            if repo.read_work(&path)? != target {
                if target.is_some() {
                    self.work.extend(repo.obstacles(&path)?.into_iter().map(|obstacle| (obstacle, None)));
                }
                self.work.insert(path, target);
            }
        }
        Ok(())
    }

    fn paths(&self) -> BTreeSet<RepoPath> {
        self.index.keys().chain(self.work.keys()).cloned().collect()
    }

    /// The ref is written before anything else changes, and each file changes in one step, so a
    /// kill at any point loses nothing. Versions that `expendable` holds need no saving.
    pub fn apply(mut self, repo: &Repo, summary: &str, expendable: Option<&Files>) -> Result<Swapped> {
        let index = repo.lasting_index().list()?.files;
        let all_edits: Vec<Edit> = self.index.clone().into_iter().collect();
        self.settle(repo, &index)?;
        let paths = self.paths();
        if paths.is_empty() {
            return Ok(Swapped::default());
        }
        let worth_saving = expendable.map_or(Ok(true), |known| differs(repo, &paths, &index, known))?;
        let read = |path: &RepoPath| Ok((path.clone(), repo.read_work(path)?));
        let mut on_disk: OnDisk = paths.iter().map(read).collect::<Result<_>>()?;
        for entry in self.index.values().chain(all_edits.iter().map(|(_, entry)| entry)).flatten() {
            repo.adopt(*entry)?;
        }
        let own = &repo.itself();
        let mut rescue = worth_saving.then(|| self.save(own, &index, &on_disk, summary)).transpose()?;
        let mut write = || {
            let removals_first = self
                .work
                .iter()
                .filter(|(_, new)| new.is_none())
                .chain(self.work.iter().filter(|(_, new)| new.is_some()));
            for (path, content) in removals_first {
                let displaced = repo.displace(path, content.as_ref())?;
                // Someone has saved the file since it was read.
                if displaced.content.is_some() && on_disk.get(path) != Some(&displaced.content) {
                    on_disk.insert(path.clone(), displaced.content.clone());
                    rescue = Some(self.save(own, &index, &on_disk, summary)?);
                }
                displaced.discard()?;
            }
            self.write_index(own, &all_edits)
        };
        match (write(), rescue) {
            (Ok(()), _) => Ok(Swapped { files: paths.into_iter().collect(), rescue }),
            (Err(cause), Some(rescue)) => Err(Error::Unfinished { rescue, cause: Box::new(cause) }),
            (Err(cause), None) => Err(cause),
        }
    }

    fn write_index(&self, repo: &Repo, edits: &[Edit]) -> Result<()> {
        let mut edits = edits.to_vec();
        // A path that changes only in the work tree may differ in git's temporary index too.
        edits.retain(|(path, _)| self.work.contains_key(path) && !self.index.contains_key(path));
        edits.extend(self.index.clone());
        for (_, entry) in edits.iter_mut().filter(|(path, _)| self.intended.contains(path)) {
            *entry = None;
        }
        if edits.is_empty() {
            return Ok(());
        }
        repo.edit_index(&edits)?;
        Ok(repo.intend(edits.iter().map(|(path, _)| path).filter(|path| self.intended.contains(path)))?)
    }

    fn save(&self, repo: &Repo, index: &Files, on_disk: &OnDisk, summary: &str) -> Result<u32> {
        let mut trees = [Files::new(), Files::new(), Files::new()];
        for (path, content) in on_disk {
            let before = index.get(path).copied();
            let work = content.as_ref().map(|content| {
                // Storing costs a process, and most files are as they were staged.
                let stored = before.map(|entry| entry.id).filter(|id| repo.is_blob_of(*id, &content.bytes));
                Ok::<_, Error>(Entry {
                    mode: content.mode,
                    id: stored.map_or_else(|| repo.write_blob(&content.bytes), Ok)?,
                })
            });
            let versions = [self.index.get(path).copied().unwrap_or(before), before, work.transpose()?];
            for (tree, version) in trees.iter_mut().zip(versions) {
                tree.extend(version.map(|entry| (path.clone(), entry)));
            }
        }
        let mut commit = None;
        let intended = repo.intended(index, self.index.keys())?;
        let mut marked = trees[1].clone();
        marked.retain(|path, _| intended.contains(path));
        let marks = (!marked.is_empty()).then_some((&marked, "only intended to be added"));
        for (files, message) in
            marks.into_iter().chain(trees.iter().zip(["the index afterwards", "the index before", summary]))
        {
            commit = Some(repo.commit(repo.tree_from(files)?, commit, message)?);
        }
        let mut number = numbered(repo)?.keys().max().map_or(1, |last| last.saturating_add(1));
        while let Some(commit) = commit
            && !repo.create_ref(&format!("{REFS}{number}"), commit)?
        {
            number = number.checked_add(1).ok_or(Error::NoRescueNumber)?;
        }
        Ok(number)
    }
}

/// Whether the index or the work tree has anything at `paths` that `known` does not hold.
fn differs(repo: &Repo, paths: &BTreeSet<RepoPath>, index: &Files, known: &Files) -> Result<bool> {
    for path in paths {
        if index.get(path) != known.get(path) {
            return Ok(true);
        }
        // A file that is missing, as from a sparse checkout, has no bytes to save.
        let Some(found) = repo.read_work(path)? else { continue };
        let entry = known.get(path).filter(|entry| entry.mode != Mode::Submodule);
        if Some(found) != entry.map(|entry| repo.checkout_content(path, *entry)).transpose()? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn numbered(repo: &Repo) -> Result<BTreeMap<u32, Oid>> {
    Ok(repo
        .refs(REFS)?
        .into_iter()
        .filter_map(|(name, id)| Some((name.strip_prefix(REFS)?.parse().ok()?, id)))
        .collect())
}

pub fn list(repo: &Repo) -> Result<Vec<Rescue>> {
    numbered(repo)?.into_iter().map(|(number, commit)| Rescue::load(repo, number, commit)).collect()
}

impl Rescue {
    pub fn find(repo: &Repo, number: u32) -> Result<Self> {
        Self::load(repo, number, *numbered(repo)?.get(&number).ok_or(Error::UnknownRescue(number))?)
    }

    fn load(repo: &Repo, number: u32, commit: Oid) -> Result<Self> {
        let tree = |steps: u8| repo.named_tree(&format!("{commit}~{steps}"));
        let trees = [tree(2)?, tree(1)?, tree(0)?];
        let mut files = BTreeSet::new();
        for tree in trees {
            files.extend(repo.files_under(tree, &RepoPath::default())?.into_keys());
        }
        let marks = repo.find_tree(&format!("{commit}~3"))?.unwrap_or(repo.empty_tree());
        let intended = repo.files_under(marks, &RepoPath::default())?;
        let (time, summary) = repo.time_and_subject(commit)?;
        Ok(Self {
            number,
            reference: format!("{REFS}{number}"),
            time,
            summary,
            files: files.into_iter().collect(),
            trees,
            intended,
        })
    }

    /// What had been staged, and what the work tree had on top of that.
    pub fn patches(&self, repo: &Repo) -> Result<(String, String)> {
        let [after, staged, work] = self.trees;
        let unstaged: Vec<Edit> = self.intended.keys().map(|path| (path.clone(), None)).collect();
        let staged = repo.edit_tree(staged, &unstaged)?;
        Ok((repo.patch(after, staged, &[])?, repo.patch(staged, work, &[])?))
    }

    /// Puts the saved versions back. Edits made since go to a new rescue first.
    pub fn apply(&self, repo: &Repo) -> Result<Swapped> {
        let _lock = attempts::lock(repo)?;
        let [after, staged, work] = self.trees;
        let mut swap = Swap::default();
        swap.index.extend(repo.diff(after, staged)?.into_iter().map(|change| (change.path, change.new)));
        swap.index.extend(self.intended.iter().map(|(path, entry)| (path.clone(), Some(*entry))));
        swap.intended.extend(self.intended.keys().cloned());
        for path in &self.files {
            let content = repo
                .file(work, path)?
                .map(|entry| Ok::<_, Error>(Content { mode: entry.mode, bytes: repo.blob(entry.id)? }));
            swap.work.insert(path.clone(), content.transpose()?);
        }
        let known = repo.files_under(after, &RepoPath::default())?;
        swap.apply(repo, &format!("replaced by rescue {}", self.number), Some(&known))
    }
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository, sh};

    use super::*;
    use crate::samples::repo;

    /// Makes `path` a file that says "new", in the index and the work tree.
    fn replace(path: &str, expendable: Option<&Files>) -> Swapped {
        let (repo, mut swap) = (repo(), Swap::default());
        swap.index.insert(path.into(), Some(Entry { mode: Mode::File, id: repo.write_blob(b"new").unwrap() }));
        swap.work.insert(path.into(), Some(Content::text("new")));
        swap.apply(&repo, "a test", expendable).unwrap()
    }

    #[test]
    fn what_was_in_the_way_comes_back_staged_and_unstaged() {
        in_a_repository(|| {
            commit(&[("folder/a", "1"), ("folder.txt", "1"), ("file", "1")]);
            sh("echo staged | tee folder/a >file; git add -A; echo unstaged | tee -a folder/a folder/b >>file");
            let state = || sh("git status --short; git diff; git diff --cached; cat folder/b");
            let before = state();
            for path in ["folder", "file/inside"] {
                let number = replace(path, None).rescue.unwrap();
                assert_eq!(sh(&format!("cat {path} folder.txt; git show :{path}")), "new1new");
                assert_eq!(Rescue::find(&repo(), number).unwrap().apply(&repo()).unwrap().rescue, None);
                assert_eq!(state(), before);
            }
        });
    }

    #[test]
    fn only_what_is_known_or_already_right_needs_no_rescue() {
        in_a_repository(|| {
            commit(&[("x", "old")]);
            let known = repo().index().list().unwrap().files;
            for (edit, rescue) in
                [("true", None), ("rm x", None), ("echo >>x", Some(1)), ("echo >>x; git add x; printf old >x", Some(2))]
            {
                sh(&format!("git reset -q --hard; {edit}"));
                assert_eq!(replace("x", Some(&known)).rescue, rescue, "{edit}");
            }
            assert!(replace("x", None).files.is_empty());
        });
    }
}
