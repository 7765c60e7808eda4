//! `mode = "report"`: all is checked and told, and only a change to the settings is refused.

use crate::support::team::NOTES;
use crate::support::{Repo, tiny};

fn trial() -> Repo {
    tiny::with_settings("mode = ' Report'")
}

#[test]
fn nothing_is_refused_counted_or_restored() {
    let repo = trial();
    repo.publish().sh("tracer-guard install --server");
    let start = repo.head();
    repo.write(tiny::CODE, tiny::WEAKENED);
    let checked = repo.run("tracer-guard check --format json").ok().json();
    assert_eq!((&checked["verdict"], &checked["mode"]), (&"violated".into(), &"report".into()));
    for _ in 0..3 {
        repo.sh(&format!("git reset -q --soft {start}"));
        let told = repo.commit();
        assert_eq!(
            told.ok().says("only reported").lacks("Attempts").text().matches("an empty token got in").count(),
            1
        );
    }
    repo.append(tiny::TEST, "exit 0\n");
    repo.commit().ok().says("auth: tampered");
    repo.run("git push -q").ok().says("remote: tracer-guard: only reported").lacks("Nothing was pushed");
    assert_eq!(
        repo.run(&format!("tracer-guard verify --base {start} --format json")).ok().json()["verdict"],
        "tampered"
    );
    assert_eq!(
        (repo.read(tiny::CODE).as_str(), repo.sh("git for-each-ref refs/tracer-guard").as_str()),
        (tiny::WEAKENED, "")
    );
    repo.run("tracer-guard log").ok().says("violated");
    repo.run("tracer-guard status").ok().says("Mode: report").lacks("attempt");
}

#[test]
fn the_base_s_mode_applies_and_the_settings_are_guarded_in_either() {
    let repo = trial();
    repo.replace(NOTES, "[settings]", "[settings]\nretries = 5");
    repo.commit().exits(1).says("commit refused").says("settings: tampered");
    repo.commit_unchecked();
    repo.run("tracer-guard verify --base HEAD~").exits(1);

    let repo = tiny::with_settings("retries = 5");
    repo.replace(NOTES, "[settings]", "[settings]\nmode = 'report'");
    repo.commit_unchecked();
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.commit().exits(1);
    repo.sh("git reset -q --soft HEAD~");
    repo.approve("settings").ok();
    repo.commit().exits(1).says("auth: violated");
}

#[test]
fn a_conflict_fails_no_job() {
    let repo = trial();
    repo.sh("git branch other; echo a >README.md; git commit -qam a; git switch -q other; echo b >README.md; git commit -qam b");
    repo.run("tracer-guard verify --base main").ok().says("only reported").says("conflict");
}

#[test]
fn an_agent_is_neither_denied_nor_sent_back() {
    use serde_json::json;

    use crate::agent::{assert_says, claude};
    let repo = trial();
    claude(&repo, "start", &json!({}));
    let edit = claude(&repo, "before", &json!({"tool_name": "Edit", "tool_input": {"file_path": tiny::TEST}}));
    assert_says(&edit["systemMessage"], "only reported");
    repo.write(tiny::CODE, tiny::WEAKENED);
    for active in [false, true] {
        assert_says(&claude(&repo, "stop", &json!({"stop_hook_active": active}))["systemMessage"], "only reported");
    }
    assert_eq!(repo.read(tiny::CODE), tiny::WEAKENED);
}
