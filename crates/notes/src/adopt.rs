//! Writes and pins many notes at once, for fixes that an audit has looked at.

use std::collections::BTreeMap;

use tg_git::{Edit, Repo};
use tg_policy::{NOTES_FILE, Note};

use crate::draft::Draft;
use crate::pinning::Pinned;
use crate::protect::from_evidence;
use tg_gate::execute::proof::Proved;
use tg_gate::inspect::rules::Rules;
use tg_gate::{Error, Result};
use tg_history::Evidence;
use tg_history::audit::{Standing, note_for};
use tg_history::find::PastFix;

pub struct Adoption<'r> {
    draft: Draft<'r>,
    proofs: Vec<Proved>,
}

impl<'r> Adoption<'r> {
    pub fn open(repo: &'r Repo) -> Result<Self> {
        Ok(Self { draft: Draft::open(repo)?.in_bulk(), proofs: Vec::new() })
    }

    /// The notes as they are now that this run has its turn. Another run may have written some in the meantime.
    pub fn rules(&self) -> &Rules {
        &self.draft.rules
    }

    /// The notes that a person has retired, each as it last stood. `None` for one that this clone's history lacks.
    pub fn retired(&self) -> Result<BTreeMap<String, Option<Note>>> {
        let (repo, rules) = (self.draft.repo, self.rules());
        let approved = rules.lock.approvals.iter().filter_map(|approval| approval.subject.id());
        let mut retired: BTreeMap<String, Option<Note>> =
            approved.filter(|id| rules.note(id).is_none()).map(|id| (id.to_owned(), None)).collect();
        let versions =
            if retired.is_empty() { Vec::new() } else { repo.versions_of(repo.require_head()?, &NOTES_FILE.into())? };
        for commit in versions {
            let Ok(earlier) = Rules::of(repo, repo.tree_of(Some(commit))?) else { continue };
            for (id, note) in retired.iter_mut().filter(|(_, note)| note.is_none()) {
                *note = earlier.note(id).cloned();
            }
            if retired.values().all(Option::is_some) {
                break;
            }
        }
        Ok(retired)
    }

    /// `wanted`, or else that with `mark`, or else with a number too. A retired note's id is never used again.
    pub fn free_id(&self, wanted: &str, mark: &str) -> String {
        let mut taken = self.draft.subjects();
        taken.extend(self.rules().lock.approvals.iter().map(|approval| approval.subject.clone()));
        let (mut id, mut number) = (wanted.to_owned(), 1);
        while taken.iter().any(|subject| subject.name().eq_ignore_ascii_case(&id)) {
            id = if number == 1 { format!("{wanted}-{mark}") } else { format!("{wanted}-{mark}-{number}") };
            number += 1;
        }
        id
    }

    /// The note of a fix, with words that say what its guard does and why.
    pub fn note_for(&self, fix: &PastFix, standing: &Standing) -> Result<Note> {
        let words = tg_history::words_of(self.draft.repo, &[fix.commit], fix.told.as_deref())?;
        self.draft.worded(&note_for(fix), &words, standing.evidence(), standing.undo())
    }

    /// Without evidence, a tripwire, whose guard also takes in what `undo` takes out. A note that cannot be pinned leaves no trace.
    pub fn add(
        &mut self,
        id: &str,
        mut note: Note,
        evidence: Option<Evidence>,
        undo: &[Edit],
    ) -> Result<&Proved, Error> {
        let before = self.draft.rules.clone();
        let proved = match evidence {
            Some(evidence) => from_evidence(&mut self.draft, id, &mut note, evidence),
            None => self.draft.pin_tripwire(id, &Note { tripwire: true, ..note }, undo),
        };
        Ok(self.proofs.push_mut(proved.inspect_err(|_| self.draft.rules = before)?))
    }

    pub fn save(self) -> Result<Pinned> {
        let written = if self.proofs.is_empty() { Vec::new() } else { self.draft.save()? };
        Ok(Pinned { proofs: self.proofs, written, ..Pinned::default() })
    }
}
