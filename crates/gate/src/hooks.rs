//! The git hooks at which the gate judges, and when a hook last ran.

use jiff::Timestamp;
use tg_base::files;
use tg_git::Repo;

pub const LOCAL_HOOKS: &[&str] = &["pre-commit", "prepare-commit-msg", "pre-applypatch", "pre-push"];
pub const SERVER_HOOKS: &[&str] = &["pre-receive"];

pub fn is_gate_hook(name: &str) -> bool {
    LOCAL_HOOKS.contains(&name) || SERVER_HOOKS.contains(&name)
}

fn mark(repo: &Repo, name: &str) -> std::path::PathBuf {
    repo.shared_state_dir().join("ran").join(name)
}

/// `name` is a git hook or an agent host. Only the file's time counts, which costs a commit next to nothing.
pub fn note_run(repo: &Repo, name: &str) {
    let path = mark(repo, name);
    if std::fs::write(&path, "\n").is_err() {
        let _ = files::write(&path, b"\n");
    }
}

pub fn last_run(repo: &Repo, name: &str) -> Option<Timestamp> {
    let time = Timestamp::try_from(mark(repo, name).metadata().ok()?.modified().ok()?).ok()?;
    Timestamp::from_second(time.as_second()).ok()
}
