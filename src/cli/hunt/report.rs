use serde_json::json;

use crate::cli::output::Format;
use crate::error::{Exit, Result};
use crate::git::Repo;
use crate::review::hunt::{Hunt, Summary};

/// Print the hunt: Markdown for a pull request, or --format html, sarif or json
#[derive(clap::Args)]
pub struct Args {}

pub fn run(repo: &Repo, format: Format) -> Result<Exit> {
    format.print(json!(Summary::of(&Hunt::current(repo)?)?), &[])?;
    Ok(Exit::Ok)
}
