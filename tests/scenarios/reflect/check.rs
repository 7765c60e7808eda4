//! `reflect check`: which change it looks at, what it prints, and silencing.

use super::*;
use crate::review::reviewer::{asked, stand_in};

const NONE: [&str; 0] = [];

#[test]
fn each_changed_function_is_rated_and_nothing_is_changed_or_blocked() {
    let repo = injectable();
    repo.append(CODE, "\n\nclass Users:\n    def count(self):\n        return 0\n");
    let before = repo.state();
    let mut report = repo.run(CHECK).exits(1).json();
    assert!(report["findings"][0]["message"].take().as_str().unwrap().contains("bound parameter"));
    let expected = json!({
        "schema": 1, "verdict": "UNSAFE", "silenced": [], "past_fixes": [], "unchecked": [],
        "findings": [{"path": CODE, "line": 2, "symbol": "find", "cwe": "CWE-89", "rule": "sql-built", "message": null}],
        "functions": [
            {"path": CODE, "symbol": "find", "lines": [1, 2], "verdict": "UNSAFE"},
            {"path": CODE, "symbol": "Users.count", "lines": [6, 7], "verdict": "SAFE"},
        ],
    });
    assert_eq!(report, expected);
    repo.run("tracer-guard reflect check").exits(1).says("app/users.py:2: find: ").says("reflect prompt");
    assert_eq!(repo.state(), before);

    repo.sh("tracer-guard install");
    repo.commit().ok();
    assert_eq!(repo.run(CHECK).ok().json()["verdict"], "SAFE");
}

#[test]
fn paths_narrow_the_check_from_any_folder() {
    let repo = injectable();
    repo.write("app2/run.py", "eval(text)\n");
    repo.write("app/plain.py", "x = 1\n");
    let with = |paths: &str| found(&repo.run(&format!("{CHECK} {paths}")));
    assert_eq!(with(""), ["sql-built:2", "eval:1"]);
    assert_eq!(with("."), with(""));
    assert_eq!(with("app"), ["sql-built:2"]);
    assert_eq!(with("app2/run.py app/plain.py app2/run.py"), ["eval:1"]);
    assert_eq!(with("app/plain.py"), NONE);
    assert_eq!(found(&repo.run(&format!("cd app2; {CHECK} ../app/users.py"))), ["sql-built:2"]);
}

#[test]
fn the_index_or_an_older_commit_can_be_compared() {
    let repo = injectable();
    let with = |flags: &str| found(&repo.run(&format!("{CHECK} {flags}")));
    assert_eq!(with("--staged"), NONE);
    repo.sh("git add -A");
    repo.write(CODE, BOUND);
    assert_eq!((with("--staged").len(), with(&format!("--staged {CODE}")).len(), with("").len()), (1, 1, 0));
    repo.sh("git commit -qm flaw; git checkout -q .");
    repo.run("tracer-guard reflect check").ok().says("give --base");
    for flags in ["--base HEAD~", "--base HEAD~ --staged", "--base HEAD~ app/users.py"] {
        assert_eq!(with(flags), ["sql-built:2"], "{flags}");
    }
}

#[test]
fn a_moved_file_brings_no_old_flaw_with_it() {
    let repo = injectable();
    repo.commit_unchecked();
    repo.sh("mv app/users.py app/people.py");
    for paths in ["", "app/people.py"] {
        assert_eq!(found(&repo.run(&format!("{CHECK} {paths}"))), NONE, "{paths}");
    }
    repo.sh("mv app/people.py users.py");
    repo.append("users.py", "eval(text)\n");
    for paths in ["", "users.py"] {
        assert_eq!(found(&repo.run(&format!("{CHECK} {paths}"))), ["eval:3"], "{paths}");
    }
}

#[test]
fn bad_arguments_are_no_verdict() {
    let repo = injectable();
    for (flags, cause) in [
        ("app/user.py", "app/user.py"),
        ("--base nowhere", "nowhere"),
        ("../home", "outside"),
        ("--format html", "format"),
    ] {
        repo.run(&format!("tracer-guard reflect check {flags}")).exits(2).says(cause).lacks("SAFE");
    }
    Repo::bare_folder().run(CHECK).exits(2).lacks("SAFE");
}

