//! A part of the work tree, which can be read without a look at every file.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use tg_base::{files, parallel};
use tg_policy::RepoPath;

use super::command::split_nul;
use super::{Edit, Oid, Repo};
use crate::error::Result;

/// Nobody commits these. Where git has none of their files, they are not entered.
const INSTALLED: [&[u8]; 5] = [b".git", b".venv", b"__pycache__", b"node_modules", b"target"];

#[derive(Default)]
pub struct Region {
    /// Files, and folders with all below them.
    whole: BTreeSet<RepoPath>,
    /// Folders with only the files that lie directly in them.
    flat: BTreeSet<RepoPath>,
}

impl Region {
    /// With the files of every folder above it.
    pub fn add(&mut self, path: &RepoPath) {
        self.add_files_in(&path.parent());
        if !self.whole.iter().any(|dir| path.is_under(dir.as_bytes())) {
            self.whole.retain(|other| !other.is_under(path.as_bytes()));
            self.whole.insert(path.clone());
        }
    }

    /// And those of every folder above it.
    pub fn add_files_in(&mut self, dir: &RepoPath) {
        self.flat.extend(dir.ancestors().chain([dir.clone(), RepoPath::default()]));
    }

    pub fn has(&self, path: &RepoPath) -> bool {
        self.flat.contains(&path.parent()) || self.whole.iter().any(|dir| path.is_under(dir.as_bytes()))
    }

    pub fn is_everything(&self) -> bool {
        self.whole.iter().any(RepoPath::is_root)
    }

    fn outer_flat(&self) -> impl Iterator<Item = &RepoPath> {
        self.flat.iter().filter(|dir| !self.whole.iter().any(|whole| dir.is_under(whole.as_bytes())))
    }
}

impl Repo {
    /// The staged tree, with the region as the work tree has it.
    pub fn work_tree_within(&self, region: &Region) -> Result<Oid> {
        self.write_aside()?;
        let staged = self.staged_tree()?;
        let doubted = self.doubted_within(region, staged)?;
        if doubted.is_empty() {
            return Ok(staged);
        }
        let before = doubted.iter().map(|path| Ok((path.clone(), self.file(staged, path)?)));
        let (before, index) = (before.collect::<Result<Vec<Edit>>>()?, self.scratch_index()?);
        index.update(&before)?;
        index.read_anew(doubted.iter())?;
        let now = index.list()?.files;
        self.edit_tree(
            staged,
            &doubted.into_iter().map(|path| (path.clone(), now.get(&path).copied())).collect::<Vec<_>>(),
        )
    }

    /// The files of the region that may differ from the staged ones.
    fn doubted_within(&self, region: &Region, staged: Oid) -> Result<BTreeSet<RepoPath>> {
        let literal = |path: &RepoPath| [b":(literal)", path.as_bytes()].concat();
        let is_apart = |path: &&RepoPath| path.under(&self.root).is_dir() || !region.flat.contains(&path.parent());
        let mut tracked: Vec<Vec<u8>> = region.whole.iter().filter(is_apart).map(literal).collect();
        // With a glob, git would walk every folder in search of new files.
        let mut new = tracked.clone();
        for dir in region.outer_flat() {
            let escape = |dir: Vec<u8>, sign: &&str| dir.replace(sign, format!("\\{sign}"));
            let escaped = ["\\", "*", "?", "["].iter().fold(dir.as_bytes().to_vec(), escape);
            tracked.push([b":(glob)", RepoPath::from(&escaped[..]).join(b"*").as_bytes()].concat());
            let entries = dir.under(&self.root).read_dir().into_iter().flatten().flatten();
            for entry in entries.filter(|entry| !entry.file_type().is_ok_and(|kind| kind.is_dir())) {
                let path = dir.join(entry.file_name().as_encoded_bytes());
                new.extend(self.file(staged, &path)?.is_none().then(|| literal(&path)));
            }
        }
        // Not `ls-files --modified`, which looks at every file before it applies the paths.
        let questions: [(&[&str], _); 3] = [
            (&["ls-files", "-v", "--cached"], &tracked),
            (&["diff-files", "--name-only", "--ignore-submodules=dirty"], &tracked),
            (&["ls-files", "--others", "--exclude-standard"], &new),
        ];
        let answers = parallel::map(&questions, |(words, specs)| {
            let git = self.git(*words).args(["-z", "--"]).env("GIT_LITERAL_PATHSPECS", "0");
            if specs.is_empty() {
                return Ok(Vec::new());
            }
            git.args(specs.iter().map(|spec| spec.to_path_lossy().into_owned())).bytes()
        });
        let answers = answers.into_iter().collect::<Result<Vec<_>>>()?;
        let mut doubted: BTreeSet<_> = answers[1..].iter().flat_map(|it| split_nul(it)).map(RepoPath::from).collect();
        for line in split_nul(&answers[0]).filter(|line| !line.starts_with(b"H ")) {
            let path = RepoPath::from(line.get(2..).unwrap_or_default());
            // What a sparse checkout leaves out is not deleted.
            if !line[..1].eq_ignore_ascii_case(b"s") || path.under(&self.root).symlink_metadata().is_ok() {
                doubted.insert(path);
            }
        }
        Ok(doubted)
    }

    /// Whether a file in the region was written, made or removed at or after `time`, on the scale of
    /// [`files::changed_at`]. `tree` is how it was then.
    pub fn has_changed_since(&self, region: &Region, tree: Oid, time: i128) -> bool {
        let is_recent = |meta: &std::fs::Metadata| files::changed_at(meta) >= time;
        let mut pending: Vec<(RepoPath, bool)> = region.outer_flat().map(|dir| (dir.clone(), false)).collect();
        pending.extend(region.whole.iter().map(|path| (path.clone(), true)));
        while let Some((dir, is_whole)) = pending.pop() {
            let full = dir.under(&self.root);
            if full.symlink_metadata().is_ok_and(|meta| is_recent(&meta)) {
                return true;
            }
            for entry in full.read_dir().into_iter().flatten().flatten() {
                let path = dir.join(entry.file_name().as_encoded_bytes());
                let is_installed =
                    || INSTALLED.contains(&path.name()) && self.entry(tree, &path).is_ok_and(|it| it.is_none());
                match entry.metadata() {
                    Ok(meta) if meta.is_dir() => pending.extend((is_whole && !is_installed()).then_some((path, true))),
                    Ok(meta) if !is_recent(&meta) => {}
                    _ => return true,
                }
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository, sh};

    use super::*;

    #[test]
    fn a_region_is_read_as_the_whole_work_tree_would_be() {
        in_a_repository(|| {
            let names = ["top", "[a]/flat", "[a]/b/edited", "[a]/b/gone", "[a]/b/assumed", "[a]/c/far", "a/far"];
            commit(&names.map(|name| (name, "old")));
            sh("git update-index --assume-unchanged '[a]/b/assumed'; mkdir '[a]/b/new'; echo >'[a]/b/new/file'");
            sh("touch added '[a]/added'");
            sh(&format!("for f in '{}'; do echo new >\"$f\"; done; rm '[a]/b/gone'", names.join("' '")));
            let (repo, mut region) = (Repo::discover().unwrap(), Region::default());
            region.add(&"[a]/b".into());
            let unread = repo.diff(repo.work_tree_within(&region).unwrap(), repo.work_tree().unwrap()).unwrap();
            assert_eq!(unread.iter().map(|it| it.path.lossy()).collect::<Vec<_>>(), ["[a]/c/far", "a/far"]);
        });
    }
}
