//! Finds a repository, and the places in it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use bstr::ByteSlice;
use tg_base::files::Real;
use tg_base::{Context, env};
use tg_policy::RepoPath;

use super::aside::Aside;
use super::command::{Git, require_version};
use super::{Oid, objects, parse_oid};
use crate::error::{Error, Result};

pub struct Repo {
    /// The work tree's top; in a bare repository, the git folder.
    pub root: PathBuf,
    /// This work tree's git folder.
    pub git_dir: PathBuf,
    /// The git folder that all work trees share.
    pub common_dir: PathBuf,
    pub bare: bool,
    /// HEAD's commit when the repository was opened.
    pub(crate) head: Option<Oid>,
    pub(crate) hash: gix::hash::Kind,
    /// Whether git's variables in our environment are about another repository.
    pub(crate) foreign: bool,
    pub(crate) objects: objects::Store,
    /// Where new objects go, once they are kept out of the repository.
    pub(crate) aside: OnceLock<Aside>,
    /// For each tree that was made from the work tree, the files that could not be read.
    pub(crate) unread: Mutex<BTreeMap<Oid, BTreeSet<RepoPath>>>,
    pub(crate) renames: crate::renames::Known,
}

impl Repo {
    /// The repository of the current folder, or of the git command that runs us as a hook.
    pub fn discover() -> Result<Self> {
        Self::open(&std::env::current_dir().cannot("find the current folder")?, false)
    }

    /// As [`Repo::discover`], for a hook that git has started on a commit. In the most common layout this spares
    /// a call of git, which is a good part of what a commit costs.
    pub fn of_commit_hook() -> Result<Self> {
        Self::plain().map_or_else(Self::discover, Ok)
    }

    /// git runs a hook in the work tree's top, and sets `GIT_DIR` unless the repository is `.git` there.
    fn plain() -> Option<Self> {
        let elsewhere = ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_REFERENCE_BACKEND"];
        let root = std::env::current_dir().ok()?;
        let git_dir = root.join(".git");
        let is_plain = cfg!(unix)
            && env::var("GIT_INDEX_FILE").is_some()
            && elsewhere.iter().all(|name| env::var(name).is_none())
            && git_dir.symlink_metadata().ok()?.is_dir()
            && !git_dir.join("commondir").exists();
        let read = |name: &str| std::fs::read_to_string(git_dir.join(name)).ok();
        // A branch's own file outranks a packed ref. Any other state of HEAD is for git to read.
        let branch = is_plain.then(|| read("HEAD"))??;
        let head = parse_oid(read(branch.strip_prefix("ref: ")?.trim_end())?.as_bytes()).ok()?;
        Some(Self {
            objects: objects::Store::new(git_dir.join("objects"), head.kind()),
            common_dir: git_dir.clone(),
            git_dir,
            root,
            bare: false,
            head: Some(head),
            hash: head.kind(),
            foreign: false,
            aside: OnceLock::new(),
            unread: Mutex::default(),
            renames: Mutex::default(),
        })
    }

    /// The repository at `dir`, whatever git's variables say.
    pub fn at(dir: &Path) -> Result<Self> {
        Self::open(dir, true)
    }

    /// As [`Repo::at`], but a folder outside any repository is no error.
    pub fn find(dir: &Path) -> Result<Option<Self>> {
        let dir = dir
            .ancestors()
            .find(|dir| dir.is_dir())
            .filter(|dir| dir.ancestors().any(|above| above.join(".git").exists()));
        dir.map(Self::at).transpose()
    }

