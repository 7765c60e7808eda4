//! How far the repository has moved on from a note's pins. The gate makes up for it, until a person renews them.

use tg_base::text::list;
use tg_git::{Oid, Repo};
use tg_policy::wire::GuardState;
use tg_policy::{Note, Pins, Proof, RepoPath};

use crate::error::{Error, Result};
use crate::execute::overlay::TestOverlay;
use crate::inspect::tripwire::Tripwire;
use crate::inspect::{harness, undo};
use crate::state;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Drift {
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
pub fn of(repo: &Repo, id: &str, (note, pins): (&Note, &Pins), tree: Oid) -> Result<Vec<Drift>> {
    if !pins.is_from_history() {
        return Ok(Vec::new());
    }
    let mut drift: Vec<Drift> =
        note.followed.moves.iter().map(|(old, new)| Drift::Moved(old.clone(), new.clone())).collect();
    if let Some(pinned) = pins.undo.as_ref().filter(|_| note.tripwire) {
        match Tripwire::of(repo, id, note, pinned, [tree; 2])?.map(|it| it.state(tree, None)).transpose() {
            Err(Error::Unread(path, _)) => drift.push(Drift::Unread(path)),
            state => drift.extend((state? == Some(GuardState::Changed)).then_some(Drift::Lines)),
        }
        return Ok(drift);
    }
    let live = state::live_files(repo, pins);
    drift.extend((!live.is_empty()).then(|| Drift::JudgedLive(live.into_iter().collect())));
    if let Some(pinned) = &pins.undo
        && (state::proof(repo, pins) == Proof::Stale || !undo::undoings(repo, id, note, pinned, tree)?.applies)
    {
        drift.push(Drift::Undo);
    }
    let overlay = TestOverlay::kept(repo, id, (note, pins), tree)?;
    let harness = harness::pin(&harness::files(repo, overlay.tree, &overlay.note)?);
    drift.extend((pins.harness != Some(harness)).then_some(Drift::Harness));
    Ok(drift)
}
