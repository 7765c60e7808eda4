//! A team's ordinary month. Each event passes, or is refused with a step that works.

use crate::support::team::{LOCK, NOTES, UNHOOKED, owned};
use crate::support::tiny::{self, CODE, TEST};
use crate::support::{Outcome, Repo, shared};

const COMMIT: &str = "git add -A && git commit -q -m change";
const PUSH: &str = "git push -q origin HEAD";

/// Two clones, and a remote that has the server hook.
fn team_of(first: Repo) -> (Repo, Repo) {
    first.publish().sh("tracer-guard install --server --trust-unsigned");
    first.sh("git config --global pull.rebase false");
    let second = first.teammate("second", "");
    (first, second)
}

fn team() -> (Repo, Repo) {
    let first = shared(|| team_of(tiny::protected()).0);
    let second = first.sibling("second");
    (first, second)
}

fn verify(repo: &Repo, base: &str, head: &str) -> Outcome {
    repo.sibling("remote").verify_in_clone(&format!("--base {base} --head {head} --trust-unsigned"))
}

/// Pushes the branch, which CI then holds against `main` as it was.
#[track_caller]
fn ship(repo: &Repo) {
    let base = repo.sibling("remote").head();
    repo.sh(PUSH);
    verify(repo, &base, &repo.head()).ok();
    assert_eq!(repo.sh("git status --porcelain"), "");
}

fn edit_code(repo: &Repo, comment: &str) {
    repo.append(CODE, &format!("# {comment}\n"));
    repo.commit().ok();
}

/// Runs a command that is refused, then takes the step that a person is offered.
#[track_caller]
fn approve_as_told(repo: &Repo, command: &str) -> Outcome {
    let refusal = repo.at_terminal(command, "");
    repo.at_terminal(&refusal.fails().step("tracer-guard approve"), "approve\n")
}

#[track_caller]
fn agent_is_sent_to_a_person(repo: &Repo, command: &str) {
    repo.run(command).fails().says("a person's approval").lacks("approve");
}

#[test]
fn a_teammates_branch_is_squashed() {
    let (first, second) = team();
    second.sh("git switch -q -c topic");
    second.commit_approved("one", "");
    second.add_invariant("door");
    second.commit_approved("two", "");
    ship(&second);
    edit_code(&first, "meanwhile");
    first.sh("git fetch -q; git merge -q --squash origin/topic; git commit -q -m squashed; git push -q origin :topic");
    ship(&first);
    second.sh("git switch -q main; git pull -q --prune");
    edit_code(&second, "later");
    ship(&second);
}

#[test]
fn a_teammates_branch_is_deleted_after_a_fast_forward() {
    let (first, second) = team();
    second.sh("git switch -q -c topic");
    second.commit_approved("one", "");
    ship(&second);
    first.sh("git fetch -q; git merge -q --ff-only origin/topic; git push -q origin :topic");
    agent_is_sent_to_a_person(&first, PUSH);
    approve_as_told(&first, PUSH).ok();
    first.commit().ok();
    ship(&first);
}

#[test]
fn a_branch_is_rebased_and_force_pushed() {
    let (first, second) = team();
    second.sh("git switch -q -c topic");
    second.commit_approved("one", "");
    edit_code(&second, "work");
    ship(&second);
    first.add_invariant("door");
    ship(&first);
    second.sh("git fetch -q");
    if second.run("git rebase origin/main").code != Some(0) {
        second.sh("tracer-guard pin; git add -A; git rebase --continue");
    }
    second.sh("git push -q --force origin topic");
    verify(&second, "origin/main", "origin/topic").ok().says("auth: held").says("door: held");
}

#[test]
fn an_approved_commit_is_amended_and_force_pushed() {
    let (first, _) = team();
    first.sh("git switch -q -c topic");
    first.commit_approved("one", "");
    ship(&first);
    first.sh("git commit -q --amend -m reworded");
    first.append(TEST, "# two\n");
    agent_is_sent_to_a_person(&first, "tracer-guard check");
    approve_as_told(&first, "git commit -qa --amend --no-edit").ok();
    first.sh("git commit -qa --amend --no-edit; git push -q --force origin topic");
    verify(&first, "origin/main", "origin/topic").ok();
    assert!(first.read(TEST).ends_with("# one\n# two\n"));
}

#[test]
fn an_approved_change_is_reverted() {
    let (first, second) = team();
    first.commit_approved("one", "");
    ship(&first);
    second.sh("git pull -q");
    agent_is_sent_to_a_person(&second, "git revert --no-edit HEAD");
    approve_as_told(&second, COMMIT).ok();
    second.commit().ok();
    ship(&second);
    assert_eq!(second.read(TEST), tiny::TEST_CODE);
}

