//! All that a review holds, for its reports.

use schemars::JsonSchema;
use serde::Serialize;
use tg_git::Repo;
use tg_lang::Source;

use super::decision::{self, HypothesisVerdict, Recorded};
use super::model::Plan;
use super::probe::{PROBES, Probe};
use super::repair::{REPAIRS, Repair};
use super::store::Review;
use crate::error::Result;

#[derive(Serialize, JsonSchema)]
pub struct ReviewSummary {
    #[serde(flatten)]
    pub plan: Plan,
    pub decisions: Vec<DecisionStanding>,
    /// The changed symbols that no decision is about.
    pub undecided: Vec<String>,
    pub probes: Vec<Probe>,
    /// Each patch that was put to the repair gate.
    pub repairs: Vec<Repair>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Standing")]
pub struct DecisionStanding {
    #[serde(flatten)]
    pub record: Recorded,
    /// Whether its evidence is still in the work tree.
    pub current: bool,
    /// Whether the gate accepted a repair for it.
    pub repaired: bool,
}

impl DecisionStanding {
    /// A flaw that is shown, not repaired, and not dismissed by a person.
    pub fn is_open_flaw(&self) -> bool {
        self.record.decision.verdict == HypothesisVerdict::Refuted
            && !self.repaired
            && self.record.person.as_ref().is_none_or(|ruling| ruling.accepted)
    }
}

impl ReviewSummary {
    pub fn of(repo: &Repo, review: &Review) -> Result<Self> {
        let source = Source { repo, tree: repo.work_tree()? };
        let repairs: Vec<Repair> = review.read(REPAIRS)?;
        let standing = |record: Recorded| {
            let repaired = repairs.iter().any(|repair| repair.accepted && repair.decisions.contains(&record.id));
            Ok(DecisionStanding { current: record.evidence_in(source)?.is_some(), repaired, record })
        };
        let decisions = decision::decisions(review)?.into_iter().map(standing).collect::<Result<Vec<_>>>()?;
        let keys = review.plan.symbols.iter().map(super::model::Symbol::key);
        let undecided =
            keys.filter(|key| !decisions.iter().any(|standing| standing.record.decision.function == *key)).collect();
        Ok(Self { plan: review.plan.clone(), decisions, undecided, probes: review.read(PROBES)?, repairs })
    }
}
