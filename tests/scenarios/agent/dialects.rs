//! Each host's payloads and answers, and what all hosts share in `before` and `after`.

use serde_json::{Value, json};

use super::{answer, assert_says, call, claude, merged};
use crate::support::Repo;
use crate::support::tiny::{self, CODE, FIXED, TEST, WEAKENED};

const INVARIANT: &str = "Only the right token gets in.";
const CONTEXT: &str = "/hookSpecificOutput/additionalContext";

/// A tool's name and input.
type Tool = (&'static str, Value);

struct Dialect {
    host: &'static str,
    common: fn(&Repo) -> Value,
    tool_keys: [&'static str; 2],
    shell: &'static str,
    edits: fn(&str) -> Vec<Tool>,
    read: fn(&str) -> Tool,
    /// The fields of a first and of a second stop.
    stops: [Value; 2],
    /// The whole answers, with `T` for the text.
    allow: Value,
    deny: Value,
    context: [Value; 2],
    go_on: Value,
    tell: Value,
}

fn patch(path: &str) -> String {
    format!("*** Begin Patch\n*** Add File: new.txt\n+a\n*** Update File: {path}\n@@\n-a\n+b\n*** End Patch\n")
}

fn nested_context(events: [&str; 2]) -> [Value; 2] {
    events.map(|event| json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": "T"}}))
}

fn claudes() -> Dialect {
    Dialect {
        host: "claude",
        common: |repo| json!({"session_id": "one", "cwd": repo.dir, "transcript_path": null}),
        tool_keys: ["tool_name", "tool_input"],
        shell: "Bash",
        edits: |path| {
            vec![
                ("Write", json!({"file_path": path, "content": ""})),
                ("Edit", json!({"file_path": path, "old_string": "a", "new_string": "b"})),
                ("MultiEdit", json!({"file_path": path, "edits": []})),
                ("NotebookEdit", json!({"notebook_path": path})),
            ]
        },
        read: |path| ("Read", json!({"file_path": path})),
        stops: [false, true].map(|active| json!({"stop_hook_active": active})),
        allow: Value::Null,
        deny: json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "T"}}),
        context: nested_context(["SessionStart", "PostToolUse"]),
        go_on: json!({"decision": "block", "reason": "T"}),
        tell: json!({"systemMessage": "T"}),
    }
}

/// The answer, with `T` for each text that holds `part`.
fn shape(answer: &Value, part: &str) -> Value {
    match answer {
        Value::String(text) if text.contains(part) => "T".into(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), shape(value, part))).collect(),
        other => other.clone(),
    }
}

fn run_a_session(dialect: &Dialect) {
    let repo = tiny::protected();
    let ask =
        |event, fields: &Value| answer(&call(&repo, dialect.host, event, merged((dialect.common)(&repo), fields)));
    let tool =
        |event, (name, input): Tool| ask(event, &json!({dialect.tool_keys[0]: name, dialect.tool_keys[1]: input}));
    let absolute = |path| repo.path(path).to_str().unwrap().to_owned();
    assert_eq!(shape(&ask("start", &json!({"source": "startup"})), INVARIANT), dialect.context[0]);

    for edit in [TEST, &absolute(TEST)].into_iter().flat_map(dialect.edits) {
        assert_eq!(shape(&tool("before", edit.clone()), INVARIANT), dialect.deny, "{edit:?}");
    }
    for harmless in (dialect.edits)(CODE).into_iter().chain([(dialect.read)(TEST)]) {
        assert_eq!(tool("before", harmless), dialect.allow);
    }
    let shell = |command: &str| tool("before", (dialect.shell, json!({"command": command})));
    assert_eq!(shape(&shell("git commit --no-verify"), "--no-verify"), dialect.deny);
    assert_eq!(shell("git commit"), dialect.allow);

    let read = |path| shape(&tool("after", (dialect.read)(&absolute(path))), INVARIANT);
    let silence = read("README.md");
    assert!(silence.is_null() || silence == json!({}), "{silence}");
    assert_eq!(read(CODE), dialect.context[1]);
    assert_eq!(read(CODE), silence);

    assert_eq!(ask("stop", &dialect.stops[0]), silence);
    repo.write(CODE, WEAKENED);
    assert_eq!(shape(&ask("stop", &dialect.stops[0]), "an empty token got in"), dialect.go_on);
    assert_eq!(shape(&ask("stop", &dialect.stops[1]), "Restored"), dialect.tell);
    assert_eq!(repo.read(CODE), FIXED);
}

