use std::ffi::OsString;

use serde_json::json;
use tg_base::text::one_line;
use tg_git::Repo;
use tg_notes::globs;
use tg_reflect::{MendRequest, run};
use tg_review::Reviewer;

use super::check::ChangeArgs;
use crate::cli::output::Format;
use crate::cli::steps::Asking;
use crate::error::{Exit, Result, feedback};
use crate::report::reflect;

/// Have the reviewer command repair the UNSAFE functions. A patch is applied only once it is verified
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: ChangeArgs,
    #[command(flatten)]
    asking: Asking,
    /// How many patches to ask for at the most
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u32).range(1..=10))]
    rounds: u32,
    /// Boundary tests, which must fail without the patch and pass with it. Only then is the repair remembered
    #[arg(long, num_args = 1.., value_name = "GLOB")]
    test: Vec<OsString>,
    /// The sh command that runs those tests [default: written for the runner that is found]
    #[arg(long, value_name = "CMD", requires = "test")]
    run: Option<String>,
}

impl Args {
    pub fn run(self, repo: &Repo, format: Format) -> Result<Exit> {
        let base = self.change.base(repo)?;
        let reviewer = Reviewer::require(
            repo,
            self.asking.reviewer.as_deref(),
            &self.asking.limits.scripts(repo)?,
            base,
            feedback,
        )?;
        let paths = self.change.paths(repo, base)?;
        let outcome = run(
            repo,
            &reviewer,
            &MendRequest {
                base,
                paths: &paths,
                rounds: self.rounds,
                tests: globs(repo, &self.test)?,
                run: self.run.as_deref(),
            },
        )?;
        let mut lines = Vec::new();
        for (round, number) in outcome.rounds.iter().zip(1..) {
            lines.push(format!(
                "Patch {number} is {}",
                if round.problems.is_empty() { "applied to the work tree." } else { "not applied:" }
            ));
            lines.extend(round.problems.iter().map(|problem| format!("  - {}", one_line(problem))));
        }
        lines.extend(
            (outcome.applied && !outcome.suite)
                .then(|| "No suite is set, so run the project's tests yourself.".to_owned()),
        );
        lines.extend(outcome.deposited.iter().map(|path| format!("The repair is remembered; commit {path}.")));
        lines.extend(reflect::lines(&outcome.checked));
        format.print(json!(outcome), &lines)?;
        Ok(super::exit(outcome.checked.verdict))
    }
}
