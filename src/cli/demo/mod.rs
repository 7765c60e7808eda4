mod review;
mod sample;
mod stage;
mod story;

use std::path::PathBuf;

use serde_json::json;
use tg_base::Context;
use tg_base::text::quote;

use self::stage::Stage;
use super::output::Format;
use crate::error::{Error, Exit, Result};

/// Play the whole story in a temporary repository, with real git and the real hooks
#[derive(clap::Args)]
pub struct Args {
    /// Build the repository in this new folder, and leave it there
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Play nothing; write the tutorial's small project to this new folder, as a repository to clone
    #[arg(long, value_name = "DIR", conflicts_with = "keep")]
    sample: Option<PathBuf>,
}

impl Args {
    pub fn run(self, format: Format) -> Result<Exit> {
        for program in ["git", "python3"] {
            if tg_base::env::which(program).is_none() {
                return Err(Error::usage(format!("the demo needs {program}"))
                    .hint(format!("install {program} and put it on PATH")));
            }
        }
        if let Some(dir) = self
            .keep
            .as_ref()
            .or(self.sample.as_ref())
            .filter(|dir| dir.read_dir().map_or(dir.exists(), |mut entries| entries.next().is_some()))
        {
            return Err(Error::usage(format!("{} exists already", dir.display())).hint("name a new or empty folder"));
        }
        let scratch = tempfile::TempDir::with_prefix("tracer-guard-demo-").cannot("create a temporary folder")?;
        let dir = self.keep.unwrap_or_else(|| scratch.path().join("shop"));
        let mut stage = Stage::new(&dir, scratch.path(), format == Format::Text)?;
        if let Some(target) = self.sample {
            sample::publish(&stage, &target)?;
            let name = target.to_string_lossy();
            let next = format!("Wrote the sample project. Next: git clone {} shop", quote(&name));
            format.print(json!({"sample": name}), &[next])?;
            return Ok(Exit::Ok);
        }
        story::write_the_flaw(&mut stage)?;
        review::play(&mut stage)?;
        story::protect(&mut stage)?;
        story::weaken(&mut stage)?;
        story::do_it_properly(&mut stage)?;
        format.print(json!({"steps": stage.steps}), &[])?;
        Ok(Exit::Ok)
    }
}
