//! Tool calls. Hosts name their tools differently, but their arguments much alike.

use serde_json::Value;

use super::out::Out;
use super::{items, string, texts};

/// Tools whose arguments are the agent's own words.
const SPEAKING: [&str; 6] = ["think", "thinking", "finish", "attempt_completion", "task_complete", "exitplanmode"];
const WORDS: [&str; 6] = ["thought", "final_thought", "message", "result", "summary", "plan"];
const PATHS: [&str; 6] = ["file_path", "path", "filePath", "target_file", "notebook_path", "absolute_path"];
const CODE: [&str; 14] = [
    "new_string",
    "new_str",
    "newString",
    "old_string",
    "old_str",
    "oldString",
    "content",
    "contents",
    "file_text",
    "code_edit",
    "new_source",
    "insert_text",
    "diff",
    "unified_diff",
];
const PATCH_HEADERS: [&str; 3] = ["*** Update File: ", "*** Add File: ", "*** Delete File: "];

/// `input` is the arguments, their JSON text, or free text.
pub fn call(name: &str, input: &Value, out: &mut Out<'_>) {
    let decoded = crate::json::inside(input);
    let input = decoded.as_ref().unwrap_or(input);
    let name = name.to_ascii_lowercase();
    if SPEAKING.contains(&name.as_str()) || name.ends_with("__think") || name.ends_with("sequentialthinking") {
        for key in WORDS {
            out.prose(string(&input[key]));
        }
    } else if let Some(path) = PATHS.iter().find_map(|key| input[key].as_str()) {
        let code = code(input);
        if !code.is_empty() {
            out.edit(path, &code);
        }
    } else {
        let scripts = ["command", "cmd", "patch", "patchText", "input"].map(|key| &input[key]);
        for text in scripts.into_iter().chain([input]).flat_map(texts) {
            script(text, out);
        }
    }
}

/// All the code in an edit's arguments.
pub fn code(input: &Value) -> String {
    let edits = items(&input["edits"]).iter().chain([input]);
    edits.flat_map(|edit| CODE.iter().filter_map(move |key| edit[key].as_str())).collect::<Vec<_>>().join("\n")
}

/// The edits that a patch, or a shell command, plainly makes.
pub fn script(text: &str, out: &mut Out<'_>) {
    if text.contains("*** Begin Patch") {
        let mut starts: Vec<_> = PATCH_HEADERS.iter().flat_map(|header| text.match_indices(header)).collect();
        starts.sort_unstable();
        let ends = starts.iter().skip(1).map(|(at, _)| *at).chain([text.len()]);
        for ((at, header), end) in starts.iter().zip(ends) {
            if let Some((path, body)) = text[at + header.len()..end].split_once('\n') {
                out.edit(path.trim(), body);
            }
        }
        return;
    }
    let first = text.trim_start().lines().next().filter(|line| line.len() < 4096).unwrap_or_default();
    let words = shlex::split(first).unwrap_or_default();
    let in_place = words.iter().any(|word| word == "sed") && words.iter().any(|word| word.starts_with("-i"));
    for (before, word) in words.iter().zip(words.iter().skip(1)) {
        if word.contains('.') && (in_place || matches!(before.as_str(), ">" | ">>" | "tee")) {
            out.edit(word, text);
        }
    }
}
