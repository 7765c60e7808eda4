use serde_json::json;

use super::output::{self, Format};
use crate::error::{Exit, Result};
use crate::git::Repo;
use crate::install::{Changes, hooks, instructions};

/// Take out what install put in. The notes, the lock and the rescues stay
#[derive(clap::Args)]
pub struct Args {}

pub fn run(format: Format) -> Result<Exit> {
    let repo = Repo::discover()?;
    let mut changes = Changes::default();
    hooks::uninstall(&repo, &mut changes)?;
    if !repo.bare {
        instructions::uninstall(&repo, &mut changes)?;
    }
    let mut lines = if changes.done.is_empty() { vec!["nothing was installed".into()] } else { changes.done.clone() };
    lines.extend(output::warnings(&changes.warnings));
    format.print(json!(changes), &lines)?;
    Ok(Exit::Ok)
}
