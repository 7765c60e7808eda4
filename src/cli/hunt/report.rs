use serde_json::json;

use crate::cli::output::Format;
use crate::cli::review::report::Destination;
use crate::error::{Exit, Result};
use crate::git::Repo;
use crate::report::review::{findings, sarif};
use crate::review::hunt::{Hunt, Summary};

/// Print the hunt: Markdown for a pull request, or --format html, sarif or json
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    destination: Destination,
}

impl Args {
    pub fn run(self, repo: &Repo, format: Format) -> Result<Exit> {
        let summary = Summary::of(&Hunt::current(repo)?)?;
        self.destination.write(format, || json!(summary), || findings::page(&summary), || sarif::hunt(&summary))
    }
}
