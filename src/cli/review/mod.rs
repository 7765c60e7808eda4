mod gate;
mod init;
mod plan;
mod probe;
mod record;
pub(super) mod report;
mod run;

use tg_review::{Review, decisions};

use super::output::Format;
use super::steps::Rule;
use crate::error::{Exit, Result};

/// Check what an agent claimed about its patch against the code, and gate the repair
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    Plan(plan::Args),
    Record(record::Args),
    Probe(probe::Args),
    Gate(gate::Args),
    Run(run::Args),
    Report(report::Args),
    /// As a person, agree with a decision
    Accept(Rule),
    /// As a person, dismiss a decision; the repair gate then ignores it
    Reject(Rule),
    Init(init::Args),
}

impl Args {
    pub fn run(self, format: Format) -> Result<Exit> {
        if !matches!(self.step, Step::Report(_)) {
            format.require_plain()?;
        }
        let repo = super::work_tree()?;
        let rule = |rule: Rule, accepted| {
            let review = Review::current(&repo)?;
            rule.run(&repo, &review, decisions(&review)?.iter().map(|recorded| recorded.id.as_str()), accepted, format)
        };
        match self.step {
            Step::Plan(args) => args.run(&repo, format),
            Step::Record(_) => record::run(&repo, format),
            Step::Probe(args) => args.run(&repo, format),
            Step::Gate(args) => args.run(&repo, format),
            Step::Run(args) => args.run(&repo, format),
            Step::Report(args) => args.run(&repo, format),
            Step::Accept(args) => rule(args, true),
            Step::Reject(args) => rule(args, false),
            Step::Init(_) => init::run(&repo, format),
        }
    }
}
