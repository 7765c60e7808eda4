//! Where a note's files are now, and what the settings add to them. It is worked out while judging, and never stored in the note.

use std::collections::{BTreeMap, BTreeSet};

use crate::RepoPath;

#[derive(Clone, Debug, Default)]
pub struct Followed {
    /// Each protected file that was renamed, and its present path.
    pub moves: BTreeMap<RepoPath, RepoPath>,
    /// The live test files that judge in place of the kept copies.
    pub live: BTreeSet<RepoPath>,
    /// The settings' `services`. Its script steers the test as one in the note's own command does.
    pub services: String,
}

/// Two notes with the same values are the same note, wherever their files have gone.
impl PartialEq for Followed {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Followed {}

impl Followed {
    /// For a note that names its files where they are now.
    #[must_use]
    pub fn at_home(&self) -> Self {
        Self { services: self.services.clone(), ..Self::default() }
    }

    pub fn place<'a>(&'a self, pinned: &'a RepoPath) -> &'a RepoPath {
        self.moves.get(pinned).unwrap_or(pinned)
    }

    pub(crate) fn protects(&self, path: &RepoPath) -> bool {
        self.moves.values().any(|now| now == path)
    }

    /// A moved file's new neighbours are watched as its old ones were.
    pub(crate) fn watches(&self, path: &RepoPath) -> bool {
        let is_beside = |now: &RepoPath| match now.parent() {
            root if root.is_root() => path.parent().is_root() && path.extension() == now.extension(),
            folder => path.is_under(folder.as_bytes()),
        };
        self.live.contains(path) || self.moves.values().any(is_beside)
    }
}
