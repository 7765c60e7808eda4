//! Codex. It speaks Claude's dialect, but runs the tool if an answer has a key that it does not know.

use std::path::Path;

use serde_json::Value;
use tg_base::files::Real;

use super::switches::{Place, Switch};
use super::{Call, HooksFile, Host, Layout, PLAIN, claude, seconds};
use crate::event::{Action, Event, Payload};

const USERS: Place = Place::User(".codex/config.toml", Some("CODEX_HOME"));

pub const HOST: Host = Host {
    name: "codex",
    signs: &[".codex"],
    hooks: Some(HooksFile { path: ".codex/hooks.json", layout: Layout::Wrapped, events: claude::EVENTS, entry }),
    mcp_file: Some(".codex/config.toml"),
    off_switches: &[
        Switch {
            name: "features.hooks = false",
            places: &[Place::Project(".codex/config.toml"), USERS],
            turns_off: |settings, _| Some(!settings["features"]["hooks"].as_bool()?),
        },
        Switch { name: "enabled = false under hooks.state", places: &[USERS], turns_off: disables_one },
    ],
    trust: "trust the project, then accept each hook under /hooks, and again whenever they change; until then Codex skips them without a word, also in `codex exec`",
    parse,
    ..PLAIN
};

fn entry(event: Event, call: &Call<'_>) -> Value {
    claude::nested(event, call, seconds(event), ["Bash|apply_patch"; 2])
}

/// It does not pass on the folder that a command is to run in.
fn parse(payload: &Value) -> Payload {
    let payload = claude::parse(payload);
    Payload { hides_folder: matches!(payload.action, Action::Shell(_, None)), ..payload }
}

/// A hook's key is `FILE:EVENT:GROUP:HANDLER`, with the event in snake case.
fn disables_one(settings: &Value, file: &Path) -> Option<bool> {
    let hooks: Value = serde_json::from_str(std::fs::read_to_string(file).ok()?.trim_start_matches('\u{feff}')).ok()?;
    let is_ours = |key: &str| {
        let [handler, group, event, named] = *key.rsplitn(4, ':').collect::<Vec<_>>() else { return None };
        let (event, _) = claude::EVENTS.iter().find(|(name, _)| name.eq_ignore_ascii_case(&event.replace('_', "")))?;
        let command = hooks.pointer(&format!("/hooks/{event}/{group}/hooks/{handler}/command"))?.as_str()?;
        Some(command.contains("hook agent codex") && Path::new(named).real().ok()? == file.real().ok()?)
    };
    let states = settings["hooks"]["state"].as_object()?;
    Some(states.iter().any(|(key, state)| state["enabled"] == false && is_ours(key) == Some(true)))
}
