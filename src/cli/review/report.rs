use serde_json::json;

use crate::cli::output::Format;
use crate::error::{Exit, Result};
use crate::git::Repo;
use crate::review::store::Review;
use crate::review::summary::Summary;

/// Print the review: Markdown for a pull request, or --format html, sarif or json
#[derive(clap::Args)]
pub struct Args {}

pub fn run(repo: &Repo, format: Format) -> Result<Exit> {
    format.print(json!(Summary::of(repo, &Review::current(repo)?)?), &[])?;
    Ok(Exit::Ok)
}
