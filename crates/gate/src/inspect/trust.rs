//! Which approvals count.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use tg_git::Repo;
use tg_policy::approval::{self, Approval};
use tg_policy::{Lock, Settings, Subject};

use crate::conclude::fact::Doubt;
use crate::error::Result;
use crate::inspect::default_branch::DefaultBranch;
use crate::inspect::former_settings::settings_by_digest;
use crate::inspect::rules::Rules;
use crate::inspect::signing;
use crate::state;

/// What counts besides an owner's signature, where the base names no owners.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trust {
    pub unsigned: Unsigned,
    pub proposals: Proposals,
}

impl Trust {
    pub const LOCAL: Self = Self { unsigned: Unsigned::KnownHere, proposals: Proposals::ByBranch };
}

/// Which approvals that a person gave at a terminal count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsigned {
    /// Those that this clone made, or has seen on a remote-tracking branch.
    KnownHere,
    None,
    /// The team reviews changes to the lock.
    All,
}

impl Unsigned {
    pub fn all_if(is_trusted: bool) -> Self {
        if is_trusted { Self::All } else { Self::None }
    }
}

/// What becomes of a proposal. In a hook, one that the default branch holds is policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proposals {
    /// As one of the next two, by the branch that is checked out.
    ByBranch,
    /// It is let through, on its way to a review.
    OffDefault,
    /// It is refused: only a review brings it here.
    OntoDefault,
    /// In `verify`, whose base is the policy, with no approver's review.
    Unreviewed,
    Reviewed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    /// The table is as the base has it.
    Unchanged,
    /// The base has no such table, so it needs no approval.
    New,
    Approved,
    /// Proposals lead to the new table, and may wait for their review here.
    Proposed,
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
    /// The base's settings, less what is only proposed.
    pub in_force: Settings,
    owners: Vec<String>,
    /// The invariants of which the candidate changes the stored guard alone.
    guards_only: BTreeSet<Subject>,
    known_here: OnceLock<BTreeSet<String>>,
    default_branch: DefaultBranch<'a>,
}

impl<'a> Approvals<'a> {
    pub fn new(repo: &'a Repo, trust: Trust, base: &Rules, candidate: &Rules) -> Result<Self> {
        let default_branch = DefaultBranch::of(repo);
        let in_force = match trust.proposals {
            Proposals::Unreviewed | Proposals::Reviewed => base.pinned_settings(),
            _ => default_branch.settings_in_force(base)?,
        };
        let (owners, known_here) = (in_force.owners.clone(), OnceLock::new());
        let is_guard_only = |subject: &Subject| {
            base.pins_of(subject)
                .zip(candidate.pins_of(subject))
                .is_some_and(|(old, new)| old.differ_only_in_guard(new))
        };
        let new = candidate.lock.approvals_beyond(&base.lock).into_iter().map(|approval| approval.subject.clone());
        let guards_only = new.filter(is_guard_only).collect();
        let mut approvals = Self { repo, trust, in_force, owners, guards_only, known_here, default_branch };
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
        let versions = settings_by_digest(self.repo, candidate, changes.len() > 1)?;
        let mut reached = BTreeSet::from([base.digest(&Subject::Settings)]);
        loop {
            let known = reached.len();
            for change in &changes {
                let is_next = !reached.contains(&change.to) && change.from.iter().any(|from| reached.contains(from));
                if is_next && self.counts(change)? {
                    self.owners.extend(versions.get(&change.to).into_iter().flat_map(|it| it.owners.clone()));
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
        // Once an invariant is retired, its id is free for a new one.
        let leads = |counts: &dyn Fn(&Approval) -> Result<bool>| -> Result<bool> {
            let leads_to = |to| approval::leads(&new, subject, (&from, to), counts);
            Ok(leads_to(&to)? || leads_to(approval::ABSENT)?)
        };
        Ok(if leads(&|it| self.counts(it))? {
            Consent::Approved
        } else if leads(&|it| Ok(self.may_wait(it) || self.counts(it)?))? {
            Consent::Proposed
        } else if !leads(&|_| Ok(true))? {
            Consent::Missing
        } else {
            Consent::Untrusted(self.doubt(subject, new.iter().any(|it| it.subject == *subject && it.proposed)))
        })
    }

    /// Whether a review can accept a change to this. With no approvers or owners, only that of a guard can be.
    fn has_reviewers(&self, subject: &Subject) -> bool {
        !self.in_force.approvers().is_empty() || (self.in_force.owners.is_empty() && self.guards_only.contains(subject))
    }

    /// Whether the change to a table is a proposal that no one in particular has to review.
    pub fn rests_on_any_writer(&self, base: &Lock, candidate: &Lock, subject: &Subject) -> bool {
        let is_unvouched = |it: &&Approval| {
            let is_only_reviewed = self.trust.proposals == Proposals::Reviewed && self.trust.unsigned == Unsigned::None;
            it.subject == *subject && (it.proposed || is_only_reviewed)
        };
        self.in_force.approvers().is_empty()
            && self.owners.is_empty()
            && candidate.approvals_beyond(base).iter().any(is_unvouched)
    }

    fn counts(&self, approval: &Approval) -> Result<bool> {
        if signing::is_signed_by(&self.owners, approval)? {
            return Ok(true);
        }
        Ok(self.in_force.owners.is_empty()
            && match (self.trust.proposals, self.trust.unsigned) {
                (Proposals::Reviewed, _) if self.has_reviewers(&approval.subject) => true,
                (Proposals::Reviewed | Proposals::Unreviewed, _) if approval.proposed => false,
                _ if approval.proposed => self.default_branch.holds(approval),
                (_, Unsigned::All) => true,
                (_, Unsigned::None) => false,
                (_, Unsigned::KnownHere) => state::knows_approval(self.repo, approval) || self.is_on_a_remote(approval),
            })
    }

    fn may_wait(&self, approval: &Approval) -> bool {
        approval.proposed
            && self.has_reviewers(&approval.subject)
            && match self.trust.proposals {
                Proposals::ByBranch => !self.repo.branch().is_ok_and(|name| self.default_branch.is(&name)),
                other => other == Proposals::OffDefault,
            }
    }

    /// A yes is kept, because a branch is often deleted between its merge and the push of that merge.
    fn is_on_a_remote(&self, approval: &Approval) -> bool {
        let held = self.known_here.get_or_init(|| held_by_remotes(self.repo)).contains(&approval.identity());
        if held {
            let _ = state::record_approval(self.repo, approval);
        }
        held
    }

    fn doubt(&self, subject: &Subject, is_proposed: bool) -> Doubt {
        match (self.trust.proposals, self.trust.unsigned) {
            _ if !self.in_force.owners.is_empty() => Doubt::NotByAnOwner,
            _ if is_proposed && !self.has_reviewers(subject) => Doubt::NoApprovers,
            (Proposals::Unreviewed, _) if self.has_reviewers(subject) => Doubt::Unreviewed,
            _ if is_proposed => Doubt::OnDefaultBranch,
            (_, Unsigned::KnownHere | Unsigned::All) => Doubt::UnknownHere,
            (_, Unsigned::None) => Doubt::Unsigned,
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
