//! A test that will not stop is bounded in time and in memory.

use super::capped;
use crate::support::Repo;
use crate::support::processes::{HANG, assert_ends};
use crate::support::tiny::{self, CODE};

fn touched(repo: Repo, before_test: &str) -> Repo {
    repo.append(CODE, "# harmless\n");
    tiny::before_test(&repo, before_test);
    repo
}

#[test]
fn a_gigabyte_on_one_line_takes_no_memory() {
    let repo = touched(tiny::protected(), "rm \"$WORLD/before-test.sh\"; head -c 1000000000 /dev/zero");
    capped(&repo, "tracer-guard check").ok().says("auth: held");
}

#[test]
fn endless_output_ends_at_the_time_limit() {
    let repo = touched(tiny::with_time_limit(3), "yes >&2 & yes");
    assert!(capped(&repo, "tracer-guard check").exits(3).says("did not finish in 3 s").text().len() < 100_000);
}

#[test]
fn what_a_passing_test_leaves_running_is_ended() {
    let orphan =
        format!("rm \"$WORLD/before-test.sh\"\n( ({HANG}) & )\nuntil [ -e \"$WORLD/started\" ]; do sleep 0.05; done");
    let repo = touched(tiny::protected(), &orphan);
    repo.run("tracer-guard check").ok();
    assert_ends(&repo);
}

#[test]
fn a_daemon_in_its_own_session_holds_up_neither_this_run_nor_the_next() {
    // It keeps the test's output open until the scenario's folder is gone.
    let daemon = r#"setsid sh -c ': >"$WORLD/started"; while [ -d "$WORLD/home" ]; do sleep 0.2; done' &
                    until [ -e "$WORLD/started" ]; do sleep 0.05; done"#;
    let repo = touched(tiny::protected(), daemon);
    for _ in 0..2 {
        repo.append(CODE, "# harmless\n");
        repo.run("timeout 600 tracer-guard check").ok();
    }
}
