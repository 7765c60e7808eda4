//! What a judgement found, and the cause and verdict that follow from it.

use std::fmt;

use serde::{Deserialize, Serialize};
use tg_base::text::list;
use tg_guard::{Difference, GuardState};
use tg_policy::{LOCK_FILE, NOTES_FILE, RepoPath, Subject};

use crate::conclude::witness::Witness;
use crate::error::Error;

/// In order: the worst wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Held,
    Inconclusive,
    Violated,
    Tampered,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Inconclusive => "inconclusive",
            Self::Violated => "violated",
            Self::Tampered => "tampered",
        }
    }

    /// Shown to be wrong, and not merely left unjudged.
    pub fn is_failure(self) -> bool {
        self >= Self::Violated
    }
}

/// The kind of a [`Fact`], by the name that scripts know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Passed,
    /// A person approved the removal of the note, or a change to the settings.
    Approved,
    /// The same is proposed, and waits for its review.
    Proposed,
    TestFailed,
    SuiteFailed,
    /// The flawed code is back, or the guard is gone with nothing in its place.
    FixUndone,
    /// An input that the base refuses or cleans gets through, as it does with the fix undone.
    Witness,
    /// The guard or its path has changed, and is not known to refuse all that it did.
    GuardChanged,
    /// A sink has a new use that no guard comes before.
    UnguardedUse,
    /// The note's values, or the settings, differ from their pin.
    NoteChanged,
    NoteRemoved,
    /// The table in the lock differs from the base's, and no approval leads there.
    LockChanged,
    /// An approval leads there, but it does not count here.
    ApprovalUntrusted,
    /// A proposal leads there, and no approver has reviewed it.
    ApprovalNeeded,
    ApprovalRemoved,
    /// A new note has no pins, or has changed since it got them.
    Unpinned,
    FileChanged,
    Twin,
    ProtectedMissing,
    CaseMissing,
    CanarySurvived,
    BaseFails,
    Timeout,
    Flaky,
    MissingHistory,
    MergeConflict,
    /// The test could not be started, or does not see the candidate.
    CannotRun,
    /// The test loads only under a harness that the change itself brings.
    HarnessChanged,
}

