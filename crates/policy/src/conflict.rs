//! Rebuilds the notes and the lock from a file with merge conflicts.

use std::collections::BTreeSet;

use super::approval::claims_to_lead;
use super::lock::Lock;
use super::manifest::Manifest;
use super::source::{first_marker, is_marker};
use super::{Subject, edit};
use crate::error::{Error, Result};

/// Each note that only one side has costs a reading of the whole file.
const MAX_MERGED_NOTES: usize = 200;

/// The file with our side of every conflict, and with theirs.
fn sides(bytes: &[u8]) -> Option<(String, String)> {
    #[derive(Clone, Copy, PartialEq)]
    enum Part {
        Shared,
        Ours,
        Ancestor,
        Theirs,
    }
    let text = std::str::from_utf8(bytes).ok()?;
    first_marker(text)?;
    let (mut ours, mut theirs, mut part) = (String::new(), String::new(), Part::Shared);
    for line in text.split_inclusive('\n') {
        match part {
            Part::Shared if is_marker(line, '<') => part = Part::Ours,
            Part::Ours if is_marker(line, '|') => part = Part::Ancestor,
            Part::Ours | Part::Ancestor if is_marker(line, '=') => part = Part::Theirs,
            Part::Theirs if is_marker(line, '>') => part = Part::Shared,
            Part::Shared => {
                ours.push_str(line);
                theirs.push_str(line);
            }
            Part::Ours => ours.push_str(line),
            Part::Theirs => theirs.push_str(line),
            Part::Ancestor => {}
        }
    }
    Some((ours, theirs))
}

/// Reads a lock that may have conflicts. Both sides' approvals are kept, and of two versions of a
/// table the one that approvals lead to. If neither follows from the other, ours stands until a
/// person approves the merged files.
pub fn merge_lock(bytes: &[u8]) -> Result<Lock> {
    let Some((ours, theirs)) = sides(bytes) else { return Lock::parse(bytes) };
    let (ours, theirs) = (Lock::parse(ours.as_bytes())?, Lock::parse(theirs.as_bytes())?);
    let (only_ours, only_theirs) = (ours.approvals_beyond(&theirs), theirs.approvals_beyond(&ours));
    let mut merged = ours.clone();
    merged.keep_approvals_of(&theirs);
    for subject in &ours.subjects().chain(theirs.subjects()).collect::<BTreeSet<_>>() {
        let (our, their) = (ours.digest(subject), theirs.digest(subject));
        let they_added = !ours.has(subject) && !claims_to_lead(&only_ours, subject, (&their, &our));
        if they_added || claims_to_lead(&only_theirs, subject, (&our, &their)) {
            merged.copy_table(&theirs, subject);
        }
    }
    Ok(merged)
}

/// Reads notes that may have conflicts. They are merged only where each side merely has notes that
/// the other lacks; any other conflict is someone's words against someone else's.
pub fn merge_manifest(bytes: &[u8]) -> Result<Manifest> {
    let Some((ours, theirs)) = sides(bytes) else { return Manifest::parse(bytes) };
    let parse = |text: &str| Manifest::parse(text.as_bytes()).map_err(|_| Error::BothSidesChanged);
    let (ours, theirs) = (parse(&ours)?, parse(&theirs)?);
    let ids = |side: &Manifest| side.notes.keys().cloned().collect::<BTreeSet<_>>();
    if ids(&ours).symmetric_difference(&ids(&theirs)).count() > MAX_MERGED_NOTES {
        return Err(Error::TooManyConflicts(MAX_MERGED_NOTES));
    }
    let shared_words = |side: &Manifest, other: &Manifest| -> Result<Vec<String>> {
        let mut rest = side.clone();
        for id in side.notes.keys().filter(|id| !other.notes.contains_key(*id)) {
            rest = parse(&edit::without(&rest, &Subject::Invariant(id.clone())))?;
        }
        Ok(rest.text.split_whitespace().map(str::to_owned).collect())
    };
    if shared_words(&ours, &theirs)? != shared_words(&theirs, &ours)? {
        return Err(Error::BothSidesChanged);
    }
    let mut merged = ours.clone();
    for id in theirs.notes.keys().filter(|id| !ours.notes.contains_key(*id)) {
        merged = parse(&edit::with_section_of(&merged, &theirs, &Subject::Invariant(id.clone())))?;
    }
    // A comment or a fence that one side leaves open hides what follows it.
    let is_kept = |(id, note)| merged.notes.get::<String>(id) == Some(note);
    if ours.notes.iter().chain(&theirs.notes).all(is_kept) { Ok(merged) } else { Err(Error::BothSidesChanged) }
}
