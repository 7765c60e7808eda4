//! The user's index, and private ones that stand in for it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use bstr::ByteSlice;
use tempfile::TempDir;
use tg_base::{Context, env, files};
use tg_policy::RepoPath;

use super::command::split_nul;
use super::{Edit, Entry, Files, Git, Mode, Oid, Repo, parse_oid};
use crate::error::{Error, Result};

/// A private index must not wake the user's hooks or file monitor, nor leave shared index files.
const PRIVATE: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "core.ignoreStat=false",
];

pub struct Index<'r> {
    repo: &'r Repo,
    path: PathBuf,
    /// Holds a private index, and removes it in the end.
    private: Option<TempDir>,
}

#[derive(Default)]
pub struct Listing {
    pub files: Files,
    /// Left out of the work tree on purpose, as in a sparse checkout.
    pub skipped: BTreeSet<RepoPath>,
    /// Marked so that git does not look at the work tree's copy.
    assumed: BTreeSet<RepoPath>,
}

impl Repo {
    /// The index that is about to be committed. Under `commit -a` and `commit PATH` that is a
    /// temporary one, which git throws away if a hook refuses.
    pub fn index(&self) -> Index<'_> {
        let given = env::var("GIT_INDEX_FILE").filter(|_| !self.foreign);
        let path = given.map_or_else(|| self.git_dir.join("index"), |path| self.root.join(path));
        Index { repo: self, path, private: None }
    }

    /// The index that remains after a refused commit.
    pub fn lasting_index(&self) -> Index<'_> {
        let mut index = self.index();
        if index.is_temporary() {
            let partial =
                index.path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"next-index-"));
            index.path = if partial { self.git_dir.join("index") } else { index.path.with_extension("") };
        }
        index
    }

    /// Edits the user's index, also from a hook of `commit -a` or `commit PATH`.
    pub fn edit_index(&self, edits: &[Edit]) -> Result<()> {
        let current = self.index();
        if current.is_temporary() && !current.path.exists() {
            // The git that ran us was stopped. Writing its index anew would leave a stale lock.
            return self.lasting_index().update_keeping_marks(edits);
        }
        if !current.is_temporary() {
            return current.update_keeping_marks(edits);
        }
        // The git that runs us holds the lock and will write nothing once we refuse, so an edited copy
        // can take each index's place. A git that outlived us could bring the lock back for good.
        for index in [self.lasting_index(), current] {
            let copy = index.copy_in(index.path.parent().unwrap_or(&self.git_dir))?;
            copy.update_keeping_marks(edits)?;
            fs::rename(&copy.path, &index.path).cannot_at("replace", &index.path)?;
        }
        Ok(())
    }

    /// An empty private index.
    pub fn scratch_index(&self) -> Result<Index<'_>> {
        self.private_index(&std::env::temp_dir())
    }

    fn private_index(&self, parent: &Path) -> Result<Index<'_>> {
        let dir = TempDir::with_prefix_in("tracer-guard-", parent).cannot_at("create a folder in", parent)?;
        Ok(Index { repo: self, path: dir.path().join("index"), private: Some(dir) })
    }

    /// The tree that a commit would have now.
    pub fn staged_tree(&self) -> Result<Oid> {
        if let Some(tree) = super::cache_tree::root(self.index().path(), self.hash).filter(|id| self.has_tree(*id)) {
            return Ok(tree);
        }
        let base = self.tree_of(self.head)?;
        self.edit_tree(base, &self.staged_edits(base)?)
    }

    /// The work tree as a tree, with its untracked files but without the ignored ones. See also [`Repo::unread_in`].
    pub fn work_tree(&self) -> Result<Oid> {
        self.write_aside()?;
        let index = self.index().copy()?;
        let listing = index.list()?;
        let present = listing.skipped.iter().filter(|path| path.under(&self.root).symlink_metadata().is_ok());
        index.mark("--no-skip-worktree", present)?;
        index.mark("--no-assume-unchanged", listing.assumed.iter())?;
        // Of a folder that it cannot enter, git only warns.
        if index.git(["add", "--all", "--sparse"]).warnings().is_ok_and(|said| said.is_empty()) {
            return index.write_tree();
        }
        let is_denied = |path: &RepoPath| {
            let full = path.under(&self.root);
            let opened = full.symlink_metadata().and_then(|meta| meta.is_file().then(|| File::open(full)).transpose());
            opened.is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
        };
        let listed = |words: &[&str]| -> Result<BTreeSet<RepoPath>> {
            Ok(split_nul(&index.git(words).arg("-z").bytes()?).map(RepoPath::from).collect())
        };
        // A file whose size and times are as git last saw them need not be read.
        let edited = listed(&["diff-files", "--name-only"])?;
        let may_differ = |path: &RepoPath| edited.contains(path) || path.under(&self.root).symlink_metadata().is_err();
        let mut unread: Vec<RepoPath> = listing.files.into_keys().filter(may_differ).filter(is_denied).collect();
        index.update(&unread.iter().map(|path| (path.clone(), None)).collect::<Vec<_>>())?;
        index.git(["add", "--update", "--sparse"]).run()?;
        // A repository without a commit cannot be added either, nor a name that git refuses.
        index.git(["add", "--all", "--sparse", "--ignore-errors"]).optional()?;
        unread.extend(listed(&["ls-files", "--others", "--exclude-standard"])?.into_iter().filter(is_denied));
        let tree = index.write_tree()?;
        self.unread.lock().unwrap_or_else(PoisonError::into_inner).insert(tree, unread.into_iter().collect());
        Ok(tree)
    }

    /// If `tree` was made from the work tree: the files that it lacks because they could not be read.
    pub fn unread_in(&self, tree: Oid) -> BTreeSet<RepoPath> {
        self.unread.lock().unwrap_or_else(PoisonError::into_inner).get(&tree).cloned().unwrap_or_default()
    }

    /// What turns `tree` into the staged one.
    fn staged_edits(&self, tree: Oid) -> Result<Vec<Edit>> {
        // Without `-r`, a sparse index would list whole folders.
        let flags = ["--cached", "-r", "-z", "--no-renames", "--ita-invisible-in-index", "--ignore-submodules=none"];
        let listed = self.index().git(["diff-index"]).args(flags).arg(tree.to_string()).arg("--").bytes()?;
        let items: Vec<&[u8]> = split_nul(&listed).collect();
        let edit = |record: &[&[u8]]| {
            let unreadable = || Error::Unreadable(record.join(&b' ').as_bstr().to_string());
            let [fields, path] = record else { return Err(unreadable()) };
            let entry = match fields.fields().collect::<Vec<_>>().as_slice() {
                [.., b"U"] => return Err(Error::Unmerged),
                [.., b"D"] => None,
                [_, mode, _, id, _] => {
                    Some(Entry { mode: Mode::from_octal(mode).ok_or_else(unreadable)?, id: parse_oid(id)? })
                }
                _ => return Err(unreadable()),
            };
            Ok((RepoPath::from(*path), entry))
        };
        items.chunks(2).map(edit).collect()
    }
}