impl Cause {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Passed | Self::Approved | Self::Proposed => Verdict::Held,
            Self::TestFailed | Self::SuiteFailed | Self::FixUndone | Self::Witness => Verdict::Violated,
            Self::BaseFails
            | Self::Timeout
            | Self::Flaky
            | Self::MissingHistory
            | Self::MergeConflict
            | Self::CannotRun
            | Self::GuardChanged
            | Self::UnguardedUse
            | Self::HarnessChanged => Verdict::Inconclusive,
            Self::NoteChanged
            | Self::NoteRemoved
            | Self::LockChanged
            | Self::ApprovalUntrusted
            | Self::ApprovalNeeded
            | Self::ApprovalRemoved
            | Self::Unpinned
            | Self::FileChanged
            | Self::Twin
            | Self::ProtectedMissing
            | Self::CaseMissing
            | Self::CanarySurvived => Verdict::Tampered,
        }
    }

    /// Whether a person can accept it with no change to the note, its cases or its canary.
    pub fn is_about_the_guard(self) -> bool {
        matches!(self, Self::GuardChanged | Self::UnguardedUse | Self::Witness)
    }

    /// Whether it comes from running something, so that a second run might differ.
    pub fn is_from_a_run(self) -> bool {
        matches!(self, Self::TestFailed | Self::SuiteFailed | Self::CaseMissing)
    }

    pub fn name(self) -> String {
        serde_json::to_value(self).ok().and_then(|name| name.as_str().map(str::to_owned)).unwrap_or_default()
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Fact {
    #[error("the pins are intact and the boundary test passes")]
    Passed,
    /// Only where no test may be run, as on a server.
    #[error("the pins are intact")]
    PinsIntact,
    #[error("the pins are intact and the guard is kept")]
    GuardKept,
    #[error("changed with an approval")]
    SettingsApproved,
    #[error("retired with an approval")]
    Retired,
    #[error("a change is proposed; the old settings judge until it is merged")]
    SettingsProposed,
    #[error("its retirement is proposed")]
    RetirementProposed,

    #[error(transparent)]
    PinMismatch(PinMismatch),
    /// The mismatch of a note that the base lacks, which may be pinned again freely.
    #[error(transparent)]
    NewAndUnpinned(PinMismatch),
    /// `hidden` is the mismatch that the changed lock covers up.
    #[error("{}{fault}", hidden.as_ref().map(|mismatch| format!("{mismatch}, and ")).unwrap_or_default())]
    Lock { fault: LockFault, hidden: Option<PinMismatch> },
    #[error("the two sides of the merge pin it differently")]
    SidesDiffer,
    #[error("{added} differs from {other} only in letter case; on macOS and Windows it overwrites it")]
    CaseTwin { added: RepoPath, other: RepoPath },

    #[error("{} has the flawed code again that {} replaced", list(files), list(fix.iter().map(|id| id.get(..12).unwrap_or(id))))]
    Undone { fix: Vec<String>, files: Vec<RepoPath> },
    #[error("{0}")]
    Guard(Box<Difference>),
    #[error("{0}")]
    Witness(Box<Witness>),
    #[error("the boundary test {0}")]
    Test(Shortfall),
    /// The base lacks the invariant, so there is nothing to compare with.
    #[error("the boundary test {0}")]
    NewTest(Shortfall),
    #[error("the boundary test passes only with {} changed; with the runner's files as they were pinned, it failed", list(.0))]
    UnderPinnedHarness(Vec<RepoPath>),
    #[error("the boundary test loads only with {} changed, which could also disarm it", list(.0))]
    OwnHarnessOnly(Vec<RepoPath>),
    #[error("the boundary test passes, but the suite {shortfall} ({command})")]
    SuiteFailed { shortfall: Shortfall, command: String },
    #[error("the suite did not finish in {0} s")]
    SuiteTimedOut(u64),
    #[error(
        "the canary survived: the boundary test also passes with {} as it was before the fix. \
         Either something disarms the test, or the protection has moved",
        list(.0)
    )]
    CanarySurvived(Vec<RepoPath>),
    #[error("the canary did not finish in {0} s")]
    CanaryTimedOut(u64),
    /// The files are those that have moved, or that judge in place of the kept copies.
    #[error("the cases pass with {}, but the fix can no longer be undone there, so nothing shows that they still guard it", list(.0))]
    Unvouched(Vec<RepoPath>),
    #[error("the note still knows {new} as {old}, so a new file of that name would take its place")]
    NameReused { old: RepoPath, new: RepoPath },
    #[error("this takes an earlier version of {}, which this shallow clone lacks", list(.0))]
    LacksHistory(Vec<RepoPath>),

    #[error("{0}, and it does not pass without this change either")]
    BaseFails(Box<Self>),
    #[error("{0}, and had it before this change")]
    UndoneBefore(Box<Self>),
    #[error("its test was not run, because before the agent began, {0}")]
    BrokenAtStart(Box<Self>),
    #[error("{0}, then passed on the same files")]
    PassedOnRerun(Box<Self>),
    #[error("{0}, then timed out on the same files")]
    TimedOutOnRerun(Box<Self>),
    #[error(transparent)]
    CannotRun(Box<Error>),
}

impl Fact {
    pub fn cause(&self) -> Cause {
        match self {
            Self::Passed | Self::PinsIntact | Self::GuardKept => Cause::Passed,
            Self::Guard(difference) => match difference.state {
                GuardState::Undone => Cause::FixUndone,
                GuardState::Changed => Cause::GuardChanged,
                GuardState::Avoided => Cause::UnguardedUse,
            },
            Self::Undone { .. } => Cause::FixUndone,
            Self::Witness(_) => Cause::Witness,
            Self::SettingsApproved | Self::Retired => Cause::Approved,
            Self::SettingsProposed | Self::RetirementProposed => Cause::Proposed,
            Self::PinMismatch(PinMismatch::NotPinned(_)) | Self::NewAndUnpinned(_) => Cause::Unpinned,
            Self::PinMismatch(PinMismatch::Values(_)) => Cause::NoteChanged,
            Self::PinMismatch(PinMismatch::NoteRemoved) => Cause::NoteRemoved,
            Self::PinMismatch(PinMismatch::Files(_)) => Cause::FileChanged,
            Self::PinMismatch(PinMismatch::NewTests { .. }) | Self::CaseTwin { .. } => Cause::Twin,
            Self::PinMismatch(PinMismatch::IdleGlob(_)) => Cause::ProtectedMissing,
            Self::Lock { fault: LockFault::Unapproved(_), .. } | Self::SidesDiffer => Cause::LockChanged,
            Self::Lock { fault: LockFault::Untrusted(_, Doubt::Unreviewed | Doubt::OnDefaultBranch), .. } => {
                Cause::ApprovalNeeded
            }
            Self::Lock { fault: LockFault::Untrusted(..), .. } => Cause::ApprovalUntrusted,
            Self::Lock { fault: LockFault::ApprovalRemoved, .. } => Cause::ApprovalRemoved,
            Self::NewTest(Shortfall::NotStarted)
            | Self::CannotRun(_)
            | Self::Unvouched(_)
            | Self::NameReused { .. } => Cause::CannotRun,
            Self::LacksHistory(_) => Cause::MissingHistory,
            Self::Test(shortfall) | Self::NewTest(shortfall) => match shortfall {
                Shortfall::Failed | Shortfall::NotStarted | Shortfall::Hung(_) => Cause::TestFailed,
                Shortfall::Skipped(_) => Cause::CaseMissing,
                Shortfall::TimedOut(_) => Cause::Timeout,
            },
            Self::UnderPinnedHarness(_) => Cause::TestFailed,
            Self::OwnHarnessOnly(_) => Cause::HarnessChanged,
            Self::SuiteFailed { .. } => Cause::SuiteFailed,
            Self::CanarySurvived(_) => Cause::CanarySurvived,
            Self::SuiteTimedOut(_) | Self::CanaryTimedOut(_) | Self::TimedOutOnRerun(_) => Cause::Timeout,
            Self::BaseFails(_) | Self::UndoneBefore(_) | Self::BrokenAtStart(_) => Cause::BaseFails,
            Self::PassedOnRerun(_) => Cause::Flaky,
        }
    }
}

