//! Whatever a host sends, the hook gives an answer. The commands are only read, never run.

use std::sync::LazyLock;

use proptest::prelude::*;
use serde_json::{Value, json};
use tg_base::fuzz::{config, json, text};
use tg_git::{Git, Repo};
use tg_policy::{LOCK_FILE, NOTES_FILE};

use crate::event::{Action, Payload, Reply};
use crate::hosts::{Answer, HOSTS};
use crate::{before, shell};

const SYNTAX: &[&str] = &[
    "$(",
    ")",
    "`",
    "${",
    "$a",
    "$'",
    "$((",
    "<<E\n",
    "\nE\n",
    "<<<",
    ">&",
    "|",
    "&&",
    ";",
    "(",
    "{1..",
    "{\u{10fffd}",
    "*",
    "[!",
    "~",
    "#",
    "--",
    "-",
    "-c ",
    "env ",
    "eval ",
    "cd ",
    "for a in ",
    "; do ",
    "; done",
    "git ",
    "sh -c ",
];

static COMMANDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let tables = [include_str!("shell/denied.txt"), include_str!("shell/allowed.txt")];
    tables.iter().flat_map(|table| table.lines()).map(|line| line.replace('⏎', "\n")).collect()
});

thread_local! {
    static PROJECT: (Repo, tempfile::TempDir) = {
        let dir = tempfile::tempdir().unwrap();
        Git::new(dir.path(), true).args(["init", "-q"]).run().unwrap();
        for file in [NOTES_FILE, LOCK_FILE] {
            std::fs::write(dir.path().join(file), "").unwrap();
        }
        (Repo::at(dir.path()).unwrap(), dir)
    };
}

fn decide(action: Action) -> Reply {
    PROJECT.with(|(repo, _)| {
        before::decide(repo, &Payload { action, cwd: repo.root.clone(), ..Payload::default() }, |_| String::new())
            .unwrap()
    })
}

fn payloads() -> Vec<Value> {
    let patch = "*** Begin Patch\n*** Update File: a.py\n*** Move to: SECURITY_NOTES.lock\n";
    vec![
        json!({"session_id": "s", "cwd": ".", "tool_name": "Bash", "tool_input": {"command": "rm -r *", "workdir": "a"}}),
        json!({"tool_name": "shell", "tool_input": {"command": ["sh", "-c", "git commit -n"]}, "stop_hook_active": true}),
        json!({"tool_name": "apply_patch", "tool_input": patch, "source": "compact"}),
        json!({"cursor_version": "1", "workspace_roots": ["."], "loop_count": 1, "tool_name": "Delete", "tool_input": {"paths": ["a"]}}),
        json!({"sessionId": "s", "toolName": "edit", "toolArgs": "{\"path\": \"SECURITY_NOTES.lock\"}"}),
    ]
}

proptest! {
    #![proptest_config(config(256))]

    #[test]
    fn no_later_line_hides_a_command_that_is_denied(script in text(COMMANDS.clone(), SYNTAX)) {
        PROJECT.with(|(repo, _)| shell::parse(&script, &repo.root, repo).iter().for_each(|command| drop(command.named_paths())));
        // This one has each of the script's effects looked at.
        let _ = decide(Action::Shell(script.clone(), None));
        let quoted = format!("git commit --no-verify\nsh -c {}", tg_base::text::quote(&script));
        prop_assert!(matches!(decide(Action::Shell(quoted, None)), Reply::Deny(_)));
    }

    #[test]
    fn a_payload_of_any_shape_gets_an_answer(payload in json(payloads())) {
        for host in HOSTS {
            let host = host.sender(&payload);
            let reply = decide((host.parse)(&payload).action);
            let denies = match (host.answer)(crate::Event::Before, &reply, &payload) {
                Answer::Json(answer) => ["\"deny\"", "\"block\"", "\"cancel\":true"].iter().any(|it| answer.to_string().contains(it)),
                answer => matches!(answer, Answer::Exit(_)),
            };
            prop_assert_eq!(matches!(reply, Reply::Deny(_)), denies, "{}", host.name);
        }
    }
}
