//! The reports of a review and of a hunt.

use crate::review::script::Ran;
use crate::text::clip;

const OUTPUT_LINES: usize = 20;
const LINE_CHARS: usize = 300;

/// One run of a script as text: how it ended, and the end of what it printed.
pub fn ran(label: &str, ran: &Ran) -> Vec<String> {
    let ending = match ran.exit {
        Some(code) => format!("exit {code}"),
        None if ran.timed_out => "timed out".into(),
        None => "killed".into(),
    };
    let lines: Vec<&str> = ran.output.lines().collect();
    let shown = lines[lines.len().saturating_sub(OUTPUT_LINES)..]
        .iter()
        .map(|line| format!("    | {}", clip(line, LINE_CHARS)));
    std::iter::once(format!("  {label}: {ending}")).chain(shown).collect()
}
