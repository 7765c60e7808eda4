//! Picks the agent's claims from its log, and attaches them to symbols.

use super::model::Symbol;
use crate::error::Result;
use crate::git::{Oid, Repo};

/// What a log holds, in order, whatever its format.
pub enum Entry<'a> {
    /// What the user asked for.
    Task(&'a str),
    /// The agent's prose or reasoning. `source` is `file:line`.
    Prose { text: &'a str, source: &'a str },
    /// An edit, with the text that it wrote or replaced.
    Edit { path: &'a str, text: &'a str },
}

/// Takes a log entry by entry, in bounded memory.
pub struct Collector {
    pub task: Option<String>,
}

impl Collector {
    /// `tree` holds the symbols' source.
    pub fn new(_repo: &Repo, _tree: Oid, _symbols: &[Symbol]) -> Result<Self> {
        Ok(Self { task: None })
    }

    pub fn add(&mut self, _entry: &Entry<'_>) {}

    /// Gives each symbol its claims, assumptions first.
    pub fn attach(self, _symbols: &mut [Symbol]) {}
}

/// The identifiers that a claim mentions, as bare names to look definitions up by.
pub fn names_in(_quote: &str) -> Vec<&str> {
    Vec::new()
}
