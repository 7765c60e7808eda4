//! Claude Code's transcripts and its `stream-json` output, and logs converted to that shape.

use serde_json::Value;

use super::out::Out;
use super::{chat, string};

const BOOKKEEPING: [&str; 15] = [
    "system",
    "summary",
    "progress",
    "attachment",
    "file-history-snapshot",
    "queue-operation",
    "custom-title",
    "ai-title",
    "last-prompt",
    "permission-mode",
    "agent-name",
    "pr-link",
    "tag",
    "stream_event",
    "rate_limit_event",
];

pub fn read(record: &Value, out: &mut Out<'_>) -> bool {
    match string(&record["type"]) {
        role @ ("user" | "assistant") if record["message"].is_object() => {
            let by_host = ["isMeta", "isCompactSummary", "isApiErrorMessage"].iter().any(|flag| record[flag] == true);
            let role = if record["message"]["role"] == "tool" { "tool" } else { role };
            by_host || chat::message(role, &record["message"], out)
        }
        "result" => {
            if record["is_error"] != true {
                out.prose(string(&record["result"]));
            }
            true
        }
        kind => BOOKKEEPING.contains(&kind),
    }
}
