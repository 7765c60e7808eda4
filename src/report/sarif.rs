//! SARIF 2.1.0, for code scanning.

use std::fmt::Write;

use serde_json::{Value, json};
use tg_base::text::printable;
use tg_gate::{Rules, Verdict};
use tg_policy::{NOTES_FILE, RepoPath};

use super::{FindingView, ReportView};

/// One SARIF log with one run of this tool.
pub fn log(rules: &[Value], results: &[Value], finished: bool) -> String {
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "tracer-guard", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": finished}],
            "results": results,
        }],
    });
    format!("{log:#}\n")
}

/// In SARIF's plain text, `[a](b)` is a link and `{0}` a placeholder.
pub fn message(text: &str) -> Value {
    let text = printable(text).replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

pub fn location(path: &RepoPath, line: usize) -> Value {
    let uri = path.as_bytes().iter().fold(String::new(), |mut uri, byte| {
        let plain = byte.is_ascii_alphanumeric() || b"/-._~".contains(byte);
        let _ = if plain { uri.write_char(char::from(*byte)) } else { write!(uri, "%{byte:02X}") };
        uri
    });
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}})
}

pub fn render(report: &ReportView, policy: &Rules) -> String {
    let (mut rules, mut results) = (Vec::new(), Vec::new());
    for finding in &report.findings {
        let cwe = policy
            .note_of(&finding.id)
            .and_then(|note| note.cwe.as_ref())
            .map(|cwe| format!("external/cwe/{}", cwe.to_lowercase()));
        rules.push(json!({
            "id": finding.id,
            "shortDescription": message(finding.invariant.as_deref().unwrap_or(finding.id.name())),
            "fullDescription": message(finding.reason.as_deref().unwrap_or(finding.id.name())),
            "properties": {"tags": std::iter::once("security".to_owned()).chain(cwe).collect::<Vec<_>>()},
        }));
        if !finding.is_held() {
            let text =
                [vec![format!("{}: {}", finding.verdict.name(), finding.message)], finding.failures.clone()].concat();
            results.push(result(finding, policy, "error", &text.join("\n")));
        }
        results.extend(finding.warnings.iter().map(|warning| result(finding, policy, "warning", warning)));
    }
    log(&rules, &results, report.verdict() != Verdict::Inconclusive)
}

fn result(finding: &FindingView, policy: &Rules, level: &str, text: &str) -> Value {
    let at_the_note = location(&NOTES_FILE.into(), policy.manifest.line(&finding.id).unwrap_or(1));
    let place = finding.files.first().filter(|path| !path.is(NOTES_FILE)).map_or(at_the_note, |path| location(path, 1));
    json!({
        "ruleId": finding.id,
        "level": level,
        "message": message(text),
        "locations": [place],
        "properties": {"verdict": finding.verdict, "cause": finding.cause},
    })
}
