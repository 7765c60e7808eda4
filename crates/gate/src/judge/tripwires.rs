//! Judges a note that has no test, by whether the flawed code is back.

use tg_policy::wire::GuardState;

use super::{Judge, Untested};
use crate::conclude::fact::Fact;
use crate::conclude::verdict::{Caution, Finding};
use crate::error::{Error, Result};
use crate::inspect::tripwire::Tripwire;
use crate::inspect::undo::undoings;

impl Judge<'_> {
    pub(super) fn trip(&self, untested: &Untested<'_>) -> Result<Finding> {
        match self.read_the_wires(untested) {
            Err(error @ Error::Unread(..)) => Ok(self.tested(untested, Fact::CannotRun(Box::new(error)))),
            finding => finding,
        }
    }

    fn read_the_wires(&self, untested: &Untested<'_>) -> Result<Finding> {
        let (Untested { id, note, pins, .. }, base) = (*untested, self.base.tree);
        // Of its files, those that this change has edited, if any.
        let named = || {
            let all = pins.undo.iter().flat_map(|undo| undo.blobs.keys()).map(|path| note.followed.place(path).clone());
            let (edited, others): (Vec<_>, _) = all.partition(|path| self.changes.iter().any(|it| it.path == *path));
            if edited.is_empty() { others } else { edited }
        };
        let found = pins.undo.as_ref().map(|undo| Tripwire::of(self.repo, id, note, undo, [self.tree, base]));
        let Some(tripwire) = found.transpose()?.flatten() else {
            return Ok(self.tested(untested, Fact::LacksHistory(named())));
        };
        if tripwire.state(self.tree, Some(base))? == GuardState::Same {
            return Ok(self.tested(untested, Fact::NotUndone));
        }
        // Code that has moved to another file was new there just once.
        let is_known = self.base.rules.pinned(id).is_some_and(|(_, old)| old == pins);
        let before = match is_known.then(|| tripwire.state(base, Some(base))) {
            None | Some(Err(Error::Unread(..))) => GuardState::Same,
            Some(before) => before?,
        };
        let undone = || Fact::Undone { fix: note.fix.clone(), files: named() };
        Ok(match tripwire.state(self.tree, (before != GuardState::Undone).then_some(base))? {
            GuardState::Undone if before == GuardState::Undone => {
                self.tested(untested, Fact::UndoneBefore(Box::new(undone())))
            }
            GuardState::Undone => self.tested(untested, undone()),
            _ => {
                let finding = self.tested(untested, Fact::NotUndone);
                let mut is_touched = !finding.files.is_empty();
                for path in named() {
                    // In a shallow clone, a file that seems to be gone may have been renamed.
                    is_touched |= self.repo.file(self.tree, &path)?.is_none()
                        && self.changes.iter().any(|change| change.path.extension() == path.extension());
                }
                if is_touched && tripwire.lacks_history()? {
                    return Ok(self.tested(untested, Fact::LacksHistory(named())));
                }
                // Where the undo still applies, only other parts of a long statement have changed.
                let undoings = pins.undo.as_ref().map(|undo| undoings(self.repo, id, note, undo, self.tree));
                let is_news = (before == GuardState::Same || finding.files.is_empty())
                    && !undoings.transpose()?.is_some_and(|undoings| undoings.applies);
                Finding { cautions: Vec::from_iter(is_news.then(|| Caution::FixGone(named()))), ..finding }
            }
        })
    }
}
