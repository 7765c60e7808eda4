//! How a command ended, with assertions that show all of its output when they fail.

use std::fmt;

use serde_json::Value;

#[must_use]
pub struct Outcome {
    pub command: String,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

#[allow(clippy::return_self_not_must_use)]
impl Outcome {
    /// Standard output, then standard error.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{self}");
        self.has_not_panicked()
    }

    #[track_caller]
    pub fn ok(&self) -> &Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn fails(&self) -> &Self {
        assert_ne!(self.code, Some(0), "{self}");
        self.has_not_panicked()
    }

    /// git turns any exit code of a hook into 1. A test's own panic, which a refusal quotes, starts no line.
    #[track_caller]
    fn has_not_panicked(&self) -> &Self {
        assert!(
            !self.stderr.lines().any(|line| line.starts_with("thread '") && line.contains(" panicked at ")),
            "{self}"
        );
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.text().contains(text), "expected `{text}` in {self}");
        self
    }

    #[track_caller]
    pub fn lacks(&self, text: &str) -> &Self {
        assert!(!self.text().contains(text), "did not expect `{text}` in {self}");
        self
    }

    /// Standard output, which must be one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("{error} in {self}"),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`, exit {:?}\n--- stdout\n{}--- stderr\n{}", self.command, self.code, self.stdout, self.stderr)
    }
}
