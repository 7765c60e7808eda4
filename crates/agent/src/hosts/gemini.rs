//! Gemini CLI.

use std::path::Path;

use serde_json::{Value, json};

use super::switches::{Place, Switch};
use super::{Answer, Call, HooksFile, Host, Layout, PLAIN, claude, seconds};
use crate::event::{Event, Reply};

const FILE: &str = ".gemini/settings.json";
const PLACES: &[Place] = &[Place::Project(FILE), Place::Home(FILE, "GEMINI_CLI_HOME")];
const EVENTS: &[(&str, Event)] = &[
    ("SessionStart", Event::Start),
    ("BeforeTool", Event::Before),
    ("AfterTool", Event::After),
    ("AfterAgent", Event::Stop),
];

pub const HOST: Host = Host {
    name: "gemini",
    signs: &[".gemini"],
    hooks: Some(HooksFile { path: FILE, layout: Layout::Wrapped, events: EVENTS, entry }),
    comments: true,
    mcp_file: Some(FILE),
    own_instructions: Some("GEMINI.md"),
    off_switches: &[
        Switch {
            name: "hooksConfig.enabled = false",
            places: PLACES,
            turns_off: |settings, _| Some(!settings["hooksConfig"]["enabled"].as_bool()?),
        },
        Switch { name: "hooksConfig.disabled", places: PLACES, turns_off: lists_ours },
    ],
    trust: "trust the folder, or set GEMINI_CLI_TRUST_WORKSPACE=true; with --skip-trust alone the hooks do not run",
    answer,
    ..PLAIN
};

/// Its time-outs are in milliseconds.
fn entry(event: Event, call: &Call<'_>) -> Value {
    let changing = "run_shell_command|write_file|replace";
    claude::nested(event, call, seconds(event) * 1000, [changing, &format!("{changing}|read_file|read_many_files")])
}

/// A hook without a name is listed by its command. The lists of all files add up.
fn lists_ours(settings: &Value, _: &Path) -> Option<bool> {
    let mut listed = settings["hooksConfig"]["disabled"].as_array()?.iter().filter_map(Value::as_str);
    listed.any(|command| command.contains("hook agent gemini")).then_some(true)
}

fn answer(event: Event, reply: &Reply, _: &Value) -> Answer {
    Answer::Json(match reply {
        Reply::Pass => return Answer::Nothing,
        Reply::Deny(why) | Reply::GoOn(why) => json!({"decision": "deny", "reason": why}),
        Reply::Context(text) => {
            json!({"hookSpecificOutput": {"hookEventName": EVENTS[event as usize].0, "additionalContext": text}})
        }
        Reply::Tell(text) => json!({"systemMessage": text}),
    })
}
