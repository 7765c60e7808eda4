//! Commits that were made here and that no hook has judged, as jj and `git history` make them. A stop judges their changes
//! as if they were still uncommitted.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use tg_gate::{Result, Verdict, log};
use tg_git::{Oid, Repo, parse_oid};

/// Of more new commits, the newest are looked at. The push judges the rest.
const MAX_COMMITS: usize = 200;
const MAX_LOG_ENTRIES: usize = 2000;

/// HEAD's commit, then those of the branches.
pub fn tips(repo: &Repo) -> Result<Vec<String>> {
    let branches = repo.refs("refs/heads/")?.into_iter().map(|(_, tip)| tip);
    Ok(repo.head().into_iter().chain(branches).map(|tip| tip.to_string()).collect())
}

/// HEAD's tree, without what such commits have changed since HEAD's tree was `old`, with these `tips`.
pub fn judged_head(repo: &Repo, old: Oid, tips: &[String], since: Timestamp) -> Result<Oid> {
    let tree = repo.tree_of(repo.head())?;
    let (Some(head), Some(old_head), true) = (repo.head(), tips.first(), tree != old) else { return Ok(tree) };
    let commits = repo.made_here(head, tips, since.as_second() - 1, MAX_COMMITS)?;
    if commits.is_empty() {
        return Ok(tree);
    }
    // A commit that comes near no note has no entry, and putting its files back changes no verdict.
    let entries = log::read(repo, MAX_LOG_ENTRIES)?.entries.into_iter();
    let passed =
        entries.filter(|entry| entry.event.starts_with("pre") && entry.verdict.is_none_or(|it| it == Verdict::Held));
    let passed: BTreeSet<String> = passed.filter_map(|entry| entry.candidate).collect();
    let old_head = parse_oid(old_head.as_bytes())?;
    let is_kept = repo.is_on_a_branch(old_head).unwrap_or(false);
    let mut before = BTreeMap::new();
    for commit in commits {
        let (own, parents) = (repo.tree_of(Some(commit))?, repo.parents(commit)?);
        let mut changes = repo.diff(repo.tree_of(parents.first().copied())?, own)?;
        // What a merge takes whole from another parent is that parent's change.
        for other in parents.into_iter().skip(1) {
            let its_own: BTreeSet<_> =
                repo.diff(repo.tree_of(Some(other))?, own)?.into_iter().map(|it| it.path).collect();
            changes.retain(|change| its_own.contains(&change.path));
        }
        if passed.contains(&own.to_string()) {
            before.retain(|path, _| !changes.iter().any(|change| change.path == *path));
            continue;
        }
        // The parent of a rewritten commit may be from before a fix.
        let is_on_top = is_kept || repo.merge_base(old_head, commit).is_ok_and(|base| base == Some(old_head));
        for change in changes {
            let version = if is_on_top { change.old } else { repo.file(old, &change.path)? };
            before.entry(change.path).or_insert(version);
        }
    }
    Ok(repo.edit_tree(tree, &before.into_iter().collect::<Vec<_>>())?)
}
