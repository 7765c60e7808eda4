//! The errors that any command can end in.

use super::transcript::Transcript;
use crate::support::team::{LOCK, NOTES};
use crate::support::{Repo, tiny};

const CHECK: &str = "tracer-guard check";

/// `check` after each of these replacements in a policy file.
fn after_each_edit(file: &str, edits: &[(&str, &str)]) -> Transcript {
    let (repo, mut said) = (tiny::with_settings("retries = 1"), Transcript::new());
    for (old, new) in edits {
        said.given(&format!("{old:?} becomes {new:?}"));
        repo.replace(file, old, new);
        said.run(&repo, CHECK);
        repo.sh("git reset -q --hard");
    }
    said
}

#[test]
fn a_mistake_in_the_notes() {
    let said = after_each_edit(
        NOTES,
        &[
            ("protects =", "protect ="),
            ("run =", "# run ="),
            ("\"Anyone can call this.\"", "\"\""),
            ("\"Anyone can call this.\"", "\"Anyone"),
            ("[\"app/auth.sh\"]", "[]"),
            ("[\"app/auth.sh\"]", "[\"../auth.sh\"]"),
            ("```toml\ninvariant", "```tmol\ninvariant"),
            ("```toml\ninvariant", "invariant"),
            ("## auth", "##auth"),
            ("## auth", "## two words"),
            ("## auth", "## settings"),
            ("## auth", "```toml\n[settings]\n```\n\n## auth"),
            ("## auth", "<<<<<<< ours\n=======\n>>>>>>> theirs\n## auth"),
            ("retries = 1", "retries = \"one\""),
            ("retries = 1", "owners = [\"me\"]"),
        ],
    );
    assert_wording!(said);
}

#[test]
fn a_mistake_in_the_lock() {
    let said = after_each_edit(
        LOCK,
        &[
            ("version = 3", "version = 4"),
            ("version = 3", "version = 3\n<<<<<<< ours\n=======\n>>>>>>> theirs"),
            ("\"proven\"", "\"certain\""),
            ("\"security/auth_test.sh\"", "\"../auth_test.sh\""),
        ],
    );
    assert_wording!(said);
}

#[test]
fn notes_that_cannot_be_read() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    for damage in [
        "printf '\\377\\376' >SECURITY_NOTES.md",
        "yes '# filler' | head -n 500000 >>SECURITY_NOTES.md",
        "ln -sf README.md SECURITY_NOTES.md",
        "git mv SECURITY_NOTES.md security_notes.md",
        "git show :SECURITY_NOTES.md >>SECURITY_NOTES.md",
        "git show :SECURITY_NOTES.md | grep -v '^## ' >>SECURITY_NOTES.md",
    ] {
        said.given(damage);
        repo.sh(damage);
        said.run(&repo, "git commit -qam change");
        repo.sh("git reset -q --hard");
    }
    assert_wording!(said);
}

#[test]
fn no_repository_commit_or_work_tree() {
    let (here, mut said) = (Repo::bare_folder(), Transcript::new());
    said.run(&here, CHECK);
    said.given("no commit");
    here.sh("git init -q; git init -q --bare ../bare");
    said.run(&here, CHECK);
    said.given("a bare repository");
    said.run(&here.sibling("bare"), CHECK);
    assert_wording!(said);
}

#[test]
fn a_bad_argument_or_variable() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    for command in [
        "tracer-guard check --rev nowhere",
        "tracer-guard verify --base nowhere",
        "tracer-guard notes ../home",
        "tracer-guard restore auht",
        "tracer-guard status --format sarif",
        "tracer-guard hook post-lunch",
        "echo nonsense | tracer-guard hook pre-push",
        "TRACER_GUARD_CACHE=cache tracer-guard check --all",
        "TRACER_GUARD_CACHE_MB=lots tracer-guard check --all",
    ] {
        said.run(&repo, command);
    }
    assert_wording!(said);
}

#[test]
fn a_missing_or_failing_git() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    let check = "PATH=\"$WORLD/bin\" tracer-guard check";
    repo.sh("mkdir ../bin; ln -s \"$(command -v tracer-guard)\" ../bin");
    said.run(&repo, check);
    said.given("a git that only fails");
    repo.sh("printf '#!/bin/sh\\necho out of order >&2; exit 128\\n' >../bin/git; chmod +x ../bin/git");
    said.run(&repo, check);
    assert_wording!(said);
}

#[test]
fn an_index_with_conflicts() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    repo.sh("git branch other; echo one >README.md; git commit -qam one");
    repo.sh("git switch -q other; echo two >README.md; git commit -qam two");
    repo.run("git merge main").fails();
    said.run(&repo, "tracer-guard check --staged");
    assert_wording!(said);
}
