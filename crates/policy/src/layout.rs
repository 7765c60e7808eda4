//! Where the policy lies in a user's repository.

use crate::path::RepoPath;

pub const NOTES_FILE: &str = "SECURITY_NOTES.md";
pub const LOCK_FILE: &str = "SECURITY_NOTES.lock";
pub const CANARY_DIR: &str = ".tracer-guard/canaries";
pub const KEPT_DIR: &str = ".tracer-guard/tests";
pub const MEMORY_DIR: &str = ".tracer-guard/memory";

/// The files that hold the policy. No glob takes them in.
pub fn is_policy_file(path: &RepoPath) -> bool {
    path.is(NOTES_FILE) || path.is(LOCK_FILE) || [CANARY_DIR, KEPT_DIR].iter().any(|dir| path.is_under(dir.as_bytes()))
}

pub fn canary_dir(id: &str) -> RepoPath {
    RepoPath::from(format!("{CANARY_DIR}/{id}").as_str())
}

/// Where the broken version of a protected file is stored.
pub fn canary_path(id: &str, protected: &RepoPath) -> RepoPath {
    canary_dir(id).join(&[protected.as_bytes(), b".broken"].concat())
}

/// Where the patch that undoes a fix is stored.
pub fn undo_path(id: &str) -> RepoPath {
    canary_dir(id).join(b"undo.patch")
}

/// Where the statements that a fix wrote are stored.
pub fn guard_path(id: &str) -> RepoPath {
    canary_dir(id).join(b"guard.toml")
}

/// Where the kept copy of a test file is stored. No runner or linter collects this suffix.
pub fn kept_path(id: &str, test: &RepoPath) -> RepoPath {
    let [_, dir] = stored_dirs(id);
    dir.join(&[test.as_bytes(), b".kept"].concat())
}

/// The folders of an invariant's canary and of its kept copies.
pub fn stored_dirs(id: &str) -> [RepoPath; 2] {
    [canary_dir(id), RepoPath::from(format!("{KEPT_DIR}/{id}").as_str())]
}

pub fn is_stored_for(id: &str, path: &RepoPath) -> bool {
    stored_dirs(id).iter().any(|dir| path.is_under(dir.as_bytes()))
}
