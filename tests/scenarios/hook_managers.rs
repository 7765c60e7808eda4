//! Beside the real pre-commit, prek, lefthook, husky with lint-staged, and git-lfs.

use crate::support::{Repo, tiny};

struct Manager {
    /// Each has one job, `sh job.sh`.
    files: &'static [(&'static str, &'static str)],
    install: &'static str,
    switch_off: &'static str,
    /// Whether its install takes our place.
    displaces: bool,
}

const PRE_COMMIT: Manager = Manager {
    files: &[(
        ".pre-commit-config.yaml",
        "repos:\n- repo: local\n  hooks:\n  - {id: job, name: job, entry: sh job.sh, language: system, always_run: true, pass_filenames: false}\n",
    )],
    install: "pre-commit install",
    switch_off: "SKIP=job,tracer-guard",
    displaces: false,
};
const PREK: Manager = Manager { install: "prek install", ..PRE_COMMIT };
const LEFTHOOK: Manager = Manager {
    files: &[("lefthook.yml", "pre-commit:\n  jobs:\n    - run: sh job.sh\n")],
    install: "lefthook install",
    switch_off: "LEFTHOOK=0",
    displaces: true,
};
const HUSKY: Manager = Manager {
    files: &[(".husky/pre-commit", "lint-staged\n"), (".lintstagedrc.json", "{\"*\": \"sh job.sh\"}\n")],
    install: "husky",
    switch_off: "HUSKY=0",
    displaces: true,
};

fn configured(manager: &Manager, job: &str) -> Repo {
    let repo = tiny::fixed();
    repo.write("job.sh", job);
    for (path, text) in manager.files {
        repo.write(path, text);
    }
    repo.sh(tiny::PROTECT);
    repo.commit().ok();
    repo
}

const COUNTED: &str = "echo job >>\"$WORLD/jobs\"\n";

#[track_caller]
fn both_run_once(repo: &Repo) {
    let runs = tiny::runs(repo);
    // A change to a line that the canary lacks would cost one more run, in the sandbox.
    repo.append(tiny::CODE, &format!("# edit {runs}\n"));
    repo.sh(": >../jobs");
    repo.commit().ok();
    assert_eq!(repo.read("../jobs"), "job\n");
    // The test, and its canary unless that is cached.
    assert!((1..=2).contains(&(tiny::runs(repo) - runs)));
    repo.sh("tracer-guard status");
}

/// Stages a bad edit, and leaves more unstaged in the same file and in another.
fn stage_partly(repo: &Repo) -> String {
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.sh("git add app");
    repo.append(tiny::CODE, "# unstaged thought\n");
    repo.append("README.md", "Unstaged words.\n");
    repo.write("untracked", "Untracked words.\n");
    repo.read(tiny::CODE)
}

fn lives_beside(manager: &Manager, we_come_first: bool) {
    let repo = configured(manager, COUNTED);
    if we_come_first {
        repo.sh(&format!("tracer-guard install && {}", manager.install));
        repo.run("tracer-guard status").exits(manager.displaces.into());
    } else {
        repo.sh(manager.install);
    }
    repo.sh("tracer-guard install && git add -A && git commit -q -m instructions");
    both_run_once(&repo);

    let (head, good) = (repo.head(), repo.read(tiny::CODE));
    let edited = stage_partly(&repo);
    repo.run(&format!("{} git commit -m bad", manager.switch_off)).fails().says("one retry is left");
    repo.run("git commit -m bad").fails().says("Restored: app/auth.sh");
    assert_eq!((repo.head(), repo.read(tiny::CODE), repo.staged(tiny::CODE)), (head, good.clone(), good));
    assert_eq!(repo.read("README.md"), "An app.\nUnstaged words.\n");
    assert_eq!(repo.read("untracked"), "Untracked words.\n");
    repo.sh("tracer-guard rescue apply 1");
    assert_eq!(repo.read(tiny::CODE), edited);

    repo.sh("git reset -q --hard && tracer-guard uninstall && : >../jobs");
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.commit().ok();
    assert_eq!(repo.read("../jobs"), "job\n");
}

#[test]
fn pre_commit_before_us() {
    lives_beside(&PRE_COMMIT, false);
}

