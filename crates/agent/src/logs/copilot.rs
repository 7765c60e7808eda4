//! Copilot's session events.

use serde_json::Value;

use super::out::Out;
use super::{items, string, tools};

const FAMILIES: [&str; 10] =
    ["session", "user", "assistant", "tool", "hook", "system", "subagent", "skill", "permission", "abort"];

pub fn read(record: &Value, out: &mut Out<'_>) -> bool {
    let (kind, data) = (string(&record["type"]), &record["data"]);
    if !data.is_object() || kind == "system" {
        return false;
    }
    match kind {
        "user.message" => out.task(string(&data["content"])),
        "assistant.message" | "assistant.reasoning" => {
            out.prose(string(&data["reasoningText"]));
            out.prose(string(&data["content"]));
            for request in items(&data["toolRequests"]) {
                tools::call(&request["toolCallId"], string(&request["name"]), &request["arguments"], out);
            }
        }
        "tool.execution_start" => tools::call(&data["toolCallId"], string(&data["toolName"]), &data["arguments"], out),
        "tool.execution_complete" => tools::result(&data["toolCallId"], &data["result"], out),
        _ => return kind.split('.').next().is_some_and(|family| FAMILIES.contains(&family)),
    }
    true
}
