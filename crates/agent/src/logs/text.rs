//! Plain text and Markdown. All of it is the agent's, but for turns labelled as another's.

use std::io::{self, BufRead, Read};

use super::MAX_RECORD;
use super::out::Out;

/// A longer passage is passed on in parts.
const MAX_PASSAGE: usize = 64 << 10;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Speaker {
    #[default]
    Agent,
    User,
    Tool,
}

/// Gathers one speaker's lines.
#[derive(Default)]
pub struct Turn {
    pub speaker: Speaker,
    text: String,
    line: usize,
}

impl Turn {
    pub fn push(&mut self, speaker: Speaker, line: &str, out: &mut Out<'_>) {
        let is_full = self.text.len() > if line.is_empty() { MAX_PASSAGE / 2 } else { MAX_PASSAGE };
        if speaker != self.speaker || is_full {
            self.flush(out);
            self.speaker = speaker;
        }
        if self.text.is_empty() {
            self.line = out.line;
        }
        self.text.push_str(line);
        self.text.push('\n');
    }

    pub fn flush(&mut self, out: &mut Out<'_>) {
        match self.speaker {
            Speaker::Agent => out.passage(&self.text, self.line),
            Speaker::User => out.task(&self.text),
            Speaker::Tool => {}
        }
        self.text.clear();
    }
}

/// Follows code fences, which can outlast a passage.
#[derive(Default)]
pub struct Fence(Option<String>);

impl Fence {
    /// Whether this next line belongs to a code block.
    pub fn holds(&mut self, line: &str) -> bool {
        let line = line.trim();
        let rest = line.trim_start_matches(['`', '~']);
        let mark = &line[..line.len() - rest.len()];
        match &self.0 {
            Some(open) if rest.is_empty() && mark.starts_with(open) => self.0 = None,
            Some(_) => {}
            None if mark.len() >= 3 && !rest.contains('`') => self.0 = Some(mark.to_owned()),
            None => return false,
        }
        true
    }
}

/// Calls `each` with every line, less its ending, with `out.line` set.
pub fn lines(input: &mut dyn BufRead, out: &mut Out<'_>, each: &mut dyn FnMut(&str, &mut Out<'_>)) -> io::Result<()> {
    let mut bytes = Vec::new();
    while Read::take(&mut *input, MAX_RECORD as u64).read_until(b'\n', &mut bytes)? > 0 {
        if bytes.len() == MAX_RECORD && !bytes.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            out.skipped += 1;
            bytes.clear();
        }
        each(String::from_utf8_lossy(&bytes).trim_end_matches(['\r', '\n']), out);
        bytes.clear();
        out.line += 1;
    }
    Ok(())
}

pub fn read(input: &mut dyn BufRead, out: &mut Out<'_>) -> io::Result<()> {
    let (mut turn, mut fence) = (Turn::default(), Fence::default());
    // A command's output follows it up to an empty line, or in a code block or a tool's turn.
    let mut follows_command = false;
    lines(input, out, &mut |line, out| {
        let (is_fenced, labelled) = (fence.holds(line), label(line));
        let (speaker, text) = labelled.filter(|_| !is_fenced).unwrap_or((turn.speaker, line));
        follows_command &= !text.is_empty() && (labelled.is_none() || speaker == Speaker::Tool);
        if let Some(command) = text.trim_start().strip_prefix("$ ").filter(|_| speaker != Speaker::User) {
            turn.flush(out);
            out.command("", command);
            follows_command = true;
        } else if follows_command || is_fenced || speaker == Speaker::Tool {
            out.output("", text, None);
        }
        turn.push(speaker, if is_fenced { "" } else { text }, out);
    })?;
    turn.flush(out);
    Ok(())
}

/// Reads `User: …`, `**User:** …` or `## User`.
fn label(line: &str) -> Option<(Speaker, &str)> {
    let (name, rest) = line.split_once(':').or_else(|| line.starts_with(['#', '*']).then_some((line, "")))?;
    if name.len() > 24 || name.starts_with([' ', '\t']) || name.starts_with("* ") {
        return None;
    }
    let speaker = match name.trim_matches(['#', '*', ' ']).to_ascii_lowercase().as_str() {
        "user" | "human" => Speaker::User,
        "assistant" | "agent" | "ai" | "model" | "claude" | "codex" | "gemini" | "cursor" | "copilot" => Speaker::Agent,
        "tool" | "tool output" | "tool result" => Speaker::Tool,
        _ => return None,
    };
    Some((speaker, rest.trim_start_matches('*').trim_start()))
}
