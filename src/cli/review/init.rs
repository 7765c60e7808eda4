use serde_json::json;
use tg_base::files;
use tg_git::Repo;
use tg_review::GUIDES;

use crate::cli::output::Format;
use crate::error::{Exit, Result};

const TEMPLATES: [&str; 2] =
    [include_str!("../../../templates/THREAT_MODEL.md"), include_str!("../../../templates/PATCHING_GUIDELINES.md")];

/// Write templates for the threat model and the patching guidelines, which every prompt carries
#[derive(clap::Args)]
pub struct Args {}

pub fn run(repo: &Repo, format: Format) -> Result<Exit> {
    let (mut written, mut lines) = (Vec::new(), Vec::new());
    for (name, template) in GUIDES.into_iter().zip(TEMPLATES) {
        if files::stat(&repo.root.join(name))?.is_some() {
            lines.push(format!("{name} exists, and is left alone"));
        } else {
            repo.write_text(&name.into(), template)?;
            lines.push(format!("wrote {name}; fill it in and commit it"));
            written.push(name);
        }
    }
    format.print(json!({"written": written}), &lines)?;
    Ok(Exit::Ok)
}
