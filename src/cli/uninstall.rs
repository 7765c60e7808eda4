use serde_json::json;
use tg_git::Repo;
use tg_run::search_path;

use super::output::{self, Format};
use crate::error::{Exit, Result};
use crate::install::{Changes, hooks, instructions};

/// As a person, take out what install put in. The notes, the lock and the rescues stay
#[derive(clap::Args)]
pub struct Args {
    /// Take out only what belongs to these agent hosts
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    agent: Vec<String>,
}

impl Args {
    pub fn run(self, format: Format) -> Result<Exit> {
        let hosts = super::agents::Selection::new(&self.agent)?;
        let repo = Repo::discover()?;
        let mut changes = Changes::default();
        if self.agent.is_empty() {
            hooks::uninstall(&repo, &mut changes)?;
            search_path::forget(&repo)?;
        }
        if !repo.bare {
            hosts.uninstall(&repo, &mut changes)?;
            if self.agent.is_empty() {
                instructions::uninstall(&repo, &mut changes)?;
            }
        }
        let mut lines =
            if changes.done.is_empty() { vec!["nothing was installed".into()] } else { changes.done.clone() };
        lines.extend(output::warnings(&changes.warnings));
        format.print(json!(changes), &lines)?;
        Ok(Exit::Ok)
    }
}
