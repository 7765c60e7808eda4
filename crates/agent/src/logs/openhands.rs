//! OpenHands' events: V1 has a `kind`, and V0 an `action` or an `observation`.

use serde_json::Value;

use super::out::Out;
use super::{chat, items, string, texts, tools};

pub fn read(record: &Value, out: &mut Out<'_>) -> bool {
    let Some(source @ ("user" | "agent" | "environment" | "hook")) = record["source"].as_str() else { return false };
    let args = &record["args"];
    match (string(&record["kind"]), string(&record["action"]), source) {
        ("MessageEvent", _, "user" | "agent") => return chat::read(&record["llm_message"], out),
        ("ActionEvent", ..) => {
            out.prose(string(&record["reasoning_content"]));
            for block in items(&record["thinking_blocks"]) {
                out.prose(string(&block["thinking"]));
            }
            texts(&record["thought"]).for_each(|text| out.prose(text));
            tools::call(&record["tool_call_id"], string(&record["tool_name"]), &record["action"], out);
        }
        ("ObservationEvent", ..) => tools::result(&record["tool_call_id"], &record["observation"], out),
        ("", "", _) if record["observation"] == "run" => {
            for part in ["content", "extras"] {
                tools::result(&Value::Null, &record[part], out);
            }
        }
        ("", "", _) => return record["observation"].is_string(),
        ("", "message", "user") => out.task(args["content"].as_str().unwrap_or(string(&record["message"]))),
        ("", "message", "agent") => out.prose(args["content"].as_str().unwrap_or(string(&record["message"]))),
        ("", action, "agent") => {
            if !matches!(action, "think" | "finish") {
                out.prose(string(&args["thought"]));
            }
            tools::call(&Value::Null, action, args, out);
        }
        ("", ..) => {}
        (kind, ..) => return kind.ends_with("Event") || kind.ends_with("Observation") || kind.starts_with("Condens"),
    }
    true
}
