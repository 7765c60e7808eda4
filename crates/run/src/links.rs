//! Which ignored files and folders a snapshot gets, and from which work tree.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tg_base::files::Real;
use tg_git::{Entry, Mode, Oid, Repo};
use tg_lang::{package_locks, package_manifests};
use tg_policy::{Globs, RepoPath};

#[derive(Clone, Copy)]
pub struct Links<'a> {
    repo: &'a Repo,
    tree: Oid,
    /// The `link` setting. A bare name stands for any depth.
    globs: &'a Globs,
    also: &'a BTreeSet<RepoPath>,
}

pub struct Link {
    pub path: RepoPath,
    /// The work tree that has it.
    pub from: PathBuf,
}

impl<'a> Links<'a> {
    pub fn new(repo: &'a Repo, tree: Oid, globs: &'a Globs, also: &'a BTreeSet<RepoPath>) -> Self {
        Self { repo, tree, globs, also }
    }

    pub fn of_submodule<'s>(&self, repo: &'s Repo, tree: Oid) -> Links<'s>
    where
        'a: 's,
    {
        static NONE: BTreeSet<RepoPath> = BTreeSet::new();
        Links { repo, tree, globs: self.globs, also: &NONE }
    }

    /// Those that start in the tree's folder `dir`, where the tree has nothing in their way.
    pub fn starting_in(&self, dir: &RepoPath, in_tree: impl Fn(&[u8]) -> Option<Entry>) -> Vec<Link> {
        let mut paths = Vec::new();
        for pattern in self.globs.patterns().iter().filter(|_| !self.repo.bare) {
            let names: Vec<&str> = pattern.text().trim_end_matches("/**").split('/').collect();
            // `dir` may stand for any leading part of the pattern.
            for start in 0..names.len() {
                let path = dir.join(names[start..].join("/").as_bytes());
                let is_free = in_tree(names[start].as_bytes())
                    .is_none_or(|entry| entry.mode == Mode::Symlink && self.leaves_the_tree(&path));
                paths.extend((is_free && (!pattern.text().contains('/') || pattern.matches(&path))).then_some(path));
            }
        }
        // A library may ignore its lock. Without that, cargo would choose versions that have not been downloaded.
        let lacks_its_lock = !self.repo.bare && in_tree(b"Cargo.toml").is_some() && in_tree(b"Cargo.lock").is_none();
        paths.extend(lacks_its_lock.then(|| dir.join(b"Cargo.lock")).filter(|lock| !paths.contains(lock)));
        let depth = dir.components().count();
        let starts_here = |path: &&RepoPath| {
            path.is_under(dir.as_bytes()) && path.components().nth(depth).is_some_and(|name| in_tree(name).is_none())
        };
        paths.extend(self.also.iter().filter(starts_here).cloned());
        paths.into_iter().filter_map(|path| Some(Link { from: self.work_tree_with(&path)?, path })).collect()
    }

    /// git takes a `node_modules` that is itself a link for a file, and does not ignore it as it would a folder.
    fn leaves_the_tree(&self, link: &RepoPath) -> bool {
        let Ok(target) = link.under(&self.repo.root).real() else { return false };
        let inside = self.repo.relative(&self.repo.root, &target);
        inside.is_none_or(|path| self.repo.entry(self.tree, &path).is_ok_and(|entry| entry.is_none()))
    }

    /// A fresh linked work tree has no packages. The main one's serve, if they were installed from the same lists.
    /// The lock files on disk decide, or without any the manifests, so that a candidate and its base get the same.
    fn work_tree_with(&self, path: &RepoPath) -> Option<PathBuf> {
        if path.under(&self.repo.root).exists() {
            return Some(self.repo.root.clone());
        }
        let main = self.repo.main_root().filter(|main| path.under(main).exists())?;
        let lists = [package_locks().collect::<Vec<_>>(), package_manifests().collect()].into_iter().map(|names| {
            let folders = path.ancestors().chain([RepoPath::default()]);
            let paths = folders.flat_map(|dir| names.iter().map(move |name| dir.join(name.as_bytes())));
            let versions = paths.map(|list| [&self.repo.root, &main].map(|root| std::fs::read(list.under(root)).ok()));
            versions.filter(|[ours, _]| ours.is_some()).collect::<Vec<_>>()
        });
        let deciding = lists.into_iter().find(|versions| !versions.is_empty()).unwrap_or_default();
        deciding.iter().all(|[ours, theirs]| ours == theirs).then_some(main)
    }
}
