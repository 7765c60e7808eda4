//! `hunt run`: has the reviewer command propose candidates, and replays each.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Candidate, Finding, Hunt, record};
use crate::error::{Error, Result};
use crate::git::{Repo, parse_oid};
use crate::review::prompt::Prompt;
use crate::review::reviewer::Reviewer;
use crate::review::script::Scripts;
use crate::review::source::Source;

const PROPOSE: &str = include_str!("../../../templates/prompts/hunt.md");
const MAX_CANDIDATES: usize = 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Candidates {
    /// At most 10, the likeliest first. Empty if there is nothing to suspect.
    pub candidates: Vec<Candidate>,
}

/// The inner error says why the reviewer proposed nothing that can be used.
pub fn run(
    repo: &Repo,
    hunt: &Hunt,
    scripts: &Scripts<'_>,
    reviewer: &Reviewer<'_>,
) -> Result<Result<Vec<Finding>, String>> {
    let plan = &hunt.plan;
    if plan.symbols.is_empty() {
        return Ok(Ok(Vec::new()));
    }
    let [base, tree] = [parse_oid(plan.base.as_bytes())?, parse_oid(plan.tree.as_bytes())?];
    let mut prompt = Prompt::new(repo, PROPOSE)?;
    let chains = plan.entry_points.iter().map(|point| point.chain.join(" -> "));
    prompt.data("calls from each entry point to the changed code", &chains.collect::<Vec<_>>().join("\n"));
    for path in plan.symbols.iter().map(|symbol| &symbol.path).collect::<std::collections::BTreeSet<_>>() {
        prompt.data(&format!("the patch to {path}"), &repo.patch(base, tree, std::slice::from_ref(path))?);
    }
    for symbol in plan.symbols.iter().filter(|symbol| symbol.is_callable()) {
        prompt.callers(Source { repo, tree }, symbol)?;
    }
    let proposed = reviewer.ask(prompt, |Candidates { candidates }| {
        if candidates.len() > MAX_CANDIDATES {
            return Err(Error::usage(format!("there are more than {MAX_CANDIDATES} candidates")));
        }
        candidates.iter().try_for_each(Candidate::validate).map(|()| candidates)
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
