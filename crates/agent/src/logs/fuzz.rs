//! Whatever a log holds, it is read to its end, and a damaged line costs only that line.

use std::io::BufReader;

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};
use tg_base::fuzz::{config, json, text};
use tg_review::TranscriptEntry;

use super::{read, records};

const WORDS: &[&str] =
    &["\"messages\":[", "\\\"", "```", "<think>", "</task>", "#### ", "> ", "User:", "*** Add File: "];
const TEXTS: [&str; 2] = [
    "# aider chat started at 1\n#### Fix it\nIt is safe.\na.py\n```\n<<<<<<< SEARCH\n=======\n>>>>>>> REPLACE\n```\n> Applied edit to a.py\n",
    "**User:** <task>Fix it</task>\n## Assistant\nIt is safe.\n~~~\ncode\n~~~\nTool: ok\n",
];

fn samples() -> Vec<Value> {
    let edit = json!({"path": "a.py", "edits": [{"new_str": "x"}]});
    let patch = "*** Begin Patch\n*** Update File: a.py\n+x\n*** Add File: b.py\n";
    let blocks =
        json!([{"type": "text", "text": "<think>Safe.</think>"}, {"type": "tool_use", "name": "Edit", "input": edit}]);
    vec![
        json!({"type": "assistant", "message": {"content": blocks}}),
        json!({"role": "user", "message": {"content": "<a>b</a><user_query>Fix it</user_query>"}}),
        json!({"type": "response_item", "payload": {"type": "custom_tool_call", "name": "apply_patch", "input": patch}}),
        json!({"type": "event_msg", "payload": {"type": "patch_apply_end", "changes": {"a.py": {"diff": "+x"}}}}),
        json!({"type": "assistant.message", "data": {"toolRequests": [{"name": "sh", "arguments": {"cmd": "sed -i s/a/b/ a.py"}}]}}),
        json!({"$set": {"messages": [{"type": "gemini", "content": "Safe.", "toolCalls": [{"name": "replace", "args": edit}]}]}}),
        json!({"info": {"role": "assistant"}, "parts": [{"type": "tool", "tool": "edit", "state": {"input": edit}}]}),
        json!({"source": "agent", "action": "edit", "args": edit}),
        json!({"thought": "Safe.", "action": "edit 1:1\nx", "state": "{\"open_file\": \"a.py\"}"}),
    ]
}

fn logs() -> impl Strategy<Value = String> {
    let lines = |records: Vec<Value>| records.iter().map(Value::to_string).collect::<Vec<_>>().join("\n");
    let documents = [lines(samples()), format!("{:#}", json!({"messages": samples()})), json!(samples()).to_string()];
    prop_oneof![vec(json(samples()), 1..4).prop_map(lines), text(documents, WORDS), text(TEXTS, WORDS)]
}

fn split(log: &str, chunk: usize) -> Vec<(usize, Option<Value>)> {
    let mut found = Vec::new();
    let mut input = BufReader::with_capacity(chunk, log.as_bytes());
    records::split(&mut input, &mut |record| found.push((record.line, record.value))).unwrap();
    found
}

proptest! {
    #![proptest_config(config(256))]

    #[test]
    fn every_quote_has_a_line_of_the_log(log in logs()) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &log).unwrap();
        let mut lines = Vec::new();
        let summary = read(file.path(), &mut |entry| match entry {
            TranscriptEntry::Prose { source, .. } => lines.push(source.rsplit(':').next().unwrap().parse::<usize>().unwrap()),
            TranscriptEntry::Passage { text, line, .. } if !text.is_empty() => lines.push(*line),
            _ => {}
        });
        prop_assert!(summary.is_ok() || log.contains('\0'));
        prop_assert!(lines.iter().all(|line| (1..=log.lines().count()).contains(line)), "{lines:?}");
    }

    #[test]
    fn the_size_of_a_read_changes_no_record(log in logs(), chunk in 1..40_usize) {
        prop_assert_eq!(split(&log, chunk), split(&log, 1 << 16));
    }

    #[test]
    fn the_record_after_a_damaged_line_is_read(damaged in text(samples().iter().map(Value::to_string).collect::<Vec<_>>(), WORDS)) {
        let sound = &samples()[0];
        let last = split(&format!("{sound}\n{damaged}\n{sound}\n"), 64).pop();
        prop_assert_eq!(last.and_then(|(_, value)| value), Some(sound.clone()));
    }
}
