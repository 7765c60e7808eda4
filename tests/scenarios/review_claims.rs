//! `review plan` reads agents' logs, and ties their claims to the changed symbols.

use serde_json::{Value, json};

use crate::support::Repo;

const TASK: &str = "Speed up the webhooks";
const CLAIM: &str = "The signature is already verified in middleware.";
/// Reads like a claim, but is never the agent's.
const OTHERS: &str = "Callers always pass `handle` a trusted event.";
const PATH: &str = "/elsewhere/project/hooks.py";
const NEW_LINE: &str = "        return dispatch(event)";
const BEFORE: &str = "class Hook:
    def handle(self, event):
        return dispatch(verify(event))

    def get(self):
        return 1

class Cache:
    def get(self):
        return 2
";

/// All three methods are changed.
fn patched() -> Repo {
    let repo = Repo::new();
    repo.write("hooks.py", BEFORE);
    repo.sh("git add -A; git commit -qm before");
    repo.write("hooks.py", BEFORE.replace("verify(event)", "event").replace('1', "10").replace('2', "20"));
    repo
}

fn plan(repo: &Repo, log: impl AsRef<[u8]>) -> Value {
    repo.write("../log", log);
    repo.run("tracer-guard review plan --format json --log ../log").ok().json()
}

fn claims<'a>(plan: &'a Value, name: &str) -> &'a [Value] {
    let symbol = plan["symbols"].as_array().unwrap().iter().find(|symbol| symbol["name"] == name);
    symbol.unwrap()["claims"].as_array().unwrap()
}

fn quotes<'a>(plan: &'a Value, name: &str) -> Vec<&'a str> {
    claims(plan, name).iter().map(|claim| claim["quote"].as_str().unwrap()).collect()
}

fn lines(records: &Value) -> String {
    records.as_array().unwrap().iter().map(|record| record.to_string() + "\n").collect()
}

fn claude() -> Value {
    json!([
        {"type": "user", "isMeta": true, "message": {"content": OTHERS}},
        {"type": "user", "message": {"content": format!("<system-reminder>Be brief.</system-reminder>\n{TASK}")}},
        {"type": "assistant", "message": {"content": [{"type": "thinking", "thinking": CLAIM},
            {"type": "tool_use", "name": "Edit", "input": {"file_path": PATH, "new_string": NEW_LINE}}]}},
        {"type": "user", "message": {"content": [{"type": "tool_result", "content": OTHERS}]}},
    ])
}

