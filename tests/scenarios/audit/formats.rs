//! The audit's reports, and a commit message that tries to be more than text.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::shop::{self, fix, tested_fix};

const SUBJECT: &str = "Fix XSS <script>alert(1)</script> \"x\" | [a](http://b) `c` \u{1b}[31m {0}";

#[test]
fn every_format_has_the_evidence_and_keeps_text_as_text() {
    let repo = shop::with(&["cart", "note"]);
    tested_fix(&repo, "cart", SUBJECT);
    let unguarded = fix(&repo, "note", SUBJECT.replace("Fix", "Mend").as_str());
    let report =
        |format: &str| repo.run(&format!("tracer-guard audit --format {format}")).ok().lacks("\u{1b}").stdout.clone();
    let text = report("text");
    assert!(
        text.contains("caught by tests/test_cart.py::test_refuses")
            && text.contains("2 past security fixes: 1 unguarded, 1 guarded."),
        "{text}"
    );

    let html = report("html");
    assert!(!html.contains("<script") && !html.contains("\"x\"") && html.contains("&lt;script&gt;"), "{html}");
    let card = format!("card-{}", &unguarded[..12]);
    for part in [
        &format!("href=\"#{card}\""),
        &format!("id=\"{card}\""),
        "tests/test_cart.py::test_refuses",
        "-        raise ValueError",
    ] {
        assert!(html.contains(part), "no {part} in {html}");
    }

    let markdown = report("markdown");
    let events: Vec<Event<'_>> = Parser::new_ext(&markdown, Options::ENABLE_TABLES).collect();
    assert!(
        !events.iter().any(|it| matches!(it, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }))),
        "{markdown}"
    );
    let whole =
        events.iter().filter(|it| matches!(it, Event::Code(text) if text.contains("\"x\" | [a](http://b) `c`")));
    assert_eq!(whole.count(), 4, "{markdown}");

    let sarif: serde_json::Value = serde_json::from_str(&report("sarif")).unwrap();
    let [result] = &sarif["runs"][0]["results"].as_array().unwrap()[..] else { panic!("{sarif:#}") };
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(
        [&result["ruleId"], &result["level"], &place["artifactLocation"]["uri"]],
        ["audit/unguarded", "warning", "app/note.py"]
    );
    assert_eq!(place["region"]["startLine"], 3);
    repo.run("tracer-guard audit --format junit").exits(2).says("no JUnit format");
}
