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

/// The parts of a result that only repeat its call.
const ECHOES: [&str; 6] = ["command", "cmd", "parsed_cmd", "input", "description", "title"];

/// `id` ties a call to its result. `input` is the arguments, their JSON text, or free text.
pub fn call(id: &Value, name: &str, input: &Value, out: &mut Out<'_>) {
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
        let words: Vec<&str> = scripts.into_iter().chain([input]).flat_map(texts).collect();
        for text in &words {
            script(text, out);
        }
        out.command(string(id), &words.join(" "));
    }
}

/// Every text and exit status in a call's result, however its host nests them.
pub fn result(id: &Value, value: &Value, out: &mut Out<'_>) {
    if let Some(text) = value.as_str() {
        match crate::json::inside(value) {
            Some(decoded) if decoded.is_object() => result(id, &decoded, out),
            _ => out.output(string(id), text, None),
        }
    }
    for item in items(value) {
        result(id, item, out);
    }
    for (key, field) in value.as_object().into_iter().flatten() {
        match key.as_str() {
            "exit" | "exit_code" | "exitCode" => out.output(string(id), "", field.as_i64().map(|code| code != 0)),
            "is_error" => out.output(string(id), "", field.as_bool()),
            key if !ECHOES.contains(&key) => result(id, field, out),
            _ => {}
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
