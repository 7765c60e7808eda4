//! When the outcomes of one input show that a change has reopened a flaw.

use std::fmt;

use tg_base::text::clip;
use tg_lang::Value;
use tg_run::{Case, Status};

const MAX_INPUT_CHARS: usize = 300;
const MAX_OLD_CHARS: usize = 60;

/// A case, with an input in place of one of its own values.
#[derive(Clone, Debug)]
pub struct Witness {
    pub case: String,
    pub old: Value,
    pub input: Value,
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [old, input] = [&self.old, &self.input].map(|value| match value {
            Value::Text(text) => format!("{text:?}"),
            Value::Number(number) => number.to_string(),
        });
        let (case, old, input) = (&self.case, clip(&old, MAX_OLD_CHARS), clip(&input, MAX_INPUT_CHARS));
        write!(f, "the input {input} gets through as it did before the fix; it was tried in place of {old} in {case}")
    }
}

/// The first line of a failure, less the addresses and line numbers that differ from run to run.
fn gist(case: &Case) -> String {
    let said = case.detail.lines().next().unwrap_or_default();
    let mut gist = said.to_owned();
    for lead in ["0x", ".rs:", ".go:", "' ("] {
        let mut pieces = gist.split(lead);
        let first = pieces.next().unwrap_or_default().to_owned();
        gist = pieces
            .fold(first, |all, it| all + lead + it.trim_start_matches(|c: char| c.is_ascii_hexdigit() || c == ':'));
    }
    gist
}

pub fn ends_alike(one: &Case, other: &Case) -> bool {
    one.status == other.status && gist(one) == gist(other)
}

/// The outcomes are those on the base, on the base with the fix undone, and on the candidate. The last two fail alike.
/// The base passes, or fails otherwise, as a case does that expects the cleaned form of its own input.
pub fn shows_a_witness(outcomes: [Option<&Case>; 3]) -> bool {
    let [Some(base), Some(undone), Some(candidate)] = outcomes else { return false };
    candidate.status == Status::Failed
        && ends_alike(undone, candidate)
        && matches!(base.status, Status::Passed | Status::Failed)
        && !ends_alike(base, candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_candidate_must_fail_as_the_undo_does_and_the_base_must_not() {
        let case = |said: &str| {
            let status = match said {
                "" => Status::Passed,
                "skip" => Status::Skipped,
                _ => Status::Failed,
            };
            Case { status, detail: said.into(), passes: 0 }
        };
        for (outcomes, expected) in [
            (["", "got <a>", "got <a>"], true),
            (["got &lt;a", "got <a>", "got <a>"], true),
            (["", "got <File at 0x7f01>", "got <File at 0x7e9c>"], true),
            (["got <File at 0x1>", "got <File at 0x2>", "got <File at 0x3>"], false),
            (["", "got <a>", "another error"], false),
            (["", "", "got <a>"], false),
            (["skip", "got <a>", "got <a>"], false),
            (["got <a>", "", ""], false),
        ] {
            assert_eq!(shows_a_witness(outcomes.map(case).each_ref().map(Some)), expected, "{outcomes:?}");
        }
    }
}
