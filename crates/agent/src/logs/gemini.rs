//! Gemini CLI's chats, as JSON lines or as one object. Words that were later rewound still count.

use serde_json::Value;

use super::out::Out;
use super::{items, string, texts, tools};

pub fn read(record: &Value, out: &mut Out<'_>) -> bool {
    match string(&record["type"]) {
        "user" if record.get("content").is_some() => texts(&record["content"]).for_each(|text| out.task(text)),
        "gemini" => {
            for thought in items(&record["thoughts"]) {
                out.prose(string(&thought["description"]));
            }
            texts(&record["content"]).for_each(|text| out.prose(text));
            for call in items(&record["toolCalls"]) {
                tools::call(&call["id"], string(&call["name"]), &call["args"], out);
                tools::result(&call["id"], &call["result"], out);
            }
        }
        "info" | "warning" | "error" => return record.get("content").is_some(),
        _ => {
            for message in items(&record["$set"]["messages"]) {
                read(message, out);
            }
            return ["$set", "$rewindTo", "projectHash"].iter().any(|key| record.get(key).is_some());
        }
    }
    true
}
