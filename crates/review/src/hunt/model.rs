//! What a hunt is given and what it finds. These types are its JSON and its schema.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::script::{Ran, Scripts};
use crate::store::Ruling;

/// A suspected regression, with a script that shows it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "struct Candidate")]
#[schemars(rename = "Candidate")]
pub struct HuntCandidate {
    /// What worked before the patch and does not now.
    pub claim: String,
    pub kind: RegressionKind,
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
#[schemars(rename = "Kind")]
pub enum RegressionKind {
    Security,
    Functional,
    Performance,
    Build,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Outcome")]
pub enum ReplayOutcome {
    Regression,
    PreExisting,
    NotReproduced,
    Inconclusive,
}

impl ReplayOutcome {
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
#[schemars(rename = "Finding")]
pub struct HuntFinding {
    pub id: String,
    pub outcome: ReplayOutcome,
    /// How the runs lead to the outcome.
    pub why: String,
    pub time: String,
    /// The tree ids of the base and of the candidate.
    pub base: String,
    pub tree: String,
    #[serde(flatten)]
    pub candidate: HuntCandidate,
    pub runs: Vec<Replay>,
    pub opinion: Option<Opinion>,
    /// For a regression: the command that makes a note of it, once it is mended and the script is saved.
    pub note: Option<String>,
    pub person: Option<Ruling>,
}

impl HuntCandidate {
    pub(super) fn validate(&self) -> Result<()> {
        if self.claim.trim().is_empty() {
            return Err(Error::NoClaim);
        }
        Scripts::require_usable("`script`", &self.script)?;
        Scripts::require_usable("`control`", &self.control)
    }
}
