//! Runs some of the cases of a few test files, on today's code and on changes to it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::inquiry::Inquiry;
use tg_gate::{Error, FixFault, Result, TestOverlay, Trial, is_misfit, patience, printed};
use tg_git::{Edit, Files};
use tg_policy::{Note, RepoPath};
use tg_run::{Case, Ending, Needs, Run, Status, family};

use crate::as_written::{Flaw, title};
use crate::study;
use crate::suite::{Age, Source};

/// What whole files may take beyond a few of their cases. Others in them may be slow, or wait for a network.
const SLACK: Duration = Duration::from_secs(8);
/// Whole files that need no build, and take longer than this, are taken to hang. A note's own limit goes before it.
const SCRIPT_FILES: Duration = Duration::from_secs(30);
/// Where whole files do not finish, so many neighbours of the own cases run with them.
const NEIGHBOURS: usize = 6;
/// And so many in a file whose cases start programs.
const FEW_NEIGHBOURS: usize = 2;
/// The one case of a command that leaves no report.
pub const UNNAMED: &str = "";

/// For each file that takes part, by its place in the lab, its cases. `None` is the whole file.
pub type Pick = BTreeMap<usize, Option<BTreeSet<usize>>>;

/// A case that passes today, with all its parameters that do.
#[derive(Clone)]
pub struct Known {
    /// Its file, and its place there if that can be carved. `None` in a file that the note pins whole.
    pub place: Option<(usize, Option<usize>)>,
    pub age: Age,
    pub members: Vec<String>,
}

/// How a known case did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Passed,
    Absent,
    /// It did not load, or missed a name.
    Misfit,
    Failed,
}

pub struct Lab<'a> {
    pub inquiry: &'a Inquiry<'a>,
    /// With its command.
    pub note: &'a Note,
    pub sources: Vec<Source>,
    /// What runs to its end today.
    pub pick: Pick,
    /// By their reported names, without parameters.
    pub known: BTreeMap<String, Known>,
    /// The cases that pass today, and that none of the files declares.
    strangers: BTreeSet<String>,
    /// What that takes.
    pub elapsed: Duration,
    pub needs: Needs,
    flaw: OnceLock<Flaw>,
}

pub fn fate_of(case: &Case) -> Fate {
    match case.status {
        Status::Passed => Fate::Passed,
        Status::Skipped => Fate::Absent,
        Status::Failed if !is_misfit(case.detail.lines().next().unwrap_or_default()) => Fate::Failed,
        Status::Failed | Status::Unloadable => Fate::Misfit,
    }
}

/// How long whole files may take.
pub fn patience_for(note: &Note, sources: &[Source], limit: Duration) -> Duration {
    let is_script = |source: &Source| matches!(source.path.extension(), Some("py" | "js" | "cjs" | "mjs"));
    if note.timeout.is_none() && sources.iter().all(is_script) { limit.min(SCRIPT_FILES) } else { limit }
}

fn run_with_edits(trial: &Trial<'_>) -> Result<Arc<Run>> {
    match trial.run() {
        // The services started on today's code, so they load what the edits have broken.
        Err(Error::Run(tg_run::Error::ServicesFailed { output, .. })) => {
            Ok(Arc::new(Run::new(Ending::Exit(126), None, output)))
        }
        run => run,
    }
}

impl<'a> Lab<'a> {
    pub fn empty(inquiry: &'a Inquiry<'a>, note: &'a Note, sources: Vec<Source>, needs: Needs) -> Self {
        let (pick, known, strangers, elapsed) =
            (Pick::new(), BTreeMap::new(), BTreeSet::new(), inquiry.settings.timeout(Some(note)));
        Self { inquiry, note, sources, pick, known, strangers, elapsed, needs, flaw: OnceLock::new() }
    }

