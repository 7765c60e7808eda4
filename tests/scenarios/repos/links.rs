//! Symbolic links and file modes.

use super::story::{Story, protect_with, protected_folder};
use crate::support::{Repo, tiny};

/// The protected file is a link, and the fix points it from `open.sh` to `shut.sh`.
fn protected_link() -> Repo {
    let repo = Repo::new();
    for (name, code) in [("open", tiny::BROKEN), ("shut", tiny::FIXED), ("ajar", tiny::WEAKENED)] {
        repo.write(format!("app/{name}.sh"), code);
    }
    repo.sh("ln -s open.sh app/auth.sh");
    repo.commit().ok();
    repo.sh("ln -sf shut.sh app/auth.sh");
    repo.write(tiny::TEST, tiny::TEST_CODE);
    protect_with(&repo, tiny::CODE, tiny::CODE);
    repo
}

#[test]
fn a_protected_link_is_pointed_elsewhere() {
    let spoil = "ln -sf ajar.sh app/auth.sh; git add app; ln -sf /nowhere app/auth.sh".into();
    let scatter = "ln -s app folder-link; ln -s nowhere dangling; git add dangling".into();
    Story { spoil, scatter, commits: ["", ""], ..Story::of(&protected_link()) }.tell();
}

#[test]
fn a_protected_link_becomes_a_file() {
    let story = Story::of(&protected_link());
    Story { spoil: format!("rm app/auth.sh; {}", story.spoil), ..story }.tell();
}

#[test]
fn a_checkout_without_links_gets_none_from_a_restore() {
    let repo = protected_folder();
    repo.sh("ln -s auth.sh app/link");
    repo.commit().ok();
    repo.sh("git config core.symlinks false; rm app/link; git checkout -q app");
    let story = Story::of(&repo);
    Story { spoil: format!("{}; printf elsewhere >app/link; git add app/link", story.spoil), ..story }.tell();
}

/// The check holds only while the protected file `app/tool` is executable.
fn protected_mode() -> Repo {
    let repo = protected_folder();
    repo.write(tiny::CODE, "allow() { [ ! -x app/tool ] || [ \"$1\" = secret ]; }\n");
    repo.sh("echo true >app/tool; chmod +x app/tool");
    repo.commit().ok();
    repo
}

#[test]
fn only_a_mode_changes() {
    let scatter = "chmod +x README.md".into();
    Story { scatter, spoil: "chmod -x app/tool; git add app".into(), ..Story::of(&protected_mode()) }.tell();
}

#[test]
fn modes_that_only_the_index_knows() {
    let repo = protected_mode();
    repo.sh("git config core.fileMode false; chmod -x app/tool; chmod +x app/auth.sh");
    Story { spoil: "git update-index --chmod=-x app/tool".into(), ..Story::of(&repo) }.tell();
}
