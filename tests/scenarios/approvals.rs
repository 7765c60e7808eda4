//! How a person changes the policy, and that nobody else can.

use crate::support::team::{LOCK, NOTES, owned};
use crate::support::tiny::{self, CODE, TEST, WEAKENED};

#[test]
fn a_person_sees_the_difference_and_approves_it() {
    let repo = tiny::protected();
    repo.append(TEST, "# clearer\n");
    repo.commit().fails().says("tampered").lacks("approve");
    repo.approve("").ok().says("+# clearer");
    repo.commit().ok();
    assert!(repo.read(LOCK).contains("reason = \"meant\"") && repo.read(LOCK).contains("tester"));
    repo.run("tracer-guard log").ok().says("meant");
    repo.append(TEST, "# and more\n");
    repo.commit().fails().says("tampered");
}

#[test]
fn a_pipe_an_agent_or_another_answer_approves_nothing() {
    let repo = tiny::protected();
    repo.append(TEST, "# clearer\n");
    repo.sh("git add -A");
    let before = repo.state();
    for form in ["auth", "--once"] {
        let command = format!("tracer-guard approve {form} --reason meant");
        repo.run(&format!("echo approve | {command}")).exits(1).says("terminal");
        repo.at_terminal(&format!("echo approve | {command}"), "").exits(1);
        repo.at_terminal(&command, "yes\n").exits(1);
        for marker in ["CLAUDECODE", "CODEX_SANDBOX", "CURSOR_AGENT", "GEMINI_CLI"] {
            repo.at_terminal(&format!("{marker}=1 {command}"), "approve\n").exits(1).says(marker);
        }
    }
    repo.run("tracer-guard pin auth").exits(1).lacks("approve");
    assert_eq!(repo.state(), before);
    repo.at_terminal("CLAUDECODE=1 git commit -m change", "").fails().says("tampered").lacks("approve");
}

#[test]
fn a_test_that_fails_cannot_be_approved() {
    let repo = tiny::protected();
    repo.write(CODE, WEAKENED);
    let before = repo.state();
    repo.approve("auth").exits(1);
    assert_eq!(repo.state(), before);
}

#[test]
fn with_owners_only_their_signature_counts() {
    let repo = owned();
    repo.new_key("stranger");
    repo.append(TEST, "# clearer\n");
    let before = repo.state();
    repo.approve("").exits(1);
    repo.approve("--key ../stranger").exits(1);
    repo.approve("--key ../absent").exits(2).says("cannot sign");
    repo.run("CLAUDECODE=1 tracer-guard approve --reason meant --key ../owner").exits(1);
    assert_eq!(repo.state(), before);
    repo.sh("tracer-guard approve --reason meant --key ../owner");
    repo.commit().ok();
    repo.verify_in_clone("--base HEAD~1").ok();
}

#[test]
fn only_an_owner_hands_over_to_another() {
    let repo = owned();
    let next = repo.new_key("next");
    repo.replace(NOTES, &repo.sh("cat ../owner.pub"), &next);
    repo.commit().fails().says("settings: tampered");
    repo.approve("settings --key ../next").exits(1);
    repo.approve("settings --key ../owner").ok();
    repo.commit().ok();
    repo.approve("--once --key ../owner").exits(1).says("not the key of an owner");
    repo.commit_approved("clearer", "--key ../next");
    repo.verify_in_clone("--base HEAD~2").ok();
}

#[test]
fn a_change_to_the_settings_needs_approval() {
    let repo = tiny::with_settings("retries = 3");
    repo.replace(NOTES, "retries = 3", "retries = 9");
    repo.run("tracer-guard pin").exits(1);
    repo.commit().fails();
    repo.approve("").ok();
    repo.commit().ok();
}

#[test]
fn once_lets_exactly_the_staged_tree_be_committed_and_pushed() {
    let repo = tiny::protected();
    repo.publish();
    repo.write(CODE, WEAKENED);
    repo.sh("git add -A");
    repo.approve("--once").ok();
    repo.write("extra", "");
    repo.commit().fails().says("violated");
    repo.sh("git rm -qf extra");
    repo.commit().ok();
    repo.sh("git push -q");
    repo.run("tracer-guard log").ok().says("approve-once").says("meant").says("pre-push");
    repo.run("tracer-guard verify --base HEAD~1 --trust-unsigned").exits(1).says("violated");
    repo.write("extra", "");
    repo.commit_unchecked();
    repo.run("git push -q").fails().says("refused");
}

#[test]
fn a_retired_invariant_guards_nothing_and_frees_its_id() {
    let repo = tiny::protected();
    repo.write(NOTES, "# Security notes\n");
    repo.commit().fails();
    repo.approve("auth").ok();
    repo.commit().ok();
    assert_eq!(repo.sh("git ls-files .tracer-guard/canaries"), "");
    repo.write(CODE, tiny::BROKEN);
    repo.commit().ok();
    repo.verify_in_clone("--base HEAD~2 --trust-unsigned").ok();
    repo.write(CODE, tiny::FIXED);
    repo.sh(tiny::PROTECT);
    repo.commit().ok();
}

#[test]
fn a_moved_file_takes_its_canary_along() {
    let repo = tiny::protected();
    repo.sh(&format!("git mv {CODE} app/login.sh"));
    repo.commit().fails();
    for file in [NOTES, TEST] {
        repo.replace(file, CODE, "app/login.sh");
    }
    repo.approve("").ok().says("auth: proven");
    repo.commit().ok();
    assert_eq!(
        repo.sh("git ls-files .tracer-guard/canaries"),
        ".tracer-guard/canaries/auth/app/login.sh.broken\n.tracer-guard/canaries/auth/guard.toml"
    );
    repo.write("app/login.sh", WEAKENED);
    repo.commit().fails().says("violated");
}

#[test]
fn an_approval_is_never_removed() {
    let repo = tiny::protected();
    repo.commit_approved("one", "");
    let first = repo.cut_last_approval();
    repo.commit().fails();
    repo.commit_approved("two", "");
    assert!(repo.read(LOCK).contains(&first));
    assert_eq!(repo.read(LOCK).matches("[[approvals]]").count(), 2);
}

#[test]
fn an_unsigned_approval_from_elsewhere_counts_once_a_remote_holds_it() {
    let repo = tiny::protected();
    repo.publish();
    let other = repo.teammate("other", "");
    other.commit_approved("clearer", "");
    repo.sh("git fetch -q ../other main");
    repo.run("git cherry-pick FETCH_HEAD").fails().says("not made in this clone").lacks("approve");
    other.sh("git push -q");
    repo.sh("git fetch -q");
    repo.commit().ok();
}

#[test]
fn the_approval_that_retired_an_invariant_must_stay() {
    let repo = tiny::protected();
    repo.write(NOTES, "# Security notes\n");
    repo.approve("auth").ok();
    repo.commit().ok();
    repo.cut_last_approval();
    repo.commit().fails().says("auth: tampered");
}