    /// Finds what passes today. It is an error if nothing does, or if a case that the note names does not.
    pub fn open(inquiry: &'a Inquiry<'a>, note: &'a Note, sources: Vec<Source>, first: Option<&Self>) -> Result<Self> {
        let mut lab = Self::empty(inquiry, note, sources, first.map(|lab| lab.needs.clone()).unwrap_or_default());
        let limit = lab.elapsed;
        let (own, mut focus): (Pick, Pick) =
            (lab.own(0), lab.sources.iter().map(|it| it.focus.clone()).enumerate().collect());
        focus.extend(lab.own(FEW_NEIGHBOURS).into_iter().filter(|(file, _)| lab.sources[*file].starts_programs()));
        let for_files = patience_for(note, &lab.sources, limit);
        if !own.is_empty() && lab.opens_at_once(&focus, for_files)? {
            return Ok(lab);
        }
        let run = match first {
            _ if !own.is_empty() => lab.today(&own, limit)?,
            Some(first) => lab.today(&focus, first.elapsed * 2 + SLACK)?,
            None => lab.today(&focus, for_files)?,
        };
        // Exit codes tell nothing of single cases, so no others may run beside the own ones.
        if !own.is_empty() && run.cases.is_none() && lab.adopt(&own, &run) {
            return Ok(lab);
        }
        let enough = if run.ending == Ending::TimedOut {
            first.map_or(for_files, |first| first.elapsed * 2 + SLACK)
        } else {
            run.elapsed * 2 + SLACK
        };
        let is_open = if own.is_empty() { lab.adopt(&focus, &run) } else { lab.tries(&focus, enough) };
        let is_open = (is_open && focus.keys().all(|file| lab.is_heard(*file))) || lab.tries_each_file(enough);
        if is_open && (own.keys().all(|file| lab.own_cases_pass(*file)) || note.cases.is_empty()) {
            return Ok(lab);
        }
        let fault = match run.ending {
            Ending::TimedOut => FixFault::TimedOut(run.elapsed.as_secs()),
            Ending::Exit(126 | 127) => FixFault::NotStarted,
            Ending::Exit(0) => FixFault::NoCase,
            _ => FixFault::Fails,
        };
        let job = lab.trial(if own.is_empty() { &focus } else { &own }, &[], for_files)?.job;
        let lacks = if first.is_none() { inquiry.runner.lacks(&job, &run).into() } else { Box::default() };
        Err(Error::OnTheFix { id: inquiry.id.to_owned(), fault, output: printed(&run).failures.join("\n"), lacks })
    }

    /// Where all is well, one run is enough.
    fn opens_at_once(&mut self, pick: &Pick, limit: Duration) -> Result<bool> {
        let run = self.trial(pick, &[], limit)?.run()?;
        let is_open = run.cases.is_some() && self.adopt(pick, &run) && !pick.keys().any(|file| self.is_idle(*file));
        if !is_open {
            self.known.clear();
        }
        Ok(is_open)
    }

    /// Whether a case of the file passes, and one of those that are due if it is not all that runs.
    fn is_heard(&self, file: usize) -> bool {
        let (due, is_carved) = (self.sources[file].due(), self.pick.get(&file).is_some_and(Option::is_some));
        let passes = |case: &usize| self.known.values().any(|known| known.place == Some((file, Some(*case))));
        self.has_cases_in(file) && (!is_carved || due.is_empty() || due.iter().any(passes))
    }

    fn tries(&mut self, pick: &Pick, limit: Duration) -> bool {
        !pick.is_empty() && self.today(pick, limit).is_ok_and(|run| self.adopt(pick, &run))
    }

    /// One file that hangs or does not load may take the others with it. Of each, as much is taken as works.
    fn tries_each_file(&mut self, limit: Duration) -> bool {
        let mut working = Pick::new();
        for file in 0..self.sources.len() {
            let some = [NEIGHBOURS, 0].map(|neighbours| self.own(neighbours).remove(&file));
            let is_slow = self.sources[file].starts_programs() && some[0].is_some();
            // A case may need those before it, so the whole file is worth a try.
            let picks = [Some(self.sources[file].focus.clone()), Some(None)].into_iter().chain(some);
            let mut picks = picks.skip(if is_slow { 3 } else { 0 }).flatten().map(|it| Pick::from([(file, it)]));
            working.extend(picks.find(|pick| self.tries(pick, limit) && self.is_heard(file)).into_iter().flatten());
        }
        self.tries(&working, limit * u32::try_from(working.len()).unwrap_or(1))
    }

    pub fn has_own_cases(&self) -> bool {
        self.known.values().any(|known| known.age == Age::Own)
    }

    fn own_cases_pass(&self, file: usize) -> bool {
        let passes =
            |case| self.known.iter().any(|(name, known)| name == UNNAMED || known.place == Some((file, Some(case))));
        self.sources[file].own().into_iter().all(passes)
    }

    /// Whether the file says less than it might: none of its cases passes today, or one of the fix's own does not.
    pub fn is_idle(&self, file: usize) -> bool {
        !self.has_cases_in(file) || !self.own_cases_pass(file)
    }

