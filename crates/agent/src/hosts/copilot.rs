//! GitHub Copilot: the CLI and the cloud agent.

use serde_json::{Value, json};

use super::{Host, claude, folder, seconds};
use crate::event::{Action, Event, Payload, Reply, text};

pub const HOST: Host = Host {
    name: "copilot",
    signs: &[".github/hooks", ".github/copilot", ".github/copilot-instructions.md"],
    hooks_file: ".github/hooks/tracer-guard.json",
    versioned: true,
    comments: false,
    events: ["sessionStart", "preToolUse", "postToolUse", "agentStop"],
    entry,
    mcp_file: ".github/mcp.json",
    own_instructions: None,
    skills_dir: ".agents/skills",
    off_switches: &[
        (".github/copilot/settings.json", "/disableAllHooks", true),
        (".github/copilot/settings.local.json", "/disableAllHooks", true),
        (".github/hooks/tracer-guard.json", "/disableAllHooks", true),
    ],
    trust: "trust the folder, or pass --trust-folder with -p; until then Copilot skips the hooks without a word. It denies every tool where tracer-guard is not installed, so install it in the cloud agent's set-up steps too",
    parse,
    answer,
};

fn entry(event: Event, command: &str) -> Value {
    json!({"type": "command", "bash": command, "powershell": command, "timeoutSec": seconds(event)})
}

fn parse(payload: &Value) -> Payload {
    if payload.get("session_id").is_some() || payload.get("tool_name").is_some() {
        return claude::parse(payload);
    }
    // The arguments come as an object, as JSON inside a string, or as the bare text of a patch.
    let given = &payload["toolArgs"];
    let decoded = crate::json::inside(given);
    Payload {
        session: text(payload, &["sessionId"]).unwrap_or_default().into(),
        cwd: folder(text(payload, &["cwd"])),
        action: Action::of_tool(text(payload, &["toolName"]).unwrap_or_default(), decoded.as_ref().unwrap_or(given)),
        round: (payload["stop_hook_active"] == true).into(),
        ..Payload::default()
    }
}

/// Copilot shows the user neither `systemMessage` nor standard error, but it does show a progress line.
fn answer(_: Event, reply: &Reply) -> Option<Value> {
    Some(match reply {
        Reply::Pass => return None,
        Reply::Tell(text) => json!({"type": "progress", "message": text}),
        Reply::Deny(why) => json!({"permissionDecision": "deny", "permissionDecisionReason": why}),
        Reply::Context(text) => json!({"additionalContext": text}),
        Reply::GoOn(why) => json!({"decision": "block", "reason": why}),
    })
}
