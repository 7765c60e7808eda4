//! One module per host: its files, its payloads and its answers.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;

use std::path::PathBuf;

use serde_json::Value;

use super::event::{Event, Payload, Reply};

pub const HOSTS: [&Host; 5] = [&claude::HOST, &codex::HOST, &gemini::HOST, &cursor::HOST, &copilot::HOST];

pub struct Host {
    /// As typed after `--agent`.
    pub name: &'static str,
    /// Paths that show that a project uses this host.
    pub signs: &'static [&'static str],
    pub hooks_file: &'static str,
    /// Whether the hooks file must say `"version": 1`.
    pub versioned: bool,
    /// Whether its JSON may hold comments.
    pub comments: bool,
    /// Its names for start, before, after and stop.
    pub events: [&'static str; 4],
    /// One element of an event's list in the hooks file.
    pub entry: fn(Event, &str) -> Value,
    pub mcp_file: &'static str,
    /// The instruction file that it reads, if it does not read `AGENTS.md`.
    pub own_instructions: Option<&'static str>,
    pub skills_dir: &'static str,
    /// Each setting that turns the hooks off: its file, the way to it, and its value then.
    pub off_switches: &'static [(&'static str, &'static str, bool)],
    /// What the user must still do before the hooks run.
    pub trust: &'static str,
    pub parse: fn(&Value) -> Payload,
    /// `None` prints nothing.
    pub answer: fn(Event, &Reply) -> Option<Value>,
}

pub fn named(name: &str) -> Option<&'static Host> {
    HOSTS.into_iter().find(|host| host.name.eq_ignore_ascii_case(name.trim()))
}

impl Host {
    /// Cursor also runs Claude's hook file, with a payload of its own.
    pub fn sender(&'static self, payload: &Value) -> &'static Self {
        if payload.get("cursor_version").is_some() { &cursor::HOST } else { self }
    }
}

/// How long each hook may take, in seconds. A stop runs the boundary tests.
fn seconds(event: Event) -> u32 {
    match event {
        Event::Start => 120,
        Event::Before | Event::After => 30,
        Event::Stop => 600,
    }
}

/// Hosts start hooks in the project's folder, so that is the one to assume.
fn folder(given: Option<&str>) -> PathBuf {
    std::path::absolute(given.filter(|dir| !dir.is_empty()).unwrap_or(".")).unwrap_or_default()
}
