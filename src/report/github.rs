//! The log of a step in GitHub Actions, with an annotation for each refusal and warning.

use tg_base::text::printable;
use tg_policy::sha256;

use super::places::Places;
use super::{FindingView, Reader, refusal};

fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

pub fn render(places: &Places<'_>, reader: &Reader) -> String {
    let report = places.report;
    let annotation = |finding: &FindingView, level: &str, text: &str| {
        let ((file, line), title) = (places.of(finding), format!("tracer-guard: {}", finding.id));
        format!("::{level} file={},line={line},title={}::{}\n", property(&file.lossy()), property(&title), data(text))
    };
    let text = printable(&refusal::checked(report, reader).join("\n"));
    // A test's output must not be read as commands. No text can hold its own hash.
    let end = sha256(&text);
    let mut parts = vec![format!("::stop-commands::{end}\n{text}\n::{end}::\n")];
    for finding in &report.findings {
        if !finding.is_held() {
            let text = [refusal::details(finding), reader.steps(finding)].concat().join("\n");
            parts.push(annotation(finding, if report.stops { "error" } else { "warning" }, &text));
        }
        parts.extend(finding.warnings.iter().map(|warning| annotation(finding, "warning", warning)));
    }
    parts.concat()
}
