//! The files that differ between two trees. They are sorted, so that a note finds its own without a look at each.

use std::collections::BTreeSet;
use std::ops::Deref;

use tg_git::EntryChange;
use tg_lang::is_package_list;
use tg_policy::{Note, RepoPath};

#[derive(Default)]
pub struct Changes {
    all: Vec<EntryChange>,
    /// The places of those that list packages or set up a runner, which any note may depend on.
    settings: Vec<usize>,
}

/// Whether a file lists packages or sets up a runner.
pub fn is_setting(path: &RepoPath) -> bool {
    is_package_list(path) || path.components().any(tg_policy::harness::steers)
}

impl From<Vec<EntryChange>> for Changes {
    fn from(mut all: Vec<EntryChange>) -> Self {
        all.sort_unstable_by(|one, other| one.path.cmp(&other.path));
        Self { settings: (0..all.len()).filter(|at| is_setting(&all[*at].path)).collect(), all }
    }
}

impl Deref for Changes {
    type Target = [EntryChange];

    fn deref(&self) -> &[EntryChange] {
        &self.all
    }
}

impl Changes {
    /// The change at `root`, or those below it.
    pub fn under<'s, 'r>(&'s self, root: &'r RepoPath) -> impl Iterator<Item = &'s RepoPath> + use<'s, 'r> {
        let from_here = self.all[self.all.partition_point(|change| change.path < *root)..].iter();
        let alike =
            from_here.map(|change| &change.path).take_while(|path| path.as_bytes().starts_with(root.as_bytes()));
        alike.filter(|path| path.is_under(root.as_bytes()))
    }

    pub fn get(&self, path: &RepoPath) -> Option<&EntryChange> {
        self.all.get(self.all.binary_search_by(|change| change.path.cmp(path)).ok()?)
    }

    pub fn settings(&self) -> impl Iterator<Item = &RepoPath> {
        self.settings.iter().map(|at| &self.all[*at].path)
    }

    pub fn covered_by(&self, note: &Note) -> BTreeSet<&RepoPath> {
        let (followed, whole_tree) = (&note.followed, RepoPath::default());
        let globs = [&note.protects, &note.watch, &note.tests].into_iter().flat_map(tg_policy::Globs::patterns);
        let has_moved = !followed.moves.is_empty() || !followed.live.is_empty();
        let roots = globs.map(tg_policy::Pattern::root).chain(has_moved.then_some(&whole_tree));
        roots.flat_map(|root| self.under(root)).filter(|path| note.covers(path)).collect()
    }
}
