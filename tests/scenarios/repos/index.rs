//! Other forms of the index, and large ones.

use super::story::{Story, protected_after, protected_folder};
use crate::support::{Repo, tiny};

#[test]
fn a_split_index() {
    let repo = protected_after("git config core.splitIndex true; git config splitIndex.sharedIndexExpire now");
    Story::of(&repo).tell();
    assert_ne!(repo.sh("git rev-parse --shared-index-path"), "");
}

#[test]
fn the_settings_for_many_files() {
    let repo = protected_after("git config feature.manyFiles true; git config index.recordOffsetTable true");
    Story { commits: ["app", "--include app"], ..Story::of(&repo) }.tell();
}

#[test]
fn a_protected_file_that_is_only_intended() {
    for commits in [["", ""], ["--all", "--all"]] {
        let story = Story::of(&protected_folder());
        let spoil = format!(
            "{}; echo draft >app/new; : >app/blank; git add -N app/new app/blank; : >app/empty; git add app/empty",
            story.spoil
        );
        Story { spoil, commits, ..story }.tell();
    }
}

#[test]
fn a_committed_file_that_is_now_only_intended() {
    let story = Story::of(&protected_folder());
    let improve = "echo text >app/full; : >app/empty".into();
    let spoil = format!("{}; git rm -q --cached app/full app/empty; git add -N app/full app/empty", story.spoil);
    Story { improve, spoil, commits: ["", ""], ..story }.tell();
}

/// A script that stages 20,000 new files whose names end like this. They share one blob, which keeps git quick.
fn stage_many(dir: &str, ending: &str) -> String {
    format!(
        "mkdir -p {dir}; (cd {dir}; seq 20 | xargs mkdir
         for folder in $(seq 20); do seq -f \"$folder/%g{ending}\" 1000; done | xargs touch); git add {dir}"
    )
}

fn count_staged(repo: &Repo) -> usize {
    repo.sh("git show --format= --name-only | wc -l").trim().parse().unwrap()
}

#[test]
fn twenty_thousand_staged_bystanders() {
    let repo = tiny::protected();
    Story { scatter: stage_many("vendor", ""), ..Story::of(&repo) }.tell();
    assert!(count_staged(&repo) > 20_000);
}

#[test]
fn twenty_thousand_staged_protected_files() {
    let repo = protected_folder();
    let story = Story::of(&repo);
    // Together the names are too long for one command line.
    let spoil = format!("{}; {}", story.spoil, stage_many("app/vendor", &"-long".repeat(20)));
    Story { spoil, ..story }.tell();
    assert!(count_staged(&repo) > 20_000);
}
