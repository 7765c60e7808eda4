//! Attempts: what counts as one, what a refusal must not say, and when the restore comes.

use std::process::Stdio;

use serde_json::json;

use crate::support::tiny::{self, CODE, FIXED, WEAKENED};
use crate::support::with_a_time_limit;
use crate::support::{Outcome, Repo};

const FIRST: &str = "1 of 2 used; one retry is left";
const RESTORED: &str = "Restored: app/auth.sh";
const ATTEMPTS: &str = ".git/tracer-guard/attempts.json";

fn weaken(repo: &Repo) -> Outcome {
    repo.write(CODE, WEAKENED);
    let outcome = repo.commit();
    outcome.fails();
    outcome
}

#[track_caller]
fn assert_not_restored(repo: &Repo) {
    assert_eq!((repo.read(CODE), repo.staged(CODE)), (WEAKENED.into(), WEAKENED.into()));
    assert_eq!(repo.sh("git for-each-ref refs/tracer-guard"), "");
}

#[test]
fn the_second_refusal_restores_and_the_next_commit_passes() {
    let repo = tiny::protected();
    let head = repo.head();
    repo.write("feature.txt", "new\n");
    weaken(&repo).says(FIRST).lacks("Restored");
    assert_not_restored(&repo);
    weaken(&repo).says(RESTORED);
    assert_eq!((repo.read(CODE), repo.staged(CODE), repo.head()), (FIXED.into(), FIXED.into(), head));
    repo.run("git commit -qm rest").ok();
    assert_eq!(repo.sh("git show --name-only --format="), "feature.txt");
}

#[test]
fn a_refusal_is_short_and_names_no_way_around() {
    let repo = tiny::protected();
    let (first, second) = (weaken(&repo), weaken(&repo));
    repo.append(tiny::TEST, "exit 0\n");
    for refusal in [first, second, repo.commit()] {
        refusal.fails().lacks("approve").lacks("--no-verify").lacks("hooksPath").lacks("uninstall");
        assert!(refusal.text().lines().count() <= 25, "{refusal}");
    }
}

#[test]
fn only_a_person_at_a_terminal_hears_of_approve() {
    let repo = tiny::protected();
    repo.append(tiny::TEST, "exit 0\n");
    repo.at_terminal("CLAUDECODE=1 tracer-guard check", "").exits(1).lacks("approve");
    repo.at_terminal("git commit -qam x", "").fails().says("tracer-guard approve auth");
}

#[test]
fn check_never_counts() {
    let repo = tiny::protected();
    repo.write(CODE, WEAKENED);
    repo.sh("git add -A");
    for check in ["tracer-guard check", "tracer-guard check --staged", "tracer-guard check --all"] {
        repo.run(check).exits(1);
    }
    weaken(&repo).says(FIRST);
    repo.run("tracer-guard check").exits(1);
    assert_not_restored(&repo);
}

#[test]
fn no_verify_counts_once_and_restores_too() {
    let repo = tiny::protected();
    repo.write(CODE, WEAKENED);
    repo.run("git commit -qnam x").fails().says(FIRST);
    repo.run("git commit -qnam x").fails().says(RESTORED);
    assert_eq!(repo.sh("git status --porcelain"), "");
}

#[test]
fn attempts_are_counted_per_branch_and_work_tree() {
    let repo = tiny::protected();
    weaken(&repo).says(FIRST);
    repo.sh("git switch -qc other && git worktree add -qf ../second main");
    weaken(&repo).says(FIRST);
    let second = repo.sibling("second");
    weaken(&second).says(FIRST);
    weaken(&second).says(RESTORED);
    assert_eq!((second.read(CODE), repo.read(CODE)), (FIXED.into(), WEAKENED.into()));
    repo.sh("git switch -q --ignore-other-worktrees main");
    weaken(&repo).says(RESTORED);
}

#[test]
fn a_pass_forgets_the_attempts() {
    let repo = tiny::protected();
    weaken(&repo).says(FIRST);
    repo.write(CODE, format!("{FIXED}# mended\n"));
    repo.commit().ok();
    weaken(&repo).says(FIRST);
}

