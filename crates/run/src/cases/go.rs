//! The output of `go test -json`.

use std::collections::HashMap;

use serde::Deserialize;

use super::{Collector, Status};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    #[serde(default)]
    output: String,
}

pub fn parse(report: &str, cases: &mut Collector) -> Result<(), String> {
    let mut printed: HashMap<String, String> = HashMap::new();
    for event in report.lines().filter_map(|line| serde_json::from_str::<Event>(line).ok()) {
        let name = format!("{}::{}", event.package, event.test);
        match event.action.as_str() {
            "output" if !event.output.trim_start().starts_with(['=', '-']) => {
                printed.entry(name).or_default().push_str(&event.output);
            }
            "fail" => cases.add(&name, Status::Failed, printed.get(&name).map_or("", String::as_str))?,
            "pass" => cases.add(&name, Status::Passed, "")?,
            "skip" => cases.add(&name, Status::Skipped, "")?,
            _ => {}
        }
    }
    Ok(())
}
