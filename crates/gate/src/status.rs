//! Where each invariant stands, without running anything.

use tg_git::Repo;
use tg_policy::{Note, Proof, Subject};

use crate::conclude::fact::PinMismatch;
use crate::drift::{self, Drift};
use crate::enforce::attempts::Attempts;
use crate::error::Result;
use crate::inspect::pins;
use crate::inspect::rules::Rules;
use crate::state;

#[derive(serde::Serialize)]
pub struct InvariantStatus {
    pub id: String,
    #[serde(flatten)]
    pub note: Option<Note>,
    pub pinned: bool,
    pub proof: Proof,
    pub attempts: u32,
    /// Whether it was refused and has not held since.
    pub failing: bool,
    /// Whether the hooks could not confine its canary when that was last due.
    pub canary_left_to_verify: bool,
    /// How the work tree differs from the pins.
    #[serde(skip)]
    pub mismatch: Option<PinMismatch>,
    #[serde(skip)]
    pub drift: Vec<Drift>,
}

pub fn invariants(repo: &Repo) -> Result<Vec<InvariantStatus>> {
    let mut rules = Rules::of_work_tree(repo)?;
    // A note that was deleted along with its pins is still in force.
    let committed = Rules::of_base(repo, repo.head())?.lock;
    let approved: Vec<Subject> =
        rules.lock.approvals_beyond(&committed).iter().map(|new| new.subject.clone()).collect();
    for subject in committed.subjects() {
        if subject != Subject::Settings && !rules.lock.has(&subject) && !approved.contains(&subject) {
            rules.lock.copy_table(&committed, &subject);
        }
    }
    if rules.ids().is_empty() {
        return Ok(Vec::new());
    }
    let (tree, attempts) = (repo.work_tree()?, Attempts::load(repo)?);
    rules.follow(repo, repo.head(), tree)?;
    let failing = attempts.failing();
    let standing = |id: &str| {
        let (subject, table) = (Subject::Invariant(id.to_owned()), rules.lock.invariants.get(id));
        Ok(InvariantStatus {
            id: id.to_owned(),
            note: rules.note(id).cloned(),
            pinned: table.is_some(),
            proof: table.map_or(Proof::Unproven, |table| state::proof(repo, table)),
            attempts: attempts.count(&subject),
            failing: failing.contains(&subject),
            canary_left_to_verify: table.is_some_and(|table| state::is_left(repo, table)),
            mismatch: pins::mismatch(repo, tree, &rules, &subject)?,
            drift: drift::of(repo, &rules, id, tree)?,
        })
    };
    rules.ids().into_iter().map(standing).collect()
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{in_a_repository, sh};
    use tg_policy::{LOCK_FILE, Lock};

    use super::*;
    use crate::samples::{approval, protected, repo};

    #[test]
    fn a_deleted_note_is_in_force_unless_its_retirement_is_approved() {
        in_a_repository(|| {
            protected(&["a", "b"]);
            sh("rm SECURITY_NOTES.md");
            let mut lock = Lock::default();
            lock.approvals.push(approval("b", "retired"));
            std::fs::write(LOCK_FILE, lock.render()).unwrap();
            let found = invariants(&repo()).unwrap();
            assert!(
                matches!(&found[..], [InvariantStatus { id, mismatch: Some(PinMismatch::NoteRemoved), .. }] if id == "a")
            );
        });
    }
}
