//! Notes, the lock, pins and approvals. Pure: nothing here reads or writes a file.

pub mod approval;
pub mod conflict;
pub mod edit;
#[cfg(test)]
mod fuzz;
mod globs;
pub mod lock;
pub mod manifest;
mod note;
mod path;
#[cfg(test)]
mod samples;
mod sections;
#[cfg(test)]
mod tests;

use std::fmt::Write;

use sha2::{Digest, Sha256};

#[cfg(feature = "agent")]
pub use self::globs::check_glob_size;
pub use self::globs::{Globs, Pattern};
pub use self::note::{Note, Settings, cwe_id, owner_key, validate_id};
pub use self::path::RepoPath;
use crate::error::{Error, Result};

pub const NOTES_FILE: &str = "SECURITY_NOTES.md";
pub const LOCK_FILE: &str = "SECURITY_NOTES.lock";
pub const CANARY_DIR: &str = ".tracer-guard/canaries";
#[cfg(feature = "agent")]
pub const MEMORY_DIR: &str = ".tracer-guard/memory";
/// The id under which the settings are pinned and approved. No note may take it.
pub const SETTINGS_ID: &str = "settings";
/// The most that the notes or the lock may weigh.
pub const MAX_FILE_BYTES: u64 = 4 << 20;

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// The hash of a value's JSON. Stored locks depend on these bytes, so a field added later must be
/// left out while it has its default.
pub fn hash_of(value: &impl serde::Serialize) -> String {
    sha256(serde_json::to_vec(value).unwrap_or_default())
}

/// The files that hold the policy. No glob takes them in.
pub fn is_policy_file(path: &RepoPath) -> bool {
    path.is(NOTES_FILE) || path.is(LOCK_FILE) || path.is_under(CANARY_DIR.as_bytes())
}

pub fn canary_dir(id: &str) -> RepoPath {
    RepoPath::from(format!("{CANARY_DIR}/{id}").as_str())
}

/// Where the broken version of a protected file is stored.
pub fn canary_path(id: &str, protected: &RepoPath) -> RepoPath {
    canary_dir(id).join(&[protected.as_bytes(), b".broken"].concat())
}

pub fn check_size(file: &str, bytes: u64) -> Result<()> {
    if bytes > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(Error::usage(format!("{file} is larger than the limit of {limit} MiB"))
            .hint("move long text to another file, or protect fewer files per note"));
    }
    Ok(())
}

fn decode<'a>(file: &str, bytes: &'a [u8]) -> Result<&'a str> {
    check_size(file, bytes.len() as u64)?;
    std::str::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'))
        .ok_or_else(|| Error::usage(format!("{file} is not UTF-8 text")).hint("save it with the UTF-8 encoding"))
}

/// A message about a file may quote any of it.
fn short(problem: &str) -> String {
    crate::text::clip(problem, 500).into_owned()
}

/// The 1-based line that holds a byte offset.
fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}
