use serde_json::json;

use crate::cli::output::Format;
use crate::cli::steps::Asking;
use crate::error::{Exit, Result};
use crate::git::Repo;
use crate::review::decision::{Finding, Recorded};
use crate::review::reviewer::Reviewer;
use crate::review::run;
use crate::review::summary::Summary;
use crate::text::one_line;

/// Plan, and have the reviewer command decide on each symbol. Exits with 1 for a flaw, 3 if some stay undecided
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    plan: super::plan::Args,
    #[command(flatten)]
    asking: Asking,
    /// Also ask for a repair of each flaw, and apply it if it passes the gate
    #[arg(long)]
    repair: bool,
    /// Ask about this many symbols at the most
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
}

impl Args {
    pub fn run(self, repo: &Repo, format: Format) -> Result<Exit> {
        let reviewer = Reviewer::require(repo, self.asking.reviewer.as_deref(), &self.asking.limits.scripts(repo)?)?;
        let review = self.plan.begin(repo)?;
        let recorded = run::decide(repo, &review, &reviewer, self.limit)?;
        let (mut lines, mut exit) = (Vec::new(), Exit::Ok);
        for recorded @ Recorded { decision, .. } in &recorded {
            lines.push(super::record::line(recorded));
            lines.extend(decision.open_questions.iter().map(|question| format!("    open: {}", one_line(question))));
            match decision.verdict {
                Finding::Refuted if self.repair => match run::repair(repo, &review, &reviewer, recorded)? {
                    Ok(repair) => lines.extend(super::gate::lines(&repair).iter().map(|line| format!("    {line}"))),
                    Err(why) => {
                        lines.push(format!("    not repaired: {why}"));
                        exit = Exit::Refused;
                    }
                },
                Finding::Refuted => exit = Exit::Refused,
                Finding::Insufficient if exit == Exit::Ok => exit = Exit::Inconclusive,
                Finding::Insufficient | Finding::Confirmed => {}
            }
        }
        lines.push(
            if recorded.is_empty() {
                "No symbol has changed."
            } else {
                "`tracer-guard review report` shows the evidence."
            }
            .into(),
        );
        format.print(json!(Summary::of(repo, &review)?), &lines)?;
        Ok(exit)
    }
}
