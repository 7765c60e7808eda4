use tg_notes::approve::approve;

use super::approve::{Change, print};
use super::output::Format;
use crate::error::{Exit, Result};

/// Ask the approvers for a change to a guard, a pinned note, a test or a setting. Anyone may; their review decides
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: Change,
}

impl Args {
    pub fn run(self, format: Format) -> Result<Exit> {
        let repo = super::work_tree()?;
        print(&repo, &approve(&repo, &self.change.request(), None)?, format)
    }
}
