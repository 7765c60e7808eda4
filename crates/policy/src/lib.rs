//! Notes, the lock, pins and approvals: what they hold, and how their text is read and changed.
//!
//! Pure: nothing here reads or writes a file, or starts a process.

pub mod approval;
pub mod conflict;
pub mod edit;
mod error;
#[cfg(test)]
mod fuzz;
mod globs;
pub mod harness;
mod hash;
pub mod kept;
mod layout;
mod lock;
mod manifest;
mod note;
mod path;
#[cfg(test)]
mod samples;
mod sections;
mod source;
mod subject;
#[cfg(test)]
mod tests;

pub use self::error::{BadValue, Error, Mistake};
pub use self::globs::{Globs, Pattern, check_glob_size};
pub use self::hash::{hash_of, sha256};
pub use self::layout::{CANARY_DIR, LOCK_FILE, MEMORY_DIR, NOTES_FILE, canary_dir, canary_path, is_policy_file};
pub use self::lock::{Lock, Pins, Proof, SettingsPin};
pub use self::manifest::Manifest;
pub use self::note::{Note, Settings, cwe_id, owner_key};
pub use self::path::RepoPath;
pub use self::source::check_size;
pub use self::subject::{Subject, validate_id};
