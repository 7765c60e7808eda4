//! Two branches that each add a note.

use crate::support::tiny;

#[test]
fn they_merge_with_no_conflict_and_no_new_pin() {
    let repo = tiny::protected();
    for (branch, id) in [("one", "auth-1"), ("two", "auth-2")] {
        repo.sh(&format!(
            "git switch -qc {branch} main && {}",
            tiny::PROTECT.replace("protect auth", &format!("protect {id}"))
        ));
        repo.commit().ok();
    }
    repo.sh("git switch -q main && git merge -q one");
    repo.run("tracer-guard verify --base main --head two").ok().says("auth-1: held").says("auth-2: held");
    repo.run("git merge -q --no-edit two && tracer-guard notes").ok().lacks("slot");
}
