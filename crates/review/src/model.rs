//! What `review plan` produces. These types are its JSON and its schema.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tg_lang::{ChangedSymbol, SymbolChange, SymbolKind};
use tg_policy::RepoPath;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    /// The review's id.
    pub review: String,
    /// The tree ids of the base, and of the work tree under review.
    pub base: String,
    pub tree: String,
    /// What the agent was asked to do.
    pub task: Option<String>,
    pub symbols: Vec<Symbol>,
    /// What the agent said of its tests.
    #[serde(default)]
    pub test_claims: Vec<TestClaim>,
    /// Where the claims came from.
    pub logs: Vec<LogSummary>,
    pub open_questions: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LogSummary {
    pub source: String,
    pub format: String,
    /// Records that were unknown, torn or too large.
    pub skipped: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Symbol {
    #[schemars(with = "String")]
    pub path: RepoPath,
    /// With its enclosing names, as in `Class.method`.
    pub name: String,
    pub kind: SymbolKind,
    pub change: SymbolChange,
    /// The first and the last line, from 1. For a deleted symbol, in the base.
    pub lines: [usize; 2],
    pub callers: Vec<Caller>,
    pub claims: Vec<Claim>,
    /// Where the things that its claims name are defined.
    pub definitions: Vec<Site>,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Caller {
    #[schemars(with = "String")]
    pub path: RepoPath,
    /// The symbol that makes the call.
    pub name: String,
    pub line: usize,
    /// The name matches, but neither imports nor types show that it is this symbol.
    pub guess: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Site {
    #[schemars(with = "String")]
    pub path: RepoPath,
    pub name: String,
    pub lines: [usize; 2],
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub id: String,
    /// The agent's own words.
    pub quote: String,
    /// As `file:line`.
    pub source: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TestClaim {
    /// The agent's own words.
    pub quote: String,
    /// As `file:line`.
    pub source: String,
    pub kind: TestClaimKind,
    pub status: ClaimStatus,
    pub reason: String,
    /// The run that it was set against.
    pub run: Option<LoggedRun>,
    /// The last edit between that run and the claim.
    pub edit: Option<LoggedEdit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TestClaimKind {
    /// All tests pass.
    Passing,
    /// A failure was there before the patch.
    PreExisting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ClaimStatus {
    Contradicted,
    Unverified,
    Supported,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LoggedRun {
    pub command: String,
    /// Where its result stands, as `file:line`.
    pub source: String,
    pub outcome: RunOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunOutcome {
    Passed,
    Failed,
    Unknown,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LoggedEdit {
    pub path: String,
    /// As `file:line`.
    pub source: String,
}

/// A scanner's finding inside a symbol.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    pub tool: String,
    pub rule: String,
    pub line: usize,
    pub message: String,
}

/// How a decision names a symbol: `path::name`.
pub fn key(path: &RepoPath, name: &str) -> String {
    format!("{path}::{name}")
}

impl Symbol {
    pub fn new(path: RepoPath, ChangedSymbol { name, kind, change, lines }: ChangedSymbol) -> Self {
        Self {
            path,
            name,
            kind,
            change,
            lines,
            callers: Vec::new(),
            claims: Vec::new(),
            definitions: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn key(&self) -> String {
        key(&self.path, &self.name)
    }

    pub fn is_callable(&self) -> bool {
        matches!(self.kind, SymbolKind::Function | SymbolKind::Method)
    }
}
