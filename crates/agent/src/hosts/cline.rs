//! Cline. Each hook is a script, and there is none at a stop.

use serde_json::{Value, json};

use super::{Answer, Call, Host, OwnFile, PLAIN, folder};
use crate::event::{Action, Event, Payload, Reply, text};

pub const HOST: Host = Host {
    name: "cline",
    signs: &[".clinerules/hooks"],
    files: &[
        OwnFile { path: ".clinerules/hooks/TaskStart", text: |call| script(call, Event::Start) },
        OwnFile { path: ".clinerules/hooks/PreToolUse", text: |call| script(call, Event::Before) },
        OwnFile { path: ".clinerules/hooks/PostToolUse", text: |call| script(call, Event::After) },
    ],
    skills_dir: None,
    trust: "tick \"Enable Hooks\" in Cline's feature settings",
    parse,
    answer,
    ..PLAIN
};

fn script(call: &Call<'_>, event: Event) -> String {
    format!("#!/bin/sh\n# Written by `tracer-guard install`.\nexec {}\n", call.command(event))
}

fn parse(payload: &Value) -> Payload {
    let tool = payload.get("preToolUse").unwrap_or(&payload["postToolUse"]);
    Payload {
        session: text(payload, &["taskId"]).unwrap_or_default().into(),
        cwd: folder(payload["workspaceRoots"][0].as_str()),
        action: Action::of_tool(text(tool, &["toolName"]).unwrap_or_default(), &tool["parameters"]),
        ..Payload::default()
    }
}

fn answer(_: Event, reply: &Reply, _: &Value) -> Answer {
    Answer::Json(match reply {
        Reply::Deny(why) => json!({"cancel": true, "errorMessage": why}),
        Reply::Context(text) => json!({"cancel": false, "contextModification": text}),
        _ => json!({"cancel": false}),
    })
}
