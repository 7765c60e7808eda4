//! Reads the logs that agents keep, as a stream. The format is recognised from the content.

mod aider;
mod chat;
mod claude;
mod codex;
mod copilot;
#[cfg(test)]
mod fuzz;
mod gemini;
mod latest;
mod opencode;
mod openhands;
mod out;
mod records;
mod swe_agent;
mod text;
mod tools;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use bstr::ByteSlice;
use serde_json::Value;
use tg_review::{LogSummary, TranscriptEntry};

pub use self::latest::latest;
use self::out::Out;

/// How much of a log is looked at to tell JSON from text.
const HEAD: usize = 64 << 10;
/// A larger record, or line of text, is skipped and counted.
const MAX_RECORD: usize = 8 << 20;
/// How gzip, zstd, xz and zip files start.
const COMPRESSED: [&[u8]; 4] = [b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"PK\x03\x04"];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the log {0}: {1}")]
    Unreadable(String, io::Error),
    #[error("the log {0} is compressed")]
    Compressed(String),
    #[error("the log {0} is binary, or not UTF-8")]
    Binary(String),
}

/// Passes on what a record holds. False, with nothing passed on, if it is not of this format.
type Reader = fn(&Value, &mut Out<'_>) -> bool;

/// The looser shapes come last.
const READERS: [(&str, Reader); 9] = [
    ("codex", codex::read),
    ("copilot", copilot::read),
    ("opencode", opencode::read),
    ("openhands", openhands::read),
    ("swe-agent", swe_agent::read),
    ("claude-code", claude::read),
    ("gemini", gemini::read),
    ("cursor", chat::read_cursor),
    ("chat", chat::read),
];

pub fn read(path: &Path, each: &mut dyn FnMut(&TranscriptEntry<'_>)) -> Result<LogSummary, Error> {
    let source = path.display().to_string();
    let unreadable = |cause| Error::Unreadable(source.clone(), cause);
    let mut file = File::open(path).map_err(unreadable)?;
    let mut head = Vec::new();
    file.by_ref().take(HEAD as u64).read_to_end(&mut head).map_err(unreadable)?;
    if COMPRESSED.iter().any(|magic| head.starts_with(magic)) {
        return Err(Error::Compressed(source));
    }
    // A crash can leave zeros at the end of a good log.
    if head.trim_end_with(|c| c == '\0').contains(&0) || head.starts_with(b"\0") {
        return Err(Error::Binary(source));
    }
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head);
    let mut input = BufReader::with_capacity(HEAD, head.chain(file));
    let mut out = Out::new(&source, each);
    let format = if aider::is_history(head) {
        aider::read(&mut input, &mut out).map(|()| "aider")
    } else if is_json(head) {
        read_json(&mut input, &mut out)
    } else {
        text::read(&mut input, &mut out).map(|()| "text")
    };
    let (format, skipped) = (format.map_err(unreadable)?.into(), out.skipped);
    Ok(LogSummary { source, format, skipped })
}

/// JSON from the start, or JSON lines under a title or a torn first line.
fn is_json(head: &[u8]) -> bool {
    let start: Vec<u8> = head.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).take(3).collect();
    let lines = || ByteSlice::lines(head).filter(|line| !line.trim().is_empty());
    let records = lines().filter(|line| line.starts_with(b"{\"")).count();
    let fenced = lines().any(|line| line.starts_with(b"```"));
    start.starts_with(b"{\"") || start == b"[{\"" || start == b"[]" || (!fenced && records * 2 > lines().count())
}

fn read_json(input: &mut dyn BufRead, out: &mut Out<'_>) -> io::Result<&'static str> {
    let mut format = None;
    records::split(input, &mut |record| {
        out.line = record.line;
        let Some(value) = record.value else {
            out.skipped += 1;
            return;
        };
        let known = READERS.iter().find(|(_, read)| read(&value, out)).map(|(name, _)| *name);
        out.skipped += usize::from(known.is_none() && !record.is_envelope);
        if format.is_none_or(|name| name == "chat") {
            format = known.or(format);
        }
    })?;
    Ok(format.unwrap_or("unknown"))
}

/// A string's text; nothing for any other value.
fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a string, or of each of a list of strings and `{text}` blocks.
fn texts(value: &Value) -> impl Iterator<Item = &str> {
    value.as_str().into_iter().chain(items(value).iter().filter_map(|block| block.as_str().or(block["text"].as_str())))
}
