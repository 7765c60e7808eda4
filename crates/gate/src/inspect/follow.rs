//! Follows the protected files of a note from history through renames. The note and its pins stay as they are.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use tg_git::{Oid, Repo};
use tg_policy::{Followed, Note, Pins, RepoPath, is_expected_output};

use crate::error::Result;
use crate::inspect::rules::Rules;
use crate::state;

impl Rules {
    /// Finds the files in `tree`, which grew from `commit`. While none has moved, this starts no process.
    pub fn follow(&mut self, repo: &Repo, commit: Option<Oid>, tree: Oid) -> Result<()> {
        let uncommitted = OnceCell::new();
        for (id, note) in &mut self.manifest.notes {
            let Some(pins) = self.lock.invariants.get(id).filter(|pins| pins.is_from_history()) else { continue };
            let mut followed = Followed { live: state::live_files(repo, pins), ..note.followed.at_home() };
            for path in named_files(note, pins).into_iter().filter(|path| !is_expected_output(path)) {
                if repo.entry(tree, &path)?.is_some() {
                    continue;
                }
                let Some(mut now) = commit.map(|commit| committed_place(repo, commit, &path)).transpose()?.flatten()
                else {
                    continue;
                };
                if repo.file(tree, &now)?.is_none() {
                    let renames = uncommitted.get_or_init(|| repo.renames(repo.tree_of(commit)?, tree));
                    let Some(new) = renames.as_ref().map_err(Clone::clone)?.get(&now) else { continue };
                    now.clone_from(new);
                }
                followed.moves.insert(path, now);
            }
            note.followed = followed;
        }
        Ok(())
    }
}

/// The protected files that are known by name, and not only through a wildcard.
fn named_files(note: &Note, pins: &Pins) -> BTreeSet<RepoPath> {
    let plain = note.protects.patterns().iter().filter(|glob| glob.root().is(glob.text()));
    plain.map(|glob| glob.root().clone()).chain(pins.undo.iter().flat_map(|undo| undo.blobs.keys().cloned())).collect()
}

fn committed_place(repo: &Repo, commit: Oid, path: &RepoPath) -> Result<Option<RepoPath>> {
    let tree = repo.tree_of(Some(commit))?;
    if repo.file(tree, path)?.is_some() {
        return Ok(Some(path.clone()));
    }
    // What was found on another branch says nothing of this one.
    if let Some((seen_at, known)) = state::moved_to(repo, path)
        && repo.file(tree, &known)?.is_some()
        && repo.merge_base(seen_at, commit).is_ok_and(|fork| fork == Some(seen_at))
    {
        return Ok(Some(known));
    }
    Ok(repo.follow(commit, path)?.inspect(|now| state::record_move(repo, path, commit, now)))
}
