//! Codex's rollouts, and the events of `codex exec --json`.

use serde_json::Value;

use super::out::Out;
use super::{chat, items, string, texts, tools};

pub fn read(record: &Value, out: &mut Out<'_>) -> bool {
    let payload = &record["payload"];
    match string(&record["type"]) {
        "response_item" => return response(payload, out),
        "event_msg" => event(payload, out),
        "item.completed" => item(&record["item"], out),
        "session_meta" | "turn_context" | "world_state" | "compacted" | "inter_agent_communication_metadata" => {}
        kind => return ["thread.", "turn.", "item."].iter().any(|family| kind.starts_with(family)),
    }
    true
}

fn response(payload: &Value, out: &mut Out<'_>) -> bool {
    let id = &payload["call_id"];
    match string(&payload["type"]) {
        "message" => return chat::read(payload, out),
        "reasoning" => texts(&payload["summary"]).chain(texts(&payload["content"])).for_each(|text| out.prose(text)),
        "function_call" => tools::call(id, string(&payload["name"]), &payload["arguments"], out),
        "custom_tool_call" => tools::call(id, string(&payload["name"]), &payload["input"], out),
        "local_shell_call" => tools::call(id, "shell", &payload["action"], out),
        "agent_message" | "ghost_snapshot" | "compaction" => {}
        kind if kind.ends_with("_output") => tools::result(id, &payload["output"], out),
        kind => return kind.ends_with("_call"),
    }
    true
}

/// Most events only report progress.
fn event(payload: &Value, out: &mut Out<'_>) {
    match string(&payload["type"]) {
        "user_message" => out.task(string(&payload["message"])),
        "agent_message" => out.prose(string(&payload["message"])),
        "agent_reasoning" | "agent_reasoning_raw_content" => out.prose(string(&payload["text"])),
        "task_complete" => out.prose(string(&payload["last_agent_message"])),
        "patch_apply_end" if payload["success"] != false => changes(&payload["changes"], out),
        "item_completed" => item(&payload["item"], out),
        _ => {}
    }
}

fn item(item: &Value, out: &mut Out<'_>) {
    match string(&item["type"]) {
        "UserMessage" => texts(&item["content"]).for_each(|text| out.task(text)),
        "AgentMessage" | "agent_message" | "Reasoning" | "reasoning" | "Plan" => {
            for text in ["text", "content", "summary_text", "raw_content"].iter().flat_map(|key| texts(&item[key])) {
                out.prose(text);
            }
        }
        "CommandExecution" | "command_execution" => {
            out.command(string(&item["id"]), &texts(&item["command"]).collect::<Vec<_>>().join(" "));
            tools::result(&item["id"], item, out);
        }
        "FileChange" | "file_change" => changes(&item["changes"], out),
        _ => {}
    }
}

fn changes(changes: &Value, out: &mut Out<'_>) {
    for (path, change) in changes.as_object().into_iter().flatten() {
        out.edit(path, &tools::code(change));
    }
    for change in items(changes) {
        out.edit(string(&change["path"]), "");
    }
}
