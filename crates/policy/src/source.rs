//! The text of the notes or the lock, before it is parsed.

use crate::error::{Error, Result};

const MAX_MIB: u64 = 4;

pub fn check_size(file: &'static str, bytes: u64) -> Result<()> {
    if bytes > MAX_MIB << 20 { Err(Error::TooLarge { file, limit_mib: MAX_MIB }) } else { Ok(()) }
}

pub fn decode<'a>(file: &'static str, bytes: &'a [u8]) -> Result<&'a str> {
    check_size(file, bytes.len() as u64)?;
    let text = std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or(Error::NotText(file))?;
    first_marker(text).map_or(Ok(text), |line| Err(Error::Conflicted { file, line }))
}

/// The 1-based line that holds a byte offset.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

pub fn is_marker(line: &str, sign: char) -> bool {
    let rest = line.trim_start_matches(sign);
    line.len() - rest.len() >= 7 && (rest.trim().is_empty() || (sign != '=' && rest.starts_with(' ')))
}

/// The line at which the first conflict opens.
pub fn first_marker(text: &str) -> Option<usize> {
    let opens = text.lines().position(|line| is_marker(line, '<'))?;
    text.lines().skip(opens).any(|line| is_marker(line, '>')).then_some(opens + 1)
}
