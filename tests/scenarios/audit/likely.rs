//! Fixes that nothing calls one: how they are listed, and who decides whether they get a note.

use serde_json::json;

use super::shop::{self, audit, commits, entry, fix};
use crate::support::Repo;

/// With the commits of a sure fix and of a likely one.
fn project() -> (Repo, String, String) {
    let repo = shop::with(&["cart", "note", "bill"]);
    let sure = fix(&repo, "cart", "Fix XSS in the cart");
    let likely = fix(&repo, "note", "Harden notes against unsafe markup");
    fix(&repo, "bill", "Add a footer to the bill");
    (repo, sure, likely)
}

#[test]
fn each_find_says_how_sure_it_is_and_why() {
    let (repo, sure, likely) = project();
    let answer = audit(&repo, "--list");
    assert_eq!(commits(&answer), [&sure, &likely]);
    assert_eq!([&entry(&answer, &sure)["confidence"], &entry(&answer, &likely)["confidence"]], ["sure", "likely"]);
    repo.run("tracer-guard audit --list")
        .ok()
        .says("1 sure, 1 likely")
        .says("likely: it says `harden`")
        .says("a check that refuses");
}

#[test]
fn unattended_adopt_takes_the_sure_ones_and_says_how_to_take_the_others() {
    let (repo, _, likely) = project();
    let next = format!("tracer-guard adopt {}", &likely[..12]);
    repo.run("tracer-guard adopt").ok().says("1 note written").says("1 commit may be").says(&next);
    assert_eq!(repo.run("tracer-guard adopt --format json").json()["likely"][0]["commit"], json!(likely));
    repo.run(&next).ok().says("1 note written");
    repo.run("tracer-guard adopt").ok().says("2 of the 2 fixes had one already").lacks("may be");
}

#[test]
fn a_person_picks_among_the_likely_ones() {
    for (typed, written) in [("\n", "1 note written"), ("7\n1\n", "2 notes written")] {
        project().0.at_terminal("tracer-guard adopt", typed).ok().says("Which should get a note?").says(written);
    }
}

#[test]
fn a_reviewer_judges_the_likely_ones() {
    for (verdict, written) in [(false, "1 note written"), (true, "2 notes written")] {
        let (repo, ..) = project();
        let script = format!(
            "if grep -q is_security_fix; then echo '{}'; else echo '{}'; fi",
            json!({"is_security_fix": verdict}),
            json!({"invariant": "No markup.", "reason": "It would run."})
        );
        repo.write("../reviewer.sh", script);
        repo.run("tracer-guard adopt --reviewer 'sh \"$WORLD/reviewer.sh\"'").ok().says(written).lacks("may be");
    }
}
