//! Flaws and their fixes in many styles. They are model-written, and in `pairs.txt`.

use super::*;

#[test]
fn undoing_each_fix_is_unsafe_and_making_it_is_safe() {
    let read = |pair: &'static str| {
        let (head, example) = pair.split_once('\n').unwrap();
        let (cwe, extension) = head.split_once(' ').unwrap();
        (cwe, change(&format!("app.{extension}"), example))
    };
    let pairs: Vec<_> = include_str!("pairs.txt")["=== ".len()..].split("\n=== ").map(read).collect();
    let fixes = || pairs.iter().map(|(_, fix)| fix.clone());
    let found = findings_of_each(fixes()).into_iter().zip(findings_of_each(fixes().map(undone)));
    let mut wrong = Vec::new();
    for ((cwe, fix), (made, undone)) in pairs.iter().zip(found) {
        // CWE-20 is for a check whose purpose cannot be told.
        if !made.is_empty() || !undone.iter().any(|finding| finding["cwe"] == *cwe || finding["cwe"] == "CWE-20") {
            wrong.push(format!("{}made: {made:?}\nundone: {undone:?}", fix.1));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
