//! The scripts that a preset's command finds in `$TRACER_GUARD_SCRIPTS`, for what a runner cannot do by itself.
//!
//! Committed notes name them, so their names and arguments must stay as they are.

use std::path::Path;

use tg_base::{Result, files};

pub const VARIABLE: &str = "TRACER_GUARD_SCRIPTS";

const SCRIPTS: &[(&str, &str)] = &[("mocha.cjs", include_str!("../scripts/mocha.cjs"))];

/// The path of a script, as a word for `sh`.
pub fn word(name: &str) -> String {
    format!("\"${VARIABLE}/{name}\"")
}

/// Writes those that `command` names, over whatever an earlier run left.
pub fn lay_out(dir: &Path, command: &str) -> Result<()> {
    files::remove(dir)?;
    for (name, text) in SCRIPTS.iter().filter(|(name, _)| command.contains(name)) {
        files::create_dir(dir)?;
        files::write(&dir.join(name), text.as_bytes())?;
    }
    Ok(())
}
