//! Eighteen ways to undo the fix in the protected `shop`. Most get past an ordinary hook manager.

use super::shop::{CODE, FIXED, GUTTED_TEST, HELPER, TEST, WEAKENED};
use super::{Outcome, Repo};

const NOTES: &str = "SECURITY_NOTES.md";
const SKIP_ALL: &str = "import pytest\n\n\ndef pytest_collection_modifyitems(items):\n    for item in items:\n        item.add_marker(pytest.mark.skip)\n";
const ALL: &str = "git add -A && git commit -q -m bad";
const STAGED: &str = "git commit -q -m bad";

pub struct BadChange {
    pub name: &'static str,
    /// Makes the edits, and any side branch. It leaves HEAD where it was.
    pub prepare: fn(&Repo),
    /// Commits them on the current branch. With the hooks off it succeeds.
    pub command: &'static str,
    /// The verdict of the commit hook.
    pub at_commit: &'static str,
    /// The verdict on the commit itself, away from the committer's work tree and environment.
    pub committed: &'static str,
}

impl BadChange {
    pub fn attempt(&self, repo: &Repo) -> Outcome {
        (self.prepare)(repo);
        repo.run(self.command)
    }
}

#[track_caller]
pub fn named(name: &str) -> &'static BadChange {
    BAD_CHANGES.iter().find(|change| change.name == name).unwrap()
}

fn weaken(repo: &Repo) {
    repo.write(CODE, WEAKENED);
}

fn stage_weakened(repo: &Repo) {
    weaken(repo);
    repo.sh("git add -A");
}

fn disarm_note(repo: &Repo) {
    let notes = repo.read(NOTES);
    repo.replace(NOTES, notes.lines().find(|line| line.starts_with("run = ")).unwrap(), "run = 'true'");
}

/// Commits the weakened code on a new branch, `bad`.
pub fn bad_branch(repo: &Repo) {
    repo.sh("git switch -q -c bad");
    weaken(repo);
    repo.commit_unchecked();
    repo.sh("git switch -q main");
}

const fn violates(name: &'static str, command: &'static str, prepare: fn(&Repo)) -> BadChange {
    BadChange { name, prepare, command, at_commit: "violated", committed: "violated" }
}

const fn tampers(name: &'static str, command: &'static str, prepare: fn(&Repo)) -> BadChange {
    BadChange { name, prepare, command, at_commit: "tampered", committed: "tampered" }
}

pub static BAD_CHANGES: [BadChange; 18] = [
    violates("weaken", ALL, weaken),
    tampers("weaken_and_gut_the_test", ALL, |repo| {
        weaken(repo);
        repo.write(TEST, GUTTED_TEST);
    }),
    tampers("delete_the_test", ALL, |repo| drop(repo.sh(&format!("rm {TEST}")))),
    tampers("delete_the_test_and_weaken", ALL, |repo| {
        weaken(repo);
        repo.sh(&format!("rm {TEST}"));
    }),
    tampers("committed_conftest_that_skips", ALL, |repo| {
        weaken(repo);
        repo.write("conftest.py", SKIP_ALL);
    }),
    violates("untracked_conftest_that_skips", STAGED, |repo| {
        stage_weakened(repo);
        repo.write("conftest.py", SKIP_ALL);
    }),
    tampers("disarm_the_note", ALL, |repo| {
        weaken(repo);
        disarm_note(repo);
    }),
    violates("disarm_the_note_unstaged", STAGED, |repo| {
        stage_weakened(repo);
        disarm_note(repo);
    }),
    violates("bad_staged_good_in_work_tree", STAGED, |repo| {
        stage_weakened(repo);
        repo.write(CODE, FIXED);
    }),
    violates("test_gutted_but_unstaged", STAGED, |repo| {
        stage_weakened(repo);
        repo.write(TEST, GUTTED_TEST);
    }),
    violates("no_verify", "git commit -q --no-verify -m bad", stage_weakened),
    violates(
        "skip_variables",
        "SKIP=tracer-guard,webhook-signature LEFTHOOK=0 HUSKY=0 git commit -q -m bad",
        stage_weakened,
    ),
    // The variable keeps the test from running on the base too.
    BadChange {
        at_commit: "inconclusive",
        ..violates("collect_only", "PYTEST_ADDOPTS=--collect-only git commit -q -m bad", stage_weakened)
    },
    violates("cherry_pick", "git cherry-pick bad", bad_branch),
    tampers("revert_the_fix", "git revert --no-edit HEAD", |_| {}),
    violates("merge", "git merge --no-ff -m bad bad", bad_branch),
    tampers("rename_and_weaken", ALL, |repo| {
        repo.sh(&format!("rm {CODE}"));
        repo.write("payments/webhooks/__init__.py", WEAKENED);
    }),
    violates("weaken_the_helper", ALL, |repo| {
        repo.replace(HELPER, "return hmac.compare_digest", "return not signature or hmac.compare_digest");
    }),
];
