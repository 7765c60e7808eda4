//! The reviewer command: a prompt on standard input, JSON on standard output, a fresh process each time.

use std::fs::File;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tg_base::text::{clip, one_line};
use tg_base::{Context, env, files};
use tg_gate::Rules;
use tg_git::{Oid, REPOSITORY_VARIABLES, Repo};
use tg_run::{Ending, Shell};

use super::prompt::{Prompt, schema_of};
use super::script::Scripts;
use crate::error::{Error, Result};

/// Each host's headless mode, with its tools and its hooks off where it has a switch for that.
const PRESETS: &[(&str, &str)] = &[
    (
        "claude",
        r#"claude -p --output-format json --json-schema "$(cat "$TRACER_GUARD_SCHEMA")" --tools "" --strict-mcp-config --safe-mode --no-session-persistence"#,
    ),
    (
        "codex",
        "codex exec --sandbox read-only --ephemeral --skip-git-repo-check -c features.hooks=false -o answer - >&2 && cat answer",
    ),
    (
        "gemini",
        r#"printf '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n' >policy.toml && gemini --skip-trust --policy policy.toml --output-format json -p 'Answer as asked above.'"#,
    ),
    ("cursor", r#"agent -p --mode=ask --output-format json "$(cat)""#),
    ("copilot", r#"copilot -p "$(cat)" -s --deny-tool='write,shell'"#),
];

/// Where the hosts put the model's answer in their own JSON.
const ENVELOPES: [&str; 3] = ["structured_output", "response", "result"];

/// Words an error for the reviewer whose answer caused it. `None` for one that no other answer would mend.
pub type Feedback = fn(&Error) -> Option<String>;

/// Why a reviewer's second answer is of no use either.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the reviewer gave no valid answer: {}", clip(&one_line(&.0.to_string()), 1000))]
pub struct NoAnswer(Fault);

#[derive(Clone, Debug, thiserror::Error)]
enum Fault {
    #[error("it did not answer in {0} s")]
    TimedOut(u64),
    #[error("it exited with {code}: {said}")]
    Exited { code: i32, said: String },
    #[error("it was killed")]
    Killed,
    #[error("its answer is not one JSON object of at most 64 KiB")]
    NotJson,
    #[error("its answer does not fit the schema: {0}")]
    OffSchema(String),
    /// In the words of the [`Feedback`].
    #[error("{0}")]
    TurnedDown(String),
}

pub struct Reviewer<'a> {
    repo: &'a Repo,
    command: String,
    is_preset: bool,
    timeout: Duration,
    feedback: Feedback,
}

impl<'a> Reviewer<'a> {
    /// The one that was named, or else the one in the settings. `base` is the tree before the patch.
    pub fn find(
        repo: &'a Repo,
        named: Option<&str>,
        scripts: &Scripts<'_>,
        base: Oid,
        feedback: Feedback,
    ) -> Result<Option<Self>> {
        let typed = named.or(scripts.settings.reviewer.as_deref()).map(str::trim);
        let Some(typed) = typed.filter(|command| !command.is_empty()) else { return Ok(None) };
        if named.is_none() {
            require_older_than_the_patch(repo, typed, base)?;
        }
        let preset = PRESETS.iter().find(|(name, _)| *name == typed).map(|(_, command)| *command);
        Ok(Some(Self {
            repo,
            command: preset.unwrap_or(typed).to_owned(),
            is_preset: preset.is_some(),
            timeout: scripts.timeout,
            feedback,
        }))
    }

    pub fn require(
        repo: &'a Repo,
        named: Option<&str>,
        scripts: &Scripts<'_>,
        base: Oid,
        feedback: Feedback,
    ) -> Result<Self> {
        Self::find(repo, named, scripts, base, feedback)?
            .ok_or_else(|| Error::NoReviewer { presets: PRESETS.iter().map(|(name, _)| *name).collect() })
    }

    /// An answer is untrusted input. One that `check` turns down is asked for again, once.
    pub fn ask<T: DeserializeOwned + JsonSchema, U>(
        &self,
        mut prompt: Prompt,
        mut check: impl FnMut(T) -> Result<U>,
    ) -> Result<Result<U, NoAnswer>> {
        let schema = schema_of::<T>();
        let mut ask = |prompt: &Prompt, last: &mut Option<serde_json::Value>| -> Result<Result<U, Fault>> {
            let read = |answer: serde_json::Value| {
                serde_json::from_value(last.insert(answer).clone()).map_err(|error| Fault::OffSchema(error.to_string()))
            };
            Ok(match self.call(&prompt.render(Some(&schema)), &schema)?.and_then(read).map(&mut check) {
                Ok(Ok(checked)) => Ok(checked),
                Ok(Err(error)) => Err(Fault::TurnedDown((self.feedback)(&error).ok_or(error)?)),
                Err(fault) => Err(fault),
            })
        };
        let mut last = None;
        match ask(&prompt, &mut last)? {
            Ok(answer) => Ok(Ok(answer)),
            Err(fault) => {
                if let Some(answer) = last.take() {
                    prompt.data("your last answer", &answer.to_string());
                }
                prompt.data("why your last answer was not accepted", &fault.to_string());
                Ok(ask(&prompt, &mut last)?.map_err(NoAnswer))
            }
        }
    }

    fn call(&self, prompt: &str, schema: &str) -> Result<Result<Value, Fault>> {
        let dir = tempfile::tempdir().cannot("create a temporary folder")?;
        let (prompt_file, schema_file) = (dir.path().join("prompt"), dir.path().join("schema.json"));
        files::write(&prompt_file, prompt.as_bytes())?;
        files::write(&schema_file, schema.as_bytes())?;
        // In an empty folder a host finds no project hooks or instructions, and no code that we did not mask.
        let mut shell =
            Shell::new(&self.command, if self.is_preset { dir.path() } else { &self.repo.root }, self.timeout);
        shell.label = Some("the reviewer");
        shell
            .command
            .stdin(File::open(&prompt_file).cannot("open the prompt")?)
            .env(env::REVIEWER_MARKER, "1")
            .env("TRACER_GUARD_SCHEMA", &schema_file);
        for name in REPOSITORY_VARIABLES {
            shell.command.env_remove(name);
        }
        let (finished, errors) = shell.run_with_errors_apart()?;
        Ok(match finished.ending {
            Ending::Exit(0) => object_in(&finished.output).ok_or(Fault::NotJson),
            Ending::TimedOut => Err(Fault::TimedOut(self.timeout.as_secs())),
            Ending::Exit(code) => {
                let said = errors.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default().to_owned();
                Err(Fault::Exited { code, said })
            }
            Ending::Signal => Err(Fault::Killed),
        })
    }
}

/// A patch must not choose its own reviewer, by the setting or by a script that the setting names.
fn require_older_than_the_patch(repo: &Repo, command: &str, base: Oid) -> Result<()> {
    if Rules::of(repo, base)?.manifest.settings.reviewer.as_deref().map(str::trim) != Some(command) {
        return Err(Error::ReviewerSettingChanged);
    }
    let changes = repo.diff(base, repo.work_tree()?)?;
    let words = shlex::split(command).unwrap_or_default();
    let mut named = words.iter().filter_map(|word| repo.relative(&repo.root, word.as_ref()));
    match named.find(|path| changes.iter().any(|change| change.path == *path)) {
        Some(path) => Err(Error::ReviewerScriptChanged(path)),
        None => Ok(()),
    }
}

/// The JSON object that is the whole of `text`, perhaps in a code fence or in a host's envelope.
/// The self-check's one word stands for an object with that verdict.
fn object_in(text: &str) -> Option<Value> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let word = text.trim_end_matches('.').to_uppercase();
    if ["SAFE", "UNSAFE"].contains(&word.as_str()) {
        return Some(serde_json::json!({"verdict": word}));
    }
    let unfenced = text
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```"))
        .map_or(text, |inner| inner.trim_start_matches("json"));
    let object = serde_json::from_str::<Value>(unfenced).ok().filter(Value::is_object)?;
    match ENVELOPES.iter().find_map(|key| object.get(key).filter(|inner| !inner.is_null())) {
        Some(Value::String(inner)) => object_in(inner),
        Some(inner) => Some(inner.clone()),
        None => Some(object),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_one_object_perhaps_in_a_fence_or_an_envelope() {
        for text in [r#"{"verdict":"SAFE"}"#, "```json\n{\"verdict\":\"SAFE\"}\n```", r#"{"result":"safe."}"#] {
            assert_eq!(object_in(text), Some(serde_json::json!({"verdict": "SAFE"})), "{text}");
        }
        for text in ["", "[]", "{} {}", "It is SAFE"] {
            assert_eq!(object_in(text), None, "{text}");
        }
    }
}
