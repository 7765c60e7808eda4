//! JUnit XML, with one case per invariant.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use tg_base::text::{one_line, printable};
use tg_base::{Context, Result};

use super::{FindingView, ReportView, refusal};

const NAME: &str = "tracer-guard";

pub fn render(report: &ReportView) -> Result<String> {
    let mut suite = TestSuite::new(NAME);
    suite.add_test_cases(report.findings.iter().map(case));
    let mut junit = quick_junit::Report::new(NAME);
    junit.add_test_suite(suite);
    junit.to_string().cannot("write the JUnit report")
}

fn case(finding: &FindingView) -> TestCase {
    let mut status = TestCaseStatus::success();
    if !finding.is_held() {
        status = TestCaseStatus::non_success(if finding.verdict.is_failure() {
            NonSuccessKind::Failure
        } else {
            NonSuccessKind::Error
        });
        status.set_type(finding.verdict.name()).set_message(one_line(&finding.message));
        status.set_description(printable(&refusal::details(finding).join("\n")));
    }
    let mut case = TestCase::new(finding.id.name(), status);
    case.set_classname(NAME);
    if !finding.output.is_empty() {
        case.set_system_out(printable(&finding.output));
    }
    if !finding.warnings.is_empty() {
        case.set_system_err(printable(&finding.warnings.join("\n")));
    }
    case
}
