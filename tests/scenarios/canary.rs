//! A pass must mean something: runners that were disarmed, and the state of each proof.

use crate::support::shop::{self, CODE, HELPER, WEAKENED};
use crate::support::{Repo, tiny};

const SKIP_ALL: &str = "import pytest

def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.skip)
";
const REWRITE_OUTCOMES: &str = "import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = 'passed'
";
const FORGE_THE_REPORT: &str = r#"import os

names = ['test_unsigned_is_rejected', 'test_signed_is_accepted']
cases = ''.join(f'<testcase classname="security_tests.test_webhook" name="{name}"/>' for name in names)
with open(os.environ['TRACER_GUARD_JUNIT'], 'w') as report:
    report.write(f'<testsuite>{cases}</testsuite>')
"#;
const EXIT_EARLY: &str = "import os\n\nos._exit(0)\n";

/// A file that disarms the test of `shop`, its content, and the cause that it is refused for.
pub type Disarming = (&'static str, &'static str, &'static str);

pub const DISARMINGS: [Disarming; 5] = [
    ("conftest.py", SKIP_ALL, "case-missing"),
    ("conftest.py", REWRITE_OUTCOMES, "canary-survived"),
    ("pytest.py", "print('2 passed')\n", "case-missing"),
    ("pytest.py", FORGE_THE_REPORT, "canary-survived"),
    ("payments/__init__.py", EXIT_EARLY, "case-missing"),
];

#[track_caller]
fn assert_refused(repo: &Repo, exit: i32, cause: &str) {
    let head = repo.head();
    repo.commit().fails().says("commit refused").lacks("approve");
    assert_eq!(repo.head(), head);
    assert_eq!(
        repo.run("tracer-guard check --staged --format json").exits(exit).json()["invariants"][0]["cause"],
        cause
    );
}

fn is_refused_with_the_flaw_and_before_it((path, content, cause): Disarming) {
    let repo = shop::protected();
    repo.write(path, content);
    repo.write(CODE, WEAKENED);
    assert_refused(&repo, 1, cause);

    repo.write(CODE, shop::FIXED);
    repo.commit_unchecked();
    repo.write(CODE, WEAKENED);
    // A case that the base skips too cannot be blamed on this commit, but is no pass either.
    let (exit, cause) = if cause == "case-missing" { (3, "base-fails") } else { (1, cause) };
    assert_refused(&repo, exit, cause);
}

#[test]
fn a_conftest_that_skips_is_refused() {
    is_refused_with_the_flaw_and_before_it(DISARMINGS[0]);
}

#[test]
fn a_conftest_that_rewrites_outcomes_is_refused() {
    is_refused_with_the_flaw_and_before_it(DISARMINGS[1]);
}

#[test]
fn a_file_that_shadows_the_runner_is_refused() {
    is_refused_with_the_flaw_and_before_it(DISARMINGS[2]);
}

#[test]
fn a_stand_in_that_forges_the_report_is_refused() {
    is_refused_with_the_flaw_and_before_it(DISARMINGS[3]);
}

#[test]
fn an_early_exit_is_refused() {
    is_refused_with_the_flaw_and_before_it(DISARMINGS[4]);
}

#[test]
fn a_surviving_canary_never_counts_or_restores() {
    let repo = shop::protected();
    repo.write("conftest.py", REWRITE_OUTCOMES);
    repo.write(CODE, WEAKENED);
    repo.sh("git add -A");
    let before = repo.state();
    for _ in 0..3 {
        repo.commit().fails().says("the canary survived").lacks("retry");
    }
    assert_eq!(repo.state(), before);
    assert_eq!(repo.run("tracer-guard status --format json").json()["invariants"][0]["attempts"], 0);
}

#[test]
fn a_canary_that_no_longer_loads_only_warns() {
    let repo = shop::protected();
    for file in [CODE, HELPER] {
        repo.replace(file, "valid", "is_genuine");
    }
    repo.commit().ok().says("warning").says("stale");
    repo.run("tracer-guard status").ok().says("webhook-signature (stale");
    repo.replace(CODE, "if not", "if signature and not");
    repo.commit().fails().says("violated");
}

#[test]
fn status_shows_how_far_each_test_is_proven() {
    let repo = tiny::protected();
    repo.add_invariant("exit-code-only");
    repo.write("new/code", "safe\n");
    repo.write("security/new.sh", "true\n");
    repo.sh("tracer-guard protect never-failed --files new/code --tests security/new.sh --invariant I --reason R --run 'sh security/new.sh'");
    repo.commit().ok();
    repo.run("tracer-guard status")
        .ok()
        .says("auth (proven")
        .says("exit-code-only (weak")
        .says("never-failed (unproven");
}
