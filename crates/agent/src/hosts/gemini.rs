//! Gemini CLI.

use serde_json::{Value, json};

use super::{Host, claude, seconds};
use crate::event::{Event, Reply};

pub const HOST: Host = Host {
    name: "gemini",
    signs: &[".gemini"],
    hooks_file: ".gemini/settings.json",
    versioned: false,
    comments: true,
    events: ["SessionStart", "BeforeTool", "AfterTool", "AfterAgent"],
    entry,
    mcp_file: ".gemini/settings.json",
    own_instructions: Some("GEMINI.md"),
    skills_dir: ".agents/skills",
    off_switches: &[(".gemini/settings.json", "/hooksConfig/enabled", false)],
    trust: "trust the folder, or set GEMINI_CLI_TRUST_WORKSPACE=true; with --skip-trust alone the hooks do not run",
    parse: claude::parse,
    answer,
};

/// Its time-outs are in milliseconds.
fn entry(event: Event, command: &str) -> Value {
    let changing = "run_shell_command|write_file|replace";
    claude::nested(event, command, seconds(event) * 1000, [changing, &format!("{changing}|read_file|read_many_files")])
}

fn answer(event: Event, reply: &Reply) -> Option<Value> {
    Some(match reply {
        Reply::Pass => return None,
        Reply::Deny(why) | Reply::GoOn(why) => json!({"decision": "deny", "reason": why}),
        Reply::Context(text) => {
            json!({"hookSpecificOutput": {"hookEventName": HOST.events[event as usize], "additionalContext": text}})
        }
        Reply::Tell(text) => json!({"systemMessage": text}),
    })
}
