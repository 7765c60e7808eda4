//! `audit --write-tests`, with a reviewer that gives prepared answers.

use serde_json::json;

use super::shop::{self, audit, entry, fix};

const HEAD: &str = "import inspect\n\nimport pytest\n\nfrom app.note import note_line\n";
const CONTROL: &str = "\n\ndef test_plain():\n    assert note_line('b') == 'note: b'\n";
const PATH: &str = "tests/test_note_markup.py";

#[test]
fn a_written_case_is_kept_only_on_proof() {
    let repo = shop::with(&["note"]);
    let fixed = fix(&repo, "note", "Fix XSS in notes");
    repo.run("tracer-guard audit --write-tests").exits(2).says("needs a reviewer");
    let write = |path: &str, cases: &str| {
        repo.write(
            "../answer",
            json!({"path": path, "content": format!("{HEAD}{cases}"), "case": "test_refuses"}).to_string(),
        );
        audit(&repo, "--write-tests --reviewer 'cat >\"$WORLD/prompt\"; cat \"$WORLD/answer\"'")
    };
    let (state, good) = (repo.state(), shop::case("note") + CONTROL);
    let reads_the_source = "\n\ndef test_refuses():\n    assert 'markup' in inspect.getsource(note_line)\n\n\ndef test_plain():\n    pass\n";
    for (path, cases, fault) in [
        ("tests/test_note.py", &*good, "must be a new test file"),
        ("../test_outside.py", &good, "must be a new test file"),
        ("tests/conftest.py", &good, "must be a new test file"),
        (PATH, &good.replace("'<note>'", "'a'"), "must pass on today's code"),
        (PATH, &format!("\n\ndef test_refuses():\n    assert note_line('a')\n{CONTROL}"), "must fail for the flaw"),
        (PATH, &shop::case("note"), "needs a control"),
        (PATH, reads_the_source, "needs a control"),
    ] {
        let answer = write(path, cases);
        assert!(answer["warnings"][0].as_str().unwrap().contains(fault), "{answer:#}");
        assert!(repo.read("../prompt").contains(fault));
        assert_eq!((&entry(&answer, &fixed)["status"], repo.state()), (&json!("unguarded"), state.clone()));
    }
    let answer = write(PATH, &good);
    assert_eq!([&entry(&answer, &fixed)["status"], &answer["written"]], [&json!("guarded"), &json!([PATH])]);
    assert!(repo.read("../prompt").contains("-    if '<note>' in text:"));
    repo.run("tracer-guard adopt").ok().says("xss-notes: proven");
}
