//! Small facts that a clone keeps in its git folder, one file each. None is ever pushed.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tg_base::{Result, files};
use tg_git::{Oid, Repo};
use tg_guard::Guard;
use tg_policy::approval::Approval;
use tg_policy::{Pins, Proof, RepoPath, hash_of};

fn fact(repo: &Repo, kind: &str, name: &str) -> PathBuf {
    repo.shared_state_dir().join(kind).join(name)
}

pub fn record_approval(repo: &Repo, approval: &Approval) -> Result<()> {
    files::write(&fact(repo, "approvals", &approval.identity()), b"")
}

/// Whether this clone made the approval, or has seen it on a remote-tracking branch.
pub fn knows_approval(repo: &Repo, approval: &Approval) -> bool {
    fact(repo, "approvals", &approval.identity()).is_file()
}

/// Lets `tree` be committed on top of `base`, and be pushed.
pub fn allow_once(repo: &Repo, base: Oid, tree: Oid) -> Result<()> {
    files::write(&fact(repo, "once", &format!("{base}-{tree}")), b"")?;
    files::write(&fact(repo, "once", &tree.to_string()), b"")
}

pub fn may_commit(repo: &Repo, base: Oid, tree: Oid) -> bool {
    fact(repo, "once", &format!("{base}-{tree}")).is_file() || (base == tree && may_push(repo, tree))
}

pub fn may_push(repo: &Repo, tree: Oid) -> bool {
    fact(repo, "once", &tree.to_string()).is_file()
}

/// Notes whether the canary loaded when it last ran. Only `status` depends on it.
pub fn record_canary(repo: &Repo, pins: &Pins, stale: bool) {
    let path = fact(repo, "stale", &hash_of(pins));
    let _ = if stale { files::write(&path, b"") } else { files::remove(&path) };
}

/// Notes whether the canary had to be left to `verify` when it was last due. No verdict depends on it.
pub fn record_left(repo: &Repo, pins: &Pins, is_left: bool) {
    let path = fact(repo, "left", &hash_of(pins));
    let _ = if is_left { files::write(&path, b"") } else { files::remove(&path) };
}

pub fn is_left(repo: &Repo, pins: &Pins) -> bool {
    fact(repo, "left", &hash_of(pins)).is_file()
}

/// The commit that brought these pins, if it was looked up before. That takes a walk through all of history.
pub fn pinned_at(repo: &Repo, pins: &Pins) -> Option<Oid> {
    let commit = tg_git::parse_oid(&std::fs::read(fact(repo, "pinned-at", &hash_of(pins))).ok()?).ok()?;
    repo.tree_of(Some(commit)).is_ok().then_some(commit)
}

pub fn record_pinned_at(repo: &Repo, pins: &Pins, commit: Oid) {
    let _ = files::write(&fact(repo, "pinned-at", &hash_of(pins)), commit.to_string().as_bytes());
}

/// The guard that was worked out for pins that store none.
pub fn guard(repo: &Repo, pins: &Pins) -> Option<Guard> {
    serde_json::from_slice(&std::fs::read(fact(repo, "guard", &hash_of(pins))).ok()?).ok()
}

pub fn record_guard(repo: &Repo, pins: &Pins, guard: &Guard) {
    let _ = files::write(&fact(repo, "guard", &hash_of(pins)), &serde_json::to_vec(guard).unwrap_or_default());
}

/// Where a renamed file was last found, and in which commit. Finding it takes a walk through history.
pub fn moved_to(repo: &Repo, path: &RepoPath) -> Option<(Oid, RepoPath)> {
    let stored = std::fs::read(fact(repo, "moved", &hash_of(path))).ok()?;
    let (commit, now): (String, RepoPath) = serde_json::from_slice(&stored).ok()?;
    Some((tg_git::parse_oid(commit.as_bytes()).ok()?, now))
}

pub fn record_move(repo: &Repo, path: &RepoPath, commit: Oid, now: &RepoPath) {
    let text = serde_json::to_vec(&(commit.to_string(), now)).unwrap_or_default();
    let _ = files::write(&fact(repo, "moved", &hash_of(path)), &text);
}

/// The live test files that last judged in place of the kept copies.
pub fn live_files(repo: &Repo, pins: &Pins) -> BTreeSet<RepoPath> {
    let stored = std::fs::read(fact(repo, "live", &hash_of(pins))).unwrap_or_default();
    serde_json::from_slice(&stored).unwrap_or_default()
}

pub fn record_live_files(repo: &Repo, pins: &Pins, live: &[RepoPath]) {
    let (path, text) = (fact(repo, "live", &hash_of(pins)), serde_json::to_vec(live).unwrap_or_default());
    let _ = if live.is_empty() { files::remove(&path) } else { files::write(&path, &text) };
}

/// The pinned proof, unless its canary was last seen not to load.
pub fn proof(repo: &Repo, pins: &Pins) -> Proof {
    if fact(repo, "stale", &hash_of(pins)).is_file() { Proof::Stale } else { pins.proof }
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository};

    use super::*;
    use crate::inspect::rules::Rules;
    use crate::samples::{protected, repo, tree};

    #[test]
    fn a_tree_that_was_let_through_goes_on_its_own_base_or_on_itself() {
        in_a_repository(|| {
            let [base, allowed, other] = ["1", "2", "3"].map(|text| tree(&commit(&[("x", text)])));
            allow_once(&repo(), base, allowed).unwrap();
            let pairs = [(base, allowed), (allowed, allowed), (other, allowed), (base, other), (other, other)];
            assert_eq!(pairs.map(|(base, tree)| may_commit(&repo(), base, tree)), [true, true, false, false, false]);
        });
    }

    #[test]
    fn a_remembered_commit_counts_only_while_it_exists() {
        in_a_repository(|| {
            protected(&["a"]);
            let (repo, gone) = (repo(), tg_git::parse_oid(&[b'1'; 40]).unwrap());
            let pins = &Rules::of_work_tree(&repo).unwrap().lock.invariants["a"];
            record_pinned_at(&repo, pins, repo.head().unwrap());
            assert_eq!(pinned_at(&repo, pins), repo.head());
            record_pinned_at(&repo, pins, gone);
            assert_eq!(pinned_at(&repo, pins), None);
        });
    }
}
