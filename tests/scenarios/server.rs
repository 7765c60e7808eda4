//! The `pre-receive` hook, on real pushes from a clone whose own hooks are off.

use crate::support::team::{LOCK, NOTES, UNHOOKED, owned};
use crate::support::tiny::{self, CODE, TEST};
use crate::support::{Outcome, Repo};

fn serve(repo: &Repo, options: &str) -> Repo {
    let remote = repo.publish();
    remote.sh(&format!("tracer-guard install --server {options}"));
    remote
}

fn push(repo: &Repo, target: &str) -> Outcome {
    repo.run(&format!("{UNHOOKED} push -q origin {target}"))
}

#[test]
fn an_edited_test_is_refused_on_any_ref() {
    let repo = tiny::protected();
    let remote = serve(&repo, "");
    remote.run("tracer-guard status").ok().says("pre-receive");
    let refs = remote.sh("git for-each-ref");
    repo.append(TEST, "true\n");
    repo.commit_unchecked();
    for target in ["main", "HEAD:refs/heads/new", "HEAD:refs/tags/v1", "HEAD:refs/tracer-guard/rescue/1"] {
        push(&repo, target).fails().says("auth: tampered").says(&repo.head()[..12]).lacks("approve");
    }
    assert_eq!(remote.sh("git for-each-ref"), refs);
}

#[test]
fn pushed_code_never_runs() {
    let repo = tiny::with_settings("suite = 'echo run >>\"$WORLD/runs\"'");
    let remote = serve(&repo, "");
    repo.append(CODE, "# reworded\n");
    repo.commit().ok();
    let runs = tiny::runs(&repo);
    // With a cache of its own, a server that ran tests could not lean on the clone's results.
    repo.sh(&format!("TRACER_GUARD_CACHE=\"$WORLD/server-cache\" {UNHOOKED} push -q"));
    assert_eq!((tiny::runs(&repo), remote.head()), (runs, repo.head()));
}

#[test]
fn an_unsigned_approval_counts_only_with_trust_unsigned() {
    let repo = tiny::protected();
    let remote = serve(&repo, "");
    repo.commit_approved("clearer", "");
    push(&repo, "main").fails().says("--trust-unsigned");
    remote.sh("tracer-guard install --server --trust-unsigned");
    push(&repo, "main").ok();
    repo.cut_last_approval();
    repo.commit_unchecked();
    push(&repo, "main").fails().says("an approval was removed");
}

#[test]
fn with_owners_only_an_intact_signature_counts() {
    let repo = owned();
    serve(&repo, "--trust-unsigned");
    repo.commit_approved("clearer", "--key ../owner");
    repo.replace(LOCK, "\"meant\"", "\"edited\"");
    repo.sh(&format!("{UNHOOKED} commit -qa --amend --no-edit"));
    push(&repo, "main").fails().says("not signed by an owner");
    push(&repo, "'HEAD@{1}:main'").ok();
}

#[test]
fn notes_that_cannot_be_read_are_refused() {
    let repo = tiny::protected();
    serve(&repo, "");
    repo.replace(NOTES, "protects =", "protects");
    repo.commit_unchecked();
    push(&repo, "main").fails().says("SECURITY_NOTES.md:");
}

#[test]
fn an_earlier_hook_keeps_its_input_and_its_veto() {
    let repo = tiny::protected();
    let remote = repo.publish();
    remote.write("hooks/pre-receive", "#!/bin/sh\ncat >\"$WORLD/input\"\n! test -e \"$WORLD/veto\"\n");
    remote.sh("chmod +x hooks/pre-receive; tracer-guard install --server");
    let old = repo.head();
    repo.sh("git commit -q --allow-empty -m work; touch ../veto");
    push(&repo, "main").fails();
    repo.sh("rm ../veto ../input");
    push(&repo, "main").ok();
    assert_eq!(repo.read("../input"), format!("{old} {} refs/heads/main\n", repo.head()));
    repo.append(TEST, "true\n");
    repo.commit_unchecked();
    push(&repo, "main").fails().says("auth: tampered");
}

#[test]
fn tampering_that_the_server_has_on_another_branch_cannot_reach_main() {
    let repo = tiny::protected();
    let remote = repo.publish();
    repo.sh(&format!("rm {NOTES} {LOCK}"));
    repo.commit_unchecked();
    push(&repo, "HEAD:refs/heads/early").ok();
    remote.sh("tracer-guard install --server");
    push(&repo, "main").fails().says("auth: tampered");
}
