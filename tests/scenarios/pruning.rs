//! What leaves the cache folder, and what never does.

use crate::support::Repo;
use crate::support::tiny::{self, CODE};

const CACHE: &str = "\"$HOME\"/.cache/tracer-guard";

/// Adds a linked work tree, and runs the test in it.
fn add_work_tree(repo: &Repo, name: &str, variables: &str) {
    repo.sh(&format!("git worktree add -q ../{name}; cd ../{name}; {variables} tracer-guard check --all"));
}

/// The names of the work trees that have snapshots.
fn cached(repo: &Repo) -> String {
    repo.sh(&format!("for marker in {CACHE}/*/work-tree; do basename \"$(cat \"$marker\")\"; done | sort | xargs"))
}

/// Makes everything in the cache folder look older.
fn let_days_pass(repo: &Repo, days: u32) {
    let age =
        "import os, sys, time\nfor path in sys.argv[2:]: os.utime(path, (time.time() - int(sys.argv[1]) * 86400,) * 2)";
    repo.sh(&format!("find {CACHE} -maxdepth 3 -exec python3 -c '{age}' {days} {{}} +"));
}

#[test]
fn snapshots_go_with_their_work_tree_or_after_two_weeks() {
    let repo = tiny::protected_with_snapshots();
    add_work_tree(&repo, "removed", "");
    add_work_tree(&repo, "idle", "");
    repo.sh(&format!("git worktree remove ../removed; mkdir {CACHE}/theirs; echo mine >{CACHE}/theirs/file"));
    repo.sh("tracer-guard check --all");
    assert_eq!(cached(&repo), "idle removed repo", "pruning is not due yet");

    let_days_pass(&repo, 2);
    repo.sh("tracer-guard check --all");
    assert_eq!(cached(&repo), "idle repo");

    let_days_pass(&repo, 15);
    repo.sh("tracer-guard check --all");
    assert_eq!(cached(&repo), "repo");
    assert_eq!(repo.sh(&format!("ls {CACHE} | wc -l; cat {CACHE}/theirs/file")).trim(), "2\nmine");
}

#[test]
fn past_the_limit_the_least_recently_used_go_and_links_are_not_followed() {
    let repo = tiny::protected_with_snapshots();
    repo.sh("head -c 2000000 /dev/zero >large; echo node_modules >.gitignore; git add -A; git commit -qm large
             mkdir node_modules; head -c 9000000 /dev/zero >../package; chmod +x ../package; ln -s \"$WORLD/package\" node_modules
              tracer-guard check --all");
    add_work_tree(&repo, "older", "");
    add_work_tree(&repo, "newer", "");
    repo.sh("tracer-guard check --all");
    add_work_tree(&repo, "last", "TRACER_GUARD_CACHE_MB=9");
    assert_eq!(cached(&repo), "last newer repo");
    add_work_tree(&repo, "only", "TRACER_GUARD_CACHE_MB=0");
    assert_eq!(cached(&repo), "only");
    assert_eq!(repo.sh("wc -c <node_modules/package").trim(), "9000000");
}

#[test]
fn a_snapshot_in_use_stays() {
    let repo = tiny::protected_with_snapshots();
    repo.append(CODE, "# edited\n");
    tiny::before_test(
        &repo,
        "rm \"$WORLD/before-test.sh\"
         (cd \"$WORLD/repo\"; git worktree add -q ../other; cd ../other; TRACER_GUARD_CACHE_MB=0 tracer-guard check --all)",
    );
    repo.sh("tracer-guard check");
    assert_eq!(cached(&repo), "other repo");
}

#[test]
fn a_folder_that_a_running_command_has_just_made_stays() {
    let repo = tiny::protected_with_snapshots();
    repo.append(CODE, "# edited\n");
    repo.sh(&format!("cd {CACHE}/*/; mkdir still-empty"));
    tiny::before_test(
        &repo,
        "rm \"$WORLD/before-test.sh\"
         (cd \"$WORLD/repo\"; git worktree add -q ../other; cd ../other; tracer-guard check --all)",
    );
    repo.sh("tracer-guard check");
    assert_eq!(cached(&repo), "other repo");
    repo.sh(&format!("test -d {CACHE}/*/still-empty"));
}

#[test]
fn expired_results_and_the_litter_of_a_kill_go() {
    let repo = tiny::protected_with_snapshots();
    repo.sh(&format!("cd {CACHE}/*/; mkdir -p fresh-killed/all results; touch results/expired"));
    let_days_pass(&repo, 2);
    repo.sh("tracer-guard check --all");
    assert_eq!(repo.sh(&format!("find {CACHE} -name expired -o -name fresh-killed")), "");
}

#[test]
fn look_alikes_in_a_shared_folder_stay() {
    let repo = tiny::protected_with_snapshots();
    repo.sh(&format!(
        "cd {CACHE}; mkdir -p 0123456789abcdef project/work-tree project/fresh-data project/docs
         echo gone >0123456789abcdef/work-tree; echo mine | tee project/size project/docs/thesis project/fresh-data/file"
    ));
    let_days_pass(&repo, 15);
    let theirs = format!("cd {CACHE}; find 0123456789abcdef project | sort; cat project/size");
    let before = repo.sh(&theirs);
    repo.sh("TRACER_GUARD_CACHE_MB=0 tracer-guard check --all");
    assert_eq!(repo.sh(&theirs), before);
}

#[test]
fn a_limit_that_is_no_number_is_named() {
    let outcome = tiny::protected_with_snapshots().run("TRACER_GUARD_CACHE_MB=5G tracer-guard check --all");
    assert_ne!(outcome.code, Some(0));
    assert!(format!("{}{}", outcome.stdout, outcome.stderr).contains("TRACER_GUARD_CACHE_MB is `5G`"));
}
