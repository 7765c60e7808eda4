//! Runs each job once, in a snapshot of its tree.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use tg_git::{Oid, REPOSITORY_VARIABLES, Repo};
use tg_policy::{Globs, RepoPath, Settings, hash_of};

use super::coverage::Coverage;
use super::forks::Forks;
use super::home::Home;
use super::installed::{self, Installed};
use super::leftovers::Leftovers;
use super::links::Links;
use super::process::{Ending, Shell};
use super::sandbox::Scratch;
use super::snapshot::Snapshot;
use super::supply::{Setup, Supply};
use super::sync::Copies;
use super::trace::{self, Place, Trace};
use super::{Job, Needs, Reuse, Rights, Run, Sandbox, Used, cases, scripts, search_path};
use crate::error::Result;

const DEFAULT_LINKS: [&str; 2] = ["node_modules", ".venv"];

type Key = (Oid, String, Duration, Needs, [bool; 2], Rights, Vec<Vec<RepoPath>>);
type Shared = Arc<OnceLock<Result<Arc<Run>>>>;

fn key(job: &Job) -> Key {
    (
        job.tree,
        job.command.clone(),
        job.timeout,
        job.needs.clone(),
        [job.is_traced, job.is_covered],
        job.rights,
        job.forks.clone(),
    )
}

pub struct Runner<'r> {
    pub repo: &'r Repo,
    reuse: Reuse,
    /// The installed folders of the work tree, such as `node_modules`, that each snapshot gets too.
    pub(crate) links: Globs,
    /// How many commands may run at once.
    jobs: usize,
    is_bulk: bool,
    pub(crate) setup: Option<Setup>,
    pub(crate) supply: OnceLock<Result<Option<Supply>>>,
    home: OnceLock<Result<Home>>,
    runs: Mutex<HashMap<Key, Shared>>,
    used: Mutex<HashMap<Key, Arc<Used>>>,
    environment: OnceLock<String>,
    stamps: Mutex<HashMap<Installed, String>>,
}

impl<'r> Runner<'r> {
    pub fn new(repo: &'r Repo, settings: &Settings, reuse: Reuse) -> Self {
        let links = settings.link.clone().unwrap_or_else(|| Globs::new(DEFAULT_LINKS).unwrap_or_default());
        let (jobs, home, runs) = (settings.jobs(), OnceLock::new(), Mutex::default());
        let (used, environment, stamps, setup, supply) = Default::default();
        Self { repo, reuse, links, jobs, is_bulk: false, setup, supply, home, runs, used, environment, stamps }
    }

    /// For a caller that runs `jobs` commands at once on code that nobody has looked at, and shows its own progress.
    #[must_use]
    pub fn in_bulk(self, jobs: usize) -> Self {
        Self { jobs, is_bulk: true, ..self }
    }

    pub fn is_bulk(&self) -> bool {
        self.is_bulk
    }

    /// Has the packages installed before the first run, if the work tree lacks them.
    #[must_use]
    pub fn with_setup(self, setup: Option<Setup>) -> Self {
        Self { setup, ..self }
    }

    /// Runs a job, unless this runner has already run the same command on the same tree.
    pub fn run(&self, job: &Job) -> Result<Arc<Run>> {
        self.run_and_confirm(job, &|_| true)
    }

    /// As [`Runner::run`]. Tracing can disturb a test, so a traced run that does not pass is confirmed without it.
    pub fn run_and_confirm(&self, job: &Job, passes: &dyn Fn(&Run) -> bool) -> Result<Arc<Run>> {
        let confirmed = || {
            let run = self.run_uncached(job)?;
            if run.ending == Ending::TimedOut || !self.used(job).is_some_and(|it| it.trace.is_heard()) || passes(&run) {
                return Ok(run);
            }
            let untraced = Job { is_traced: false, ..job.clone() };
            let second = self.run_uncached(&untraced)?;
            // A test that fails only now and then gets no second chance.
            if !passes(&second) || passes(&self.run_uncached(job)?) {
                return Ok(run);
            }
            self.note_use(job, self.used(&untraced).as_deref().cloned().unwrap_or_default());
            Ok(second)
        };
        let shared = Arc::clone(self.runs.lock().unwrap_or_else(PoisonError::into_inner).entry(key(job)).or_default());
        shared.get_or_init(|| confirmed().map(Arc::new)).clone()
    }

