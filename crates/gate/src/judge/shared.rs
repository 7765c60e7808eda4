//! Judges a batch in as few runs as will do. It only ever finds that a note holds; any other note then runs alone.
//!
//! One note's cases can change how another's end. So each canary must be caught with the whole batch in the process.

mod canaries;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tg_base::parallel;
use tg_git::{Edit, Entry, Oid};
use tg_lang::kept::is_laid_over;
use tg_policy::{RepoPath, hash_of};
use tg_run::{Cases, Ending, Run, Status};

use super::batch::Batch;
use super::need::Known;
use super::{Judge, Untested};
use crate::conclude::expected::Expected;
use crate::error::Result;
use crate::execute::overlay::TestOverlay;
use crate::execute::trial::Trial;
use crate::inspect::harness;
use crate::inspect::trust::Consent;
use crate::plan::run_cache::{LastPass, TracedRun};
use crate::state;

pub(super) type Holding<'u> = Vec<(Untested<'u>, LastPass)>;

struct Shared<'s, 'u> {
    judge: &'s Judge<'s>,
    batch: &'s Batch<'u>,
    overlay: TestOverlay,
}

/// The name under which an outcome for all of `members` is cached.
fn memory(outcome: &str, members: &[Untested<'_>]) -> String {
    hash_of(&(outcome, members.iter().map(|member| member.pins).collect::<Vec<_>>()))
}

impl Judge<'_> {
    /// The members that hold, and what their cases used, if that was traced.
    pub(super) fn hold_together<'u, 'l>(
        &self,
        batch: &Batch<'u>,
        known: &(dyn Fn(&str) -> Known<'l> + Sync),
    ) -> Result<(Holding<'u>, Option<TracedRun>)> {
        let shared = Shared { judge: self, batch, overlay: self.overlay_of(batch)? };
        let mut trees = vec![shared.overlay.tree];
        let (passing, ids) = (shared.passing(&shared.traced(shared.overlay.tree)?)?, batch.ids());
        let earlier = |member: &Untested<'_>| known(member.id).vouched(member, &self.settings);
        let is_spared =
            |member: &Untested<'_>| earlier(member).is_some_and(|it| it.has_pinned_harness || it.is_canary_owed);
        let swaps =
            parallel::map(&passing, |member| if is_spared(member) { Ok(Vec::new()) } else { self.swap(member) });
        let swaps = swaps.into_iter().collect::<Result<Vec<_>>>()?;
        let mut holding = Holding::new();
        // By the edits that give them their pinned harness, the members that pass under it.
        let mut under_harness: HashMap<&[Edit], BTreeSet<&str>> = HashMap::new();
        for (member, swap) in passing.iter().zip(&swaps) {
            if !swap.is_empty() && !under_harness.contains_key(&swap[..]) {
                let tree = shared.harnessed(swap, &swaps)?;
                under_harness.insert(swap, shared.passing(&shared.traced(tree)?)?.iter().map(|it| it.id).collect());
                trees.extend((!trees.contains(&tree)).then_some(tree));
            }
            if under_harness.get(&swap[..]).is_some_and(|passing| !passing.contains(member.id)) {
                continue;
            }
            let is_vouched =
                |it: &LastPass| it.is_canary_owed || ids.iter().all(|id| id == member.id || it.batch.contains(id));
            let anew = || LastPass {
                batch: ids.clone(),
                ..LastPass::alone(member.pins, &self.settings, false, swap.is_empty())
            };
            let owing = || known(member.id).owing(member, &self.settings);
            holding.push((*member, earlier(member).filter(is_vouched).or_else(owing).unwrap_or_else(anew)));
        }
        let doubted = holding.iter().filter(|(_, last_pass)| last_pass.vouched_at.is_none()).map(|(member, _)| *member);
        let doubted: Vec<_> = doubted.collect();
        let caught = self.confined(|rights| shared.caught(&doubted, rights))?;
        let is_settled =
            |id: &str| caught.as_ref().map_or(doubted.iter().any(|it| it.id == id), |ids| ids.contains(id));
        for (member, last_pass) in holding.iter_mut().filter(|(member, _)| is_settled(member.id)) {
            state::record_left(self.repo, member.pins, caught.is_none());
            last_pass.vouched_at = Some(jiff::Timestamp::now());
            state::record_canary(self.repo, member.pins, false);
            state::record_live_files(self.repo, member.pins, &[]);
        }
        holding.retain(|(_, last_pass)| last_pass.vouched_at.is_some());
        let laid = batch.copies.keys().filter(|path| is_laid_over(path));
        let jobs = trees.into_iter().map(|tree| Ok(shared.traced(tree)?.job)).collect::<Result<Vec<_>>>()?;
        Ok((holding, TracedRun::of(&self.runner, self.tree, &jobs, laid)))
    }

    /// What gives the candidate this note's pinned harness.
    fn swap(&self, member: &Untested<'_>) -> Result<Vec<Edit>> {
        let (repo, Untested { id, note, pins, consent }) = (self.repo, *member);
        let overlay = TestOverlay::kept(repo, id, (note, pins), self.tree)?;
        if pins.harness == Some(harness::pin(&harness::files(repo, overlay.tree, &overlay.note)?)) {
            return Ok(Vec::new());
        }
        let source = self.pinned_tree(member)?.or((consent == Consent::Unchanged).then_some(self.base.tree));
        source.map_or(Ok(Vec::new()), |source| {
            harness::swap(repo, &overlay.note, overlay.tree, overlay.lay(repo, source)?)
        })
    }
}

impl<'u> Shared<'_, 'u> {
    /// Where each member gets a process of its own, only those that are `wanted` run.
    fn trial(&self, tree: Oid, wanted: &[Untested<'_>]) -> Result<Trial<'_>> {
        let mut trial = self.judge.trial_of(self.batch, &self.overlay, tree)?;
        if self.judge.keeps_notes_apart() {
            trial.job.forks = wanted.iter().map(|member| self.batch.files_of(member.id)).collect();
        }
        Ok(trial)
    }

    fn traced(&self, tree: Oid) -> Result<Trial<'_>> {
        Ok(self.trial(tree, &self.batch.members)?.traced(self.judge.traces()).with_rights(self.judge.rights()))
    }

    fn cases(&self, run: &Run) -> Cases {
        run.cases.as_ref().map(|cases| self.batch.as_pinned(cases)).unwrap_or_default()
    }

    fn passing(&self, trial: &Trial<'_>) -> Result<Vec<Untested<'u>>> {
        let members = &self.batch.members;
        let memory = memory("passed", members);
        if trial.is_known(&memory) {
            return Ok(members.clone());
        }
        // Whatever fails here is confirmed alone.
        let run = trial.runner.run(&trial.job)?;
        let cases = self.cases(&run);
        let failed: Vec<&String> = cases.named(Status::Failed).chain(cases.named(Status::Unloadable)).collect();
        let is_pinned = |name: &&String| self.batch.members.iter().any(|member| member.pins.cases.contains(*name));
        let has_unused_outputs = tg_run::presets::reports_unused_outputs(&run.output);
        let passes = |member: &&Untested<'u>| {
            let expected = Expected::from(member.pins);
            let is_explained = (!failed.is_empty() && (expected.are_picked || failed.iter().all(is_pinned)))
                || (expected.are_picked && has_unused_outputs);
            matches!(run.ending, Ending::Exit(code) if code == 0 || is_explained)
                && expected.unmet(Some(&cases)).is_empty()
                && !expected.lacks_parameters_of(&cases)
        };
        let passing: Vec<_> = members.iter().filter(passes).copied().collect();
        if passing.len() == members.len() {
            trial.remember(&memory);
        }
        Ok(passing)
    }

    /// The tree with one member's pinned harness, and with those of the others as far as they agree. So members that
    /// were pinned together share this run too.
    fn harnessed(&self, own: &[Edit], all: &[Vec<Edit>]) -> Result<Oid> {
        let mut edits: BTreeMap<_, _> = own.iter().cloned().collect();
        for swap in all {
            if swap.iter().all(|(path, entry)| edits.get(path).is_none_or(|other| other == entry)) {
                edits.extend(swap.iter().cloned());
            }
        }
        self.with(edits)
    }

    fn with(&self, edits: BTreeMap<RepoPath, Option<Entry>>) -> Result<Oid> {
        let repo = self.judge.repo;
        let is_laid = edits.keys().any(|path| self.batch.copies.contains_key(path));
        let tree = repo.edit_tree(self.overlay.tree, &Vec::from_iter(edits))?;
        if is_laid { self.overlay.lay(repo, tree) } else { Ok(tree) }
    }
}
