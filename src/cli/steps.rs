//! What the steps of `review` and `hunt` share: their input, their options, and a person's ruling.

use std::fs::File;
use std::io::{IsTerminal, Read, stdin};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::json;
use tg_base::env;
use tg_gate::log::now;
use tg_git::Repo;
use tg_review::{Ruling, Scripts, Store, Stored};

use super::output::Format;
use crate::error::{Error, Exit, Result};

const MAX_RECORD_BYTES: u64 = 1 << 20;
pub const MAX_FILE_BYTES: u64 = 8 << 20;

/// A file that the user named; `-` is standard input.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let name = if path == Path::new("-") { "the input".into() } else { path.display().to_string() };
    let unreadable = |error: std::io::Error| Error::usage(format!("cannot read {name}: {error}"));
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(stdin()) } else { Box::new(File::open(path).map_err(unreadable)?) };
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > limit {
        return Err(Error::usage(format!("{name} is larger than the limit of {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

/// One JSON object from standard input, of the schema with this name.
pub fn read_record<T: DeserializeOwned>(name: &str) -> Result<T> {
    let hint = format!("give one JSON object on standard input; `tracer-guard schema {name}` prints its form");
    if stdin().is_terminal() {
        return Err(Error::usage(format!("there is no {name} to read")).hint(hint));
    }
    let bytes = read("-".as_ref(), MAX_RECORD_BYTES)?;
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
        .map_err(|error| Error::usage(format!("cannot read the {name}: {error}")).hint(hint))
}

#[derive(clap::Args)]
pub struct Limits {
    /// Run a model's scripts through this command, such as a container; it is given `sh -c SCRIPT`
    #[arg(long, value_name = "CMD")]
    wrapper: Option<String>,
    /// The time limit of each script and each call of the reviewer [default: the `timeout` setting]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
}

impl Limits {
    pub fn scripts<'a>(&'a self, repo: &'a Repo) -> Result<Scripts<'a>> {
        Ok(Scripts::new(repo, self.wrapper.as_deref(), self.timeout)?)
    }
}

#[derive(clap::Args)]
pub struct Asking {
    /// A command that takes a prompt and prints JSON, or claude, codex, gemini, cursor or copilot [default: the `reviewer` setting]
    #[arg(long, value_name = "CMD")]
    pub reviewer: Option<String>,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(clap::Args)]
pub struct Rule {
    /// The record's id, such as d1 or h1
    id: String,
    /// Why
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    reason: String,
}

impl Rule {
    pub fn run<'a>(
        self,
        repo: &Repo,
        store: &Store<impl Stored>,
        mut known: impl Iterator<Item = &'a str>,
        accepted: bool,
        format: Format,
    ) -> Result<Exit> {
        if let Some(marker) = env::agent_marker() {
            return Err(Error::refused(format!(
                "only a person can accept or reject a record, and {marker} says that an agent runs this command"
            )));
        }
        if !known.any(|id| id == self.id) {
            return Err(
                Error::usage(format!("there is no record `{}`", self.id)).hint("the report shows each record's id")
            );
        }
        let ruling =
            Ruling { id: self.id, accepted, who: repo.identity()?, reason: self.reason, time: now().to_string() };
        store.rule(&ruling)?;
        format
            .print(json!(ruling), &[format!("{} is {}", ruling.id, if accepted { "accepted" } else { "rejected" })])?;
        Ok(Exit::Ok)
    }
}

/// The reviewer that was named, or else that of the settings, for questions about past fixes.
pub fn reviewer_for_fixes<'r>(repo: &'r tg_git::Repo, named: Option<&str>) -> Result<tg_review::Reviewer<'r>> {
    /// A model may think for some minutes.
    const SECONDS: u32 = 600;
    let scripts = tg_review::Scripts::new(repo, None, Some(SECONDS))?;
    Ok(tg_review::Reviewer::require(repo, named, &scripts, repo.tree_of(repo.head())?, crate::error::feedback)?)
}
