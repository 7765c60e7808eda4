use std::ffi::OsString;
use std::path::PathBuf;

use serde_json::json;
use tg_base::text::{list, one_line};
use tg_git::Repo;
use tg_notes::globs;
use tg_reflect::remember_repair;
use tg_review::{Repair, RepairRequest, Review, gate};

use crate::cli::output::Format;
use crate::cli::steps::{self, MAX_FILE_BYTES};
use crate::error::{Exit, Result};

const OUTPUT_LINES: usize = 12;

/// Apply a repair, but only if refuted hypotheses cover it and the suite and all invariants pass
#[derive(clap::Args)]
pub struct Args {
    /// A unified diff against the work tree; - for standard input
    #[arg(long, value_name = "FILE")]
    patch: PathBuf,
    /// Boundary tests, which must fail without the patch and pass with it
    #[arg(long, num_args = 1.., value_name = "GLOB")]
    test: Vec<OsString>,
    /// The sh command that runs those tests [default: written for the runner that is found]
    #[arg(long, value_name = "CMD", requires = "test")]
    run: Option<String>,
}

impl Args {
    pub fn run(self, repo: &Repo, format: Format) -> Result<Exit> {
        let patch = steps::read(&self.patch, MAX_FILE_BYTES)?;
        let repair = gate(
            repo,
            &Review::current(repo)?,
            &RepairRequest {
                patch: &patch,
                tests: globs(repo, &self.test)?,
                run: self.run.as_deref(),
                remember: remember_repair,
            },
        )?;
        format.print(json!(repair), &lines(&repair))?;
        Ok(if repair.accepted { Exit::Ok } else { Exit::Refused })
    }
}

pub fn lines(repair: &Repair) -> Vec<String> {
    let Some(note) = &repair.note else {
        let missing = repair.missing.iter().map(|missing| format!("  - {}", one_line(missing)));
        let output = repair.output.lines().take(OUTPUT_LINES).map(|line| format!("    | {line}"));
        return std::iter::once("The repair is refused, and the code is untouched:".to_owned())
            .chain(missing)
            .chain(output)
            .collect();
    };
    let proof = repair.proof.as_ref().map(|proof| format!(" Its boundary test is {proof}.")).unwrap_or_default();
    let mut lines = vec![
        format!("The repair is applied to the work tree: {}.", one_line(&list(&repair.changed))),
        format!("It answers {}, and the suite and all invariants pass.{proof}", list(&repair.decisions)),
        format!(
            "To keep it, {}check the wording and run this from the repository's root:",
            if note.tests.is_empty() { "write a boundary test, " } else { "" }
        ),
        format!("  {}", note.command),
    ];
    lines.extend(repair.deposited.iter().map(|path| format!("The repair is remembered; commit {path} with it.")));
    lines.extend(repair.output.lines().map(|line| format!("warning: {line}")));
    lines
}
