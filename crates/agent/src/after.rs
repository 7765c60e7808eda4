//! After a tool: show a note the first time that one of its protected files is read or edited, and self-check an edit.

use std::path::PathBuf;

use tg_base::text::printable;
use tg_gate::Result;
use tg_gate::notes::Covering;
use tg_git::Repo;
use tg_policy::RepoPath;

use crate::event::{Payload, Reply};
use crate::guarded::{current_rules, inside};
use crate::message::{Message, Voice};
use crate::session::{NOTICE, SHOWN, Session};
use crate::touched::Touched;
use crate::work_trees;

/// Codex cuts added context at about 2,500 tokens.
const NOTES_AT_ONCE: usize = 3;

pub fn decide(repo: &Repo, payload: &Payload, voice: Voice) -> Result<Reply> {
    let session = Session::new(repo, &payload.session);
    let mut parts = Vec::new();
    if let Some(notice) = session.load::<String>(NOTICE).filter(|_| payload.subagent.is_none()) {
        session.forget(NOTICE)?;
        parts.push(notice);
    }
    let touched = Touched::by(payload, repo);
    work_trees::report(repo, payload, &touched)?;
    let is_file = |path: &PathBuf| touched.commands.is_empty() || path.is_file();
    let paths = inside(repo, &touched.named().into_iter().filter(is_file).collect::<Vec<_>>());
    let notes = new_notes(repo, payload, &session, &paths)?;
    parts.extend((!notes.is_empty()).then(|| voice(&Message::Protected(&notes))));
    parts.extend(crate::self_check::after(repo, &session, &touched, voice)?);
    Ok(if parts.is_empty() { Reply::Pass } else { Reply::Context(printable(&parts.join("\n\n"))) })
}

fn new_notes<'a>(
    repo: &Repo,
    payload: &Payload,
    session: &Session,
    paths: &'a [RepoPath],
) -> Result<Vec<(&'a RepoPath, Covering)>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let rules = current_rules(repo)?;
    let mut notes = Vec::new();
    for (id, note) in &rules.manifest.notes {
        let Some(path) = paths.iter().find(|path| note.is_protected(path)) else { continue };
        if notes.len() < NOTES_AT_ONCE && session.first_time(SHOWN, &payload.for_reader(id))? {
            notes.push((path, Covering { id: id.clone(), note: note.clone(), prose: rules.manifest.prose(id) }));
        }
    }
    Ok(notes)
}
