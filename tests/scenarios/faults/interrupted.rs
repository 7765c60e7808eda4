//! A kill, or a full disk, at each step of the commands that change files.

use std::cell::Cell;

use super::inject::{Fault, Trial};
use crate::support::tiny::{self, CODE, FIXED, TEST, TEST_CODE, WEAKENED};
use crate::support::{Outcome, Repo};

/// A command that ran out of space says what it could not do, unless it could do without.
#[track_caller]
fn assert_explained(outcome: &Outcome) {
    let causes = ["No space left on device", "File too large", "unable to write", "failed to write", "couldn't write"];
    assert!(causes.iter().any(|cause| outcome.text().contains(cause)), "{outcome}");
    outcome.fails().lacks("panicked");
}

fn with_faulty_hook(repo: &Repo) {
    repo.replace(".git/hooks/pre-commit", "\"$tracer_guard\" hook", "$FAULTY \"$tracer_guard\" hook");
}

/// Each of these versions exists nowhere else, and a restore replaces or removes it.
const PRECIOUS: [&str; 3] = ["# staged", "# unstaged", "# in the test"];

fn about_to_be_restored() -> Repo {
    let repo = tiny::with_settings("retries = 0");
    repo.write(CODE, format!("{WEAKENED}# staged\n"));
    repo.append(TEST, "# in the test\n");
    repo.sh("git add -A");
    repo.write(CODE, format!("{WEAKENED}# unstaged\n"));
    repo.write("app/untracked", "mine\n");
    with_faulty_hook(&repo);
    repo
}

