//! Writes and pins many notes at once, for fixes that an audit has looked at.

use tg_git::Repo;
use tg_policy::{Note, Subject};

use crate::draft::Draft;
use crate::error::{Error, Result};
use crate::historian::{Evidence, Historian, Origin};
use crate::pinning::Pinned;
use crate::proof::Proved;
use crate::protect::from_evidence;

pub struct Adoption<'r> {
    draft: Draft<'r>,
    proofs: Vec<Proved>,
}

impl<'r> Adoption<'r> {
    pub fn open(repo: &'r Repo, historian: &'r dyn Historian) -> Result<Self> {
        Ok(Self { draft: Draft::open(repo, historian)?.in_bulk(), proofs: Vec::new() })
    }

    /// `wanted`, or that with `mark` if it is taken. `None` if a person has retired a note of either id.
    pub fn free_id(&self, wanted: &str, mark: &str) -> Option<String> {
        let (draft, subjects) = (&self.draft, self.draft.subjects());
        let is_taken = |id: &String| subjects.iter().any(|subject| subject.name().eq_ignore_ascii_case(id));
        let is_retired =
            |id: &String| draft.rules.lock.approvals.iter().any(|it| it.subject == Subject::Invariant(id.clone()));
        let ids = [wanted.to_owned(), format!("{wanted}-{mark}")];
        ids.into_iter().find(|id| !is_taken(id)).filter(|id| !is_retired(id))
    }

    /// Without evidence, a tripwire. A note that cannot be pinned leaves no trace.
    pub fn add(&mut self, id: &str, mut note: Note, evidence: Option<Evidence>) -> Result<&Proved, Error> {
        let before = self.draft.rules.clone();
        let proved = match evidence {
            Some(evidence) => from_evidence(&mut self.draft, id, &mut note, evidence),
            None => self.draft.pin_tripwire(id, &Note { tripwire: true, ..note }, Origin::Fix),
        };
        Ok(self.proofs.push_mut(proved.inspect_err(|_| self.draft.rules = before)?))
    }

    pub fn save(self) -> Result<Pinned> {
        let written = if self.proofs.is_empty() { Vec::new() } else { self.draft.save()? };
        Ok(Pinned { proofs: self.proofs, written, ..Pinned::default() })
    }
}
