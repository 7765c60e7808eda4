//! Commands with what they printed, less whatever differs between machines and runs.

use std::collections::HashMap;
use std::fmt::Write;

use crate::support::{Outcome, Repo, tiny};

/// Patterns with their replacements.
const UNSTABLE: &[(&str, &str)] = &[
    (r"\b[0-9a-f]{64}\b", "[DIGEST]"),
    (r"\b[0-9a-f]{40}\b", "[ID]"),
    (r"\b[0-9a-f]{16}\b", "[KEY]"),
    (r"\b[0-9a-f]{7,12}\b", "[SHORT-ID]"),
    (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*Z?", "[TIME]"),
    (r"(?m)[ \t]+$", ""),
];
/// What is said of the memory and the agents, which only one transcript is about.
const BEYOND_THE_GATE: &[(&str, &str)] =
    &[(r"(git add .*) \.tracer-guard/memory\S*", "$1"), (r"(?m)^Agents:\n(  .*\n)*", "")];
/// How git's own lines start. They vary with its version.
const GIT_SAYS: &[&str] = &["error: ", "fatal: ", "hint:", "Not committing merge", "Auto-merging ", "To ../", " ! ["];
/// How the lines start that describe a finding, under its heading.
const DETAILS: &[&str] = &["  Invariant: ", "  Reason: ", "  Changed: ", "  Check: ", "    | "];

#[derive(Default)]
#[must_use]
pub struct Transcript {
    text: String,
    beyond_the_gate: bool,
    /// The details that last stood under each heading.
    findings: HashMap<String, String>,
}

impl Transcript {
    pub fn new() -> Self {
        Self::default()
    }

    /// One that keeps what is said of the memory and the agents.
    pub fn whole() -> Self {
        Self { beyond_the_gate: true, ..Self::default() }
    }

    /// Says what the next commands meet.
    pub fn given(&mut self, situation: &str) {
        writeln!(self.text, "### {situation}\n").unwrap();
    }

    /// Runs a command with no terminal, as an agent does.
    pub fn run(&mut self, repo: &Repo, script: &str) {
        self.record(repo, &repo.run(script));
    }

    /// Runs a command as a person at a terminal, who types nothing.
    pub fn person(&mut self, repo: &Repo, script: &str) {
        self.answer(repo, script, "");
    }

    /// As [`Self::person`], typing a line.
    pub fn answer(&mut self, repo: &Repo, script: &str, line: &str) {
        let (typed, note) = match line {
            "" => (String::new(), String::new()),
            _ => (format!("{line}\n"), format!(", typing `{line}`")),
        };
        let outcome = repo.at_terminal(script, &typed);
        // The terminal echoes what is typed ahead.
        let screen = outcome.stdout.replacen(&typed, "", 1);
        let command = format!("{script}  # at a terminal{note}");
        self.entry(repo, &command, outcome.code, &[("terminal", &screen), ("stderr", &outcome.stderr)]);
    }

    pub fn record(&mut self, repo: &Repo, outcome: &Outcome) {
        self.entry(repo, &outcome.command, outcome.code, &[("stdout", &outcome.stdout), ("stderr", &outcome.stderr)]);
    }

    fn entry(&mut self, repo: &Repo, command: &str, code: Option<i32>, streams: &[(&str, &str)]) {
        let is_noise = |line: &str| command.starts_with("git ") && GIT_SAYS.iter().any(|start| line.starts_with(start));
        let command = command.replace(tiny::PROTECT, "tracer-guard protect auth …");
        let mut entry = format!("$ {command}\nexit {}\n", code.expect("a signal ended the command"));
        for (name, text) in streams {
            let lines: Vec<_> = text.lines().filter(|line| !is_noise(line)).collect();
            if !lines.is_empty() {
                writeln!(entry, "--- {name}\n{}", self.abridged(&lines)).unwrap();
            }
        }
        writeln!(self.text, "{}", entry.replace(repo.world.to_str().unwrap(), "[WORLD]")).unwrap();
    }

    /// Leaves out the details of a finding that is repeated word for word.
    fn abridged(&mut self, lines: &[&str]) -> String {
        let is_detail = |line: &str| DETAILS.iter().any(|start| line.starts_with(start));
        let chunks = lines.chunk_by(|_, next| is_detail(next)).map(|chunk| {
            let (heading, whole) = (chunk[0], chunk.join("\n"));
            let is_repeat =
                chunk.len() > 2 && self.findings.insert(heading.into(), whole.clone()).as_ref() == Some(&whole);
            if is_repeat { format!("{heading}\n  [as above]") } else { whole }
        });
        chunks.collect::<Vec<_>>().join("\n")
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn filters(&self) -> Vec<(&'static str, &'static str)> {
        [UNSTABLE, if self.beyond_the_gate { &[] } else { BEYOND_THE_GATE }].concat()
    }
}
