//! Gets each test judged at the least cost: not at all, in a shared run, or alone. Then it stores what was learned.

use std::collections::{BTreeMap, BTreeSet};

use tg_base::parallel;
use tg_policy::Proof;
use tg_run::{Reuse, Rights, Sandbox};

use super::need::{Need, UNKNOWN};
use super::{Inspected, Judge, Scope, Untested};
use crate::conclude::fact::{Cause, Fact};
use crate::conclude::verdict::{Caution, Finding};
use crate::error::Result;
use crate::plan::run_cache::{LastPass, RunCache, TracedRun};
use crate::state;

impl Judge<'_> {
    pub(super) fn run_tests(&self, inspected: &[Inspected<'_>], scope: &Scope) -> Vec<Finding> {
        let untested: Vec<Untested<'_>> = inspected.iter().filter_map(Inspected::untested).collect();
        let learns = self.reuse == Reuse::Cache && !untested.is_empty() && !matches!(scope, Scope::Only(_));
        let cache = if learns { RunCache::load(self.repo) } else { RunCache::default() };
        let found = self.known(&cache, &untested);
        let known = |id: &str| found.get(id).copied().unwrap_or(UNKNOWN);
        // Only a commit is spared a run, and not that of a note which has just failed.
        let may_be_spared = |id: &str| matches!(scope, Scope::Changed(failing) if !failing.contains(&id.into()));
        let mut sparable = untested.clone();
        sparable.retain(|note| may_be_spared(note.id) && known(note.id).need != Need::Nothing);
        let armed = self.still_armed(&sparable);
        let due = |id: &str| {
            if may_be_spared(id) { known(id).given(armed.contains(id)) } else { known(id).in_full() }
        };
        let is_undone =
            |it: &Inspected<'_>| matches!(it, Inspected::Settled(found) if found.cause() == Cause::FixUndone);
        self.confine_if_reopened(
            inspected.iter().any(is_undone),
            untested.iter().filter(|note| due(note.id).need != Need::Nothing),
        );
        let must_run_alone = |id: &str| known(id).last_pass.is_some_and(|last_pass| last_pass.must_run_alone);
        let mut confinable = untested.clone();
        confinable.retain(|note| due(note.id).need == Need::TestAndCanary && !state::is_left(self.repo, note.pins));
        let mut can_share = untested.clone();
        can_share.retain(|note| due(note.id).need != Need::Nothing && !must_run_alone(note.id));
        let losses = if self.keeps_notes_apart() { BTreeMap::new() } else { self.losses(&can_share) };
        can_share.retain(|note| !self.may_be_masked(note, &losses));
        let (mut learned, mut together) = (RunCache::default(), BTreeSet::new());
        let batches = self.batches(can_share.into_iter()).unwrap_or_default();
        for (holding, traced_run) in batches.iter().filter_map(|batch| self.hold_together(batch, &due).ok()) {
            for (member, last_pass) in holding {
                together.insert(member.id);
                if let Some(traced_run) = &traced_run {
                    learned.add(member.id, traced_run, last_pass);
                }
            }
        }
        let outcomes = parallel::map_on(self.settings.jobs(), inspected, |inspected| match inspected {
            Inspected::Settled(finding) => ((**finding).clone(), None),
            Inspected::Untested(note) if together.contains(note.id) || due(note.id).need == Need::Nothing => {
                (Finding { proof: Some(note.pins.proof), ..self.tested(note, Fact::Passed) }, None)
            }
            Inspected::Untested(note) => {
                let vouched = due(note.id).vouched(note, &self.settings);
                let unjudged = |error| (self.tested(note, Fact::CannotRun(Box::new(error))), None);
                self.run_alone(note, vouched.as_ref(), due(note.id).need).unwrap_or_else(unjudged)
            }
        });
        let (mut findings, alone): (Vec<Finding>, Vec<Option<(TracedRun, LastPass)>>) = outcomes.into_iter().unzip();
        // A bad change can fail the cases of other notes in the same process, which says nothing against sharing it.
        let all_hold = findings.iter().all(Finding::is_held);
        let tried: BTreeSet<String> = batches.iter().flat_map(super::batch::Batch::ids).collect();
        let ids = findings.iter().map(|finding| finding.subject.name());
        for (id, (traced_run, last_pass)) in ids.zip(alone).filter_map(|(id, cached)| Some((id, cached?))) {
            learned.add(
                id,
                &traced_run,
                LastPass { must_run_alone: must_run_alone(id) || (all_hold && tried.contains(id)), ..last_pass },
            );
        }
        if learns && self.rights() == Rights::User {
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
    pub fn rehearse(&self, proven: &BTreeSet<&str>) -> Result<()> {
        let (inspected, _) = self.inspect(&Scope::All)?;
        let (cache, mut learned) = (RunCache::load(self.repo), RunCache::default());
        let apart: BTreeMap<_, _> =
            cache.0.iter().flat_map(|it| &it.notes).filter(|(_, last_pass)| last_pass.must_run_alone).collect();
        let notes =
            inspected.iter().filter_map(Inspected::untested).filter(|it| !apart.contains_key(&it.id.to_owned()));
        for batch in self.batches(notes.filter(|note| note.pins.proof == Proof::Proven))? {
            if batch.members.iter().any(|member| proven.contains(member.id)) {
                let (holding, Some(traced_run)) = self.hold_together(&batch, &|_| UNKNOWN)? else { continue };
                for (member, last_pass) in holding {
                    learned.add(member.id, &traced_run, last_pass);
                }
            }
        }
        learned.save(self.repo, &self.rules);
        Ok(())
    }
}
