//! In a large repository, the start and the stop of a turn look only where an edit can come near a note.

use tg_gate::Reach;
use tg_git::{Region, Repo};
use tg_policy::{CANARY_DIR, KEPT_DIR};

use crate::guarded::current_rules;

/// That of about 5,000 files, which git reads within some 30 ms.
const SMALL_INDEX_BYTES: u64 = 512 << 10;

/// `None` where the whole work tree is read.
pub fn region(repo: &Repo) -> Option<Region> {
    repo.index().path().metadata().ok().filter(|index| index.len() > SMALL_INDEX_BYTES)?;
    let (rules, mut region) = (current_rules(repo).ok()?, Region::default());
    for dir in [CANARY_DIR, KEPT_DIR] {
        region.add(&dir.into());
    }
    for note in rules.manifest.notes.values() {
        for glob in [&note.protects, &note.watch, &note.tests].iter().flat_map(|globs| globs.patterns()) {
            if glob.root().is_root() && !glob.reaches_into(&"any".into()) {
                region.add_files_in(glob.root());
            } else {
                region.add(glob.root());
            }
        }
        for path in note.case_files().into_iter().chain(&note.followed.live) {
            region.add_files_in(&path.parent());
        }
        for folder in note.followed.moves.values().map(tg_policy::RepoPath::parent).filter(|dir| !dir.is_root()) {
            region.add(&folder);
        }
    }
    for path in Reach::load(repo, &rules, repo.tree_of(repo.head()).ok()?).files()? {
        region.add_files_in(&path.parent());
    }
    (!region.is_everything()).then_some(region)
}