#[test]
fn an_approved_change_is_reverted_where_no_hook_runs() {
    for (repo, key) in [(tiny::protected(), ""), (owned(), "--key ../owner")] {
        let (first, _) = team_of(repo);
        first.commit_approved("one", key);
        ship(&first);
        first.sh(&format!("git switch -q -c revert; {UNHOOKED} revert --no-edit HEAD"));
        agent_is_sent_to_a_person(&first, PUSH);
        approve_as_told(&first, "tracer-guard verify --base origin/main --trust-unsigned").ok().says("-# one");
        first.commit().ok();
        ship(&first);
        assert_eq!(first.read(TEST), tiny::TEST_CODE);
    }
}

#[test]
fn the_fix_itself_is_reverted() {
    for (revert, refused) in [("git", COMMIT), (UNHOOKED, PUSH)] {
        let (first, _) = team();
        agent_is_sent_to_a_person(&first, &format!("{revert} revert --no-edit HEAD; {PUSH}"));
        approve_as_told(&first, refused).ok().says("auth is retired");
        first.commit().ok();
        ship(&first);
        assert_eq!(first.read(CODE), tiny::BROKEN);
    }
}

#[test]
fn two_branches_each_add_a_note_to_the_same_slot() {
    for (join, go_on) in
        [("git merge origin/main", "git commit -q --no-edit"), ("git rebase origin/main", "git rebase --continue")]
    {
        let (first, second) = team();
        second.sh("git switch -q -c topic");
        second.add_invariant("back");
        ship(&second);
        first.add_invariant("hall");
        ship(&first);
        let step = verify(&second, "origin/main", "origin/topic").exits(3).lacks("approve").step("tracer-guard pin");
        second.run(&format!("git fetch -q; {join}")).fails().says("CONFLICT");
        second.sh(&format!("{step}; git add -A; {go_on}; git push -q --force origin topic"));
        verify(&second, "origin/main", "origin/topic").ok().says("back: held").says("hall: held");
    }
}

/// `second` has approved one edit of the test, and `main` on the remote another.
fn both_approve() -> Repo {
    let first = shared(|| {
        let (first, second) = team();
        first.commit_approved("theirs", "");
        ship(&first);
        second.commit_approved("ours", "");
        first
    });
    first.sibling("second")
}

#[test]
fn two_branches_each_approve_the_same_invariant() {
    for (join, go_on) in [("git pull", "git commit -q --no-edit"), ("git pull --rebase", "git rebase --continue")] {
        let repo = both_approve();
        repo.run(join).fails().says("CONFLICT");
        repo.write(TEST, format!("{}# ours\n# theirs\n", tiny::TEST_CODE));
        let step = repo.commit().fails().lacks("approve").step("tracer-guard pin");
        agent_is_sent_to_a_person(&repo, &step);
        approve_as_told(&repo, &step).ok();
        repo.sh(&format!("git add -A; {go_on}"));
        ship(&repo);
        assert!(repo.read(TEST).ends_with("# ours\n# theirs\n"));
    }
}

#[test]
fn a_merge_keeps_one_of_two_approved_versions() {
    for side in ["--ours", "--theirs"] {
        let repo = both_approve();
        repo.run("git pull").fails();
        repo.sh(&format!("git checkout {side} {TEST}"));
        approve_as_told(&repo, "tracer-guard pin").ok();
        repo.commit().ok();
        ship(&repo);
    }
}

#[test]
fn a_merge_drops_the_other_sides_approval() {
    let repo = both_approve();
    repo.sh("git pull -q --no-edit -X ours");
    agent_is_sent_to_a_person(&repo, PUSH);
    approve_as_told(&repo, PUSH).ok();
    repo.commit().ok();
    ship(&repo);
    assert_eq!(repo.read(LOCK).matches("[[approvals]]").count(), 3);
}

#[test]
fn two_branches_approve_the_very_same_edit() {
    let (first, second) = team();
    first.commit_approved("same", "");
    ship(&first);
    second.sh("git config user.name other");
    second.commit_approved("same", "");
    second.run("git pull").fails().says("CONFLICT");
    second.sh("tracer-guard pin");
    second.commit().ok();
    ship(&second);
}

#[test]
fn a_release_branch_is_older_than_the_note() {
    let (first, second) = team();
    second.sh("git switch -q -c release main~1; echo 1.0.1 >VERSION");
    second.commit().ok();
    ship(&second);
    let cut = second.head();
    second.sh("git cherry-pick main");
    ship(&second);
    verify(&second, &cut, "origin/release").ok().says("auth: held");
    first.sh("git pull -q --no-edit origin release");
    ship(&first);
}

