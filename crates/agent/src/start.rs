//! At the start of a session: note the state of the work tree, and list the invariants.

use tg_gate::{Result, notes};
use tg_git::Repo;

use crate::baseline::{Record, Role};
use crate::event::{Payload, Reply};
use crate::message::{Message, Voice};
use crate::session::{SHOWN, Session, subagent_start};
use crate::work_trees;

pub fn decide(repo: &Repo, payload: &Payload, voice: Voice) -> Result<Reply> {
    let session = Session::new(repo, &payload.session);
    let _lock = session.lock()?;
    // It fires again on resume, when the work tree holds the agent's own edits.
    if Record::load(&session).is_none_or(|record| record.role == Role::Away) || payload.session.is_empty() {
        Record::of_now(repo, &session, Role::Home)?.store(&session)?;
        work_trees::note_others(repo, &payload.session);
        session.prune_others();
    }
    if payload.forgot {
        session.forget(SHOWN)?;
    }
    let notes = notes::covering(repo, &[])?;
    if let Some(id) = payload.subagent.as_deref().filter(|_| !notes.is_empty()) {
        session.store(&subagent_start(id), &repo.work_tree()?.to_string())?;
    }
    Ok(if notes.is_empty() { Reply::Pass } else { Reply::Context(voice(&Message::Invariants(&notes))) })
}
