//! `review probe`: runs a script on ordinary and boundary inputs, and files what it printed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tg_git::Repo;

use super::script::{Ran, Scripts};
use super::store::Review;
use crate::error::{Error, Result};

pub const PROBES: &str = "probes.jsonl";
const MAX_INPUTS: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Probe {
    /// What a decision lists under `probes`.
    pub id: String,
    pub tree: String,
    pub script: String,
    pub runs: Vec<ProbeRun>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Trial")]
pub struct ProbeRun {
    /// `ordinary` or `boundary`.
    pub kind: String,
    pub input: String,
    #[serde(flatten)]
    pub ran: Ran,
}

/// The script gets each input as `$1`. An ordinary input shows that a refusal is about the boundary
/// input, and not about a broken script.
pub fn probe(
    repo: &Repo,
    review: &Review,
    scripts: &Scripts<'_>,
    script: &str,
    [ordinary, boundary]: [&[String]; 2],
) -> Result<Probe> {
    Scripts::require_usable("the script", script)?;
    if ordinary.len() + boundary.len() > MAX_INPUTS {
        return Err(Error::TooManyInputs(MAX_INPUTS));
    }
    let tree = repo.work_tree()?;
    let inputs =
        ordinary.iter().map(|input| ("ordinary", input)).chain(boundary.iter().map(|input| ("boundary", input)));
    let trial = |(kind, input): (&str, &String)| {
        Ok(ProbeRun { kind: kind.into(), input: input.clone(), ran: scripts.run(tree, script, &[input])? })
    };
    let runs = inputs.map(trial).collect::<Result<_>>()?;
    let _lock = review.lock()?;
    let id = format!("p{}", review.read::<serde_json::Value>(PROBES)?.len() + 1);
    let probe = Probe { id, tree: tree.to_string(), script: script.into(), runs };
    review.append(PROBES, &probe)?;
    Ok(probe)
}
