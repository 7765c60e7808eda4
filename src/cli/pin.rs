use serde_json::json;
use tg_base::text::one_line;
use tg_gate::Rules;
use tg_notes::pin;
use tg_policy::Subject;

use super::output::{self, Format};
use crate::error::{Exit, Result};
use crate::report::{FindingView, pinning, proof};

/// Prove new notes that were typed by hand and record their hashes in the lock; rebuild the lock after a merge conflict
#[derive(clap::Args)]
pub struct Args {
    /// The notes to pin [default: all that need it]
    #[arg(value_name = "ID")]
    ids: Vec<Subject>,
    /// A commit or tree that has the flaw [default: the version before the fix]
    #[arg(long, value_name = "REV")]
    broken_at: Option<String>,
}

impl Args {
    pub fn run(self, format: Format) -> Result<Exit> {
        let repo = super::work_tree()?;
        let mut pinned = pin(&repo, &self.ids, self.broken_at.as_deref())?;
        let warnings = super::remember(&repo, &mut pinned);
        let mut lines: Vec<String> = pinned.proofs.iter().flat_map(proof::lines).collect();
        lines.extend(output::warnings(&warnings));
        if !pinned.written.is_empty() {
            lines.push(format!("Commit what was written:\n  {}", pinning::stage_command(&repo, &pinned.written)));
        }
        let unapproved: Vec<FindingView> = pinned.unapproved.iter().map(Into::into).collect();
        for finding in &unapproved {
            let how = if tg_base::env::person_at_terminal() {
                let unowned = Rules::of_base(&repo, repo.head())?.settings().owners.is_empty();
                let key = if unowned { "" } else { " --key FILE" };
                format!(": `tracer-guard approve {} --reason WHY{key}`", finding.id)
            } else {
                String::new()
            };
            lines.push(format!(
                "{} is not pinned anew: {}. A committed note changes only with a person's approval{how}.",
                finding.id,
                one_line(&finding.message)
            ));
        }
        if lines.is_empty() {
            lines.push("everything is pinned already".into());
        }
        let body = json!({"invariants": pinned.proofs.iter().map(proof::json).collect::<Vec<_>>(), "written": pinned.written, "warnings": warnings, "unapproved": unapproved});
        format.print(body, &lines)?;
        Ok(if pinned.unapproved.is_empty() { Exit::Ok } else { Exit::Refused })
    }
}
