use serde_json::json;
use tg_gate::hooks::{LOCAL_HOOKS, SERVER_HOOKS};
use tg_git::Repo;
use tg_policy::NOTES_FILE;
use tg_run::search_path;

use super::output::{self, Format};
use crate::error::{Exit, Result};
use crate::install::{Changes, ci, hooks, instructions};

const FIRST_NOTE: &str = if cfg!(feature = "review") {
    "protect the past fixes: tracer-guard adopt; or just one: tracer-guard protect ID --fix COMMIT"
} else {
    "protect a fix: tracer-guard protect ID --files FILE --tests TEST --invariant TEXT --reason TEXT"
};

/// Put the git hooks and the instructions for agents in this repository, or repair them
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("remote").args(["ci", "server"])))]
pub struct Args {
    /// Set up these agent hosts: claude, codex, gemini, cursor, copilot [default: those whose folders exist]
    #[arg(long, value_name = "HOST", value_delimiter = ',', conflicts_with = "server")]
    agent: Vec<String>,
    /// Also write a CI job that runs `verify`
    #[arg(long, value_enum, value_name = "SERVICE")]
    ci: Option<ci::Service>,
    /// Install the pre-receive hook instead, in the repository that people push to
    #[arg(long)]
    server: bool,
    /// Count approvals that no owner signed; for teams whose code owners review the lock
    #[arg(long, requires = "remote")]
    trust_unsigned: bool,
}

impl Args {
    pub fn run(self, format: Format) -> Result<Exit> {
        tg_git::require_version()?;
        let mut changes = Changes::default();
        let hosts = super::agents::Selection::new(&self.agent)?;
        let mut complete = true;
        if self.server {
            hooks::install(&Repo::discover()?, SERVER_HOOKS, self.trust_unsigned, &mut changes)?;
        } else {
            let repo = super::work_tree()?;
            hooks::install(&repo, LOCAL_HOOKS, false, &mut changes)?;
            search_path::remember(&repo)?;
            instructions::install(&repo, &mut changes)?;
            complete = hosts.install(&repo, &mut changes)?;
            if let Some(service) = self.ci {
                ci::install(&repo, service, self.trust_unsigned, &mut changes)?;
            }
            if !repo.root.join(NOTES_FILE).exists() {
                changes.next.push(FIRST_NOTE.into());
            }
        }
        let mut lines = Vec::new();
        for (title, items) in [("Installed:", &changes.done), ("Still to do:", &changes.next)] {
            lines.extend((!items.is_empty()).then(|| title.to_owned()));
            lines.extend(items.iter().map(|item| format!("  {item}")));
        }
        lines.extend(output::warnings(&changes.warnings));
        format.print(json!(changes), &lines)?;
        Ok(if complete { Exit::Ok } else { Exit::Refused })
    }
}
