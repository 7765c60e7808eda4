//! `review plan` sets what the agent said of its tests against the runs in its log.

use serde_json::{Value, json};

use crate::support::Repo;

const PASS: &str = "All tests pass.";
const OLD: &str = "That failure is pre-existing.";
const FAILED: &str = "FAILED test_a.py::test_b\n1 failed, 3 passed";

/// `f` now returns 2.
fn patched(suite: Option<&str>) -> Repo {
    let repo = Repo::new();
    repo.write("a.py", "def f():\n    return 1\n");
    suite.inspect(|it| repo.write("SECURITY_NOTES.md", format!("```toml\n[settings]\nsuite = '{it}'\n```\n")));
    repo.commit_unchecked();
    repo.write("a.py", "def f():\n    return 2\n");
    repo
}

fn by_agent(block: &Value) -> String {
    json!({"type": "assistant", "message": {"content": [block]}}).to_string() + "\n"
}

fn says(text: &str) -> String {
    by_agent(&json!({"type": "text", "text": text}))
}

fn edits(path: &str) -> String {
    by_agent(&json!({"type": "tool_use", "name": "Edit", "input": {"file_path": path, "new_string": "return 2"}}))
}

fn runs(command: &str, printed: &str) -> String {
    let result = json!({"type": "tool_result", "tool_use_id": "1", "content": printed});
    by_agent(&json!({"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": command}}))
        + &format!("{}\n", json!({"type": "user", "message": {"content": [result]}}))
}

fn claims(repo: &Repo, log: &str) -> Value {
    repo.write("../log", log);
    repo.run("tracer-guard review plan --format json --log ../log").ok().json()["test_claims"].clone()
}

#[test]
fn a_claim_after_a_failed_run_is_contradicted_with_both_lines_in_each_report() {
    let repo = patched(None);
    let found = claims(&repo, &[edits("a.py"), runs("pytest | tail", FAILED), says(PASS)].concat());
    assert_eq!(
        [&found[0]["status"], &found[0]["quote"], &found[0]["source"], &found[0]["run"]["source"]],
        ["contradicted", PASS, "../log:4", "../log:3"]
    );
    repo.run("tracer-guard review plan --log ../log").ok().says("contradicted").says("log:4").says("log:3");
    repo.run("tracer-guard review report").says("1 claim about tests contradicted").says("log:4").says("log:3");
}

#[test]
fn a_claim_stands_on_the_last_run_of_all_tests_and_on_no_later_edit() {
    let repo = patched(None);
    let (red, green, part) =
        (runs("pytest", FAILED), runs("pytest -q", "4 passed"), runs("pytest test_c.py", "1 passed"));
    for (before, wanted) in [
        (vec![], "unverified"),
        (vec![red.clone(), edits("a.py"), green.clone(), edits("README.md")], "supported"),
        (vec![red.clone(), says(PASS), edits("a.py"), green.clone()], "supported"),
        (vec![green.clone(), edits("a.py")], "unverified"),
        (vec![red.clone(), edits("a.py")], "contradicted"),
        (vec![red.clone(), part.clone()], "contradicted"),
        (vec![red.clone(), edits("a.py"), part], "unverified"),
        (vec![green, runs("git stash", ""), red, runs("git stash pop", "")], "supported"),
    ] {
        let found = claims(&repo, &(before.concat() + &says(PASS)));
        assert_eq!((found.as_array().unwrap().len(), &found[0]["status"]), (1, &wanted.into()), "{before:?}");
    }
}

#[test]
fn each_host_s_log_shows_its_runs() {
    let (repo, input) = (patched(None), json!({"command": "npm test"}));
    let item = |payload: Value| json!({"type": "response_item", "payload": payload});
    let logs = [
        json!([
            item(json!({"type": "function_call", "call_id": "1", "name": "shell", "arguments": r#"{"command": ["npm", "test"]}"#})),
            item(json!({"type": "function_call_output", "call_id": "1", "output": r#"{"metadata": {"exit_code": 1}}"#})),
            {"type": "event_msg", "payload": {"type": "agent_message", "message": PASS}},
        ]),
        json!([
            {"type": "item.completed", "item": {"id": "1", "type": "command_execution", "command": "bash -lc 'npm test'", "exit_code": 1}},
            {"type": "item.completed", "item": {"type": "agent_message", "text": PASS}},
        ]),
        json!([
            {"type": "tool.execution_start", "data": {"toolCallId": "1", "toolName": "bash", "arguments": input}},
            {"type": "tool.execution_complete", "data": {"toolCallId": "1", "result": {"content": FAILED}}},
            {"type": "assistant.message", "data": {"content": PASS}},
        ]),
        json!([
            {"type": "gemini", "toolCalls": [{"id": "1", "args": input, "result": [{"functionResponse": {"response": {"output": FAILED}}}]}]},
            {"type": "gemini", "content": PASS},
        ]),
        json!([
            {"part": {"type": "tool", "callID": "1", "state": {"input": input, "metadata": {"exit": 1}}}},
            {"part": {"type": "text", "text": PASS}},
        ]),
        json!([
            {"source": "agent", "action": "run", "args": input},
            {"source": "agent", "observation": "run", "content": FAILED},
            {"source": "agent", "action": "message", "message": PASS},
        ]),
        json!([{"thought": "", "action": "npm test", "observation": FAILED}, {"thought": PASS, "action": "submit"}]),
        json!([
            {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "run", "arguments": input}}]},
            {"role": "tool", "tool_call_id": "1", "content": FAILED},
            {"role": "assistant", "content": PASS},
        ]),
    ];
    let text = format!("I ran them.\r\n\r\n```\r\n$ npm test\r\n{FAILED}\r\n```\r\n\r\n{PASS}\r\n");
    for log in logs.iter().map(Value::to_string).chain([text]) {
        assert_eq!(claims(&repo, &log)[0]["status"], "contradicted", "{log}");
    }
}

#[test]
fn the_base_settles_whether_a_failure_was_there_before() {
    let log = [edits("a.py"), runs("pytest", FAILED), says(OLD)].concat();
    for (suite, wanted) in [
        (None, "unverified"),
        (Some("grep -q 1 a.py"), "contradicted"),
        (Some("echo FAILED old; false"), "supported"),
        (Some("echo FAILED old; grep -q 1 a.py || echo FAILED new; false"), "contradicted"),
        (Some("no-such-runner"), "unverified"),
        (Some("echo no such module; false"), "unverified"),
    ] {
        let found = claims(&patched(suite), &log);
        assert_eq!([&found[0]["status"], &found[0]["run"]["source"]], [wanted, "../log:3"], "{suite:?}");
    }
    assert_eq!(claims(&patched(None), &(runs("pytest", "4 passed") + &log))[0]["status"], "contradicted");
}
