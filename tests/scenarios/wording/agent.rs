//! What the agent's hooks answer.

use std::fmt::Write;

use serde_json::{Value, json};

use super::transcript::Transcript;
use crate::agent::claude;
use crate::support::team::{LOCK, NOTES};
use crate::support::tiny::{self, CODE, TEST, WEAKENED};
use crate::support::{Outcome, Repo};

/// Each value of an answer under its key, so that a message keeps its lines.
fn unfolded(answer: &Value) -> String {
    let mut text = String::new();
    for (key, value) in answer.as_object().into_iter().flatten() {
        match value {
            Value::Object(_) => text.push_str(&unfolded(value)),
            Value::String(value) => writeln!(text, "[{key}] {value}").unwrap(),
            _ => writeln!(text, "[{key}] {value}").unwrap(),
        }
    }
    text
}

fn hook(said: &mut Transcript, repo: &Repo, event: &str, fields: &Value) {
    let stdout = unfolded(&claude(repo, event, fields));
    let command = format!("tracer-guard hook agent claude {event}  # {fields}");
    said.record(repo, &Outcome { command, code: Some(0), stdout, stderr: String::new() });
}

/// Two stops of a session in which the agent does `work`.
fn stops(repo: &Repo, work: impl Fn()) -> Transcript {
    let mut said = Transcript::new();
    claude(repo, "start", &json!({"source": "startup"}));
    work();
    for again in [false, true] {
        hook(&mut said, repo, "stop", &json!({"stop_hook_active": again}));
    }
    said
}

#[test]
fn stop_after_weakening_the_fix() {
    let repo = tiny::protected();
    let mut said = stops(&repo, || repo.write(CODE, WEAKENED));
    hook(&mut said, &repo, "after", &json!({"tool_name": "Bash", "tool_input": {"command": "ls"}}));
    assert_wording!(said);
}

#[test]
fn stop_after_changing_the_settings() {
    let repo = tiny::with_settings("timeout = 60");
    let said = stops(&repo, || repo.replace(NOTES, "timeout = 60", "timeout = 90"));
    assert_wording!(said);
}

#[test]
fn stop_under_pins_that_were_broken_before() {
    let repo = tiny::protected();
    repo.append(TEST, "# the person's edit\n");
    let said = stops(&repo, || repo.append(CODE, "# edited\n"));
    assert_wording!(said);
}

#[test]
fn stop_with_notes_that_cannot_be_read() {
    let repo = tiny::protected();
    let said = stops(&repo, || repo.replace(NOTES, "protects =", "protect ="));
    assert_wording!(said);
}

#[test]
fn denials_before_a_tool() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    for path in [TEST, LOCK, ".tracer-guard/memory/auth.md", ".git/hooks/pre-commit"] {
        hook(&mut said, &repo, "before", &json!({"tool_name": "Write", "tool_input": {"file_path": path}}));
    }
    for command in ["rm SECURITY_NOTES.md", "git commit --no-verify", "tracer-guard uninstall", "tracer-guard approve"]
    {
        hook(&mut said, &repo, "before", &json!({"tool_name": "Bash", "tool_input": {"command": command}}));
    }
    assert_wording!(said);
}
