//! Cursor.

use serde_json::{Value, json};

use super::{Answer, Call, HooksFile, Host, Layout, PLAIN, folder, seconds};
use crate::event::{Action, Event, Payload, Reply, text};

pub const HOST: Host = Host {
    name: "cursor",
    signs: &[".cursor"],
    hooks: Some(HooksFile {
        path: ".cursor/hooks.json",
        layout: Layout::Versioned,
        events: &[
            ("sessionStart", Event::Start),
            ("preToolUse", Event::Before),
            ("postToolUse", Event::After),
            ("stop", Event::Stop),
        ],
        entry,
    }),
    mcp_file: Some(".cursor/mcp.json"),
    trust: "open the folder as a trusted workspace, and enable the tracer-guard MCP server",
    parse,
    answer,
    ..PLAIN
};

fn entry(event: Event, call: &Call<'_>) -> Value {
    let mut entry = json!({"command": call.command(event), "timeout": seconds(event)});
    if event == Event::Stop {
        // Its own limit of 5 is below ours, and would end a turn before the restore.
        entry["loop_limit"] = Value::Null;
    }
    entry
}

fn parse(payload: &Value) -> Payload {
    let cwd = text(payload, &["cwd"]).filter(|dir| !dir.is_empty());
    Payload {
        session: text(payload, &["conversation_id", "session_id"]).unwrap_or_default().into(),
        cwd: folder(cwd.or_else(|| payload["workspace_roots"][0].as_str())),
        action: Action::of_tool(text(payload, &["tool_name"]).unwrap_or_default(), &payload["tool_input"]),
        round: Some(payload["loop_count"].as_u64().unwrap_or(0)),
        interrupted: text(payload, &["status"]) == Some("aborted"),
        ..Payload::default()
    }
}

/// Cursor may take an empty answer for a denial, and has no way to show a message at a stop.
fn answer(event: Event, reply: &Reply, _: &Value) -> Answer {
    Answer::Json(match reply {
        Reply::Deny(why) => json!({"permission": "deny", "agent_message": why, "user_message": why}),
        Reply::Context(text) => json!({"additional_context": text}),
        Reply::GoOn(why) => json!({"followup_message": why}),
        Reply::Pass | Reply::Tell(_) if event == Event::Before => json!({"permission": "allow"}),
        Reply::Pass | Reply::Tell(_) => json!({}),
    })
}
