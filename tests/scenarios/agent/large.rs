//! A turn in a repository that is too large to be read at each start and stop, and the bound on sessions.

use serde_json::json;

use super::claude;
use super::stop::{assert_left_alone, assert_restores, start, stop};
use crate::support::Repo;
use crate::support::tiny::{self, CODE, FIXED, TEST, WEAKENED};

const FAR: &str = "far/away";

/// Long names make the index large.
fn large() -> Repo {
    let repo = tiny::protected();
    for number in 0..1200 {
        repo.write(format!("bulk/{0}/{0}{number}", "x".repeat(220)), "");
    }
    repo.write(FAR, "");
    repo.commit_unchecked();
    repo
}

#[test]
fn a_quiet_turn_reads_nothing_far_from_the_notes() {
    let repo = large();
    repo.write(FAR, "the person's\n");
    let is_stored =
        || repo.run(&format!("find ~/.cache -name \"$(git hash-object {FAR} | cut -c3-)\" | grep -q .")).code;
    repo.sh("sleep 0.05");
    start(&repo);
    assert_left_alone(&repo);
    assert_eq!(is_stored(), Some(1));
    repo.append(CODE, "# More.\n");
    assert_left_alone(&repo);
    assert_eq!(is_stored(), Some(0));
}

#[test]
fn an_edit_near_a_note_is_judged_and_goes_back_to_the_persons_draft() {
    let repo = large();
    let draft = format!("{FIXED}# draft\n");
    repo.write(CODE, &draft);
    start(&repo);
    assert_left_alone(&repo);
    for edit in [format!("echo '{WEAKENED}' >{CODE}"), format!("rm {TEST}"), "rm SECURITY_NOTES.lock".into()] {
        repo.sh(&edit);
        assert_restores(&repo);
        assert_eq!(repo.read(CODE), draft, "{edit}");
        assert_left_alone(&repo);
    }
}

#[test]
fn what_the_person_broke_far_away_before_the_turn_is_not_the_agents() {
    let repo = large();
    repo.append(CODE, &format!(". ./{FAR}\n"));
    repo.commit().ok();
    repo.write(FAR, "exit 1\n");
    repo.sh("sleep 0.05");
    start(&repo);
    repo.append(CODE, "# More.\n");
    let answer = stop(&repo, false);
    assert!(answer["decision"].is_null() && answer["systemMessage"].is_string(), "{answer}");
}

#[test]
fn only_the_latest_sessions_are_kept_and_every_rescue() {
    let repo = tiny::protected();
    start(&repo);
    repo.write(CODE, WEAKENED);
    assert_restores(&repo);
    repo.sh("cd .git/tracer-guard/sessions; sleep 0.05; mkdir $(seq 150)");
    claude(&repo, "start", &json!({"session_id": "two"}));
    assert_eq!(repo.sh("ls .git/tracer-guard/sessions").lines().count(), 100);
    repo.sh("tracer-guard rescue apply 1");
    assert_eq!(repo.read(CODE), WEAKENED);
}
