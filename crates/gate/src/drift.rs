//! How far the repository has moved on from a note's pins. The gate makes up for it, until a person renews them.

use tg_base::text::list;
use tg_git::{Oid, Repo};
use tg_policy::{Proof, RepoPath};
use tg_run::Reuse;

use crate::error::Result;
use crate::execute::overlay::TestOverlay;
use crate::inspect::guards::Guards;
use crate::inspect::rules::Rules;
use crate::inspect::{harness, trees, undo};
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
    #[error("some of its guard cannot be found in {}, so the whole function or file stands for it", list(.0))]
    Guard(Vec<RepoPath>),
}

/// Runs nothing: what only a run can show is as the last one found it.
pub fn of(repo: &Repo, rules: &Rules, id: &str, tree: Oid) -> Result<Vec<Drift>> {
    let Some((note, pins)) = rules.pinned(id) else { return Ok(Vec::new()) };
    let watch =
        Guards::of(repo, rules, repo.head(), tree, Reuse::Cache).watch(id)?.filter(|_| !note.is_judged_by_cases_only());
    let blurred = trees::between(repo, [tree; 2], |change| watch.unwrap_or_default().blurred_in(change.before()))?;
    let mut drift = Vec::from_iter((!blurred.is_empty()).then_some(Drift::Guard(blurred)));
    if !pins.is_from_history() {
        return Ok(drift);
    }
    drift.extend(note.followed.moves.iter().map(|(old, new)| Drift::Moved(old.clone(), new.clone())));
    if note.is_tripwire() {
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
