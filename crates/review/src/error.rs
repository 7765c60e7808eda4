//! Why a step of a review or a hunt was not taken.

use std::path::PathBuf;

use tg_policy::RepoPath;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    System(#[from] tg_base::Error),
    #[error(transparent)]
    Git(#[from] tg_git::Error),
    #[error(transparent)]
    Run(#[from] tg_run::Error),
    #[error(transparent)]
    Gate(#[from] tg_gate::Error),
    #[error(transparent)]
    BadValue(tg_policy::BadValue),
    /// Holds the command that makes such a plan, as the next one does.
    #[error("there is no current {0}")]
    NoPlan(&'static str),
    #[error("cannot read the plan of the current {0}")]
    DamagedPlan(&'static str),
    #[error("cannot read {} as SARIF: {fault}", file.display())]
    BadSarif { file: PathBuf, fault: SarifFault },
    #[error("the hypothesis is empty")]
    NoHypothesis,
    #[error("a {0} hypothesis needs evidence")]
    NoEvidence(&'static str),
    #[error("the plan has no claim `{0}`")]
    UnknownClaim(String),
    #[error("this review has no probe `{0}`")]
    UnknownProbe(String),
    #[error("there is no symbol `{typed}`")]
    UnknownSymbol { typed: String, near: Option<String> },
    #[error("`function` must be {0}")]
    WrongFunction(String),
    #[error("the evidence names `{0}`, which is not a source file of this repository")]
    NotSource(String),
    #[error("the quote for {path}:{line} is too short to show anything")]
    ShortQuote { path: RepoPath, line: usize },
    #[error("the quote `{quote}` does not match the current source at {path}:{line}")]
    Misquote { quote: String, path: RepoPath, line: usize, instead: Instead },
    #[error("{what} must be sh text of at most {most_kib} KiB, and not empty")]
    BadScript { what: &'static str, most_kib: usize },
    #[error("a probe takes at most {0} inputs")]
    TooManyInputs(usize),
    #[error(transparent)]
    BadCase(tg_history::audit::BadCase),
    #[error("the invariant and the reason must each have 1 to {0} characters")]
    BadWords(usize),
    #[error("the claim is empty")]
    NoClaim,
    #[error("there are more than {0} candidates")]
    TooManyCandidates(usize),
    #[error("this needs a reviewer")]
    NoReviewer { presets: Vec<&'static str> },
    #[error("the patch changes the `reviewer` setting, and may not choose its own reviewer")]
    ReviewerSettingChanged,
    #[error("the patch changes {0}, which the `reviewer` setting runs, and may not choose its own reviewer")]
    ReviewerScriptChanged(RepoPath),
    #[error("`{0}` in --test matches no file")]
    NoTestFile(String),
    #[error("{}", missing.join("; "))]
    RepairRefused { missing: Vec<String>, output: String },
    #[error("the work tree changed while the tests ran; nothing was applied")]
    WorkTreeChanged,
}

/// What the file holds, where a quote does not match.
#[derive(Clone, Debug)]
pub enum Instead {
    /// The quote is on these lines.
    StartsOn(Vec<usize>),
    /// The line that was named, with its secrets masked.
    LineIs(String),
    /// The file has only this many lines.
    EndsAt(usize),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum SarifFault {
    #[error("{0}")]
    Unreadable(String),
    #[error("it is larger than {megabytes} MB")]
    TooLarge { megabytes: u64 },
    #[error("{0}")]
    Malformed(String),
}
