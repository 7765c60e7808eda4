//! `.pre-commit-hooks.yaml` under the real pre-commit and prek. `evals/install.py` covers the ids that compile.

use crate::support::{Repo, tiny};

const BROKEN_INVARIANT: &str = "Only the right token gets in.";

/// A protected project with a remote, which takes our hooks from a repository through `manager` alone.
fn through(manager: &str) -> Repo {
    let repo = tiny::fixed();
    repo.write("../hooks/.pre-commit-hooks.yaml", include_str!("../../.pre-commit-hooks.yaml"));
    let hooks = repo.sibling("hooks");
    hooks.sh("git init -q");
    hooks.commit().ok();
    repo.write(
        ".pre-commit-config.yaml",
        format!(
            "default_install_hook_types: [pre-commit, pre-merge-commit, pre-push]\nrepos:\n- repo: {}\n  rev: '{}'\n  \
             hooks: [{{id: tracer-guard-system}}, {{id: tracer-guard-push-system}}]\n",
            hooks.dir.display(),
            hooks.head()
        ),
    );
    repo.sh(&format!("{manager} install && {}", tiny::PROTECT));
    repo.commit().ok().says("Passed");
    repo.sh("git init -q --bare ../remote && git remote add origin ../remote");
    repo
}

fn guards_commits_merges_and_pushes(manager: &str) {
    let repo = through(manager);
    let good = repo.head();
    repo.run("git push -q origin main").ok().says("tracer-guard (push)").says("Passed");

    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.commit().fails().says(BROKEN_INVARIANT);
    repo.sh(&format!("git reset -q --hard && git rm -q {}", tiny::TEST));
    repo.commit().fails().says("tampered");
    assert_eq!(repo.head(), good);

    repo.sh("git reset -q --hard && git switch -q -c bad");
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.commit_unchecked();
    repo.sh("git switch -q main");
    repo.run("git merge --no-ff bad").fails().says(BROKEN_INVARIANT);
    repo.sh("git merge --abort");
    for refspec in ["bad", "bad:main"] {
        repo.run(&format!("git push -q origin {refspec}")).fails().says(BROKEN_INVARIANT);
    }
    assert_eq!(repo.sh("git ls-remote --heads origin"), format!("{good}\trefs/heads/main"));
}

#[test]
fn pre_commit_runs_the_published_hooks() {
    guards_commits_merges_and_pushes("pre-commit");
}

#[test]
fn prek_runs_the_published_hooks() {
    guards_commits_merges_and_pushes("prek");
}

/// The managers name no range for a push that includes the root commit.
#[test]
fn a_bad_first_push_is_refused() {
    for manager in ["pre-commit", "prek"] {
        let repo = through(manager);
        repo.write(tiny::CODE, tiny::WEAKENED);
        repo.commit_unchecked();
        repo.run("git push -q origin main").fails().says(BROKEN_INVARIANT);
    }
}