#[test]
fn a_file_that_was_not_checked_is_named() {
    let repo = Repo::new();
    repo.write("big.py", "eval(text)\n".repeat(200_000));
    repo.write("tests/test_run.py", "eval(text)\n");
    repo.write("run.rb", "eval(text)\n");
    let checked = repo.run(CHECK).exits(3).json();
    assert_eq!((&checked["verdict"], &checked["unchecked"]), (&json!("INCONCLUSIVE"), &json!(["big.py"])));
    for (path, code) in [("big.py", 3), ("tests/test_run.py", 0), ("run.rb", 0)] {
        repo.run(&format!("tracer-guard reflect check {path}")).exits(code).says("not checked").says(path);
    }
}

#[test]
fn line_endings_and_a_byte_order_mark_are_no_change() {
    let repo = injectable();
    let clean = repo.run(CHECK).json();
    repo.write(CODE, format!("\u{feff}{}", SPLICED.replace('\n', "\r\n")));
    assert_eq!(repo.run(CHECK).json(), clean);
    repo.commit_unchecked();
    repo.write(CODE, SPLICED);
    assert_eq!(repo.run(CHECK).ok().json()["functions"], json!([]));
}

#[test]
fn silencing_needs_a_comment_nearby_with_the_rule_and_a_reason() {
    let repo = injectable();
    let above = |line: &str| SPLICED.replace("    return", &format!("    {line}\n    return"));
    for source in [
        above("# tracer-guard: ignore sql-built names are ours"),
        above("# tracer-guard: IGNORE cwe-89: names are ours").replace('\n', "\r\n"),
        SPLICED.replace("fetchall()", "fetchall()  # tracer-guard: ignore[sql-built] names are ours"),
        format!("# tracer-guard: ignore CWE-89 names are ours\n{}", above("pass")),
    ] {
        repo.write(CODE, &source);
        assert_eq!(repo.run(CHECK).ok().json()["silenced"][0]["reason"], "names are ours", "{source}");
    }
    for line in [
        "# tracer-guard: ignore sql-built",
        "# tracer-guard: ignore sql-built -- ",
        "# tracer-guard: ignore CWE-78 names are ours",
        "note = '# tracer-guard: ignore sql-built names are ours'",
        "pass  # tracer-guard: ignore sql-built names are ours",
    ] {
        repo.write(CODE, above(line));
        assert_eq!(found(&repo.run(CHECK)), ["sql-built:3"], "{line}");
    }
    repo.write(CODE, above("# tracer-guard: ignore sql-built"));
    repo.run(CHECK).says("until it gives a reason");
}

#[test]
fn sarif_fits_its_schema_and_keeps_a_silenced_finding() {
    let repo = injectable();
    repo.write("a b.js", "eval(text) // tracer-guard: ignore eval it is our own text\n");
    let log = repo.run("tracer-guard reflect check --format sarif");
    let results = &log.exits(1).json()["runs"][0]["results"];
    let place = &results[0]["locations"][0]["physicalLocation"];
    assert_eq!(results[0]["ruleId"], "sql-built");
    assert_eq!((&place["artifactLocation"]["uri"], &place["region"]["startLine"]), (&json!(CODE), &json!(2)));
    assert_eq!(results[1]["suppressions"][0]["justification"], "it is our own text");
    repo.write("../out.json", log.stdout);
    repo.run(crate::formats::VALIDATE_SARIF).ok();
}

#[test]
fn a_finding_is_a_warning_in_the_review_plan() {
    let plan = injectable().run("tracer-guard review plan --format json").ok().json();
    let (symbol, warning) = (&plan["symbols"][0], &plan["symbols"][0]["warnings"][0]);
    assert_eq!(
        (&symbol["name"], &warning["tool"], &warning["line"]),
        (&json!("find"), &json!("tracer-guard"), &json!(2))
    );
    assert!(warning.to_string().contains("sql-built"), "{warning}");
}

#[test]
fn a_model_can_add_a_finding_but_not_take_one_away() {
    let repo = injectable();
    repo.append(CODE, "\n\ndef count():\n    return 0\n");
    let with = |answer: &str| {
        stand_in(&repo, &format!("echo '{answer}'"));
        repo.run(&format!("{CHECK} --reviewer 'sh ../reviewer'"))
    };
    assert_eq!(found(&with(r#"{"verdict": "SAFE"}"#)), ["sql-built:2"]);
    assert_eq!(asked(&repo), 1);
    assert_eq!(found(&with(r#"{"verdict": "UNSAFE"}"#)), ["sql-built:2", "model:5"]);
    with("Looks fine.").exits(3);
}
