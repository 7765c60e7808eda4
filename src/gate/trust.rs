//! Which approvals count.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::rules::Rules;
use super::{signing, state};
use crate::error::Result;
use crate::git::Repo;
use crate::policy::SETTINGS_ID;
use crate::policy::approval::{self, Approval};
use crate::policy::lock::Lock;

/// What becomes of an approval without an owner's signature, where the base names no owners.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// It counts if this clone made it, or a remote-tracking branch holds it.
    Local,
    /// It does not count.
    SignedOnly,
    /// It counts: the team reviews changes to the lock.
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    /// The table is as the base has it.
    Unchanged,
    /// The base has no such table, so it needs no approval.
    New,
    Approved,
    /// Approvals lead to the new table, but not all of them count.
    Untrusted,
    Missing,
}

impl Consent {
    pub fn is_given(self) -> bool {
        matches!(self, Self::Unchanged | Self::New | Self::Approved)
    }
}

pub struct Approvals<'a> {
    repo: &'a Repo,
    trust: Trust,
    /// Whether the base names owners.
    owned: bool,
    owners: Vec<String>,
    known_here: OnceLock<BTreeSet<String>>,
}

impl<'a> Approvals<'a> {
    pub fn new(repo: &'a Repo, trust: Trust, base: &Rules, candidate: &Rules) -> Result<Self> {
        let owners = base.settings().owners.clone();
        let mut approvals = Self { repo, trust, owned: !owners.is_empty(), owners, known_here: OnceLock::new() };
        // An owner who was added with an approval that counts may sign in the same range of commits.
        if candidate.values_are_pinned(SETTINGS_ID)
            && approvals.consent(&base.lock, &candidate.lock, SETTINGS_ID)? == Consent::Approved
        {
            approvals.owners.extend(candidate.settings().owners.iter().cloned());
        }
        Ok(approvals)
    }

    /// Only approvals that `base` does not hold yet are looked at, so none works twice.
    pub fn consent(&self, base: &Lock, candidate: &Lock, id: &str) -> Result<Consent> {
        if !base.has(id) {
            return Ok(Consent::New);
        }
        let (from, to) = (base.digest(id), candidate.digest(id));
        if from == to {
            return Ok(Consent::Unchanged);
        }
        let new = candidate.approvals_beyond(base);
        let leads_to = |to: &str| approval::leads(&new, id, (&from, to), |approval| self.counts(approval));
        // Once an invariant is retired, its id is free for a new one.
        Ok(if leads_to(&to)? || leads_to(approval::ABSENT)? {
            Consent::Approved
        } else if approval::claims_to_lead(&new, id, (&from, &to)) {
            Consent::Untrusted
        } else {
            Consent::Missing
        })
    }

    fn counts(&self, approval: &Approval) -> Result<bool> {
        if signing::is_signed_by(&self.owners, approval)? {
            return Ok(true);
        }
        Ok(!self.owned
            && match self.trust {
                Trust::Unsigned => true,
                Trust::SignedOnly => false,
                Trust::Local => {
                    state::made_here(self.repo, approval)
                        || self.known_here.get_or_init(|| held_by_remotes(self.repo)).contains(&approval.identity())
                }
            })
    }

    /// Why an approval in the lock does not count, and the cure.
    pub fn doubt(&self) -> (&'static str, &'static str) {
        match self.trust {
            _ if self.owned => {
                ("its approval is not signed by an owner", "one of the base's `owners` must sign the approval")
            }
            Trust::Local | Trust::Unsigned => (
                "its approval was not made in this clone, and no remote-tracking branch holds it",
                "if a teammate gave the approval, run `git fetch`; otherwise undo the change",
            ),
            Trust::SignedOnly => (
                "its approval is unsigned, and the base names no owners",
                "name `owners` in the settings and sign approvals; or, if code owners review the lock, have a maintainer set --trust-unsigned",
            ),
        }
    }
}

/// A branch whose lock cannot be read vouches for nothing.
fn held_by_remotes(repo: &Repo) -> BTreeSet<String> {
    let mut seen = BTreeSet::new();
    let tips = repo.refs("refs/remotes/").unwrap_or_default();
    let trees = tips.into_iter().filter_map(|(_, tip)| repo.tree_of(Some(tip)).ok());
    let distinct = trees.filter(|tree| {
        seen.insert(repo.file(*tree, &crate::policy::LOCK_FILE.into()).ok().flatten().map(|lock| lock.id))
    });
    distinct
        .filter_map(|tree| Rules::lock_of(repo, tree).ok())
        .flat_map(|lock| lock.approvals)
        .map(|approval| approval.identity())
        .collect()
}
