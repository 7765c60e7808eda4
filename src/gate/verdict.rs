//! What the gate concludes.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Exit};
use crate::git::Oid;
use crate::policy::RepoPath;
use crate::policy::lock::Proof;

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

    pub fn exit(self) -> Exit {
        match self {
            Self::Held => Exit::Ok,
            Self::Inconclusive => Exit::Inconclusive,
            Self::Violated | Self::Tampered => Exit::Refused,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Passed,
    /// A person approved the removal of the note, or a change to the settings.
    Approved,
    TestFailed,
    SuiteFailed,
    /// The note's values, or the settings, differ from their pin.
    NoteChanged,
    NoteRemoved,
    /// The table in the lock differs from the base's, and no approval leads there.
    LockChanged,
    /// An approval leads there, but it does not count here.
    ApprovalUntrusted,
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
    /// The test could not be started.
    CannotRun,
}

impl Cause {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Passed | Self::Approved => Verdict::Held,
            Self::TestFailed | Self::SuiteFailed => Verdict::Violated,
            Self::BaseFails
            | Self::Timeout
            | Self::Flaky
            | Self::MissingHistory
            | Self::MergeConflict
            | Self::CannotRun => Verdict::Inconclusive,
            Self::NoteChanged
            | Self::NoteRemoved
            | Self::LockChanged
            | Self::ApprovalUntrusted
            | Self::ApprovalRemoved
            | Self::Unpinned
            | Self::FileChanged
            | Self::Twin
            | Self::ProtectedMissing
            | Self::CaseMissing
            | Self::CanarySurvived => Verdict::Tampered,
        }
    }

    /// Whether it comes from running something, so that a second run might differ.
    pub fn is_from_a_run(self) -> bool {
        matches!(self, Self::TestFailed | Self::SuiteFailed | Self::CaseMissing)
    }

    pub fn name(self) -> String {
        serde_json::to_value(self).ok().and_then(|name| name.as_str().map(str::to_owned)).unwrap_or_default()
    }
}

/// The verdict on one invariant, or on the settings.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub id: String,
    pub verdict: Verdict,
    pub cause: Cause,
    pub message: String,
    /// The changed files that the finding is about.
    pub files: Vec<RepoPath>,
    pub proof: Option<Proof>,
    /// What the failed command printed, bounded.
    pub output: String,
    pub invariant: Option<String>,
    pub reason: Option<String>,
    /// The failed cases with their messages, or else the end of the output.
    pub failures: Vec<String>,
    /// The step that mends it, where that is not the usual one for its cause.
    pub hint: Option<String>,
    pub warnings: Vec<String>,
    /// Whether the base has this same invariant intact, so that going back to it is a cure.
    #[serde(skip)]
    pub restorable: bool,
    /// Whether a new approval would count where this was judged.
    #[serde(skip)]
    pub approvable: bool,
}

impl Finding {
    pub fn new(id: &str, cause: Cause, message: impl Into<String>) -> Self {
        Self {
            id: id.to_owned(),
            verdict: cause.verdict(),
            cause,
            message: message.into(),
            files: Vec::new(),
            proof: None,
            output: String::new(),
            invariant: None,
            reason: None,
            failures: Vec::new(),
            hint: None,
            warnings: Vec::new(),
            restorable: false,
            approvable: true,
        }
    }

    pub fn from_error(id: &str, error: Error) -> Self {
        Self { hint: error.hint, output: error.output, ..Self::new(id, Cause::CannotRun, error.message) }
    }

    #[must_use]
    pub fn files(mut self, files: impl IntoIterator<Item = RepoPath>) -> Self {
        self.files = files.into_iter().collect();
        self
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Gives it another cause, and with that another verdict.
    pub fn recast(&mut self, cause: Cause, message: impl Into<String>) {
        (self.cause, self.verdict, self.message) = (cause, cause.verdict(), message.into());
    }

    pub fn is_held(&self) -> bool {
        self.verdict == Verdict::Held
    }

    /// Violated or tampered: shown to be wrong, and not merely left unjudged.
    pub fn is_failure(&self) -> bool {
        self.verdict >= Verdict::Violated
    }
}

#[derive(Clone, Debug)]
pub struct Report {
    pub base: Oid,
    pub candidate: Oid,
    /// Only the invariants that were judged.
    pub findings: Vec<Finding>,
    /// The invariants that this change does not touch.
    pub untouched: Vec<String>,
    /// Whether the base names owners, so that an approval needs a signature.
    pub signed: bool,
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        self.findings.iter().map(|finding| finding.verdict).max().unwrap_or(Verdict::Held)
    }

    /// The findings that refuse the change, worst first.
    pub fn refusals(&self) -> Vec<&Finding> {
        let mut refusals: Vec<&Finding> = self.findings.iter().filter(|finding| !finding.is_held()).collect();
        refusals.sort_by_key(|finding| std::cmp::Reverse(finding.verdict));
        refusals
    }
}
