use serde_json::json;
use tg_git::Repo;
use tg_review::hunt::{Hunt, HuntSummary};

use crate::cli::output::Format;
use crate::cli::review::report::Destination;
use crate::error::{Exit, Result};
use crate::report::review::{findings, sarif};

/// Print the hunt: Markdown for a pull request, or --format html, sarif or json
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    destination: Destination,
}

impl Args {
    pub fn run(self, repo: &Repo, format: Format) -> Result<Exit> {
        let summary = HuntSummary::of(&Hunt::current(repo)?)?;
        self.destination.write(format, || json!(summary), || findings::page(&summary), || sarif::hunt(&summary))
    }
}
