//! The guarded files that change while a shell command runs. Its words do not show what `git apply` or a script writes.

use std::path::Path;

use tg_base::files;
use tg_gate::Result;
use tg_git::Repo;
use tg_policy::RepoPath;

use crate::edits;
use crate::guarded::current_rules;
use crate::session::Session;

/// The file system's clock stamps this record, as it does the files.
const BEGAN: &str = "command-began";

pub fn watch(session: &Session) -> Result<()> {
    Ok(session.store(BEGAN, &())?)
}

/// When the command began. `None` if that was not seen.
pub fn began(session: &Session) -> Result<Option<i128>> {
    let began = session.stored_at(BEGAN);
    session.forget(BEGAN)?;
    Ok(began)
}

/// The committed, guarded files that were written or removed after `began`, but for those of another session.
pub fn written(repo: &Repo, session: &Session, began: i128) -> Result<Vec<RepoPath>> {
    let (rules, tree, mut paths) = (current_rules(repo)?, repo.tree_of(repo.head())?, Vec::new());
    for globs in rules.manifest.notes.values().flat_map(|note| [&note.protects, &note.watch, &note.tests]) {
        paths.extend(repo.files_matching(tree, globs)?.into_keys());
    }
    paths.extend(rules.manifest.notes.values().flat_map(|note| note.followed.moves.values().cloned()));
    paths.sort();
    paths.dedup();
    // A removal stamps the folder.
    let stamp =
        |path: &Path| path.ancestors().find_map(|it| it.symlink_metadata().ok()).map(|it| files::changed_at(&it));
    paths.retain(|path| stamp(&path.under(&repo.root)) >= Some(began) && !edits::is_anothers(repo, session, path));
    Ok(paths)
}
