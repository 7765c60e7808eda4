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
    outcome.ok().says("xss-cart: proven").says("1 note written").says("1 unguarded").says("tracer-guard install");
    assert_eq!(repo.sh("git diff --cached --name-only"), "");
    let notes = repo.read("SECURITY_NOTES.md");
    assert!(
        notes.contains("reason = \"Markup in the cart ran") && notes.contains("advisory = [\"CVE-2020-1234\"]"),
        "{notes}"
    );
    assert_eq!(entry(&audit(&repo, ""), &first)["note"], "xss-cart");
    repo.sh(outcome.stdout.lines().find(|line| line.trim().starts_with("git add")).unwrap());
    repo.sh("tracer-guard install && git commit -qm Adopt");
    repo.commit().ok();

    let state = repo.state();
    repo.run("tracer-guard adopt").ok().says("0 notes written; 1 of the 2 fixes had one already");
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
