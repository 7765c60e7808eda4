//! At the start of a session: note the state of the work tree, and list the invariants.

use serde::{Deserialize, Serialize};
use tg_gate::{Result, notes};
use tg_git::{Edit, Oid, Repo};

use crate::event::{Payload, Reply};
use crate::message::{Message, Voice};
use crate::session::{SHOWN, Session};

const RECORD: &str = "start.json";

/// Tree ids.
#[derive(Serialize, Deserialize)]
struct Record {
    head: String,
    index: String,
    work: String,
}

/// What the index and the work tree would be if the agent had done nothing.
pub struct Baseline {
    pub index: Oid,
    pub work: Oid,
}

pub fn decide(repo: &Repo, payload: &Payload, voice: Voice) -> Result<Reply> {
    let session = Session::new(repo, &payload.session);
    let _lock = session.lock()?;
    // It fires again on resume, when the work tree holds the agent's own edits.
    if session.load::<Record>(RECORD).is_none() || payload.session.is_empty() {
        let head = repo.tree_of(repo.head())?;
        let index = repo.staged_tree().unwrap_or(head);
        session.store(
            RECORD,
            &Record { head: head.to_string(), index: index.to_string(), work: repo.work_tree()?.to_string() },
        )?;
        session.prune_others();
    }
    if payload.forgot {
        session.forget(SHOWN)?;
    }
    let notes = notes::covering(repo, &[])?;
    Ok(if notes.is_empty() { Reply::Pass } else { Reply::Context(voice(&Message::Invariants(&notes))) })
}

/// The state at the start, except that a file changed by a move of HEAD is as the new HEAD has it.
/// `None` if the start was not seen, or git has pruned its trees.
pub fn baseline(repo: &Repo, session: &Session) -> Result<Option<Baseline>> {
    let Some(record) = session.load::<Record>(RECORD) else { return Ok(None) };
    let [Some(head), Some(index), Some(work)] =
        [repo.find_tree(&record.head)?, repo.find_tree(&record.index)?, repo.find_tree(&record.work)?]
    else {
        return Ok(None);
    };
    let now = repo.tree_of(repo.head())?;
    let moved: Vec<Edit> = repo.diff(head, now)?.into_iter().map(|change| (change.path, change.new)).collect();
    let follow = |tree| if tree == head { Ok(now) } else { repo.edit_tree(tree, &moved) };
    Ok(Some(Baseline { index: follow(index)?, work: follow(work)? }))
}