#[test]
fn an_old_branch_merges_a_main_whose_owners_changed_twice() {
    let (first, second) = team_of(owned());
    second.sh("git switch -q -c topic");
    edit_code(&second, "work");
    ship(&second);
    for (old, new) in [("owner", "next"), ("next", "last")] {
        first.commit_approved(old, &format!("--key ../{old}"));
        first.replace(NOTES, &first.sh(&format!("cat ../{old}.pub")), &first.new_key(new));
        first.approve(&format!("--key ../{old}")).ok();
        first.commit().ok();
        ship(&first);
    }
    second.sh("git pull -q --no-edit origin main");
    ship(&second);
}

#[test]
fn work_goes_on_in_a_shallow_clone() {
    let (first, _) = team();
    edit_code(&first, "earlier");
    ship(&first);
    let shallow = first.teammate("shallow", "--depth 1");
    shallow.sh("git switch -q -c topic");
    edit_code(&shallow, "work");
    shallow.commit_approved("one", "");
    shallow.run("tracer-guard status").says("auth (proven");
    ship(&shallow);

    let ci = first.teammate("ci", "--depth 1 --branch topic");
    let command = "tracer-guard verify --base origin/main --trust-unsigned";
    ci.sh(&ci.run(command).exits(3).lacks("approve").step("git fetch"));
    ci.sh(command);
}

#[test]
fn a_formatter_rewrites_everything() {
    let (first, _) = team();
    first.sh("git ls-files -z '*.sh' '*.broken' '*.md' '*.lock' | xargs -0 -n1 sh -c 'echo >>\"$0\"'");
    agent_is_sent_to_a_person(&first, "tracer-guard check");
    approve_as_told(&first, COMMIT).ok().says("auth: proven");
    first.commit().ok();
    ship(&first);
    assert!(first.read(CODE).ends_with("\n\n") && first.read(TEST).ends_with("\n\n"));

    first.sh(&format!("echo >>{CODE}; echo >>{NOTES}; echo >>{LOCK}"));
    first.commit().ok();
    ship(&first);
}

#[test]
fn a_dependency_bump_makes_the_canary_safe() {
    let repo = Repo::new();
    repo.write("vendor/lib.sh", "lib_allow() { true; }\n");
    repo.write(CODE, ". ./vendor/lib.sh\nallow() { lib_allow \"$1\"; }\n");
    repo.commit().ok();
    repo.write(CODE, ". ./vendor/lib.sh\nallow() { [ -n \"$1\" ] && lib_allow \"$1\"; }\n");
    repo.write(TEST, tiny::TEST_CODE);
    repo.sh(&format!("tracer-guard install && {}", tiny::PROTECT));
    repo.commit().ok();
    let (_, second) = team_of(repo);
    second.write("vendor/lib.sh", "lib_allow() { [ -n \"$1\" ]; }\n");
    second.commit().ok();
    second.run(PUSH).ok().says("the flaw has a second defence");
    second.approve("auth").ok().says("from proven to unproven");
    second.commit().ok();
    ship(&second);
    second.write(CODE, tiny::BROKEN);
    second.commit().fails().says("violated");
}

#[test]
fn the_database_is_down_at_a_commit() {
    let (first, _) = team();
    tiny::before_test(&first, "echo connection refused; exit 1");
    first.append(CODE, "# work\n");
    for _ in 0..3 {
        first.commit().fails().says("inconclusive").says("connection refused").lacks("approve");
    }
    approve_as_told(&first, COMMIT).ok();
    first.commit().ok();
    first.sh(PUSH);
    tiny::before_test(&first, "");
    verify(&first, "HEAD~1", "HEAD").ok();
    assert!(first.read(CODE).ends_with("# work\n"));
}

#[test]
fn the_database_is_down_at_a_push() {
    let (_, second) = team();
    tiny::before_test(&second, "exit 1");
    second.append("README.md", "More.\n");
    second.commit().ok();
    second.run(PUSH).fails().says("inconclusive").lacks("approve");
    approve_as_told(&second, PUSH).ok();
    second.sh(PUSH);
    tiny::before_test(&second, "");
    verify(&second, "HEAD~1", "HEAD").ok();
}

#[test]
fn the_database_is_down_when_a_merge_brings_a_new_note() {
    let (_, second) = team();
    second.sh("git switch -q -c old main~1; git commit -q --allow-empty -m work");
    tiny::before_test(&second, "exit 1");
    second.run("git merge --no-edit main").fails().says("start what its test needs").lacks("approve");
    approve_as_told(&second, COMMIT).ok();
    second.commit().ok();
    tiny::before_test(&second, "");
    ship(&second);
}
