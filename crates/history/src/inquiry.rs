//! A question about one fix, and its answer.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tg_gate::search::Search;
use tg_git::{Edit, Files, Oid};
use tg_policy::{CaseName, Note, RepoPath, Settings};
use tg_run::Runner;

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
