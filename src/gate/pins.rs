//! Finds tampering that needs no test run to see.

use std::collections::HashMap;

use super::rules::{Rules, file_pin, test_files};
use super::trust::{Approvals, Consent};
use super::{Cause, Finding};
use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::policy::lock::{Lock, Pins};
use crate::policy::{LOCK_FILE, NOTES_FILE, Note, Pattern, RepoPath, SETTINGS_ID, canary_path};
use crate::text::list;

/// Whether the candidate's lock may stand in for the base's, for one table.
pub fn table_breach(
    approvals: &Approvals<'_>,
    base: &Lock,
    candidate: &Lock,
    id: &str,
    consent: Consent,
) -> Option<Finding> {
    let what = if id == SETTINGS_ID { "the settings' pin" } else { "the note's pins" };
    let done = if candidate.has(id) { "changed" } else { "went" };
    let finding = match consent {
        Consent::Missing => {
            Finding::new(id, Cause::LockChanged, format!("{what} in {LOCK_FILE} {done} without an approval"))
        }
        Consent::Untrusted => {
            let (doubt, cure) = approvals.doubt();
            let message = format!("{what} in {LOCK_FILE} {done}, but {doubt}");
            let finding = Finding::new(id, Cause::ApprovalUntrusted, message).hint(cure);
            Finding { approvable: approvals.takes_a_new_one(), ..finding }
        }
        _ if base.approvals_beyond(candidate).iter().any(|approval| approval.id == id) => {
            Finding::new(id, Cause::ApprovalRemoved, format!("an approval was removed from {LOCK_FILE}, or edited"))
        }
        _ => return None,
    };
    Some(finding.files([LOCK_FILE.into()]))
}

/// Whether a tree's note and files are what its own lock pins.
pub fn own_breach(repo: &Repo, tree: Oid, rules: &Rules, id: &str) -> Result<Option<Finding>> {
    let in_notes = |cause, message: String| Ok(Some(Finding::new(id, cause, message).files([NOTES_FILE.into()])));
    if !rules.values_are_pinned(id) {
        let what = if id == SETTINGS_ID { "the settings" } else { "the note's values" };
        return match (rules.lock.has(id), id == SETTINGS_ID || rules.note(id).is_some()) {
            (false, _) => in_notes(Cause::Unpinned, format!("{what} are not pinned in {LOCK_FILE}")),
            (true, true) => in_notes(Cause::NoteChanged, format!("{what} in {NOTES_FILE} changed")),
            (true, false) => in_notes(Cause::NoteRemoved, format!("the note was removed from {NOTES_FILE}")),
        };
    }
    match rules.note(id).zip(rules.lock.invariants.get(id)) {
        Some((note, pins)) => file_breach(repo, tree, id, note, pins),
        None => Ok(None),
    }
}

/// Each pinned file's path, with its pin.
pub fn pinned_files<'a>(id: &'a str, pins: &'a Pins) -> impl Iterator<Item = (RepoPath, &'a String)> {
    let tests = pins.tests.iter().map(|(path, pin)| (path.clone(), pin));
    tests.chain(pins.canaries.iter().map(move |(path, pin)| (canary_path(id, path), pin)))
}

pub fn file_breach(repo: &Repo, tree: Oid, id: &str, note: &Note, pins: &Pins) -> Result<Option<Finding>> {
    let (mut files, mut said) = (Vec::new(), Vec::new());
    for (path, pin) in pinned_files(id, pins) {
        let what = match repo.file(tree, &path)?.map(|entry| file_pin(repo, entry)).transpose()? {
            Some(found) if found == *pin => continue,
            Some(found) if found.split(' ').nth(1) == pin.split(' ').nth(1) => "changed its mode",
            Some(_) => "changed",
            None => "is missing",
        };
        said.push(format!("{path} {what}"));
        files.push(path);
    }
    if !files.is_empty() {
        return Ok(Some(Finding::new(id, Cause::FileChanged, format!("the pinned file {}", list(said))).files(files)));
    }
    let twins: Vec<RepoPath> =
        test_files(repo, tree, note)?.into_keys().filter(|path| !pins.tests.contains_key(path)).collect();
    if !twins.is_empty() {
        let message = format!("{} is new among the pinned tests ({})", list(&twins), list(note.tests.texts()));
        return Ok(Some(Finding::new(id, Cause::Twin, message).files(twins)));
    }
    Ok(unmatched_glob(repo, tree, note)?.map(|glob| {
        let message = format!("`{glob}` matches no file any more; moving or removing a protected file needs approval");
        Finding::new(id, Cause::ProtectedMissing, message).files([glob.into()])
    }))
}

/// The first `protects` glob that protects nothing.
pub fn unmatched_glob<'a>(repo: &Repo, tree: Oid, note: &'a Note) -> Result<Option<&'a str>> {
    let protected = super::rules::protected_files(repo, tree, note)?;
    let idle = note.protects.patterns().iter().find(|pattern| !protected.keys().any(|path| pattern.matches(path)));
    Ok(idle.map(Pattern::text))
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
