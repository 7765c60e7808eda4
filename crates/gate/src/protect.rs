//! Turns a fix and its test into a pinned note.

use std::collections::BTreeSet;
use std::ffi::OsString;

use tg_git::Repo;
use tg_policy::{Globs, Manifest, Note, RepoPath, Subject, edit, is_policy_file, validate_id};
use tg_run::presets;

use crate::draft::Draft;
use crate::error::{Error, Result};
use crate::pinning::Pinned;
use crate::pitfalls;

/// The globs are as typed: relative to the current folder.
#[derive(Debug, Default)]
pub struct NewNote {
    pub id: String,
    pub files: Vec<OsString>,
    pub tests: Vec<OsString>,
    pub watch: Vec<OsString>,
    pub invariant: String,
    pub reason: String,
    pub run: Option<String>,
    pub broken_at: Option<String>,
    pub timeout: Option<u32>,
    pub cwe: Option<String>,
}

pub fn protect(repo: &Repo, request: &NewNote) -> Result<(Note, Pinned)> {
    let id = request.id.as_str();
    validate_id(id).map_err(Error::BadId)?;
    let subject = Subject::Invariant(id.to_owned());
    let (protects, tests) = (globs(repo, &request.files)?, globs(repo, &request.tests)?);
    let mut draft = Draft::open(repo)?;
    if draft.is_committed(&subject) {
        return Err(Error::AlreadyPinned(id.to_owned()));
    }
    draft.require_files(id, "--files", &protects)?;
    draft.require_files(id, "--tests", &tests)?;
    let matching = |globs| -> Result<Vec<RepoPath>> {
        Ok(repo.files_matching(draft.tree, globs)?.into_keys().filter(|path| !is_policy_file(path)).collect())
    };
    let watch =
        if request.watch.is_empty() { folders_of(&matching(&protects)?)? } else { globs(repo, &request.watch)? };
    let run = match &request.run {
        Some(command) => command.clone(),
        None => presets::command(repo, draft.tree, &matching(&tests)?)?,
    };
    for (flag, text) in [("--invariant", &request.invariant), ("--reason", &request.reason), ("--run", &run)] {
        if text.trim().is_empty() {
            return Err(Error::EmptyText(flag));
        }
    }
    let note = Note {
        invariant: request.invariant.clone(),
        reason: request.reason.clone(),
        protects,
        watch,
        tests,
        run,
        inputs: Globs::default(),
        timeout: request.timeout.and_then(std::num::NonZeroU32::new),
        cwe: request.cwe.as_deref().map(tg_policy::cwe_id).transpose()?,
    };
    if let Some(other) = draft.rules.ids().into_iter().find(|other| *other != id && other.eq_ignore_ascii_case(id)) {
        return Err(Error::IdTwin { id: id.to_owned(), other: other.to_owned() });
    }
    draft.rules.manifest = Manifest::parse(edit::with_note(&draft.rules.manifest, id, &note).as_bytes())?;
    let note = draft.rules.note(id).cloned().ok_or(Error::NotesUnclosed)?;

    // An earlier try under this id may have stored other files.
    draft.rules.lock.invariants.remove(id);
    let proofs = draft.pin(&subject, request.broken_at.as_deref())?.into_iter().collect();
    let pitfalls = pitfalls::of(&draft, &subject)?;
    Ok((note, Pinned { proofs, written: draft.save()?, pitfalls, unapproved: Vec::new() }))
}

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
            Ok(meta) if meta.is_dir() => format!("./{}/**", literal(&path)),
            Ok(_) => literal(&path),
            Err(_) => spelled(&path, str::to_owned),
        });
    }
    Globs::new(globs).map_err(Error::BadGlob)
}

/// A glob for exactly this path.
fn literal(path: &RepoPath) -> String {
    spelled(path, |text| globset::escape(text).replace('\\', "\\\\"))
}

/// A byte that is not UTF-8 cannot be written in the notes, so a `?` stands for it.
fn spelled(path: &RepoPath, spell: impl Fn(&str) -> String) -> String {
    path.as_bytes().utf8_chunks().map(|chunk| spell(chunk.valid()) + &"?".repeat(chunk.invalid().len())).collect()
}

/// A helper beside a protected file can undo the fix as well as an edit to that file. The root is
/// everything, so there only the files of the same kind are watched.
fn folders_of(files: &[RepoPath]) -> Result<Globs> {
    let folders: BTreeSet<RepoPath> = files.iter().map(RepoPath::parent).filter(|dir| !dir.is_root()).collect();
    let outermost = folders.iter().filter(|dir| !dir.ancestors().any(|above| folders.contains(&above)));
    let kinds = files.iter().filter(|path| path.parent().is_root()).filter_map(RepoPath::extension);
    let globs = outermost
        .map(|dir| format!("{}/**", literal(dir)))
        .chain(kinds.map(|kind| format!("*.{}", literal(&kind.into()))));
    Ok(Globs::new(globs)?)
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::in_a_repository;

    use super::*;
    use crate::samples::{fix, protected, repo};

    #[test]
    fn the_outermost_folders_are_watched_and_in_the_root_the_same_kind() {
        let watched = folders_of(&["a/b/x.py", "a/y.py", "[c]/z", "main.go", "Makefile"].map(RepoPath::from)).unwrap();
        assert_eq!(watched.texts().collect::<Vec<_>>(), ["*.go", "[[]c[]]/**", "a/**"]);
    }

    #[test]
    fn an_id_is_free_until_it_is_committed_and_has_no_twin() {
        in_a_repository(|| {
            protected(&["a"]);
            let request = fix("b");
            let proofs = |id: &str| {
                let (files, tests, run) = (request.files.clone(), request.tests.clone(), request.run.clone());
                let (invariant, reason) = ("i".into(), "r".into());
                let request = NewNote { id: id.into(), files, tests, run, invariant, reason, ..NewNote::default() };
                protect(&repo(), &request).map(|(_, pinned)| pinned.proofs.len())
            };
            assert!(matches!([proofs("b"), proofs("b")], [Ok(1), Ok(1)]));
            assert!(matches!([proofs("a"), proofs("A")], [Err(Error::AlreadyPinned(_)), Err(Error::IdTwin { .. })]));
        });
    }
}
