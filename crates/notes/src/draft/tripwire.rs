//! Pins a note that has an undo and no test.

use tg_git::{Edit, Files};
use tg_policy::{Globs, Note, Pins, Proof};

use super::{Draft, Stored};
use crate::globs::settled;
use tg_gate::execute::proof::Proved;
use tg_gate::inspect::tripwire::Wires;
use tg_gate::{Error, Result};
use tg_history::{Inquiry, Origin};

impl Draft<'_> {
    /// Writes the note down, naming its files where they are now.
    pub fn pin_tripwire(&mut self, id: &str, typed: &Note, origin: Origin) -> Result<Proved> {
        let mut note = settled(self.repo, self.tree, typed)?;
        note.watch.clone_from(&typed.watch);
        let undo = self.wired_undo(id, &note, origin)?.ok_or_else(|| Error::NoTripwire(id.to_owned()))?;
        if note.protects.is_empty() {
            note.protects = Globs::new(undo.iter().map(|(path, _)| path.as_glob()))?;
        }
        self.require_matches(id, &note)?;
        self.set_note(id, &note)?;
        let mut stored = Stored::new();
        let undo = Some(self.store_undo(&mut stored, id, &undo)?);
        self.enter(id, &note, Pins { proof: Proof::Tripwire, undo, ..Pins::default() }, stored)?;
        Ok(Proved { proof: Proof::Tripwire, ..Proved::new(id) })
    }

    /// The first undo whose return would be noticed.
    fn wired_undo(&self, id: &str, note: &Note, origin: Origin) -> Result<Option<Vec<Edit>>> {
        let (runner, settings, tree) = (&self.runner, self.rules.settings(), self.tree);
        let inquiry = Inquiry { runner, settings, id, tree, note, origins: vec![origin], earlier: Files::new() };
        let undos = match tg_history::undos(&inquiry) {
            Err(Error::FixGone(_)) => Vec::new(),
            undos => undos?,
        };
        for undo in undos {
            let mut fixed = Files::new();
            for (path, _) in &undo {
                fixed.extend(self.repo.file(tree, path)?.map(|entry| (path.clone(), entry)));
            }
            if !Wires::of_undo(self.repo, &fixed, &undo)?.is_empty() {
                return Ok(Some(undo));
            }
        }
        Ok(None)
    }
}
