//! Judges a company in as few runs as will do. It only ever finds that a note holds; any other note then runs alone.
//!
//! One note's cases can change how another's end. So each canary must be caught with the whole company in the process.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tg_base::parallel;
use tg_git::{Edit, Entry, Oid};
use tg_policy::RepoPath;
use tg_run::{Cases, Ending, Run, Status};

use super::company::Company;
use super::need::{Known, Need};
use super::{Judge, Untested};
use crate::bench::{Bench, is_laid_over};
use crate::error::Result;
use crate::expected::{Expected, is_misfit};
use crate::gap::Catch;
use crate::lessons::{Held, Seen};
use crate::trial::{Trial, patience};
use crate::{harness, state};

pub(super) type Holding<'u> = Vec<(Untested<'u>, Held)>;

struct Shared<'s, 'u> {
    judge: &'s Judge<'s>,
    company: &'s Company<'u>,
    bench: Bench,
}

/// Canaries that are tried at once.
#[derive(Default)]
struct Batch<'u> {
    members: Vec<Untested<'u>>,
    edits: BTreeMap<RepoPath, Option<Entry>>,
}

impl Judge<'_> {
    /// The members that hold, and what their cases used.
    pub(super) fn hold_together<'u, 'l>(
        &self,
        company: &Company<'u>,
        known: &(dyn Fn(&str) -> Known<'l> + Sync),
    ) -> Result<(Holding<'u>, Seen)> {
        let shared = Shared { judge: self, company, bench: self.bench_of(company)? };
        let mut runs = vec![shared.trial(shared.bench.tree)?.traced(self.traces).run()?];
        let (passing, ids) = (shared.passing(&runs[0], &company.members), company.ids());
        let earlier = |id: &str| known(id).held.filter(|_| known(id).need == Need::Test);
        let is_as_pinned = |member: &Untested<'_>| earlier(member.id).is_some_and(|held| held.has_pinned_harness);
        let swaps =
            parallel::map(&passing, |member| if is_as_pinned(member) { Ok(Vec::new()) } else { self.swap(member) });
        let swaps = swaps.into_iter().collect::<Result<Vec<_>>>()?;
        let mut holding = Holding::new();
        for (member, swap) in passing.iter().zip(&swaps) {
            if !swap.is_empty() {
                let run = shared
                    .trial(shared.harnessed(swap, &swaps)?)?
                    .on("the pinned harness")
                    .traced(self.traces)
                    .run()?;
                if shared.passing(&run, &[*member]).is_empty() {
                    continue;
                }
                runs.extend((!runs.iter().any(|other| Arc::ptr_eq(other, &run))).then_some(run));
            }
            let is_vouched = |held: &&Held| ids.iter().all(|id| id == member.id || held.company.contains(id));
            let anew =
                || Held { company: ids.clone(), ..Held::alone(member.pins, &self.settings, false, swap.is_empty()) };
            holding.push((*member, earlier(member.id).filter(is_vouched).cloned().unwrap_or_else(anew)));
        }
        let doubted = holding.iter().filter(|(_, held)| held.vouched_at.is_none()).map(|(member, _)| *member);
        let caught = shared.caught(&doubted.collect::<Vec<_>>(), &runs[0])?;
        for (member, held) in holding.iter_mut().filter(|(member, _)| caught.contains(member.id)) {
            held.vouched_at = Some(jiff::Timestamp::now());
            state::record_canary(self.repo, member.pins, false);
            state::record_live_files(self.repo, member.pins, &[]);
        }
        holding.retain(|(_, held)| held.vouched_at.is_some());
        let laid = company.copies.keys().filter(|path| is_laid_over(path));
        Ok((holding, Seen::of(&self.runner, self.tree, &runs.iter().map(|run| &**run).collect::<Vec<_>>(), laid)))
    }

    /// What gives the candidate this note's pinned harness.
    fn swap(&self, member: &Untested<'_>) -> Result<Vec<Edit>> {
        let (repo, Untested { id, note, pins, consent }) = (self.repo, *member);
        let bench = Bench::kept(repo, id, (note, pins), self.tree)?;
        if pins.harness == Some(harness::pin(&harness::files(repo, bench.tree, &bench.note)?)) {
            return Ok(Vec::new());
        }
        let source =
            self.pinned_tree(member)?.or((consent == crate::trust::Consent::Unchanged).then_some(self.base.tree));
        source.map_or(Ok(Vec::new()), |source| harness::swap(repo, &bench.note, bench.tree, bench.lay(repo, source)?))
    }
}