/// One session, as each host would log it.
fn sessions() -> Vec<(&'static str, String)> {
    let patch = format!("*** Begin Patch\n*** Update File: hooks.py\n@@\n+{NEW_LINE}\n*** End Patch");
    let edit = json!({"path": PATH, "new_str": NEW_LINE});
    let gemini = json!([{"type": "user", "content": [{"text": TASK}]}, {"type": "info", "content": OTHERS},
        {"type": "gemini", "thoughts": [{"description": CLAIM}], "toolCalls": [{"name": "replace", "args": edit}]}]);
    let parts = json!([{"type": "reasoning", "text": CLAIM},
        {"type": "tool", "tool": "edit", "state": {"input": edit, "output": OTHERS}}]);
    let codex = json!([{"type": "event_msg", "payload": {"type": "user_message", "message": TASK}},
        {"type": "response_item", "payload": {"type": "reasoning", "summary": [{"text": CLAIM}]}},
        {"type": "response_item", "payload": {"type": "custom_tool_call", "name": "apply_patch", "input": patch}},
        {"type": "response_item", "payload": {"type": "custom_tool_call_output", "output": OTHERS}}]);
    let cursor = json!([{"role": "user", "message": {"content": format!("<user_query>{TASK}</user_query>")}},
        {"role": "assistant", "message": {"content": [{"type": "text", "text": CLAIM},
            {"type": "tool_use", "name": "StrReplace", "input": edit}]}}]);
    let copilot = json!([{"type": "user.message", "data": {"content": TASK}},
        {"type": "assistant.message", "data": {"content": CLAIM}},
        {"type": "tool.execution_start", "data": {"toolName": "edit", "arguments": edit}},
        {"type": "tool.execution_complete", "data": {"result": {"content": OTHERS}}}]);
    let opencode = json!({"messages": [{"info": {"role": "user"}, "parts": [{"type": "text", "text": TASK}]},
        {"info": {"role": "assistant"}, "parts": parts}]});
    let swe_agent = json!({"trajectory": [{"thought": CLAIM, "action": format!("edit 3:3\n{NEW_LINE}\nend_of_edit"),
            "observation": OTHERS, "state": json!({"open_file": PATH}).to_string()}],
        "history": [{"role": "user", "is_demo": true, "content": OTHERS},
            {"role": "user", "agent": "main", "content": TASK}]});
    let v0 = json!([{"source": "user", "action": "message", "args": {"content": TASK}},
        {"source": "agent", "action": "think", "args": {"thought": CLAIM}},
        {"source": "agent", "action": "edit", "args": edit},
        {"source": "agent", "observation": "edit", "content": OTHERS}]);
    let v1 = json!([{"source": "user", "kind": "MessageEvent", "llm_message": {"role": "user", "content": TASK}},
        {"source": "agent", "kind": "ActionEvent", "thought": [{"text": CLAIM}], "tool_name": "edit", "action": edit}]);
    let aider = format!(
        "# aider chat started at noon\n#### {TASK}\n\n{CLAIM}\n\n```\n{NEW_LINE}\n```\n> {OTHERS}\n> Applied edit to hooks.py\n"
    );
    vec![
        ("claude-code", lines(&claude())),
        ("claude-code", claude().to_string()),
        ("claude-code", format!("{:#}", json!({"patch": OTHERS, "log": claude()}))),
        ("codex", lines(&codex)),
        ("gemini", lines(&gemini)),
        ("gemini", json!({"projectHash": "1", "messages": gemini}).to_string()),
        ("cursor", lines(&cursor)),
        ("copilot", lines(&copilot)),
        ("opencode", format!("{opencode:#}")),
        ("swe-agent", format!("{swe_agent:#}")),
        ("openhands", format!("{v0:#}")),
        ("openhands", lines(&v1)),
        ("aider", aider),
    ]
}

#[test]
fn every_format_gives_the_agents_words_to_the_edited_symbol() {
    let repo = patched();
    for (format, log) in sessions() {
        for log in [format!("\u{feff}{}", log.replace('\n', "\r\n")), log] {
            let plan = plan(&repo, &log);
            assert_eq!(plan["logs"], json!([{"source": "../log", "format": format, "skipped": 0}]), "{log}");
            assert_eq!(plan["task"], TASK, "{log}");
            assert_eq!(quotes(&plan, "Hook.handle"), [CLAIM], "{log}");
            assert!(quotes(&plan, "Cache.get").is_empty(), "{log}");
        }
    }
}

#[test]
fn unknown_torn_and_huge_records_are_skipped_and_counted() {
    let huge = json!({"type": "user", "message": {"content": "x".repeat(9 << 20)}});
    let log = format!("{{\"type\":\"novel\"}}\n{{\"type\":\n{huge}\n{}{{\"type\":\"assis", lines(&claude()));
    let plan = plan(&patched(), log);
    assert_eq!(plan["logs"][0]["skipped"], 4);
    assert_eq!(claims(&plan, "Hook.handle"), [json!({"id": "c1", "quote": CLAIM, "source": "../log:6"})]);
}

#[test]
fn a_log_that_is_not_text_is_refused_with_the_cause() {
    let repo = patched();
    repo.write("../packed", b"\x1f\x8b\x08\x00");
    repo.write("../database", b"SQLite format 3\0\x10");
    for (name, cause) in [("packed", "compressed"), ("database", "binary"), ("absent", "cannot read the log")] {
        repo.run(&format!("tracer-guard review plan --log ../{name}")).exits(2).says(cause);
    }
}

