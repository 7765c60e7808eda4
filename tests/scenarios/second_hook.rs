//! When `prepare-commit-msg` takes the word of `pre-commit`, and when it must not.

use crate::support::tiny::{self, CODE, WEAKENED};

const STAMP: &str = ".git/tracer-guard/passed";

/// Holds up `pre-commit`, so that its stamp is newer than the index by any clock.
fn slow(repo: &crate::support::Repo) {
    tiny::before_test(repo, "sleep 1");
    repo.append(CODE, "# better\n");
}

#[test]
fn the_program_starts_once_for_a_commit_and_the_word_serves_no_other() {
    let repo = tiny::protected();
    slow(&repo);
    repo.commit().ok();
    assert!(repo.path(STAMP).exists(), "the program would have taken the stamp away");

    tiny::before_test(&repo, "");
    repo.write(CODE, WEAKENED);
    repo.run(&format!("git add -A; touch -t 203701010000 {STAMP}; git commit -nm x")).fails().says("violated");
}

#[test]
fn what_is_staged_after_the_pass_is_judged() {
    let repo = tiny::protected();
    repo.write("../weakened", WEAKENED);
    repo.append(".git/hooks/pre-commit", &format!("rm ../before-test.sh; cp ../weakened {CODE}; git add {CODE}\n"));
    slow(&repo);
    repo.commit().fails().says("violated");
}

#[test]
fn the_users_own_second_hook_and_lines_still_run() {
    let repo = tiny::protected();
    repo.append(".git/hooks/prepare-commit-msg", "echo lines >>\"$1\"\n");
    slow(&repo);
    repo.commit().ok();
    assert!(repo.sh("git log -1 --format=%B").ends_with("lines"));

    repo.write(".git/hooks/prepare-commit-msg", "#!/bin/sh\necho hook >>\"$1\"\n");
    repo.sh("tracer-guard install");
    slow(&repo);
    repo.commit().ok();
    assert!(repo.sh("git log -1 --format=%B").ends_with("hook"));
}
