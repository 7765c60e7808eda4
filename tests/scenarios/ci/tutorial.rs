//! The tutorial is true: its commands run in order, and print what it shows.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde_json::json;

use super::{PROJECT, job, publish_the_action};
use crate::support::Repo;

/// Each command of the page's `console` blocks, with the output below it.
fn steps(page: &str) -> Vec<(String, String)> {
    let events: Vec<Event<'_>> = Parser::new(page).collect();
    let blocks = events.windows(2).filter_map(|pair| match pair {
        [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(kind))), Event::Text(text)] if **kind == *"console" => {
            Some(format!("\n{}", text.trim_end()))
        }
        _ => None,
    });
    let all: String = blocks.collect();
    let step = |text: &str| text.split_once('\n').map_or((text.into(), String::new()), |(a, b)| (a.into(), b.into()));
    all.split("\n$ ").skip(1).map(step).collect()
}

/// `…` stands for any text.
fn fits(shown: &str, printed: &str) -> bool {
    match shown.split_once('…') {
        None => shown == printed,
        Some((start, rest)) => printed
            .strip_prefix(start)
            .is_some_and(|tail| (0..=tail.len()).filter_map(|at| tail.get(at..)).any(|tail| fits(rest, tail))),
    }
}

#[test]
fn the_tutorial_leads_from_a_clone_to_a_job_that_refuses_a_weakening() {
    let mut here = Repo::bare_folder();
    publish_the_action(&here);
    let page = std::fs::read_to_string(format!("{PROJECT}/docs/guides/tutorial.md")).unwrap();
    for (command, shown) in steps(&page.replace("\r\n", "\n")) {
        if let Some(folder) = command.strip_prefix("cd ") {
            here.dir.push(folder);
            continue;
        }
        let outcome = here.run(&format!("exec 2>&1; SOURCE=\"$WORLD/source\"; {command}"));
        outcome.exits(command.ends_with("# exits with 1").into());
        assert!(fits(&shown, outcome.stdout.trim_end()), "the tutorial shows:\n{shown}\n\n{outcome}");
    }
    here.sh("git clone -q --mirror ../shop.git \"$WORLD/hosted\"");
    let hosted = here.sibling("hosted");
    job(&hosted, "github", "harmless", &json!({})).ok().says("reject-unsigned-payment-events: held");
    job(&hosted, "github", "legacy-partner", &json!({})).exits(1).says("reject-unsigned-payment-events: violated");
}

#[test]
fn shown_output_must_match_but_for_its_gaps() {
    assert!(fits("a…c…", "a\nb c"));
    for (shown, printed) in [("", "a"), ("a", "ab"), ("a…c", "acd"), ("a…c", "bac")] {
        assert!(!fits(shown, printed), "{shown}");
    }
}
