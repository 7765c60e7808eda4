//! Undoes each past fix on today's code, and says whether a test notices. Nothing in the repository changes.

mod cases;
mod first_run;
mod names;
mod reverted;
mod standing;

use std::cell::OnceCell;
use std::num::NonZeroU32;

use crate::inquiry::{Evidence, Inquiry, Origin};
use tg_base::parallel;
use tg_gate::{Result, Rules};
use tg_git::{Edit, Files, Oid, Repo};
use tg_lang::{is_prose, is_test_file};
use tg_policy::{Note, RepoPath, Settings, hash_of, is_policy_file};
use tg_run::{Reuse, Runner, Sandbox};

pub use self::cases::{BadCase, NewCase};
pub use self::names::{id_for, note_for, note_of};
pub use self::standing::{Doubt, Loss, Standing};
use crate::find::{Graph, PastFix, is_source};
use crate::sweep::{self, Answer, Question};

const MAX_JOBS: usize = 4;
/// Beside those, so many runs may be waiting.
const WAITING_JOBS: usize = 4;
/// Each snapshot of a project with one of these needs a build of its own, which costs more than any wait.
const BUILD_FILES: [&str; 5] = ["Cargo.toml", "CMakeLists.txt", "pom.xml", "build.gradle", "build.gradle.kts"];
/// So many fixes share the runs of the whole suite. Those that need them have no result until then.
const ROUND: usize = 40;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Empty for a preset.
    pub run: String,
    pub timeout: Option<NonZeroU32>,
    pub sandbox: Option<Sandbox>,
    /// Whether to work out again what is cached.
    pub is_fresh: bool,
}

