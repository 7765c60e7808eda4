//! A note is for one flaw.

use super::{CODE, cases, with_a_fix};
use crate::audit::shop::{self, audit, commits, tested_fix};
use crate::support::Repo;

#[test]
fn other_work_in_a_squashed_fix_stays_free_to_change() {
    for (message, old, new) in [
        ("Fix a path traversal in the store (#12)", "10", "12"),
        ("Sprint 9\n\n* Fix a path traversal\n\n* Round the price", "10", "10 if True else round(10)"),
    ] {
        let (repo, priced) = (Repo::new(), |value: &str| format!("def price():\n    return {value}\n"));
        repo.write(".gitignore", "__pycache__/\n");
        repo.write("app/prices.py", priced(old));
        shop::commit(&repo, "Price");
        let tests = cases("from app.prices import price") + "«\n\ndef test_price():\n    assert price() == NEW\n»";
        with_a_fix(&repo, &[CODE, ("tests/test_files.py", &tests.replace("NEW", &format!("({new})")))], message);
        repo.write("app/prices.py", priced(new));
        repo.sh("git commit -qa --amend --no-edit && tracer-guard install && tracer-guard adopt");
        let stored =
            repo.sh("cat $(find .tracer-guard/canaries .tracer-guard/tests -type f); grep ^protects SECURITY_NOTES.md");
        assert!(stored.contains("'..' in name") && !stored.contains("price"), "{stored}");
        repo.commit().ok();
        repo.write("app/prices.py", priced("15"));
        repo.commit().ok();
    }
}

#[test]
fn a_fix_that_only_compares_itself_with_another_is_apart_from_it() {
    let repo = shop::with(&["cart", "note", "page"]);
    let first = tested_fix(&repo, "cart", "Fix XSS in the cart (CVE-2026-1001)");
    let second = tested_fix(&repo, "note", "Fix XSS in notes\n\nThis is similar to the fix of CVE-2026-1001.");
    let third = tested_fix(&repo, "page", "Fix CVE-2026-1002, found while testing CVE-2026-1001");
    assert_eq!(commits(&audit(&repo, "--list")), [&first, &second, &third]);
}

#[test]
fn a_part_of_a_fix_that_changes_only_digits_is_in_its_undo() {
    let (repo, config) = (Repo::new(), "HOST = '0.0.0.0'\n\n\nHASH = 'sha1'\n\n\nOTP_DIGITS = 4\n");
    repo.write(".gitignore", "__pycache__/\n");
    repo.write("app/config.py", config);
    let tests = cases("from app import config") + "«\n\ndef test_host():\n    assert config.HOST == '127.0.0.1'\n»";
    with_a_fix(&repo, &[CODE, ("tests/test_files.py", &tests)], "Fix security vulnerabilities (CVE-2026-1001)");
    repo.write("app/config.py", config.replace("0.0.0.0", "127.0.0.1").replace("sha1", "sha256").replace('4', "8"));
    repo.sh("git commit -qa --amend --no-edit && tracer-guard install && tracer-guard protect audit --fix HEAD");
    let undo = repo.read(".tracer-guard/canaries/audit/undo.patch");
    assert!(["+HOST = '0.0.0.0'", "+HASH = 'sha1'", "+OTP_DIGITS = 4"].iter().all(|it| undo.contains(it)), "{undo}");
}
