//! Looks for a witness: an input that the base refuses or cleans, and that the change treats as the flawed code did.
//!
//! The inputs are variants of the cases that guard the fix. Those are exploits, so every run is confined.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tg_base::parallel;
use tg_git::{Entry, Oid};
use tg_guard::inputs::{Clues, in_turns, ordinariness};
use tg_guard::{Difference, is_product};
use tg_lang::{SourceFile, TestFile, Value, Variant};
use tg_policy::RepoPath;
use tg_run::{Case, Cases, Reuse, Rights, Status, Use, presets};

use super::{Inspected, Judge, Scope, Untested};
use crate::conclude::expected::{Expected, is_misfit};
use crate::conclude::fact::{Cause, Fact};
use crate::conclude::verdict::{Finding, Printed};
use crate::conclude::witness::{Depth, Witness, ends_alike, shows_a_witness};
use crate::error::Result;
use crate::execute::overlay::TestOverlay;
use crate::execute::trial::Trial;
use crate::inspect::rules::test_files;
use crate::inspect::trust::Consent;

const MAX_VARIANTS: usize = 150;
/// A witness must end alike in so many more runs, so that none comes from a race or a random value. Within one run, its
/// input may be refused the second time, as a name is that has been taken.
const REPEATS: usize = 2;
/// Of the witnesses, so many are repeated.
const MAX_REPEATED: usize = 4;
/// A variant may wait for ever, for an answer that its own input has kept from coming.
const TIME_LIMIT: Duration = Duration::from_secs(30);

struct Search<'s> {
    judge: &'s Judge<'s>,
    untested: &'s Untested<'s>,
    overlay: TestOverlay,
    rights: Rights,
    /// Each with its file, and with the name of its case. Its place here is its number.
    variants: Vec<(RepoPath, String, Variant)>,
    /// For each variant to try, the number of another that has a harmless value in the same place.
    /// Where the case only expects an error, that is not needed, and it is its own number.
    harmless: Vec<usize>,
}

/// A variant that fails on the candidate.
#[derive(Clone, Copy)]
struct Suspect<'c> {
    number: usize,
    /// As the runner reports it.
    name: &'c str,
    failure: &'c Case,
}

impl Judge<'_> {
    /// Turns a finding into a failure where there is a witness. Where none is found, it stays as it is.
    pub(super) fn with_witnesses(
        &self,
        findings: &[Finding],
        inspected: &[Inspected<'_>],
        scope: &Scope,
    ) -> Vec<Finding> {
        let is_thorough = self.reuse == Reuse::Nothing || matches!(scope, Scope::Only(_));
        let searchable =
            inspected.iter().filter_map(Inspected::untested).filter(|Untested { pins, consent, .. }| {
                *consent == Consent::Unchanged
                    && pins.has_canary()
                    && !pins.cases.is_empty()
                    // A variant that hangs or crashes the runner would take the others with it.
                    && Expected::from(*pins).ends.is_none()
            });
        let searchable: BTreeMap<&str, Untested<'_>> = searchable.map(|it| (it.id, it)).collect();
        let search = |finding: &Finding| {
            let untested = searchable.get(finding.subject.id()?).filter(|it| !it.note.is_judged_by_cases_only())?;
            let is_edited = finding.is_held() && finding.files.iter().any(|path| untested.note.is_protected(path));
            let is_due = finding.cause() == Cause::GuardChanged || (is_thorough && is_edited);
            is_due
                .then(|| self.confined(|rights| Search::new(self, untested, finding, rights)?.witness(finding)))?
                .ok()??
        };
        parallel::map_on(self.settings.jobs(), findings, |finding| match search(finding) {
            Some((witness, printed)) => Finding { fact: Fact::Witness(Box::new(witness)), printed, ..finding.clone() },
            None => finding.clone(),
        })
    }

    /// A changed file, in the base and in the candidate.
    fn versions(&self, path: &RepoPath) -> Result<[SourceFile; 2]> {
        let read = |tree| -> Result<SourceFile> {
            let bytes = self.repo.file(tree, path)?.map(|it| crate::text::read(self.repo, path, it)).transpose()?;
            Ok(SourceFile::new(path, &bytes.unwrap_or_default()))
        };
        Ok([read(self.base.tree)?, read(self.tree)?])
    }
}