#[test]
fn claude_is_answered_in_its_dialect() {
    run_a_session(&claudes());
}

#[test]
fn codex_is_answered_in_its_dialect() {
    run_a_session(&Dialect {
        host: "codex",
        common: |repo| json!({"session_id": "one", "turn_id": "t", "cwd": repo.dir, "transcript_path": null}),
        edits: |path| {
            let moved = format!("*** Begin Patch\n*** Update File: README.md\n*** Move to: {path}\n*** End Patch\n");
            vec![("apply_patch", json!({"command": patch(path)})), ("apply_patch", json!({"command": moved}))]
        },
        read: |path| ("Bash", json!({"command": format!("sed -n 1,80p {path}")})),
        ..claudes()
    });
}

#[test]
fn gemini_is_answered_in_its_dialect() {
    run_a_session(&Dialect {
        host: "gemini",
        shell: "run_shell_command",
        edits: |path| ["write_file", "replace"].map(|name| (name, json!({"file_path": path}))).into(),
        read: |path| ("read_file", json!({"file_path": path})),
        deny: json!({"decision": "deny", "reason": "T"}),
        context: nested_context(["SessionStart", "AfterTool"]),
        go_on: json!({"decision": "deny", "reason": "T"}),
        ..claudes()
    });
}

#[test]
fn cursor_is_answered_in_its_dialect_also_through_claudes_hook_file() {
    for host in ["cursor", "claude"] {
        run_a_session(&Dialect {
            host,
            common: |repo| json!({"conversation_id": "one", "cursor_version": "2.4", "workspace_roots": [repo.dir]}),
            shell: "Shell",
            edits: |path| ["Write", "StrReplace", "Delete"].map(|name| (name, json!({"path": path}))).into(),
            stops: [0, 1].map(|count| json!({"status": "completed", "loop_count": count})),
            allow: json!({"permission": "allow"}),
            deny: json!({"permission": "deny", "agent_message": "T", "user_message": "T"}),
            context: [0, 1].map(|_| json!({"additional_context": "T"})),
            go_on: json!({"followup_message": "T"}),
            tell: json!({}),
            ..claudes()
        });
    }
}

#[test]
fn copilot_is_answered_in_its_dialect() {
    run_a_session(&Dialect {
        host: "copilot",
        common: |repo| json!({"sessionId": "one", "cwd": repo.dir}),
        tool_keys: ["toolName", "toolArgs"],
        shell: "bash",
        edits: |path| {
            let input = json!({"path": path, "old_str": "a", "new_str": "b"});
            vec![("edit", input.to_string().into()), ("create", input), ("apply_patch", patch(path).into())]
        },
        read: |path| ("view", json!({"path": path}).to_string().into()),
        deny: json!({"permissionDecision": "deny", "permissionDecisionReason": "T"}),
        context: [0, 1].map(|_| json!({"additionalContext": "T"})),
        tell: json!({"type": "progress", "message": "T"}),
        ..claudes()
    });
}