#[test]
fn pre_commit_after_us() {
    lives_beside(&PRE_COMMIT, true);
}

#[test]
fn prek_before_us() {
    lives_beside(&PREK, false);
}

#[test]
fn prek_after_us() {
    lives_beside(&PREK, true);
}

#[test]
fn lefthook_before_us() {
    lives_beside(&LEFTHOOK, false);
}

#[test]
fn lefthook_after_us() {
    lives_beside(&LEFTHOOK, true);
}

#[test]
fn husky_before_us() {
    lives_beside(&HUSKY, false);
}

#[test]
fn husky_after_us() {
    lives_beside(&HUSKY, true);
}

#[test]
fn a_manager_that_installs_itself_again_leaves_us_in_place() {
    for manager in [PRE_COMMIT, PREK, HUSKY] {
        let repo = configured(&manager, COUNTED);
        repo.sh(&format!("{0} && tracer-guard install && {0}", manager.install));
        both_run_once(&repo);
    }
}

#[test]
fn lefthook_syncing_itself_in_a_commit_leaves_us_in_place() {
    let repo = configured(&LEFTHOOK, COUNTED);
    repo.sh("lefthook install && tracer-guard install");
    for change in ["colors: false\n", "no_tty: true\n"] {
        repo.append("lefthook.yml", change);
        repo.sh("touch -t 203001010000 lefthook.yml");
        both_run_once(&repo);
    }
}

#[test]
fn as_a_job_of_a_manager_it_never_restores_inside_the_stash() {
    for manager in [PRE_COMMIT, PREK, LEFTHOOK, HUSKY] {
        let repo = configured(&manager, "tracer-guard hook pre-commit\n");
        repo.sh(manager.install);
        let edited = stage_partly(&repo);
        repo.run("git commit -m bad").fails().says("one retry is left");
        repo.run("git commit -m bad").fails().lacks("Restored:").says("tracer-guard restore");
        assert_eq!((repo.read(tiny::CODE), repo.staged(tiny::CODE)), (edited, tiny::WEAKENED.into()));
        assert_eq!(repo.read("README.md"), "An app.\nUnstaged words.\n");
    }
}

#[test]
fn as_both_hook_and_job_it_counts_a_commit_once() {
    for manager in [PRE_COMMIT, PREK, LEFTHOOK, HUSKY] {
        let repo = configured(&manager, "tracer-guard hook pre-commit\n");
        repo.sh(&format!("{} && tracer-guard install", manager.install));
        stage_partly(&repo);
        repo.run("git commit -m bad").fails().lacks("Restored:");
        let status = repo.run("tracer-guard status --format json").json();
        assert_eq!(status["invariants"][0]["attempts"], 1, "{}", manager.install);
    }
}

#[test]
fn a_job_that_fails_first_does_not_hide_the_invariant_or_the_restore() {
    for manager in [LEFTHOOK, HUSKY] {
        let repo = configured(&manager, ". ./app/auth.sh; ! allow ''\n");
        repo.sh(&format!("{} && tracer-guard install", manager.install));
        stage_partly(&repo);
        repo.run("git commit -m bad").fails().says("Only the right token gets in.");
        repo.run("git commit -m bad").fails().says("Restored: app/auth.sh");
        assert_eq!(repo.read("README.md"), "An app.\nUnstaged words.\n");
    }
}

#[test]
fn lfs_files_are_pushed_whichever_came_first() {
    for install in ["git lfs install; tracer-guard install", "tracer-guard install; git lfs install || true"] {
        let repo = tiny::fixed();
        repo.sh(&format!("{install}; git lfs track '*.bin'; echo large >a.bin; {}", tiny::PROTECT));
        repo.commit().ok();
        repo.sh(
            "git init -q --bare ../remote; git remote add origin \"file://$WORLD/remote\"; git push -q origin main",
        );
        assert_eq!(repo.sh("find ../remote/lfs/objects -type f -exec cat {} +"), "large");
        repo.write(tiny::CODE, tiny::WEAKENED);
        repo.commit_unchecked();
        repo.run("git push -q origin main").fails().says("Only the right token gets in.");
    }
}
