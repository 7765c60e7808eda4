//! Whether an undo counts: the code still loads, ordinary cases pass, and some fail for the flaw.

mod seen;

use std::collections::BTreeSet;

use tg_gate::search::{Outcome, Strategy};
use tg_gate::{Result, is_misfit, printed};
use tg_git::Edit;
use tg_run::{Ending, Run, Status};

use self::seen::Vouch;
use crate::candidates::Candidate;
use crate::lab::{Fate, Lab};
use crate::suite::Age;
use crate::symptom::{Clarity, Failure};
use crate::undo::Basis;

/// So many cases are run alone, after a hang or a crash.
const MAX_ALONE: usize = 8;
/// More later cases than this, if they are also a quarter of all, fail for more than one flaw.
const MAX_LATER: usize = 6;

/// The cases are by their reported names.
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own about the run")]
pub struct Finding {
    pub outcome: Outcome,
    pub guards: BTreeSet<String>,
    /// Those of the guards that hang or crash the runner.
    pub fatal: BTreeSet<String>,
    pub hangs: bool,
    /// It is only weighed where the fix's own cases vouch for less than the old code, and no error was the flaw.
    pub clarity: Clarity,
    /// Some cases fail for other work that is lost, so they could not have shown the flaw.
    pub is_blurred: bool,
    /// A case fails that none of the files declares.
    pub has_stranger: bool,
    /// A case of the fix's own fails, for the flaw or not.
    pub upsets_own: bool,
    /// Those that pass, with one parameter at least.
    pub passing: BTreeSet<String>,
    /// Those that run through the changed functions, where that could be found.
    pub through: BTreeSet<String>,
    pub output: String,
}

impl Finding {
    fn new(outcome: Outcome) -> Self {
        let (guards, fatal, hangs, is_blurred, has_stranger, upsets_own, passing, through, output) = Default::default();
        let clarity = Clarity::default();
        Self { outcome, guards, fatal, hangs, clarity, is_blurred, has_stranger, upsets_own, passing, through, output }
    }
}

/// How cargo, go and Maven say that the code does not compile.
const NOT_BUILT: &[&str] = &["error: could not compile", "[build failed]", "COMPILATION ERROR"];

impl Candidate {
    /// Whether it is code that never was, so that a case may fail for the surgery alone.
    pub fn is_partial(&self) -> bool {
        matches!(self.strategy, Strategy::Guards | Strategy::Part)
    }

    /// Whether it is all of the code from before the fix, or what a person gave as that.
    pub fn is_old_code(&self) -> bool {
        matches!(self.strategy, Strategy::Revert | Strategy::Given)
    }
}

