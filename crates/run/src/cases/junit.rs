//! JUnit XML.

use junit_parser::{TestStatus, TestSuite};
use quick_xml::Reader;
use quick_xml::events::Event;

use super::{Collector, Status};

/// The parser recurses once per level of nested suites.
const MAX_DEPTH: usize = 64;
/// The parser holds every element, each in far more room than its text.
const MAX_ELEMENTS: usize = 200_000;

pub fn parse(report: &str, cases: &mut Collector) -> Result<(), String> {
    // `node --test` puts cases straight under <testsuites>, where the parser looks for none.
    let report = report.replace("</testsuites>", "</testsuite>").replace("<testsuites", "<testsuite");
    check_shape(&report)?;
    let parsed = junit_parser::from_reader(report.as_bytes()).map_err(unreadable)?;
    let by_node = report.contains("<!-- duration_ms ");
    for suite in &parsed.suites {
        add_suite(suite, by_node.then_some(""), cases)?;
    }
    Ok(())
}

fn unreadable(error: impl std::fmt::Display) -> String {
    format!("cannot read the JUnit report: {}", tg_base::text::clip(&error.to_string(), 300))
}

fn check_shape(report: &str) -> Result<(), String> {
    let (mut reader, mut depth, mut elements) = (Reader::from_str(report), 0_usize, 0);
    loop {
        match reader.read_event().map_err(unreadable)? {
            Event::Start(_) => (depth, elements) = (depth + 1, elements + 1),
            Event::Empty(_) => elements += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::Eof => return Ok(()),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(format!("the JUnit report nests elements more than {MAX_DEPTH} deep"));
        }
        if elements > MAX_ELEMENTS {
            return Err(format!("the JUnit report has more than {MAX_ELEMENTS} elements"));
        }
    }
}

/// `titles` are those of the enclosing suites, in a report by node. Its class names say nothing.
fn add_suite(suite: &TestSuite, titles: Option<&str>, cases: &mut Collector) -> Result<(), String> {
    for case in &suite.cases {
        let name = match (titles, case.classname.as_deref()) {
            // Some versions escape a quote twice.
            (Some(titles), _) => format!("{titles}{}", case.original_name).replace("&quot;", "\""),
            (None, None | Some("")) => case.original_name.clone(),
            (None, Some(class)) => format!("{class}::{}", case.original_name),
        };
        let detail = |message: &str, text: &str| if message.is_empty() { text } else { message }.to_owned();
        match &case.status {
            TestStatus::Success => cases.add(&name, Status::Passed, "")?,
            TestStatus::Skipped(_) => cases.add(&name, Status::Skipped, "")?,
            // A file that did not load. The reason is only in the output.
            TestStatus::Failure(failure) if titles.is_some() && failure.message == "test failed" => {
                cases.add(&name, Status::Unloadable, "")?;
            }
            TestStatus::Failure(failure) => {
                cases.add(&name, Status::Failed, &detail(&failure.message, &failure.text))?;
            }
            TestStatus::Error(error) if error.error_type.is_empty() => {
                cases.add(&name, Status::Failed, &detail(&error.message, &error.text))?;
            }
            TestStatus::Error(error) => {
                cases.add(&name, Status::Failed, &format!("{}: {}", error.error_type, error.message))?;
            }
        }
    }
    for nested in &suite.suites {
        let titles = titles.map(|titles| format!("{titles}{} > ", nested.name));
        cases.spend(titles.as_deref().unwrap_or_default())?;
        add_suite(nested, titles.as_deref(), cases)?;
    }
    Ok(())
}
