//! The values of one note.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::{
    BadValue, CaseName, Followed, FunctionName, Globs, RepoPath, Sink, hash_of, is_expected_output, is_policy_file,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Note {
    #[serde(deserialize_with = "filled_text")]
    pub invariant: String,
    #[serde(deserialize_with = "filled_text")]
    pub reason: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub advisory: Vec<String>,
    /// The commits that made the fix.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "commits")]
    pub fix: Vec<String>,
    /// Left out, it is the files of the `guards`.
    #[serde(default, deserialize_with = "filled_globs")]
    pub protects: Globs,
    /// Functions that uphold the invariant, besides what the fix wrote. An empty list leaves all judging to the cases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guards: Option<Vec<FunctionName>>,
    /// Each new use of one of these must come after a guard.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sinks: Vec<Sink>,
    #[serde(default, skip_serializing_if = "Globs::is_empty")]
    pub watch: Globs,
    /// Files that are pinned where they lie. A note has these, or `cases`, or both.
    #[serde(default, skip_serializing_if = "Globs::is_empty", deserialize_with = "filled_globs")]
    pub tests: Globs,
    /// Cases of which a copy is kept, so that their files stay free.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub cases: BTreeSet<CaseName>,
    /// The lines of the fix that no case defends, each after its file. Only the comparison of guards watches them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undefended: Vec<String>,
    /// It has no test, so only its guard is compared. [`Note::is_tripwire`] also knows a note that does not say so.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tripwire: bool,
    /// Empty for a tripwire.
    #[serde(default, skip_serializing_if = "String::is_empty", deserialize_with = "filled_text")]
    pub run: String,
    #[serde(default, skip_serializing_if = "Globs::is_empty")]
    pub inputs: Globs,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<NonZeroU32>,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "cwe")]
    pub cwe: Option<String>,
    #[serde(skip)]
    pub followed: Followed,
}

impl Note {
    pub const KEYS: &[&str] = &[
        "invariant",
        "reason",
        "advisory",
        "fix",
        "protects",
        "guards",
        "sinks",
        "watch",
        "tests",
        "cases",
        "undefended",
        "tripwire",
        "run",
        "inputs",
        "timeout",
        "cwe",
    ];

    pub fn pin(&self) -> String {
        hash_of(self)
    }

    pub fn named_guards(&self) -> &[FunctionName] {
        self.guards.as_deref().unwrap_or_default()
    }

    /// Whether it has a guard and no cases.
    pub fn is_tripwire(&self) -> bool {
        self.tripwire || (!self.named_guards().is_empty() && self.tests.is_empty() && self.cases.is_empty())
    }

    /// Whether `guards = []` has switched the comparison off.
    pub fn is_judged_by_cases_only(&self) -> bool {
        self.guards.as_ref().is_some_and(Vec::is_empty)
    }

    pub fn is_test(&self, path: &RepoPath) -> bool {
        self.tests.matches(path) && !is_policy_file(path)
    }

    pub fn is_protected(&self, path: &RepoPath) -> bool {
        (self.protects.matches(path) || self.followed.protects(path))
            && !self.tests.matches(path)
            && !is_policy_file(path)
            && !is_expected_output(path)
    }

    /// Whether an edit to `path` runs the test.
    pub fn covers(&self, path: &RepoPath) -> bool {
        let is_named = [&self.protects, &self.watch, &self.tests].iter().any(|globs| globs.matches(path));
        (is_named || self.followed.watches(path)) && !is_policy_file(path)
    }

    pub fn case_files(&self) -> BTreeSet<&RepoPath> {
        self.cases.iter().map(|name| &name.file).collect()
    }
}

fn filled_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    if text.trim().is_empty() { Err(D::Error::custom("this value must not be empty")) } else { Ok(text) }
}

fn filled_globs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Globs, D::Error> {
    let globs = Globs::deserialize(deserializer)?;
    if globs.is_empty() { Err(D::Error::custom("this list needs at least one glob")) } else { Ok(globs) }
}

fn commits<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let id = |typed: String| match typed.trim() {
        hex if hex.len() >= 4 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()) => Ok(hex.to_lowercase()),
        _ => Err(D::Error::custom(BadValue::Commit(typed))),
    };
    Vec::<String>::deserialize(deserializer)?.into_iter().map(id).collect()
}

fn cwe<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let typed = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    cwe_id(&typed).map(Some).map_err(D::Error::custom)
}

/// `CWE-347`, however it was typed.
pub fn cwe_id(typed: &str) -> Result<String, BadValue> {
    match typed.trim().to_uppercase().trim_start_matches("CWE-").parse::<u32>() {
        Ok(number) => Ok(format!("CWE-{number}")),
        Err(_) => Err(BadValue::Cwe(typed.to_owned())),
    }
}
