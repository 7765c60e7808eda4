//! What a note that we write tells its reader.

use super::{CODE, cases, with_a_fix};
use crate::support::Repo;

fn merged_from_a_fork() -> Repo {
    let repo = Repo::new();
    let message = "Merge pull request from GHSA-aaaa-bbbb-cccc\n\nFirst Last <first@example.invalid>";
    with_a_fix(&repo, &[(".gitignore", "__pycache__/\n"), CODE, ("tests/test_files.py", &cases(""))], message);
    repo
}

#[test]
fn it_says_what_is_refused_where_and_against_what() {
    for command in ["adopt", "protect paths --fix HEAD"] {
        let repo = merged_from_a_fork();
        let shown = repo.run(&format!("tracer-guard {command} >/dev/null 2>&1 && tracer-guard notes app/files.py"));
        shown.ok().says("`place` in app/files.py refuses when `\"..\" in name`. That prevents path traversal.");
        shown.says("the test `test_refuses` fails; it uses \"../key\". See GHSA-aaaa-bbbb-cccc.");
        shown.lacks("Merge").lacks("irst").lacks("pytest");
    }
}

#[test]
fn a_reviewer_may_write_better_words_and_ours_stay_if_it_fails() {
    for (answer, expected) in [
        (r#"{"invariant": "No name leaves the store.", "reason": "Keys\nleak."}"#, "Reason:    Keys leak."),
        (r#"{"invariant": "", "reason": "r"}"#, "That prevents path traversal."),
    ] {
        let repo = merged_from_a_fork();
        repo.write("../answer", answer);
        repo.sh("tracer-guard adopt --reviewer 'grep -q \"in name\" && cat \"$WORLD/answer\"'");
        repo.run("tracer-guard notes && tracer-guard check --all").ok().says(expected);
    }
}