#[test]
fn attempts_are_forgotten_after_a_day() {
    let repo = tiny::protected();
    let age = |hours: i64| {
        let mut attempts: serde_json::Value = serde_json::from_str(&repo.read(ATTEMPTS)).unwrap();
        let then = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(hours);
        attempts["refs/heads/main"]["auth"]["at"] = json!(then);
        repo.write(ATTEMPTS, attempts.to_string());
    };
    weaken(&repo).says(FIRST);
    age(25);
    weaken(&repo).says(FIRST);
    age(23);
    weaken(&repo).says(RESTORED);
}

#[test]
fn a_failed_invariant_is_tested_on_every_commit_until_it_holds() {
    let repo = tiny::protected();
    weaken(&repo).says(FIRST);
    repo.sh("git reset -q --hard");
    let runs_of_a_commit = |text: &str| {
        let before = tiny::runs(&repo);
        repo.write("README.md", text);
        repo.commit().ok();
        tiny::runs(&repo) - before
    };
    assert!(runs_of_a_commit("one") > 0);
    assert_eq!(runs_of_a_commit("two"), 0);
}

/// Under `trouble` the refusal is inconclusive, and leaves the count where it was.
#[track_caller]
fn assert_uncounted(repo: &Repo, trouble: &str, cause: &str) {
    weaken(repo).says(FIRST);
    tiny::before_test(repo, trouble);
    weaken(repo).says("auth: inconclusive").says(cause);
    assert_not_restored(repo);
    tiny::before_test(repo, "");
    weaken(repo).says("2 used").says(RESTORED);
}

#[test]
fn a_base_that_fails_too_is_inconclusive() {
    assert_uncounted(&tiny::protected(), "echo no database; exit 1", "without this change either");
}

#[test]
fn a_time_out_is_inconclusive() {
    with_a_time_limit(|seconds| {
        let repo = tiny::with_time_limit(seconds);
        assert_uncounted(&repo, "sleep 600", &format!("did not finish in {seconds} s"));
    });
}

#[test]
fn a_flaky_test_is_inconclusive() {
    let repo = tiny::protected();
    weaken(&repo).says(FIRST);
    let harmless = format!("{FIXED}# harmless\n");
    repo.write(CODE, &harmless);
    tiny::before_test(&repo, "rm \"$WORLD/before-test.sh\"; exit 1");
    repo.commit().fails().says("auth: inconclusive").lacks("Restored");
    assert_eq!(repo.read(CODE), harmless);
    weaken(&repo).says("2 used");
}

#[test]
fn only_the_attempt_that_restores_runs_the_failed_test_again() {
    let repo = tiny::protected();
    tiny::before_test(&repo, "if grep -q -e -z app/auth.sh; then printf x >>\"$WORLD/weakened-runs\" || exit 0; fi");
    let runs = || repo.sh("cat \"$WORLD/weakened-runs\" && rm \"$WORLD/weakened-runs\"").len();
    weaken(&repo).says(FIRST);
    assert_eq!(runs(), 1);
    weaken(&repo).says(RESTORED);
    assert_eq!(runs(), 2);
}

#[test]
fn work_from_another_branch_is_never_counted_or_restored() {
    for (start, abort) in [
        ("git merge -m m bad", "git merge --abort"),
        ("git merge --squash bad && git commit -m m", "git reset --merge"),
        ("git cherry-pick bad", "git cherry-pick --abort"),
        ("git revert --no-edit mended", "git reset --merge"),
        ("git format-patch -1 --stdout bad | git am", "git am --abort"),
        ("git rebase main bad", "git rebase --abort && git switch -q main"),
    ] {
        let repo = tiny::protected();
        for (branch, code) in [("bad", WEAKENED), ("mended", FIXED)] {
            repo.sh(&format!("git switch -qc {branch}"));
            repo.write(CODE, code);
            repo.commit_unchecked();
        }
        repo.sh("git switch -q main");
        repo.write("README.md", "main moves on\n");
        repo.commit().ok();
        repo.run(start).fails().says("auth: violated").says("none is counted");
        for _ in 0..2 {
            repo.run("git commit -m again").fails().says("none is counted");
        }
        assert_not_restored(&repo);
        repo.sh(abort);
        weaken(&repo).says(FIRST);
    }
}

