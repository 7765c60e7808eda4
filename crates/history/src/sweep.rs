//! Finds the cases of a whole suite that notice each of many undos.
//!
//! Few undos get this far and are noticed. So all that fit together are made at once, and the suite runs once for them.
//! Only the cases that then fail run again, on one half of those undos and on the other, until each has its own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tg_base::parallel;
use tg_gate::inspect::undo::with_others;
use tg_gate::{Result, patience};
use tg_git::{Edit, Entry, Files};
use tg_policy::{Note, RepoPath};
use tg_run::{Cases, Ending, Needs, Run, Status, family};

use crate::inquiry::Inquiry;
use crate::lab::{Lab, Pick, patience_for};
use crate::suite::{Source, Suite};

/// The suite runs in shards, each with the time limit to itself. One has at least so many cases, if it can.
const SHARD_CASES: usize = 150;
const MAX_SHARDS: usize = 8;
/// A shard that does not load at once is tried folder by folder, if it has no more than this.
const MAX_FOLDERS: usize = 20;

/// Which cases of these test files notice this undo?
#[derive(Clone)]
pub struct Question {
    /// With its command.
    pub note: Note,
    pub needs: Needs,
    pub files: Files,
    pub undo: Vec<Edit>,
}

#[derive(Clone, Default)]
pub struct Answer {
    /// The cases that pass today and fail under the undo. Where the run hangs or crashes, it may be any of them.
    pub noticing: CasesByFile,
    /// Whether there is such a case, even one that no file declares.
    pub is_noticed: bool,
    /// The files that did not load, or did not run to their end.
    pub unfinished: BTreeSet<RepoPath>,
}

pub type CasesByFile = BTreeMap<RepoPath, BTreeSet<usize>>;
pub type Ask<'a> = &'a dyn Fn(&Question) -> Result<Answer>;

impl Question {
    /// The files are to run as those of the `lab` do.
    pub fn new(lab: &Lab<'_>, files: Files, undo: &[Edit]) -> Self {
        Self { note: lab.note.clone(), needs: lab.needs.clone(), files, undo: undo.to_vec() }
    }
}

impl Answer {
    pub fn join(&mut self, other: Self) {
        self.noticing.extend(other.noticing);
        self.is_noticed |= other.is_noticed;
        self.unfinished.extend(other.unfinished);
    }
}

pub fn answer(inquiry: &Inquiry<'_>, question: &Question) -> Result<Answer> {
    Ok(answers(inquiry, std::slice::from_ref(question))?.remove(0))
}

/// One for each question. They must all be about the inquiry's tree.
pub fn answers(inquiry: &Inquiry<'_>, questions: &[Question]) -> Result<Vec<Answer>> {
    let (mut answers, mut left) = (vec![Answer::default(); questions.len()], (0..questions.len()).collect::<Vec<_>>());
    while let Some(Question { note, needs, files, .. }) = left.first().map(|first| &questions[*first]) {
        let shares_the_runs =
            |other: &Question| (&other.note.run, &other.needs, &other.files) == (&note.run, needs, files);
        let asking: Vec<usize> = left.extract_if(.., |other| shares_the_runs(&questions[*other])).collect();
        let lab = Lab::empty(inquiry, note, Suite { inquiry, steps: &[] }.whole(files)?, needs.clone());
        let sweep = Sweep { lab, questions };
        let pools = sweep.pools(&asking)?;
        for found in parallel::map_on(inquiry.runner.jobs(), &shards(&sweep.lab.sources), |it| sweep.shard(it, &pools))
        {
            found?.into_iter().for_each(|(question, answer)| answers[question].join(answer));
        }
    }
    Ok(answers)
}

