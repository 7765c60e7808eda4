//! SWE-agent's trajectories. Their `history` repeats the steps, and gives only the task.

use serde_json::Value;

use super::out::Out;
use super::{texts, tools};

pub fn read(record: &Value, out: &mut Out<'_>) -> bool {
    if record["role"].is_string() && (record["agent"].is_string() || record["is_demo"] == true) {
        if record["role"] == "user" && record["is_demo"] != true {
            for text in texts(&record["content"]) {
                out.task(text.split_once("ISSUE:\n").map_or(text, |(_, issue)| issue));
            }
        }
        return true;
    }
    let (Some(thought), Some(action)) = (record["thought"].as_str(), record["action"].as_str()) else { return false };
    out.prose(thought);
    let decoded = crate::json::inside(&record["state"]);
    if let Some(file) = decoded.as_ref().unwrap_or(&record["state"])["open_file"].as_str() {
        file.clone_into(&mut out.open_file);
    }
    let mut words = action.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
    match (words.next(), words.next(), words.next()) {
        (Some("open" | "create"), Some(path), _) => path.clone_into(&mut out.open_file),
        (Some("edit" | "insert"), ..) => out.edit(&out.open_file.clone(), action),
        (Some("str_replace_editor"), Some("create" | "str_replace" | "insert"), Some(path)) => out.edit(path, action),
        _ => {
            tools::script(action, out);
            out.command("", action);
            tools::result(&Value::Null, &record["observation"], out);
        }
    }
    true
}
