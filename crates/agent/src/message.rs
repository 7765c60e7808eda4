//! What a hook has to say, before it is put into words.

use std::path::{Path, PathBuf};

use tg_gate::notes::Covering;
use tg_gate::rescue::Swapped;
use tg_gate::{Decision, Difference, Error};
use tg_policy::{Note, RepoPath};

pub type Voice = fn(&Message<'_>) -> String;

pub enum Message<'a> {
    /// At a start: every note.
    Invariants(&'a [Covering]),
    /// After a tool: each of these files is protected, by a note that the agent has not seen.
    Protected(&'a [(&'a RepoPath, Covering)]),
    /// After an edit: it has changed the guard of each of these notes.
    GuardsChanged(&'a [(&'a str, &'a Note, Difference)]),
    Denied(Objection<'a>),
    /// In a trial, for the person.
    WouldDeny(Objection<'a>),
    /// The first try at a pinned test, where approvers review proposals.
    NeedsProposal(&'a Path, Guard<'a>),
    /// At a stop, for the agent, which is sent back.
    Unfinished(&'a Decision),
    /// At a stop, for the person.
    NotAccepted(&'a Decision),
    /// For the agent, at its next tool call.
    Restored(&'a Decision, &'a Swapped),
    /// The policy could not be read as it was when the agent began.
    UnreadableAtStart(&'a Error),
    Unjudged(&'a Error),
    /// What there is to say of another work tree.
    Elsewhere(&'a Path, &'a str),
    Flaws(&'a [&'a tg_reflect::Flaw]),
    PastFixes(&'a [&'a tg_reflect::TouchedFix]),
    NoSelfCheck(&'a tg_reflect::Error),
}

/// Why a tool may not run.
pub enum Objection<'a> {
    /// The path is from the repository's root, where it lies below that.
    Touches(PathBuf, Guard<'a>),
    /// The same, if the command runs in that file's folder. The host does not say where it runs.
    MayTouch(PathBuf, Guard<'a>),
    /// This part of a command would switch the hooks off.
    SwitchesOff(&'a str),
    Approves,
}

/// What a guarded file is for.
#[derive(Clone, Copy)]
pub enum Guard<'a> {
    Test { id: &'a str, note: Option<&'a Note> },
    Pins,
    Notes,
    Memory,
    Hooks,
}
