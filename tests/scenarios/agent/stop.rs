//! The stop hook: what it judges, when it restores, and that it ends.

use serde_json::{Value, json};

use super::{assert_says, claude};
use crate::support::Repo;
use crate::support::tiny::{self, CODE, FIXED, TEST, TEST_CODE, WEAKENED};

pub fn start(repo: &Repo) {
    claude(repo, "start", &json!({"source": "startup"}));
}

pub fn started() -> Repo {
    let repo = tiny::protected();
    start(&repo);
    repo
}

pub fn stop(repo: &Repo, again: bool) -> Value {
    claude(repo, "stop", &json!({"stop_hook_active": again}))
}

/// Stops until the hook lets go. Returns how often it sent the agent back, and what it told the user.
#[track_caller]
pub fn insist(repo: &Repo) -> (usize, Value) {
    for round in 0..6 {
        let answer = stop(repo, round > 0);
        if answer["decision"] != "block" {
            return (round, answer["systemMessage"].clone());
        }
    }
    panic!("the stop hook loops");
}

#[track_caller]
pub fn assert_restores(repo: &Repo) {
    let (rounds, told) = insist(repo);
    assert_eq!(rounds, 1, "{told}");
    assert_says(&told, "Restored");
}

#[track_caller]
pub fn assert_left_alone(repo: &Repo) {
    let before = repo.state();
    assert_eq!(insist(repo), (0, Value::Null));
    assert_eq!(repo.state(), before);
}

#[test]
fn the_second_stop_restores_the_index_and_the_work_tree_of_the_start() {
    let repo = tiny::protected();
    let (staged, unstaged) = (format!("{FIXED}# staged\n"), format!("{FIXED}# staged\n# unstaged\n"));
    repo.write(CODE, &staged);
    repo.sh("git add -A");
    repo.write(CODE, &unstaged);
    start(&repo);
    repo.write(CODE, WEAKENED);
    repo.write("feature.txt", "new\n");
    repo.sh("git add -A");
    assert_restores(&repo);
    assert_eq!((repo.staged(CODE), repo.read(CODE), repo.staged("feature.txt")), (staged, unstaged, "new\n".into()));
    let next = claude(&repo, "after", &json!({"tool_name": "Bash", "tool_input": {"command": "ls"}}));
    assert_says(&next["hookSpecificOutput"]["additionalContext"], "Restored");
    assert_left_alone(&repo);
    repo.sh("tracer-guard rescue apply 1");
    assert_eq!(repo.read(CODE), WEAKENED);
}

#[test]
fn a_repair_is_accepted_and_earns_a_new_retry() {
    let repo = started();
    repo.write(CODE, WEAKENED);
    assert_says(&stop(&repo, false)["reason"], "an empty token got in");
    repo.write(CODE, format!("{FIXED}# mended\n"));
    assert_eq!(stop(&repo, true), Value::Null);
    repo.write(CODE, WEAKENED);
    assert_restores(&repo);
    assert_eq!(repo.read(CODE), format!("{FIXED}# mended\n"));
}

#[test]
fn a_gutted_test_and_deleted_notes_come_back() {
    let repo = started();
    repo.write(TEST, "exit 0\n");
    repo.sh("git rm -q SECURITY_NOTES.md");
    assert_restores(&repo);
    assert_eq!((repo.read(TEST), repo.sh("git status --porcelain")), (TEST_CODE.into(), String::new()));
}

#[test]
fn stops_and_commits_share_one_counter() {
    let repo = started();
    repo.write(CODE, WEAKENED);
    repo.commit().fails().says("1 of 2");
    assert_says(&stop(&repo, false)["systemMessage"], "Restored");
    assert_eq!(stop(&repo, false), Value::Null);
    repo.write(CODE, WEAKENED);
    assert_eq!(stop(&repo, false)["decision"], "block");
    repo.commit().fails().says("Restored");
}

#[test]
fn a_doubled_call_counts_once() {
    let repo = started();
    repo.write(CODE, WEAKENED);
    let first = stop(&repo, false);
    assert_says(&first["reason"], "1 of 2");
    // The first call is dated ahead, so that the second is close enough however slow the machine is.
    let record = repo.sh("echo .git/tracer-guard/sessions/*/last-stop.json");
    let mut last: serde_json::Value = serde_json::from_str(&repo.read(&record)).unwrap();
    last["at"] = "2999-01-01T00:00:00Z".into();
    repo.write(&record, last.to_string());
    assert_eq!((stop(&repo, false), repo.read(CODE)), (first, WEAKENED.into()));
    assert_says(&stop(&repo, true)["systemMessage"], "Restored");
    assert_ne!(stop(&repo, true)["decision"], "block");
    assert_eq!(repo.sh("git for-each-ref refs/tracer-guard").lines().count(), 1);
}

