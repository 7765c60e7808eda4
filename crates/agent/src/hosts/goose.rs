//! The hooks for Goose, which are installed as a plugin.
//!
//! A hook cannot add text to the agent's context there, and Goose takes any output but a decision for a failed hook.

use serde_json::{Value, json};

use super::{Answer, Call, HooksFile, Host, Layout, OwnFile, PLAIN, claude, seconds};
use crate::event::{Event, Payload, Reply};

pub const HOST: Host = Host {
    name: "goose",
    signs: &[".goose", ".goosehints", ".agents/plugins/tracer-guard"],
    hooks: Some(HooksFile {
        path: ".agents/plugins/tracer-guard/hooks/hooks.json",
        layout: Layout::Wrapped,
        events: claude::EVENTS,
        entry,
    }),
    files: &[OwnFile { path: ".agents/plugins/tracer-guard/plugin.json", text: manifest }],
    parse: |payload| Payload { round: None, ..claude::parse(payload) },
    answer,
    ..PLAIN
};

fn entry(event: Event, call: &Call<'_>) -> Value {
    claude::nested(event, call, seconds(event), ["^(shell|write|edit)$"; 2])
}

fn manifest(_: &Call<'_>) -> String {
    format!("{:#}\n", json!({"name": "tracer-guard", "version": "1.0.0", "description": "Keeps security fixes fixed"}))
}

/// Goose has one word, `block`, both for denying a tool call and for sending back an agent that wants to stop.
fn answer(_: Event, reply: &Reply, _: &Value) -> Answer {
    match reply {
        Reply::Deny(why) | Reply::GoOn(why) => Answer::Json(json!({"decision": "block", "reason": why})),
        _ => Answer::Nothing,
    }
}
