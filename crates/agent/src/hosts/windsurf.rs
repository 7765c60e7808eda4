//! Windsurf. It has an event for each kind of tool, and only those before a tool can block.

use serde_json::{Value, json};

use super::{HooksFile, Host, Layout, PLAIN, by_exit_code, folder};
use crate::event::{Action, Event, Payload, text};

pub const HOST: Host = Host {
    name: "windsurf",
    signs: &[".windsurf"],
    hooks: Some(HooksFile {
        path: ".windsurf/hooks.json",
        layout: Layout::Wrapped,
        events: &[("pre_write_code", Event::Before), ("pre_run_command", Event::Before)],
        entry: |event, call| json!({"command": call.command(event)}),
    }),
    skills_dir: Some(".windsurf/skills"),
    parse,
    answer: by_exit_code,
    ..PLAIN
};

fn parse(payload: &Value) -> Payload {
    let info = &payload["tool_info"];
    let action = match text(info, &["command_line"]) {
        Some(command) => Action::Shell(command.into(), None),
        None if text(payload, &["agent_action_name"]).is_some_and(|it| it.ends_with("read_code")) => {
            Action::of_tool("read", info)
        }
        None => Action::of_tool("write", info),
    };
    let session = text(payload, &["trajectory_id"]).unwrap_or_default().into();
    Payload { session, cwd: folder(text(info, &["cwd"])), action, ..Payload::default() }
}