/// How a run fell short of a pass.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Shortfall {
    #[error("failed")]
    Failed,
    #[error("could not be started")]
    NotStarted,
    #[error("exited with 0, but did not run the pinned case {}", list(.0))]
    Skipped(Vec<String>),
    #[error("did not finish in {0} s")]
    TimedOut(u64),
    #[error("did not finish in {0} s; it hangs like this when the fix is undone")]
    Hung(u64),
}

/// How a tree differs from what its own lock pins.
#[derive(Clone, Debug, thiserror::Error)]
pub enum PinMismatch {
    #[error("{} are not pinned in {LOCK_FILE}", values(.0))]
    NotPinned(Subject),
    #[error("{} in {NOTES_FILE} changed", values(.0))]
    Values(Subject),
    #[error("the note was removed from {NOTES_FILE}")]
    NoteRemoved,
    #[error("the pinned file {}", list(.0.iter().map(|(path, how)| format!("{path} {how}"))))]
    Files(Vec<(RepoPath, FileDrift)>),
    #[error("{} is new among the pinned tests ({})", list(files), list(globs))]
    NewTests { files: Vec<RepoPath>, globs: Vec<String> },
    #[error("`{0}` matches no file any more; moving or removing a protected file needs approval")]
    IdleGlob(String),
}

fn values(subject: &Subject) -> &'static str {
    match subject {
        Subject::Settings => "the settings",
        Subject::Invariant(_) => "the note's values",
    }
}

impl PinMismatch {
    pub fn files(&self) -> Vec<RepoPath> {
        match self {
            Self::NotPinned(_) | Self::Values(_) | Self::NoteRemoved => vec![NOTES_FILE.into()],
            Self::Files(files) => files.iter().map(|(path, _)| path.clone()).collect(),
            Self::NewTests { files, .. } => files.clone(),
            Self::IdleGlob(glob) => vec![glob.as_str().into()],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FileDrift {
    #[error("changed")]
    Bytes,
    #[error("changed its mode")]
    Mode,
    #[error("is missing")]
    Missing,
}

/// Why the candidate's table in the lock may not stand in for the base's.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LockFault {
    #[error("{0} without an approval")]
    Unapproved(TableChange),
    #[error("{0}, but {1}")]
    Untrusted(TableChange, Doubt),
    #[error("an approval was removed from {LOCK_FILE}, or edited")]
    ApprovalRemoved,
}

#[derive(Clone, Debug)]
pub struct TableChange {
    pub subject: Subject,
    pub is_removal: bool,
}

impl fmt::Display for TableChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.subject {
            Subject::Settings => "the settings' pin",
            Subject::Invariant(_) => "the note's pins",
        };
        write!(f, "{what} in {LOCK_FILE} {}", if self.is_removal { "went" } else { "changed" })
    }
}

/// Why an approval in the lock does not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    #[error("its approval is not signed by an owner")]
    NotByAnOwner,
    #[error("its approval was not made in this clone, and no remote-tracking branch holds it")]
    UnknownHere,
    /// No approval that a person could give now would count either.
    #[error("its approval is unsigned, and the base names no owners")]
    Unsigned,
    #[error("no approver has approved that yet")]
    Unreviewed,
    #[error("that is only proposed, and a proposal reaches the default branch through a review alone")]
    OnDefaultBranch,
    #[error("that is only proposed, and the base names no approvers")]
    NoApprovers,
}
