//! `protect`, `pin` and `prove`.

use super::transcript::Transcript;
use crate::support::Repo;
use crate::support::team::{LOCK, NOTES};
use crate::support::tiny::{self, CODE, PROTECT, TEST, WEAKENED};

fn installed() -> Repo {
    let repo = tiny::fixed();
    repo.sh("tracer-guard install");
    repo
}

#[test]
fn protect_proven_and_weak() {
    let (repo, mut said) = (installed(), Transcript::new());
    said.run(&repo, PROTECT);
    said.given("a test without a control");
    repo.replace(TEST, "<testcase name=\\\"accepts\\\">$accepts</testcase>", "");
    said.run(&repo, PROTECT);
    said.given("a test that writes no report");
    repo.write(TEST, ". ./app/auth.sh\n! allow ''\n");
    said.run(&repo, PROTECT);
    assert_wording!(said);
}

#[test]
fn protect_unproven() {
    let (repo, mut said) = (Repo::new(), Transcript::new());
    repo.write(CODE, tiny::FIXED);
    repo.write(TEST, tiny::TEST_CODE);
    repo.commit().ok();
    said.given("no earlier version, and no hooks");
    said.run(&repo, PROTECT);
    said.given("the earlier version has the fix too");
    repo.sh("tracer-guard install");
    repo.append(CODE, "# edited\n");
    said.run(&repo, PROTECT);
    said.run(&repo, &format!("{PROTECT} --broken-at HEAD"));
    said.given("a test that never loads the code");
    repo.write(TEST, "true\n");
    said.run(&repo, PROTECT);
    assert_wording!(said);
}

#[test]
fn protect_warns_of_a_shared_folder() {
    let (repo, mut said) = (installed(), Transcript::new());
    repo.write("tests/other.sh", "true\n");
    said.run(&repo, &format!("{PROTECT} --tests tests"));
    assert_wording!(said);
}

#[test]
fn protect_with_a_test_that_does_not_pass() {
    let (repo, mut said) = (installed(), Transcript::new());
    for (script, more) in [
        ("echo 'allow() { true; }' >app/auth.sh", ""),
        ("echo runner: not found; exit 127", ""),
        ("echo '<testsuite/>' >\"$TRACER_GUARD_JUNIT\"; exit 0", ""),
        ("exec sleep 600", " --timeout 1"),
    ] {
        said.given(&format!("the test starts with: {script}"));
        tiny::before_test(&repo, script);
        said.run(&repo, &format!("{PROTECT}{more}"));
    }
    assert_wording!(said);
}

#[test]
fn protect_with_a_bad_argument() {
    let (repo, mut said) = (installed(), Transcript::new());
    repo.sh("echo ignored.sh >.gitignore; touch ignored.sh; git add .gitignore; git commit -qm ignore");
    let state = repo.state();
    for more in [
        "--files app/auht.sh",
        "--tests '*.rb'",
        "--watch 'nowhere/**'",
        "--files ignored.sh",
        "--files ''",
        "--files 'app/[a'",
        "--files ../home/.gitconfig",
        "--tests \"$HOME\"",
        "--files security",
        "--broken-at nowhere",
        "--cwe xss",
    ] {
        said.run(&repo, &format!("{PROTECT} {more}"));
    }
    for (old, new) in [
        ("protect auth", "protect ../x"),
        ("protect auth", "protect settings"),
        ("'Anyone can call this.'", "' '"),
        (" --run 'sh security/auth_test.sh'", ""),
    ] {
        said.run(&repo, &PROTECT.replace(old, new));
    }
    assert_eq!(repo.state(), state);
    assert_wording!(said);
}

#[test]
fn protect_with_something_in_its_way() {
    let mut said = Transcript::new();
    for obstacle in [
        "echo '*.lock' >.gitignore",
        "rm -rf .tracer-guard; touch .tracer-guard",
        "echo '<!--' >SECURITY_NOTES.md",
        &PROTECT.replace("protect auth", "protect Auth"),
    ] {
        let repo = tiny::fixed();
        repo.sh(obstacle);
        said.given(obstacle);
        said.run(&repo, PROTECT);
    }
    said.given("the wrong file is protected");
    said.run(&tiny::fixed(), &PROTECT.replace("--files app/auth.sh", "--files README.md --broken-at HEAD"));
    said.given("the note is committed");
    said.run(&tiny::protected(), PROTECT);
    assert_wording!(said);
}

#[test]
fn pin() {
    let (repo, mut said) = (tiny::fixed(), Transcript::new());
    said.run(&repo, "tracer-guard pin");
    said.given("a note without pins");
    repo.sh(&format!("{PROTECT} && rm -r {LOCK} .tracer-guard"));
    for command in ["prove", "pin auht", "pin", "pin"] {
        said.run(&repo, &format!("tracer-guard {command}"));
    }
    said.given("a committed test has changed, and there are new settings");
    repo.commit().ok();
    repo.append(TEST, "# edited\n");
    repo.append(NOTES, "\n## Settings\n\n```toml\n[settings]\nretries = 3\n```\n");
    said.run(&repo, "tracer-guard pin");
    said.person(&repo, "tracer-guard pin");
    said.run(&repo, "tracer-guard pin auth");
    said.run(&repo, "tracer-guard pin settings");
    assert_wording!(said);
}

#[test]
fn prove() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    for command in ["prove", "prove auht", "prove settings"] {
        said.run(&repo, &format!("tracer-guard {command}"));
    }
    said.given("the test is disarmed");
    tiny::before_test(&repo, "echo 'allow() { [ \"$1\" = secret ]; }' >app/auth.sh");
    said.run(&repo, "tracer-guard prove");
    said.given("the fix is weakened");
    tiny::before_test(&repo, "");
    repo.write(CODE, WEAKENED);
    said.run(&repo, "tracer-guard prove");
    said.given("no notes");
    said.run(&tiny::fixed(), "tracer-guard prove");
    assert_wording!(said);
}
