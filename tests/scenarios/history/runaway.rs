//! With the fix undone, a case may hang or crash its runner.

use serde_json::json;

use crate::support::Repo;
use crate::support::with_a_time_limit;

const TEST: &str = "from app.read import read\n\n\ndef test_reads():\n    assert read(2) == 2\n";

/// The flaw runs `harm` on a negative size.
fn fixed(harm: &str, case: &str) -> (Repo, String) {
    let repo = Repo::new();
    let flawed =
        format!("import os, time\n\n\ndef read(size):\n    while size < 0:\n        {harm}\n    return size\n");
    repo.write(".gitignore", "__pycache__/\n");
    repo.write("app/read.py", &flawed);
    repo.write("tests/test_read.py", TEST);
    repo.commit().ok();
    repo.replace("app/read.py", "    while", "    if size < 0:\n        return 0\n    while");
    repo.append("tests/test_read.py", case);
    repo.commit().ok();
    (repo, flawed)
}

fn guards_against(harm: &str, said: &str) {
    with_a_time_limit(|seconds| {
        let (repo, flawed) = fixed(harm, "\n\ndef test_negative():\n    assert read(-1) == 0\n");
        let answer = repo
            .run(&format!(
                "tracer-guard install >&2 && tracer-guard protect size --fix HEAD --timeout {seconds} --format json"
            ))
            .ok()
            .json();
        assert_eq!(
            [&answer["proof"], &answer["note"]["cases"]],
            [&json!("proven"), &json!(["tests/test_read.py::test_negative"])]
        );
        repo.commit().ok().lacks("warning");
        repo.write("app/read.py", flawed);
        repo.run("tracer-guard check").exits(1).says("size: violated").says(said);
    });
}

#[test]
fn a_case_that_hangs_alone_guards_its_fix() {
    guards_against("time.sleep(1)", "it hangs like this when the fix is undone");
}

#[test]
fn a_case_that_crashes_the_runner_alone_guards_its_fix() {
    guards_against("os.abort()", "the boundary test failed");
}

#[test]
fn a_crash_that_takes_two_cases_proves_nothing() {
    let cases = "\n\ndef test_a():\n    import os\n    os.environ['SIZE'] = '-1'\n\n\ndef test_b():\n    import os\n    read(int(os.environ.get('SIZE', 0)))\n";
    let (repo, _) = fixed("os.abort()", cases);
    repo.run("tracer-guard protect size --fix HEAD").exits(1).says("though no case does alone");
}
