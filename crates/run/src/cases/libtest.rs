//! The plain output of Rust's test harness.

use std::collections::HashMap;

use super::{Collector, Status};

pub fn parse(report: &str, cases: &mut Collector) -> Result<(), String> {
    let printed = printed(report);
    let printed_by = |name: &str| printed.get(name).copied().unwrap_or_default();
    for (name, result) in report.lines().filter_map(|line| line.strip_prefix("test ")?.split_once(" ... ")) {
        let name = name.trim_end_matches(" - should panic");
        match result.trim_end() {
            "ok" => cases.add(name, Status::Passed, "")?,
            "FAILED" => cases.add(name, Status::Failed, printed_by(name))?,
            result if result.starts_with("ignored") => cases.add(name, Status::Skipped, "")?,
            _ => {}
        }
    }
    // What a child process prints can land inside a result's line, but not inside the closing lists.
    for (title, status) in [("\nsuccesses:\n", Status::Passed), ("\nfailures:\n", Status::Failed)] {
        for list in report.split(title).skip(1) {
            for name in list.lines().map_while(|line| line.strip_prefix("    ")) {
                if cases.cases.0.get(name).is_some_and(|case| case.status == status) {
                    continue;
                }
                cases.add(name, status, if status == Status::Failed { printed_by(name) } else { "" })?;
            }
        }
    }
    Ok(())
}

/// What each case printed, by its name.
fn printed(report: &str) -> HashMap<&str, &str> {
    let mut printed = HashMap::new();
    for (name, after) in report.split("\n---- ").filter_map(|part| part.split_once(" stdout ----")) {
        let ends = ["\nnote: run with", "\nfailures:"];
        printed.entry(name).or_insert(ends.iter().fold(after, |text, end| text.split(end).next().unwrap_or(text)));
    }
    printed
}
