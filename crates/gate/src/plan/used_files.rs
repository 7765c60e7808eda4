//! The files that one run of a test has used.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use tg_git::{Oid, Repo};
use tg_lang::is_test_file;
use tg_policy::harness::is_code;
use tg_policy::{RepoPath, hash_of};
use tg_run::Trace;

/// Every commit reads these, so they are stored apart from the rest of its trace.
#[derive(Serialize, Deserialize)]
pub(crate) struct UsedFiles {
    /// The hash of the pins of each note that held in that run.
    pub pins: BTreeMap<String, String>,
    pub files: BTreeSet<RepoPath>,
    /// A hash of what they held. Once one differs, it may load others.
    contents: Option<String>,
    pub is_whole: bool,
    #[serde(skip)]
    is_current: OnceLock<bool>,
}

fn contents(repo: &Repo, tree: Oid, files: &BTreeSet<RepoPath>) -> Option<String> {
    files.iter().map(|path| repo.file(tree, path).ok()).collect::<Option<Vec<_>>>().map(|entries| hash_of(&entries))
}

impl UsedFiles {
    pub fn new(repo: &Repo, tree: Oid, trace: &Trace, pins: BTreeMap<String, String>) -> Self {
        let files = trace.files.keys().cloned().collect();
        Self {
            pins,
            contents: contents(repo, tree, &files),
            files,
            is_whole: trace.is_whole,
            is_current: OnceLock::new(),
        }
    }

    /// Whether the files are in `base` as they were in the run. The first answer is kept.
    pub fn is_current(&self, repo: &Repo, base: Oid) -> bool {
        *self.is_current.get_or_init(|| self.contents.is_some() && contents(repo, base, &self.files) == self.contents)
    }

    /// Whether a new file could be loaded with these, from a folder that is listed, or in the place of a module.
    pub fn may_take_in(&self, new: &RepoPath) -> bool {
        let folder = new.parent();
        let is_beside = |used: &RepoPath| used.parent() == folder && used.extension() == new.extension();
        let is_hidden = |used: &RepoPath| {
            let stem = used.as_bytes().rsplit_once_str(".").map(|(stem, _)| stem);
            is_code(used) && (used.is_under(folder.as_bytes()) || stem == Some(folder.as_bytes()))
        };
        !is_test_file(new) && self.files.iter().any(|used| is_beside(used) || (is_code(new) && is_hidden(used)))
    }
}
