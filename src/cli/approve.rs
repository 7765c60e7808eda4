use std::io::{IsTerminal, stdin};
use std::path::PathBuf;

use serde_json::json;
use tg_base::Context;
use tg_base::text::{list, one_line};
use tg_gate::Error;
use tg_gate::approve::{ApprovalRequest, Approver, Proposal, approve, approve_once};
use tg_policy::Subject;

use super::output::{self, Format};
use crate::error::{Exit, Result};
use crate::report::{pinning, proof};

/// As a person, accept a change to a pinned note, test or setting, or retire an invariant
#[derive(clap::Args)]
pub struct Args {
    /// What to approve: invariants, or `settings` [default: all that the work tree changes]
    #[arg(value_name = "ID")]
    ids: Vec<Subject>,
    /// Why; kept in the lock
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: String,
    /// Sign with this SSH key; required where the settings name owners
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Prove the test against this commit or tree, and store its files as the new canary
    #[arg(long, value_name = "REV")]
    broken_at: Option<String>,
    /// For a change that is committed already: approve it from this commit, and not only from HEAD
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Renew every note whose files have moved or whose undo has drifted; its cases stay as they are
    #[arg(long, conflicts_with_all = ["once", "broken_at"])]
    refresh: bool,
    /// Change no pin, but let exactly the staged tree be committed and pushed from this clone
    #[arg(long, conflicts_with_all = ["broken_at", "base"])]
    once: bool,
}

struct Terminal;

impl Approver for Terminal {
    fn require_presence(&self) -> tg_gate::Result<()> {
        if stdin().is_terminal() { Ok(()) } else { Err(Error::NoPerson) }
    }

    fn confirm(&self, proposal: &Proposal, needs_answer: bool) -> tg_gate::Result<()> {
        let mut lines: Vec<String> = proposal.patch.lines().map(|line| format!("  {line}")).collect();
        lines.push(String::new());
        lines.extend(proposal.proofs.iter().flat_map(proof::lines));
        lines.extend(proposal.changes.iter().flat_map(pinning::summary).map(|line| format!("* {}", one_line(&line))));
        output::err(&lines)?;
        if needs_answer {
            output::prompt("Type approve to accept this: ")?;
            let mut answer = String::new();
            stdin().read_line(&mut answer).cannot("read the answer")?;
            if !answer.trim().eq_ignore_ascii_case("approve") {
                return Err(Error::Declined);
            }
        }
        Ok(())
    }
}

impl Args {
    pub fn run(self, format: Format) -> Result<Exit> {
        let repo = super::work_tree()?;
        let request = ApprovalRequest {
            subjects: &self.ids,
            reason: &self.reason,
            key: self.key.as_deref(),
            broken_at: self.broken_at.as_deref(),
            base: self.base.as_deref(),
            refresh: self.refresh,
        };
        if self.once {
            let tree = approve_once(&repo, &request, &Terminal)?;
            let line =
                "The staged tree may now be committed and pushed from this clone. Any further change is judged again."
                    .into();
            format.print(json!({"once": tree.to_string()}), &[line])?;
            return Ok(Exit::Ok);
        }
        let approved = approve(&repo, super::HISTORIAN, &request, &Terminal)?;
        let mut lines = vec![match approved.approvals.as_slice() {
            [] => "Nothing needs approval.".to_owned(),
            approvals => format!("Approved: {}.", list(approvals.iter().map(|approval| &approval.subject))),
        }];
        if !approved.written.is_empty() {
            lines.push(format!(
                "Commit these together with the change:\n  {}",
                pinning::stage_command(&repo, &approved.written)
            ));
        }
        format.print(
            json!({"approvals": approved.approvals, "invariants": approved.proofs.iter().map(proof::json).collect::<Vec<_>>(), "written": approved.written}),
            &lines,
        )?;
        Ok(Exit::Ok)
    }
}
