//! Gets each test judged at the least cost: not at all, in a shared run, or alone. Then it stores what was learned.

use std::collections::{BTreeMap, BTreeSet};

use tg_base::parallel;
use tg_policy::Proof;
use tg_run::{Reuse, Sandbox};

use super::need::{Known, Need, UNKNOWN};
use super::{Inspected, Judge, Scope, Untested};
use crate::error::Result;
use crate::fact::Fact;
use crate::lessons::{Held, Lessons, Seen};
use crate::state;
use crate::verdict::{Caution, Finding};

impl Judge<'_> {
    pub(super) fn run_tests(&self, inspected: &[Inspected<'_>], scope: &Scope) -> Vec<Finding> {
        let untested: Vec<Untested<'_>> = inspected.iter().filter_map(Inspected::untested).collect();
        let learns = self.reuse == Reuse::Cache && !untested.is_empty() && !matches!(scope, Scope::Only(_));
        let lessons = if learns { Lessons::load(self.repo) } else { Lessons::default() };
        let found = self.known(&lessons, &untested);
        let known = |id: &str| found.get(id).copied().unwrap_or(UNKNOWN);
        // Only a commit is spared a run, and not that of a note which has just failed.
        let due = |id: &str| match scope {
            Scope::Changed(failing) if !failing.contains(&id.into()) => known(id),
            _ => Known { need: Need::TestAndCanary, ..known(id) },
        };
        let is_apart = |id: &str| known(id).held.is_some_and(|held| held.is_apart);
        let mut confinable = untested.clone();
        confinable.retain(|note| due(note.id).need == Need::TestAndCanary && !state::is_left(self.repo, note.pins));
        let mut sociable = untested.clone();
        sociable.retain(|note| due(note.id).need != Need::Nothing && !is_apart(note.id));
        let losses = if self.keeps_notes_apart() { BTreeMap::new() } else { self.losses(&sociable) };
        sociable.retain(|note| !self.may_be_masked(note, &losses));
        let (mut learned, mut together) = (Lessons::default(), BTreeSet::new());
        let companies = self.companies(sociable.into_iter()).unwrap_or_default();
        for (holding, seen) in companies.iter().filter_map(|company| self.hold_together(company, &due).ok()) {
            for (member, held) in holding {
                together.insert(member.id);
                if let Some(seen) = &seen {
                    learned.add(member.id, seen, held);
                }
            }
        }
        let outcomes = parallel::map_on(self.settings.jobs(), inspected, |inspected| match inspected {
            Inspected::Settled(finding) => ((**finding).clone(), None),
            Inspected::Untested(note) if together.contains(note.id) || due(note.id).need == Need::Nothing => {
                (Finding { proof: Some(note.pins.proof), ..self.tested(note, Fact::Passed) }, None)
            }
            Inspected::Untested(note) => {
                let vouched = due(note.id).held.filter(|_| due(note.id).need == Need::Test);
                let unjudged = |error| (self.tested(note, Fact::CannotRun(Box::new(error))), None);
                self.run_alone(note, vouched).unwrap_or_else(unjudged)
            }
        });
        let (mut findings, alone): (Vec<Finding>, Vec<Option<(Seen, Held)>>) = outcomes.into_iter().unzip();
        // A bad change can fail the cases of other notes in the same process, which says nothing against sharing it.
        let all_hold = findings.iter().all(Finding::is_held);
        let tried: BTreeSet<String> = companies.iter().flat_map(super::company::Company::ids).collect();
        let ids = findings.iter().map(|finding| finding.subject.name());
        for (id, (seen, held)) in ids.zip(alone).filter_map(|(id, lesson)| Some((id, lesson?))) {
            learned.add(id, &seen, Held { is_apart: is_apart(id) || (all_hold && tried.contains(id)), ..held });
        }
        if learns {
            learned.save(self.repo, &self.rules);
        }
        // That is said once. On a machine with no sandbox at all, only `status` says it.
        let is_news = |note: &&Untested<'_>| state::is_left(self.repo, note.pins) && Sandbox::available().is_some();
        let left: BTreeSet<&str> = confinable.iter().filter(is_news).map(|note| note.id).collect();
        for finding in findings.iter_mut().filter(|finding| finding.subject.id().is_some_and(|id| left.contains(id))) {
            finding.cautions.push(Caution::CanaryLeft);
        }
        findings
    }

    /// Tries the shared runs of notes that have just been proven, so that the next commit need not.
    pub(crate) fn rehearse(&self, proven: &BTreeSet<&str>) -> Result<()> {
        let (inspected, _) = self.inspect(&Scope::All)?;
        let (lessons, mut learned) = (Lessons::load(self.repo), Lessons::default());
        let apart: BTreeMap<_, _> =
            lessons.0.iter().flat_map(|it| &it.notes).filter(|(_, held)| held.is_apart).collect();
        let notes =
            inspected.iter().filter_map(Inspected::untested).filter(|it| !apart.contains_key(&it.id.to_owned()));
        for company in self.companies(notes.filter(|note| note.pins.proof == Proof::Proven))? {
            if company.members.iter().any(|member| proven.contains(member.id)) {
                let (holding, Some(seen)) = self.hold_together(&company, &|_| UNKNOWN)? else { continue };
                for (member, held) in holding {
                    learned.add(member.id, &seen, held);
                }
            }
        }
        learned.save(self.repo, &self.rules);
        Ok(())
    }
}
