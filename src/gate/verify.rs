//! Judging on request: `check`, and `verify` for CI. Neither counts an attempt.

use std::collections::BTreeSet;

use super::attempts::Attempts;
use super::judge::{Base, Judge, Scope};
use super::{Cause, Finding, Report, Rules, Trust, log};
use crate::error::{Error, Exit, Result};
use crate::files;
use crate::git::{Oid, Repo};
use crate::policy::{LOCK_FILE, NOTES_FILE, check_size};
use crate::run::Reuse;
use crate::text::list;

pub enum Candidate<'a> {
    WorkTree,
    Staged,
    Revision(&'a str),
}

pub struct Check<'a> {
    pub candidate: Candidate<'a>,
    pub base: Option<&'a str>,
    pub all: bool,
    pub reuse: Reuse,
}

/// A report, and the policy of the tree that it is about.
pub struct Checked {
    pub report: Report,
    pub rules: Rules,
    /// Where the candidate's own work starts.
    pub fork: Oid,
}

pub fn check(repo: &Repo, check: &Check<'_>) -> Result<Checked> {
    let (tree, natural_base) = match check.candidate {
        Candidate::WorkTree => {
            // Before git reads all of a file that is past the limit.
            for name in [NOTES_FILE, LOCK_FILE] {
                check_size(name, files::stat(&repo.root.join(name))?.map_or(0, |meta| meta.len()))?;
            }
            (repo.work_tree()?, Some(repo.require_head()?))
        }
        Candidate::Staged => (repo.staged_tree()?, Some(repo.require_head()?)),
        Candidate::Revision(rev) if check.base.is_some() => (repo.named_tree(rev)?, None),
        Candidate::Revision(rev) => (repo.named_tree(rev)?, base_of(repo, rev)?),
    };
    let base = check.base.map_or_else(|| Base::at(repo, natural_base), |rev| Base::named(repo, rev))?;
    let scope = match check.candidate {
        _ if check.all => Scope::All,
        Candidate::Revision(_) => Scope::Changed(BTreeSet::new()),
        _ => Scope::Changed(Attempts::load(repo)?.failing()),
    };
    let judge = Judge::new(repo, &base, tree, Trust::Local, check.reuse)?;
    let report = judge.judge(&scope)?;
    log::record(repo, "check", &report);
    Ok(Checked { fork: report.base, report, rules: judge.rules })
}

/// Where a revision's own work starts: where it left HEAD's history, or its parent if it is part of that.
fn base_of(repo: &Repo, rev: &str) -> Result<Option<Oid>> {
    let head = repo.require_head()?;
    let Some(commit) = repo.find_commit(rev)? else { return Ok(Some(head)) };
    match repo.merge_base(head, commit)? {
        Some(fork) if fork != commit => Ok(Some(fork)),
        _ => match repo.first_parent(commit)? {
            None if repo.is_shallow() => {
                Err(Error::inconclusive(format!("the parent of `{rev}` is not in this shallow clone")).hint(UNSHALLOW))
            }
            parent => Ok(parent),
        },
    }
}

const UNSHALLOW: &str = "fetch the whole history: `git fetch --unshallow`, or `fetch-depth: 0` in CI";
/// The id of a finding about the history, which concerns no one invariant.
const HISTORY: &str = "history";

pub struct Verify<'a> {
    pub base: &'a str,
    pub head: &'a str,
    pub scope: Scope,
    pub trust: Trust,
}

/// Judges what merging `head` into `base` would give, with no cache and no old snapshot.
pub fn verify(repo: &Repo, verify: &Verify<'_>) -> Result<Checked> {
    let head = repo.named_commit(verify.head)?;
    let unjudged = |base: Oid, finding: Finding| {
        let report = Report { base, candidate: head, findings: vec![finding], untouched: Vec::new(), signed: false };
        Ok(Checked { report, rules: Rules::default(), fork: base })
    };
    let missing = |message: String| Finding::new(HISTORY, Cause::MissingHistory, message);
    let base = match repo.named_commit(verify.base) {
        Ok(base) => base,
        Err(error) if error.exit == Exit::Inconclusive => {
            return unjudged(repo.empty_tree(), Finding { hint: error.hint, ..missing(error.message) });
        }
        Err(error) => return Err(error),
    };
    let fork = repo.merge_base(base, head)?;
    let tree = match fork {
        Some(fork) if fork == base => repo.tree_of(Some(head))?,
        Some(_) => match repo.merge(base, head)? {
            Ok(tree) => tree,
            Err(conflicts) => {
                let message = format!("{} and {} conflict in {}", verify.head, verify.base, list(&conflicts));
                let cure = format!(
                    "merge {} into the branch, or rebase onto it; `tracer-guard pin` rebuilds a lock that conflicts",
                    verify.base
                );
                return unjudged(
                    base,
                    Finding::new(HISTORY, Cause::MergeConflict, message).files(conflicts).hint(cure),
                );
            }
        },
        None => {
            let cure = if repo.is_shallow() { UNSHALLOW } else { "name a base that this branch grew from" };
            return unjudged(
                base,
                missing(format!("{} and {} have no common history here", verify.head, verify.base)).hint(cure),
            );
        }
    };
    let base = Base::at(repo, Some(base))?;
    let judge = Judge::new(repo, &base, tree, verify.trust, Reuse::Nothing)?;
    let report = judge.judge(&verify.scope)?;
    log::record(repo, "verify", &report);
    Ok(Checked { fork: fork.unwrap_or(report.base), report, rules: judge.rules })
}
