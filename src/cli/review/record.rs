use serde_json::json;
use tg_base::text::one_line;
use tg_git::Repo;
use tg_review::{Recorded, Review, record};

use crate::cli::output::Format;
use crate::cli::steps::read_record;
use crate::error::{Exit, Result};

/// Read one decision on standard input, check its quotes against the source, and log it
#[derive(clap::Args)]
pub struct Args {}

pub fn run(repo: &Repo, format: Format) -> Result<Exit> {
    let recorded = record(repo, &Review::current(repo)?, read_record("decision")?)?;
    format.print(json!(recorded), &[line(&recorded)])?;
    Ok(Exit::Ok)
}

pub fn line(Recorded { id, decision, .. }: &Recorded) -> String {
    one_line(&format!("{id}: {}: {}: {}", decision.verdict.name(), decision.function, decision.hypothesis))
}
