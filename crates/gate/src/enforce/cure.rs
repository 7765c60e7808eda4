//! Tries a restore before it is made. One that mends nothing would only take harmless work away.

use std::collections::BTreeMap;

use tg_git::Oid;
use tg_policy::{RepoPath, Subject};

use crate::conclude::fact::{Cause, Verdict};
use crate::conclude::verdict::Finding;
use crate::enforce::restore::Restore;
use crate::error::Result;
use crate::judge::Judge;

/// How many of the changed files are tried one by one.
const MAX_SUSPECTS: usize = 6;

/// The restore of those findings that it mends, and for each of the others the files that are to blame.
pub fn plan<'a>(judge: &Judge<'a>, mut due: Vec<&Finding>) -> Result<(Restore<'a>, BTreeMap<Subject, Vec<RepoPath>>)> {
    let mut unmended = BTreeMap::new();
    loop {
        let targets = due.iter().map(|finding| (*finding).into()).collect();
        let restore = Restore { repo: judge.repo, source: judge.base, candidate: judge.tree, targets };
        let (tree, before) = (restore.tree()?, due.len());
        for finding in std::mem::take(&mut due) {
            if is_mended(judge, finding, tree)? {
                due.push(finding);
            } else {
                unmended.insert(finding.subject.clone(), to_blame(judge, finding, tree)?);
            }
        }
        // Without the others' files, the rest is another restore.
        if due.len() == before {
            return Ok((restore, unmended));
        }
    }
}

fn is_mended(judge: &Judge<'_>, finding: &Finding, tree: Oid) -> Result<bool> {
    if tree == judge.base.tree {
        return Ok(true);
    }
    if finding.cause() == Cause::SuiteFailed {
        return judge.suite_passes_on(tree);
    }
    let verdict = judge.of_tree(tree)?.verdict_on(&finding.subject)?;
    // Pins are mended even where no test can run.
    Ok(if finding.cause().is_from_a_run() { verdict == Verdict::Held } else { !verdict.is_failure() })
}

/// The change in the `restored` tree that mends it when undone alone. If none does, all of them.
fn to_blame(judge: &Judge<'_>, finding: &Finding, restored: Oid) -> Result<Vec<RepoPath>> {
    let mut changes = judge.repo.diff(judge.base.tree, restored)?;
    let note = judge.base.rules.note_of(&finding.subject);
    changes.sort_by_key(|change| !note.is_some_and(|note| note.covers(&change.path)));
    for change in changes.iter().take(MAX_SUSPECTS) {
        if is_mended(judge, finding, judge.repo.edit_tree(restored, &[(change.path.clone(), change.old)])?)? {
            return Ok(vec![change.path.clone()]);
        }
    }
    Ok(changes.into_iter().map(|change| change.path).collect())
}
