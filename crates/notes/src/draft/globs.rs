//! Checks that a note's globs match what they are meant to.

use tg_base::text::closest;
use tg_policy::{Globs, Note, RepoPath};

use super::Draft;
use tg_gate::inspect::pins;
use tg_gate::{Error, NearMiss, Result};

impl Draft<'_> {
    /// A glob that matches nothing is a typo, and would guard nothing.
    pub fn require_matches(&self, id: &str, note: &Note) -> Result<()> {
        self.require_files(id, "protects", &note.protects)?;
        self.require_files(id, "tests", &note.tests)?;
        // One that is committed is no typo: its files have moved on, which must not block an approval.
        let committed = self.parents.iter().find_map(|parent| parent.note(id));
        for (key, globs, old) in [
            ("inputs", &note.inputs, committed.map(|old| &old.inputs)),
            ("watch", &note.watch, committed.map(|old| &old.watch)),
        ] {
            let new = globs.texts().filter(|glob| !old.is_some_and(|old| old.texts().any(|old| old == *glob)));
            self.require_files(id, key, &Globs::new(new)?)?;
        }
        match pins::unmatched_glob(self.repo, self.tree, note)? {
            Some(glob) => Err(Error::ProtectsNoCode { id: id.to_owned(), glob: glob.to_owned() }),
            None => Ok(()),
        }
    }

    pub fn require_files(&self, id: &str, key: &'static str, globs: &Globs) -> Result<()> {
        let files = self.repo.files_matching(self.tree, globs)?;
        let Some(glob) = globs.patterns().iter().find(|glob| !files.keys().any(|path| glob.matches(path))) else {
            return Ok(());
        };
        let all: Vec<String> =
            self.repo.files_under(self.tree, &RepoPath::default())?.keys().map(RepoPath::lossy).collect();
        let instead = if self.repo.root.join(glob.text()).is_file() {
            NearMiss::Untrackable
        } else {
            closest(glob.text(), all.iter().map(String::as_str))
                .map_or(NearMiss::Nothing, |near| NearMiss::Similar(near.to_owned()))
        };
        Err(Error::NoMatch { id: id.to_owned(), key, glob: glob.text().to_owned(), instead })
    }
}
