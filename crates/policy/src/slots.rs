//! Keeps two branches that each add a note from conflicting.
//!
//! git merges two insertions only if a line that neither has changed stands between them. So the notes and the lock have
//! a row of such lines, and each note goes before the one that its id hashes to.

use crate::sha256;

pub const COUNT: u8 = 32;

pub fn of(id: &str) -> u8 {
    u8::from_str_radix(&sha256(id)[..2], 16).unwrap_or_default() % COUNT
}

/// The line of a slot in the notes. Markdown does not show it.
pub fn mark(slot: u8) -> String {
    format!("<!-- slot {slot} -->")
}

pub fn is_mark(line: &str) -> bool {
    let number = line.trim().strip_prefix("<!-- slot ").and_then(|rest| rest.strip_suffix(" -->"));
    number.is_some_and(|number| number.parse::<u8>().is_ok())
}