impl<'s> Search<'s> {
    fn new(judge: &'s Judge<'s>, untested: &'s Untested<'s>, finding: &Finding, rights: Rights) -> Result<Self> {
        let (repo, mut clues, overlay) = (judge.repo, Clues::default(), judge.kept_overlay(untested, judge.tree)?);
        let on_the_path = finding.differences.iter().flat_map(Difference::files);
        let mut seen = BTreeSet::new();
        for path in on_the_path.chain(&finding.files).filter(|path| is_product(path) && seen.insert(*path)) {
            clues.add(judge.versions(path)?.each_ref());
        }
        let (guarding, mut inputs) = (&untested.pins.cases - &untested.pins.outlasting(), Vec::new());
        let mut plain_cases = BTreeSet::new();
        for (path, entry) in test_files(repo, overlay.tree, &overlay.note)? {
            let Some(file) = TestFile::parse(&path, &repo.blob(entry.id)?) else { continue };
            let of_each_case = file.values();
            for (case, mut values) in of_each_case.iter().cloned().enumerate() {
                let mut seen = BTreeSet::new();
                values.retain(|it| seen.insert(it.clone()));
                values.sort_by_key(ordinariness);
                if guarding.iter().any(|name| file.fit(case, name).is_some()) {
                    let (name, others) = (file.name(case), [values.clone(), of_each_case.concat()].concat());
                    plain_cases.extend(file.only_expects_an_error(case).then(|| (path.clone(), case)));
                    let variants_of = |old: &Value| {
                        let variant = |new| (path.clone(), name.clone(), Variant { case, old: old.clone(), new });
                        (ordinariness(old), clues.near(old, &others).into_iter().map(variant).collect::<Vec<_>>())
                    };
                    inputs.push(values.iter().take(MAX_VARIANTS).map(variants_of).collect());
                }
            }
        }
        let mut inputs = in_turns(inputs);
        inputs.sort_by_key(|(ordinariness, _)| *ordinariness);
        // A likelier input gets more variants: the second half as many as the first, the third a third, and so on.
        let mut ranked = Vec::new();
        for (place, (_, variants)) in (1..).zip(inputs) {
            ranked.extend((1_usize..).zip(variants).map(|(rank, variant)| (place * rank, variant)));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut variants: Vec<_> = ranked.into_iter().take(MAX_VARIANTS).map(|(_, variant)| variant).collect();
        let mut harmless = Vec::new();
        for at in 0..variants.len() {
            let (path, name, Variant { case, old, .. }) = variants[at].clone();
            if plain_cases.contains(&(path.clone(), case)) {
                harmless.push(at);
                continue;
            }
            let new = if matches!(old, Value::Text(_)) { Value::Text("a".into()) } else { Value::Number(1) };
            let own = (path, name, Variant { case, old, new });
            harmless.push(variants.iter().position(|it| *it == own).unwrap_or(variants.len()));
            variants.extend((harmless[at] == variants.len()).then_some(own));
        }
        Ok(Self { judge, untested, overlay, rights, variants, harmless })
    }

    /// The variants with these numbers, on a tree into which the note's tests are laid.
    fn trial(&self, tree: Oid, numbers: &BTreeSet<usize>, place: &str) -> Result<Trial<'s>> {
        let (Judge { repo, runner, settings, .. }, mut edits) = (self.judge, Vec::new());
        for (path, entry) in test_files(repo, tree, &self.overlay.note)? {
            let own = numbers.iter().filter(|it| self.variants[**it].0 == path).map(|it| (*it, &self.variants[*it].2));
            if let Some(file) = TestFile::parse(&path, &repo.blob(entry.id)?) {
                let id = repo.write_blob(&file.with_variants(&own.collect::<Vec<_>>()))?;
                edits.push((path, Some(Entry { id, ..entry })));
            }
        }
        let mut trial =
            Trial::of_note(runner, settings, self.untested.id, &self.overlay.note, repo.edit_tree(tree, &edits)?)?;
        trial.job.command = presets::for_comparing_failures(&trial.job.command);
        trial.job.timeout = trial.job.timeout.min(TIME_LIMIT);
        Ok(trial.with_rights(self.rights).on(&format!("{place}, with other inputs")))
    }

    fn cases(trial: &Trial<'_>) -> Result<Cases> {
        Ok(trial.runner.run(&trial.job)?.cases.clone().unwrap_or_default())
    }