/// The files that start programs spend their time waiting, so they are kept apart and begin first.
fn shards(sources: &[Source]) -> Vec<Pick> {
    let (slow, others): (Vec<usize>, Vec<usize>) = (0..sources.len()).partition(|it| sources[*it].starts_programs());
    let total: usize = others.iter().map(|file| sources[*file].ages.len()).sum();
    let count = (total / SHARD_CASES).clamp(1, MAX_SHARDS);
    let (mut shards, mut before) = (vec![Pick::new(); count + 1], 0);
    shards[0].extend(slow.into_iter().map(|file| (file, None)));
    for file in others {
        shards[1 + before * count / total].insert(file, None);
        before += sources[file].ages.len();
    }
    shards.retain(|shard| !shard.is_empty());
    shards
}

/// Some questions by their places, and their undos as one.
#[derive(Default)]
struct Pool {
    questions: Vec<usize>,
    edits: BTreeMap<RepoPath, Option<Entry>>,
}

/// Each part of an answer, with the place of its question.
type Found = Vec<(usize, Answer)>;

struct Sweep<'a> {
    /// Its sources are the suite's files.
    lab: Lab<'a>,
    questions: &'a [Question],
}

/// The report of a run that came to its end with a case passing.
fn report(run: &Run) -> Option<&Cases> {
    let cases = run.cases.as_ref().filter(|cases| cases.named(Status::Passed).next().is_some());
    cases.filter(|_| matches!(run.ending, Ending::Exit(_)))
}

