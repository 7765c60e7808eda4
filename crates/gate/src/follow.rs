//! Follows the protected files of a note from history through renames. The note and its pins stay as they are.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use tg_git::{Oid, Repo};
use tg_policy::{Followed, Globs, Note, Pins, RepoPath, is_expected_output};

use crate::error::Result;
use crate::rules::Rules;
use crate::state;

impl Rules {
    /// Finds the files in `tree`, which grew from `commit`. While none has moved, this starts no process.
    pub(crate) fn follow(&mut self, repo: &Repo, commit: Option<Oid>, tree: Oid) -> Result<()> {
        let uncommitted = OnceCell::new();
        for (id, note) in &mut self.manifest.notes {
            let Some(pins) = self.lock.invariants.get(id).filter(|pins| pins.is_from_history()) else { continue };
            let mut followed = Followed { live: state::live_files(repo, pins), ..Followed::default() };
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

/// The note, naming its files where they are now.
pub fn settled(repo: &Repo, tree: Oid, note: &Note) -> Result<Note> {
    let moves = &note.followed.moves;
    if moves.is_empty() {
        return Ok(note.clone());
    }
    let present = |globs: &Globs| -> Result<Vec<String>> {
        let files = repo.files_matching(tree, globs)?;
        let matching = globs.patterns().iter().filter(|glob| files.keys().any(|path| glob.matches(path)));
        Ok(matching.map(|glob| glob.text().to_owned()).collect())
    };
    let unnamed: Vec<RepoPath> = moves.values().filter(|now| !note.protects.matches(now)).cloned().collect();
    let protects = Globs::new(present(&note.protects)?.into_iter().chain(unnamed.iter().map(RepoPath::as_glob)))?;
    let unwatched: Vec<RepoPath> = moves.values().filter(|now| !note.watch.matches(now)).cloned().collect();
    let beside = crate::protect::folders_of(&unwatched)?;
    let watch = Globs::new(present(&note.watch)?.into_iter().chain(beside.texts().map(str::to_owned)))?;
    Ok(Note { protects, watch, ..note.clone() })
}
