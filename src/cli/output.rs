//! The one place that prints. A write that fails is an error, so a closed pipe never ends in exit 0.

use std::io::{self, Write};

use serde_json::Value;
use tg_base::Context;
use tg_base::text::{clip, one_line, printable};

use crate::error::{Error, Exit, Result};
use crate::report::json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Junit,
    Markdown,
    Html,
}

impl Format {
    pub fn require_plain(self) -> Result<()> {
        match self {
            Self::Text | Self::Json => Ok(()),
            _ => Err(Error::usage("this command has no such format").hint("use --format text or --format json")),
        }
    }

    /// Prints a result as JSON or as lines of text.
    pub fn print(self, body: Value, lines: &[String]) -> Result<()> {
        if self == Self::Json { document(&json::document(body)) } else { out(lines) }
    }
}

fn write(mut stream: impl Write, text: &str) -> tg_base::Result<()> {
    stream.write_all(text.as_bytes()).and_then(|()| stream.flush()).cannot("write the output")
}

fn joined(lines: &[String]) -> String {
    lines.iter().map(|line| printable(line) + "\n").collect()
}

/// Text in a format that does its own escaping.
pub fn document(text: &str) -> Result<()> {
    Ok(write(io::stdout().lock(), text)?)
}

pub fn out(lines: &[String]) -> Result<()> {
    document(&joined(lines))
}

pub fn err(lines: &[String]) -> tg_base::Result<()> {
    write(io::stderr().lock(), &joined(lines))
}

pub fn prompt(question: &str) -> tg_base::Result<()> {
    write(io::stderr().lock(), question)
}

pub fn warnings(warnings: &[String]) -> impl Iterator<Item = String> {
    warnings.iter().map(|warning| format!("warning: {}", one_line(warning)))
}

/// Reports an error, as far as anyone is still listening.
pub fn fail(error: &Error, format: Format) -> Exit {
    const MESSAGE_CHARS: usize = 2000;
    const OUTPUT_LINES: usize = 12;
    let mut lines = vec![format!("tracer-guard: {}", clip(&one_line(&error.message), MESSAGE_CHARS))];
    lines.extend(error.notes.iter().map(|note| format!("  {}", clip(&one_line(note), MESSAGE_CHARS))));
    lines.extend(error.output.lines().take(OUTPUT_LINES).map(|line| format!("    | {}", clip(line, MESSAGE_CHARS))));
    lines.extend(error.hint.as_deref().map(|hint| format!("  hint: {}", one_line(hint))));
    let _ = err(&lines);
    if format == Format::Json {
        let _ = document(&json::document(json::error(error)));
    }
    error.exit
}
