mod plan;
mod record;
mod report;
mod run;

use tg_review::hunt::{Hunt, HuntSummary};

use super::output::Format;
use super::steps::Rule;
use crate::error::{Exit, Result};

/// Find what else a patch changed, and prove each regression on the old and the new code
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    Plan(plan::Args),
    Record(record::Args),
    Run(run::Args),
    Report(report::Args),
    /// As a person, agree with a finding
    Accept(Rule),
    /// As a person, dismiss a finding
    Reject(Rule),
}

impl Args {
    pub fn run(self, format: Format) -> Result<Exit> {
        if !matches!(self.step, Step::Report(_)) {
            format.require_plain()?;
        }
        let repo = super::work_tree()?;
        let rule = |rule: Rule, accepted| {
            let hunt = Hunt::current(&repo)?;
            rule.run(
                &repo,
                &hunt,
                HuntSummary::of(&hunt)?.findings.iter().map(|finding| finding.id.as_str()),
                accepted,
                format,
            )
        };
        match self.step {
            Step::Plan(args) => args.run(&repo, format),
            Step::Record(args) => args.run(&repo, format),
            Step::Run(args) => args.run(&repo, format),
            Step::Report(args) => args.run(&repo, format),
            Step::Accept(args) => rule(args, true),
            Step::Reject(args) => rule(args, false),
        }
    }
}
