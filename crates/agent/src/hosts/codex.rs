//! Codex. It speaks Claude's dialect, but runs the tool if an answer has a key that it does not know.

use serde_json::Value;

use super::{Host, claude, seconds};
use crate::event::Event;

pub const HOST: Host = Host {
    name: "codex",
    signs: &[".codex"],
    hooks_file: ".codex/hooks.json",
    versioned: false,
    comments: false,
    events: claude::EVENTS,
    entry,
    mcp_file: ".codex/config.toml",
    own_instructions: None,
    skills_dir: ".agents/skills",
    off_switches: &[(".codex/config.toml", "/features/hooks", false)],
    trust: "trust the project, then accept each hook under /hooks, and again whenever they change; until then Codex skips them without a word, also in `codex exec`",
    parse: claude::parse,
    answer: claude::answer,
};

fn entry(event: Event, command: &str) -> Value {
    claude::nested(event, command, seconds(event), ["Bash|apply_patch"; 2])
}
