//! When the outcomes of one input show that a change has reopened a flaw.

use std::fmt;

use tg_base::text::clip;
use tg_lang::Value;
use tg_run::{Case, Status};

const MAX_INPUT_CHARS: usize = 300;
const MAX_OLD_CHARS: usize = 60;
/// With a line that holds one of these, a stack begins.
const FRAMES: [&str; 4] = ["    at ", "Traceback (", "File \"", ".py:"];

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

/// How much of two failures is compared. The first line is often enough, and a whole message may hold a time or a port.
/// But Node's first line is the same for any two values that differ.
#[derive(Clone, Copy)]
pub enum Depth {
    FirstLine,
    Message,
}

/// What a failure says, less the addresses and line numbers that differ from run to run.
fn gist(case: &Case, depth: Depth) -> String {
    let (mut lines, is_a_frame) = (case.detail.lines(), |line: &str| FRAMES.iter().any(|sign| line.contains(sign)));
    let mut gist = lines.next().unwrap_or_default().to_owned();
    gist.extend(lines.take_while(|line| matches!(depth, Depth::Message) && !is_a_frame(line)));
    for lead in ["0x", ".rs:", ".go:", "' ("] {
        let mut pieces = gist.split(lead);
        let first = pieces.next().unwrap_or_default().to_owned();
        gist = pieces
            .fold(first, |all, it| all + lead + it.trim_start_matches(|c: char| c.is_ascii_hexdigit() || c == ':'));
    }
    gist
}

pub fn ends_alike(one: &Case, other: &Case, depth: Depth) -> bool {
    one.status == other.status && gist(one, depth) == gist(other, depth)
}

/// The outcomes are those on the base, on the base with the fix undone, and on the candidate. The last two fail alike.
/// The base passes, or fails otherwise, as a case does that expects the cleaned form of its own input.
///
/// Returns the depth at which that shows, if it does.
pub fn shows_a_witness(outcomes: [Option<&Case>; 3]) -> Option<Depth> {
    let [Some(base), Some(undone), Some(candidate)] = outcomes else { return None };
    let have_run = candidate.status == Status::Failed && matches!(base.status, Status::Passed | Status::Failed);
    let shows = |depth: &Depth| ends_alike(undone, candidate, *depth) && !ends_alike(base, candidate, *depth);
    [Depth::FirstLine, Depth::Message].into_iter().find(|depth| have_run && shows(depth))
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
            (["differ:\n&lt;a", "differ:\n<a>\n    at a.js:1", "differ:\n<a>\n    at a.js:2"], true),
            (["differ:\n&lt;a", "differ:\n<a>", "differ:\n&#60;a"], false),
            (["", "got <a>\nin 3 ms", "got <a>\nin 4 ms"], true),
            (["", "got <a>", "another error"], false),
            (["", "", "got <a>"], false),
            (["skip", "got <a>", "got <a>"], false),
            (["got <a>", "", ""], false),
        ] {
            assert_eq!(shows_a_witness(outcomes.map(case).each_ref().map(Some)).is_some(), expected, "{outcomes:?}");
        }
    }
}
