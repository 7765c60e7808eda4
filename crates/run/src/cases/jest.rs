//! The output of `jest --json`. Jest has no JUnit reporter of its own.

use serde::Deserialize;

use super::{Collector, Status};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    test_results: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: String,
    #[serde(default)]
    message: String,
    assertion_results: Vec<Assertion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Assertion {
    full_name: String,
    status: String,
    #[serde(default)]
    failure_messages: Vec<String>,
    /// Expected to fail.
    #[serde(default)]
    failing: bool,
}

/// `false` if this is not such a report.
pub fn parse(report: &str, cases: &mut Collector) -> Result<bool, String> {
    let Ok(report) = serde_json::from_str::<Report>(report) else { return Ok(false) };
    for file in report.test_results {
        // No pinned case has this name, so it shows why the file did not load and proves nothing.
        if file.assertion_results.is_empty() && !file.message.is_empty() {
            cases.add(&file.name, Status::Failed, &file.message)?;
        }
        for case in file.assertion_results {
            let status = match case.status.as_str() {
                "passed" if !case.failing => Status::Passed,
                "failed" => Status::Failed,
                _ => Status::Skipped,
            };
            cases.add(&format!("{}::{}", file.name, case.full_name), status, &case.failure_messages.join("\n"))?;
        }
    }
    Ok(true)
}
