//! The JSON report for each kind of subject, and for an error.

use super::transcript::Transcript;
use crate::support::team::NOTES;
use crate::support::tiny::{self, CODE, WEAKENED};

const CHECK: &str = "tracer-guard check --format json";

#[test]
fn an_invariant() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    repo.append(CODE, "# edited\n");
    said.run(&repo, CHECK);
    repo.write(CODE, WEAKENED);
    tiny::before_test(&repo, "echo hello");
    said.run(&repo, CHECK);
    assert_wording!(said);
}

#[test]
fn the_settings() {
    let (repo, mut said) = (tiny::with_settings("retries = 3"), Transcript::new());
    repo.replace(NOTES, "retries = 3", "retries = 9");
    said.run(&repo, CHECK);
    said.run(&repo, "tracer-guard pin --format json");
    repo.approve("").ok();
    said.run(&repo, CHECK);
    assert_wording!(said);
}

#[test]
fn the_history() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    repo.sh("git branch apart \"$(git commit-tree -m apart 'HEAD^{tree}')\"");
    said.run(&repo, "tracer-guard verify --base apart --format json");
    assert_wording!(said);
}

#[test]
fn an_error() {
    let mut said = Transcript::new();
    said.run(&tiny::protected(), "tracer-guard prove auht --format json");
    assert_wording!(said);
}
