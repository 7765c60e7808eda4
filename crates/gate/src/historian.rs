//! What the gate asks about a fix in history.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tg_git::{Edit, Files, Oid, Repo};
use tg_policy::{CaseName, Note, RepoPath, Settings};
use tg_run::Runner;

use crate::error::Result;

pub trait Historian {
    /// Undoes a fix on today's code, and finds and carves the cases that notice.
    fn study(&self, inquiry: &Inquiry<'_>) -> Result<Evidence>;
    /// The most faithful undos that take nothing but the fix away, first to last. No test has vouched for them.
    fn undos(&self, inquiry: &Inquiry<'_>) -> Result<Vec<Vec<Edit>>>;
    /// What the fix's commits say about it.
    fn words(&self, repo: &Repo, fix: &[Oid]) -> Result<Words>;
}

pub struct Inquiry<'a> {
    pub runner: &'a Runner<'a>,
    pub settings: &'a Settings,
    pub id: &'a str,
    /// Today's code.
    pub tree: Oid,
    /// Its `protects`, `cases` and `run` are empty where they are to be found.
    pub note: &'a Note,
    /// Tried in turn, until one gives an undo.
    pub origins: Vec<Origin>,
    /// The kept copies so far, under the paths of their files. One serves where its cases are in no live file.
    pub earlier: Files,
}

/// Where the flawed code comes from.
#[derive(Clone, Debug)]
pub enum Origin {
    /// The commits that the note names.
    Fix,
    /// A tree that has the flaw.
    Broken(Oid),
    /// An undo that is ready.
    Edits(Vec<Edit>),
}

#[derive(Clone, Debug, Default)]
pub struct Words {
    pub invariant: String,
    pub reason: String,
    pub advisory: Vec<String>,
    pub cwe: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// The files that hold the fix today.
    pub files: Vec<RepoPath>,
    pub cases: BTreeSet<CaseName>,
    pub run: String,
    /// The copies to keep, under the paths of their files.
    pub copies: Files,
    /// Empty if no undo counts.
    pub undo: Vec<Edit>,
    /// The reported names of the cases that guard the fix, without parameters.
    pub guards: BTreeSet<String>,
    /// And of the controls. No other case of the copies matters.
    pub controls: BTreeSet<String>,
    /// Those of the guards that hang or crash the runner under the undo.
    pub fatal: BTreeSet<String>,
    /// If they hang, the seconds after which that was clear.
    pub hangs_after: Option<u32>,
    pub search: Search,
}

/// What was tried.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Search {
    pub test_files: Vec<RepoPath>,
    /// Those that were meant to run too, but in which no case passes in time, or one of the fix's own does not.
    pub idle_files: Vec<RepoPath>,
    /// Whether the project's other test files ran as well.
    pub is_whole_suite: bool,
    pub tries: Vec<Try>,
    /// What the runner printed for the try that says most.
    pub output: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Try {
    pub strategy: Strategy,
    pub outcome: Outcome,
    pub edits: Vec<Edit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error)]
pub enum Strategy {
    #[error("the given undo")]
    Given,
    #[error("the fix reverted")]
    Revert,
    #[error("a part of the fix reverted")]
    Part,
    #[error("the fix's guards switched off")]
    Guards,
    #[error("the fix reverted over later edits")]
    OldSide,
    #[error("the old functions in today's files")]
    Graft,
    #[error("the old files whole")]
    OldFiles,
}

/// In order: the later, the closer to a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error)]
pub enum Outcome {
    #[error("the code does not load")]
    Unloadable,
    #[error("the run hangs or crashes, though no case does alone")]
    Aborts,
    #[error("cases fail only for a missing name or a wrong argument")]
    Misfit,
    #[error("ordinary cases fail too")]
    Breaks,
    #[error("no case notices")]
    Unnoticed,
    #[error("a case fails for the flaw")]
    Caught,
}