#[track_caller]
fn assert_nothing_lost(repo: &Repo) {
    let kept = repo.sh("cat app/* security/*; git grep -h --cached '#' || true
         git log -p --format= --glob='refs/tracer-guard/*' HEAD -- app security");
    for version in PRECIOUS {
        assert!(kept.contains(version), "`{version}` is lost");
    }
}

fn restore(script: &str, fault: Fault) {
    let repo = about_to_be_restored();
    let (head, by_hook) = (repo.head(), script.starts_with("git"));
    Trial { repo: &repo, script, in_cache: false }.at_each_step(fault, |outcome| {
        assert_nothing_lost(&repo);
        let finished = outcome.text().contains("Restored");
        if fault == Fault::NoSpace && !finished {
            assert_explained(outcome);
        }
        // If the work tree is back already, `commit -a` finds nothing to refuse, and leaves the index as it is.
        if !finished && (!by_hook || !repo.run(script).text().contains("Restored")) {
            repo.sh("tracer-guard restore");
        }
        assert_eq!((repo.read(CODE), repo.read(TEST)), (FIXED.into(), TEST_CODE.into()));
        assert_eq!(repo.sh("git rev-parse HEAD; git status --porcelain"), format!("{head}\n?? app/untracked"));
        assert_nothing_lost(&repo);
    });
}

#[test]
fn restore_is_killed() {
    restore("$FAULTY tracer-guard restore", Fault::Kill);
}

#[test]
fn a_file_too_large_to_be_saved_is_left_as_it_is() {
    let repo = about_to_be_restored();
    repo.sh("head -c 200000 /dev/urandom | od -x | sed 's/^/#/' >>app/auth.sh; cp app/auth.sh ../mine");
    let before = repo.state();
    // Past the limit, a write fails or the writer is killed.
    for signal in ["trap '' XFSZ", "ulimit -c 0"] {
        repo.run(&format!("{signal}; ulimit -f 100; tracer-guard restore")).fails().lacks("panicked");
        assert_eq!(repo.state(), before);
    }
    repo.sh("tracer-guard restore; git show refs/tracer-guard/rescue/1:app/auth.sh | cmp - ../mine");
}

#[test]
fn a_restore_under_commit_all_is_killed() {
    restore("git commit -am x", Fault::Kill);
}

#[test]
fn a_restore_under_commit_all_runs_out_of_space() {
    restore("git commit -am x", Fault::NoSpace);
}

#[test]
fn the_lock_that_a_killed_git_left_on_a_rescue_blocks_no_restore() {
    let repo = about_to_be_restored();
    repo.write(".git/refs/tracer-guard/rescue/1.lock", "");
    repo.run("tracer-guard restore").ok().says("Restored");
    assert_nothing_lost(&repo);
}

/// After any fault, a second run must leave what one sound run leaves, as `look` shows it.
fn finishes_when_run_again(repo: &Repo, command: &str, look: &str, fault: Fault, in_between: impl Fn()) {
    repo.sh("cp -a . ../before");
    let expected = repo.sh(&format!("{command} >/dev/null; {look}"));
    repo.sh("cd ..; rm -rf repo home/.cache; mv before repo");
    let script = format!("$FAULTY {command}");
    Trial { repo, script: &script, in_cache: false }.at_each_step(fault, |outcome| {
        in_between();
        if outcome.code != Some(0) || outcome.text().contains("not in the memory") {
            if fault == Fault::NoSpace && outcome.code != Some(0) {
                assert_explained(outcome);
            }
            repo.sh(command);
        }
        assert_eq!(repo.sh(look), expected, "{outcome}");
    });
}

fn protect(fault: Fault) {
    const PROSE: &str = "# Notes\n\nWords that no commit holds.\n";
    let repo = tiny::fixed();
    repo.write("SECURITY_NOTES.md", PROSE);
    let look = "git status --porcelain -uall; cat SECURITY_NOTES.* .tracer-guard/canaries/auth/app/*";
    finishes_when_run_again(&repo, tiny::PROTECT, look, fault, || {
        assert!(repo.read("SECURITY_NOTES.md").starts_with(PROSE));
        assert_eq!((repo.read(CODE), repo.read(TEST)), (FIXED.into(), TEST_CODE.into()));
    });
}

#[test]
fn protect_is_killed() {
    protect(Fault::Kill);
}

#[test]
fn protect_runs_out_of_space() {
    protect(Fault::NoSpace);
}

/// The user's own hook must run exactly once, at every moment.
fn install(hooks: &str, set_up: &str, fault: Fault) {
    let repo = Repo::new();
    // A host's files have the same steps wherever the hooks are.
    let settings = if set_up.is_empty() { ".claude/settings.json" } else { "unrelated.json" };
    repo.write("AGENTS.md", "Words that no commit holds.\n");
    repo.write(settings, "{\"model\": \"mine\"}\n");
    repo.write(format!("{hooks}/pre-commit"), "#!/bin/sh\necho mine\n");
    repo.sh(&format!("git commit -q --allow-empty -m x; chmod 700 {hooks}/pre-commit; {set_up}"));
    let look = "git status --porcelain -uall; cat AGENTS.md .claude/settings.json || true; git hook run pre-commit 2>&1
                git config --list --local; ls -lL \"$(git rev-parse --git-path hooks)/pre-commit\" | cut -c-10";
    finishes_when_run_again(&repo, "tracer-guard install", look, fault, || {
        assert_eq!(repo.sh("git hook run pre-commit 2>&1"), "mine");
        assert!(repo.read("AGENTS.md").starts_with("Words") && repo.read(settings).contains("mine"));
    });
}

#[test]
fn install_is_killed() {
    install(".git/hooks", "", Fault::Kill);
}

#[test]
fn install_runs_out_of_space() {
    install(".git/hooks", "", Fault::NoSpace);
}

#[test]
fn install_beside_a_hooks_path_is_killed() {
    install("hooks", "git config core.hooksPath hooks", Fault::Kill);
}

#[test]
fn the_lock_that_a_killed_git_left_on_our_config_blocks_no_install() {
    let repo = Repo::new();
    repo.write(".git/tracer-guard/hooks.gitconfig.lock", "");
    repo.sh("git config core.hooksPath hooks; tracer-guard install");
}

/// A snapshot that is half synced from the fix to the flaw must never pass for either.
fn snapshot(fault: Fault) {
    let repo = tiny::protected_with_snapshots();
    repo.write(CODE, WEAKENED);
    repo.sh("git add -A");
    let (script, judged) = ("$FAULTY tracer-guard check --staged", Cell::new(false));
    Trial { repo: &repo, script, in_cache: true }.at_each_step(fault, |outcome| {
        judged.set(judged.get() || outcome.fails().text().contains("an empty token got in"));
        repo.run("tracer-guard check --staged").exits(1).says("an empty token got in");
    });
    assert!(fault == Fault::Kill || judged.get(), "a full cache must not keep the verdict back");
}

#[test]
fn a_snapshot_is_killed() {
    snapshot(Fault::Kill);
}

#[test]
fn a_snapshot_runs_out_of_space() {
    snapshot(Fault::NoSpace);
}