pub enum Progress<'a> {
    Began(&'a PastFix),
    /// It needs a run of the whole suite, which comes when the others have had their turn.
    Waits(&'a PastFix),
    /// That run begins.
    Sweeping,
    Ended(&'a PastFix, &'a Standing),
}

type Tell<'a> = &'a (dyn Fn(Progress<'_>) -> bool + Sync);

pub struct Audit<'a> {
    pub repo: &'a Repo,
    graph: &'a Graph,
    options: Options,
    settings: Settings,
    runner: Runner<'a>,
    /// The work tree.
    pub tree: Oid,
    /// A hash of all in it that may bear on a result.
    substance: String,
}

/// Not the documents, what `install` and `adopt` write, or a report that was saved in the work tree.
fn substance(repo: &Repo, tree: Oid) -> Result<String> {
    let (head, mut bearing) = (repo.tree_of(repo.head())?, Vec::new());
    for (path, entry) in repo.files_under(tree, &RepoPath::default())? {
        let is_aside = is_prose(&path) || is_policy_file(&path) || path.as_bytes().starts_with(b".");
        let is_code = is_source(&path) && !matches!(path.extension(), Some("html" | "htm"));
        if !is_aside && (is_code || is_test_file(&path) || repo.file(head, &path)?.is_some()) {
            bearing.push((path, entry));
        }
    }
    Ok(hash_of(&bearing))
}

impl<'a> Audit<'a> {
    pub fn open(repo: &'a Repo, graph: &'a Graph, rules: &Rules, options: Options) -> Result<Self> {
        let (tree, settings) = (repo.work_tree()?, rules.settings().clone());
        let cores = parallel::threads().min(MAX_JOBS);
        let are_apart = options.sandbox.is_some_and(Sandbox::keeps_runs_apart);
        let jobs = settings.jobs().max(if are_apart { cores } else { 1 });
        let is_built = BUILD_FILES.iter().any(|name| repo.root.join(name).exists());
        let waiting = if are_apart && !is_built { WAITING_JOBS } else { 0 };
        let runner = Runner::new(repo, &settings, Reuse::Cache).in_bulk(jobs).with_waiting_jobs(waiting);
        Ok(Self { repo, graph, options, settings, runner, tree, substance: substance(repo, tree)? })
    }

    /// The sure fixes come first, and each result is cached as soon as it is known. Once `tell` says that nobody
    /// listens, no more work is begun.
    pub fn of_all(&self, fixes: &[PastFix], tell: Tell<'_>) -> Vec<Standing> {
        let known = |fix| self.recall(fix).inspect(|standing| _ = tell(Progress::Ended(fix, standing)));
        let mut standings: Vec<Option<Standing>> = fixes.iter().map(known).collect();
        let mut left: Vec<usize> = (0..fixes.len()).filter(|at| standings[*at].is_none()).collect();
        left.sort_by_key(|at| !fixes[*at].confidence.is_sure);
        for round in left.chunks(ROUND) {
            let found = self.of_round(&round.iter().map(|at| &fixes[*at]).collect::<Vec<_>>(), tell);
            round.iter().zip(found).for_each(|(at, standing)| standings[*at] = standing);
        }
        standings.into_iter().map(|standing| standing.unwrap_or(Standing::Found)).collect()
    }

    /// A fix that has a question for the whole suite is studied twice. The second time, its runs are known already.
    fn of_round(&self, fixes: &[&PastFix], tell: Tell<'_>) -> Vec<Option<Standing>> {
        let ended = |fix: &PastFix, studied: Result<Standing>| {
            let standing = studied.unwrap_or_else(|error| Standing::Undecided(Doubt::Error(error)));
            self.remember(fix, &standing);
            tell(Progress::Ended(fix, &standing));
            Some(standing)
        };
        let begin = |fix: &&PastFix| {
            if !tell(Progress::Began(fix)) {
                return (None, None);
            }
            let asked = OnceCell::new();
            let studied = self.standing(fix, &|question| {
                asked.get_or_init(|| question.clone());
                Ok(Answer::default())
            });
            match asked.into_inner() {
                Some(question) => (None, Some(question).filter(|_| tell(Progress::Waits(fix)))),
                None => (ended(fix, studied), None),
            }
        };
        let (mut standings, asked): (Vec<_>, Vec<_>) =
            parallel::map_on(self.runner.jobs(), fixes, begin).into_iter().unzip();
        let (waiting, questions): (Vec<usize>, Vec<Question>) =
            asked.into_iter().enumerate().filter_map(|(at, question)| Some((at, question?))).unzip();
        let Some(first) = questions.first().filter(|_| tell(Progress::Sweeping)) else {
            return standings;
        };
        let answers = sweep::answers(&self.inquiry("the suite", &first.note, self.tree, Origin::Fix), &questions);
        let finish = |(place, at): &(usize, &usize)| {
            let answer = |_: &Question| answers.as_ref().map(|all| all[*place].clone()).map_err(Clone::clone);
            tell(Progress::Began(fixes[**at])).then(|| ended(fixes[**at], self.standing(fixes[**at], &answer)))?
        };
        let finished = parallel::map_on(self.runner.jobs(), &waiting.iter().enumerate().collect::<Vec<_>>(), finish);
        waiting.iter().zip(finished).for_each(|(at, standing)| standings[*at] = standing);
        standings
    }

    fn key(&self, fix: &PastFix) -> String {
        let Options { run, timeout, sandbox, .. } = &self.options;
        let steps: Vec<String> = fix.steps.iter().map(Oid::to_string).collect();
        hash_of(&("audit", env!("CARGO_PKG_VERSION"), &self.substance, steps, run, timeout, sandbox))
    }

    fn recall(&self, fix: &PastFix) -> Option<Standing> {
        let standing: Standing = serde_json::from_slice(&self.runner.recall(&self.key(fix))?).ok()?;
        let undo = standing.undo().iter().filter_map(|(_, entry)| entry.as_ref());
        let mut files = undo.chain(standing.evidence().into_iter().flat_map(|evidence| evidence.copies.values()));
        let is_whole = files.all(|entry| self.repo.size(entry.id).is_ok());
        drop(files);
        (is_whole && !self.options.is_fresh).then_some(standing)
    }

    /// An error cannot be stored, so what was wrong with the machine is tried again.
    fn remember(&self, fix: &PastFix, standing: &Standing) {
        if let Ok(bytes) = serde_json::to_vec(standing) {
            self.runner.store(&self.key(fix), &bytes);
        }
    }

    /// After test files were added to the work tree: caches these results for it.
    pub fn carry_over(&mut self, fixes: &[PastFix], standings: &[Standing]) -> Result<()> {
        self.tree = self.repo.work_tree()?;
        self.substance = substance(self.repo, self.tree)?;
        fixes.iter().zip(standings).for_each(|(fix, standing)| self.remember(fix, standing));
        Ok(())
    }

    pub fn patch(&self, undo: &[Edit]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.repo.exact_patch(self.tree, self.repo.edit_tree(self.tree, undo)?)?)
            .into_owned())
    }

    fn note(&self, fix: &PastFix) -> Note {
        Note { run: self.options.run.clone(), timeout: self.options.timeout, ..note_for(fix) }
    }

    fn inquiry<'s>(&'s self, id: &'s str, note: &'s Note, tree: Oid, origin: Origin) -> Inquiry<'s> {
        let (runner, settings) = (&self.runner, &self.settings);
        Inquiry { runner, settings, id, tree, note, origins: vec![origin], earlier: Files::new() }
    }
}

impl Standing {
    pub fn evidence(&self) -> Option<&Evidence> {
        match self {
            Self::Guarded { evidence, .. } | Self::Unguarded { evidence, .. } => Some(evidence),
            _ => None,
        }
    }

    pub fn undo(&self) -> &[Edit] {
        self.evidence().map_or(&[], |evidence| &evidence.undo)
    }
}
