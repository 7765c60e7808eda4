use std::path::PathBuf;

use serde_json::json;
use tg_gate::notes::covering;

use super::output::Format;
use crate::error::{Exit, Result};
use crate::report::note;

/// Print the notes that cover these files or folders
#[derive(clap::Args)]
pub struct Args {
    /// [default: all notes]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, format: Format) -> Result<Exit> {
        let repo = super::work_tree()?;
        let paths = self.paths.iter().map(|path| repo.argument_path(path)).collect::<Result<Vec<_>, _>>()?;
        let notes = covering(&repo, &paths)?;
        let mut lines = notes.iter().map(note::lines).collect::<Vec<_>>().join(&String::new());
        if notes.is_empty() {
            lines.push(if paths.is_empty() { "there are no notes" } else { "no note covers these paths" }.into());
        }
        format.print(json!({"invariants": notes}), &lines)?;
        Ok(Exit::Ok)
    }
}
