//! A question about one fix, and its answer.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tg_gate::Line;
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

impl Inquiry<'_> {
    /// Whether the cases are to be found, as the note names none and pins no test.
    pub fn is_open(&self) -> bool {
        self.note.cases.is_empty() && self.note.tests.is_empty()
    }

    /// Whether an error or a crash under an undo may be the flaw itself.
    pub fn is_about_a_crash(&self) -> bool {
        tg_guard::tells_of_a_crash(&self.words())
    }

    pub fn is_about_a_hang(&self) -> bool {
        self.is_about_a_crash() || self.is_about_slowness()
    }

    pub fn is_about_slowness(&self) -> bool {
        tg_guard::tells_of_slowness(&self.words())
    }

    pub fn is_about_timing(&self) -> bool {
        tg_guard::tells_of_timing(&self.words())
    }

    /// What the note says of the flaw.
    pub fn words(&self) -> String {
        format!("{} {}", self.note.invariant, self.note.reason)
    }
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// The files that hold the fix today.
    pub files: Vec<RepoPath>,
    pub cases: BTreeSet<CaseName>,
    pub run: String,
    /// The copies to keep, under the paths of their files.
    pub copies: Files,
    /// The same files as they were tried, for cases that behave otherwise without the others.
    pub uncarved: Files,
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
    /// The guards of the fix that can be switched off alone, with none of the cases that ran failing.
    pub undefended: Vec<Line>,
    pub search: Search,
}

impl Evidence {
    /// As a note lists them. It leaves out the line numbers, which would soon be wrong.
    pub fn undefended_lines(&self) -> Vec<String> {
        self.undefended.iter().map(|line| format!("{}: {}", line.file, line.text)).collect()
    }
}
