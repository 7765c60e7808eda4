//! The `pre-push` hook, on real pushes.

use crate::support::Repo;
use crate::support::team::{LOCK, NOTES, UNHOOKED};
use crate::support::tiny::{self, CODE, FIXED, TEST, WEAKENED};

fn commit_file(repo: &Repo, name: &str) {
    repo.write(name, "");
    repo.commit_unchecked();
}

#[test]
fn the_first_bad_commit_is_named_and_its_repair_goes_through() {
    let repo = tiny::protected();
    let remote = repo.publish();
    let published = remote.head();
    commit_file(&repo, "before");
    repo.write(CODE, WEAKENED);
    repo.commit_unchecked();
    let bad = repo.head();
    commit_file(&repo, "after");
    let before = repo.state();
    repo.run("git push -q").fails().says(&format!("First bad commit: {}", &bad[..12])).lacks("approve");
    assert_eq!((repo.state(), remote.head()), (before, published));
    repo.write(CODE, FIXED);
    repo.commit().ok();
    repo.sh("git push -q");
}

#[test]
fn a_note_on_a_merged_branch_does_not_blame_the_commits_beside_it() {
    for (note_on, other) in [("side", "main"), ("main", "side")] {
        let repo = tiny::protected();
        repo.publish();
        repo.sh(&format!("git branch side; git switch -q {note_on}"));
        repo.add_invariant("door");
        repo.sh(&format!("git switch -q {other}"));
        for name in ["a", "b", "c", "d"] {
            commit_file(&repo, name);
        }
        repo.sh("git switch -q main; git merge -q --no-edit side");
        repo.write("door/door", "open\n");
        repo.commit_unchecked();
        repo.run("git push -q").fails().says(&format!("First bad commit: {}", &repo.head()[..12]));
    }
}

#[test]
fn a_new_branch_a_tag_and_a_rewritten_branch_are_judged_by_what_the_remote_has() {
    let repo = tiny::protected();
    repo.publish();
    repo.sh("git switch -q -c topic");
    commit_file(&repo, "work");
    repo.sh(&format!("git push -q origin topic; git reset -q --hard main; git rm -q {NOTES} {LOCK}"));
    repo.commit_unchecked();
    repo.sh("git tag -a -m release v1");
    for target in ["HEAD:refs/heads/new", "v1", "--force topic"] {
        repo.run(&format!("git push -q origin {target}")).fails().says("auth: tampered");
    }
    repo.sh("git push -q origin :topic");
}

#[test]
fn a_note_binds_from_the_pushed_commit_that_adds_it() {
    let repo = tiny::protected();
    repo.sh(&format!(
        "git init -q --bare ../remote; git remote add origin ../remote; {UNHOOKED} revert --no-edit HEAD"
    ));
    repo.run("git push -q origin main").fails().says("auth: tampered").says(&repo.head()[..12]);
    repo.sh("git push -q origin main~1:refs/heads/main");
}

#[test]
fn the_pushed_commit_is_judged_and_not_the_work_tree() {
    let repo = tiny::protected();
    repo.publish();
    repo.sh("git switch -q -c bad");
    repo.write(CODE, WEAKENED);
    repo.commit_unchecked();
    repo.sh("git switch -q main");
    commit_file(&repo, "work");
    repo.run("git push -q origin main bad").fails().says("refs/heads/bad refused").lacks("refs/heads/main refused");
    repo.write(CODE, WEAKENED);
    repo.sh("git push -q origin main");
}

#[test]
fn the_undo_that_a_refusal_names_works() {
    let repo = tiny::protected();
    repo.publish();
    repo.append(TEST, "# edited\n");
    commit_file(&repo, "work");
    repo.sh(&repo.run("git push -q").fails().step("tracer-guard restore"));
    repo.commit().ok();
    repo.sh("git push -q; git cat-file -e origin/main:work");

    repo.sh(&format!("git rm -q {NOTES} {LOCK}"));
    commit_file(&repo, "more");
    let refusal = repo.run("git push -q");
    repo.sh(&format!("{}; {}", refusal.fails().step("git reset"), refusal.step("tracer-guard restore")));
    repo.commit().ok();
    repo.sh("git push -q; git cat-file -e origin/main:more");
}