impl Sweep<'_> {
    /// Each undo joins the first pool that it does not conflict with.
    fn pools(&self, questions: &[usize]) -> Result<Vec<Pool>> {
        let (Inquiry { runner, tree, .. }, mut pools) = (self.lab.inquiry, Vec::<Pool>::new());
        'questions: for question in questions {
            let undo = &self.questions[*question].undo;
            for pool in &mut pools {
                if let Some(merged) = with_others(runner.repo, *tree, undo, &pool.edits)? {
                    pool.questions.push(*question);
                    pool.edits.extend(merged);
                    continue 'questions;
                }
            }
            pools.push(Pool { questions: vec![*question], edits: undo.iter().cloned().collect() });
        }
        Ok(pools)
    }

    fn run(&self, pick: &Pick, pool: &Pool, today: Option<&Run>) -> Result<Arc<Run>> {
        let Lab { inquiry, note, sources, .. } = &self.lab;
        let limit = || patience_for(note, sources, inquiry.settings.timeout(Some(note)));
        let limit = today.map_or_else(limit, |today| patience(today.elapsed));
        self.lab.run_in_place(pick, &Vec::from_iter(pool.edits.clone()), limit)
    }

    fn today(&self, pick: &Pick) -> Result<Arc<Run>> {
        self.run(pick, &Pool::default(), None)
    }

    /// Today's code runs only where the undos do not pass, or where it may take too long to be worth their runs. It
    /// also runs first where a flaw was slowness, as a case may then pass in the end, and only its time shows that.
    fn shard(&self, shard: &Pick, pools: &[Pool]) -> Result<Found> {
        let (mut found, is_slow) = (Found::new(), shard.keys().any(|file| self.lab.sources[*file].starts_programs()));
        let is_about_slowness = |question: &usize| {
            let Note { invariant, reason, .. } = &self.questions[*question].note;
            tg_guard::tells_of_slowness(invariant) || tg_guard::tells_of_slowness(reason)
        };
        for (at, pool) in pools.iter().enumerate() {
            let today_is_first = is_slow || pool.questions.iter().any(is_about_slowness);
            let undone = (!today_is_first).then(|| self.run(shard, pool, None)).transpose()?;
            if undone.as_ref().is_some_and(|run| run.ending == Ending::Exit(0) && report(run).is_some()) {
                continue;
            }
            let today = self.today(shard)?;
            if report(&today).is_none() {
                found.extend(self.by_folder(shard, &pools[at..], &today)?);
                break;
            }
            let undone = undone.map_or_else(|| self.run(shard, pool, Some(&today)), Ok)?;
            self.sift(shard, pool, [&today, &undone], &mut found)?;
        }
        Ok(found)
    }

    /// For a shard that does not run today. One folder's set-up can make the runner give up before the first case.
    fn by_folder(&self, shard: &Pick, pools: &[Pool], today: &Run) -> Result<Found> {
        let mut folders = BTreeMap::<RepoPath, Pick>::new();
        for file in shard.keys() {
            folders.entry(self.lab.sources[*file].path.parent()).or_default().insert(*file, None);
        }
        if matches!(today.ending, Ending::Exit(_)) && (2..=MAX_FOLDERS).contains(&folders.len()) {
            return Ok(folders.values().map(|it| self.shard(it, pools)).collect::<Result<Vec<_>>>()?.concat());
        }
        let answer = Answer { unfinished: self.paths(shard), ..Answer::default() };
        Ok(pools.iter().flat_map(|pool| &pool.questions).map(|question| (*question, answer.clone())).collect())
    }

    fn paths(&self, pick: &Pick) -> BTreeSet<RepoPath> {
        pick.keys().map(|file| self.lab.sources[*file].path.clone()).collect()
    }

    /// Finds which of the pool's undos make the difference between these two runs of `pick`.
    fn sift(&self, pick: &Pick, pool: &Pool, [today, undone]: [&Run; 2], found: &mut Found) -> Result<()> {
        let upset = upset(today, undone);
        if upset.is_empty() {
            return Ok(());
        }
        let place = |name: &str| match self.lab.identify(pick, name)?.place? {
            (file, Some(case)) => Some((file, case)),
            (_, None) => None,
        };
        if let [question] = pool.questions[..] {
            let (mut answer, is_cut_short) =
                (Answer::default(), undone.cases.is_none() || !matches!(undone.ending, Ending::Exit(_)));
            for (name, has_failed) in upset {
                let has_noticed = has_failed || is_cut_short;
                answer.is_noticed |= has_noticed;
                match place(name).map(|(file, case)| (self.lab.sources[file].path.clone(), case)) {
                    Some((path, case)) if has_noticed => drop(answer.noticing.entry(path).or_default().insert(case)),
                    Some((path, _)) => drop(answer.unfinished.insert(path)),
                    None => answer.unfinished.extend(self.paths(pick)),
                }
            }
            found.push((question, answer));
            return Ok(());
        }
        let mut fewer = Pick::new();
        for (file, case) in upset.keys().filter_map(|name| place(name)) {
            fewer.entry(file).or_default().get_or_insert_default().insert(case);
        }
        // A case may need those before it, or have no place from which to carve it.
        let on_today = (!fewer.is_empty()).then(|| self.today(&fewer)).transpose()?;
        let passes_alone = |run: &&Run| {
            let passed: BTreeSet<&str> =
                report(run).iter().flat_map(|it| it.named(Status::Passed)).map(|it| family(it)).collect();
            upset.keys().all(|name| passed.contains(family(name)))
        };
        let (pick, today) = on_today.as_deref().filter(passes_alone).map_or((pick, today), |run| (&fewer, run));
        for half in pool.questions.chunks(pool.questions.len().div_ceil(2)) {
            for pool in self.pools(half)? {
                self.sift(pick, &pool, [today, &*self.run(pick, &pool, Some(today))?], found)?;
            }
        }
        Ok(())
    }
}

/// The cases that pass today and not under the undo, and whether each has failed there, or else did not get to run.
fn upset<'r>(today: &'r Run, undone: &Run) -> BTreeMap<&'r str, bool> {
    let Some(before) = &today.cases else { return BTreeMap::new() };
    // A parameter's name may differ from run to run, so a case is judged with all its parameters.
    let mut worst = BTreeMap::<&str, Status>::new();
    for (name, case) in undone.cases.iter().flat_map(|cases| &cases.0) {
        if matches!(before.status(name), None | Some(Status::Passed)) {
            worst.entry(family(name)).and_modify(|it| *it = case.status.max(*it)).or_insert(case.status);
        }
    }
    let fate = |name: &'r String| match worst.get(family(name)) {
        Some(Status::Passed | Status::Skipped) => None,
        status => Some((name.as_str(), status == Some(&Status::Failed))),
    };
    before.named(Status::Passed).filter_map(fate).collect()
}
