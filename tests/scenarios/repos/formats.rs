//! Other object ids, other ref storage, and other versions of git.

use super::story::Story;
use crate::support::team::UNHOOKED;
use crate::support::{Repo, tiny, tools};

#[test]
fn sha256() {
    let repo = Repo::bare_folder();
    repo.sh("git init -q --object-format=sha256");
    tiny::protect(&repo);
    Story::of(&repo).tell();
    assert_eq!(repo.head().len(), 64);
}

/// With the current git among the tools, if the suite's own is too old.
fn reftable() -> Repo {
    let (repo, init) = (Repo::bare_folder(), "git init -q --ref-format=reftable");
    if repo.run(init).code != Some(0) {
        let current = tools().join("git/bin/git");
        assert!(current.exists(), "this test needs git 2.45: put that, or micromamba, on PATH");
        repo.use_git(&current);
        repo.sh(init);
    }
    assert!(repo.path(".git/reftable").is_dir());
    tiny::protect(&repo);
    repo
}

#[test]
fn refs_in_a_reftable() {
    Story::of(&reftable()).tell();
}

#[test]
fn a_cherry_pick_is_known_in_a_reftable() {
    let repo = reftable();
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.sh(&format!("git switch -q -c bad; {UNHOOKED} commit -qam bad; git switch -q main"));
    repo.run("git cherry-pick bad").fails().says("git cherry-pick --abort");
    repo.run("git commit -m x").fails().says("git cherry-pick --abort").lacks("Restored");
    repo.sh("git cherry-pick --abort");
}

#[test]
fn a_git_that_is_too_old_is_named() {
    let repo = tiny::protected();
    // It answers as 2.33 does to the two commands that matter here.
    let old = "#!/bin/sh\ncase \" $* \" in\n' version ') echo 'git version 2.33.8 (Vendor-1)' ;;\n\
               *' --sparse '*) echo \"error: unknown option \\`sparse'\" >&2; exit 129 ;;\n*) exec \"$REAL\" \"$@\" ;;\nesac\n";
    repo.write("../old/git", old);
    for command in ["install", "restore"] {
        let path = "chmod +x ../old/git; export REAL=$(command -v git) PATH=$WORLD/old:$PATH";
        repo.run(&format!("{path}; tracer-guard {command}")).exits(3).says("2.33.8").says("git 2.34 or later");
    }
}
