//! What our own reporters write: a line of JSON for each result, as it comes.

use serde::Deserialize;

use super::{Collector, Status};

#[derive(Deserialize)]
struct Line {
    case: String,
    status: Status,
    #[serde(default)]
    detail: String,
}

pub fn parse(report: &str, cases: &mut Collector) -> Result<(), String> {
    let mut lines = report.lines().filter_map(|line| serde_json::from_str::<Line>(line).ok());
    lines.try_for_each(|line| cases.add(&line.case, line.status, &line.detail))
}
