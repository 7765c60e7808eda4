//! `adopt`: from an audit to pinned notes.

use serde_json::json;

use super::shop::{self, audit, code, entry, fix, guard, test, tested_fix};

#[test]
fn guarded_fixes_become_notes_once() {
    let repo = shop::with(&["cart", "note", "bill"]);
    repo.append("CHANGES.md", "\n- Markup in the cart ran as a script on every page. CVE-2020-1234\n");
    let first = tested_fix(&repo, "cart", "Fix an XSS in the cart");
    fix(&repo, "note", "Fix XSS in notes");
    let outcome = repo.run("tracer-guard adopt");
    outcome
        .ok()
        .says("xss-cart: proven")
        .says("xss-notes: tripwire")
        .says("2 notes written")
        .says("tracer-guard install");
    assert_eq!(repo.sh("git diff --cached --name-only"), "");
    let notes = repo.read("SECURITY_NOTES.md");
    assert!(notes.contains("Markup in the cart ran") && notes.contains("advisory = [\"CVE-2020-1234\"]"), "{notes}");
    assert_eq!(entry(&audit(&repo, ""), &first)["note"], "xss-cart");
    repo.sh(outcome.stdout.lines().find(|line| line.trim().starts_with("git add")).unwrap());
    repo.sh("tracer-guard install && git commit -qm Adopt");
    repo.commit().ok();

    let state = repo.state();
    repo.run("tracer-guard adopt").ok().says("0 notes written; 2 of the 2 fixes had one already");
    assert_eq!(repo.state(), state);
    tested_fix(&repo, "bill", "Fix XSS: cart");
    let adopted = repo.run("tracer-guard adopt --format json").ok().json()["adopted"].clone();
    assert_eq!(
        adopted,
        json!([{"id": format!("xss-cart-{}", &repo.head()[..7]), "commit": repo.head(), "proof": "proven"}])
    );
    repo.commit().ok();
    repo.replace(&code("cart"), &guard("cart"), "");
    repo.sh(&format!("git rm -q {}", test("cart")));
    repo.commit().fails().says("xss-cart: violated");
}

#[test]
fn a_retired_note_stays_retired() {
    let repo = shop::with(&["cart"]);
    tested_fix(&repo, "cart", "Fix XSS in the cart");
    repo.sh("tracer-guard install && tracer-guard adopt");
    repo.commit().ok();
    repo.write("SECURITY_NOTES.md", repo.read("SECURITY_NOTES.md").split("## xss-cart").next().unwrap());
    repo.at_terminal("tracer-guard approve --reason 'It is meant.'", "approve\n").ok();
    repo.commit().ok();
    repo.run("tracer-guard adopt").ok().says("0 notes written").says("its note was retired");
}

#[test]
fn a_retired_note_is_known_by_its_fix_and_not_by_its_id() {
    let repo = shop::with(&["cart", "bill"]);
    tested_fix(&repo, "cart", "Fix XSS in the cart");
    repo.sh("tracer-guard install && tracer-guard protect xss-bill --fix HEAD");
    repo.commit().ok();
    repo.write("SECURITY_NOTES.md", repo.read("SECURITY_NOTES.md").split("## xss-bill").next().unwrap());
    repo.at_terminal("tracer-guard approve --reason 'It is meant.'", "approve\n").ok();
    repo.commit().ok();
    let later = tested_fix(&repo, "bill", "Fix XSS in the bill");
    let outcome = repo.run("tracer-guard adopt");
    outcome.ok().says("1 note written").says(&format!("xss-bill-{}: proven", &later[..7]));
    assert_eq!(outcome.text().matches("its note was retired").count(), 1, "{outcome}");
}

#[test]
fn runs_at_the_same_time_write_one_note_for_each_fix() {
    let repo = shop::with(&["cart", "bill"]);
    tested_fix(&repo, "cart", "Fix XSS");
    tested_fix(&repo, "bill", "Fix XSS");
    // Each test waits until all three runs have read the notes.
    repo.write("../wait.sh", "until [ \"$(grep -l 'sandbox' \"$WORLD\"/adopt-* | wc -l)\" -eq 3 ]; do sleep 0.1; done");
    let run = r#"sh "$WORLD/wait.sh"; python -m pytest -q --junitxml="$TRACER_GUARD_JUNIT" "$@""#;
    let adopt = format!("tracer-guard adopt --no-sandbox --run '{run}'");
    let outcome =
        repo.run(&format!("for n in 1 2 3; do {adopt} >\"$WORLD/adopt-$n\" 2>&1 & done; wait; cat \"$WORLD\"/adopt-*"));
    outcome.ok().says("2 notes written").lacks("retired");
    assert_eq!(outcome.text().matches("0 notes written; 2 of the 2 fixes had one already").count(), 2, "{outcome}");
    assert_eq!(repo.read("SECURITY_NOTES.md").matches("\n## ").count(), 2);
}
