//! The values under `[settings]`.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Globs, Note, hash_of};

const DEFAULT_TIMEOUT_SECONDS: u32 = 120;

/// Each value is `None` while it has its default, so that spelling a default out changes no pin.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suite: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retries: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    restore: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timeout: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    jobs: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "owners")]
    pub owners: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<Globs>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewer: Option<String>,
    /// Installs what the tests need.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
    /// The variables that every test gets.
    #[serde(skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "variables")]
    pub env: BTreeMap<String, String>,
    /// Starts the servers that the tests call, and returns when they are ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub services: Option<String>,
    #[serde(skip_serializing_if = "Mode::is_default", deserialize_with = "mode")]
    pub mode: Mode,
    /// Forge logins, in lower case.
    #[serde(skip_serializing_if = "BTreeSet::is_empty", deserialize_with = "logins")]
    approvers: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Enforce,
    /// A trial: all is checked and told, and nothing is refused, counted or restored.
    Report,
}

impl Mode {
    #[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
    fn is_default(&self) -> bool {
        *self == Self::Enforce
    }
}

impl Settings {
    pub const KEYS: &[&str] = &[
        "suite",
        "retries",
        "restore",
        "timeout",
        "jobs",
        "owners",
        "link",
        "reviewer",
        "setup",
        "env",
        "services",
        "mode",
        "approvers",
    ];

    #[must_use]
    pub fn without_defaults(self) -> Self {
        Self {
            suite: self.suite.filter(|command| !command.trim().is_empty()),
            setup: self.setup.filter(|command| !command.trim().is_empty()),
            services: self.services.filter(|command| !command.trim().is_empty()),
            retries: self.retries.filter(|retries| *retries != 1),
            restore: self.restore.filter(|restore| !restore),
            timeout: self.timeout.filter(|seconds| seconds.get() != DEFAULT_TIMEOUT_SECONDS),
            jobs: self.jobs.filter(|jobs| jobs.get() != 1),
            ..self
        }
    }

    /// Without what lets more changes through.
    #[must_use]
    pub fn without_leniency(self) -> Self {
        Self { mode: Mode::Enforce, approvers: BTreeSet::new(), ..self }
    }

    pub fn pin(&self) -> String {
        hash_of(self)
    }

    /// Whose review approves a change of policy. With owners, only a signature does.
    pub fn approvers(&self) -> Vec<String> {
        self.approvers.iter().filter(|_| self.owners.is_empty()).cloned().collect()
    }

    pub fn retries(&self) -> u32 {
        self.retries.unwrap_or(1)
    }

    pub fn restores(&self) -> bool {
        self.restore.unwrap_or(true)
    }

    pub fn jobs(&self) -> usize {
        self.jobs.map_or(1, |jobs| jobs.get() as usize)
    }

    /// The time limit of a note's test, or with `None` that of the suite.
    pub fn timeout(&self, note: Option<&Note>) -> Duration {
        let seconds = note.and_then(|note| note.timeout).or(self.timeout);
        Duration::from_secs(seconds.map_or(DEFAULT_TIMEOUT_SECONDS, NonZeroU32::get).into())
    }
}

/// The type and the key in a line of a `.pub` file, without its comment.
pub fn owner_key(line: &str) -> Option<String> {
    let mut words = line.split_whitespace();
    let kind = words.find(|word| ["ssh-", "ecdsa-", "sk-"].iter().any(|prefix| word.starts_with(prefix)))?;
    let key = words.next().filter(|key| key.starts_with("AAAA"))?;
    Some(format!("{kind} {key}"))
}

fn mode<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Mode, D::Error> {
    match String::deserialize(deserializer)?.trim().to_lowercase().as_str() {
        "enforce" => Ok(Mode::Enforce),
        "report" => Ok(Mode::Report),
        _ => Err(D::Error::custom("the mode is \"enforce\" or \"report\"")),
    }
}

/// Whether `sh` takes this for the name of a variable.
pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|it: char| !it.is_ascii_digit()) && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}

fn variables<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, String>, D::Error> {
    let variable = |(name, value): (String, toml::Value)| {
        let text = match value {
            toml::Value::String(text) if !text.contains('\0') => text,
            toml::Value::Integer(_) | toml::Value::Boolean(_) => value.to_string(),
            _ => return Err(format!("write the value of `{name}` as text in quotes")),
        };
        if !is_variable_name(&name) {
            Err(format!("`{name}` is no name for a variable; use letters, digits and `_`"))
        } else if ["HOME", "PATH", "TMPDIR"].contains(&&*name) || name.starts_with("TRACER_GUARD_") {
            Err(format!("tracer-guard sets `{name}` for each run; take it out of `env`"))
        } else {
            Ok((name, text))
        }
    };
    toml::Table::deserialize(deserializer)?
        .into_iter()
        .map(variable)
        .collect::<Result<_, _>>()
        .map_err(D::Error::custom)
}

/// A forge's login, however it was typed.
pub fn login(typed: &str) -> String {
    typed.trim().trim_start_matches('@').to_lowercase()
}

fn logins<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeSet<String>, D::Error> {
    let logins: BTreeSet<String> = Vec::<String>::deserialize(deserializer)?.iter().map(|it| login(it)).collect();
    let is_plain = |it: &&String| !it.is_empty() && it.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    match logins.iter().find(|it| !is_plain(it)) {
        Some(other) => Err(D::Error::custom(format!(
            "`{other}` is not one person's login; give each in quotes of its own, and no team or e-mail address"
        ))),
        None => Ok(logins),
    }
}

fn owners<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let owners = Vec::<String>::deserialize(deserializer)?;
    match owners.iter().position(|line| owner_key(line).is_none()) {
        Some(index) => Err(D::Error::custom(format!(
            "owner {} is not an SSH public key; paste the line from its .pub file",
            index + 1
        ))),
        None => Ok(owners),
    }
}