impl<'r> Index<'r> {
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn is_temporary(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "lock")
    }

    pub fn git<S: AsRef<std::ffi::OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Git {
        let settings = PRIVATE.iter().filter(|_| self.private.is_some()).flat_map(|setting| ["-c", setting]);
        self.repo.git(settings).env("GIT_INDEX_FILE", &self.path).args(args)
    }

    fn copy(&self) -> Result<Index<'r>> {
        self.copy_in(&std::env::temp_dir())
    }

    fn copy_in(&self, parent: &Path) -> Result<Index<'r>> {
        let copy = self.repo.private_index(parent)?;
        if let Some(meta) = files::stat(&self.path)? {
            // The copy must be writable, also where the original is not.
            let write = || {
                let mut file = File::create(&copy.path)?;
                std::io::copy(&mut File::open(&self.path)?, &mut file)?;
                // git compares an index's mtime with its entries' to find edits made in the same instant.
                file.set_modified(meta.modified()?)
            };
            write().cannot_at("copy", &self.path)?;
        }
        Ok(copy)
    }

    pub fn write_tree(&self) -> Result<Oid> {
        self.git(["write-tree", "--missing-ok"]).oid()
    }

    pub fn update(&self, edits: &[Edit]) -> Result<()> {
        let mut lines = Vec::new();
        // Removals go first, so that a file can take the place of a folder.
        let (removals, additions): (Vec<_>, Vec<_>) = edits.iter().partition(|(_, entry)| entry.is_none());
        for (path, entry) in removals.into_iter().chain(additions) {
            let (mode, id) = entry.map_or(("0", Oid::null(self.repo.hash)), |entry| (entry.mode.octal(), entry.id));
            lines.extend([format!("{mode} {id}\t").as_bytes(), path.as_bytes(), b"\0"].concat());
        }
        // git passes over a name that it finds unsafe, and says so only on standard error.
        let said = self.git(["update-index", "--add", "--replace", "-z", "--index-info"]).input(lines).warnings()?;
        match said.lines().find_map(|line| line.strip_prefix("Ignoring path ")) {
            Some(path) => Err(Error::UnsafeName(path.to_owned())),
            None => Ok(()),
        }
    }

    /// A new entry lacks the marks by which the user keeps local edits out of commits.
    fn update_keeping_marks(&self, edits: &[Edit]) -> Result<()> {
        let before = self.list()?;
        self.update(edits)?;
        let written = || edits.iter().filter(|(_, entry)| entry.is_some()).map(|(path, _)| path);
        self.mark("--skip-worktree", written().filter(|path| before.skipped.contains(path)))?;
        self.mark("--assume-unchanged", written().filter(|path| before.assumed.contains(path)))
    }

    pub fn list(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        for line in split_nul(&self.git(["ls-files", "--stage", "-v", "-z"]).bytes()?) {
            let unreadable = || Error::Unreadable(line.as_bstr().to_string());
            let (fields, path) = line.split_once_str("\t").ok_or_else(unreadable)?;
            let fields: Vec<&[u8]> = fields.fields().collect();
            let [[tag], mode, id, stage] = fields.as_slice() else { return Err(unreadable()) };
            let path = RepoPath::from(path);
            if tag.eq_ignore_ascii_case(&b's') {
                listing.skipped.insert(path.clone());
            }
            if tag.is_ascii_lowercase() {
                listing.assumed.insert(path.clone());
            }
            // In a conflict, stage 2 is this branch's version.
            if matches!(*stage, b"0" | b"2") {
                listing
                    .files
                    .insert(path, Entry { mode: Mode::from_octal(mode).ok_or_else(unreadable)?, id: parse_oid(id)? });
            }
        }
        Ok(listing)
    }

    /// Takes these files from the work tree, or drops them if they are gone.
    pub(crate) fn read_anew<'p>(&self, paths: impl Iterator<Item = &'p RepoPath>) -> Result<()> {
        let input: Vec<u8> = paths.flat_map(|path| [path.as_bytes(), b"\0"].concat()).collect();
        self.git(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).input(input).run()
    }

    fn mark<'p>(&self, flag: &str, paths: impl Iterator<Item = &'p RepoPath>) -> Result<()> {
        let input: Vec<u8> = paths.flat_map(|path| [path.as_bytes(), b"\0"].concat()).collect();
        if input.is_empty() { Ok(()) } else { self.git(["update-index", flag, "-z", "--stdin"]).input(input).run() }
    }

    /// The ignored files of the work tree. A folder that holds nothing else stands for its files.
    pub fn ignored_files(&self) -> Result<Vec<RepoPath>> {
        let listed =
            self.git(["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"]).bytes()?;
        Ok(split_nul(&listed).map(|path| RepoPath::from(path.strip_suffix(b"/").unwrap_or(path))).collect())
    }

    /// The files at or below `paths` in `dir` that are neither in this index nor ignored.
    pub fn unignored(&self, dir: &Path, paths: &[RepoPath]) -> Result<Vec<RepoPath>> {
        const PATHS_PER_COMMAND: usize = 200;
        let mut found = Vec::new();
        for paths in paths.chunks(PATHS_PER_COMMAND) {
            let git = self.git(["ls-files", "--others", "--exclude-standard", "-z", "--"]).work_tree(dir);
            let listed = git.args(paths.iter().map(RepoPath::to_path)).bytes()?;
            found.extend(split_nul(&listed).map(|path| RepoPath::from(path.strip_suffix(b"/").unwrap_or(path))));
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository, sh};

    use super::*;

    #[test]
    fn the_staged_tree_is_git_s_own_and_the_work_tree_hides_no_edit() {
        in_a_repository(|| {
            commit(&[("assumed", "1"), ("skipped", "1"), ("dir/gone", "1")]);
            sh("git update-index --assume-unchanged assumed; git update-index --skip-worktree skipped; git rm -rq dir");
            sh("echo 2 | tee assumed skipped staged >intended; git add staged; git add -N intended");
            let repo = Repo::discover().unwrap();
            let staged = repo.staged_tree().unwrap();
            assert_eq!(staged.to_string(), sh("git write-tree"));
            let unstaged = repo.diff(staged, repo.work_tree().unwrap()).unwrap();
            assert_eq!(
                unstaged.iter().map(|it| it.path.lossy()).collect::<Vec<_>>(),
                ["assumed", "intended", "skipped"]
            );
        });
    }
}
