//! Markdown, for a pull request or a job summary.

use tg_base::text::{clip, fence, printable};

use super::{Reader, ReportView, refusal};

/// GitHub drops a job summary of more than 1 MiB.
const DIFF_CHARS: usize = 200_000;

/// Other people's text goes in a code block: only there does no link, image, tag or mention work.
pub fn verbatim(text: &str) -> String {
    block("text", text)
}

fn block(language: &str, text: &str) -> String {
    let text = printable(text);
    let fence = fence(&text);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

pub fn render(report: &ReportView, reader: &Reader) -> String {
    let mut lines = vec![format!("## tracer-guard: {}\n", report.verdict().name())];
    if !report.stops && !report.refusals().is_empty() {
        lines.push("This is only reported, as the mode is `report`.\n".into());
    }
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
    if let Some(pending) = &report.pending {
        lines.push(format!(
            "### To review\n\nTo accept this, approve the latest commit and quote `{}`.\n",
            pending.code
        ));
        lines.push(verbatim(&refusal::review_summary(pending).join("\n")));
        lines.push(block("diff", &clip(&pending.diff, DIFF_CHARS)));
        let is_cut = pending.diff.chars().count() > DIFF_CHARS;
        lines.extend(is_cut.then(|| "The difference is cut short here. The job's log has all of it.\n".into()));
    }
    let warnings = refusal::warnings(report);
    if !warnings.is_empty() {
        lines.push(verbatim(&warnings.join("\n")));
    }
    lines.join("\n")
}
