//! Input past each limit of `docs/reference/limits.md` is turned down, under a cap on memory.

use super::capped;
use crate::support::Repo;
use crate::support::tiny::{self, CODE};

#[test]
fn the_notes_and_the_lock_are_refused_unread() {
    let repo = tiny::protected();
    for file in ["SECURITY_NOTES.md", "SECURITY_NOTES.lock"] {
        repo.sh(&format!("rm SECURITY_NOTES.*; git checkout -q .; truncate -s 100G {file}"));
        for command in ["check", "status", "notes", "pin"] {
            capped(&repo, &format!("tracer-guard {command}")).exits(2).says("limit of 4 MiB");
        }
    }
    repo.sh("truncate -s 5M SECURITY_NOTES.lock; git add -A");
    capped(&repo, "tracer-guard hook pre-commit").exits(2).says("limit of 4 MiB");
}

#[test]
fn deep_nesting_in_the_notes_and_the_lock_is_an_error() {
    let repo = tiny::protected();
    let nested = |open: &str, close: &str| format!("{}a{}", open.repeat(100_000), close.repeat(100_000));
    for (file, old, new) in [
        ("SECURITY_NOTES.md", "[\"app/auth.sh\"]", nested("[", "]")),
        ("SECURITY_NOTES.md", "app/auth.sh", nested("{a,", "}")),
        ("SECURITY_NOTES.md", "app/auth.sh", "*a".repeat(500_000)),
        ("SECURITY_NOTES.lock", "\"proven\"", nested("{a=", "}")),
    ] {
        repo.sh("git checkout -q .");
        repo.replace(file, old, &new);
        assert!(capped(&repo, "tracer-guard check").exits(2).says(file).text().len() < 5000);
    }
}

/// The test passes, and leaves `../report` as its report.
fn reporting() -> Repo {
    let repo = tiny::protected();
    repo.append(CODE, "# harmless\n");
    tiny::before_test(&repo, "ln -s \"$WORLD/report\" \"$TRACER_GUARD_JUNIT\"; exit 0");
    repo
}

#[track_caller]
fn assert_report_refused(repo: &Repo, cause: &str) {
    capped(repo, "tracer-guard check").exits(3).says(cause);
    repo.sh("rm -r ../report");
}

#[test]
fn a_report_that_is_too_large_is_never_a_pass() {
    let repo = reporting();
    for (make, cause) in [
        ("truncate -s 9G report", "limit of 32 MiB"),
        ("mkdir report; truncate -s 20M report/a.xml report/b.xml", "limit of 32 MiB"),
        ("mkdir report; cd report; seq 20001 | xargs touch", "more than 20000 files"),
    ] {
        repo.sh(&format!("cd ..; {make}"));
        assert_report_refused(&repo, cause);
    }
}