    /// How the fix's own cases do as one on the inquiry's tree, and that run. The tree may have the flaw, so it is confined.
    pub fn run_own(
        inquiry: &'a Inquiry<'a>,
        note: &'a Note,
        sources: Vec<Source>,
        limit: Duration,
    ) -> Result<(Fate, Arc<Run>)> {
        let lab = Self::empty(inquiry, note, sources, Needs::default());
        let limit = patience_for(note, &lab.sources, limit);
        let run = lab.trial(&lab.own(0), &[], limit)?.furnished()?.run()?;
        let fates = run.cases.iter().flat_map(|cases| cases.0.values()).map(fate_of);
        Ok((fates.max().unwrap_or_else(|| lab.fate(UNNAMED, &run).min(Fate::Misfit)), run))
    }

    /// Found when it is first needed. Cases that a person has named need not be the fix's, so nothing is known of them.
    pub fn flaw(&self) -> &Flaw {
        self.flaw.get_or_init(|| {
            let is_open = self.inquiry.is_open() && self.has_own_cases();
            let steps = is_open.then(|| study::steps(self.inquiry).ok()).flatten().unwrap_or_default();
            Flaw::of(self.inquiry, &steps, patience(self.elapsed) + SLACK)
        })
    }

    fn has_cases_in(&self, file: usize) -> bool {
        self.known.iter().any(|(name, known)| name == UNNAMED || known.place.is_some_and(|(other, _)| other == file))
    }

    /// The own cases, with so many of those around them.
    fn own(&self, neighbours: usize) -> Pick {
        let cases = |source: &Source| {
            let (own, mut all) = (source.own(), (0..source.ages.len()).collect::<Vec<_>>());
            all.sort_by_key(|case| own.iter().map(|own| own.abs_diff(*case)).min());
            (!own.is_empty()).then(|| all.into_iter().take(own.len() + neighbours).collect())
        };
        self.sources.iter().enumerate().filter_map(|(file, source)| Some((file, Some(cases(source)?)))).collect()
    }

    /// Takes `run` of `pick` as the measure of all others, if it ended and a case passed.
    fn adopt(&mut self, pick: &Pick, run: &Run) -> bool {
        let mut known = BTreeMap::new();
        if run.cases.is_none() && run.ending == Ending::Exit(0) {
            known.insert(UNNAMED.to_owned(), Known { place: None, age: Age::Own, members: Vec::new() });
        }
        let passed = || run.cases.iter().flat_map(|cases| cases.named(Status::Passed));
        // The function that starts a suite of Go fails with any of its methods, and is no case itself.
        let starters: BTreeSet<&str> =
            passed().filter_map(|name| family(name).rsplit_once("/Test")).map(|it| it.0).collect();
        let passed = || passed().filter(|name| !starters.contains(name.as_str()));
        for name in passed() {
            if !known.contains_key(family(name)) {
                known.extend(self.identify(pick, name).map(|found| (family(name).to_owned(), found)));
            }
            known.get_mut(family(name)).into_iter().for_each(|found| found.members.push(name.clone()));
        }
        let is_sound = !known.is_empty() && matches!(run.ending, Ending::Exit(_));
        if is_sound {
            self.strangers = passed().filter(|name| !known.contains_key(family(name))).cloned().collect();
            (self.pick, self.known, self.elapsed) = (pick.clone(), known, run.elapsed);
        }
        is_sound
    }

    /// `None` for a case of a file that the command runs unasked.
    pub fn identify(&self, pick: &Pick, reported: &str) -> Option<Known> {
        let title = title(reported);
        let mut best = None;
        for (file, cases) in pick {
            let source = &self.sources[*file];
            let Some(parsed) = &source.parsed else {
                best = best.max(Some((
                    usize::from(source.text.contains(title)) + 2 * usize::from(source.is_program(title)),
                    source.age_of(title),
                    *file,
                    None,
                )));
                continue;
            };
            for case in (0..parsed.cases.len()).filter(|case| cases.as_ref().is_none_or(|cases| cases.contains(case))) {
                best = best.max(parsed.fit(case, reported).map(|fit| (fit + 1, source.ages[case], *file, Some(case))));
            }
        }
        match best {
            Some((_, age, file, case)) => Some(Known { place: Some((file, case)), age, members: Vec::new() }),
            None => (!self.note.tests.is_empty()).then(|| Known { place: None, age: Age::Own, members: Vec::new() }),
        }
    }

    pub fn copies(&self, pick: &Pick) -> Result<Files> {
        let copy = |(file, cases): (&usize, &Option<_>)| {
            let source: &Source = &self.sources[*file];
            Ok((source.path.clone(), source.copy(self.inquiry.runner.repo, self.inquiry.tree, cases.as_ref())?))
        };
        let heirs = pick.keys().flat_map(|file| self.sources[*file].heirs.clone());
        pick.iter().map(copy).chain(heirs.map(Ok)).collect()
    }

