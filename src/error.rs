//! The one error that every command returns, and the exit codes.

use std::fmt::Display;
use std::path::Path;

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
    /// The cure.
    pub hint: Option<String>,
    /// What a test printed, where that explains the error.
    pub output: String,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self { exit, message: message.into(), hint: None, output: String::new() }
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

/// Turns a failure of the system into an error that says what was being done.
pub trait Context<T> {
    fn cannot(self, action: &str) -> Result<T>;
    fn cannot_at(self, action: &str, path: &Path) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn cannot(self, action: &str) -> Result<T> {
        self.map_err(|cause| Error::inconclusive(format!("cannot {action}: {cause}")))
    }

    fn cannot_at(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::inconclusive(format!("cannot {action} {}: {cause}", path.display())))
    }
}
