//! `protect --fix`, `--broken-patch` and `--tests FILE::CASE`.

use serde_json::json;

use super::site::{self, CODE, GUARD, KEPT, PROTECT, TEST, UNDO};
use crate::support::{Repo, tiny};

const WORDS: &str = "--invariant 'No name leaves the root.' --reason 'Anyone can ask.'";

/// The patch of an edit to the code, which is taken back.
fn patch(repo: &Repo, old: &str, new: &str) {
    repo.replace(CODE, old, new);
    repo.sh("git diff >../undo.patch && git checkout -q .");
}

#[test]
fn a_commit_id_is_enough() {
    let repo = site::history();
    let answer = repo.run(&format!("{PROTECT} --format json")).ok().json();
    assert_eq!(answer["proof"], "proven");
    let note = &answer["note"];
    assert_eq!(
        note["invariant"],
        r#"`join` in site_app/files.py refuses when `".." in name.split("/")`. That prevents path traversal."#
    );
    assert!(
        note["reason"]
            .as_str()
            .unwrap()
            .starts_with("Refuse names that leave the root. Anyone could read any file. Without"),
        "{note}"
    );
    assert_eq!([&note["advisory"], &note["fix"]], [&json!(["CVE-2020-12345"]), &json!([repo.sh("git rev-parse fix")])]);
    assert_eq!([&note["protects"], &note["cases"]], [&json!([CODE]), &json!([format!("{TEST}::test_stays_inside")])]);
    assert_eq!(answer["invariants"][0]["controls"], json!(["tests.test_files::test_joins"]));
    let kept = repo.read(KEPT);
    assert!(kept.contains("def test_joins") && !kept.contains("size") && !kept.contains("service"), "{kept}");
    assert!(repo.read("SECURITY_NOTES.lock").contains("\nversion = 3\n"));
    assert_eq!(repo.sh("git diff --stat --cached; git diff --stat"), "");
    repo.sh(&format!("git apply --check {UNDO} && ! grep -n ' $' {UNDO}"));
    let lines: usize =
        repo.sh("git ls-files -o --exclude-standard | xargs cat | grep -vc 'slot [0-9]'").trim().parse().unwrap();
    assert!(lines < 72, "{lines}");
    repo.run("tracer-guard prove").ok().says("traversal: proven").says("failed, as it must");
    repo.run("tracer-guard reflect recall 'names that leave the root'").ok().says("+    if \"..\" in name");
}

#[test]
fn a_fix_is_found_in_the_file_that_its_function_has_moved_to_and_through_its_merge() {
    let repo = site::history();
    repo.sh("git tag merge $(git commit-tree -p fix^ -p fix -m 'Merge pull request #1' 'fix^{tree}')");
    let code = repo.read(CODE);
    let (join, size) = code.split_at(code.find("def size").unwrap());
    repo.write("site_app/safe.py", join);
    repo.write(CODE, format!("from site_app.safe import join\n\n\n{size}"));
    repo.commit().ok();
    let answer = repo.run("tracer-guard protect traversal --fix merge --format json").ok().json();
    assert_eq!(answer["note"]["protects"], json!([CODE, "site_app/safe.py"]));
    assert!(answer["note"]["invariant"].as_str().unwrap().starts_with("`join` in site_app/safe.py refuses"));
    assert!(answer["note"]["reason"].as_str().unwrap().starts_with("Refuse names that leave the root."));
    assert!(repo.read(UNDO).contains("+++ b/site_app/safe.py"));
}

#[test]
fn a_later_case_in_another_file_is_kept_too() {
    let repo = site::history();
    let later = "import pytest\nfrom site_app import files\n\ndef test_deep():\n    with pytest.raises(ValueError):\n        files.join('/', 'a/../..')\n";
    repo.write("tests/test_later.py", later);
    repo.commit().ok();
    let cases = repo.run(&format!("{PROTECT} --format json")).ok().json()["note"]["cases"].clone();
    assert_eq!(cases, json!([format!("{TEST}::test_stays_inside"), "tests/test_later.py::test_deep"]));
}

#[test]
fn without_a_proof_it_says_what_was_tried_and_its_next_step_works() {
    let repo = site::history();
    repo.replace(TEST, "join(root, '../etc')", "int('x')");
    repo.commit().ok();
    let before = repo.state();
    let outcome = repo.run(PROTECT);
    outcome.exits(1).says("ran tests/test_files.py").says("tried the fix reverted: no case notices");
    assert_eq!(repo.state(), before);
    repo.append(TEST, "\n\ndef test_new(root):\n    with pytest.raises(ValueError):\n        join(root, '..')\n");
    let next = outcome.stderr.rsplit('`').nth(1).unwrap().replace("FILE::CASE", &format!("{TEST}::test_new"));
    repo.run(&next).ok().says("traversal: proven");
}

