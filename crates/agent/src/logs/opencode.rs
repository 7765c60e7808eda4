//! OpenCode's export, and the events of `opencode run --format json`.

use serde_json::Value;

use super::out::Out;
use super::{items, string, tools};

pub fn read(record: &Value, out: &mut Out<'_>) -> bool {
    if record["part"]["type"].is_string() {
        agent_part(&record["part"], out);
        return true;
    }
    let Some(role) = record["info"]["role"].as_str() else { return false };
    for part in items(&record["parts"]) {
        if role == "assistant" {
            agent_part(part, out);
        } else if part["type"] == "text" && part["synthetic"] != true {
            out.task(string(&part["text"]));
        }
    }
    true
}

fn agent_part(part: &Value, out: &mut Out<'_>) {
    match string(&part["type"]) {
        "text" | "reasoning" if part["synthetic"] != true => out.prose(string(&part["text"])),
        "tool" => {
            tools::call(&part["callID"], string(&part["tool"]), &part["state"]["input"], out);
            tools::result(&part["callID"], &part["state"], out);
        }
        _ => {}
    }
}
