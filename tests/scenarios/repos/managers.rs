//! Beside hook managers that have jobs for the commit and for the push.

use super::story::Story;
use crate::support::tiny;

const PRE_COMMIT: (&str, &str) = (
    ".pre-commit-config.yaml",
    "default_install_hook_types: [pre-commit, pre-push]\nrepos:\n- repo: local\n  hooks:\n\
     \x20 - {id: c, name: c, entry: sh job.sh commit, language: system, always_run: true, pass_filenames: false, stages: [pre-commit]}\n\
     \x20 - {id: p, name: p, entry: sh job.sh push, language: system, always_run: true, pass_filenames: false, stages: [pre-push]}\n",
);

/// The story is told in a linked work tree, where git gives a hook other variables.
fn beside(install: &str, files: &[(&str, &str)]) {
    let repo = tiny::protected();
    repo.write("job.sh", "echo $1 >>\"$WORLD/jobs\"\n");
    for (path, text) in files {
        repo.write(path, text);
    }
    repo.commit().ok();
    repo.publish();
    let linked = repo.sibling("linked");
    repo.sh(&format!("git worktree add -q ../linked; {install}; cd ../linked; tracer-guard install"));
    // The stash of pre-commit and prek wipes an edit that is hidden in this way, with or without us.
    let scatter = "git update-index --no-assume-unchanged assumed".into();
    Story { scatter, ..Story::of(&linked) }.tell();
    assert!(repo.read("../jobs").starts_with("commit\npush\n"), "{}", repo.read("../jobs"));
}

#[test]
fn pre_commit() {
    beside("pre-commit install", &[PRE_COMMIT]);
}

#[test]
fn prek() {
    beside("prek install", &[PRE_COMMIT]);
}

#[test]
fn lefthook() {
    let config = "pre-commit:\n  jobs:\n    - run: sh job.sh commit\npre-push:\n  jobs:\n    - run: sh job.sh push\n";
    beside("lefthook install", &[("lefthook.yml", config)]);
}

#[test]
fn husky() {
    // Its folder of scripts is ignored, so each work tree needs its own.
    beside(
        "husky; (cd ../linked; husky)",
        &[(".husky/pre-commit", "sh job.sh commit\n"), (".husky/pre-push", "sh job.sh push\n")],
    );
}
