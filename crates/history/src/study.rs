//! From a fix to the evidence for a note: undoes it, and tries that on the fix's own cases and on those near it.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use crate::inquiry::{Evidence, Inquiry};
use tg_gate::search::{Outcome, Search, Strategy, Try};
use tg_gate::{Error, Line, Result};
use tg_git::{Edit, Files, Oid};
use tg_lang::TestFile;
use tg_policy::{Note, RepoPath};
use tg_run::presets;

use crate::candidates::{Candidate, Candidates};
use crate::find::is_source;
use crate::fix::{Step, read};
use crate::keep;
use crate::lab::Lab;
use crate::suite::{Age, Source, Suite, focus, take_slow};
use crate::sweep::{self, Ask, CasesByFile, Question};
use crate::tries::{self, Tried};
use crate::undo::Extent;

/// All that was tried for one origin.
pub struct Work<'a> {
    /// The fix's own files, or else those near it; then any others.
    pub labs: Vec<&'a Lab<'a>>,
    pub tried: Vec<Tried>,
    pub evidence: Evidence,
    /// The test file that was likeliest to notice.
    pub likeliest: Option<RepoPath>,
    /// A case failed, hung or crashed when the whole suite ran.
    pub is_noticed_afar: bool,
}

pub fn steps(inquiry: &Inquiry<'_>) -> Result<Vec<Step>> {
    let repo = inquiry.runner.repo;
    let commits = inquiry.note.fix.iter().filter_map(|commit| repo.find_commit(commit).transpose());
    Step::of_commits(repo, &commits.collect::<Result<Vec<Oid>, _>>()?)
}

/// Of several origins, the first that gives an undo; or else the last that gave any answer.
pub fn study(inquiry: &Inquiry<'_>) -> Result<Evidence> {
    let (steps, mut origins) = (steps(inquiry)?, inquiry.origins.iter());
    let ask = &|question: &Question| sweep::answer(inquiry, question);
    let from = |origin| work(inquiry, &steps, &Candidates::of(inquiry, &steps, origin)?, ask, |work| Ok(work.evidence));
    let mut answer = from(origins.next());
    for origin in origins {
        if answer.as_ref().is_ok_and(|evidence| !evidence.undo.is_empty()) {
            break;
        }
        answer = from(Some(origin)).or(answer);
    }
    answer
}

pub fn undos(inquiry: &Inquiry<'_>) -> Result<Vec<Vec<Edit>>> {
    let candidates = Candidates::of(inquiry, &steps(inquiry)?, inquiry.origins.first())?;
    let wholes =
        candidates.each(inquiry).take_while(|found| found.as_ref().map_or(true, |found| found.extent == Extent::Whole));
    // Switched off, a guard reads as no code ever did.
    let is_plain = |found: &Candidate| found.twin.is_none() && found.strategy != Strategy::Guards;
    // A fix of code may change a linter's settings on the way, which are no part of it.
    let has_code = candidates.homes.iter().any(is_source);
    let essence = |mut found: Candidate| {
        found.edits.retain(|(path, _)| !has_code || found.strategy == Strategy::Given || is_source(path));
        found.edits
    };
    Ok(wholes.collect::<Result<Vec<_>>>()?.into_iter().filter(is_plain).map(essence).collect())
}

