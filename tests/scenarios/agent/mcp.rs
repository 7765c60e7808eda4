//! The MCP server, through the official Python client.

use serde_json::{Value, json};

use crate::support::Repo;
use crate::support::tiny::{self, CODE, TEST, WEAKENED};

/// The list of tools, then the result of each call.
pub fn ask(repo: &Repo, calls: &Value) -> Value {
    let arguments = shlex::try_join([include_str!("mcp_client.py"), &calls.to_string()]).unwrap();
    repo.run(&format!("\"$TOOLS/venv/bin/python3\" -c {arguments}")).ok().json()
}

#[track_caller]
pub fn assert_result(result: &Value, is_error: bool, part: &str) {
    assert!(result["isError"] == is_error && result.to_string().contains(part), "expected `{part}` in {result}");
}

#[test]
fn a_fix_is_protected_read_and_checked() {
    let repo = tiny::fixed();
    let note = json!({
        "id": "auth", "files": [CODE], "tests": [TEST], "run": "sh security/auth_test.sh",
        "invariant": "--help lets no one in.", "reason": "-1; $(touch ran)",
    });
    let answers =
        ask(&repo, &json!([["protect", note], ["notes", {"paths": [CODE]}], ["notes", {"paths": ["README.md"]}]]));
    assert_result(&answers[1], false, "proven");
    assert_result(&answers[2], false, "--help lets no one in.");
    assert_result(&answers[2], false, "-1; $(touch ran)");
    assert!(answers[3]["isError"] == false && !answers[3].to_string().contains("no one"), "{}", answers[3]);
    assert!(!repo.path("ran").exists());

    repo.commit().ok();
    repo.write(CODE, WEAKENED);
    let answers = ask(&repo, &json!([["check", {}], ["check", {}], ["check", {"staged": true, "all": true}]]));
    assert_result(&answers[2], false, "an empty token got in");
    assert_eq!(answers[3]["structuredContent"]["verdict"], "held");
    assert_eq!(repo.read(CODE), WEAKENED);
}

#[test]
fn it_offers_no_way_around_and_bad_arguments_change_nothing() {
    let repo = tiny::protected();
    let before = repo.state();
    let note =
        |id: &str, files: &[&str]| json!({"id": id, "files": files, "tests": [TEST], "invariant": "a", "reason": "b"});
    let bad = [
        (json!(["approve", {"id": "auth"}]), "not found"),
        (json!(["check", {"all": "yes"}]), "boolean"),
        (json!(["check", {"force": true}]), "force"),
        (json!(["protect", {"id": "x"}]), "files"),
        (json!(["protect", note("--help", &[CODE])]), "--help"),
        (json!(["protect", note("x", &[])]), "files"),
        (json!(["protect", note("x", &["../outside"])]), "outside"),
        (json!(["protect", note("auth", &[CODE])]), "auth"),
        (json!(["notes", {"paths": ["a\u{0}b"]}]), "nul"),
    ];
    let calls = bad.iter().map(|(call, _)| call.clone()).chain([json!(["notes", {"paths": ["--help", CODE]}])]);
    let answers = ask(&repo, &calls.collect());
    let names: Vec<&str> =
        answers[0]["tools"].as_array().unwrap().iter().filter_map(|tool| tool["name"].as_str()).collect();
    assert!(["notes", "check", "protect"].iter().all(|name| names.contains(name)), "{names:?}");
    assert!(!["approve", "uninstall", "rescue"].iter().any(|name| names.join(" ").contains(name)), "{names:?}");
    for (at, (_, part)) in bad.iter().enumerate() {
        assert_result(&answers[at + 1], true, part);
    }
    assert_result(&answers[bad.len() + 1], false, "Only the right token gets in.");
    assert_eq!(repo.state(), before);
}
