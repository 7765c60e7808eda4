use std::path::PathBuf;

use serde_json::json;
use tg_base::text::one_line;
use tg_git::Repo;
use tg_review::{Review, probe};

use crate::cli::output::Format;
use crate::cli::steps::{self, Limits, MAX_FILE_BYTES};
use crate::error::{Exit, Result};
use crate::report::review::ran;

/// Run a script on ordinary and boundary inputs in a snapshot, and file its output as evidence
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("text").required(true).args(["run", "script"])))]
pub struct Args {
    /// The script, as sh text. It gets each input as "$1", and runs from the repository's root
    #[arg(long, value_name = "SH", allow_hyphen_values = true)]
    run: Option<String>,
    /// The script, from a file
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// An input that should work; may be repeated
    #[arg(long, required = true, value_name = "INPUT", allow_hyphen_values = true)]
    ordinary: Vec<String>,
    /// An input that an attacker would try; may be repeated
    #[arg(long, required = true, value_name = "INPUT", allow_hyphen_values = true)]
    boundary: Vec<String>,
    #[command(flatten)]
    limits: Limits,
}

impl Args {
    pub fn run(self, repo: &Repo, format: Format) -> Result<Exit> {
        let from_file = self.script.map(|file| steps::read(&file, MAX_FILE_BYTES)).transpose()?;
        let script = self.run.unwrap_or_else(|| {
            String::from_utf8_lossy(&from_file.unwrap_or_default()).trim_start_matches('\u{feff}').to_owned()
        });
        let probe = probe(
            repo,
            &Review::current(repo)?,
            &self.limits.scripts(repo)?,
            &script,
            [&self.ordinary, &self.boundary],
        )?;
        let mut lines = vec![format!("Probe {}; list that id under `probes` in a decision.", probe.id)];
        for trial in &probe.runs {
            lines.extend(ran(&format!("{} input {:?}", trial.kind, one_line(&trial.input)), &trial.ran));
        }
        if probe.runs.iter().any(|trial| trial.kind == "ordinary" && !trial.ran.passed()) {
            lines.push(
                "warning: the script fails on an ordinary input too, so a failure on a boundary input shows nothing"
                    .into(),
            );
        }
        format.print(json!(probe), &lines)?;
        Ok(Exit::Ok)
    }
}
