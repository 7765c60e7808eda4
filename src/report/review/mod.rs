//! The reports of a review and of a hunt. Each is laid out once, as a `Page`, which HTML and Markdown render.

pub mod decisions;
pub mod findings;
pub mod sarif;

use std::borrow::Cow;

use tg_base::text::{clip, one_line};
use tg_review::{Ran, TestClaim};

const OUTPUT_LINES: usize = 20;
const LINE_CHARS: usize = 300;

/// One run of a script as text: how it ended, and the end of what it printed.
pub fn ran(label: &str, ran: &Ran) -> Vec<String> {
    let shown = tail(&ran.output).map(|line| format!("    | {line}"));
    std::iter::once(format!("  {label}: {}", ending(ran))).chain(shown).collect()
}

/// A claim about tests as text, with the lines of the log that it was set against.
pub fn test_claim(claim: &TestClaim) -> Vec<String> {
    let status = format!("{:?}", claim.status).to_lowercase();
    let mut details = vec![format!("said at {}: \"{}\"", claim.source, claim.quote)];
    details.extend(claim.run.iter().map(|run| format!("result at {}: `{}`", run.source, run.command)));
    details.extend(claim.edit.iter().map(|edit| format!("edit at {}: {}", edit.source, edit.path)));
    let heading = format!("\nA claim about tests is {status}: {}", one_line(&claim.reason));
    std::iter::once(heading).chain(details.iter().map(|line| format!("  {}", one_line(line)))).collect()
}

fn ending(ran: &Ran) -> String {
    match ran.exit {
        Some(code) => format!("exit {code}"),
        None if ran.timed_out => "timed out".into(),
        None => "killed".into(),
    }
}

pub fn tail(output: &str) -> impl Iterator<Item = Cow<'_, str>> {
    output.lines().skip(output.lines().count().saturating_sub(OUTPUT_LINES)).map(|line| clip(line, LINE_CHARS))
}
