//! `hunt run`: has the reviewer command propose candidates, and replays each.

use schemars::JsonSchema;
use serde::Deserialize;
use tg_git::{Repo, parse_oid};
use tg_lang::Source;

use super::model::{HuntCandidate, HuntFinding};
use super::plan::Hunt;
use super::record::record;
use crate::error::{Error, Result};
use crate::prompt::Prompt;
use crate::reviewer::{NoAnswer, Reviewer};
use crate::script::Scripts;

const PROPOSE: &str = include_str!("../../prompts/hunt.md");
const MAX_CANDIDATES: usize = 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Candidates {
    /// At most 10, the likeliest first. Empty if there is nothing to suspect.
    pub candidates: Vec<HuntCandidate>,
}

pub fn run(
    repo: &Repo,
    hunt: &Hunt,
    scripts: &Scripts<'_>,
    reviewer: &Reviewer<'_>,
) -> Result<Result<Vec<HuntFinding>, NoAnswer>> {
    let plan = &hunt.plan;
    if plan.symbols.is_empty() {
        return Ok(Ok(Vec::new()));
    }
    let [base, tree] = [parse_oid(plan.base.as_bytes())?, parse_oid(plan.tree.as_bytes())?];
    let mut prompt = Prompt::new(repo, PROPOSE)?;
    let chains = plan.entry_points.iter().map(|point| point.chain.join(" -> "));
    prompt.data("calls from each entry point to the changed code", &chains.collect::<Vec<_>>().join("\n"));
    for path in plan.symbols.iter().map(|symbol| &symbol.path).collect::<std::collections::BTreeSet<_>>() {
        prompt.data(&format!("the patch to {path}"), &repo.whole_patch(base, tree, std::slice::from_ref(path))?);
    }
    for symbol in plan.symbols.iter().filter(|symbol| symbol.is_callable()) {
        prompt.callers(Source { repo, tree }, symbol)?;
    }
    let proposed = reviewer.ask(prompt, |Candidates { candidates }| {
        if candidates.len() > MAX_CANDIDATES {
            return Err(Error::TooManyCandidates(MAX_CANDIDATES));
        }
        candidates.iter().try_for_each(HuntCandidate::validate).map(|()| candidates)
    })?;
    match proposed {
        Ok(candidates) => candidates
            .into_iter()
            .map(|candidate| record(repo, hunt, scripts, Some(reviewer), candidate))
            .collect::<Result<_>>()
            .map(Ok),
        Err(problem) => Ok(Err(problem)),
    }
}
