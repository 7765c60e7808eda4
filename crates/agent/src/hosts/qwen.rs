//! Qwen Code: Claude's dialect, with Gemini's tools and its time-outs in milliseconds.

use serde_json::Value;

use super::switches::{Place, disable_all_hooks};
use super::{Call, HooksFile, Host, Layout, PLAIN, claude, seconds};
use crate::event::Event;

const FILE: &str = ".qwen/settings.json";

pub const HOST: Host = Host {
    name: "qwen",
    signs: &[".qwen"],
    hooks: Some(HooksFile { path: FILE, layout: Layout::Wrapped, events: claude::EVENTS, entry }),
    comments: true,
    mcp_file: Some(FILE),
    skills_dir: Some(".qwen/skills"),
    off_switches: &[disable_all_hooks(&[Place::Project(FILE), Place::User(FILE, Some("QWEN_HOME"))])],
    trust: "start a new session, trust the folder, and allow the tracer-guard MCP server",
    ..PLAIN
};

fn entry(event: Event, call: &Call<'_>) -> Value {
    let changing = "run_shell_command|monitor|write_file|edit|notebook_edit";
    claude::nested(event, call, seconds(event) * 1000, [changing, &format!("{changing}|read_file")])
}
