//! `status`.

use super::transcript::Transcript;
use crate::support::Repo;
use crate::support::team::LOCK;
use crate::support::tiny::{self, CODE, TEST, WEAKENED};

const STATUS: &str = "tracer-guard status";

#[test]
fn from_a_new_repository_to_a_refusal() {
    let (repo, mut said) = (tiny::fixed(), Transcript::new());
    said.run(&repo, STATUS);
    said.given("a note without pins");
    repo.sh(&format!("tracer-guard install && {} && rm {LOCK}", tiny::PROTECT));
    said.run(&repo, STATUS);
    said.given("pinned and committed, with a weak proof beside it");
    repo.sh("tracer-guard pin");
    repo.commit().ok();
    repo.add_invariant("door");
    said.run(&repo, STATUS);
    said.given("a refused commit, then an edit to the test");
    repo.write(CODE, WEAKENED);
    repo.commit().fails();
    repo.append(TEST, "# edited\n");
    said.run(&repo, STATUS);
    assert_wording!(said);
}

#[test]
fn an_unproven_note_and_broken_hooks() {
    let (repo, mut said) = (Repo::new(), Transcript::new());
    repo.write(CODE, tiny::FIXED);
    repo.write(TEST, tiny::TEST_CODE);
    repo.commit().ok();
    repo.sh(&format!("tracer-guard install && {}", tiny::PROTECT));
    repo.sh("chmod -x .git/hooks/pre-commit; rm .git/hooks/pre-push");
    said.run(&repo, STATUS);
    assert_wording!(said);
}

#[test]
fn a_server() {
    let (repo, mut said) = (Repo::bare_folder(), Transcript::new());
    repo.sh("git init -q --bare");
    said.run(&repo, STATUS);
    repo.sh("tracer-guard install --server");
    said.run(&repo, STATUS);
    assert_wording!(said);
}

#[test]
fn the_memory_and_the_agents() {
    let (repo, mut said) = (tiny::fixed(), Transcript::whole());
    repo.sh("tracer-guard install --agent claude");
    said.run(&repo, tiny::PROTECT);
    said.run(&repo, STATUS);
    assert_wording!(said);
}