/// Tries the candidates, and hands what came of that to `conclude`. What the whole suite says of an undo is up to `ask`.
pub fn work<T>(
    inquiry: &Inquiry<'_>,
    steps: &[Step],
    candidates: &Candidates,
    ask: Ask<'_>,
    conclude: impl Fn(Work<'_>) -> Result<T>,
) -> Result<T> {
    let (suite, mut wanted) = (&Suite { inquiry, steps }, CasesByFile::new());
    loop {
        match attempt(suite, candidates, &wanted, ask, &conclude)? {
            ControlFlow::Break(concluded) => return Ok(concluded),
            ControlFlow::Continue(more) => wanted = more,
        }
    }
}

/// The files to try first and those to try next, each with its focus. That takes in the `wanted` cases.
fn test_files(suite: &Suite<'_>, candidates: &Candidates, wanted: &CasesByFile) -> Result<[Vec<Source>; 2]> {
    let is_open = suite.inquiry.is_open();
    let mut own = if is_open { suite.own()? } else { suite.named()? };
    let mut near =
        if is_open { suite.near(&candidates.homes, &candidates.functions, &paths(&own))? } else { Vec::new() };
    // Of the near files, the slow ones are left to the run of the whole suite. The fix's own wait for their turn.
    if near.iter().chain(&own).any(|source| !source.starts_programs()) {
        near.retain(|source| !source.starts_programs());
    }
    if own.is_empty() {
        std::mem::swap(&mut own, &mut near);
    } else if is_open {
        near.extend(take_slow(&mut own));
    }
    if is_open && own.is_empty() {
        return Err(Error::NoTestNearby(candidates.homes.iter().cloned().collect()));
    }
    let clues = &candidates.clues(suite.inquiry);
    Ok([own, near].map(|mut sources| {
        for source in &mut sources {
            source.noticing = wanted.get(&source.path).cloned().unwrap_or_default();
        }
        focus::narrow(&mut sources, clues);
        sources
    }))
}

/// The state of one search.
struct Attempt<'a> {
    suite: &'a Suite<'a>,
    candidates: &'a Candidates,
    first: Lab<'a>,
    second: Option<Lab<'a>>,
    tried: Vec<Tried>,
}

impl<'a> Attempt<'a> {
    fn labs(&self) -> Vec<&Lab<'a>> {
        std::iter::once(&self.first).chain(&self.second).collect()
    }

    fn is_caught(&self) -> bool {
        self.tried.iter().any(|tried| tried.outcome() == Outcome::Caught)
    }

    fn open(&self, sources: Vec<Source>) -> Option<Lab<'a>> {
        let Lab { inquiry, note, .. } = self.first;
        (!sources.is_empty()).then(|| Lab::open(inquiry, note, sources, Some(&self.first)).ok()).flatten()
    }

    /// Makes these files the second lab, and takes them, if they may notice an undo that has been missed.
    fn try_too(&mut self, sources: &mut Vec<Source>) -> Result<()> {
        let is_due = !self.is_caught() && self.tried.iter().any(|tried| tried.is_worth_more(&self.first, sources));
        self.second = is_due.then(|| self.open(std::mem::take(sources))).flatten();
        self.second.as_ref().map_or(Ok(()), |lab| tries::second(&self.first, lab, &mut self.tried))
    }

    /// Whether any case of the whole suite notices the first undo that was missed. Such cases are then tried in full.
    fn ask_the_suite(&mut self, search: &mut Search, ask: Ask<'_>) -> Result<bool> {
        let (suite, is_due) = (self.suite, self.suite.inquiry.is_open() && !self.is_caught());
        let Some(missed) = self.tried.iter().find(|it| is_due && it.is_missed(&self.first)) else { return Ok(false) };
        let answer = suite.far(&self.first, &search.test_files, &missed.candidate.edits, ask)?;
        search.is_whole_suite = answer.unfinished.is_empty();
        let mut noticing = suite.noticing(&answer, &search.test_files)?;
        if !noticing.is_empty() {
            focus::narrow(&mut noticing, &self.candidates.clues(suite.inquiry));
            search.test_files.retain(|path| !paths(&noticing).contains(path));
            search.test_files.extend(paths(&noticing));
            for tried in &mut self.tried {
                tried.findings[1] = None;
            }
            self.try_too(&mut noticing)?;
        }
        Ok(answer.is_noticed)
    }

    /// Switches each guard off alone, and returns those that no case in focus notices.
    fn undefended(&mut self, mut near: Vec<Source>) -> Result<Vec<(Line, Candidate)>> {
        let each_guard = |Self { first, second, tried, .. }: &mut Self, guards| {
            tries::each_guard(&std::iter::once(&*first).chain(&*second).collect::<Vec<_>>(), guards, tried)
        };
        let inquiry = self.suite.inquiry;
        let undefended = each_guard(self, self.candidates.each_guard(inquiry)?)?;
        // An audit has its answer, and needs the near files only for a guard that one of their cases defends.
        if self.second.is_some() || (inquiry.runner.is_bulk() && near.iter().all(|source| source.noticing.is_empty())) {
            return Ok(undefended);
        }
        near.retain(|source| !source.starts_programs());
        self.second = self.open(near);
        self.second.iter().try_for_each(|lab| tries::more_cases(lab, &mut self.tried))?;
        each_guard(self, undefended)
    }

    fn evidence(&self, search: Search, undefended: Vec<Line>) -> Result<Evidence> {
        let (Inquiry { runner, tree, .. }, mut files) = (self.suite.inquiry, self.candidates.files.clone());
        for tried in self.tried.iter().filter(|tried| tried.outcome() == Outcome::Caught) {
            for (path, _) in &tried.candidate.edits {
                files.extend(runner.repo.file(*tree, path)?.map(|_| path.clone()));
            }
        }
        let kept = keep::evidence(&self.labs(), &self.tried, self.suite.steps.iter().any(|step| step.is_mixed))?;
        let (run, search) = (self.first.note.run.clone(), with_tries(search, &self.tried, &kept.undo));
        Ok(Evidence { files: files.into_iter().collect(), run, undefended, search, ..kept })
    }
}

