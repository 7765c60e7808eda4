//! A note has no verdict while a file that it depends on cannot be read from the work tree.

use tg_git::EntryChange;
use tg_policy::{LOCK_FILE, NOTES_FILE, RepoPath, Subject, is_stored_for};

use super::Judge;
use crate::conclude::fact::Fact;
use crate::error::{Error, Unread};

impl Judge<'_> {
    /// The first such file, and the fact that it makes.
    pub(super) fn unread_for(&self, subject: &Subject) -> Option<(Fact, Vec<RepoPath>)> {
        let notes = [self.base.rules.note_of(subject), self.rules.note_of(subject)];
        let as_change = |path: &RepoPath| vec![EntryChange { path: path.clone(), old: None, new: None }].into();
        let matters = |path: &RepoPath| {
            path.is(NOTES_FILE)
                || path.is(LOCK_FILE)
                || subject.id().is_some_and(|id| is_stored_for(id, path))
                || notes.iter().flatten().any(|note| note.covers(path))
                || subject.id().is_some_and(|id| !self.reach.used_among(id, &as_change(path)).is_empty())
        };
        let path = self.repo.unread_in(self.tree).into_iter().find(matters)?;
        Some((Fact::CannotRun(Box::new(Error::Unread(path.clone(), Unread::Denied))), vec![path]))
    }
}
