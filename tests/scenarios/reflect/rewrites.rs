//! Small changes that look alike, of which some keep a guard's effect and some lose it. They are in `rewrites.txt`.

use super::*;

#[test]
fn each_rewrite_has_just_the_weakness_that_its_heading_names() {
    let cases = include_str!("rewrites.txt")["=== ".len()..].split("\n=== ");
    let cases: Vec<_> = cases.map(|case| case.split_once(' ').unwrap()).collect();
    let changes = cases.iter().map(|(_, case)| case.split_once('\n').unwrap());
    let found = findings_of_each(changes.map(|(extension, example)| change(&format!("app.{extension}"), example)));
    let mut wrong = Vec::new();
    for ((wanted, case), found) in cases.iter().zip(found) {
        let cwes: Vec<&str> = found.iter().map(|finding| finding["cwe"].as_str().unwrap()).collect();
        if cwes != Vec::from_iter(Some(*wanted).filter(|wanted| *wanted != "SAFE")) {
            wrong.push(format!("{wanted} {case}\n{found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
