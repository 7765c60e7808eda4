//! Why the gate could not do what it was asked. A verdict on a change is no error.

use std::path::PathBuf;

use tg_base::text::list;
use tg_policy::{CaseName, NOTES_FILE, RepoPath};

use crate::conclude::gap::Gap;
use crate::search::Search;

/// No larger file is read, since splitting a text into statements takes many times its size in memory.
pub const MAX_TEXT_BYTES: u64 = 32 << 20;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file that a verdict depends on cannot be read.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Unread {
    #[error("its permissions forbid that")]
    Denied,
    #[error("it is larger than {} MiB", MAX_TEXT_BYTES >> 20)]
    TooLarge,
    #[error("it lies in a submodule, or behind a link to something that git does not store")]
    Elsewhere,
    #[error("Git LFS stores it, and this clone has only its pointer")]
    NotFetched,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    System(#[from] tg_base::Error),
    #[error(transparent)]
    Policy(#[from] tg_policy::Error),
    #[error(transparent)]
    Git(#[from] tg_git::Error),
    #[error(transparent)]
    Run(#[from] tg_run::Error),
    #[error(transparent)]
    BadValue(#[from] tg_policy::BadValue),

    #[error("{found} must be named {name}, in exactly that letter case")]
    Misnamed { found: RepoPath, name: &'static str },
    #[error("{0} is a link or a folder")]
    NotAFile(&'static str),
    #[error("cannot read {0}: {1}")]
    Unread(RepoPath, Unread),
    #[error("there is no invariant `{id}`")]
    UnknownInvariant { id: String, near: Option<String> },
    #[error("the parent of `{0}` is not in this shallow clone")]
    ShallowParent(String),
    #[error("`{0}` is not in the history of HEAD")]
    NotInHistory(String),
    #[error("cannot read this line from git: {0}")]
    BadPushLine(String),

    #[error(transparent)]
    BadId(tg_policy::BadValue),
    #[error("`{id}` differs from `{other}` only in letter case")]
    IdTwin { id: String, other: String },
    #[error(transparent)]
    BadGlob(tg_policy::BadValue),
    #[error(transparent)]
    BadCase(tg_policy::BadValue),
    #[error("a path is empty")]
    EmptyPath,
    #[error("{0} is empty")]
    EmptyText(&'static str),
    #[error("{id}: `{glob}` in `{key}` matches no file")]
    NoMatch { id: String, key: &'static str, glob: String, instead: NearMiss },
    #[error("{id}: `{glob}` in `protects` matches only tests or policy files")]
    ProtectsNoCode { id: String, glob: String },
    #[error("`{0}` is already pinned in a commit")]
    AlreadyPinned(String),
    #[error("there is no {NOTES_FILE} to pin")]
    NoNotes,
    #[error("{NOTES_FILE} ends inside a code block or a comment, which would hide the new note")]
    NotesUnclosed,
    #[error("{0} is left out of this checkout")]
    LeftOut(&'static str),
    #[error("the notes or the lock changed while the tests ran")]
    PolicyMoved,
    #[error("git ignores {}, which must be committed", list(.0))]
    Ignored(Vec<RepoPath>),
    #[error("a filter would change {0}, which git must store as it is")]
    Filtered(RepoPath),

    /// `output` is what the test printed.
    #[error("the test of {id} {fault}")]
    OnTheFix { id: String, fault: FixFault, output: String, lacks: Box<tg_run::Lacks> },
    #[error("{gap}")]
    NotProven { gap: Gap, output: String },
    /// `saved` holds the closest try, as a patch.
    #[error("{id} is not proven: no way to undo the fix makes a case fail for the flaw")]
    NoUndo { id: String, search: Box<Search>, saved: Option<PathBuf> },
    #[error("{0} cannot be a tripwire: the statements that the fix wrote are not in today's code")]
    NoTripwire(String),
    #[error("{0} is not a guard that this release can read: {1}")]
    BadGuard(RepoPath, String),
    #[error("there is no function `{}` in {}", function.name, function.file)]
    NoFunction { function: tg_policy::FunctionName, near: Option<String> },
    #[error("the cases of {id} caught the undone fix once, but not again")]
    Unrepeatable { id: String, output: String },
    #[error("there is no case `{}` in {}", name.case, name.file)]
    NoSuchCase { name: CaseName, near: Option<String> },
    #[error("{0} changes no code, only tests or documents")]
    FixWithoutCode(String),
    #[error("the code that the fix changed is gone: {}", list(.0))]
    FixGone(Vec<RepoPath>),
    #[error("no test file belongs to the fix or lies near {}", list(.0))]
    NoTestNearby(Vec<RepoPath>),
    #[error("the patch must change protected code and nothing else{}", if .0.is_empty() { String::new() } else { format!(", but it changes {}", list(.0)) })]
    PatchOutside(Vec<RepoPath>),
    #[error("the test seems to need {}, which git ignores, and which is too large to copy unasked", list(.0))]
    NotLinked(Vec<RepoPath>),
    /// `output` is what it printed in the sandbox.
    #[error("the test of {id} passes with your rights, but not in the sandbox that a run against a reopened flaw gets")]
    NeedsRights { id: String, output: String },
    #[error("the test of {0} does not see the code that is judged")]
    Blind(String),

    #[error("only a person can approve, and {0} says that an agent runs this command")]
    AgentApproves(String),
    #[error("an approval needs a person at a terminal")]
    NoPerson,
    #[error("not accepted; nothing was changed")]
    Declined,
    #[error("the settings name {}", if *has_owners { "owners, so only a signature approves a change" } else { "no approvers who could review a proposal" })]
    NoApprovers { has_owners: bool },
    #[error("--reason is empty")]
    NoReason,
    #[error("the settings name owners, so an approval needs an owner's signature")]
    NoKey,
    #[error("{} is not the key of an owner", .0.display())]
    NotAnOwner(PathBuf),
    #[error("cannot start ssh-keygen: {0}")]
    NoSshKeygen(String),
    #[error("cannot sign with {}: {said}", key.display())]
    CannotSign { key: PathBuf, said: String },

    #[error("{0} has no invariant to restore")]
    NothingToRestore(String),
    #[error("there is no rescue {0}")]
    UnknownRescue(u32),
    #[error("there is no rescue number left")]
    NoRescueNumber,
    /// Writing failed, after the replaced versions were saved.
    #[error("{cause}")]
    Unfinished { rescue: u32, cause: Box<Self> },
}

impl Error {
    /// Whether reopened code could be run, but only with the user's rights.
    pub fn is_for_lack_of_a_sandbox(&self) -> bool {
        matches!(self, Self::NeedsRights { .. } | Self::Run(tg_run::Error::NoSandbox))
    }
}

/// What there is, where a glob matches nothing.
#[derive(Clone, Debug)]
pub enum NearMiss {
    /// The file is on disk, but cannot be committed.
    Untrackable,
    Similar(String),
    Nothing,
}

/// Why a test that is to be pinned does not pass with the fix in place.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum FixFault {
    #[error("did not finish in {0} s")]
    TimedOut(u64),
    #[error("could not be started")]
    NotStarted,
    #[error("does not pass on the work tree")]
    Fails,
    #[error("ran no case")]
    NoCase,
}
