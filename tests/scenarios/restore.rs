//! A restore puts back what it should, touches nothing else, and loses nothing.

use crate::support::Repo;
use crate::support::processes::{HANG, assert_ends, wait_for};
use crate::support::tiny::{self, CODE, FIXED, TEST, TEST_CODE, WEAKENED};

const NOTES: &str = "SECURITY_NOTES.md";
const LOCK: &str = "SECURITY_NOTES.lock";

/// The first refusal restores.
fn strict() -> Repo {
    tiny::with_settings("retries = 0")
}

/// The protected file and the README are each partly staged, beside an untracked file.
fn scatter(repo: &Repo) {
    repo.write(CODE, WEAKENED);
    repo.write("README.md", "staged\n");
    repo.sh("git add -A");
    repo.append(CODE, "# unstaged\n");
    repo.append("README.md", "unstaged\n");
    repo.write("app/untracked.txt", "untracked\n");
}

/// The index and the files, without the refs.
fn contents(repo: &Repo) -> String {
    repo.state().lines().filter(|line| !line.contains("refs/tracer-guard/")).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_nothing_lost(commit: &str) {
    let repo = strict();
    scatter(&repo);
    let before = contents(&repo);
    repo.run(commit).fails().says("Restored: app/auth.sh.");
    assert_eq!((repo.read(CODE), repo.staged(CODE)), (FIXED.into(), FIXED.into()));
    assert_eq!((repo.read("README.md"), repo.staged("README.md")), ("staged\nunstaged\n".into(), "staged\n".into()));
    assert_eq!(repo.sh("git status --porcelain"), "MM README.md\n?? app/untracked.txt");
    repo.sh("tracer-guard rescue apply 1");
    assert_eq!(contents(&repo), before);
}

#[test]
fn nothing_is_lost_under_partial_staging() {
    assert_nothing_lost("git commit -m x");
}

#[test]
fn nothing_is_lost_under_commit_all() {
    assert_nothing_lost("git commit -am x");
}

#[test]
fn nothing_is_lost_under_commit_path() {
    assert_nothing_lost("cd app && git commit -m x auth.sh");
}

#[test]
fn nothing_is_lost_under_commit_include() {
    assert_nothing_lost("git commit -m x --include app/auth.sh");
}

#[test]
fn a_kill_in_mid_test_loses_nothing_and_ends_the_test() {
    use std::os::unix::process::CommandExt;
    let repo = tiny::protected();
    scatter(&repo);
    let before = repo.state();
    tiny::before_test(&repo, HANG);
    let mut git = repo.command("exec git commit -m x 2>/dev/null").process_group(0).spawn().unwrap();
    wait_for("the test to start", || repo.world.join("started").exists());
    repo.sh(&format!("kill -s KILL -- -{}", git.id()));
    git.wait().unwrap();
    assert_ends(&repo);
    assert_eq!(repo.state(), before);
    tiny::before_test(&repo, "");
    repo.run("git commit -m x").fails().says("1 of 2 used");
}

#[test]
fn a_hook_that_outlives_git_leaves_no_lock_behind() {
    let repo = strict();
    scatter(&repo);
    tiny::before_test(&repo, "touch \"$WORLD/started\" || exit 0; while [ ! -e \"$WORLD/go\" ]; do sleep 0.05; done");
    let mut git = repo.command("exec git commit -am x 2>\"$WORLD/said\"").spawn().unwrap();
    wait_for("the test to start", || repo.world.join("started").exists());
    repo.sh(&format!("kill -s TERM {}", git.id()));
    git.wait().unwrap();
    repo.write("../go", "");
    wait_for("the refusal", || repo.read("../said").contains("What to do"));
    assert!(!repo.path(".git/index.lock").exists());
    assert_eq!(repo.sh("git status --porcelain"), "MM README.md\n?? app/untracked.txt");
}

#[test]
fn tampering_restores_only_that_note_and_its_pins() {
    let repo = strict();
    repo.write("other/x.txt", "x\n");
    repo.write("other_test.sh", "test -f other/x.txt\n");
    repo.sh("tracer-guard protect other --files other/x.txt --tests other_test.sh --invariant I --reason R --run 'sh other_test.sh'");
    repo.replace(NOTES, "# Security notes\n", "# Security notes\n\nNew prose.\n");
    let (notes, lock) = (repo.read(NOTES), repo.read(LOCK));
    repo.replace(NOTES, "sh security/auth_test.sh", "true");
    repo.replace(LOCK, "\"rejects\"", "\"nothing\"");
    repo.write(TEST, "exit 0\n");
    repo.sh("rm -r .tracer-guard/canaries/auth");
    repo.commit().fails().says("auth: tampered").says("Restored");
    for (path, text) in [(NOTES, notes.as_str()), (LOCK, &lock), (TEST, TEST_CODE)] {
        assert!(repo.read(path).split_whitespace().eq(text.split_whitespace()), "{}", repo.read(path));
        assert_eq!(repo.staged(path), repo.read(path));
    }
    repo.run("git commit -qm rest").ok();
}

#[test]
fn deleted_notes_and_lock_come_back() {
    let repo = strict();
    repo.sh(&format!("rm -r {NOTES} {LOCK} .tracer-guard/canaries"));
    repo.commit().fails().says("Restored");
    assert_eq!(repo.sh("git status --porcelain"), "");
}

#[test]
fn a_violation_leaves_unstaged_edits_of_the_test_alone() {
    let repo = strict();
    repo.write(CODE, WEAKENED);
    repo.append(TEST, "# a draft\n");
    repo.run("git commit -m x app/auth.sh").fails().says("Restored: app/auth.sh.");
    assert!(repo.read(TEST).ends_with("# a draft\n"));
}

/// After `swap`, a refused commit gives a clean tree, and the rescue gives the swap back.
#[track_caller]
fn assert_swap_is_undone(swap: &str) {
    let repo = strict();
    repo.write("../outside/auth.sh", WEAKENED);
    repo.sh(&format!("{swap}; git add -A"));
    let look = || (contents(&repo), repo.sh("git status --porcelain"));
    let before = look();
    repo.run("git commit -m x").fails().says("Restored");
    assert_eq!((repo.sh("git status --porcelain"), repo.read(CODE)), (String::new(), FIXED.into()));
    repo.sh("tracer-guard rescue apply 1");
    assert_eq!(look(), before);
    assert_eq!(repo.read("../outside/auth.sh"), WEAKENED);
}

#[test]
fn a_link_in_place_of_the_file_is_not_written_through() {
    assert_swap_is_undone("ln -sf \"$WORLD/outside/auth.sh\" app/auth.sh");
}

#[test]
fn a_link_in_place_of_its_folder_is_not_written_through() {
    assert_swap_is_undone("rm -r app; ln -s \"$WORLD/outside\" app");
}

#[test]
fn a_folder_in_place_of_the_file_is_rescued() {
    assert_swap_is_undone("rm app/auth.sh; mkdir -p app/auth.sh/deep; echo mine >app/auth.sh/deep/file");
}

#[test]
fn a_file_in_place_of_its_folder_is_rescued() {
    assert_swap_is_undone("rm -r app; echo mine >app");
}

#[test]
fn a_file_whose_name_the_index_rejects_is_rescued() {
    let repo = strict();
    repo.write(CODE, WEAKENED);
    repo.sh("git add -A; rm app/auth.sh");
    repo.write("app/auth.sh/git~1", "mine\n");
    repo.run("git commit -m x").fails().says("Restored");
    repo.sh("tracer-guard rescue apply 1");
    assert_eq!(repo.read("app/auth.sh/git~1"), "mine\n");
}

#[test]
fn a_crlf_checkout_is_restored_with_crlf() {
    let repo = strict();
    repo.sh("git config core.autocrlf true; git ls-files -z | xargs -0 rm; git checkout -q .");
    let (notes, mixed) = (repo.read(NOTES), "one\r\ntwo\nthree\r");
    assert!(notes.contains("\r\n"));
    repo.run("tracer-guard restore").ok().says("nothing differs");
    repo.write(CODE, mixed);
    repo.replace(NOTES, "Anyone", "Nobody");
    repo.commit().fails().says("Restored");
    assert_eq!((repo.read(CODE), repo.read(NOTES)), (FIXED.replace('\n', "\r\n"), notes));
    assert_eq!(repo.sh("git status --porcelain"), "");
    repo.sh("tracer-guard rescue apply 1");
    assert_eq!(repo.read(CODE), mixed);
}

#[test]
fn restore_takes_its_versions_from_a_named_commit() {
    let repo = tiny::protected();
    repo.write(CODE, WEAKENED);
    repo.commit_unchecked();
    repo.run("tracer-guard restore auth").ok().says("nothing differs");
    let restored = repo.run("tracer-guard restore auth --from HEAD~1 --format json").ok().json();
    assert_eq!(restored["files"], serde_json::json!([CODE]));
    assert_eq!(repo.staged(CODE), FIXED);
    repo.commit().ok();
}

#[test]
fn rescues_are_listed_shown_and_applied_without_losing_later_edits() {
    let repo = tiny::protected();
    repo.run("tracer-guard rescue list").ok().says("no rescues");
    scatter(&repo);
    repo.sh("tracer-guard restore; git gc -q --prune=now");
    let listed = repo.run("tracer-guard rescue list --format json").ok().json();
    assert_eq!(listed["rescues"][0]["ref"], "refs/tracer-guard/rescue/1");
    repo.run("tracer-guard rescue show 1").ok().says(&format!("+{WEAKENED}")).says("+# unstaged").lacks("README");
    repo.write(CODE, "later\n");
    repo.run("tracer-guard rescue apply 1").ok().says("saved as rescue 2");
    assert_eq!(repo.read(CODE), format!("{WEAKENED}# unstaged\n"));
    repo.sh("tracer-guard rescue apply 2");
    assert_eq!((repo.read(CODE), repo.staged(CODE)), ("later\n".into(), FIXED.into()));
}

#[test]
fn bad_arguments_change_nothing() {
    let repo = tiny::protected();
    scatter(&repo);
    let before = repo.state();
    for (arguments, cause) in
        [("restore nope", "nope"), ("restore --from nowhere", "nowhere"), ("rescue apply 7", "no rescue 7")]
    {
        repo.run(&format!("tracer-guard {arguments}")).fails().says(cause);
    }
    assert_eq!(repo.state(), before);
}

#[test]
fn a_locked_index_costs_no_bytes() {
    let repo = tiny::protected();
    scatter(&repo);
    let before = contents(&repo);
    repo.write(".git/index.lock", "");
    repo.run("tracer-guard restore").fails().says("safe in rescue 1");
    repo.sh("rm .git/index.lock; tracer-guard rescue apply 1");
    assert_eq!(contents(&repo), before);
}

#[test]
fn a_kill_at_any_step_of_a_restore_loses_nothing() {
    let repo = tiny::protected();
    scatter(&repo);
    let before = contents(&repo);
    let counting_git = format!(
        "#!/bin/sh\necho >>\"$WORLD/calls\"\nif [ $(wc -l <\"$WORLD/calls\") -eq $LAST ]; then kill -s KILL $PPID; exit 1; fi\nexec {} \"$@\"\n",
        repo.sh("command -v git")
    );
    repo.write("../bin/git", counting_git);
    let restore = "chmod +x ../bin/git; rm -f ../calls; PATH=\"$WORLD/bin:$PATH\" exec tracer-guard restore";
    let mut half_done = 0;
    for last in 1.. {
        let outcome = repo.run(&format!("export LAST={last}; {restore}"));
        if outcome.code.is_some() {
            outcome.ok().says("Restored");
            break;
        }
        if contents(&repo) != before {
            half_done += 1;
            let rescues = repo.sh("git for-each-ref refs/tracer-guard").lines().count();
            repo.sh(&format!("tracer-guard rescue apply {rescues}"));
            assert_eq!(contents(&repo), before, "killed at call {last}");
        }
    }
    assert!(half_done > 0);
}

#[test]
fn changed_settings_are_restored() {
    let repo = strict();
    repo.replace(NOTES, "retries = 0", "retries = 99");
    repo.commit().fails().says("settings: tampered").says("Restored");
    assert_eq!(repo.sh("git status --porcelain"), "");
}

#[test]
fn other_kinds_of_index_are_restored_too() {
    for set_up in [
        "git update-index --split-index",
        "git update-index --index-version 4",
        "git config core.fileMode false",
        "git sparse-checkout set --sparse-index app",
    ] {
        let repo = strict();
        repo.sh(set_up);
        scatter(&repo);
        repo.run("git commit -am x").fails().says("Restored: app/auth.sh.");
        assert_eq!(repo.sh("git status --porcelain"), "MM README.md\n?? app/untracked.txt", "{set_up}");
    }
}

#[test]
fn an_untracked_repository_without_a_commit_is_no_obstacle() {
    let repo = tiny::protected();
    repo.write(CODE, WEAKENED);
    repo.sh("git init -q scratch; touch scratch/file");
    repo.run("tracer-guard check").exits(1);
    repo.run("tracer-guard restore").ok().says("Restored: app/auth.sh.");
}

#[test]
fn a_restore_keeps_the_marks_in_the_index() {
    let repo = tiny::protected();
    repo.sh("git update-index --skip-worktree app/auth.sh; git update-index --assume-unchanged security/auth_test.sh");
    let marks = repo.sh("git ls-files -v");
    repo.write(CODE, WEAKENED);
    repo.write(TEST, "exit 0\n");
    repo.run("tracer-guard restore").ok().says("Restored: app/auth.sh, security/auth_test.sh.");
    assert_eq!(repo.sh("git ls-files -v"), marks);
}
