//! Cuts JSON into records without holding more than one: JSON lines, an array, or a document's list.
//!
//! A parser cannot do this alone, for it cannot go on after a torn record or refuse a large string unread.

use std::io::{self, BufRead};

use bstr::ByteSlice;
use serde_json::Value;

use super::MAX_RECORD;

/// The keys under which a document lists its records.
const LISTS: [&[u8]; 5] = [b"\"log\"", b"\"messages\"", b"\"trajectory\"", b"\"history\"", b"\"events\""];
/// Parsed, a value takes far more room than its text. A record with more is skipped.
const MAX_VALUES: usize = 100_000;

pub struct Record {
    /// None if it is torn, malformed or too large.
    pub value: Option<Value>,
    pub line: usize,
    /// It is what remains of a document once its records are taken out.
    pub is_envelope: bool,
}

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    values: usize,
    line: usize,
    too_large: bool,
}

impl Buffer {
    fn push(&mut self, bytes: &[u8]) {
        if self.bytes.len() + bytes.len() > MAX_RECORD || self.values > MAX_VALUES {
            // What follows is still kept, so that a list's key is seen.
            self.bytes.clear();
            self.values = 0;
            self.too_large = true;
        }
        self.bytes.extend_from_slice(bytes);
    }

    fn take(&mut self, is_envelope: bool) -> Record {
        let Self { bytes, line, too_large, .. } = std::mem::take(self);
        let value = if too_large { None } else { serde_json::from_str(&String::from_utf8_lossy(&bytes)).ok() };
        Record { value, line, is_envelope }
    }

    fn ends_with_list_key(&self) -> bool {
        self.bytes.strip_suffix(b":").is_some_and(|before| LISTS.iter().any(|key| before.ends_with(key)))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Structure,
    String,
    Escape,
    /// In a line that is not JSON.
    Junk,
}

struct Splitter<'a> {
    each: &'a mut dyn FnMut(Record),
    state: State,
    line: usize,
    depth: usize,
    /// The depth of the open list of records.
    list: Option<usize>,
    had_list: bool,
    /// A whole value stood on one line, so a line's end also ends a record.
    by_lines: bool,
    top: Buffer,
    item: Buffer,
}

pub fn split(input: &mut dyn BufRead, each: &mut dyn FnMut(Record)) -> io::Result<()> {
    let (top, item) = Default::default();
    let state = State::Structure;
    let mut splitter =
        Splitter { each, state, line: 1, depth: 0, list: None, had_list: false, by_lines: false, top, item };
    loop {
        let chunk = input.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            splitter.tear();
            return Ok(());
        }
        splitter.feed(chunk);
        input.consume(length);
    }
}

impl Splitter<'_> {
    fn buffer(&mut self) -> &mut Buffer {
        if self.list.is_some() { &mut self.item } else { &mut self.top }
    }

    fn feed(&mut self, mut rest: &[u8]) {
        while !rest.is_empty() {
            if self.state == State::String {
                let (plain, after) = rest.split_at(rest.find_byteset(b"\"\\\n").unwrap_or(rest.len()));
                self.buffer().push(plain);
                rest = after;
            }
            if let Some((&byte, after)) = rest.split_first() {
                self.step(byte);
                rest = after;
            }
        }
    }

    fn step(&mut self, byte: u8) {
        if byte == b'\n' {
            if self.by_lines || self.state != State::Structure {
                self.tear();
            }
            self.line += 1;
            return;
        }
        match self.state {
            State::Junk => {}
            State::Structure if byte.is_ascii_whitespace() => {}
            State::Structure => self.structure(byte),
            State::String | State::Escape => {
                self.buffer().push(&[byte]);
                self.state = match (self.state, byte) {
                    (State::String, b'"') => State::Structure,
                    (State::String, b'\\') => State::Escape,
                    _ => State::String,
                };
            }
        }
    }

    fn structure(&mut self, byte: u8) {
        if self.depth == 0 {
            self.top.line = self.line;
            if !matches!(byte, b'{' | b'[') {
                self.state = State::Junk;
                return;
            }
        }
        let between_items = self.list == Some(self.depth);
        if between_items && matches!(byte, b',' | b']' | b'}') {
            if self.item.line != 0 {
                (self.each)(self.item.take(false));
            }
            if byte == b',' {
                return;
            }
            self.list = None;
        } else if between_items && self.item.line == 0 {
            self.item.line = self.line;
        }
        let opens_list = byte == b'['
            && self.list.is_none()
            && (self.depth == 0 || (self.depth == 1 && self.top.ends_with_list_key()));
        self.buffer().push(&[byte]);
        match byte {
            b'"' => self.state = State::String,
            b',' => self.buffer().values += 1,
            b'{' | b'[' => {
                self.buffer().values += 1;
                self.depth += 1;
            }
            b'}' | b']' => self.depth -= 1,
            _ => {}
        }
        if opens_list {
            (self.list, self.had_list) = (Some(self.depth), true);
        } else if self.depth == 0 {
            self.by_lines |= self.top.line == self.line && !self.had_list;
            (self.each)(self.top.take(std::mem::take(&mut self.had_list)));
        }
    }

    /// Gives up whatever is open.
    fn tear(&mut self) {
        if self.depth > 0 || self.state == State::Junk {
            if self.list == Some(self.depth) && self.item.bytes.ends_with(b"}") {
                (self.each)(self.item.take(false));
            }
            (self.each)(Record { value: None, line: self.line, is_envelope: false });
        }
        (self.top, self.item) = Default::default();
        (self.state, self.depth, self.list, self.had_list) = (State::Structure, 0, None, false);
    }
}
