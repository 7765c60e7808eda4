//! Claude Code. Codex and Gemini CLI borrow much of its dialect.

use serde_json::{Value, json};

use super::{Host, folder, seconds};
use crate::event::{Action, Event, Payload, Reply, text};

pub const HOST: Host = Host {
    name: "claude",
    signs: &[".claude"],
    hooks_file: ".claude/settings.json",
    versioned: false,
    comments: false,
    events: EVENTS,
    entry,
    mcp_file: ".mcp.json",
    own_instructions: None,
    skills_dir: ".claude/skills",
    off_switches: &[
        (".claude/settings.json", "/disableAllHooks", true),
        (".claude/settings.local.json", "/disableAllHooks", true),
    ],
    trust: "start a new session, accept the folder's trust dialog, and allow the tracer-guard MCP server",
    parse,
    answer,
};

pub const EVENTS: [&str; 4] = ["SessionStart", "PreToolUse", "PostToolUse", "Stop"];

fn entry(event: Event, command: &str) -> Value {
    let changing = "Bash|PowerShell|Write|Edit|MultiEdit|NotebookEdit";
    nested(event, command, seconds(event), [changing, &format!("{changing}|Read")])
}

/// `matchers` pick the tools for `before` and for `after`.
pub fn nested(event: Event, command: &str, timeout: u32, matchers: [&str; 2]) -> Value {
    let hooks = json!([{"type": "command", "command": command, "timeout": timeout}]);
    match event {
        Event::Before => json!({"matcher": matchers[0], "hooks": hooks}),
        Event::After => json!({"matcher": matchers[1], "hooks": hooks}),
        Event::Start | Event::Stop => json!({"hooks": hooks}),
    }
}

pub fn parse(payload: &Value) -> Payload {
    Payload {
        session: text(payload, &["session_id"]).unwrap_or_default().into(),
        cwd: folder(text(payload, &["cwd"])),
        action: Action::of_tool(text(payload, &["tool_name"]).unwrap_or_default(), &payload["tool_input"]),
        round: (payload["stop_hook_active"] == true).into(),
        interrupted: false,
        forgot: matches!(text(payload, &["source"]), Some("compact" | "clear")),
    }
}

/// A pass prints nothing: an explicit "allow" would skip the user's own permission prompt.
pub fn answer(event: Event, reply: &Reply) -> Option<Value> {
    let name = EVENTS[event as usize];
    Some(match reply {
        Reply::Pass => return None,
        Reply::Deny(why) => {
            json!({"hookSpecificOutput": {"hookEventName": name, "permissionDecision": "deny", "permissionDecisionReason": why}})
        }
        Reply::Context(text) => json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}),
        Reply::GoOn(why) => json!({"decision": "block", "reason": why}),
        Reply::Tell(text) => json!({"systemMessage": text}),
    })
}
