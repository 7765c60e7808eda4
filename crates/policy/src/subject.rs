//! What a table of the lock, an approval or a verdict is about.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::BadValue;

/// How the settings are spelled where an id stands: in the lock, in JSON and on the command line.
pub const SETTINGS: &str = "settings";
const MAX_ID_LENGTH: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Subject {
    Settings,
    Invariant(String),
}

impl Subject {
    pub fn name(&self) -> &str {
        self.id().unwrap_or(SETTINGS)
    }

    /// An invariant's id.
    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Settings => None,
            Self::Invariant(id) => Some(id),
        }
    }
}

impl From<&str> for Subject {
    fn from(name: &str) -> Self {
        if name == SETTINGS { Self::Settings } else { Self::Invariant(name.to_owned()) }
    }
}

impl From<String> for Subject {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

impl From<Subject> for String {
    fn from(subject: Subject) -> Self {
        subject.name().to_owned()
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// An id names a folder and a TOML table, so it is kept plain.
pub fn validate_id(id: &str) -> Result<(), BadValue> {
    let plain = id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'));
    if !plain || !id.starts_with(|c: char| c.is_ascii_alphanumeric()) || id.ends_with('.') || id.len() > MAX_ID_LENGTH {
        return Err(BadValue::Id { id: id.to_owned(), limit: MAX_ID_LENGTH });
    }
    if id.eq_ignore_ascii_case(SETTINGS) { Err(BadValue::ReservedId(id.to_owned())) } else { Ok(()) }
}