impl Lab<'_> {
    pub fn examine(&self, candidate: &Candidate) -> Result<Finding> {
        if candidate.is_stricter {
            return Ok(Finding::new(Outcome::Stricter));
        }
        let run = self.run(&self.pick, &candidate.edits)?;
        let with = |fate| -> BTreeSet<String> {
            self.known.keys().filter(|name| self.fate(name, &run) == fate).cloned().collect()
        };
        let passing =
            self.known.keys().filter(|name| self.fates(name, &run).contains(&Fate::Passed)).cloned().collect();
        let (guards, mut misfits, absent) = (with(Fate::Failed), with(Fate::Misfit), with(Fate::Absent));
        let output = printed(&run).failures.join("\n");
        let (hangs, has_stranger) = (run.ending == Ending::TimedOut, self.a_stranger_fails(&run));
        let upsets_own = guards.iter().any(|name| self.known[name].age == Age::Own);
        let mut found =
            Finding { guards, hangs, has_stranger, upsets_own, passing, output, ..Finding::new(Outcome::Unloadable) };
        let ends_early = !absent.is_empty() && run.ending != Ending::Exit(0);
        // Only the fix's own code is known to crash as the flaw did.
        let has_slipped = || candidate.basis != Basis::Fix && Failure(&run.output).crash().is_some();
        // A loop that has lost its way out hangs too.
        let loops = hangs && candidate.is_partial() && !self.inquiry.is_about_a_hang() && !self.flaw().hangs;
        if ends_early && (loops || (!hangs && has_slipped())) {
            return Ok(Finding { outcome: Outcome::Breaks, ..found });
        } else if ends_early
            && (hangs || !(is_misfit(&run.output) || NOT_BUILT.iter().any(|it| run.output.contains(it))))
        {
            self.isolate(candidate, &mut found)?;
        } else if found.passing.is_empty() && found.guards.is_empty() {
            return Ok(found);
        } else {
            misfits.extend(absent);
        }
        if let Some(twin) = candidate.twin.as_ref().filter(|_| !found.guards.is_empty()) {
            let on_twin = self.run(&self.pick, twin)?;
            let stays = |name: &String| {
                self.fates(name, &on_twin)
                    .into_iter()
                    .zip(self.fates(name, &run))
                    .any(|(twin, undone)| twin == Fate::Passed && undone != Fate::Passed)
            };
            found.is_blurred = !found.guards.iter().all(stays);
            found.guards.retain(stays);
            misfits.retain(stays);
        }
        let among = |names: &BTreeSet<String>, age| names.iter().filter(|name| self.known[*name].age == age).count();
        let mut set_aside = |test: &dyn Fn(&str, &str) -> bool| -> Vec<String> {
            let is_explained = |name: &String| {
                let members = run.cases.iter().flat_map(|cases| cases.members(name));
                let failures: Vec<_> = members.filter(|(_, case)| case.status == Status::Failed).collect();
                !found.fatal.contains(name)
                    && !failures.is_empty()
                    && failures.iter().all(|it| test(name, &it.1.detail))
            };
            found.guards.extract_if(.., is_explained).collect()
        };
        misfits.extend(set_aside(&|_, detail| candidate.took_a_member(detail)));
        // A part that takes away what the fix's own cases call leaves the others to fail for that too.
        let lost_calls = among(&misfits, Age::Own) * usize::from(candidate.is_partial());
        misfits.extend(set_aside(&|name, detail| {
            candidate.took_a_member(detail) || self.stumbles(candidate, name, detail, &run)
        }));
        let (own, later) = (among(&found.guards, Age::Own), among(&found.guards, Age::Later));
        let elders = among(&found.guards, Age::Elder) + among(&misfits, Age::Elder);
        // The whole fix reverted is the flaw itself, even if later code has come to lean on the fix.
        let excused = if candidate.strategy == Strategy::Revert && own > 0 { found.passing.len() / 10 } else { 0 };
        // Anything but the exact revert reopens the flaw only if the fix's own cases say so.
        // A run that ends early leaves no report to compare.
        let needs_a_vouch = !candidate.is_old_code() && self.has_own_cases() && found.fatal.is_empty();
        let vouch = if needs_a_vouch { self.vouches(candidate, &run, &found.guards) } else { Vouch::Flaw };
        // With whole old files, ordinary cases fail for all else that the commit did.
        let is_rough = candidate.basis == Basis::Guess || candidate.strategy == Strategy::OldFiles;
        let only_own = is_rough || !self.note.cases.is_empty();
        let harmed = if candidate.basis == Basis::Fix {
            // Where most cases fail for the surgery, the others are likely to as well.
            usize::from(candidate.is_partial() && !found.guards.is_empty() && misfits.len() > found.guards.len())
        } else {
            // No later case may. The fix's own may lean on what it added, and those that are left must show the flaw.
            among(&misfits, Age::Later)
        };
        let strays = harmed + lost_calls + usize::from(vouch == Vouch::Broken);
        if vouch == Vouch::Nobody {
            found.is_blurred |= !found.guards.is_empty();
            found.guards.clear();
        } else if !self.have_seen_the_flaw(candidate, &run, &found) {
            misfits.append(&mut found.guards);
        }
        found
            .guards
            .retain(|name| self.known[name].age == Age::Own || (!only_own && self.known[name].age == Age::Later));
        let declared: usize = self.sources.iter().map(|source| source.ages.len()).sum();
        found.outcome =
            if elders + strays > excused || (later > MAX_LATER && later * 4 > self.known.len().max(declared)) {
                if misfits.is_empty() { Outcome::Breaks } else { Outcome::Misfit }
            } else if !found.guards.is_empty() {
                if needs_a_vouch && !self.inquiry.is_about_a_crash() {
                    found.clarity = seen::clarity(&run, &found.guards);
                }
                self.has_a_control(candidate, &mut found)?
            } else if found.outcome == Outcome::Aborts || found.passing.is_empty() {
                found.outcome
            } else if misfits.is_empty() {
                Outcome::Unnoticed
            } else {
                Outcome::Misfit
            };
        Ok(found)
    }

    /// An undo under which every case through its functions fails has only broken them.
    fn has_a_control(&self, candidate: &Candidate, found: &mut Finding) -> Result<Outcome> {
        if !candidate.sabotage.is_empty() {
            let run = self.run(&self.pick, &candidate.sabotage)?;
            found.through = self.known.keys().filter(|name| self.fate(name, &run) >= Fate::Misfit).cloned().collect();
        }
        let users: Vec<&String> =
            if found.through.is_empty() { self.known.keys().collect() } else { found.through.iter().collect() };
        let has_others = candidate.basis != Basis::Fix
            || (users.len() > 1
                && (candidate.strategy == Strategy::Given
                    || users.iter().any(|name| self.known[*name].age != Age::Own)));
        let is_broken = has_others && found.fatal.is_empty() && !users.iter().any(|name| found.passing.contains(*name));
        Ok(if is_broken && candidate.strategy != Strategy::Revert { Outcome::Breaks } else { Outcome::Caught })
    }

    /// After a run that ended early. A case counts if it ends a run alone, and passes alone with the fix.
    fn isolate(&self, candidate: &Candidate, found: &mut Finding) -> Result<()> {
        let alone = |names: &[&String], edits: &[Edit]| self.run(&self.pick_of(names.iter().copied()), edits);
        let ends_early = |names: &[&String], run: &Run| {
            run.ending != Ending::Exit(0) && names.iter().any(|name| self.fates(name, run).contains(&Fate::Absent))
        };
        let mut names: Vec<&String> = self.known.keys().collect();
        names.sort_by_key(|name| self.known[*name].age);
        // An ordinary case must pass, or else the code may not load at all.
        let mut loads = !found.passing.is_empty() || (names.len() == 1 && found.hangs);
        for name in names.iter().rev().take(2).filter(|_| names.len() > 1) {
            if !loads && self.fate(name, &*alone(&[name], &candidate.edits)?) == Fate::Passed {
                loads = found.passing.insert((*name).clone());
            }
        }
        if !loads {
            return Ok(());
        }
        found.outcome = Outcome::Aborts;
        let mut suspects: Vec<&String> =
            names.iter().copied().filter(|name| self.known[*name].age == Age::Own).take(MAX_ALONE).collect();
        if suspects.is_empty() {
            suspects = names
                .into_iter()
                .filter(|name| self.known[*name].age == Age::Later && !found.passing.contains(*name))
                .collect();
            while suspects.len() > 1 {
                let rest = suspects.split_off(suspects.len() / 2);
                if !ends_early(&suspects, &*alone(&suspects, &candidate.edits)?) {
                    suspects = rest;
                }
            }
        }
        for name in suspects {
            let run = alone(&[name], &candidate.edits)?;
            match self.fate(name, &run) {
                Fate::Passed => drop(found.passing.insert(name.clone())),
                Fate::Failed => drop(found.guards.insert(name.clone())),
                _ if ends_early(&[name], &run) && self.fate(name, &*alone(&[name], &[])?) == Fate::Passed => {
                    found.guards.insert(name.clone());
                    found.fatal.insert(name.clone());
                }
                _ => {}
            }
        }
        Ok(())
    }
}
