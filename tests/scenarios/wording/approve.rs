//! What `approve` proposes, and why it refuses.

use super::transcript::Transcript;
use crate::support::team::{NOTES, owned};
use crate::support::tiny::{self, CODE, TEST, WEAKENED};

const APPROVE: &str = "tracer-guard approve --reason meant";

#[test]
fn a_changed_test() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    said.person(&repo, APPROVE);
    repo.append(TEST, "# clearer\n");
    said.answer(&repo, APPROVE, "yes");
    said.answer(&repo, APPROVE, "approve");
    assert_wording!(said);
}

#[test]
fn changed_settings_and_a_retired_note() {
    let (repo, mut said) = (tiny::with_settings("retries = 3"), Transcript::new());
    repo.replace(NOTES, "retries = 3", "retries = 9");
    said.answer(&repo, &format!("{APPROVE} settings"), "approve");
    repo.commit().ok();
    repo.write(NOTES, repo.read(NOTES).split("## auth").next().unwrap());
    said.answer(&repo, &format!("{APPROVE} auth"), "approve");
    assert_wording!(said);
}

#[test]
fn once() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    repo.write(CODE, WEAKENED);
    repo.sh("git add -A");
    said.answer(&repo, &format!("{APPROVE} --once"), "approve");
    said.run(&repo, "git commit -qm change");
    assert_wording!(said);
}

#[test]
fn refusals() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    repo.append(TEST, "# clearer\n");
    said.run(&repo, APPROVE);
    said.person(&repo, &format!("CLAUDECODE=1 {APPROVE}"));
    said.person(&repo, "tracer-guard approve --reason ' '");
    said.person(&repo, &format!("{APPROVE} auht"));
    said.given("the fix is weakened");
    repo.write(CODE, WEAKENED);
    said.person(&repo, APPROVE);
    assert_wording!(said);
}

#[test]
fn with_owners() {
    let (repo, mut said) = (owned(), Transcript::new());
    repo.new_key("stranger");
    repo.append(TEST, "# clearer\n");
    for key in ["", " --key ../stranger", " --key ../owner"] {
        said.run(&repo, &format!("{APPROVE}{key}"));
    }
    assert_wording!(said);
}
