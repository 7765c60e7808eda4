//! The git hooks at which the gate judges.

pub const LOCAL_HOOKS: &[&str] = &["pre-commit", "prepare-commit-msg", "pre-applypatch", "pre-push"];
pub const SERVER_HOOKS: &[&str] = &["pre-receive"];

pub fn is_gate_hook(name: &str) -> bool {
    LOCAL_HOOKS.contains(&name) || SERVER_HOOKS.contains(&name)
}
