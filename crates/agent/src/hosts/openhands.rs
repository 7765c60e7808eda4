//! OpenHands. It takes context only at the start.

use serde_json::{Value, json};

use super::{Answer, Call, HooksFile, Host, PLAIN, claude, seconds};
use crate::event::{Event, Payload, Reply};

pub const HOST: Host = Host {
    name: "openhands",
    signs: &[".openhands"],
    hooks: Some(HooksFile { path: ".openhands/hooks.json", versioned: false, events: claude::EVENTS, entry }),
    parse: |payload| Payload { round: None, ..claude::parse(payload) },
    answer,
    ..PLAIN
};

fn entry(event: Event, call: &Call<'_>) -> Value {
    claude::nested(event, call, seconds(event), ["*"; 2])
}

fn answer(_: Event, reply: &Reply, _: &Value) -> Answer {
    match reply {
        Reply::Deny(why) | Reply::GoOn(why) => Answer::Json(json!({"decision": "deny", "reason": why})),
        Reply::Context(text) => Answer::Json(json!({"additionalContext": text})),
        Reply::Pass | Reply::Tell(_) => Answer::Nothing,
    }
}
