use serde_json::json;
use tg_git::Repo;
use tg_review::Reviewer;
use tg_review::hunt::{HuntSummary, ReplayOutcome, run};

use crate::cli::output::Format;
use crate::cli::steps::Asking;
use crate::error::{Exit, Result, feedback};

/// Plan, have the reviewer command write scripts, and run them as you. Exits with 1 for a regression
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    plan: super::plan::Args,
    #[command(flatten)]
    asking: Asking,
}

impl Args {
    pub fn run(self, repo: &Repo, format: Format) -> Result<Exit> {
        let scripts = self.asking.limits.scripts(repo)?;
        let base = repo.named_tree(&self.plan.base)?;
        let reviewer = Reviewer::require(repo, self.asking.reviewer.as_deref(), &scripts, base, feedback)?;
        let hunt = self.plan.begin(repo)?;
        let findings = run(repo, &hunt, &scripts, &reviewer)??;
        let mut lines: Vec<String> = findings.iter().flat_map(super::record::lines).collect();
        lines.extend(findings.is_empty().then(|| "No regression is suspected.".to_owned()));
        format.print(json!(HuntSummary::of(&hunt)?), &lines)?;
        let any = |outcome| findings.iter().any(|finding| finding.outcome == outcome);
        Ok(match (any(ReplayOutcome::Regression), any(ReplayOutcome::Inconclusive)) {
            (true, _) => Exit::Refused,
            (false, true) => Exit::Inconclusive,
            (false, false) => Exit::Ok,
        })
    }
}
