//! The plain output of Rust's test harness.

use super::{Cases, Status};

pub fn parse(report: &str, cases: &mut Cases) {
    for (name, result) in report.lines().filter_map(|line| line.strip_prefix("test ")?.split_once(" ... ")) {
        let name = name.trim_end_matches(" - should panic");
        match result.trim_end() {
            "ok" => cases.add(name, Status::Passed, ""),
            "FAILED" => cases.add(name, Status::Failed, printed_by(report, name)),
            result if result.starts_with("ignored") => cases.add(name, Status::Skipped, ""),
            _ => {}
        }
    }
    // What a child process prints can land inside a result's line, but not inside the closing lists.
    for (title, status) in [("\nsuccesses:\n", Status::Passed), ("\nfailures:\n", Status::Failed)] {
        for list in report.split(title).skip(1) {
            for name in list.lines().map_while(|line| line.strip_prefix("    ")) {
                cases.add(name, status, if status == Status::Failed { printed_by(report, name) } else { "" });
            }
        }
    }
}

fn printed_by<'a>(report: &'a str, name: &str) -> &'a str {
    let after = report.split_once(&format!("---- {name} stdout ----")).map_or("", |(_, after)| after);
    ["\n---- ", "\nnote: run with", "\nfailures:"]
        .iter()
        .fold(after, |text, end| text.split(end).next().unwrap_or(text))
}
