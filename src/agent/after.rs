//! After a tool: show a note the first time that one of its protected files is read or edited, and self-check an edit.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::event::{Action, Payload, Reply};
use super::guarded::{current_rules, resolve};
use super::session::Session;
use super::shell;
use super::stop::NOTICE;
use crate::error::Result;
use crate::git::Repo;
use crate::policy::RepoPath;
use crate::report::note;
use crate::text::{clip, printable};

/// The notes that the agent has been shown.
pub const SHOWN: &str = "shown";
/// Codex cuts added context at about 2,500 tokens.
const NOTES_AT_ONCE: usize = 3;
const NOTE_CHARS: usize = 2000;

pub fn decide(repo: &Repo, payload: &Payload) -> Result<Reply> {
    let session = Session::new(repo, &payload.session);
    let mut parts = Vec::new();
    if let Some(notice) = session.load::<String>(NOTICE) {
        session.forget(NOTICE)?;
        parts.push(notice);
    }
    let commands = match &payload.action {
        Action::Shell(script, dir) => shell::parse(script, &payload.cwd.join(dir.clone().unwrap_or_default()), repo),
        _ => Vec::new(),
    };
    parts.extend(new_notes(repo, &session, &inside(repo, &touched(payload, &commands)))?);
    #[cfg(feature = "review")]
    parts.extend(super::self_check::after(repo, &session, payload, &commands)?);
    Ok(if parts.is_empty() { Reply::Pass } else { Reply::Context(printable(&parts.join("\n\n"))) })
}

fn touched(payload: &Payload, commands: &[shell::Command]) -> Vec<PathBuf> {
    match &payload.action {
        Action::Read(paths) | Action::Edit(paths) | Action::Delete(paths) => {
            paths.iter().map(|path| payload.cwd.join(path)).collect()
        }
        _ => commands.iter().flat_map(shell::Command::named_paths).filter(|path| path.is_file()).collect(),
    }
}

/// Those of the paths that are in the repository, each once, also through links.
pub fn inside(repo: &Repo, paths: &[PathBuf]) -> Vec<RepoPath> {
    let found = paths.iter().flat_map(|path| resolve(path)).filter_map(|path| repo.relative(&repo.root, &path));
    found.collect::<BTreeSet<_>>().into_iter().collect()
}

fn new_notes(repo: &Repo, session: &Session, paths: &[RepoPath]) -> Result<Vec<String>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let rules = current_rules(repo)?;
    let mut parts = Vec::new();
    for (id, found) in &rules.manifest.notes {
        let Some(path) = paths.iter().find(|path| found.is_protected(path)) else { continue };
        if parts.len() < NOTES_AT_ONCE && session.first_time(SHOWN, id)? {
            let text = note::lines(id, found, &rules.manifest.prose(id)).join("\n");
            parts.push(format!("tracer-guard: {path} upholds a security invariant.\n{}", clip(&text, NOTE_CHARS)));
        }
    }
    if !parts.is_empty() {
        parts.push("You may edit the file, as long as the invariant stays true for every input. Run `tracer-guard check` when you have.".into());
    }
    Ok(parts)
}
