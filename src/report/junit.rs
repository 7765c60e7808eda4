//! JUnit XML, with one case per invariant.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::refusal;
use crate::error::{Context, Result};
use crate::gate::{Finding, Report};
use crate::text::{one_line, printable};

const NAME: &str = "tracer-guard";

pub fn render(report: &Report) -> Result<String> {
    let mut suite = TestSuite::new(NAME);
    suite.add_test_cases(report.findings.iter().map(case));
    let mut junit = quick_junit::Report::new(NAME);
    junit.add_test_suite(suite);
    junit.to_string().cannot("write the JUnit report")
}

fn case(finding: &Finding) -> TestCase {
    let mut status = TestCaseStatus::success();
    if !finding.is_held() {
        status = TestCaseStatus::non_success(if finding.is_failure() {
            NonSuccessKind::Failure
        } else {
            NonSuccessKind::Error
        });
        status.set_type(finding.verdict.name()).set_message(one_line(&finding.message));
        status.set_description(printable(&refusal::details(finding).join("\n")));
    }
    let mut case = TestCase::new(finding.id.as_str(), status);
    case.set_classname(NAME);
    if !finding.output.is_empty() {
        case.set_system_out(printable(&finding.output));
    }
    if !finding.warnings.is_empty() {
        case.set_system_err(printable(&finding.warnings.join("\n")));
    }
    case
}