    /// Has the job run anew the next time that it is asked for.
    pub fn forget(&self, job: &Job) {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner).remove(&key(job));
    }

    /// What a job has used, if this runner has run it or found it in the cache.
    pub fn used(&self, job: &Job) -> Option<Arc<Used>> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner).get(&key(job)).cloned()
    }

    pub(crate) fn note_use(&self, job: &Job, used: Used) {
        self.used.lock().unwrap_or_else(PoisonError::into_inner).insert(key(job), Arc::new(used));
    }

    /// A confined job, in which a flaw may be open, has snapshots of its own, so that nothing which it built or left is found by any other run.
    fn snapshot_for(&self, job: &Job, home: &Home) -> Result<(Snapshot, Copies)> {
        let (ordinary, is_confined) = (home.dir.join(&job.family), job.rights == Rights::Confined);
        let family = if is_confined { home.dir.join(format!("confined-{}", job.family)) } else { ordinary.clone() };
        let leftovers =
            if is_confined || self.reuse == Reuse::Nothing { Leftovers::BuildOutput } else { Leftovers::Ignored };
        let mut snapshot = Snapshot::take(&family, self.jobs, leftovers)?;
        snapshot.is_for_git = job.needs.git;
        let donor = (is_confined && !snapshot.dir().exists()).then(|| Snapshot::if_idle(&ordinary)).flatten();
        let links = Links::new(self.supplier()?, job.tree, &self.links, &job.needs.ignored);
        let copies = snapshot.fill(self.repo, job.tree, &links)?;
        donor.map(|donor| snapshot.copy_builds_of(&donor)).transpose()?;
        if job.needs.git {
            self.repo.stand_in(&snapshot.tree_dir(), job.tree)?;
        }
        Ok((snapshot, copies))
    }

    /// Runs a job now, whether or not it has run before, and does not remember its result.
    pub fn run_uncached(&self, job: &Job) -> Result<Run> {
        let sandbox = if job.rights == Rights::Confined { Sandbox::in_force()? } else { None };
        let (supplier, home) = (self.supplier()?, self.home()?);
        // A cache that is full, damaged or partly read-only costs time, but stops no commit.
        let (spare, (snapshot, copies)) = match self.snapshot_for(job, home) {
            Ok(filled) => (None, filled),
            Err(error) => Home::spare()
                .and_then(|spare| self.snapshot_for(job, &spare).map(|it| (Some(spare), it)))
                .or(Err(error))?,
        };
        let (dir, report) = (snapshot.tree_dir(), snapshot.fresh_report_path()?);
        let build_cache = &spare.as_ref().unwrap_or(home).build_cache;
        let scratch = (sandbox.is_some() || self.reuse == Reuse::Nothing).then(Scratch::new).transpose()?;
        let mut shell = Shell::new(&job.command, &dir, job.timeout);
        match (sandbox, &scratch) {
            (Some(sandbox), Some(scratch)) => {
                shell = sandbox.shell(&job.command, &dir, job.timeout, [snapshot.dir(), build_cache, scratch.dir()])?;
                scratch.give_home(&mut shell.command, build_cache)?;
                // Django's migrations take longer than a few of its tests. No verdict on a change hangs on this copy.
                shell.command.envs(self.is_bulk.then(|| ("TRACER_GUARD_DATABASES", build_cache.join("databases"))));
            }
            (None, Some(scratch)) => scratch.lend_home(&mut shell.command)?,
            (_, None) => {}
        }
        shell.label = Some(job.label.as_str()).filter(|_| !self.is_bulk);
        shell.command.env("TRACER_GUARD_JUNIT", &report).env("GIT_CEILING_DIRECTORIES", snapshot.dir());
        shell.command.envs(search_path::completed(self.repo).map(|path| ("PATH", path)));
        shell.command.envs(crate::presets::compare_only(&job.command));
        shell.command.envs(search_path::into_snapshot(self.repo, &dir));
        scripts::offer(&mut shell.command, &snapshot.dir().join("scripts"), supplier, &dir)?;
        let log = snapshot.dir().join("trace.log");
        if job.is_traced {
            trace::ask(&mut shell.command, &snapshot.dir().join("scripts/trace"), &log)?;
        } else if job.is_covered {
            Coverage::ask(&mut shell.command, &snapshot.dir().join("scripts/trace"), &log)?;
        }
        let ask_for_forks = |scratch: &Scratch| {
            Forks::ask(&mut shell.command, &snapshot.dir().join("scripts/forks"), [&dir, &scratch.home()], &job.forks)
        };
        let forks = scratch.as_ref().filter(|_| !job.forks.is_empty()).map(ask_for_forks).transpose()?;
        // With NODE_TEST_CONTEXT, `node --test` takes itself for a child run and writes no report.
        for name in REPOSITORY_VARIABLES.iter().chain(&["NODE_TEST_CONTEXT"]) {
            shell.command.env_remove(name);
        }
        let start = std::time::Instant::now();
        let (finished, elapsed) = (shell.run()?, start.elapsed());
        let root = format!("{}/", dir.display());
        let mut output = strip_ansi_escapes::strip_str(finished.output.replace('\t', "    ")).replace(&root, "");
        let cases = cases::read(&report, &root).unwrap_or_else(|problem| {
            output = format!("{output}\ntracer-guard: {problem}");
            None
        });
        let cases = cases.filter(|_| forks.is_none_or(|forks| forks.were_apart()));
        snapshot.give_back(self.repo, job.tree, &job.needs.ignored);
        let place = |path: &Path| {
            if path.starts_with(build_cache) || scratch.as_ref().is_some_and(|it| path.starts_with(it.dir())) {
                return Place::Nowhere;
            }
            Place::of(path, &snapshot, &copies, |path| self.repo.file(job.tree, path).is_ok_and(|it| it.is_none()))
        };
        let (trace, paths) = if job.is_traced { Trace::read(&log, &job.command, place) } else { Default::default() };
        let folders = copies.into_values().filter(|_| !trace.is_whole).collect();
        self.note_use(job, Used { trace, installed: Installed { paths, folders } });
        let covered = (job.is_covered && !job.is_traced).then(|| std::fs::read_to_string(&log).ok()).flatten();
        Ok(Run {
            ending: finished.ending,
            cases,
            output,
            elapsed,
            coverage: Coverage::parse(&covered.unwrap_or_default()),
        })
    }

    pub(crate) fn environment(&self) -> &str {
        self.environment.get_or_init(|| installed::environment(self.repo))
    }

    /// A hash of the environment, and of the installed files as this runner first found them.
    pub fn stamp(&self, Used { installed, .. }: &Used) -> String {
        let mut stamps = self.stamps.lock().unwrap_or_else(PoisonError::into_inner);
        stamps.entry(installed.clone()).or_insert_with(|| hash_of(&(self.environment(), installed.stamp()))).clone()
    }

    pub(crate) fn home(&self) -> Result<&Home> {
        self.home.get_or_init(|| Home::open(self.repo, self.reuse)).as_ref().map_err(Clone::clone)
    }
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository, sh};

    use super::*;

    fn job(repo: &Repo, command: &str) -> Job {
        let (tree, timeout) = (repo.named_tree("HEAD").unwrap(), Duration::from_mins(1));
        Job { rights: Rights::User, ..Job::new(tree, command.into(), timeout, "all".into(), String::new()) }
    }

    #[test]
    fn a_command_sees_its_tree_and_harms_neither_the_work_tree_nor_the_next_run() {
        in_a_repository(|| {
            commit(&[("code", "committed "), (".gitignore", "node_modules"), ("node_modules/dep", "installed")]);
            sh("printf edited >code; echo >untracked");
            let repo = Repo::discover().unwrap();
            let runner = Runner::new(&repo, &Settings::default(), Reuse::Cache);
            let job = job(&repo, "cat code node_modules/dep; echo | tee code >node_modules/dep; test -e untracked");
            for run in [runner.run_uncached(&job).unwrap(), runner.run_uncached(&job).unwrap()] {
                assert_eq!((run.output.as_str(), run.ending), ("committed installed", Ending::Exit(1)));
            }
            assert_eq!(sh("cat code node_modules/dep"), "editedinstalled");
        });
    }

    #[test]
    fn an_outcome_is_remembered_for_one_job_and_only_with_the_cache() {
        in_a_repository(|| {
            commit(&[]);
            let repo = Repo::discover().unwrap();
            let runner = |reuse| Runner::new(&repo, &Settings::default(), reuse);
            let first = runner(Reuse::Cache);
            first.run(&job(&repo, "a")).unwrap();
            first.remember(&job(&repo, "a"), "passed");
            let asked = [
                (Reuse::Cache, "a", "passed"),
                (Reuse::Cache, "b", "passed"),
                (Reuse::Cache, "a", "caught"),
                (Reuse::Nothing, "a", "passed"),
            ];
            let known = asked.map(|(reuse, command, outcome)| runner(reuse).remembers(&job(&repo, command), outcome));
            assert_eq!(known, [true, false, false, false]);
        });
    }
}
