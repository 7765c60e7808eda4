//! The globs of a note: as a user typed them, as `protect` fills them in, and after its files have moved.

use std::collections::BTreeSet;
use std::ffi::OsString;

use tg_git::{Oid, Repo};
use tg_policy::{Globs, Note, RepoPath};

use tg_gate::{Error, Result};

/// The globs that a user typed, made relative to the root.
pub fn globs(repo: &Repo, typed: &[OsString]) -> Result<Globs> {
    let mut globs = Vec::new();
    for glob in typed {
        if glob.to_string_lossy().trim().is_empty() {
            return Err(Error::EmptyPath);
        }
        let path = repo.argument_path(glob.as_ref())?;
        let full = path.under(&repo.root);
        globs.push(match full.symlink_metadata() {
            Ok(meta) if meta.is_dir() => format!("./{}/**", path.as_glob()),
            Ok(_) => path.as_glob(),
            Err(_) => path.spelled(str::to_owned),
        });
    }
    Globs::new(globs).map_err(Error::BadGlob)
}

/// A helper beside a protected file can undo the fix as well as an edit to that file. The root is
/// everything, so there only the files of the same kind are watched.
pub(crate) fn folders_of(files: &[RepoPath]) -> Result<Globs> {
    let folders: BTreeSet<RepoPath> = files.iter().map(RepoPath::parent).filter(|dir| !dir.is_root()).collect();
    let outermost = folders.iter().filter(|dir| !dir.ancestors().any(|above| folders.contains(&above)));
    let kinds = files.iter().filter(|path| path.parent().is_root()).filter_map(RepoPath::extension);
    let globs = outermost
        .map(|dir| format!("{}/**", dir.as_glob()))
        .chain(kinds.map(|kind| format!("*.{}", RepoPath::from(kind).as_glob())));
    Ok(Globs::new(globs)?)
}

/// The note, naming its files where they are now.
pub(crate) fn settled(repo: &Repo, tree: Oid, note: &Note) -> Result<Note> {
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
    let beside = folders_of(&unwatched)?;
    let watch = Globs::new(present(&note.watch)?.into_iter().chain(beside.texts().map(str::to_owned)))?;
    Ok(Note { protects, watch, ..note.clone() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_outermost_folders_are_watched_and_in_the_root_the_same_kind() {
        let watched = folders_of(&["a/b/x.py", "a/y.py", "[c]/z", "main.go", "Makefile"].map(RepoPath::from)).unwrap();
        assert_eq!(watched.texts().collect::<Vec<_>>(), ["*.go", "[[]c[]]/**", "a/**"]);
    }
}
