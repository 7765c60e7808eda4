//! A failure of the system, with what was being done.

use std::fmt::Display;
use std::path::Path;

#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot {action}: {cause}")]
pub struct Error {
    action: String,
    cause: String,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

pub trait Context<T> {
    fn cannot(self, action: &str) -> Result<T>;
    fn cannot_at(self, action: &str, path: &Path) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn cannot(self, action: &str) -> Result<T> {
        self.map_err(|cause| Error { action: action.to_owned(), cause: cause.to_string() })
    }

    fn cannot_at(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error { action: format!("{action} {}", path.display()), cause: cause.to_string() })
    }
}
