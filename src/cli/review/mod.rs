mod plan;

use super::output::Format;
use crate::error::{Exit, Result};

/// Check what an agent claimed about its patch against the code, and gate the repair
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    Plan(plan::Args),
}

impl Args {
    pub fn run(self, format: Format) -> Result<Exit> {
        match self.step {
            Step::Plan(args) => args.run(format),
        }
    }
}
