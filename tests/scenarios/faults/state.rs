//! Our own JSON files are still JSON, but hold other values.

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::Value;
use tg_base::fuzz::{config, json};

use crate::support::Repo;
use crate::support::tiny::{self, CODE, WEAKENED};

/// Changes each of the files that `find` lists, and runs `check`, each time from the same state.
fn with_other_values(repo: &Repo, find: &str, check: impl Fn()) {
    let files: Vec<String> = repo.sh(&format!("{find} | sort")).lines().map(str::to_owned).collect();
    assert!(!files.is_empty());
    let sample = |file: &String| serde_json::from_str::<Value>(repo.read(file).lines().last().unwrap()).unwrap();
    let changed: Vec<_> = files.iter().map(|file| json(vec![sample(file)])).collect();
    repo.sh("cd ..; mkdir saved; cp -a repo home saved");
    let cases = proptest::test_runner::contextualize_config(ProptestConfig { max_shrink_iters: 10, ..config(8) });
    let result = TestRunner::new(cases).run(&changed, |values| {
        repo.sh("cd ..; rm -rf repo home; cp -a saved/repo saved/home .");
        for (file, value) in files.iter().zip(values) {
            repo.write(file, format!("{value}\n"));
        }
        check();
        Ok(())
    });
    result.unwrap();
}

#[test]
fn the_count_the_log_and_a_snapshots_state_let_no_bad_change_in() {
    let repo = tiny::protected();
    repo.write(CODE, WEAKENED);
    repo.commit().fails();
    repo.append(CODE, "# again\n");
    with_other_values(&repo, "find .git/tracer-guard ../home/.cache -name '*.json*'", || {
        repo.commit().fails().says("auth: violated").lacks("panicked");
        repo.run("tracer-guard log").ok().says("violated: auth");
    });
}

#[test]
fn a_sessions_records_crash_no_hook() {
    let repo = tiny::protected();
    let hook =
        |event: &str| repo.run(&format!("echo '{{\"session_id\": \"s\"}}' | tracer-guard hook agent claude {event}"));
    hook("start").ok();
    repo.write(CODE, WEAKENED);
    hook("stop").says("block");
    repo.append(CODE, "# again\n");
    with_other_values(&repo, "find .git/tracer-guard/sessions -name '*.json'", || {
        hook("stop").ok().says("tracer-guard: ").lacks("crashed");
        assert!(repo.sh("cat app/*; git log -p --glob='refs/tracer-guard/*'").contains("# again"));
    });
}

#[test]
fn the_record_of_an_install_costs_the_user_no_setting() {
    let repo = Repo::new();
    repo.write(".claude/settings.json", "{\"model\": \"mine\"}\n");
    repo.sh("tracer-guard install");
    let check = || {
        repo.sh("tracer-guard uninstall");
        let left: Value = serde_json::from_str(&repo.read(".claude/settings.json")).unwrap();
        assert_eq!(left, serde_json::json!({"model": "mine"}));
    };
    repo.replace(".git/tracer-guard/agent-files.json", "mine", "damaged");
    with_other_values(&repo, "ls .git/tracer-guard/agent-files.json", check);
}
