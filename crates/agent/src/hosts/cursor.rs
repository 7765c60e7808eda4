//! Cursor.

use serde_json::{Value, json};

use super::{Host, folder, seconds};
use crate::event::{Action, Event, Payload, Reply, text};

pub const HOST: Host = Host {
    name: "cursor",
    signs: &[".cursor"],
    hooks_file: ".cursor/hooks.json",
    versioned: true,
    comments: false,
    events: ["sessionStart", "preToolUse", "postToolUse", "stop"],
    entry,
    mcp_file: ".cursor/mcp.json",
    own_instructions: None,
    skills_dir: ".agents/skills",
    off_switches: &[],
    trust: "open the folder as a trusted workspace, and enable the tracer-guard MCP server",
    parse,
    answer,
};

fn entry(event: Event, command: &str) -> Value {
    json!({"command": command, "timeout": seconds(event)})
}

fn parse(payload: &Value) -> Payload {
    let cwd = text(payload, &["cwd"]).filter(|dir| !dir.is_empty());
    Payload {
        session: text(payload, &["conversation_id", "session_id"]).unwrap_or_default().into(),
        cwd: folder(cwd.or_else(|| payload["workspace_roots"][0].as_str())),
        action: Action::of_tool(text(payload, &["tool_name"]).unwrap_or_default(), &payload["tool_input"]),
        round: payload["loop_count"].as_u64().unwrap_or(0),
        interrupted: text(payload, &["status"]) == Some("aborted"),
        forgot: false,
    }
}

/// Cursor may take an empty answer for a denial, and has no way to show a message at a stop.
#[allow(clippy::unnecessary_wraps)]
fn answer(event: Event, reply: &Reply) -> Option<Value> {
    Some(match reply {
        Reply::Deny(why) => json!({"permission": "deny", "agent_message": why, "user_message": why}),
        Reply::Context(text) => json!({"additional_context": text}),
        Reply::GoOn(why) => json!({"followup_message": why}),
        Reply::Pass | Reply::Tell(_) if event == Event::Before => json!({"permission": "allow"}),
        Reply::Pass | Reply::Tell(_) => json!({}),
    })
}
