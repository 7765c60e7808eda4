//! After an edit: tells the agent what the self-check finds in the files that it wrote, each thing once.

use std::path::PathBuf;

use super::after::inside;
use super::event::{Action, Payload};
use super::guarded::Touch;
use super::session::Session;
use super::shell::{self, Command, Effect};
use crate::error::Result;
use crate::git::Repo;
use crate::reflect::check;
use crate::reflect::finding::Finding;
use crate::report::reflect;
use crate::text::one_line;

const TOLD: &str = "told";
const FINDINGS_AT_ONCE: usize = 5;

pub fn after(repo: &Repo, session: &Session, payload: &Payload, commands: &[Command]) -> Result<Option<String>> {
    let edited = inside(repo, &written(payload, commands));
    if edited.is_empty() {
        return Ok(None);
    }
    match repo.tree_of(repo.head()).and_then(|base| check::files(repo, base, &edited)) {
        Ok(checked) => tell(session, &checked.findings),
        // Advice that cannot be given must not hide a note, nor be repeated at every edit.
        Err(error) => {
            let text = format!("tracer-guard: the self-check did not run: {}", one_line(&error.message));
            Ok(session.first_time(TOLD, &text)?.then_some(text))
        }
    }
}

fn written(payload: &Payload, commands: &[Command]) -> Vec<PathBuf> {
    if let Action::Edit(paths) = &payload.action {
        return paths.iter().map(|path| payload.cwd.join(path)).collect();
    }
    let path = |effect| if let Effect::Touch(path, Touch::Write) = effect { Some(path) } else { None };
    commands.iter().flat_map(shell::effects).filter_map(path).collect()
}

fn tell(session: &Session, findings: &[Finding]) -> Result<Option<String>> {
    let mut lines = Vec::new();
    for finding in findings {
        // Not by its line, which moves with each edit above it.
        let key = format!("{} {} {} {}", finding.path, finding.symbol, finding.rule, finding.message);
        if lines.len() < FINDINGS_AT_ONCE && session.first_time(TOLD, &key)? {
            lines.push(format!("- {}", reflect::line(finding)));
        }
    }
    let heading = "tracer-guard: the self-check rates this change UNSAFE:";
    Ok((!lines.is_empty()).then(|| format!("{heading}\n{}\n{}", lines.join("\n"), reflect::advice())))
}
