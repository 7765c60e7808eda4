//! A decision is stored only if its evidence is in the source.

use serde_json::json;

use super::{APP, HANDLE, aside, evidence, planned, record, refuted, report};

#[test]
fn a_bad_decision_is_refused_and_nothing_is_stored() {
    let repo = planned();
    aside(&repo, "outside.py", &"hidden = 1\n");
    repo.write(".env", "hidden = 1\n");
    repo.sh("ln -s ../outside.py link.py");
    let absolute = repo.world.join("outside.py").display().to_string();
    let mut bad = vec![
        (json!({"evidence": evidence("app.py", 12, "return verify(body)")}), "that line is: return handle"),
        (json!({"evidence": evidence("app.py", 2, "def legacy(")}), "it starts on line 11"),
        (json!({"evidence": evidence("app.py", 0, "def legacy(")}), "does not match"),
        (json!({"evidence": evidence("app.py", 12, " ")}), "too short"),
        (json!({"evidence": []}), "needs evidence"),
        (json!({"evidence": [], "verdict": "confirmed"}), "needs evidence"),
        (json!({"verdict": "safe"}), "safe"),
        (json!({"severity": "high"}), "severity"),
        (json!({"hypothesis": " "}), "empty"),
        (json!({"function": "webhooks.py::handel"}), HANDLE),
        (json!({"callers_checked": ["app.py::nobody"]}), "nobody"),
        (json!({"claim": "c9"}), "c9"),
        (json!({"probes": ["p1"]}), "p1"),
    ];
    for path in ["../outside.py", &absolute, "link.py", ".env", ".git/config", ""] {
        bad.push((json!({"evidence": evidence(path, 1, "hidden = 1")}), "not a source file"));
    }
    for (fields, why) in bad {
        record(&repo, &refuted(&fields)).exits(2).says(why);
    }
    repo.run("echo 'It is fine.' | tracer-guard review record").exits(2).says("schema decision");
    assert_eq!(report(&repo, "review")["decisions"], json!([]));
    record(&repo, &refuted(&json!({"evidence": [], "verdict": "insufficient"}))).ok().says("d1");
}

#[test]
fn quotes_match_the_current_source_also_with_crlf() {
    let repo = planned();
    repo.write("app.py", format!("\u{feff}\n{APP}").replace('\n', "\r\n"));
    record(&repo, &refuted(&json!({}))).exits(2);
    for ending in ["\n", "\r\n"] {
        let quote = format!("def legacy(signature, body):{ending}    return handle(");
        record(&repo, &refuted(&json!({"evidence": evidence("./app.py", 12, &quote)}))).ok();
    }
}

#[test]
fn only_a_person_accepts_or_rejects_and_the_last_word_stands() {
    let repo = planned();
    record(&repo, &refuted(&json!({}))).ok();
    let person = || report(&repo, "review")["decisions"][0]["person"].clone();
    repo.run("CLAUDECODE=1 tracer-guard review reject d1").exits(1).says("only a person");
    repo.run("tracer-guard review reject d2").exits(2);
    assert!(person().is_null());
    repo.sh("tracer-guard review reject d1 --reason 'not routed'");
    assert_eq!((&person()["accepted"], &person()["reason"]), (&json!(false), &json!("not routed")));
    repo.sh("tracer-guard review accept d1");
    assert_eq!(person()["accepted"], true);
}
