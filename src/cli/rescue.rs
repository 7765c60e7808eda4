use serde_json::json;
use tg_base::text::list;
use tg_gate::log::{self, LogEntry};
use tg_gate::rescue::{self, Rescue};

use super::output::Format;
use crate::error::{Exit, Result};

/// Get back the work that a restore replaced
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the rescues
    List,
    /// Print one as a patch
    Show {
        #[arg(value_name = "N")]
        number: u32,
    },
    /// Put its files back in the index and the work tree. Edits made since are rescued first
    Apply {
        #[arg(value_name = "N")]
        number: u32,
    },
}

fn headline(rescue: &Rescue) -> String {
    format!("{}  {}  {}: {}", rescue.number, rescue.time, rescue.summary, list(&rescue.files))
}

impl Args {
    pub fn run(self, format: Format) -> Result<Exit> {
        let repo = super::work_tree()?;
        match self.action.unwrap_or(Action::List) {
            Action::List => {
                let rescues = rescue::list(&repo)?;
                let lines = if rescues.is_empty() {
                    vec!["there are no rescues".into()]
                } else {
                    rescues.iter().map(headline).collect::<Vec<_>>()
                };
                format.print(json!({"rescues": rescues}), &lines)?;
            }
            Action::Show { number } => {
                let rescue = Rescue::find(&repo, number)?;
                let (staged, unstaged) = rescue.patches(&repo)?;
                let mut lines = vec![headline(&rescue)];
                for (title, patch) in
                    [("Staged", &staged), ("Not staged", &unstaged)].into_iter().filter(|(_, patch)| !patch.is_empty())
                {
                    lines.push(format!("\n{title}:\n{patch}"));
                }
                format.print(json!({"rescue": rescue, "staged": staged, "unstaged": unstaged}), &lines)?;
            }
            Action::Apply { number } => {
                let applied = Rescue::find(&repo, number)?.apply(&repo)?;
                let mut lines = vec![format!("the files are already as rescue {number} has them")];
                if !applied.files.is_empty() {
                    lines = vec![format!("Brought back from rescue {number}: {}.", list(&applied.files))];
                    log::append(
                        &repo,
                        &LogEntry {
                            rescue: applied.rescue,
                            ..LogEntry::action("rescue", format!("applied rescue {number}"))
                        },
                    );
                }
                lines.extend(
                    applied.rescue.map(|saved| format!("The edits that were there are saved as rescue {saved}.")),
                );
                format.print(json!(applied), &lines)?;
            }
        }
        Ok(Exit::Ok)
    }
}
