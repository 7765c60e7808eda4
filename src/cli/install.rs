use serde_json::json;

use super::output::{self, Format};
use crate::error::{Exit, Result};
use crate::git::Repo;
use crate::install::hooks::{self, LOCAL_HOOKS, SERVER_HOOKS};
use crate::install::{Changes, ci, instructions};
use crate::policy::NOTES_FILE;

/// Put the git hooks and the instructions for agents in this repository, or repair them
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("remote").args(["ci", "server"])))]
pub struct Args {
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
        let mut changes = Changes::default();
        let mut next = None;
        if self.server {
            hooks::install(&Repo::discover()?, SERVER_HOOKS, self.trust_unsigned, &mut changes)?;
        } else {
            let repo = super::work_tree()?;
            hooks::install(&repo, LOCAL_HOOKS, false, &mut changes)?;
            instructions::install(&repo, &mut changes)?;
            if let Some(service) = self.ci {
                ci::install(&repo, service, self.trust_unsigned, &mut changes)?;
            }
            next = (!repo.root.join(NOTES_FILE).exists()).then(|| {
                "Nothing is protected yet. For a security fix and its test, run:\n  \
                 tracer-guard protect ID --files FILE --tests TEST --invariant TEXT --reason TEXT"
                    .to_owned()
            });
        }
        let done = changes.done.iter().map(|line| format!("  {line}"));
        let lines: Vec<String> = ["Installed:".to_owned()]
            .into_iter()
            .chain(done)
            .chain(output::warnings(&changes.warnings))
            .chain(next)
            .collect();
        format.print(json!(changes), &lines)?;
        Ok(Exit::Ok)
    }
}
