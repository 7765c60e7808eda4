//! After a tool: show a note the first time that one of its protected files is read or edited, and self-check an edit.

use std::path::PathBuf;

use tg_base::text::printable;
use tg_gate::Result;
use tg_gate::notes::Covering;
use tg_git::Repo;
use tg_policy::RepoPath;

use crate::event::{Action, Payload, Reply};
use crate::guarded::{current_rules, inside};
use crate::message::{Message, Voice};
use crate::session::{NOTICE, SHOWN, Session};
use crate::shell;

/// Codex cuts added context at about 2,500 tokens.
const NOTES_AT_ONCE: usize = 3;

pub fn decide(repo: &Repo, payload: &Payload, voice: Voice) -> Result<Reply> {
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
    let paths = inside(repo, &touched(payload, &commands));
    let notes = new_notes(repo, &session, &paths)?;
    parts.extend((!notes.is_empty()).then(|| voice(&Message::Protected(&notes))));
    #[cfg(feature = "review")]
    parts.extend(crate::self_check::after(repo, &session, payload, &commands, voice)?);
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

fn new_notes<'a>(repo: &Repo, session: &Session, paths: &'a [RepoPath]) -> Result<Vec<(&'a RepoPath, Covering)>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let rules = current_rules(repo)?;
    let mut notes = Vec::new();
    for (id, note) in &rules.manifest.notes {
        let Some(path) = paths.iter().find(|path| note.is_protected(path)) else { continue };
        if notes.len() < NOTES_AT_ONCE && session.first_time(SHOWN, id)? {
            notes.push((path, Covering { id: id.clone(), note: note.clone(), prose: rules.manifest.prose(id) }));
        }
    }
    Ok(notes)
}
