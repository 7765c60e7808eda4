//! `hunt record`: files what a candidate's replay shows, and reads the findings back.

use schemars::JsonSchema;
use serde::Serialize;
use tg_base::text::{one_line, quote};
use tg_gate::log::now;
use tg_git::{Repo, parse_oid};

use super::model::{Assessment, HuntCandidate, HuntFinding, Opinion, ReplayOutcome};
use super::plan::{Hunt, HuntPlan};
use super::replay;
use crate::error::Result;
use crate::prompt::Prompt;
use crate::reviewer::Reviewer;
use crate::script::Scripts;

const FINDINGS: &str = "findings.jsonl";
const SECOND_OPINION: &str = include_str!("../../prompts/second-opinion.md");

/// Replays a candidate, adjudicates it, and files the finding.
pub fn record(
    repo: &Repo,
    hunt: &Hunt,
    scripts: &Scripts<'_>,
    reviewer: Option<&Reviewer<'_>>,
    mut candidate: HuntCandidate,
) -> Result<HuntFinding> {
    candidate.validate()?;
    let trees = [parse_oid(hunt.plan.base.as_bytes())?, parse_oid(hunt.plan.tree.as_bytes())?];
    if hunt.plan.of_work_tree && repo.work_tree()? != trees[1] {
        candidate
            .open_questions
            .push("the work tree has changed since `hunt plan`; this ran on the planned tree".into());
    }
    let (mut outcome, mut why, runs) = replay::adjudicate(scripts, trees, &candidate)?;
    let mut opinion = None;
    // Only a regression is put to the reviewer, so it can lower an outcome but never raise one.
    if let Some(reviewer) = reviewer.filter(|_| outcome == ReplayOutcome::Regression) {
        let mut prompt = Prompt::new(repo, SECOND_OPINION)?;
        prompt.data("the claim", &candidate.claim);
        prompt.data("the script", &candidate.script);
        match reviewer.ask(prompt, Ok::<Opinion, _>)? {
            Ok(given) => {
                outcome = match given.assessment {
                    Assessment::Regression => ReplayOutcome::Regression,
                    Assessment::IntendedChange => ReplayOutcome::NotReproduced,
                    Assessment::IncompleteFix | Assessment::LatentBug => ReplayOutcome::PreExisting,
                };
                if outcome != ReplayOutcome::Regression {
                    why = format!("{why}; lowered by a second reviewer: {}", given.why);
                }
                opinion = Some(given);
            }
            Err(problem) => candidate.open_questions.push(problem.to_string()),
        }
    }
    let _lock = hunt.lock()?;
    let id = format!("h{}", hunt.read::<serde_json::Value>(FINDINGS)?.len() + 1);
    let note = (outcome == ReplayOutcome::Regression).then(|| {
        let (reason, broken) = (quote(&one_line(&candidate.claim)), tg_git::short(trees[1]));
        format!("tracer-guard protect ID --files FILE --tests SCRIPT_FILE --run 'sh SCRIPT_FILE' --invariant TEXT --reason {reason} --broken-at {broken}")
    });
    let (base, tree) = (hunt.plan.base.clone(), hunt.plan.tree.clone());
    let finding = HuntFinding {
        id,
        outcome,
        why,
        time: now().to_string(),
        base,
        tree,
        candidate,
        runs,
        opinion,
        note,
        person: None,
    };
    hunt.append(FINDINGS, &finding)?;
    Ok(finding)
}

/// All that a hunt holds, for its reports.
#[derive(Serialize, JsonSchema)]
pub struct HuntSummary {
    #[serde(flatten)]
    pub plan: HuntPlan,
    pub findings: Vec<HuntFinding>,
}

impl HuntSummary {
    pub fn of(hunt: &Hunt) -> Result<Self> {
        let mut rulings = hunt.rulings()?;
        let findings = hunt
            .read::<HuntFinding>(FINDINGS)?
            .into_iter()
            .map(|finding| HuntFinding { person: rulings.remove(&finding.id), ..finding });
        Ok(Self { plan: hunt.plan.clone(), findings: findings.collect() })
    }
}
