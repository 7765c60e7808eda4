//! Undoes each past fix on today's code, and says whether a test notices. Nothing in the repository changes.

mod cases;
mod first_run;
mod names;
mod reverted;
mod standing;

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

const MAX_JOBS: usize = 4;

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
    Ended(&'a PastFix, &'a Standing),
}

pub struct Audit<'a> {
    pub repo: &'a Repo,
    graph: &'a Graph,
    options: Options,
    settings: Settings,
    runner: Runner<'a>,
    jobs: usize,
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
        let cores = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_JOBS);
        let jobs = settings.jobs().max(if options.sandbox.is_some_and(Sandbox::keeps_runs_apart) { cores } else { 1 });
        let runner = Runner::new(repo, &settings, Reuse::Cache).in_bulk(jobs);
        Ok(Self { repo, graph, options, settings, runner, jobs, tree, substance: substance(repo, tree)? })
    }

    /// Each result is cached as soon as it is known. Once `tell` says that nobody listens, no more fixes are begun.
    pub fn of_all(&self, fixes: &[PastFix], tell: &(dyn Fn(Progress<'_>) -> bool + Sync)) -> Vec<Standing> {
        let ended = |fix, standing| {
            tell(Progress::Ended(fix, &standing));
            standing
        };
        let known: Vec<_> =
            fixes.iter().map(|fix| (fix, self.recall(fix).map(|standing| ended(fix, standing)))).collect();
        parallel::map_on(self.jobs, &known, |(fix, known)| match known {
            Some(standing) => standing.clone(),
            None if !tell(Progress::Began(fix)) => Standing::Found,
            None => {
                let standing = self.standing(fix).unwrap_or_else(|error| Standing::Undecided(Doubt::Error(error)));
                self.remember(fix, &standing);
                ended(fix, standing)
            }
        })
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
