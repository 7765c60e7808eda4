//! The one error that every command returns, and the exit codes.
//!
//! A lower crate's error states what is wrong. Here it gets its exit code and a next step, in one file per crate.

mod gate;
mod git;
mod policy;
mod reflect;
mod review;
mod run;

use std::fmt::Display;

use tg_gate::Verdict;

pub use self::gate::{NAME_A_TREE, UNSHALLOW, cure};
pub use self::review::feedback;

/// How the process ends. Scripts depend on these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Ok = 0,
    /// An invariant is violated or tampered with, or a request was turned down.
    Refused = 1,
    /// Bad usage or unreadable input. Nothing was changed.
    Usage = 2,
    /// The change could not be judged. It is refused all the same.
    Inconclusive = 3,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub exit: Exit,
    pub message: String,
    /// More of what is wrong, one line for each part.
    pub notes: Vec<String>,
    /// The cure.
    pub hint: Option<String>,
    /// What a test printed, where that explains the error.
    pub output: String,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self { exit, message: message.into(), notes: Vec::new(), hint: None, output: String::new() }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Exit::Usage, message)
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(Exit::Refused, message)
    }

    pub fn inconclusive(message: impl Into<String>) -> Self {
        Self::new(Exit::Inconclusive, message)
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    #[must_use]
    pub fn output(mut self, output: impl Into<String>) -> Self {
        self.output = output.into();
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<tg_base::Error> for Error {
    fn from(cause: tg_base::Error) -> Self {
        Self::inconclusive(cause.to_string())
    }
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Held => Self::Ok,
            Verdict::Inconclusive => Self::Inconclusive,
            Verdict::Violated | Verdict::Tampered => Self::Refused,
        }
    }
}
