//! Which approvals count.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use tg_git::Repo;
use tg_policy::approval::{self, Approval};
use tg_policy::{Lock, NOTES_FILE, Subject};

use crate::error::Result;
use crate::fact::Doubt;
use crate::rules::Rules;
use crate::{signing, state};

/// How many versions of the notes are searched for former owners.
const MAX_VERSIONS: usize = 500;

/// What becomes of an approval without an owner's signature, where the base names no owners.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// It counts if this clone made it, or has seen it on a remote-tracking branch.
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
    Untrusted(Doubt),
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
        approvals.admit_later_owners(&base.lock, candidate)?;
        Ok(approvals)
    }

    /// An owner who was added with an approval that counts may sign in the same range of commits.
    fn admit_later_owners(&mut self, base: &Lock, candidate: &Rules) -> Result<()> {
        let mut changes = candidate.lock.approvals_beyond(base);
        changes.retain(|approval| approval.subject == Subject::Settings);
        if changes.is_empty() {
            return Ok(());
        }
        let mut versions = vec![candidate.clone()];
        // The lock has only digests of the settings on the way. Any commit may supply their values.
        if changes.len() > 1 {
            for commit in self.repo.commits_anywhere(&NOTES_FILE.into(), MAX_VERSIONS)? {
                versions.extend(Rules::of(self.repo, self.repo.tree_of(Some(commit))?).ok());
            }
        }
        let pinned = versions.iter().filter(|rules| rules.values_are_pinned(&Subject::Settings));
        let owners_at: BTreeMap<String, &[String]> =
            pinned.map(|rules| (rules.lock.digest(&Subject::Settings), rules.settings().owners.as_slice())).collect();
        let mut reached = BTreeSet::from([base.digest(&Subject::Settings)]);
        loop {
            let known = reached.len();
            for change in &changes {
                let is_next = !reached.contains(&change.to) && change.from.iter().any(|from| reached.contains(from));
                if is_next && self.counts(change)? {
                    self.owners.extend_from_slice(owners_at.get(&change.to).copied().unwrap_or_default());
                    reached.insert(change.to.clone());
                }
            }
            if reached.len() == known {
                return Ok(());
            }
        }
    }

    /// Only approvals that `base` does not hold yet are looked at, so none works twice.
    pub fn consent(&self, base: &Lock, candidate: &Lock, subject: &Subject) -> Result<Consent> {
        if !base.has(subject) {
            return Ok(Consent::New);
        }
        let (from, to) = (base.digest(subject), candidate.digest(subject));
        if from == to {
            return Ok(Consent::Unchanged);
        }
        let new = candidate.approvals_beyond(base);
        let leads_to = |to: &str| approval::leads(&new, subject, (&from, to), |approval| self.counts(approval));
        // Once an invariant is retired, its id is free for a new one.
        Ok(if leads_to(&to)? || leads_to(approval::ABSENT)? {
            Consent::Approved
        } else if approval::claims_to_lead(&new, subject, (&from, &to)) {
            Consent::Untrusted(self.doubt())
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
                Trust::Local => state::knows_approval(self.repo, approval) || self.is_on_a_remote(approval),
            })
    }

    /// A yes is kept, because a branch is often deleted between its merge and the push of that merge.
    fn is_on_a_remote(&self, approval: &Approval) -> bool {
        let held = self.known_here.get_or_init(|| held_by_remotes(self.repo)).contains(&approval.identity());
        if held {
            let _ = state::record_approval(self.repo, approval);
        }
        held
    }

    fn doubt(&self) -> Doubt {
        match self.trust {
            _ if self.owned => Doubt::NotByAnOwner,
            Trust::Local | Trust::Unsigned => Doubt::UnknownHere,
            Trust::SignedOnly => Doubt::Unsigned,
        }
    }
}

/// A branch whose lock cannot be read vouches for nothing.
fn held_by_remotes(repo: &Repo) -> BTreeSet<String> {
    let mut seen = BTreeSet::new();
    let tips = repo.refs("refs/remotes/").unwrap_or_default();
    let trees = tips.into_iter().filter_map(|(_, tip)| repo.tree_of(Some(tip)).ok());
    let distinct = trees
        .filter(|tree| seen.insert(repo.file(*tree, &tg_policy::LOCK_FILE.into()).ok().flatten().map(|lock| lock.id)));
    distinct
        .filter_map(|tree| Rules::lock_of(repo, tree).ok())
        .flat_map(|lock| lock.approvals)
        .map(|approval| approval.identity())
        .collect()
}
