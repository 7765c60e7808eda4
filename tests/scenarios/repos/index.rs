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

/// A script that stages thousands of new files whose names end like this. They share one blob, which keeps git quick.
fn stage_many(thousands: u32, dir: &str, ending: &str) -> String {
    format!(
        "mkdir -p {dir}; (cd {dir}; seq {thousands} | xargs mkdir
         for folder in $(seq {thousands}); do seq -f \"$folder/%g{ending}\" 1000; done | xargs touch); git add {dir}"
    )
}

fn count_staged(repo: &Repo) -> usize {
    repo.sh("git show --format= --name-only | wc -l").trim().parse().unwrap()
}

#[test]
fn twenty_thousand_staged_bystanders() {
    let repo = tiny::protected();
    Story { scatter: stage_many(20, "vendor", ""), ..Story::of(&repo) }.tell();
    assert!(count_staged(&repo) > 20_000);
}

#[test]
fn more_staged_protected_files_than_a_command_line_can_name() {
    let repo = protected_folder();
    let story = Story::of(&repo);
    // Together the paths take 2.3 MB, and a command line holds 2 MiB.
    let long = "-long".repeat(44);
    let spoil = format!("{}; {}", story.spoil, stage_many(5, &format!("app/vendor{long}"), &long));
    Story { spoil, ..story }.tell();
    assert!(count_staged(&repo) > 5_000);
}
