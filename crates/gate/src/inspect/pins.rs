//! Finds tampering that needs no test run to see.

use std::collections::HashMap;

use tg_git::{Oid, Repo};
use tg_policy::{Lock, Note, Pattern, Pins, RepoPath, Subject, is_expected_output};

use crate::conclude::fact::{FileDrift, LockFault, PinMismatch, TableChange};
use crate::error::Result;
use crate::inspect::pinned_file::pinned_bytes;
use crate::inspect::rules::{Rules, protected_files, test_files};
use crate::inspect::trust::Consent;

/// Whether the candidate's lock may stand in for the base's, for one table.
pub fn lock_fault(base: &Lock, candidate: &Lock, subject: &Subject, consent: Consent) -> Option<LockFault> {
    let change = || TableChange { subject: subject.clone(), is_removal: !candidate.has(subject) };
    match consent {
        Consent::Missing => Some(LockFault::Unapproved(change())),
        Consent::Untrusted(doubt) => Some(LockFault::Untrusted(change(), doubt)),
        Consent::Unchanged | Consent::New | Consent::Approved | Consent::Proposed => {
            let dropped = base.approvals_beyond(candidate).iter().any(|approval| approval.subject == *subject);
            dropped.then_some(LockFault::ApprovalRemoved)
        }
    }
}

/// Whether a tree's note and files are what its own lock pins.
pub fn mismatch(repo: &Repo, tree: Oid, rules: &Rules, subject: &Subject) -> Result<Option<PinMismatch>> {
    if !rules.values_are_pinned(subject) {
        return Ok(Some(match subject {
            _ if !rules.lock.has(subject) => PinMismatch::NotPinned(subject.clone()),
            Subject::Invariant(id) if rules.note(id).is_none() => PinMismatch::NoteRemoved,
            _ => PinMismatch::Values(subject.clone()),
        }));
    }
    let Subject::Invariant(id) = subject else { return Ok(None) };
    rules.pinned(id).map_or(Ok(None), |(note, pins)| file_mismatch(repo, tree, id, note, pins))
}

/// Each pinned file's path, with its pin.
fn pinned_files<'a>(id: &'a str, pins: &'a Pins) -> impl Iterator<Item = (RepoPath, &'a String)> {
    let tests = pins.tests.iter().map(|(path, pin)| (path.clone(), pin));
    tests.chain(pins.stored(id))
}

fn file_mismatch(repo: &Repo, tree: Oid, id: &str, note: &Note, pins: &Pins) -> Result<Option<PinMismatch>> {
    let mut changed = Vec::new();
    for (path, pin) in pinned_files(id, pins) {
        let how = match repo.file(tree, &path)? {
            Some(entry) if pinned_bytes(repo, &path, entry, pin)?.is_some() => {
                if pin.starts_with(entry.mode.octal()) {
                    continue;
                }
                FileDrift::Mode
            }
            Some(_) => FileDrift::Bytes,
            None => FileDrift::Missing,
        };
        changed.push((path, how));
    }
    if !changed.is_empty() {
        return Ok(Some(PinMismatch::Files(changed)));
    }
    let files: Vec<RepoPath> =
        test_files(repo, tree, note)?.into_keys().filter(|path| !pins.tests.contains_key(path)).collect();
    if !files.is_empty() {
        return Ok(Some(PinMismatch::NewTests { files, globs: note.tests.texts().map(str::to_owned).collect() }));
    }
    Ok(unmatched_glob(repo, tree, note)?.map(|glob| PinMismatch::IdleGlob(glob.to_owned())))
}

/// The first `protects` glob that protects nothing. The files of a tripwire may go.
pub fn unmatched_glob<'a>(repo: &Repo, tree: Oid, note: &'a Note) -> Result<Option<&'a str>> {
    let protected = protected_files(repo, tree, note)?;
    let paths = || protected.keys().chain(note.followed.moves.keys());
    // An older lock may name an expected output beside the code.
    let is_excused = |pattern: &Pattern| is_expected_output(pattern.root()) && paths().next().is_some();
    let idle = note
        .protects
        .patterns()
        .iter()
        .find(|pattern| !paths().any(|path| pattern.matches(path)) && !is_excused(pattern));
    Ok(idle.filter(|_| !note.is_tripwire()).map(Pattern::text))
}

/// Pairs each added file with the files whose names differ from its own only in letter case. On
/// macOS and Windows one of the two overwrites the other.
pub fn case_twins<'a>(
    repo: &Repo,
    tree: Oid,
    added: impl Iterator<Item = &'a RepoPath>,
) -> Result<Vec<(RepoPath, RepoPath)>> {
    /// A folder's entries by folded name: the real name, the id, and whether it is a folder.
    type Folded = HashMap<Vec<u8>, Vec<(Vec<u8>, Oid, bool)>>;
    let mut folded: HashMap<Oid, Folded> = HashMap::new();
    let mut twins = Vec::new();
    for added in added {
        let mut alike = vec![(RepoPath::default(), tree, true)];
        for name in added.components().map(|name| RepoPath::from(name).folded()) {
            let mut next = Vec::new();
            for (dir, id, _) in alike.iter().filter(|(_, _, is_folder)| *is_folder) {
                let names = folded.entry(*id).or_default();
                if names.is_empty() {
                    for (name, entry) in repo.folder(*id)?.iter() {
                        let key = RepoPath::from(name.as_slice()).folded();
                        names.entry(key).or_default().push((name.clone(), entry.id, entry.is_folder()));
                    }
                }
                let found = names.get(&name).into_iter().flatten();
                next.extend(found.map(|(name, id, is_folder)| (dir.join(name), *id, *is_folder)));
            }
            alike = next;
        }
        twins.extend(alike.into_iter().filter(|(path, ..)| path != added).map(|(path, ..)| (added.clone(), path)));
    }
    Ok(twins)
}