    fn trial(&self, pick: &Pick, edits: &[Edit], limit: Duration) -> Result<Trial<'a>> {
        self.trial_of(self.copies(pick)?, Vec::new(), edits, limit)
    }

    /// The whole files among them run as the tree has them.
    pub fn run_in_place(&self, pick: &Pick, edits: &[Edit], limit: Duration) -> Result<Arc<Run>> {
        let (whole, carved): (Pick, Pick) = pick.clone().into_iter().partition(|(_, cases)| cases.is_none());
        let live = whole.keys().map(|file| self.sources[*file].path.clone()).collect();
        run_with_edits(&self.trial_of(self.copies(&carved)?, live, edits, limit)?)
    }

    fn trial_of(&self, copies: Files, live: Vec<RepoPath>, edits: &[Edit], limit: Duration) -> Result<Trial<'a>> {
        let Inquiry { runner, settings, id, tree, .. } = *self.inquiry;
        let overlay = TestOverlay::new(runner.repo, self.note, runner.repo.edit_tree(tree, edits)?, copies, live)?;
        let mut trial = Trial::of_note(runner, settings, id, &overlay.note, overlay.tree)?;
        (trial.job.timeout, trial.job.needs) = (limit.min(trial.job.timeout), self.needs.clone());
        Ok(trial.on(if edits.is_empty() { "today's code" } else { "code with the fix undone" }))
    }

    fn today(&mut self, pick: &Pick, limit: Duration) -> Result<Arc<Run>> {
        let mut trial = self.trial(pick, &[], limit)?;
        let run = trial.run()?;
        let has_none = run.cases.as_ref().is_none_or(|cases| cases.named(Status::Passed).next().is_none());
        let is_first_of_own = self.known.is_empty() && *pick == self.own(0);
        // Whole files may have cases that fail for reasons of their own, which are not worth a look.
        if has_none || (is_first_of_own && run.ending != Ending::Exit(0)) {
            let is_due = self.known.is_empty() && run.ending != Ending::TimedOut;
            trial = if is_due { trial.furnished_for_the_sandbox(self.inquiry.id)? } else { trial.furnished()? };
            self.needs.clone_from(&trial.job.needs);
        }
        trial.run()
    }

    pub fn run(&self, pick: &Pick, edits: &[Edit]) -> Result<Arc<Run>> {
        run_with_edits(&self.trial(pick, edits, patience(self.elapsed))?)
    }

    pub fn all_pass(&self, edits: &[Edit]) -> Result<bool> {
        let run = self.run(&self.pick, edits)?;
        Ok(self.known.keys().all(|name| self.fate(name, &run) == Fate::Passed))
    }

    /// Just these known cases.
    pub fn pick_of<'n>(&self, names: impl IntoIterator<Item = &'n String>) -> Pick {
        let mut pick = Pick::new();
        for name in names {
            match self.known.get(name).and_then(|known| known.place) {
                Some((file, Some(case))) => {
                    pick.entry(file).or_default().get_or_insert_default().insert(case);
                }
                Some((file, None)) => drop(pick.insert(file, None)),
                None if name == UNNAMED => pick.clone_from(&self.pick),
                None => {}
            }
        }
        pick
    }

    /// The fate of each of its parameters.
    pub fn fates(&self, name: &str, run: &Run) -> Vec<Fate> {
        if name == UNNAMED {
            return vec![match run.ending {
                Ending::Exit(0) => Fate::Passed,
                Ending::Exit(126 | 127) => Fate::Misfit,
                Ending::Exit(_) if is_misfit(&run.output) => Fate::Misfit,
                Ending::Exit(_) => Fate::Failed,
                _ => Fate::Absent,
            }];
        }
        let fate = |member: &String| {
            let cases = run.cases.as_ref()?;
            // A parameter's name may differ from run to run.
            let case = cases
                .0
                .get(member)
                .or_else(|| cases.members(name).map(|(_, case)| case).max_by_key(|case| case.status))?;
            Some(fate_of(case))
        };
        self.known
            .get(name)
            .iter()
            .flat_map(|known| &known.members)
            .map(|member| fate(member).unwrap_or(Fate::Absent))
            .collect()
    }

    /// Whether a case fails that passes today, but that could not be kept.
    pub fn a_stranger_fails(&self, run: &Run) -> bool {
        run.cases.iter().flat_map(|cases| cases.named(Status::Failed)).any(|name| self.strangers.contains(name))
    }

    pub fn fate(&self, name: &str, run: &Run) -> Fate {
        self.fates(name, run).into_iter().max().unwrap_or(Fate::Absent)
    }
}
