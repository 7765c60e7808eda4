//! `reflect run`, with a script as the reviewer.

use super::*;
use crate::review::reviewer::{asked, stand_in};
use crate::review::{aside, patch};
use crate::support::tiny;

const RUN: &str = "tracer-guard reflect run --reviewer 'sh ../reviewer'";
const TEST: &str = "import sqlite3
from app.users import find

db = sqlite3.connect(':memory:')
db.executescript(\"CREATE TABLE users (id, name); INSERT INTO users VALUES (1, 'ada')\")


def test_a_quote_is_data():
    assert find(db, \"' OR ''='\") == []


def test_a_name_is_found():
    assert find(db, 'ada') == [(1,)]
";

/// The reviewer answers its Nth prompt with a patch that gives the Nth files.
fn answers(repo: &Repo, rounds: &[&[(&str, &str)]]) {
    for (files, number) in rounds.iter().zip(1..) {
        aside(repo, &format!("answer{number}"), &json!({"patch": patch(repo, files)}));
    }
    stand_in(repo, "cat ../answer$n");
}

#[track_caller]
fn assert_refused(repo: &Repo, files: &[(&str, &str)], flags: &str, why: &str) {
    answers(repo, &[files]);
    let before = repo.state();
    repo.run(&format!("{RUN} --rounds 1 {flags}")).exits(1).says("not applied").says(why);
    assert_eq!(repo.state(), before);
}

#[test]
fn a_second_patch_learns_from_the_first_and_without_a_proof_is_not_remembered() {
    let repo = injectable();
    answers(&repo, &[&[(CODE, &SPLICED.replace("{name}", "{name.strip()}"))], &[(CODE, BOUND)]]);
    let outcome = repo.run(&format!("{RUN} --format json")).ok().json();
    assert_eq!((&outcome["verdict"], &outcome["applied"]), (&json!("SAFE"), &json!(true)));
    assert_eq!(outcome["rounds"][1], json!({"evidence": ["CWE-89"], "problems": []}));
    assert_eq!(repo.read(CODE), BOUND);
    assert!(!repo.read("../prompts/1").contains("still UNSAFE") && repo.read("../prompts/2").contains("still UNSAFE"));
    assert!(outcome["deposited"].is_null() && entries(&repo).is_empty());
    repo.run("tracer-guard log").ok().says("still UNSAFE").says("applied the patch");
}

#[test]
fn a_proven_repair_is_remembered_and_teaches_the_next() {
    let repo = injectable();
    repo.write("tests/test_users.py", TEST);
    assert_refused(&repo, &[(CODE, BOUND)], "--test tests/test_users.py --run true", "proves nothing");
    answers(&repo, &[&[(CODE, BOUND)]]);
    repo.run(&format!("{RUN} --test tests/test_users.py")).ok().says("remembered");
    assert_eq!(entries(&repo).iter().map(|entry| entry["cwe"].as_str().unwrap()).collect::<Vec<_>>(), ["CWE-89"]);
    repo.write("app/orders.py", SPLICED.replace("users", "orders"));
    repo.run("tracer-guard reflect prompt").ok().says("an earlier repair").says("FROM users WHERE name = ?");
}

#[test]
fn a_patch_that_strays_silences_or_breaks_the_file_is_not_applied() {
    let repo = injectable();
    assert_refused(&repo, &[(CODE, BOUND), ("deploy.sh", "true\n")], "", "without a finding: deploy.sh");
    assert_refused(&repo, &[(CODE, &format!("# tracer-guard: ignore CWE-89 fine\n{SPLICED}"))], "", "silences");
    assert_refused(&repo, &[(CODE, &BOUND.replace("name):", "name"))], "", "no longer parses");
}

#[test]
fn a_patch_must_pass_the_suite_and_the_invariants() {
    let repo = tiny::with_settings("suite = \"! grep -qs fetchone app/users.py\"");
    repo.write(CODE, SPLICED);
    assert_refused(&repo, &[(CODE, &BOUND.replace("fetchall", "fetchone"))], "", "the suite failed");
    repo.write(tiny::CODE, tiny::WEAKENED);
    assert_refused(&repo, &[(CODE, BOUND)], "", "auth is violated");
}

#[test]
fn it_asks_at_most_twice_and_never_without_need() {
    let repo = injectable();
    let useless: &[(&str, &str)] = &[(CODE, &format!("# Checked.\n{SPLICED}"))];
    answers(&repo, &[useless, useless, &[(CODE, BOUND)]]);
    repo.run(RUN).exits(1);
    assert_eq!(asked(&repo), 2);

    stand_in(&repo, "echo Done!");
    repo.run(&format!("{RUN} --rounds 5")).exits(1).says("not one JSON object");
    assert_eq!((asked(&repo), repo.read(CODE)), (2, SPLICED.to_owned()));
    repo.run("tracer-guard reflect run").exits(2).says("--reviewer");

    stand_in(&repo, "");
    repo.write(CODE, "eval(text)\n".repeat(11));
    repo.run(RUN).exits(2).says("11 findings");
    repo.run("tracer-guard reflect prompt").ok().says("the first 10 of 11");
    repo.write(CODE, BOUND);
    repo.run(RUN).ok().says("Nothing found");
    assert_eq!(asked(&repo), 0);
}
