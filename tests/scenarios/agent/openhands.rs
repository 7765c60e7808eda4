//! OpenHands reads its hooks file in several forms. In each, the user's hooks must run beside ours.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{answer, assert_says, call};
use crate::support::{Repo, tiny};

const FILE: &str = ".openhands/hooks.json";
const INSTALL: &str = "tracer-guard install --agent openhands";
const EVENTS: [&str; 6] = ["pretooluse", "posttooluse", "userpromptsubmit", "sessionstart", "sessionend", "stop"];

fn theirs() -> Value {
    json!([{"matcher": "*", "hooks": [{"command": "theirs"}]}])
}

fn forms() -> Vec<Value> {
    let spellings =
        [["pre_tool_use", "stop"], ["PreToolUse", "Stop"], ["preToolUse", "session_end"], ["SessionEnd", "stop"]];
    let bare = spellings.map(|[one, other]| json!({one: theirs(), other: theirs()}));
    let wrapped = bare.clone().map(|events| json!({"description": "Ignored.", "hooks": events}));
    bare.into_iter().chain(wrapped).collect()
}

/// The commands that OpenHands would run for each event. Panics where it would reject the file.
fn loaded(repo: &Repo) -> BTreeMap<String, Vec<String>> {
    let settings: Value = serde_json::from_str(&repo.read(FILE)).unwrap();
    let mut loaded = BTreeMap::new();
    for (key, groups) in settings.get("hooks").unwrap_or(&settings).as_object().unwrap() {
        let event = key.replace('_', "").to_lowercase();
        let handlers = groups.as_array().unwrap().iter().flat_map(|group| group["hooks"].as_array().unwrap());
        let commands = handlers.map(|handler| handler["command"].as_str().unwrap().to_owned()).collect();
        assert!(EVENTS.contains(&event.as_str()) && loaded.insert(event, commands).is_none(), "{settings:#}");
    }
    loaded
}

#[track_caller]
fn assert_all_run(repo: &Repo) {
    let commands = loaded(repo).into_values().flatten().collect::<Vec<_>>();
    let count = |text: &str| commands.iter().filter(|command| command.contains(text)).count();
    assert_eq!((count("theirs"), count("hook agent openhands")), (2, 5), "{}", repo.read(FILE));
    assert_eq!((&status(repo)["hooks"], &status(repo)["problem"]), (&json!(true), &Value::Null));
}

fn status(repo: &Repo) -> Value {
    let all = repo.run("tracer-guard status --format json").json();
    all["agents"].as_array().unwrap().iter().find(|host| host["host"] == "openhands").unwrap().clone()
}

/// Adds our hooks as the first release did: always in a wrapper, and always by Claude's names.
fn spoiled(mut settings: Value) -> Value {
    for (name, event) in
        [("SessionStart", "start"), ("PreToolUse", "before"), ("PostToolUse", "after"), ("Stop", "stop")]
    {
        let mut groups = settings["hooks"][name].as_array().cloned().unwrap_or_default();
        groups.push(json!({"hooks": [{"command": format!("tracer-guard hook agent openhands {event}")}]}));
        settings["hooks"][name] = groups.into();
    }
    settings
}

#[test]
fn the_users_hooks_run_beside_ours_in_every_form() {
    for form in forms() {
        let (repo, text) = (Repo::new(), format!("{form:#}\n"));
        repo.write(FILE, &text);
        repo.sh(INSTALL);
        assert_all_run(&repo);
        let installed = repo.state();
        repo.sh(INSTALL);
        assert_eq!(repo.state(), installed);
        repo.commit_unchecked();
        repo.sh("git clone -q . ../clone");
        for place in [repo.clone(), repo.sibling("clone")] {
            place.sh("tracer-guard uninstall");
            assert_eq!((place.read(FILE), &status(&place)["hooks"]), (text.clone(), &json!(false)));
        }
    }
}

#[test]
fn install_and_uninstall_both_repair_what_the_first_release_spoiled() {
    for form in forms() {
        let (repo, text) = (Repo::new(), format!("{:#}", spoiled(form.clone())));
        repo.write(FILE, &text);
        assert_says(&status(&repo)["problem"], FILE);
        repo.sh(INSTALL);
        assert_all_run(&repo);
        repo.write(FILE, &text);
        repo.sh("tracer-guard uninstall");
        assert_eq!(serde_json::from_str::<Value>(&repo.read(FILE)).unwrap(), form);
    }
}

#[test]
fn a_file_that_openhands_rejects_without_us_is_left_alone() {
    let (repo, text) = (Repo::new(), json!({"Stop": theirs(), "stop": theirs()}).to_string());
    repo.write(FILE, &text);
    repo.run(INSTALL).exits(1).says("are one event");
    assert_eq!(repo.read(FILE), text);
}

#[test]
fn the_hooks_in_the_home_folder_are_not_hidden_by_a_new_file() {
    let repo = Repo::new();
    repo.write(format!("../home/{FILE}"), forms()[0].to_string());
    repo.run(INSTALL).exits(1).says("copy that file to .openhands/hooks.json");
    assert!(!repo.path(FILE).exists());
    repo.write(FILE, spoiled(json!({})).to_string());
    repo.run(INSTALL).ok().says("copy that file");
    assert_says(&status(&repo)["problem"], "copy that file");
    repo.sh(&format!("cp ~/{FILE} {FILE}; {INSTALL}"));
    assert_all_run(&repo);
}

#[test]
fn the_invariants_come_with_a_message_which_does_not_move_the_start() {
    let repo = tiny::protected();
    repo.sh(INSTALL);
    let payload = |event: &str| json!({"event_type": event, "session_id": "s", "working_dir": repo.dir}).to_string();
    let on_message = || {
        repo.write("../message", payload("UserPromptSubmit"));
        repo.run(&format!("{} <../message", loaded(&repo)["userpromptsubmit"][0])).ok().json()
    };
    call(&repo, "openhands", "start", payload("SessionStart")).lacks("warning");
    assert_says(&on_message()["additionalContext"], "Only the right token gets in.");
    repo.write(tiny::CODE, tiny::WEAKENED);
    on_message();
    assert_eq!(answer(&call(&repo, "openhands", "stop", payload("Stop")))["decision"], "deny");
}
