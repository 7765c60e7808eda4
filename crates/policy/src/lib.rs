//! Notes, the lock, pins and approvals: what they hold, and how their text is read and changed.
//!
//! Pure: nothing here reads or writes a file, or starts a process.

pub mod approval;
mod case;
pub mod conflict;
pub mod edit;
mod error;
mod followed;
mod function;
#[cfg(test)]
mod fuzz;
mod globs;
pub mod harness;
mod hash;
mod layout;
pub mod line_endings;
mod lock;
mod manifest;
mod note;
pub mod outputs;
mod path;
#[cfg(test)]
mod samples;
mod sections;
mod settings;
mod slots;
mod source;
mod subject;
#[cfg(test)]
mod tests;

pub use self::case::CaseName;
pub use self::error::{BadValue, Error, Mistake};
pub use self::followed::Followed;
pub use self::function::{FunctionName, Sink};
pub use self::globs::{Globs, Pattern, check_glob_size};
pub use self::hash::{hash_of, sha256};
pub use self::layout::{
    CANARY_DIR, KEPT_DIR, LOCK_FILE, MEMORY_DIR, NOTES_FILE, canary_dir, canary_path, guard_path, is_policy_file,
    is_stored_for, kept_path, stored_dirs, undo_path,
};
pub use self::lock::{Lock, Pins, Proof, SettingsPin, Undo};
pub use self::manifest::Manifest;
pub use self::note::{Note, cwe_id};
pub use self::outputs::is_expected_output;
pub use self::path::RepoPath;
pub use self::settings::{Mode, Settings, is_variable_name, login, owner_key};
pub use self::source::check_size;
pub use self::subject::{Subject, validate_id};
