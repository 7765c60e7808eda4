use serde_json::json;

use super::output::{self, Format};
use crate::error::{Exit, Result};
use crate::gate::status::{self, Standing};
use crate::git::Repo;
use crate::install::hooks::{self, Health, LOCAL_HOOKS, SERVER_HOOKS};
use crate::install::instructions;
use crate::policy::lock::Proof;
use crate::text::{clip, count, one_line};

/// Show the invariants, their proofs and attempts, and the hooks. Exits with 1 if a hook would not run
#[derive(clap::Args)]
pub struct Args {}

pub fn run(format: Format) -> Result<Exit> {
    let repo = Repo::discover()?;
    let hooks = hooks::health(&repo, if repo.bare { SERVER_HOOKS } else { LOCAL_HOOKS })?;
    let (invariants, warnings) =
        if repo.bare { Default::default() } else { (status::invariants(&repo)?, instructions::warnings(&repo)?) };
    let (agents, agent_lines, agents_run) = super::agents::status(&repo);
    let healthy = agents_run && hooks.iter().all(|hook| hook.installed);

    let mut lines = vec![if invariants.is_empty() { "Invariants: none".to_owned() } else { "Invariants:".to_owned() }];
    lines.extend(invariants.iter().flat_map(invariant_lines));
    lines.push("Hooks:".into());
    lines.extend(hooks.iter().map(hook_line));
    lines.extend(agent_lines.into_iter().filter(|_| !repo.bare));
    lines.extend(output::warnings(&warnings));
    if !healthy || !warnings.is_empty() {
        lines.push(format!("Run `tracer-guard install{}` to repair this.", if repo.bare { " --server" } else { "" }));
    }
    format.print(
        json!({"installed": healthy, "invariants": invariants, "hooks": hooks, "agents": agents, "warnings": warnings}),
        &lines,
    )?;
    Ok(if healthy { Exit::Ok } else { Exit::Refused })
}

fn invariant_lines(standing: &Standing) -> Vec<String> {
    let meaning = match standing.proof {
        _ if !standing.pinned => "; run `tracer-guard pin`",
        Proof::Proven => "",
        Proof::Weak => ": only exit codes are seen",
        Proof::Stale => ": the code from before the fix no longer loads",
        Proof::Unproven => ": the test has never been seen to fail",
    };
    let mut lines = vec![format!(
        "  {} ({}{meaning})",
        standing.id,
        if standing.pinned { standing.proof.name() } else { "not pinned" }
    )];
    lines.extend(standing.note.as_ref().map(|note| format!("    {}", clip(&one_line(&note.invariant), 200))));
    if standing.failing {
        lines.push(format!(
            "    refused, with {} used; tested on every commit until it holds",
            count(standing.attempts as usize, "attempt")
        ));
    }
    lines.extend(
        standing
            .problem
            .as_deref()
            .filter(|_| standing.pinned)
            .map(|problem| format!("    in the work tree, {}", one_line(problem))),
    );
    lines
}

fn hook_line(hook: &Health) -> String {
    format!(
        "  {:<20} {}",
        hook.name,
        hook.problem.as_deref().map_or("ok".into(), |problem| format!("would not run: {}", one_line(problem)))
    )
}
