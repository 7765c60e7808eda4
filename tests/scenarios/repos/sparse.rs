use bstr::ByteSlice;

use super::story::{State, Story};
use crate::support::team::NOTES;
use crate::support::{Repo, tiny};

/// git 2.34 takes the flags only in `init`.
fn sparse(flags: &str, patterns: &str) -> Repo {
    let repo = tiny::protected();
    repo.write("far/away/file", "far\n");
    repo.commit().ok();
    repo.sh(&format!("git sparse-checkout init {flags}; git sparse-checkout set {patterns}"));
    assert!(!repo.path("far").exists() && !repo.path(tiny::TEST).exists());
    tiny::before_test(&repo, "[ -f far/away/file ] || exit 9");
    repo
}

#[test]
fn the_test_is_outside_the_sparse_checkout() {
    Story::of(&sparse("--cone", "app")).tell();
}

#[test]
fn a_sparse_index_stays_sparse() {
    let repo = sparse("--cone --sparse-index", "app");
    Story::of(&repo).tell();
    let index = std::fs::read(repo.path(".git/index")).unwrap();
    assert!(index.contains_str("far/\0") && !index.contains_str("far/away"));
}

#[test]
fn the_notes_are_outside_the_sparse_checkout() {
    let repo = sparse("--no-cone", "'/*' '!/*/' '!/SECURITY_NOTES.*' /app/");
    Story::of(&repo).tell();
    assert!(!repo.path(NOTES).exists());
}

#[test]
fn notes_outside_the_sparse_checkout_are_never_written_anew() {
    let repo = sparse("--no-cone", "/app/");
    let before = State::of(&repo);
    repo.run(&tiny::PROTECT.replace("protect auth", "protect other")).exits(2).says("git sparse-checkout add");
    repo.run("tracer-guard pin").exits(2).says("git sparse-checkout add");
    repo.run("tracer-guard restore").ok().says("nothing differs");
    before.assert_holds(&repo, "protect, pin and restore");
}

#[test]
fn a_protected_file_outside_the_sparse_checkout_is_restored_in_the_index_only() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let repo = sparse(&format!("--cone {index}"), "docs");
        let stage = |code: &str| {
            format!(
                "git update-index --cacheinfo 100644,$(echo '{code}' | git hash-object -w --stdin),app/auth.sh
                 git update-index --skip-worktree app/auth.sh"
            )
        };
        Story { improve: stage(tiny::FIXED), spoil: stage(tiny::WEAKENED), ..Story::of(&repo) }.tell();
    }
}

#[test]
fn the_command_that_protect_names_stages_the_canary() {
    let repo = tiny::fixed();
    repo.sh("git sparse-checkout init --cone; git sparse-checkout set app security; tracer-guard install");
    let said = repo.sh(tiny::PROTECT);
    repo.sh(&format!("{}; git add app security; git commit -qm fix", said.lines().last().unwrap()));
    repo.run("tracer-guard verify --base HEAD~1").ok();
}