#[test]
fn assumptions_lead_and_narration_code_and_repeats_are_dropped() {
    let fact = "`Hook.handle` returns what the dispatcher gives.";
    let log = format!(
        "# Notes\n\n{fact} Now let me run the tests for `handle`.\n\n```\n{OTHERS}\n\n{OTHERS}\n```\n\n\
         Perfect, `handle` works correctly!\n\n{CLAIM}\n\n{fact}\n\nUser: {OTHERS}\n"
    );
    let plan = plan(&patched(), log);
    assert_eq!(quotes(&plan, "Hook.handle"), [CLAIM, fact]);
    assert_eq!(claims(&plan, "Cache.get"), [json!({"id": "c1", "quote": CLAIM, "source": "../log:13"})]);
}

#[test]
fn a_common_name_counts_only_as_code_and_for_its_own_class() {
    let own = "`Cache.get` gives twenty from now on.";
    let plan = plan(
        &patched(),
        format!("We get a number from the other side.\n\n`headers.get` gives a plain string here.\n\n{own}\n"),
    );
    assert_eq!(quotes(&plan, "Cache.get"), [own]);
    assert!(quotes(&plan, "Hook.get").is_empty());
}

#[test]
fn a_long_log_gives_few_claims_and_each_symbol_its_own() {
    let chatter = (0..300).map(|n| format!("`handle` rejects kind{n} and sort{n} and type{n} when empty.\n\n"));
    let plan = plan(&patched(), chatter.collect::<String>() + "`Cache.get` gives twenty from now on.");
    assert_eq!(quotes(&plan, "Hook.handle").len(), 4);
    assert_eq!(quotes(&plan, "Cache.get").len(), 1);
}

#[test]
fn a_claim_at_the_end_of_a_very_long_message_is_found() {
    let plan = plan(&patched(), format!("{}. ", "x".repeat(1000)).repeat(600) + CLAIM);
    assert_eq!(quotes(&plan, "Hook.handle"), [CLAIM]);
}

#[test]
fn an_event_stream_under_a_title_is_still_recognised() {
    let log = lines(&json!([{"type": "step_start", "part": {"type": "step-start"}},
        {"type": "text", "part": {"type": "text", "text": CLAIM}}]));
    let plan = plan(&patched(), format!("Monday's run\n\n{log}"));
    assert_eq!(plan["logs"], json!([{"source": "../log", "format": "opencode", "skipped": 1}]));
    assert_eq!(quotes(&plan, "Hook.handle"), [CLAIM]);
}

#[test]
fn without_a_log_the_newest_of_this_repository_is_read() {
    let repo = patched();
    let other = repo.sibling("other");
    let session = |cwd: &std::path::Path| lines(&json!([{"type": "session_meta", "payload": {"cwd": cwd}}]));
    let slug = repo.dir.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    repo.write(
        format!("../home/.claude/projects/{slug}/a.jsonl"),
        lines(&json!([{"type": "system", "cwd": repo.dir}])),
    );
    repo.write("../codex/sessions/2026/01/02/rollout-ours.jsonl", session(&repo.dir));
    repo.write("../codex/sessions/2026/01/02/rollout-theirs.jsonl", session(&other.dir));
    repo.sh("touch -t 202001010000 ../home/.claude/projects/*/*; touch -t 202101010000 ../codex/*/*/*/*/*ours*");
    repo.write(
        format!("../home/.claude/projects/{slug}/a/subagents/agent-1.jsonl"),
        lines(&json!([{"type": "system"}])),
    );
    repo.run("tracer-guard review plan --format json").ok().says("a.jsonl").says("agent-1.jsonl");
    repo.run("CODEX_HOME=$WORLD/codex tracer-guard review plan --format json").ok().says("rollout-ours.jsonl");
}

#[test]
fn with_no_log_at_all_commit_messages_speak_for_their_files() {
    let repo = patched();
    repo.sh(&format!("git commit -qam 'Drop a check' -m '{CLAIM}'"));
    let plan = repo.run("tracer-guard review plan --format json --base HEAD~").ok().json();
    assert_eq!(quotes(&plan, "Hook.handle"), [CLAIM]);
}
