//! GitHub Copilot: the CLI, the cloud agent, and the agent in VS Code.

use std::path::Path;

use serde_json::{Value, json};

use super::switches::{Place, Switch, disable_all_hooks};
use super::{Answer, Call, HooksFile, Host, Layout, PLAIN, claude, seconds};
use crate::event::{Action, Event, Payload, Reply, text};

const FILE: &str = ".github/hooks/tracer-guard.json";
const VS_CODE: &[Place] = &[
    Place::Shared(".vscode/settings.json"),
    if cfg!(target_os = "macos") {
        Place::User("Library/Application Support/Code/User/settings.json", None)
    } else if cfg!(windows) {
        Place::User("AppData/Roaming/Code/User/settings.json", None)
    } else {
        Place::User(".config/Code/User/settings.json", Some("XDG_CONFIG_HOME"))
    },
];

pub const HOST: Host = Host {
    name: "copilot",
    signs: &[".github/hooks", ".github/copilot", ".github/copilot-instructions.md"],
    hooks: Some(HooksFile {
        path: FILE,
        layout: Layout::Versioned,
        events: &[
            ("sessionStart", Event::Start),
            ("preToolUse", Event::Before),
            ("postToolUse", Event::After),
            ("agentStop", Event::Stop),
        ],
        entry,
    }),
    mcp_file: Some(".github/mcp.json"),
    off_switches: &[
        disable_all_hooks(&[
            Place::Project(".github/copilot/settings.local.json"),
            Place::Project(".github/copilot/settings.json"),
            Place::User(".copilot/settings.json", Some("COPILOT_HOME")),
        ]),
        disable_all_hooks(&[Place::Project(FILE)]),
        Switch { name: "chat.hookFilesLocations", places: VS_CODE, turns_off: leaves_us_out },
        Switch {
            name: "chat.useHooks = false",
            places: VS_CODE,
            turns_off: |settings, _| Some(!settings["chat.useHooks"].as_bool()?),
        },
    ],
    trust: "trust the folder, or pass --trust-folder with -p; until then Copilot skips the hooks without a word. For the cloud agent, install tracer-guard in its set-up steps",
    parse,
    answer,
    ..PLAIN
};

fn entry(event: Event, call: &Call<'_>) -> Value {
    json!({"type": "command", "bash": call.command(event), "powershell": call.powershell(event), "timeoutSec": seconds(event)})
}

fn leaves_us_out(settings: &Value, _: &Path) -> Option<bool> {
    let is_ours = |place: &str| [".github/hooks", FILE].contains(&place.trim_start_matches("./").trim_end_matches('/'));
    let places = settings["chat.hookFilesLocations"].as_object()?;
    places.iter().filter(|(place, _)| is_ours(place)).map(|(_, is_on)| *is_on == false).min()
}

/// VS Code's payloads, and the CLI's for events with Claude's names.
fn is_like_claudes(payload: &Value) -> bool {
    ["session_id", "tool_name", "hook_event_name", "hookEventName"].iter().any(|key| payload.get(key).is_some())
}

fn parse(payload: &Value) -> Payload {
    if is_like_claudes(payload) {
        return claude::parse(payload);
    }
    // The arguments come as an object, as JSON inside a string, or as the bare text of a patch.
    let given = &payload["toolArgs"];
    let decoded = crate::json::inside(given);
    Payload {
        action: Action::of_tool(text(payload, &["toolName"]).unwrap_or_default(), decoded.as_ref().unwrap_or(given)),
        ..claude::parse(payload)
    }
}

/// The CLI reads the top level, and shows the user only a progress line. VS Code reads only `hookSpecificOutput`, and shows
/// `systemMessage`. A payload like Claude's may come from either.
fn answer(event: Event, reply: &Reply, payload: &Value) -> Answer {
    let mut answer = match reply {
        Reply::Pass => return Answer::Nothing,
        Reply::Tell(text) => json!({"type": "progress", "message": text}),
        Reply::Deny(why) => json!({"permissionDecision": "deny", "permissionDecisionReason": why}),
        Reply::Context(text) => json!({"additionalContext": text}),
        Reply::GoOn(why) => json!({"decision": "block", "reason": why}),
    };
    match reply {
        _ if !is_like_claudes(payload) => {}
        Reply::Tell(text) => answer["systemMessage"] = json!(text),
        _ => {
            answer["hookSpecificOutput"] = answer.clone();
            answer["hookSpecificOutput"]["hookEventName"] = claude::event_name(event, payload).into();
        }
    }
    Answer::Json(answer)
}
