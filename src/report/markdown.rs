//! Markdown, for a pull request or a job summary.

use tg_base::text::{fence, printable};

use super::{Reader, ReportView, refusal};

/// Other people's text goes in a code block: only there does no link, image, tag or mention work.
pub fn verbatim(text: &str) -> String {
    let text = printable(text);
    let fence = fence(&text);
    format!("{fence}text\n{}\n{fence}\n", text.trim_end())
}

pub fn render(report: &ReportView, reader: &Reader) -> String {
    let mut lines = vec![format!("## tracer-guard: {}\n", report.verdict().name())];
    if report.findings.is_empty() {
        lines.push("No invariant needed to be judged.".into());
    } else {
        lines.push("| Invariant | Verdict | Cause | Proof |\n|---|---|---|---|".into());
    }
    for finding in &report.findings {
        let proof = finding.proof.map_or("", tg_policy::Proof::name);
        lines.push(format!("| `{}` | {} | {} | {proof} |", finding.id, finding.verdict.name(), finding.cause.name()));
    }
    lines.push(String::new());
    for finding in report.refusals() {
        lines.push(format!("### `{}`\n", finding.id));
        lines.push(verbatim(&refusal::details(finding).join("\n")));
        lines.push(format!("What to do:\n\n{}", verbatim(&reader.steps(finding).join("\n"))));
    }
    let warnings = refusal::warnings(report);
    if !warnings.is_empty() {
        lines.push(verbatim(&warnings.join("\n")));
    }
    lines.join("\n")
}