    fn open(dir: &Path, foreign: bool) -> Result<Self> {
        let ask = |questions: &[&str]| {
            Git::new(dir, foreign).args(["rev-parse", "--path-format=absolute"]).args(questions).output()
        };
        let mut places = [&["--git-dir"][..], &["--git-common-dir"], &["--git-path", "objects"], &["--show-toplevel"]];
        let others = ["--show-object-format", "--verify", "--quiet", "HEAD"];
        let mut answer = ask(&[&places.concat(), &others[..]].concat())?;
        let bare = answer.status.code() == Some(128);
        if bare {
            places[3] = &["--git-dir"];
            answer = ask(&[&places.concat(), &others[..]].concat())?;
        }
        let mut lines: Vec<&[u8]> = without_newline(&answer.stdout).split_str("\n").collect();
        let head = answer.status.success().then(|| lines.pop()).flatten();
        let (Some(0 | 1), Some(format)) = (answer.status.code(), lines.pop()) else {
            return Err(not_a_repository(dir, &answer.stderr));
        };
        let path = |line: &[u8]| line.to_path_lossy().into_owned();
        let [git_dir, common_dir, objects, root] = if let Ok(lines) = <[&[u8]; 4]>::try_from(lines) {
            lines.map(|line| Ok(path(line)))
        } else {
            // An old git echoes the flags that it lacks. Otherwise a path holds a newline, and is asked for alone.
            require_version()?;
            places.map(|place| ask(place).map(|answer| path(without_newline(&answer.stdout))))
        };
        let hash = if format == b"sha256" { gix::hash::Kind::Sha256 } else { gix::hash::Kind::Sha1 };
        Ok(Self {
            root: root?,
            git_dir: git_dir?,
            common_dir: common_dir?,
            bare,
            head: head.map(parse_oid).transpose()?,
            hash,
            foreign,
            objects: objects::Store::new(objects?, hash),
            aside: OnceLock::new(),
            unread: Mutex::default(),
            renames: Mutex::default(),
        })
    }

    /// A git command in this repository.
    pub fn git<S: AsRef<std::ffi::OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Git {
        let mut git = Git::new(&self.root, self.foreign).env("GIT_DIR", &self.git_dir);
        if let Some(aside) = self.aside.get() {
            git = git.env("GIT_OBJECT_DIRECTORY", &aside.store.dir);
        }
        if self.bare { git } else { git.env("GIT_WORK_TREE", &self.root) }.args(args)
    }

    pub fn head(&self) -> Option<Oid> {
        self.head
    }

    pub fn require_head(&self) -> Result<Oid> {
        self.head.ok_or(Error::NoCommit)
    }

    pub fn require_work_tree(self) -> Result<Self> {
        if self.bare { Err(Error::NoWorkTree) } else { Ok(self) }
    }

    /// Our own files that belong to this work tree.
    pub fn state_dir(&self) -> PathBuf {
        self.git_dir.join("tracer-guard")
    }

    /// Our own files that all work trees of the clone share.
    pub fn shared_state_dir(&self) -> PathBuf {
        self.common_dir.join("tracer-guard")
    }

    /// A path as typed in `from`, relative to the root; `None` if it is outside the repository.
    pub fn relative(&self, from: &Path, typed: &Path) -> Option<RepoPath> {
        let mut full = PathBuf::new();
        for part in from.join(typed).components() {
            match part {
                Component::ParentDir => drop(full.pop()),
                part => full.push(part),
            }
        }
        let inside = full.strip_prefix(&self.root).ok().or_else(|| {
            // The root may have been reached through a link, as /tmp is on macOS.
            let root = full.ancestors().find(|dir| dir.real().is_ok_and(|real| real == self.root))?;
            full.strip_prefix(root).ok()
        })?;
        Some(inside.iter().fold(RepoPath::default(), |path, name| path.join(name.as_encoded_bytes())))
    }

    /// As [`Repo::relative`], for an argument of a command.
    pub fn argument_path(&self, typed: &Path) -> Result<RepoPath> {
        self.relative(&std::env::current_dir().cannot("find the current folder")?, typed)
            .ok_or_else(|| Error::Outside { typed: typed.to_owned(), root: self.root.clone() })
    }
}

fn without_newline(answer: &[u8]) -> &[u8] {
    answer.strip_suffix(b"\n").unwrap_or(answer)
}

fn not_a_repository(dir: &Path, stderr: &[u8]) -> Error {
    if stderr.contains_str("not a git repository") {
        Error::NoRepository(dir.to_owned())
    } else {
        Error::CannotOpen(stderr.to_str_lossy().trim().to_owned())
    }
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{in_a_repository, sh};

    use super::*;

    #[test]
    fn a_typed_path_is_inside_also_through_a_link_to_the_root() {
        in_a_repository(|| {
            sh("ln -s repo ../link");
            let repo = Repo::discover().unwrap();
            let inside = |typed: &str| repo.relative(&repo.root.join("a"), typed.as_ref()).map(|path| path.lossy());
            let found = ["./b/../c", "..", "../../link/c", "../../other/c"].map(inside);
            assert_eq!(found.each_ref().map(Option::as_deref), [Some("a/c"), Some(""), Some("c"), None]);
        });
    }
}