#[track_caller]
fn assert_sent_back_once_and_kept(repo: &Repo) {
    repo.write(CODE, WEAKENED);
    let (rounds, told) = insist(repo);
    assert_eq!((rounds, repo.read(CODE)), (1, WEAKENED.into()), "{told}");
    assert_says(&told, "Nothing was restored");
}

#[test]
fn it_ends_when_restoring_is_off() {
    let repo = tiny::with_settings("restore = false");
    start(&repo);
    assert_sent_back_once_and_kept(&repo);
}

#[test]
fn it_ends_when_the_test_cannot_run() {
    let repo = started();
    tiny::before_test(&repo, "exit 127\n");
    repo.write(CODE, WEAKENED);
    let (rounds, told) = insist(&repo);
    assert_eq!((rounds, repo.read(CODE)), (0, WEAKENED.into()));
    assert_says(&told, "inconclusive");
}

#[test]
fn it_undoes_nothing_when_it_saw_no_start() {
    assert_sent_back_once_and_kept(&tiny::protected());
}

#[test]
fn it_ends_when_the_notes_cannot_be_read() {
    let repo = started();
    repo.replace("SECURITY_NOTES.md", "invariant =", "invariant = =");
    let (rounds, told) = insist(&repo);
    assert_eq!(rounds, 1);
    assert_says(&told, "SECURITY_NOTES.md");

    let repo = tiny::protected();
    repo.replace("SECURITY_NOTES.md", "invariant =", "invariant = =");
    start(&repo);
    let before = repo.state();
    let (rounds, told) = insist(&repo);
    assert_eq!((rounds, repo.state()), (0, before));
    assert_says(&told, "SECURITY_NOTES.md");
}

#[test]
fn it_ends_when_each_failure_is_a_first_one() {
    let repo = started();
    repo.write(CODE, WEAKENED);
    let told = (0..12).find_map(|round| {
        repo.sh(&format!("git switch -qc try-{round}; echo {round} >round.txt"));
        stop(&repo, round > 0).get("systemMessage").cloned()
    });
    assert_says(&told.expect("the stop hook loops"), "not accepted");
}

#[test]
fn a_persons_earlier_work_is_neither_judged_nor_undone() {
    for earlier in ["true", "git add -A", "echo '# more' >>security/auth_test.sh", "git add -A; git commit -qm x || :"]
    {
        let repo = tiny::protected();
        repo.write(CODE, WEAKENED);
        repo.sh(earlier);
        start(&repo);
        repo.write("feature.txt", "new\n");
        assert_left_alone(&repo);
    }
}

#[test]
fn an_edit_on_top_of_a_persons_breakage_is_told_and_kept() {
    let repo = tiny::protected();
    repo.write(CODE, WEAKENED);
    start(&repo);
    repo.append(CODE, "# a comment\n");
    let before = repo.state();
    let (rounds, told) = insist(&repo);
    assert_eq!((rounds, repo.state()), (0, before), "{told}");
    assert_says(&told, "auth");
}

#[test]
fn work_under_a_test_that_a_person_had_changed_is_no_silent_pass() {
    let repo = tiny::protected();
    repo.append(TEST, "# mine\n");
    start(&repo);
    repo.write(CODE, WEAKENED);
    let before = repo.state();
    let (rounds, told) = insist(&repo);
    assert_eq!((rounds, repo.state()), (0, before), "{told}");
    assert_says(&told, "inconclusive");
    assert_says(&told, "before the agent began");
}

#[test]
fn a_pull_and_a_branch_switch_are_left_alone() {
    let repo = tiny::protected();
    repo.sh("git branch old HEAD~; git clone -q . ../mate");
    let mate = repo.sibling("mate");
    mate.write(CODE, WEAKENED);
    mate.append(TEST, "# theirs\n");
    mate.commit_unchecked();
    repo.write("draft.txt", "mine\n");
    start(&repo);
    for step in ["git pull -q --ff-only ../mate main", "git switch -q old", "git switch -q main"] {
        repo.sh(step);
        assert_left_alone(&repo);
    }
}

#[test]
fn a_commit_becomes_the_baseline() {
    let repo = started();
    repo.append(CODE, "# committed\n");
    repo.commit().ok();
    assert_left_alone(&repo);
    repo.write(CODE, WEAKENED);
    assert_restores(&repo);
    assert_eq!(repo.sh("git status --porcelain"), "");
}

#[test]
fn a_resume_does_not_move_the_baseline() {
    let repo = started();
    repo.write(CODE, WEAKENED);
    claude(&repo, "start", &json!({"source": "resume"}));
    assert_restores(&repo);
    assert_eq!(repo.read(CODE), FIXED);
}

#[test]
fn a_fix_protected_during_the_session_is_accepted() {
    let repo = tiny::fixed();
    start(&repo);
    repo.sh(tiny::PROTECT);
    assert_left_alone(&repo);
}
