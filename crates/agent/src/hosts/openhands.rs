//! OpenHands. The only context that reaches its agent is that of a hook on the user's message.

use serde_json::{Value, json};

use super::switches::Place;
use super::{Answer, Call, HooksFile, Host, Layout, PLAIN, claude, seconds};
use crate::event::{Event, Payload, Reply};

const FILE: &str = ".openhands/hooks.json";
const ON_MESSAGE: &str = "UserPromptSubmit";
/// A second start in a session records nothing anew, and lists the invariants again.
const EVENTS: &[(&str, Event)] =
    &[claude::EVENTS[0], (ON_MESSAGE, Event::Start), claude::EVENTS[1], claude::EVENTS[2], claude::EVENTS[3]];

pub const HOST: Host = Host {
    name: "openhands",
    signs: &[".openhands"],
    hooks: Some(HooksFile { path: FILE, layout: Layout::Flexible, events: EVENTS, entry }),
    fallback_hooks: Some(Place::User(FILE, None)),
    parse: |payload| Payload { round: None, ..claude::parse(payload) },
    answer,
    ..PLAIN
};

fn entry(event: Event, call: &Call<'_>) -> Value {
    claude::nested(event, call, seconds(event), ["*"; 2])
}

fn answer(_: Event, reply: &Reply, payload: &Value) -> Answer {
    match reply {
        Reply::Deny(why) | Reply::GoOn(why) => Answer::Json(json!({"decision": "deny", "reason": why})),
        Reply::Context(text) if payload["event_type"] == ON_MESSAGE => Answer::Json(json!({"additionalContext": text})),
        Reply::Pass | Reply::Tell(_) | Reply::Context(_) => Answer::Nothing,
    }
}
