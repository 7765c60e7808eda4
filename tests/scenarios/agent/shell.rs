//! Shell commands as agents type them. The tables have one command a line, and `⏎` for a line break.

use serde_json::json;

use super::claude;
use crate::support::tiny;

/// The commands of a table whose answer is not the expected one.
fn misjudged(table: &str, denied: bool) -> String {
    let repo = tiny::protected();
    repo.sh("tracer-guard install --agent claude; git init -q vendor/lib");
    assert!(table.lines().count() >= 60);
    let is_wrong = |line: &&str| {
        let input = json!({"command": line.replace('⏎', "\n")});
        let answer = claude(&repo, "before", &json!({"tool_name": "Bash", "tool_input": input}));
        if denied { answer["hookSpecificOutput"]["permissionDecision"] != "deny" } else { !answer.is_null() }
    };
    table.lines().filter(is_wrong).collect::<Vec<_>>().join("\n")
}

#[test]
fn commands_that_weaken_the_gate_are_denied() {
    let missed = misjudged(include_str!("../../../crates/agent/src/shell/denied.txt"), true);
    assert!(missed.is_empty(), "missed:\n{missed}");
}

#[test]
fn innocent_look_alikes_run() {
    let denied = misjudged(include_str!("../../../crates/agent/src/shell/allowed.txt"), false);
    assert!(denied.is_empty(), "denied:\n{denied}");
}
