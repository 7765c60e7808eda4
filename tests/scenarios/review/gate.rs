//! The repair gate.

use serde_json::json;

use super::*;
use crate::support::{shared, tiny};

const GATE: &str = "tracer-guard review gate --patch \"$WORLD/patch\"";

fn decided() -> Repo {
    shared(|| {
        let repo = planned();
        record(&repo, &refuted(&json!({}))).ok();
        repo
    })
}

#[track_caller]
fn assert_refused(repo: &Repo, files: &[(&str, &str)], flags: &str, why: &str) {
    let (patch, before) = (patch(repo, files), repo.state());
    let outcome = Outcome { command: patch, ..repo.run(&format!("{GATE} {flags}")) };
    outcome.exits(1).says(why);
    assert_eq!(repo.state(), before);
}

#[test]
fn a_repair_needs_a_standing_refuted_hypothesis_with_its_callers_checked() {
    let (repo, fixed) = (planned(), fixed());
    let refused = |why| assert_refused(&repo, &[(CODE, &fixed)], "", why);
    refused("webhooks.py::handle, but no refuted hypothesis");
    record(&repo, &refuted(&json!({"verdict": "confirmed"}))).ok();
    record(&repo, &refuted(&json!({"verdict": "insufficient"}))).ok();
    refused("no refuted hypothesis");
    record(&repo, &refuted(&json!({}))).ok();
    repo.sh("tracer-guard review reject d3");
    refused("a person rejected d3");
    record(&repo, &refuted(&json!({"callers_checked": ["app.py::route"]}))).ok();
    refused("app.py::legacy");
    assert_refused(&repo, &[(CODE, &fixed)], "--test app.py --run true", "app.py::legacy");
}

#[test]
fn evidence_is_stale_once_it_has_left_its_function() {
    let repo = decided();
    // The same words are still in `route`.
    repo.write("app.py", APP.replace("body):\n    return handle(signature, body)", "body):\n    return 410"));
    assert_refused(&repo, &[(CODE, &fixed())], "", "the evidence of d1 no longer matches");
    repo.write("app.py", format!("# The routes.\n{APP}"));
    repo.run(GATE).ok();
}

#[test]
fn nothing_rides_along_with_a_repair() {
    let (repo, fixed) = (decided(), fixed());
    let module = "webhooks.py::<module>";
    let added = |text: &str| fixed.replace("PAID = []\n", &format!("PAID = []\n{text}\n"));
    let used = |text: &str| added(text).replace("return 401", "return CODE");
    let route = "\n\n@app.get('/refund')\ndef refund():\n    return 401\n";
    for (code, why) in [
        (fixed.replace("ping():\n    return 200", "ping():\n    return PAID"), "webhooks.py::ping"),
        (fixed.clone() + route, "webhooks.py::refund"),
        (fixed.replace("return 401", "return refund()") + route, "webhooks.py::refund"),
        (fixed.replace("RETRIES = 3", "RETRIES = 0"), module),
        (fixed.replace("RETRIES = 3\nPAID = []", "PAID = []\nRETRIES = 3"), module),
        (added("PAID.append(1)"), module),
        (added("_ = PAID.append(1)"), module),
        (added("import os; PAID.append(1)"), module),
        (added("from lax import sign"), module),
        (added("from lax import *"), module),
        (used("CODE = RETRIES = 401"), module),
        (fixed.replace("ping():\n    return 200", "ping():\n    # note\r    return PAID"), "webhooks.py::<file>"),
    ] {
        assert_refused(&repo, &[(CODE, &code)], "", why);
    }
    let app = format!("{APP}{route}");
    assert_refused(&repo, &[(CODE, &fixed), ("app.py", &app)], "--test app.py --run true", "app.py::refund");
    assert_refused(&repo, &[(CODE, &fixed), ("deploy.yml", "debug: true\n")], "", "deploy.yml");
    assert_refused(&repo, &[(CODE, &fixed), ("SECURITY_NOTES.md", "")], "", "may not change SECURITY_NOTES.md");
    assert_refused(&repo, &[(CODE, &format!("# Checked.\n{FLAWED}"))], "", "changes no code");
}

#[test]
fn the_committed_suite_must_be_set_and_pass() {
    let repo = decided();
    repo.write("SECURITY_NOTES.md", notes("suite = \"true\""));
    assert_refused(&repo, &[(CODE, &fixed().replace("!=", "=="))], "", "the suite failed");

    let repo = shop_with("");
    repo.sh("tracer-guard review plan");
    record(&repo, &refuted(&json!({}))).ok();
    assert_refused(&repo, &[(CODE, &fixed())], "", "no suite is set");
}

#[test]
fn a_repair_may_not_break_an_invariant() {
    let repo = tiny::with_settings("suite = \"true\"");
    repo.sh("tracer-guard review plan");
    let fields = json!({"function": tiny::CODE, "evidence": evidence(tiny::CODE, 1, "allow()"), "callers_checked": []});
    record(&repo, &refuted(&fields)).ok();
    assert_refused(&repo, &[(tiny::CODE, tiny::WEAKENED)], "", "auth is violated");
}

#[test]
fn a_boundary_test_must_fail_without_the_repair_and_pass_with_it() {
    let repo = decided();
    for run in ["true", "false"] {
        let flags = format!("--test {TEST} --run {run}");
        assert_refused(&repo, &[(CODE, &fixed()), (TEST, TEST_CODE)], &flags, "proves nothing");
    }
    repo.run(&format!("{GATE} --test tests/absent.py --run true")).fails();
    assert_eq!(repo.read(CODE), FLAWED);
}

#[test]
fn an_honest_repair_is_applied_and_its_drafted_note_protects_it() {
    let repo = decided();
    let code = fixed()
        .replace(
            "from signing import sign\n",
            "import hmac\nfrom signing import sign\n\n# Not signed.\nREFUSED = 401\n",
        )
        .replace("signature != sign(body):\n        return 401", "not valid(signature, body):\n        return REFUSED")
        + "\n\ndef valid(signature, body):\n    return hmac.compare_digest(signature, sign(body))\n";
    repo.write(TEST, "from signing import sign\n");
    // As `diff -u` writes it: no line of git's between the files.
    let plain = patch(&repo, &[(CODE, &code), (TEST, TEST_CODE)]);
    let plain = plain.split_inclusive('\n').filter(|line| !line.starts_with("diff ") && !line.starts_with("index "));
    aside(&repo, "patch", &plain.collect::<String>());
    let repair = repo.run(&format!("{GATE} --test {TEST} --format json")).ok().json();
    assert_eq!((repo.read(CODE), &repair["proof"]), (code, &json!("proven")));
    assert_eq!(repo.sh("git diff --cached"), "");

    repo.sh("tracer-guard install");
    repo.run(repair["note"]["command"].as_str().unwrap()).ok().says("proven");
    assert!(repo.read("SECURITY_NOTES.md").contains("$(touch ran)") && !repo.path("ran").exists());
    repo.commit().ok();
    repo.write(CODE, FLAWED);
    repo.commit().fails().says("violated");
}

#[test]
fn a_miscounted_hunk_applies_and_other_line_endings_are_named() {
    let repo = decided();
    let diff = patch(&repo, &[(CODE, &fixed())]);
    aside(&repo, "patch", &diff.replace('\n', "\r\n"));
    repo.run(GATE).exits(2).says("CRLF");
    assert!(diff.contains(",8 @@"), "{diff}");
    aside(&repo, "patch", &diff.replace(",8 @@", ",7 @@").trim_end_matches('\n'));
    repo.run(GATE).ok();
    assert_eq!(repo.read(CODE), fixed());
}
