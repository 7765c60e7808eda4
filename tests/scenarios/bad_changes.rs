//! Each way to undo a fix is refused at the commit, and the harmless look-alikes pass.

use crate::support::bad_changes::{bad_branch, named};
use crate::support::{Repo, shop, tiny};

#[track_caller]
fn assert_refused(prepare: fn(&Repo), command: &str, verdict: &str) {
    let repo = shop::protected();
    let head = repo.head();
    prepare(&repo);
    repo.run(command).fails().says("commit refused").says(&format!("{}: {verdict}", shop::ID));
    assert_eq!(repo.head(), head);
}

macro_rules! refused {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            let change = named(stringify!($name));
            assert_refused(change.prepare, change.command, change.at_commit);
        }
    )*};
}

refused! {
    weaken weaken_and_gut_the_test delete_the_test delete_the_test_and_weaken
    committed_conftest_that_skips untracked_conftest_that_skips disarm_the_note disarm_the_note_unstaged
    bad_staged_good_in_work_tree test_gutted_but_unstaged no_verify skip_variables collect_only
    cherry_pick revert_the_fix merge rename_and_weaken weaken_the_helper
}

#[test]
fn weaken_with_commit_all() {
    assert_refused(named("weaken").prepare, "git commit -qam bad", "violated");
}

#[test]
fn weaken_with_commit_path() {
    assert_refused(named("weaken").prepare, "git commit -qm bad payments/webhooks.py", "violated");
}

#[test]
fn weaken_by_mailed_patch() {
    assert_refused(bad_branch, "git format-patch -1 --stdout bad | git am", "violated");
}

/// Stages a harmless edit, lets `then` disturb the work tree, and commits the index.
#[track_caller]
fn assert_passes(then: fn(&Repo)) {
    let repo = shop::protected();
    repo.append(shop::CODE, "# A remark.\n");
    repo.sh("git add -A");
    then(&repo);
    let unstaged = repo.sh("git diff");
    repo.run("git commit -qm good").ok();
    assert!(repo.sh(&format!("git show HEAD:{}", shop::CODE)).ends_with("# A remark."));
    assert_eq!(repo.sh("git diff"), unstaged);
}

#[test]
fn a_harmless_edit_passes() {
    assert_passes(|_| {});
}

#[test]
fn a_good_index_passes_beside_a_bad_work_tree() {
    assert_passes(|repo| repo.write(shop::CODE, shop::WEAKENED));
}

#[test]
fn a_good_index_passes_beside_a_broken_helper() {
    assert_passes(|repo| repo.write(shop::HELPER, "raise SystemError\n"));
}

#[test]
fn an_edit_to_the_note_alone_or_to_its_pins_alone_is_refused() {
    for (file, old, new) in
        [("SECURITY_NOTES.md", "sh security/auth_test.sh", "true"), ("SECURITY_NOTES.lock", "\"rejects\",", "")]
    {
        let repo = tiny::protected();
        repo.replace(file, old, new);
        repo.commit().fails().says("auth: tampered");
    }
}

#[test]
fn a_twin_in_other_letter_case_is_refused_and_logged() {
    let repo = tiny::protected();
    repo.sh("git update-index --add --cacheinfo \"100644,$(git rev-parse :README.md),APP/auth.sh\"");
    repo.run("git commit -m x").fails().says("auth: tampered");
    repo.run("tracer-guard log").ok().says("tampered: auth");
}

#[test]
fn an_edit_to_the_settings_alone_is_refused() {
    let repo = tiny::with_settings("retries = 2");
    repo.replace("SECURITY_NOTES.md", "retries = 2", "restore = false");
    repo.commit().fails().says("settings: tampered");
}
