//! Where the policy lies in a user's repository.

use crate::path::RepoPath;

pub const NOTES_FILE: &str = "SECURITY_NOTES.md";
pub const LOCK_FILE: &str = "SECURITY_NOTES.lock";
pub const CANARY_DIR: &str = ".tracer-guard/canaries";
pub const MEMORY_DIR: &str = ".tracer-guard/memory";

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
