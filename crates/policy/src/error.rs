//! Why the notes or the lock cannot be read.

use std::fmt::Display;

use crate::layout::{LOCK_FILE, NOTES_FILE};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{file} is larger than the limit of {limit_mib} MiB")]
    TooLarge { file: &'static str, limit_mib: u64 },
    #[error("{0} is not UTF-8 text")]
    NotText(&'static str),
    #[error("{file}:{line}: the file has merge conflicts")]
    Conflicted { file: &'static str, line: usize },
    #[error("{NOTES_FILE} has merge conflicts in which both sides changed the same text")]
    BothSidesChanged,
    #[error("{NOTES_FILE} has merge conflicts over more than {0} notes")]
    TooManyConflicts(usize),
    #[error("{NOTES_FILE}:{line}: {}", short(mistake))]
    Notes { line: usize, mistake: Mistake },
    #[error("{LOCK_FILE} has version {found}, written by a newer tracer-guard; this one reads up to version {known}")]
    LockTooNew { found: i64, known: i64 },
    #[error("{LOCK_FILE}{}: {}", line.map(|line| format!(":{line}")).unwrap_or_default(), short(problem))]
    LockDamaged { line: Option<usize>, problem: String },
}

/// What someone typed wrongly in the notes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mistake {
    #[error("a second [settings] block")]
    SecondSettings,
    #[error("this toml block is outside any note")]
    OutsideANote,
    #[error("`{0}` has a second toml block")]
    SecondBlock(String),
    #[error(transparent)]
    Heading(BadValue),
    #[error("duplicate id `{0}`")]
    DuplicateId(String),
    #[error("this block reads like a note, but is not marked as toml")]
    Unmarked,
    #[error("these lines read like a note, but are indented, which makes them an example")]
    Indented,
    #[error("these lines read like a note, but are not in a code block")]
    Unfenced,
    #[error("unknown key `{key}`")]
    UnknownKey { key: String, known: Vec<&'static str> },
    #[error("the key `{0}` is missing")]
    MissingKey(String),
    #[error("the key `tests` is missing, and there are no `cases`")]
    NoTest,
    #[error("`sinks` need a guard, and `guards = []` says that there is none")]
    SinksWithoutGuards,
    #[error("a tripwire needs `fix` or `guards`, and has no `tests`, `cases` or `run`")]
    BadTripwire,
    #[error("this value must be a list")]
    NotAList,
    #[error("invalid TOML: {0}")]
    Syntax(String),
    #[error("{0}")]
    Value(String),
}

/// A value of a note that cannot be used, whether it was typed in the notes or on the command line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadValue {
    #[error(
        "`{id}` is not a valid id: use up to {limit} letters, digits, `-`, `_` and `.`, such as `webhook-signature`"
    )]
    Id { id: String, limit: usize },
    #[error("the id `{0}` is kept for the settings")]
    ReservedId(String),
    #[error("`{0}` is not a CWE id such as \"CWE-347\"")]
    Cwe(String),
    #[error("`{0}` is not a case such as \"tests/test_auth.py::test_rejects\"")]
    Case(String),
    #[error("`{0}` does not name a function")]
    Function(String),
    #[error("`{0}` is not the id of a commit, in hexadecimal digits")]
    Commit(String),
    #[error("a glob is past the limit of {bytes} bytes and {groups} groups in braces")]
    GlobTooLarge { bytes: usize, groups: usize },
    #[error("`{0}` is outside the repository; write it relative to the repository's root")]
    GlobOutside(String),
    #[error("a glob is empty")]
    GlobEmpty,
    #[error("`{0}` is not a valid glob: {1}")]
    GlobSyntax(String, globset::ErrorKind),
}

/// A message about a file may quote any of it.
fn short(problem: &impl Display) -> String {
    tg_base::text::clip(&problem.to_string(), 500).into_owned()
}
