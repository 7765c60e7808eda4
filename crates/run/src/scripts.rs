//! The scripts that a preset's command finds in `$TRACER_GUARD_SCRIPTS`, for what a runner cannot do by itself.
//!
//! Committed notes name them, so their names and arguments must stay as they are.

use std::path::Path;
use std::process::Command;

use tg_base::{Result, env, files};
use tg_git::Repo;

const SCRIPTS: &[(&str, &str)] = &[
    ("cargo.sh", include_str!("../scripts/cargo.sh")),
    ("cases.py", include_str!("../scripts/cases.py")),
    ("environment.sh", include_str!("../scripts/environment.sh")),
    ("mocha.cjs", include_str!("../scripts/mocha.cjs")),
    ("node.cjs", include_str!("../scripts/node.cjs")),
    ("tape.cjs", include_str!("../scripts/tape.cjs")),
];

/// The path of a script, as a word for `sh`.
pub fn word(name: &str) -> String {
    format!("\"$TRACER_GUARD_SCRIPTS/{name}\"")
}

/// Writes those that the `sh` text of `command` names into `dir`, over whatever an earlier run left, and gives it the
/// variables that they read. It is to run in `tree`.
pub fn offer(command: &mut Command, dir: &Path, repo: &Repo, tree: &Path) -> Result<()> {
    files::remove(dir)?;
    let is_named = |name: &str| command.get_args().any(|text| text.to_string_lossy().contains(name));
    for (name, text) in SCRIPTS.iter().filter(|(name, _)| is_named(name)) {
        files::create_dir(dir)?;
        files::write(&dir.join(name), text.as_bytes())?;
    }
    command.env("TRACER_GUARD_SCRIPTS", dir).env("TRACER_GUARD_TREE", tree).env("TRACER_GUARD_WORK_TREE", &repo.root);
    // A confined command has other folders, but must find the user's Python environment.
    for name in ["HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"] {
        command.envs(env::var(name).map(|folder| (format!("TRACER_GUARD_USER_{name}"), folder)));
    }
    Ok(())
}

/// Lets Python import the scripts in `dir`.
pub fn put_on_python_path(command: &mut Command, dir: &Path) {
    let given = command.get_envs().find(|(name, _)| *name == "PYTHONPATH").and_then(|(_, value)| value);
    let given = given.map(ToOwned::to_owned).or_else(|| env::var("PYTHONPATH"));
    let folders = std::iter::once(dir.to_owned()).chain(given.iter().flat_map(std::env::split_paths));
    command.envs(std::env::join_paths(folders).ok().map(|folders| ("PYTHONPATH", folders)));
}
