//! What a refusal says about attempts, the restore and the rescue.

use super::transcript::Transcript;
use crate::support::tiny::{self, CODE, WEAKENED};

const COMMIT: &str = "git commit -qam change";

/// That many commits of the weakened code, under these settings.
fn refusals(settings: &str, times: usize) -> Transcript {
    let (repo, mut said) = (tiny::with_settings(settings), Transcript::new());
    said.given(settings);
    repo.write(CODE, WEAKENED);
    for _ in 0..times {
        said.run(&repo, COMMIT);
    }
    said
}

#[test]
fn two_retries() {
    let said = refusals("retries = 2", 3);
    assert_wording!(said);
}

#[test]
fn restoring_is_off() {
    let said = refusals("restore = false", 2);
    assert_wording!(said);
}

#[test]
fn a_restore_would_not_mend_the_suite() {
    let (repo, mut said) = (tiny::with_settings("retries = 0\nsuite = '! grep BUG README.md'"), Transcript::new());
    repo.append(CODE, "# edited\n");
    repo.append("README.md", "BUG\n");
    said.run(&repo, COMMIT);
    assert_wording!(said);
}

#[test]
fn another_hook_tool_holds_the_unstaged_edits() {
    let (repo, mut said) = (tiny::with_settings("retries = 0"), Transcript::new());
    repo.write(CODE, WEAKENED);
    repo.sh("tracer-guard uninstall; git add -A");
    said.run(&repo, "PRE_COMMIT=1 tracer-guard hook pre-commit");
    assert_wording!(said);
}

#[test]
fn the_cause_lies_in_a_watched_file() {
    let (repo, mut said) = (tiny::with_settings("retries = 0"), Transcript::new());
    tiny::before_test(&repo, "if [ -f app/off ]; then echo switched off; exit 1; fi");
    repo.sh("touch app/off; git add -A");
    said.run(&repo, COMMIT);
    said.given("the protected file has changed too");
    repo.append(CODE, "# edited\n");
    said.run(&repo, COMMIT);
    assert_wording!(said);
}

#[test]
fn during_a_merge() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    repo.sh("git switch -qc bad");
    repo.write(CODE, WEAKENED);
    repo.commit_unchecked();
    repo.sh("git switch -q main; git merge -q --no-ff --no-commit bad");
    said.run(&repo, "git commit -qm merge");
    said.person(&repo, "git commit -qm merge");
    said.given("a cherry-pick");
    repo.sh("git merge --abort; git cherry-pick bad || true");
    said.run(&repo, "git commit -qm pick");
    assert_wording!(said);
}

#[test]
fn restore_and_rescue_by_hand() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    said.run(&repo, "tracer-guard restore");
    said.run(&repo, "tracer-guard rescue list");
    repo.write(CODE, WEAKENED);
    for command in ["restore auth", "rescue list", "rescue apply 1", "rescue show 9", "restore --from HEAD~"] {
        said.run(&repo, &format!("tracer-guard {command}"));
    }
    assert_wording!(said);
}
