//! JUnit XML.

use junit_parser::{TestStatus, TestSuite};

use super::{Cases, Status};

/// The parser recurses once per level of nested suites.
const MAX_DEPTH: usize = 64;

pub fn parse(report: &str, cases: &mut Cases) -> Result<(), String> {
    if depth(report) > MAX_DEPTH {
        return Err(format!("the JUnit report nests suites more than {MAX_DEPTH} deep"));
    }
    // `node --test` puts cases straight under <testsuites>, where the parser looks for none.
    let report = report.replace("</testsuites>", "</testsuite>").replace("<testsuites", "<testsuite");
    let parsed = junit_parser::from_reader(report.as_bytes())
        .map_err(|error| format!("cannot read the JUnit report: {error}"))?;
    let by_node = report.contains("<!-- duration_ms ");
    for suite in &parsed.suites {
        add_suite(suite, by_node.then_some(""), cases);
    }
    Ok(())
}

fn depth(report: &str) -> usize {
    let (mut depth, mut deepest) = (0_usize, 0);
    for tag in report.split('<') {
        if tag.starts_with("/testsuite") {
            depth = depth.saturating_sub(1);
        } else if tag.starts_with("testsuite") && !tag.trim_end().ends_with("/>") {
            depth += 1;
            deepest = deepest.max(depth);
        }
    }
    deepest
}

/// `titles` are those of the enclosing suites, in a report by node. Its class names say nothing.
fn add_suite(suite: &TestSuite, titles: Option<&str>, cases: &mut Cases) {
    for case in &suite.cases {
        let name = match (titles, case.classname.as_deref()) {
            // Some versions escape a quote twice.
            (Some(titles), _) => format!("{titles}{}", case.original_name).replace("&quot;", "\""),
            (None, None | Some("")) => case.original_name.clone(),
            (None, Some(class)) => format!("{class}::{}", case.original_name),
        };
        let detail = |message: &str, text: &str| if message.is_empty() { text } else { message }.to_owned();
        match &case.status {
            TestStatus::Success => cases.add(&name, Status::Passed, ""),
            TestStatus::Skipped(_) => cases.add(&name, Status::Skipped, ""),
            // A file that did not load. The reason is only in the output.
            TestStatus::Failure(failure) if titles.is_some() && failure.message == "test failed" => {
                cases.add(&name, Status::Unloadable, "");
            }
            TestStatus::Failure(failure) => cases.add(&name, Status::Failed, &detail(&failure.message, &failure.text)),
            TestStatus::Error(error) if error.error_type.is_empty() => {
                cases.add(&name, Status::Failed, &detail(&error.message, &error.text));
            }
            TestStatus::Error(error) => {
                cases.add(&name, Status::Failed, &format!("{}: {}", error.error_type, error.message));
            }
        }
    }
    for nested in &suite.suites {
        add_suite(nested, titles.map(|titles| format!("{titles}{} > ", nested.name)).as_deref(), cases);
    }
}