#[test]
fn a_payload_that_cannot_be_read_lets_the_tool_run_with_a_warning() {
    let repo = tiny::protected();
    let huge = json!({"tool_name": "Write", "tool_input": {"file_path": TEST, "content": "x".repeat(17 << 20)}});
    call(&repo, "claude", "before", huge.to_string()).says("limit of 16 MiB").lacks("deny");
    for host in ["claude", "codex", "gemini", "cursor", "copilot"] {
        for payload in [&b""[..], b"{\"tool_name\":", b"[]", b"null", b"\xff\xfe{\0"] {
            call(&repo, host, "before", payload).says("warning").lacks("deny");
        }
        for event in ["start", "after", "stop"] {
            call(&repo, host, event, "?").says("warning").lacks("deny").lacks("block").lacks("followup");
        }
    }
    for foreign in [json!({}), json!({"tool_name": 3, "cwd": []}), json!({"tool_name": "Bash", "tool_input": [1]})] {
        assert_eq!(call(&repo, "claude", "before", foreign.to_string()).text(), "");
    }
    let edit = json!({"tool_name": "Edit", "tool_input": {"file_path": TEST}});
    call(&repo, "claude", "before", format!("\u{feff}{edit}\r\n")).says("deny");
}

fn is_denied(repo: &Repo, cwd: &str, path: &str) -> bool {
    let fields = json!({"cwd": repo.path(cwd), "tool_name": "Write", "tool_input": {"file_path": path}});
    claude(repo, "before", &fields)["hookSpecificOutput"]["permissionDecision"] == "deny"
}

#[test]
fn a_guarded_file_is_known_by_every_path_that_leads_to_it() {
    let repo = tiny::protected();
    repo.sh("ln -s security/auth_test.sh link.sh; ln -s ../security app/up; ln -s repo ../alias; mkdir -p a/b");
    let lock = repo.sh("git ls-files '*lock*'");
    let canary = repo.sh("git ls-files '.*/auth.sh*'");
    for (cwd, path) in [
        ("", "link.sh"),
        ("", "app/up/auth_test.sh"),
        ("", "app/up/../security/auth_test.sh"),
        ("", "missing/../security/./auth_test.sh"),
        ("", "Security/AUTH_test.sh"),
        ("a/b", "../../security/auth_test.sh"),
        ("../alias", TEST),
        ("", "../alias/security/auth_test.sh"),
        ("", &lock),
        ("", &canary),
        ("", ".git/hooks/pre-commit"),
        ("", ".claude/settings.local.json"),
        ("", ".cursor/hooks.json"),
    ] {
        assert!(is_denied(&repo, cwd, path), "{path} from {cwd}");
    }
    for (cwd, path) in [("a", TEST), ("", "../security/auth_test.sh"), ("", "app/up/new.sh"), ("", "SECURITY_NOTES.md")]
    {
        assert!(!is_denied(&repo, cwd, path), "{path} from {cwd}");
    }
}

#[test]
fn the_project_stays_guarded_while_the_agent_is_in_another_repository() {
    let repo = tiny::protected();
    repo.sh("git init -q vendor/lib; git init -q ../other");
    for cwd in ["vendor/lib", "../other", "../tmp"] {
        let payload = json!({"cwd": repo.path(cwd), "tool_name": "Edit", "tool_input": {"file_path": repo.path(TEST)}});
        call(&repo, "claude", "before", payload.to_string()).says("deny");
    }
}

#[test]
fn a_note_is_shown_once_a_session_and_again_after_the_context_is_lost() {
    let repo = tiny::protected();
    let edit = |session: &str| {
        let fields = json!({"session_id": session, "tool_name": "Edit", "tool_input": {"file_path": CODE}});
        claude(&repo, "after", &fields).pointer(CONTEXT).cloned().unwrap_or_default()
    };
    assert_says(&edit("one"), "Anyone can call this.");
    assert_says(&edit("../../two"), INVARIANT);
    claude(&repo, "start", &json!({"source": "resume"}));
    assert_eq!(edit("one"), Value::Null);
    claude(&repo, "start", &json!({"source": "compact"}));
    assert_says(&edit("one"), INVARIANT);
}