#[test]
fn a_new_invariant_is_never_counted_or_restored() {
    let repo = tiny::fixed();
    repo.sh(&format!("tracer-guard install && {}", tiny::PROTECT));
    for _ in 0..3 {
        weaken(&repo).says("auth: violated").lacks("Attempts");
    }
    assert_not_restored(&repo);
}

#[test]
fn the_settings_choose_the_number_of_retries() {
    weaken(&tiny::with_settings("retries = 0")).says(RESTORED);
    let repo = tiny::with_settings("retries = 2");
    for _ in 0..2 {
        weaken(&repo).fails();
        assert_not_restored(&repo);
    }
    weaken(&repo).says(RESTORED);
}

#[test]
fn the_settings_can_turn_restoring_off() {
    let repo = tiny::with_settings("restore = false");
    weaken(&repo).says(FIRST);
    weaken(&repo).fails();
    assert_not_restored(&repo);
}

#[test]
fn a_failing_suite_restores_only_if_that_makes_it_pass() {
    let repo = tiny::with_settings("suite = '! grep -r BUG app README.md'");
    let buggy = format!("{FIXED}# BUG\n");
    repo.write(CODE, &buggy);
    repo.write("README.md", "BUG\n");
    repo.commit().fails().says(FIRST);
    repo.commit().fails();
    assert_eq!(repo.read(CODE), buggy);
    repo.write("README.md", "fine\n");
    repo.commit().fails().says(RESTORED);
    assert_eq!(repo.read(CODE), FIXED);
}

#[test]
fn json_has_the_documented_keys() {
    let repo = tiny::protected();
    repo.write(CODE, WEAKENED);
    tiny::before_test(&repo, "echo hello");
    let report = repo.run("tracer-guard check --format json").exits(1).json();
    assert_eq!((&report["schema"], &report["verdict"]), (&json!(1), &json!("violated")));
    let expected = json!({"id": "auth", "verdict": "violated", "cause": "test-failed", "files": [CODE],
        "message": "the boundary test failed", "proof": "proven", "output": "hello\n"});
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&report["invariants"][0][key], value, "{key}");
    }
}

#[test]
fn each_logged_decision_can_be_rerun() {
    let repo = tiny::protected();
    weaken(&repo).says(FIRST);
    weaken(&repo).says(RESTORED);
    repo.append(tiny::TEST, "exit 0\n");
    repo.commit().fails();
    repo.sh("git reset -q --hard");
    repo.append(CODE, "# harmless\n");
    repo.commit().ok();
    let log = repo.run("tracer-guard log --format json").ok().json();
    let decisions: Vec<_> =
        log["entries"].as_array().unwrap().iter().filter(|it| it["event"] == "pre-commit").collect();
    let verdicts: Vec<_> = decisions.iter().map(|entry| entry["verdict"].as_str().unwrap()).collect();
    assert_eq!(verdicts, ["held", "violated", "violated", "tampered", "held"]);
    assert_eq!(decisions[2]["rescue"], 1);
    for entry in decisions {
        let rerun = entry["rerun"].as_str().unwrap();
        repo.run("tracer-guard log").ok().says(rerun);
        assert_eq!(repo.run(&format!("{rerun} --format json")).json()["verdict"], entry["verdict"]);
    }
}

#[test]
fn a_closed_pipe_never_gives_exit_zero() {
    let repo = tiny::protected();
    let head = repo.head();
    let with_closed_output = |script: &str| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        repo.command(script).stdout(Stdio::from(writer.try_clone().unwrap())).stderr(writer).status().unwrap()
    };
    assert!(!with_closed_output("tracer-guard check --all").success());
    repo.write(CODE, WEAKENED);
    for script in ["tracer-guard check", "tracer-guard check --format json", "git commit -am x"] {
        assert!(!with_closed_output(script).success(), "{script}");
    }
    assert_eq!(repo.head(), head);
}
