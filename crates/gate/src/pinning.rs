//! Pins notes that were typed by hand.

use tg_git::Repo;
use tg_policy::{RepoPath, Subject};

use crate::draft::Draft;
use crate::error::{Error, Result};
use crate::fact::Fact;
use crate::pitfalls::{self, Pitfall};
use crate::proof::Proved;
use crate::verdict::Finding;

/// What a command pinned, and the files that it wrote or removed.
#[derive(Default)]
pub struct Pinned {
    pub proofs: Vec<Proved>,
    pub written: Vec<RepoPath>,
    pub pitfalls: Vec<Pitfall>,
    /// Changes to pinned notes, which only an approval can pin.
    pub unapproved: Vec<Finding>,
}

/// Pins the notes that no parent commit has yet: those named, or else all that need it.
pub fn pin(repo: &Repo, named: &[Subject], broken_at: Option<&str>) -> Result<Pinned> {
    let mut draft = Draft::open(repo)?;
    draft.require_known(named)?;
    if !draft.has_files() {
        return Err(Error::NoNotes);
    }
    let mut pinned = Pinned::default();
    for subject in draft.subjects() {
        let is_named = named.contains(&subject);
        let drift = draft.drift(&subject)?;
        if draft.is_committed(&subject) {
            if is_named && broken_at.is_some() {
                return Err(Error::AlreadyPinned(subject.to_string()));
            }
            let change = match drift {
                Some(drift) => Some((drift.files(), Fact::Drift(drift))),
                None => draft.strands_a_parent(&subject).then(|| (Vec::new(), Fact::SidesDiffer)),
            };
            let change = change.filter(|_| is_named || named.is_empty());
            pinned.unapproved.extend(change.map(|(files, fact)| Finding::new(subject, fact, files)));
        } else if is_named
            || subject == Subject::Settings
            || (named.is_empty() && (drift.is_some() || broken_at.is_some()))
        {
            pinned.proofs.extend(draft.pin(&subject, broken_at)?);
            pinned.pitfalls.extend(pitfalls::of(&draft, &subject)?);
        }
    }
    if pinned.unapproved.is_empty() || named.is_empty() {
        pinned.written = draft.save()?;
    }
    Ok(pinned)
}
