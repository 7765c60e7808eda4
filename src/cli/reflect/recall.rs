use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde_json::json;
use tg_base::text::one_line;
use tg_git::Repo;
use tg_policy::cwe_id;
use tg_reflect::{Damaged, Query, recall};

use crate::cli::output::Format;
use crate::cli::steps::{self, MAX_FILE_BYTES};
use crate::error::{Exit, Result};

const LINES_SHOWN: usize = 40;

/// Search this project's verified repairs, then the built-in standards
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("query").required(true).multiple(true).args(["words", "file", "cwe"])))]
pub struct Args {
    /// What to look for: words, code or a CWE id
    #[arg(value_name = "QUERY")]
    words: Vec<String>,
    /// Look for repairs of code like this file's; - for standard input
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Put this kind of weakness first
    #[arg(long, value_name = "ID")]
    cwe: Vec<String>,
    /// How many repairs to show
    #[arg(long, value_name = "N", default_value = "3")]
    limit: NonZeroUsize,
}

impl Args {
    pub fn run(self, repo: &Repo, format: Format) -> Result<Exit> {
        let words = self.words.join(" ");
        let mut cwes =
            self.cwe.iter().map(|cwe| cwe_id(cwe)).collect::<Result<Vec<_>, _>>().map_err(tg_gate::Error::from)?;
        cwes.extend(
            words
                .split_whitespace()
                .filter(|word| word.to_uppercase().starts_with("CWE-"))
                .filter_map(|word| cwe_id(word).ok()),
        );
        let code = self.file.as_deref().map(|file| steps::read(file, MAX_FILE_BYTES)).transpose()?;
        let text = format!("{words}\n{}", String::from_utf8_lossy(code.as_deref().unwrap_or_default()));
        let recalled = recall(
            repo,
            &Query {
                text: &text,
                cwes: &cwes,
                is_code: code.is_some() || words.contains('\n'),
                most: self.limit.get(),
            },
        )?;
        let mut lines = Vec::new();
        for hit in &recalled.results {
            let cwe = hit.cwe.as_ref().filter(|cwe| **cwe != hit.id).map(|cwe| format!(" ({cwe})")).unwrap_or_default();
            lines.push(one_line(&format!("{} {}{cwe}: {}", hit.kind, hit.id, hit.title)));
            lines.extend(hit.text.lines().take(LINES_SHOWN).map(|line| format!("  | {line}").trim_end().to_owned()));
        }
        lines.extend(recalled.results.is_empty().then(|| "nothing in the memory matches".to_owned()));
        lines.extend(warnings(&recalled.damaged));
        format.print(json!(recalled), &lines)?;
        Ok(Exit::Ok)
    }
}

pub fn warnings(damaged: &[Damaged]) -> Vec<String> {
    damaged
        .iter()
        .map(|entry| one_line(&format!("warning: {} is damaged, and was skipped: {}", entry.file, entry.problem)))
        .collect()
}
