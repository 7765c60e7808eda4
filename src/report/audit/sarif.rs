//! SARIF for the fixes that need someone.

use serde_json::{Value, json};

use super::{AuditView, FixView, Status};
use crate::report::sarif::{location, log, message};

const RULES: [(Status, &str, &str); 4] = [
    (Status::Reverted, "error", "The code that a security fix replaced is back"),
    (Status::Unguarded, "warning", "No test notices if this security fix is undone"),
    (Status::Undecided, "note", "It could not be shown whether a test guards this security fix"),
    (Status::Found, "note", "A past security fix"),
];

fn id(status: Status) -> String {
    format!("audit/{}", status.name())
}

/// The first line that the undo changes in a file.
fn line_in(patch: &str, path: &str) -> Option<usize> {
    let mut lines =
        patch.lines().skip_while(|line| line.strip_prefix("--- a/").is_none_or(|rest| rest.trim_end() != path));
    let start: usize = lines.nth(2)?.strip_prefix("@@ -")?.split([',', ' ']).next()?.parse().ok()?;
    Some(start + lines.take_while(|line| line.is_empty() || line.starts_with(' ')).count())
}

fn result(fix: &FixView) -> Option<Value> {
    let (status, level, lead) = RULES.into_iter().find(|(status, ..)| *status == fix.status)?;
    let lines =
        fix.files.iter().map(|path| (fix.undo.as_deref().and_then(|patch| line_in(patch, &path.lossy())), path));
    let place =
        lines.min_by_key(|(line, _)| line.is_none()).map(|(line, path)| location(path, line.unwrap_or(1).max(1)));
    let text = format!("{lead}: {} ({})\n{}", fix.subject, fix.short, fix.why.as_deref().unwrap_or_default());
    Some(json!({
        "ruleId": id(status),
        "level": level,
        "message": message(text.trim_end()),
        "locations": place.as_slice(),
        "partialFingerprints": {"fix/v1": fix.commit},
        "properties": {"commit": fix.commit, "advisories": fix.advisories, "status": fix.status},
    }))
}

pub fn render(audit: &AuditView) -> String {
    let rule = |(status, _, text)| json!({"id": id(status), "shortDescription": message(text), "properties": {"tags": ["security"]}});
    log(&RULES.map(rule), &audit.fixes.iter().filter_map(result).collect::<Vec<_>>(), true)
}
