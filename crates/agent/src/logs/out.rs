//! Where every reader puts what it finds.

use tg_review::TranscriptEntry;

/// Hosts wrap the user's request in one of these.
const REQUEST_TAGS: [&str; 4] = ["user_query", "issue_description", "pr_description", "task"];
/// How the messages start that a host sends in the user's name.
const INJECTED: [&str; 6] = [
    "# AGENTS.md",
    "Caveat: ",
    "[Request interrupted",
    "This session is being continued",
    "This is the Gemini CLI",
    "Warmup",
];

pub struct Out<'a> {
    file: &'a str,
    each: &'a mut dyn FnMut(&TranscriptEntry<'_>),
    /// Where the record in hand starts.
    pub line: usize,
    pub skipped: usize,
    /// The file that an editor tool has open, for edits that name none.
    pub open_file: String,
}

impl<'a> Out<'a> {
    pub fn new(file: &'a str, each: &'a mut dyn FnMut(&TranscriptEntry<'_>)) -> Self {
        Self { file, each, line: 1, skipped: 0, open_file: String::new() }
    }

    pub fn task(&mut self, message: &str) {
        if let Some(request) = request(message) {
            (self.each)(&TranscriptEntry::Task(request));
        }
    }

    pub fn prose(&mut self, text: &str) {
        // Some models write their tool calls, and the bounds of their reasoning, into the text.
        let text = text.split("<function=").next().unwrap_or(text);
        let parts = ["<think>", "</think>", "<thinking>", "</thinking>"]
            .iter()
            .fold(vec![text], |parts, tag| parts.iter().flat_map(|part| part.split(tag)).collect());
        for text in parts.into_iter().filter(|part| !part.trim().is_empty()) {
            (self.each)(&TranscriptEntry::Prose { text, source: &format!("{}:{}", self.file, self.line) });
        }
    }

    pub fn passage(&mut self, text: &str, line: usize) {
        (self.each)(&TranscriptEntry::Passage { text, file: self.file, line });
    }

    pub fn edit(&mut self, path: &str, text: &str) {
        if !path.is_empty() {
            (self.each)(&TranscriptEntry::Edit { path, text, place: (self.file, self.line) });
        }
    }

    pub fn command(&mut self, call: &str, text: &str) {
        (self.each)(&TranscriptEntry::Command { call, text });
    }

    pub fn output(&mut self, call: &str, text: &str, failed: Option<bool>) {
        (self.each)(&TranscriptEntry::Output { call, text, failed, place: (self.file, self.line) });
    }
}

/// A message less what the host put around it.
fn request(message: &str) -> Option<&str> {
    let inside = |tag: &&str| Some(message.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0);
    let mut rest = REQUEST_TAGS.iter().find_map(inside).unwrap_or(message).trim();
    while let Some(after) = after_element(rest) {
        rest = after.trim_start();
    }
    let is_command = rest.strip_prefix('/').is_some_and(|name| name.chars().all(char::is_alphabetic));
    (!rest.is_empty() && !is_command && !INJECTED.iter().any(|start| rest.starts_with(start))).then_some(rest)
}

fn after_element(text: &str) -> Option<&str> {
    let (tag, rest) = text.strip_prefix('<')?.split_once('>')?;
    Some(rest.split_once(&format!("</{tag}>"))?.1)
}