impl<'u> Shared<'_, 'u> {
    fn trial(&self, tree: Oid) -> Result<Trial<'_>> {
        self.judge.trial_of(self.company, &self.bench, tree)
    }

    fn cases(&self, run: &Run) -> Cases {
        run.cases.as_ref().map(|cases| self.company.as_pinned(cases)).unwrap_or_default()
    }

    fn passing(&self, run: &Run, members: &[Untested<'u>]) -> Vec<Untested<'u>> {
        let cases = self.cases(run);
        let failed: Vec<&String> = cases.named(Status::Failed).chain(cases.named(Status::Unloadable)).collect();
        let is_pinned = |name: &&String| self.company.members.iter().any(|member| member.pins.cases.contains(*name));
        let passes = |member: &&Untested<'u>| {
            let expected = Expected::from(member.pins);
            let is_explained = !failed.is_empty() && (expected.are_picked || failed.iter().all(is_pinned));
            matches!(run.ending, Ending::Exit(code) if code == 0 || is_explained)
                && expected.unmet(Some(&cases)).is_empty()
                && !expected.lacks_parameters_of(&cases)
        };
        members.iter().filter(passes).copied().collect()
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
        let is_laid = edits.keys().any(|path| self.company.copies.contains_key(path));
        let tree = repo.edit_tree(self.bench.tree, &Vec::from_iter(edits))?;
        if is_laid { self.bench.lay(repo, tree) } else { Ok(tree) }
    }

    /// The ids of those whose canary is caught. One that is not caught in a batch gets a run of its own.
    fn caught(&self, members: &[Untested<'u>], passed: &Run) -> Result<BTreeSet<&'u str>> {
        let ways = parallel::map(members, |member| self.judge.canary_ways(member, self.judge.tree));
        let (mut batches, mut singles) = (Vec::<Batch<'u>>::new(), BTreeMap::new());
        for (member, ways) in members.iter().zip(ways) {
            let Some(edits) = ways?.into_iter().next() else { continue };
            let single = || Batch { members: vec![*member], edits: edits.iter().cloned().collect() };
            let mut is_placed = false;
            for batch in &mut batches {
                is_placed = is_placed || self.join(batch, member, &edits)?;
            }
            batches.extend((!is_placed).then(single));
            singles.insert(member.id, single());
        }
        let mut caught = BTreeSet::new();
        while let Some(batch) = batches.pop() {
            let found = self.caught_in(&batch, passed)?;
            let missed = batch.members.iter().filter(|member| batch.members.len() > 1 && !found.contains(&member.id));
            batches.extend(missed.filter_map(|member| singles.remove(member.id)));
            caught.extend(found);
        }
        Ok(caught)
    }

    /// Adds a canary to a batch, unless their edits conflict, one hangs, or one trips a case of the other.
    fn join(&self, batch: &mut Batch<'u>, member: &Untested<'u>, edits: &[Edit]) -> Result<bool> {
        let trips = |one: &Untested<'_>, other: &Untested<'_>| {
            Expected::from(one.pins).ends.is_some() || guards(one).any(|name| other.pins.cases.contains(&name))
        };
        if batch.members.iter().any(|other| trips(member, other) || trips(other, member)) {
            return Ok(false);
        }
        let (repo, mut merged) = (self.judge.repo, Vec::new());
        for (path, entry) in edits {
            merged.push(match (batch.edits.get(path), repo.file(self.judge.tree, path)?, *entry) {
                (None, ..) => (path.clone(), *entry),
                (Some(Some(ours)), Some(base), Some(theirs)) => match repo.merge_blobs(base.id, ours.id, theirs.id)? {
                    Some(id) => (path.clone(), Some(Entry { id, ..theirs })),
                    None => return Ok(false),
                },
                _ => return Ok(false),
            });
        }
        batch.edits.extend(merged);
        batch.members.push(*member);
        Ok(true)
    }

    fn caught_in(&self, Batch { members, edits }: &Batch<'u>, passed: &Run) -> Result<Vec<&'u str>> {
        let mut trial = self.trial(self.with(edits.clone())?)?.on("the code before the fixes");
        trial.job.timeout = patience(passed.elapsed).min(trial.job.timeout);
        let run = trial.run()?;
        let run = Run { cases: Some(self.cases(&run)), ..Run::clone(&run) };
        let is_caught = |member: &&Untested<'u>| {
            let (trial, cases) = (trial.clone().expecting(member.pins.into()), run.cases.iter());
            if trial.expected.ends.is_some() {
                return trial.read(&run).catch(&member.pins.outlasting()) == Catch::Caught;
            }
            let fails = |cases: &Cases, name: &str| {
                let is_misfit =
                    |said: &str| trial.expected.are_picked && is_misfit(said.lines().next().unwrap_or_default());
                let is_own = |case: &tg_run::Case| case.passes == 0 || member.pins.counts.contains_key(name);
                cases
                    .members(name)
                    .any(|(_, case)| case.status == Status::Failed && is_own(case) && !is_misfit(&case.detail))
            };
            // In a batch, a failed control may mean that another canary has failed the cases.
            let works = |cases: &Cases| {
                let mut controls = member.pins.controls.iter();
                members.len() == 1 || controls.all(|name| cases.status(name) == Some(Status::Passed))
            };
            guards(member).next().is_some()
                && cases.into_iter().any(|cases| guards(member).all(|name| fails(cases, &name)) && works(cases))
        };
        Ok(members.iter().filter(is_caught).map(|member| member.id).collect())
    }
}

/// The cases that the note's canary must fail.
fn guards(member: &Untested<'_>) -> impl Iterator<Item = String> {
    (&member.pins.cases - &member.pins.outlasting()).into_iter()
}
