//! Runs each job once, and remembers what came of it.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use tg_git::{Oid, Repo};
use tg_policy::{Globs, RepoPath, Settings, hash_of};

use super::cores::Cores;
use super::home::Home;
use super::installed::{self, Installed};
use super::process::Ending;
use super::services::Services;
use super::supply::{Setup, Supply};
use super::{Job, Lacks, Needs, Reuse, Rights, Run, Used};
use crate::error::Result;

const DEFAULT_LINKS: [&str; 4] = ["node_modules", ".venv", "vendor", "vendor/bundle"];

type Key = (Oid, String, Duration, Needs, bool, Rights, Vec<Vec<RepoPath>>);
type Shared = Arc<OnceLock<Result<Arc<Run>>>>;

pub struct Runner<'r> {
    pub repo: &'r Repo,
    pub(crate) reuse: Reuse,
    /// The installed folders of the work tree, such as `node_modules`, that each snapshot gets too.
    pub(crate) links: Globs,
    /// How many commands may run at once.
    pub(crate) jobs: usize,
    /// In an audit, these bound how many of them compute at once.
    pub(crate) cores: Option<Cores>,
    is_bulk: bool,
    /// The `env` setting.
    pub(crate) variables: BTreeMap<String, String>,
    pub(crate) services: Option<Services>,
    pub(crate) setup: Option<Setup>,
    /// What failed runs were found to lack, by how they failed.
    pub(crate) lacks: Mutex<HashMap<String, Lacks>>,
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
        Self {
            repo,
            reuse,
            links,
            jobs: settings.jobs(),
            cores: None,
            is_bulk: false,
            variables: settings.env.clone(),
            services: settings.services.clone().map(|command| Services::new(command, settings.timeout(None))),
            setup: None,
            lacks: Mutex::default(),
            supply: OnceLock::new(),
            home: OnceLock::new(),
            runs: Mutex::default(),
            used: Mutex::default(),
            environment: OnceLock::new(),
            stamps: Mutex::default(),
        }
    }

    /// For a caller that runs `jobs` commands at once on code that nobody has looked at, and shows its own progress.
    #[must_use]
    pub fn in_bulk(self, jobs: usize) -> Self {
        Self { jobs, is_bulk: true, ..self }
    }

    /// Allows so many `more` commands at once, each while another only waits. Each needs a snapshot of its own.
    #[must_use]
    pub fn with_waiting_jobs(self, more: usize) -> Self {
        Self { cores: Some(Cores::new(self.jobs)), jobs: self.jobs + more, ..self }
    }

    pub fn jobs(&self) -> usize {
        self.jobs
    }

    pub fn is_bulk(&self) -> bool {
        self.is_bulk
    }

    /// Has the packages installed before the first run, if the work tree lacks them.
    #[must_use]
    pub fn with_setup(self, setup: Option<Setup>) -> Self {
        Self { setup, ..self }
    }

    /// In bulk, many callers ask for the same files, each with a time limit of its own. They share one run.
    fn key(&self, job: &Job) -> Key {
        let timeout = if self.is_bulk { Duration::ZERO } else { job.timeout };
        (job.tree, job.command.clone(), timeout, job.needs.clone(), job.is_traced, job.rights, job.forks.clone())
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
        let shared =
            Arc::clone(self.runs.lock().unwrap_or_else(PoisonError::into_inner).entry(self.key(job)).or_default());
        let run = shared.get_or_init(|| confirmed().map(Arc::new)).clone()?;
        // A run that was stopped says nothing of a much longer limit.
        if run.ending == Ending::TimedOut && run.elapsed * 3 < job.timeout * 2 {
            self.forget(job);
            return self.run_and_confirm(job, passes);
        }
        Ok(run)
    }

    /// Has the job run anew the next time that it is asked for.
    pub fn forget(&self, job: &Job) {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.key(job));
    }

    /// What a job has used, if this runner has run it or found it in the cache.
    pub fn used(&self, job: &Job) -> Option<Arc<Used>> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner).get(&self.key(job)).cloned()
    }

    pub(crate) fn note_use(&self, job: &Job, used: Used) {
        self.used.lock().unwrap_or_else(PoisonError::into_inner).insert(self.key(job), Arc::new(used));
    }

    pub(crate) fn environment(&self) -> &str {
        let services = self.services.as_ref().map(|services| &services.command);
        self.environment
            .get_or_init(|| hash_of(&(installed::environment(self.repo), &self.links, &self.variables, services)))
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
    fn a_command_gets_the_packages_as_they_are_in_the_work_tree() {
        in_a_repository(|| {
            commit(&[(".gitignore", "node_modules"), ("node_modules/dep/a", "a")]);
            let repo = Repo::discover().unwrap();
            let runner = Runner::new(&repo, &Settings::default(), Reuse::Cache);
            let output = |command| runner.run_uncached(&job(&repo, command)).unwrap().output;
            for (in_the_work_tree, in_the_snapshot, expected) in [
                ("printf b >node_modules/dep/a", ":", "b"),
                ("printf c >node_modules/dep/c", ":", "bc"),
                ("rm node_modules/dep/a", ":", "c"),
                (":", "printf d >node_modules/dep/c", "c"),
                (":", "printf d >node_modules/dep/d", "c"),
                (":", "rm -r node_modules", "c"),
            ] {
                output(in_the_snapshot);
                sh(in_the_work_tree);
                assert_eq!(output("cat node_modules/dep/*"), expected, "{in_the_work_tree}; {in_the_snapshot}");
            }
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
