//! The regression hunt: what else did a patch change? A finding needs a live proof.

pub mod plan;
mod replay;
pub mod run;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::plan::HuntPlan;
use super::prompt::Prompt;
use super::reviewer::Reviewer;
use super::script::{Ran, Scripts};
use super::store::{Ruling, Store};
use crate::error::{Error, Result};
use crate::gate::log::now;
use crate::git::{self, Repo, parse_oid};
use crate::text::{one_line, quote};

const FINDINGS: &str = "findings.jsonl";
const SECOND_OPINION: &str = include_str!("../../../templates/prompts/second-opinion.md");

pub type Hunt = Store<HuntPlan>;

/// A suspected regression, with a script that shows it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Candidate {
    /// What worked before the patch and does not now.
    pub claim: String,
    pub kind: Kind,
    /// sh text, run from the repository's root. It prints a line `REACHED` once it has got to the code in
    /// question, and exits with 0 if the behaviour is right.
    pub script: String,
    /// sh text that uses the same code on ordinary input, and must exit with 0 on both trees.
    pub control: String,
    #[serde(default)]
    pub open_questions: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Security,
    Functional,
    Performance,
    Build,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Regression,
    PreExisting,
    NotReproduced,
    Inconclusive,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        ["regression", "pre-existing", "not-reproduced", "inconclusive"][self as usize]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Replay {
    /// `base` or `candidate`.
    pub on: String,
    /// `script` or `control`.
    pub what: String,
    pub milliseconds: u64,
    #[serde(flatten)]
    pub ran: Ran,
}

/// A fresh reviewer's reading of a reproduced difference.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Opinion {
    pub assessment: Assessment,
    pub why: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Assessment {
    Regression,
    IntendedChange,
    IncompleteFix,
    LatentBug,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub id: String,
    pub outcome: Outcome,
    /// How the runs lead to the outcome.
    pub why: String,
    pub time: String,
    /// The tree ids of the base and of the candidate.
    pub base: String,
    pub tree: String,
    #[serde(flatten)]
    pub candidate: Candidate,
    pub runs: Vec<Replay>,
    pub opinion: Option<Opinion>,
    /// For a regression: the command that makes a note of it, once it is mended and the script is saved.
    pub note: Option<String>,
    pub person: Option<Ruling>,
}

impl Candidate {
    fn validate(&self) -> Result<()> {
        if self.claim.trim().is_empty() {
            return Err(Error::usage("the claim is empty").hint("say what worked before the patch and does not now"));
        }
        Scripts::require_usable("`script`", &self.script)?;
        Scripts::require_usable("`control`", &self.control)
    }
}

/// Replays a candidate, adjudicates it, and files the finding.
pub fn record(
    repo: &Repo,
    hunt: &Hunt,
    scripts: &Scripts<'_>,
    reviewer: Option<&Reviewer<'_>>,
    mut candidate: Candidate,
) -> Result<Finding> {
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
    if let Some(reviewer) = reviewer.filter(|_| outcome == Outcome::Regression) {
        let mut prompt = Prompt::new(repo, SECOND_OPINION)?;
        prompt.data("the claim", &candidate.claim);
        prompt.data("the script", &candidate.script);
        match reviewer.ask(prompt, Ok::<Opinion, _>)? {
            Ok(given) => {
                outcome = match given.assessment {
                    Assessment::Regression => Outcome::Regression,
                    Assessment::IntendedChange => Outcome::NotReproduced,
                    Assessment::IncompleteFix | Assessment::LatentBug => Outcome::PreExisting,
                };
                if outcome != Outcome::Regression {
                    why = format!("{why}; lowered by a second reviewer: {}", given.why);
                }
                opinion = Some(given);
            }
            Err(problem) => candidate.open_questions.push(problem),
        }
    }
    let _lock = hunt.lock()?;
    let id = format!("h{}", hunt.read::<serde_json::Value>(FINDINGS)?.len() + 1);
    let note = (outcome == Outcome::Regression).then(|| {
        let (reason, broken) = (quote(&one_line(&candidate.claim)), git::short(trees[1]));
        format!("tracer-guard protect ID --files FILE --tests SCRIPT_FILE --run 'sh SCRIPT_FILE' --invariant TEXT --reason {reason} --broken-at {broken}")
    });
    let (base, tree) = (hunt.plan.base.clone(), hunt.plan.tree.clone());
    let finding =
        Finding { id, outcome, why, time: now().to_string(), base, tree, candidate, runs, opinion, note, person: None };
    hunt.append(FINDINGS, &finding)?;
    Ok(finding)
}

/// All that a hunt holds, for its reports.
#[derive(Serialize, JsonSchema)]
pub struct Summary {
    #[serde(flatten)]
    pub plan: HuntPlan,
    pub findings: Vec<Finding>,
}

impl Summary {
    pub fn of(hunt: &Hunt) -> Result<Self> {
        let mut rulings = hunt.rulings()?;
        let findings = hunt
            .read::<Finding>(FINDINGS)?
            .into_iter()
            .map(|finding| Finding { person: rulings.remove(&finding.id), ..finding });
        Ok(Self { plan: hunt.plan.clone(), findings: findings.collect() })
    }
}
