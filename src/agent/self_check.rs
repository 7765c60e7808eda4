//! After an edit: tells the agent what the self-check finds in the files that it wrote, each thing once.

use super::session::Session;
use crate::error::Result;
use crate::git::Repo;
use crate::policy::RepoPath;
use crate::reflect::check;
use crate::report::reflect;

const TOLD: &str = "told";
const FINDINGS_AT_ONCE: usize = 5;

pub fn findings(repo: &Repo, session: &Session, edited: &[RepoPath]) -> Result<Option<String>> {
    if edited.is_empty() {
        return Ok(None);
    }
    let mut lines = Vec::new();
    for finding in check::files(repo, repo.tree_of(repo.head())?, edited)?.findings {
        // Not by its line, which moves with each edit above it.
        let key = format!("{} {} {} {}", finding.path, finding.symbol, finding.rule, finding.message);
        if lines.len() < FINDINGS_AT_ONCE && session.first_time(TOLD, &key)? {
            lines.push(format!("- {}", reflect::line(&finding)));
        }
    }
    let heading = "tracer-guard: the self-check rates this change UNSAFE:";
    let help = "`tracer-guard reflect prompt` shows how such flaws were fixed before.";
    Ok((!lines.is_empty()).then(|| format!("{heading}\n{}\n{help} {}", lines.join("\n"), reflect::advice())))
}
