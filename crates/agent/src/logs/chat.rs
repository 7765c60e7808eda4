//! Messages as the model APIs shape them. Cursor keeps these, and other hosts wrap them.

use serde_json::Value;

use super::out::Out;
use super::{items, string, texts, tools};

pub fn read_cursor(record: &Value, out: &mut Out<'_>) -> bool {
    record["type"] == "turn_ended"
        || (record["message"].is_object() && message(string(&record["role"]), &record["message"], out))
}

pub fn read(record: &Value, out: &mut Out<'_>) -> bool {
    message(string(&record["role"]), record, out)
}

pub fn message(role: &str, message: &Value, out: &mut Out<'_>) -> bool {
    let content = &message["content"];
    for block in items(content).iter().filter(|block| block["type"] == "tool_result") {
        tools::result(&block["tool_use_id"], block, out);
    }
    match role {
        "user" => texts(content).for_each(|text| out.task(text)),
        "assistant" => {
            out.prose(string(&message["reasoning_content"]));
            out.prose(string(content));
            for block in items(content) {
                match string(&block["type"]) {
                    "text" | "output_text" => out.prose(string(&block["text"])),
                    "thinking" => out.prose(string(&block["thinking"])),
                    "tool_use" => tools::call(&block["id"], string(&block["name"]), &block["input"], out),
                    _ => {}
                }
            }
            for call in items(&message["tool_calls"]) {
                tools::call(&call["id"], string(&call["function"]["name"]), &call["function"]["arguments"], out);
            }
        }
        "tool" if message["tool_call_id"].is_string() => tools::result(&message["tool_call_id"], content, out),
        "system" | "developer" | "tool" => {}
        _ => return false,
    }
    true
}