/// Where cases outside the focus turn out to matter, the first attempt only says which, and a second has them too.
fn attempt<T>(
    suite: &Suite<'_>,
    candidates: &Candidates,
    wanted: &CasesByFile,
    ask: Ask<'_>,
    conclude: &impl Fn(Work<'_>) -> Result<T>,
) -> Result<ControlFlow<T, CasesByFile>> {
    let (inquiry, [own, mut near]) = (suite.inquiry, test_files(suite, candidates, wanted)?);
    let runnable = &Note { run: command_for(inquiry, &own)?, ..inquiry.note.clone() };
    let meant = [paths(&own), paths(&near)].concat();
    let quick = own.iter().chain(&near).filter(|source| !source.starts_programs());
    let quick: Files = quick.map(|source| (source.path.clone(), source.entry)).collect();
    let first = match Lab::open(inquiry, runnable, own, None) {
        // The fix's own files may need what this machine lacks, where others do not.
        Err(error) if !near.is_empty() => {
            Lab::open(inquiry, runnable, std::mem::take(&mut near), None).or(Err(error))?
        }
        lab => lab?,
    };
    let tried = tries::first(&first, candidates.each(inquiry))?;
    let unheard = unheard(&first, &tried);
    if wanted.is_empty() && !unheard.is_empty() {
        return Ok(ControlFlow::Continue(unheard));
    }
    let mut this = Attempt { suite, candidates, first, second: None, tried };
    this.try_too(&mut near)?;
    let (likeliest, mut search) = (meant.first().cloned(), search(&this.labs(), meant));
    let is_noticed_afar = this.ask_the_suite(&mut search, ask)?;
    let mut undefended = if this.is_caught() { this.undefended(near)? } else { Vec::new() };
    let defenders =
        if inquiry.is_open() { drop_defended(&this.first, &quick, &mut undefended)? } else { CasesByFile::new() };
    if wanted.is_empty() && !defenders.is_empty() {
        return Ok(ControlFlow::Continue(defenders));
    }
    let evidence = this.evidence(search, undefended.into_iter().map(|(line, _)| line).collect())?;
    let labs = std::iter::once(&this.first).chain(&this.second).collect();
    conclude(Work { labs, tried: this.tried, evidence, likeliest, is_noticed_afar }).map(ControlFlow::Break)
}

/// With no case of the fix's own, only the older cases can tell a break from the flaw. These are all of them in each
/// file that has caught an undo, if some have not run.
fn unheard(lab: &Lab<'_>, tried: &[Tried]) -> CasesByFile {
    let caught = tried.iter().filter(|it| it.outcome() == Outcome::Caught && !lab.has_own_cases());
    let guards = lab.pick_of(caught.flat_map(|it| it.findings.iter().flatten()).flat_map(|found| &found.guards));
    let of_file = |(file, catching): (usize, Option<BTreeSet<usize>>)| {
        let Source { path, ages, focus, .. } = &lab.sources[file];
        let elders: BTreeSet<usize> = (0..ages.len()).filter(|case| ages[*case] == Age::Elder).collect();
        (!elders.is_subset(focus.as_ref()?)).then(|| (path.clone(), &elders | &catching.unwrap_or_default()))
    };
    guards.into_iter().filter_map(of_file).collect()
}

/// Takes out the guards that a case of these whole `files` notices, and returns those cases.
fn drop_defended(lab: &Lab<'_>, files: &Files, guards: &mut Vec<(Line, Candidate)>) -> Result<CasesByFile> {
    let questions: Vec<_> = guards.iter().map(|(_, it)| Question::new(lab, files.clone(), &it.edits)).collect();
    let (answers, mut defenders) = (sweep::answers(lab.inquiry, &questions)?, CasesByFile::new());
    for (path, cases) in answers.iter().flat_map(|answer| &answer.noticing) {
        defenders.entry(path.clone()).or_default().extend(cases);
    }
    let mut answers = answers.iter();
    guards.retain(|_| answers.next().is_some_and(|answer| !answer.is_noticed));
    Ok(defenders)
}

pub fn paths(sources: &[Source]) -> Vec<RepoPath> {
    sources.iter().map(|source| source.path.clone()).collect()
}

/// Of the files that were `meant` to run, the likeliest comes first.
fn search(labs: &[&Lab<'_>], meant: Vec<RepoPath>) -> Search {
    let files = |lab: &&Lab<'_>| {
        lab.pick.keys().map(|file| (lab.sources[*file].path.clone(), lab.is_idle(*file))).collect::<Vec<_>>()
    };
    let ran: Vec<(RepoPath, bool)> = labs.iter().flat_map(files).collect();
    let was_tried =
        |(at, path): &(usize, RepoPath)| *at == 0 || labs.iter().any(|lab| paths(&lab.sources).contains(path));
    let idle =
        meant.into_iter().enumerate().filter(was_tried).filter(|(_, path)| !ran.contains(&(path.clone(), false)));
    let idle_files = idle.map(|(_, path)| path).collect();
    Search { test_files: ran.into_iter().map(|(path, _)| path).collect(), idle_files, ..Search::default() }
}

/// The output is that of the `stored` undo, if there is one.
fn with_tries(search: Search, tried: &[Tried], stored: &[Edit]) -> Search {
    let closest = tried.iter().rev().max_by_key(|tried| (tried.candidate.edits == stored, tried.outcome()));
    let finding =
        closest.and_then(|tried| tried.findings.iter().flatten().find(|found| found.outcome == tried.outcome()));
    let summary = |tried: &Tried| Try {
        strategy: tried.candidate.strategy,
        outcome: tried.outcome(),
        edits: tried.candidate.edits.clone(),
    };
    Search {
        tries: tried.iter().map(summary).collect(),
        output: finding.map(|found| found.output.clone()).unwrap_or_default(),
        ..search
    }
}

/// The note's own command, or one for these files and the tests that it pins.
pub fn command_for(inquiry: &Inquiry<'_>, sources: &[Source]) -> Result<String> {
    let (repo, note) = (inquiry.runner.repo, inquiry.note);
    let files = &sources.iter().flat_map(|it| it.heirs.keys().chain([&it.path])).cloned().collect::<Vec<_>>();
    if !note.run.is_empty() {
        return Ok(note.run.clone());
    }
    let pinned = repo.files_matching(inquiry.tree, &note.tests)?;
    if files.is_empty() {
        return Ok(presets::command(repo, inquiry.tree, &pinned.into_keys().collect::<Vec<_>>())?);
    }
    let mut also = Vec::new();
    for (path, entry) in pinned.iter().filter(|(path, _)| !files.contains(path)) {
        also.extend(TestFile::parse(path, &read(repo, Some(*entry))?).map(|_| tg_base::text::quote(&path.lossy())));
    }
    let also = if also.is_empty() { String::new() } else { format!("set -- \"$@\" {}; ", also.join(" ")) };
    Ok(also + &presets::for_arguments(repo, inquiry.tree, files)?)
}
