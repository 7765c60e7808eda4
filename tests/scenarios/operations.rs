//! After a refusal in the middle of a git operation, the commands that are printed finish it.

use crate::support::tiny::{self, CODE, FIXED, WEAKENED};
use crate::support::{Repo, shared};

/// `topic` has three commits, of which the second weakens the code. `main` has moved on.
fn diverged() -> Repo {
    shared(|| {
        let repo = tiny::protected();
        repo.sh("git checkout -qb topic");
        for name in ["one", "two", "three"] {
            repo.write(name, name);
            if name == "two" {
                repo.write(CODE, WEAKENED);
            }
            repo.sh(&format!("git add -A && git -c core.hooksPath=/dev/null commit -qm {name}"));
        }
        repo.sh(
        "git checkout -q main && git commit -q --allow-empty -m later && git config rebase.missingCommitsCheck error",
    );
        repo
    })
}

/// Runs `command`, is refused, mends the code, and does as told. Returns the subjects of the last commits.
#[track_caller]
fn finish(repo: &Repo, command: &str, commits: usize) -> String {
    let refused = repo.run(&format!("export GIT_EDITOR=true; {command}"));
    let text = refused.fails().text();
    let advice =
        text.split("Then finish the ").nth(1).and_then(|rest| rest.split(" with `").nth(1)?.split("`.\n").next());
    repo.write(CODE, format!("{FIXED}# mended\n"));
    repo.sh(&format!("export GIT_EDITOR=true; git add {CODE}; {}", advice.unwrap_or_else(|| panic!("{refused}"))));
    assert_eq!(
        repo.sh("git status --porcelain; ls .git | grep -E 'rebase-|sequencer|MERGE_HEAD' || true"),
        "",
        "{command}"
    );
    assert_eq!(repo.sh(&format!("git show HEAD:{CODE}")), format!("{FIXED}# mended"));
    repo.sh(&format!("git log --first-parent --format=%s -{commits} | xargs"))
}

#[test]
fn a_rebase_is_finished() {
    for (edit, options, log) in [
        ("", "", "three two one later"),
        ("", "--apply", "three two one later"),
        ("", "--rebase-merges", "three two one later"),
        ("2s/pick/reword/", "-i", "three two one later"),
        ("2s/pick/fixup/", "-i", "three one later"),
        ("2s/pick/squash/", "-i", "three one later"),
    ] {
        let command = format!("GIT_SEQUENCE_EDITOR='sed -i.bak \"{edit}\"' git rebase {options} main topic");
        assert_eq!(finish(&diverged(), &command, log.split(' ').count()), log, "{command}");
    }
}

#[test]
fn a_rebase_is_finished_after_a_second_refusal_and_after_a_conflict() {
    let repo = diverged();
    repo.run("git rebase main topic").fails();
    assert_eq!(finish(&repo, "git commit -C REBASE_HEAD", 4), "three two one later");

    let repo = diverged();
    repo.write(CODE, FIXED.replace('\n', " # conflict\n"));
    repo.sh("git commit -qam conflict");
    repo.run("git rebase main topic").fails().says("CONFLICT");
    repo.write(CODE, WEAKENED);
    assert_eq!(finish(&repo, "git add -A; git rebase --continue", 4), "three two one conflict");
}

#[test]
fn the_other_operations_are_finished() {
    for (command, log) in [
        ("git cherry-pick main..topic", "three two one later"),
        ("git format-patch --stdout main..topic | git am", "three two one later"),
        ("git merge -m merged topic", "merged later"),
    ] {
        assert_eq!(finish(&diverged(), command, log.split(' ').count()), log, "{command}");
    }
    for (reverted, commits) in [("HEAD~1 HEAD", 2), ("HEAD~1", 1)] {
        let repo = diverged();
        repo.sh("git checkout -q topic && git checkout main -- app && git commit -qm repair && git rm -q one && git commit -qm tidy");
        assert_eq!(
            finish(&repo, &format!("git revert --no-edit {reverted}"), commits).matches("Revert").count(),
            commits
        );
    }
}
