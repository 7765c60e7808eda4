//! Where each invariant stands, without running anything.

use serde::Serialize;

use super::attempts::Attempts;
use super::{Rules, pins, state};
use crate::error::Result;
use crate::git::Repo;
use crate::policy::Note;
use crate::policy::lock::Proof;

#[derive(Serialize)]
pub struct Standing {
    pub id: String,
    #[serde(flatten)]
    pub note: Option<Note>,
    pub pinned: bool,
    pub proof: Proof,
    pub attempts: u32,
    /// Whether it was refused and has not held since.
    pub failing: bool,
    /// How the work tree differs from the pins.
    pub problem: Option<String>,
}

pub fn invariants(repo: &Repo) -> Result<Vec<Standing>> {
    let mut rules = Rules::of_work_tree(repo)?;
    // A note that was deleted along with its pins is still in force.
    let committed = Rules::of_base(repo, repo.head())?.lock;
    let retired = |id: &str| rules.lock.approvals_beyond(&committed).iter().any(|approval| approval.id == id);
    for id in committed.invariants.keys().filter(|id| !rules.lock.has(id) && !retired(id)).collect::<Vec<_>>() {
        rules.lock.copy_table(&committed, id);
    }
    if rules.ids().is_empty() {
        return Ok(Vec::new());
    }
    let (tree, attempts) = (repo.work_tree()?, Attempts::load(repo)?);
    let failing = attempts.failing();
    let standing = |id: &str| {
        let table = rules.lock.invariants.get(id);
        Ok(Standing {
            id: id.to_owned(),
            note: rules.note(id).cloned(),
            pinned: table.is_some(),
            proof: table.map_or(Proof::Unproven, |table| state::proof(repo, table)),
            attempts: attempts.count(id),
            failing: failing.contains(id),
            problem: pins::own_breach(repo, tree, &rules, id)?.map(|breach| breach.message),
        })
    };
    rules.ids().into_iter().map(standing).collect()
}
