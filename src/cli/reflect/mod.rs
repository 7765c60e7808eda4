mod check;
mod prompt;
mod recall;
mod run;

use tg_reflect::Rating;

use super::output::Format;
use crate::error::{Exit, Result};

/// Check a change for common flaws in milliseconds, and recall how such flaws were fixed
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    Check(check::Args),
    Recall(recall::Args),
    Prompt(prompt::Args),
    Run(run::Args),
}

impl Args {
    pub fn run(self, format: Format) -> Result<Exit> {
        if !matches!((&self.step, format), (Step::Check(_), Format::Sarif)) {
            format.require_plain()?;
        }
        let repo = super::work_tree()?;
        match self.step {
            Step::Check(args) => args.run(&repo, format),
            Step::Recall(args) => args.run(&repo, format),
            Step::Prompt(args) => args.run(&repo, format),
            Step::Run(args) => args.run(&repo, format),
        }
    }
}

fn exit(rating: Rating) -> Exit {
    match rating {
        Rating::Safe => Exit::Ok,
        Rating::Unsafe => Exit::Refused,
        Rating::Inconclusive => Exit::Inconclusive,
    }
}
