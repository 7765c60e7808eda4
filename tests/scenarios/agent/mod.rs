//! Inside the agent: the hooks as each host calls them, their wiring, and the MCP server.

mod dialects;
mod hosts;
mod large;
pub mod mcp;
mod openhands;
mod sessions;
mod shell;
mod stop;
mod subagents;
mod wiring;

use serde_json::{Value, json};

use crate::support::{Outcome, Repo};

/// Calls a hook as a host does. It must exit 0, as hosts take other codes for a denial.
#[track_caller]
fn call(repo: &Repo, host: &str, event: &str, payload: impl AsRef<[u8]>) -> Outcome {
    std::fs::write(repo.world.join("payload"), payload).unwrap();
    let outcome = repo.run(&format!("tracer-guard hook agent {host} {event} <\"$WORLD/payload\""));
    outcome.ok();
    outcome
}

/// Claude's answer to these fields in session `one`; null if it prints nothing.
#[track_caller]
pub fn claude(repo: &Repo, event: &str, fields: &Value) -> Value {
    answer(&call(repo, "claude", event, merged(json!({"session_id": "one", "cwd": repo.dir}), fields)))
}

fn merged(mut base: Value, fields: &Value) -> String {
    base.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    base.to_string()
}

fn answer(outcome: &Outcome) -> Value {
    if outcome.stdout.is_empty() { Value::Null } else { outcome.json() }
}

#[track_caller]
pub fn assert_says(text: &Value, part: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(part)), "expected `{part}` in {text}");
}
