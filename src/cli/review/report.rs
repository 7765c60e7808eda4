use std::path::PathBuf;

use serde_json::{Value, json};
use tg_git::Repo;
use tg_review::{Review, ReviewSummary};

use crate::cli::output::{self, Format};
use crate::error::{Error, Exit, Result};
use crate::report::json;
use crate::report::page::{Page, html, markdown};
use crate::report::review::{decisions, sarif};

/// Print the review: Markdown for a pull request, or --format html, sarif or json
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    destination: Destination,
}

impl Args {
    pub fn run(self, repo: &Repo, format: Format) -> Result<Exit> {
        let summary = ReviewSummary::of(repo, &Review::current(repo)?)?;
        self.destination.write(format, || json!(summary), || decisions::page(&summary), || sarif::review(&summary))
    }
}

#[derive(clap::Args)]
pub struct Destination {
    /// Write the report to this file [default: standard output]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Destination {
    pub fn write(
        self,
        format: Format,
        body: impl FnOnce() -> Value,
        page: impl FnOnce() -> Page,
        sarif: impl FnOnce() -> String,
    ) -> Result<Exit> {
        let text = match format {
            Format::Text | Format::Markdown => markdown::render(&page()),
            Format::Html => html::render(&page()),
            Format::Sarif => sarif(),
            Format::Json => json::document(body()),
            Format::Junit => {
                return Err(
                    Error::usage("a report has no JUnit format").hint("use --format markdown, html, sarif or json")
                );
            }
        };
        match self.output.filter(|file| file.as_os_str() != "-") {
            // As a shell's `>` does, this writes through a link or into a pipe, and replaces neither.
            Some(file) => std::fs::write(&file, text)
                .map_err(|error| Error::usage(format!("cannot write {}: {error}", file.display())))?,
            None => output::document(&text)?,
        }
        Ok(Exit::Ok)
    }
}
