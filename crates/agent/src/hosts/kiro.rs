//! Kiro. Only a hook before a tool can block, so that is the only one.

use serde_json::json;

use super::{Call, Host, OwnFile, PLAIN, by_exit_code};
use crate::event::Event;

pub const HOST: Host = Host {
    name: "kiro",
    signs: &[".kiro"],
    files: &[OwnFile { path: ".kiro/hooks/tracer-guard.json", text }],
    skills_dir: Some(".kiro/skills"),
    answer: by_exit_code,
    ..PLAIN
};

fn text(call: &Call<'_>) -> String {
    let action = json!({"type": "command", "command": call.command(Event::Before)});
    let hook = json!({"name": "tracer-guard", "trigger": "PreToolUse", "matcher": ".*", "action": action});
    format!("{:#}\n", json!({"version": "v1", "hooks": [hook]}))
}
