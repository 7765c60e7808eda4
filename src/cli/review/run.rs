use serde_json::json;
use tg_base::text::one_line;
use tg_git::Repo;
use tg_reflect::remember_repair;
use tg_review::{DecisionStanding, HypothesisVerdict, Recorded, ReviewSummary, Reviewer, decide, repair};

use crate::cli::output::Format;
use crate::cli::steps::Asking;
use crate::error::{Exit, Result, feedback};
use crate::report::review::test_claim;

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
        let (scripts, base) = (self.asking.limits.scripts(repo)?, repo.named_tree(self.plan.base())?);
        let reviewer = Reviewer::require(repo, self.asking.reviewer.as_deref(), &scripts, base, feedback)?;
        let review = self.plan.begin(repo)?;
        let recorded = decide(repo, &review, &reviewer, self.limit)?;
        let mut lines = Vec::new();
        // One repair can answer several decisions, and need not answer the one that it was asked for.
        let is_open = |id: &str| {
            let all = ReviewSummary::of(repo, &review)?.decisions;
            Result::<_>::Ok(all.iter().any(|standing| standing.record.id == id && standing.is_open_flaw()))
        };
        for recorded @ Recorded { id, decision, .. } in &recorded {
            lines.push(super::record::line(recorded));
            lines.extend(decision.open_questions.iter().map(|question| format!("    open: {}", one_line(question))));
            if self.repair && decision.verdict == HypothesisVerdict::Refuted && is_open(id)? {
                match repair(repo, &review, &reviewer, recorded, remember_repair)? {
                    Ok(repair) => lines.extend(super::gate::lines(&repair).iter().map(|line| format!("    {line}"))),
                    Err(why) => lines.push(format!("    not repaired: {why}")),
                }
            }
        }
        let summary = ReviewSummary::of(repo, &review)?;
        let mut fresh = summary.decisions.iter().filter(|old| recorded.iter().any(|new| new.id == old.record.id));
        let exit = if fresh.any(DecisionStanding::is_open_flaw) {
            Exit::Refused
        } else if recorded.iter().any(|recorded| recorded.decision.verdict == HypothesisVerdict::Insufficient) {
            Exit::Inconclusive
        } else {
            Exit::Ok
        };
        lines.push(
            if recorded.is_empty() {
                "No symbol has changed."
            } else {
                "`tracer-guard review report` shows the evidence."
            }
            .into(),
        );
        lines.extend(review.plan.test_claims.iter().flat_map(test_claim));
        format.print(json!(summary), &lines)?;
        Ok(exit)
    }
}
