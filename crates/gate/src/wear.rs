//! How far the repository has moved on from a note's pins. The gate makes up for it, until a person renews them.

use tg_base::text::list;
use tg_git::{Oid, Repo};
use tg_policy::wire::Tension;
use tg_policy::{Note, Pins, Proof, RepoPath};

use crate::bench::Bench;
use crate::error::{Error, Result};
use crate::tripwire::Tripwire;
use crate::{harness, state, undo};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Wear {
    #[error("{0} has moved to {1}")]
    Moved(RepoPath, RepoPath),
    #[error("the kept cases no longer load, so {} judges", list(.0))]
    JudgedLive(Vec<RepoPath>),
    #[error("the undo no longer applies as it is")]
    Undo,
    #[error("the files that steer its runner have changed")]
    Harness,
    #[error("some lines of the fix are gone")]
    Lines,
    #[error("{0} cannot be read")]
    Unread(RepoPath),
}

/// Runs nothing: what only a run can show is as the last one found it.
pub fn of(repo: &Repo, id: &str, (note, pins): (&Note, &Pins), tree: Oid) -> Result<Vec<Wear>> {
    if !pins.is_from_history() {
        return Ok(Vec::new());
    }
    let mut wear: Vec<Wear> =
        note.followed.moves.iter().map(|(old, new)| Wear::Moved(old.clone(), new.clone())).collect();
    if let Some(pinned) = pins.undo.as_ref().filter(|_| note.tripwire) {
        match Tripwire::of(repo, id, note, pinned, [tree; 2])?.map(|it| it.tension(tree, None)).transpose() {
            Err(Error::Unread(path, _)) => wear.push(Wear::Unread(path)),
            tension => wear.extend((tension? == Some(Tension::Gone)).then_some(Wear::Lines)),
        }
        return Ok(wear);
    }
    let live = state::live_files(repo, pins);
    wear.extend((!live.is_empty()).then(|| Wear::JudgedLive(live.into_iter().collect())));
    if let Some(pinned) = &pins.undo
        && (state::proof(repo, pins) == Proof::Stale || !undo::undoings(repo, id, note, pinned, tree)?.applies)
    {
        wear.push(Wear::Undo);
    }
    let bench = Bench::kept(repo, id, (note, pins), tree)?;
    let harness = harness::pin(&harness::files(repo, bench.tree, &bench.note)?);
    wear.extend((pins.harness != Some(harness)).then_some(Wear::Harness));
    Ok(wear)
}
