//! A proposal is policy once the remote's default branch holds it: only a review gets it there.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use tg_git::Repo;
use tg_policy::approval::Approval;
use tg_policy::{Settings, Subject};

use crate::error::Result;
use crate::inspect::former_settings::settings_by_digest;
use crate::inspect::rules::Rules;
use crate::state;

/// It asks git only once a proposal is in question.
pub struct DefaultBranch<'a> {
    repo: &'a Repo,
    known: OnceLock<Known>,
}

struct Known {
    names: BTreeSet<String>,
    approvals: BTreeSet<String>,
}

impl<'a> DefaultBranch<'a> {
    pub fn of(repo: &'a Repo) -> Self {
        Self { repo, known: OnceLock::new() }
    }

    /// A branch whose lock cannot be read vouches for nothing.
    fn known(&self) -> &Known {
        self.known.get_or_init(|| {
            let branches = self.repo.default_branches().unwrap_or_default();
            let trees = branches.iter().filter_map(|branch| self.repo.tree_of(Some(branch.tip?)).ok());
            let locks = trees.filter_map(|tree| Rules::lock_of(self.repo, tree).ok());
            let approvals = locks.flat_map(|lock| lock.approvals).map(|it| it.identity()).collect();
            Known { names: branches.into_iter().map(|branch| branch.name).collect(), approvals }
        })
    }

    /// Whether this ref is it.
    pub fn is(&self, name: &str) -> bool {
        self.known().names.contains(name)
    }

    /// A yes is kept, so that later commits need not ask.
    pub fn holds(&self, proposal: &Approval) -> bool {
        if state::knows_approval(self.repo, proposal) {
            return true;
        }
        let is_held = self.known().approvals.contains(&proposal.identity());
        if is_held {
            let _ = state::record_approval(self.repo, proposal);
        }
        is_held
    }

    /// The settings of `base`, or those from before the proposals that still wait. If these are lost, the defaults.
    pub fn settings_in_force(&self, base: &Rules) -> Result<Settings> {
        let changes = base.lock.approvals.iter().rev().filter(|it| it.subject == Subject::Settings);
        let own = base.lock.digest(&Subject::Settings);
        let mut digest = &own;
        for change in changes {
            if change.to == *digest {
                let Some(earlier) = change.from.first().filter(|_| change.proposed && !self.holds(change)) else {
                    break;
                };
                digest = earlier;
            }
        }
        if *digest == own {
            return Ok(base.pinned_settings());
        }
        Ok(settings_by_digest(self.repo, base, true)?.remove(digest).unwrap_or_default())
    }
}

/// The settings that judge a change to these rules in this clone.
pub fn settings_in_force(repo: &Repo, rules: &Rules) -> Result<Settings> {
    DefaultBranch::of(repo).settings_in_force(rules)
}