#[test]
fn a_small_report_cannot_take_much_memory_or_stack() {
    let repo = reporting();
    let (long, cases) = ("n".repeat(1 << 20), "<testcase name=\"a\"/>".repeat(2000));
    let assertions = vec![r#"{"fullName":"a","status":"passed"}"#; 2000].join(",");
    let entities = (1..12).map(|n| format!("<!ENTITY e{n} \"{}\">", format!("&e{};", n - 1).repeat(10)));
    let entities = format!("<!DOCTYPE t [<!ENTITY e0 \"ha\">{}]>", entities.collect::<Vec<_>>().concat());
    for (report, cause) in [
        ("<testsuite>".repeat(100_000), "more than 64 deep"),
        ("<testsuite>/>".repeat(100_000), "more than 64 deep"),
        ("<testsuite><!-- </testsuite> -->".repeat(100_000), "more than 64 deep"),
        (format!("<testsuite>{}</testsuite>", "<testcase/>".repeat(2_000_000)), "more than 200000 elements"),
        (format!("{entities}<testsuite><testcase name=\"&e11;\"/></testsuite>"), "cannot read the JUnit report"),
        (
            format!("<testsuites><testsuite name=\"{long}\">{cases}</testsuite><!-- duration_ms 1 --></testsuites>"),
            "limit of 32 MiB",
        ),
        (format!(r#"{{"testResults":[{{"name":"{long}","assertionResults":[{assertions}]}}]}}"#), "limit of 32 MiB"),
    ] {
        repo.write("../report", report);
        assert_report_refused(&repo, cause);
    }
}

#[test]
fn many_failures_in_a_report_are_read_in_one_pass() {
    let repo = reporting();
    let go = |action: &str, output: &str| {
        format!("{{\"Action\":\"{action}\",\"Package\":\"p\",\"Test\":\"T\",\"Output\":\"{output}\"}}\n")
    };
    let libtest = (0..20_000).map(|n| format!("test t{n} ... FAILED\n")).collect::<Vec<_>>().concat();
    for report in [go("output", &"x".repeat(4 << 20)) + &go("fail", "").repeat(20_000), libtest + &"-".repeat(4 << 20)]
    {
        repo.write("../report", report);
        capped(&repo, "tracer-guard check").exits(3);
    }
}

#[test]
fn only_the_end_of_a_huge_decision_log_is_read() {
    let repo = tiny::protected();
    repo.sh("truncate -s 500G .git/tracer-guard/log.jsonl");
    capped(&repo, "tracer-guard log").ok().says("last 16 MiB");
    repo.write(CODE, tiny::WEAKENED);
    repo.commit().fails();
    capped(&repo, "tracer-guard log").ok().says("violated: auth").lacks("last 16 MiB");
    assert_eq!(repo.sh("find .git/tracer-guard -name 'log.*.jsonl' -size +400G").lines().count(), 1);
}

#[test]
fn an_endless_list_of_refs_is_refused() {
    capped(&tiny::protected(), "tracer-guard hook pre-push </dev/zero").exits(3).says("limit of 64 MiB");
}

#[test]
fn a_payload_past_a_limit_checks_nothing_and_says_so() {
    let repo = tiny::protected();
    let hook = "tracer-guard hook agent claude before";
    let large = serde_json::json!({"file_path": "SECURITY_NOTES.lock", "content": "\",".repeat(600_000)});
    repo.write("../payload", serde_json::json!({"tool_name": "Write", "tool_input": large}).to_string());
    capped(&repo, &format!("{hook} <../payload")).ok().says("denied");
    capped(&repo, &format!("{hook} </dev/zero")).ok().says("checked nothing").says("limit of 16 MiB");
    for (value, cause) in [
        (format!("[{}0]", "0,".repeat(8_000_000)), "more than 500000 values"),
        ("[".repeat(100_000), "recursion limit"),
    ] {
        repo.write("../payload", format!("{{\"tool_input\":{value}}}"));
        capped(&repo, &format!("{hook} <../payload")).ok().says("checked nothing").says(cause);
    }
}

#[test]
fn a_script_that_expands_without_end_is_judged_as_far_as_it_is_read() {
    let repo = tiny::protected();
    let long = format!("a=xxxxxxxxxxxxxxxx;{}", "a=$a$a;".repeat(11));
    let nested = format!("find . -name '{}{}' -delete", "{a,".repeat(10_000), "}".repeat(10_000));
    for script in [
        format!("{long} echo {}", "$a".repeat(20_000)),
        (0..20_000).fold(long, |script, number| script + &format!("v{number}=$a;")),
        "cd folder;".repeat(20_000),
        "env ".repeat(50_000),
        "echo {\u{10fffd} {1..\u{31860}}".into(),
    ] {
        let input = serde_json::json!({"command": format!("{nested}; git commit -n\n{script}")});
        repo.write("../payload", serde_json::json!({"tool_name": "Bash", "tool_input": input}).to_string());
        capped(&repo, "tracer-guard hook agent claude before <../payload").ok().says("denied");
    }
}

#[test]
fn an_agents_log_may_be_larger_than_the_memory() {
    let repo = tiny::protected();
    repo.append(CODE, "# harmless\n");
    let record = r#"{"role":"assistant","content":"#;
    for log in [
        format!("printf '{record}\"'; head -c 20000000 /dev/zero | tr '\\0' x; echo '\"}}'"),
        format!("printf '{record}['; yes 0, | head -n 3000000 | tr -d '\\n'; echo '0]}}'"),
        format!("printf '{record}'; yes [ | head -n 1000000 | tr -d '\\n'; echo"),
        "head -c 300000000 /dev/zero | tr '\\0' x".to_owned(),
    ] {
        let plan = capped(&repo, &format!("({log}) | tracer-guard review plan --format json --log /dev/stdin"));
        assert_eq!(plan.ok().json()["logs"][0]["skipped"], 1, "{log}");
    }
}
