//! Finds the values of the settings that a digest in the lock stands for.

use std::collections::BTreeMap;

use tg_git::Repo;
use tg_policy::{NOTES_FILE, Settings, Subject};

use crate::error::Result;
use crate::inspect::rules::Rules;

/// How many versions of the notes are searched for former settings.
const MAX_VERSIONS: usize = 500;

/// The lock has only digests of the settings. Any commit may supply their values, if `in_history`.
pub(crate) fn settings_by_digest(repo: &Repo, rules: &Rules, in_history: bool) -> Result<BTreeMap<String, Settings>> {
    let mut versions = vec![rules.clone()];
    if in_history {
        for commit in repo.commits_anywhere(&NOTES_FILE.into(), MAX_VERSIONS)? {
            versions.extend(Rules::of(repo, repo.tree_of(Some(commit))?).ok());
        }
    }
    let pinned = versions.iter().filter(|rules| rules.values_are_pinned(&Subject::Settings));
    Ok(pinned.map(|rules| (rules.lock.digest(&Subject::Settings), rules.settings().clone())).collect())
}