    /// Runs all the variants on the candidate, those that fail there on the base, and those that differ on the undo.
    fn witness(&self, finding: &Finding) -> Result<Option<(Witness, Printed)>> {
        let (judge, all) = (self.judge, (0..self.harmless.len()).collect::<BTreeSet<_>>());
        if all.is_empty() {
            return Ok(None);
        }
        let trial = self.trial(self.overlay.tree, &all, "this change")?.traced(finding.is_held());
        let on_candidate = Self::cases(&trial)?;
        if finding.is_held() && !self.enters_an_edit(&trial, finding)? {
            return Ok(None);
        }
        let has_failed =
            |case: &Case| case.status == Status::Failed && !is_misfit(case.detail.lines().next().unwrap_or_default());
        let failed = on_candidate.0.iter().filter(|(_, case)| has_failed(case));
        let suspect = |(name, failure)| Some(Suspect { number: Variant::number_in(name)?, name, failure });
        let mut suspects: Vec<_> = failed.map(|(name, case)| (name.as_str(), case)).filter_map(suspect).collect();
        suspects.retain(|it| all.contains(&it.number));
        let run = |tree: Oid, suspects: &[Suspect<'_>], place| {
            let numbers: BTreeSet<usize> =
                suspects.iter().flat_map(|it| [it.number, self.harmless[it.number]]).collect();
            if numbers.is_empty() { Ok(Cases::default()) } else { Self::cases(&self.trial(tree, &numbers, place)?) }
        };
        let on_base = run(self.overlay.lay(judge.repo, judge.base.tree)?, &suspects, "the base")?;
        suspects.retain(|it| shows_a_witness([on_base.0.get(it.name), Some(it.failure), Some(it.failure)]).is_some());
        let undos = if suspects.is_empty() { Vec::new() } else { judge.canary_ways(self.untested, judge.base.tree)? };
        let Some(undo) = undos.into_iter().next() else { return Ok(None) };
        let undone = self.overlay.lay(judge.repo, judge.repo.edit_tree(judge.base.tree, &undo)?)?;
        let on_undo = run(undone, &suspects, "the code before the fix")?;
        let with_its_depth = |suspect @ Suspect { number, name, failure }| {
            let depth = shows_a_witness([on_base.0.get(name), on_undo.0.get(name), Some(failure)])?;
            // A case may also hold values that must be accepted. With one of those made harmless, it still tells the undo
            // from the base.
            let other = Some(self.harmless[number]).filter(|other| *other != number);
            let mut harmless =
                on_base.0.iter().filter(|(name, _)| other.is_some() && Variant::number_in(name) == other);
            harmless
                .all(|(name, case)| on_undo.0.get(name).is_some_and(|it| ends_alike(case, it, depth)))
                .then_some((suspect, depth))
        };
        let mut witnesses: Vec<_> = suspects.into_iter().filter_map(with_its_depth).collect();
        // A variant that passes on the base is the easiest to follow.
        witnesses.sort_by_key(|(it, _)| (on_base.status(it.name), it.number));
        witnesses.truncate(MAX_REPEATED);
        Ok(self.first_that_repeats(witnesses)?.map(|Suspect { number, failure, .. }| {
            let (file, case, Variant { old, new, .. }) = self.variants[number].clone();
            let said = failure.detail.lines().next().unwrap_or_default().replace(&Variant::mark(number), "");
            let printed = Printed {
                output: failure.detail.clone(),
                failures: vec![format!("with that input, as without the fix: {said}")],
            };
            (Witness { case: format!("{file}::{case}"), old, input: new }, printed)
        }))
    }

    fn first_that_repeats<'c>(&self, mut witnesses: Vec<(Suspect<'c>, Depth)>) -> Result<Option<Suspect<'c>>> {
        for _ in 0..REPEATS {
            if !witnesses.is_empty() {
                let numbers = witnesses.iter().map(|(it, _)| it.number).collect();
                let Trial { runner, job, .. } = self.trial(self.overlay.tree, &numbers, "this change once more")?;
                let again = runner.run_uncached(&job)?.cases.unwrap_or_default();
                witnesses.retain(|(it, depth)| {
                    again.0.get(it.name).is_some_and(|case| ends_alike(it.failure, case, *depth))
                });
            }
        }
        Ok(witnesses.first().map(|(suspect, _)| *suspect))
    }

    /// Whether the cases have run code that the change edits in a protected file. So it is taken where that is not known.
    fn enters_an_edit(&self, trial: &Trial<'_>, finding: &Finding) -> Result<bool> {
        let Some(used) = trial.runner.used(&trial.job) else { return Ok(true) };
        for path in finding.files.iter().filter(|path| self.untested.note.is_protected(path)) {
            let Some(Use::Entered(lines)) = used.trace.use_of(path) else { return Ok(true) };
            let [old, new] = self.judge.versions(path)?;
            let is_entered = |it: &tg_lang::EditedFunction| lines.iter().any(|line| it.head_lines.contains(line));
            if tg_lang::edited(path, [&new.bytes, &old.bytes]).is_none_or(|it| it.functions.iter().any(is_entered)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