#[test]
fn a_patch_proves_only_if_it_reopens_the_flaw_and_breaks_nothing_else() {
    let repo = site::history();
    let protect = format!("tracer-guard protect traversal --broken-patch ../undo.patch {WORDS}");
    let named = format!("{protect} --tests {TEST}::test_stays_inside");
    for (new, said) in [
        ("    return ''\n", "ordinary cases fail too"),
        ("    if outside(name):\n        raise ValueError\n", "NameError"),
        ("    if (:\n", "does not load"),
    ] {
        patch(&repo, GUARD, new);
        let before = repo.state();
        repo.run(&named).exits(1).says(said).says("    | ");
        assert_eq!(repo.state(), before);
    }
    patch(&repo, GUARD, "");
    for command in [named, protect] {
        let answer = repo.run(&format!("{command} --format json")).ok().json();
        assert_eq!([&answer["proof"], &answer["note"]["protects"]], [&json!("proven"), &json!([CODE])]);
        assert_eq!(answer["note"]["cases"], json!([format!("{TEST}::test_stays_inside")]));
    }
}

#[test]
fn a_named_case_is_proven_against_an_old_commit_whose_files_no_longer_load() {
    let repo = site::history();
    let protect = format!("tracer-guard protect traversal --files {CODE} --broken-at fix^ {WORDS} --tests {TEST}");
    repo.run(&format!("{protect}::test_stay_inside"))
        .exits(2)
        .says("did you mean `tests/test_files.py::test_stays_inside`");
    repo.run(&format!("{protect}::test_needs_a_service")).exits(1).says("no service here");
    repo.run(&format!(
        "cd tests && {}::test_stays_inside",
        protect.replace("--files ", "--files ../").replace("tests/", "")
    ))
    .ok()
    .says("traversal: proven");
}

#[test]
fn a_note_with_cases_can_be_typed_by_hand() {
    let repo = site::history();
    let run = "python3 -m pytest -q \"$@\" --junitxml=\"$TRACER_GUARD_JUNIT\"";
    let fix = repo.sh("git rev-parse --short fix");
    let note = format!(
        "invariant = 'i'\nreason = 'r'\nfix = ['{fix}']\nprotects = ['{CODE}']\ncases = ['{TEST}::test_stays_inside']\nrun = '{run}'\n"
    );
    repo.write("SECURITY_NOTES.md", format!("## traversal\n\n```toml\n{note}```\n"));
    repo.run("tracer-guard pin").ok().says("traversal: proven");
    assert!(repo.read(KEPT).contains("def test_stays_inside"));
}

#[test]
fn a_case_that_leans_on_another_keeps_its_whole_file() {
    let repo = site::history();
    repo.replace(TEST, "def test_size():\n", "def test_size():\n    import os\n    os.environ['NAME'] = '../etc'\n");
    repo.replace(TEST, "'../etc')", "__import__('os').environ['NAME'])");
    repo.commit().ok();
    repo.sh(&format!("tracer-guard install && {PROTECT}"));
    assert_eq!(repo.read(KEPT), repo.read(TEST));
    repo.commit().ok();
    site::weaken(&repo, CODE);
    repo.commit().fails().says("test_stays_inside").lacks("no service here");
}

#[test]
fn in_a_language_without_a_parser_the_whole_file_is_kept() {
    let repo = tiny::fixed();
    repo.sh("mkdir tests && mv security/auth_test.sh tests");
    repo.commit().ok();
    repo.sh("tracer-guard install && tracer-guard protect auth --fix HEAD --run 'sh \"$1\"'");
    assert!(repo.read("SECURITY_NOTES.md").contains("cases = [\"tests/auth_test.sh::rejects\"]"));
    repo.commit().ok();
    repo.write("tests/auth_test.sh", "");
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.commit().fails().says("an empty token got in");
}

#[test]
fn a_commit_that_is_no_fix_gets_a_plain_answer() {
    let repo = site::history();
    repo.write("README.md", "A site.\n");
    repo.commit().ok();
    repo.run("tracer-guard protect a --fix HEAD").exits(1).says("changes no code");
    repo.run("tracer-guard protect a --fix nowhere").exits(2).says("nowhere");
    repo.run(&format!("tracer-guard protect a --broken-patch nowhere {WORDS}")).exits(2).says("cannot read nowhere");
    repo.sh("git rm -q site_app/files.py && git commit -qm Remove");
    repo.run(PROTECT).exits(1).says("is gone").says("--broken-patch");
    repo.run("git clone -q --depth 1 \"file://$PWD\" ../shallow && cd ../shallow && tracer-guard protect a --fix HEAD")
        .exits(3)
        .says("--unshallow");
}

#[test]
fn a_note_comes_and_goes_and_leaves_the_rest_of_the_lock_as_it_was() {
    let repo = site::history();
    tiny::protect(&repo);
    let first = repo.read("SECURITY_NOTES.lock");
    repo.sh(PROTECT);
    let lock = repo.read("SECURITY_NOTES.lock");
    assert!(lock.contains("version = 3") && crate::support::team::keeps_all_of(&lock, &first), "{lock}");
    repo.commit().ok();
    let notes = repo.read("SECURITY_NOTES.md");
    let (above, rest) = notes.split_once("## traversal").unwrap();
    repo.write("SECURITY_NOTES.md", above.to_owned() + &rest[rest.find("<!-- slot").unwrap()..]);
    site::approve(&repo, "traversal").ok();
    let lock = repo.read("SECURITY_NOTES.lock");
    assert!(crate::support::team::keeps_all_of(&lock, &first), "{lock}");
    assert!(!repo.path(KEPT).exists() && !repo.path(UNDO).exists());
    repo.commit().ok();
}
