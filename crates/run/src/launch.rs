//! Starts one job in a snapshot of its tree, and reads what it left.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use tg_git::{REPOSITORY_VARIABLES, Repo};

use crate::copies::{Copies, Record};
use crate::cores::{Core, Cores};
use crate::error::Result;
use crate::forks::Forks;
use crate::home::Home;
use crate::installed::Installed;
use crate::leftovers::Leftovers;
use crate::links::Links;
use crate::process::{Ending, Shell};
use crate::sandbox::{Enclosure, Scratch, require_entered};
use crate::secrets::Secrets;
use crate::services::Servers;
use crate::snapshot::Snapshot;
use crate::trace::{self, Place, Trace};
use crate::{Error, Job, Reuse, Rights, Run, Runner, Sandbox, Used, cases, presets, scripts, search_path};

/// A run that borrows a core needs one more copy of the installed packages. Above this size, none is lent.
const MOST_BYTES_TO_LEND: u64 = 500 << 20;

/// A job whose snapshot is ready.
struct Launch<'a> {
    runner: &'a Runner<'a>,
    job: &'a Job,
    supplier: &'a Repo,
    /// With the user's rights, it only gives the job and its services a network of their own.
    sandbox: Option<Sandbox>,
    snapshot: Snapshot,
    copies: Copies,
    build_cache: &'a Path,
    secrets: Secrets,
    core: Option<&'a Core<'a>>,
}

impl Runner<'_> {
    /// A confined job, in which a flaw may be open, has snapshots of its own, so that nothing which it built or left is found by any other run.
    fn snapshot_for(&self, job: &Job, home: &Home) -> Result<(Snapshot, Record)> {
        let (ordinary, is_confined) = (home.dir.join(&job.family), job.rights == Rights::Confined);
        let family = if is_confined { home.dir.join(format!("confined-{}", job.family)) } else { ordinary.clone() };
        let leftovers =
            if is_confined || self.reuse == Reuse::Nothing { Leftovers::BuildOutput } else { Leftovers::Ignored };
        let mut snapshot = Snapshot::take(&family, self.jobs, leftovers)?;
        snapshot.is_for_git = job.needs.git;
        let donor = (is_confined && !snapshot.dir().exists()).then(|| Snapshot::if_idle(&ordinary)).flatten();
        let filled = self.fill(&snapshot, job)?;
        donor.map(|donor| snapshot.copy_builds_of(&donor)).transpose()?;
        Ok((snapshot, filled))
    }

    fn fill(&self, snapshot: &Snapshot, job: &Job) -> Result<Record> {
        let links = Links::new(self.supplier()?, job.tree, &self.links, &job.needs.ignored);
        let filled = snapshot.fill(self.repo, job.tree, &links)?;
        if job.needs.git {
            self.repo.stand_in(&snapshot.tree_dir(), job.tree)?;
        }
        Ok(filled)
    }

    /// Runs a job now, whether or not it has run before, and does not remember its result.
    pub fn run_uncached(&self, job: &Job) -> Result<Run> {
        let sandbox = match job.rights {
            Rights::Confined => Sandbox::in_force()?,
            Rights::User if self.services.is_none() => None,
            Rights::User => Sandbox::in_force().ok().flatten().filter(|sandbox| sandbox.keeps_runs_apart()),
        };
        let _ports = self.services.as_ref().and_then(|services| services.wait_for_the_ports(sandbox));
        let (supplier, home) = (self.supplier()?, self.home()?);
        let core = self.cores.as_ref().map(Cores::wait_for_one);
        // A cache that is full, damaged or partly read-only costs time, but stops no commit.
        let (spare, (snapshot, Record { copies, mirrored, .. })) = match self.snapshot_for(job, home) {
            Ok(filled) => (None, filled),
            Err(error) => Home::spare()
                .and_then(|spare| self.snapshot_for(job, &spare).map(|it| (Some(spare), it)))
                .or(Err(error))?,
        };
        let build_cache = &spare.as_ref().unwrap_or(home).build_cache;
        let secrets = Secrets::of(&self.variables, copies.values().map(AsRef::as_ref));
        let core = core.as_ref().filter(|_| mirrored.bytes <= MOST_BYTES_TO_LEND);
        let launch = Launch { runner: self, job, supplier, sandbox, snapshot, copies, build_cache, secrets, core };
        let run = launch.with_its_services();
        launch.snapshot.give_back(self.repo, job.tree, &job.needs.ignored);
        run
    }
}

impl Launch<'_> {
    fn is_confined(&self) -> bool {
        self.sandbox.is_some() && self.job.rights == Rights::Confined
    }

    fn with_its_services(&self) -> Result<Run> {
        let (Runner { repo, reuse, .. }, dir) = (self.runner, self.snapshot.dir());
        let Some(services) = &self.runner.services else {
            let scratch = (self.is_confined() || *reuse == Reuse::Nothing).then(Scratch::new).transpose()?;
            return self.run(scratch.as_ref(), None);
        };
        let run_beside = |servers: Servers| -> Result<Run> {
            let run = self.run(Some(&servers.scratch), Some(servers.process()))?;
            if run.ending == Ending::Exit(0) {
                services.keep(servers);
            }
            Ok(run)
        };
        // What an earlier run left in a database may fail a case, so a failure counts only beside new servers.
        match services.take(repo, self.job, dir, self.sandbox).map(run_beside).transpose()? {
            Some(run) if run.ending == Ending::Exit(0) => return Ok(run),
            Some(_) => drop(self.runner.fill(&self.snapshot, self.job)?),
            None => {}
        }
        let keeper = |script: &str, scratch: &Scratch| {
            let mut command =
                self.command(script, Some(scratch), Enclosure { adopts_daemons: true, ..Enclosure::default() })?;
            scripts::offer(
                &mut command,
                &services.command,
                &dir.join("services"),
                self.supplier,
                &self.snapshot.tree_dir(),
            )?;
            Ok(command)
        };
        run_beside(services.start(self.job, dir, keeper).map_err(|error| match error {
            Error::ServicesFailed { command, timeout, output } => {
                Error::ServicesFailed { command, timeout, output: self.secrets.hidden_in(&output) }
            }
            error => error,
        })?)
    }

    /// The `sh` text `script`, with the folder, the variables and the sandbox of this job.
    fn command(&self, script: &str, scratch: Option<&Scratch>, enclosure: Enclosure<'_>) -> Result<Command> {
        let (Self { runner, job, snapshot, build_cache, .. }, dir) = (self, self.snapshot.tree_dir());
        let writable = scratch.filter(|_| self.is_confined()).map(|it| [snapshot.dir(), build_cache, it.dir()]);
        let mut command = Enclosure { sandbox: self.sandbox, writable, ..enclosure }.command(script)?;
        command.current_dir(&dir).env("PWD", &dir).envs(search_path::into_snapshot(runner.repo, &dir));
        command.envs(&job.needs.variables).envs(&runner.variables);
        match scratch {
            Some(scratch) if self.is_confined() => {
                scratch.give_home(&mut command, build_cache)?;
                // Django's migrations take longer than a few of its tests. No verdict on a change hangs on this copy.
                command.envs(runner.is_bulk().then(|| ("TRACER_GUARD_DATABASES", build_cache.join("databases"))));
            }
            Some(scratch) => scratch.lend_home(&mut command)?,
            None => {}
        }
        command.envs(scratch.map(|scratch| ("TRACER_GUARD_SCRATCH", scratch.dir())));
        command.env("GIT_CEILING_DIRECTORIES", snapshot.dir());
        command.envs(search_path::completed(runner.repo).map(|path| ("PATH", path)));
        // With NODE_TEST_CONTEXT, `node --test` takes itself for a child run and writes no report.
        for name in REPOSITORY_VARIABLES.iter().chain(&["NODE_TEST_CONTEXT"]) {
            command.env_remove(name);
        }
        Ok(command)
    }

    fn run(&self, scratch: Option<&Scratch>, network_of: Option<u32>) -> Result<Run> {
        let (Self { runner, job, snapshot, .. }, dir) = (self, self.snapshot.tree_dir());
        let (report, log) = (snapshot.fresh_report_path()?, snapshot.dir().join("trace.log"));
        let mut command = self.command(&job.command, scratch, Enclosure { network_of, ..Enclosure::default() })?;
        command.env("TRACER_GUARD_JUNIT", &report).envs(presets::compare_only(&job.command));
        scripts::offer(&mut command, &job.command, &snapshot.dir().join("scripts"), self.supplier, &dir)?;
        if job.is_traced {
            trace::ask(&mut command, &snapshot.dir().join("scripts/trace"), &log)?;
        }
        let ask_for_forks = |scratch: &Scratch| {
            Forks::ask(&mut command, &snapshot.dir().join("scripts/forks"), [&dir, &scratch.home()], &job.forks)
        };
        let forks = scratch.filter(|_| !job.forks.is_empty()).map(ask_for_forks).transpose()?;
        let mut shell = Shell::of(command, &dir, job.timeout);
        shell.label = Some(job.label.as_str()).filter(|_| !runner.is_bulk());
        shell.core = self.core;
        let start = Instant::now();
        let (finished, elapsed) = (shell.run()?, start.elapsed());
        require_entered(finished.ending, &finished.output)?;
        let root = format!("{}/", dir.display());
        let mut output = strip_ansi_escapes::strip_str(finished.output.replace('\t', "    ")).replace(&root, "");
        let cases = cases::read(&report, &root).unwrap_or_else(|problem| {
            output = format!("{output}\ntracer-guard: {problem}");
            None
        });
        let cases = cases.filter(|_| forks.is_none_or(|forks| forks.were_apart()));
        runner.note_use(job, self.used(&log, scratch));
        Ok(Run {
            ending: finished.ending,
            cases: cases.map(|cases| self.secrets.hidden_in_cases(cases)),
            output: self.secrets.hidden_in(&output),
            elapsed,
        })
    }

    fn used(&self, log: &Path, scratch: Option<&Scratch>) -> Used {
        let Self { runner, job, snapshot, copies, .. } = self;
        let place = |path: &Path| {
            if path.starts_with(self.build_cache) || scratch.is_some_and(|it| path.starts_with(it.dir())) {
                return Place::Nowhere;
            }
            Place::of(path, snapshot, copies, |path| runner.repo.file(job.tree, path).is_ok_and(|it| it.is_none()))
        };
        // The services are not traced, so they count as a program that may read anything.
        let command = format!("{}{}", if runner.services.is_some() { "services; " } else { "" }, job.command);
        let (trace, paths) = if job.is_traced { Trace::read(log, &command, place) } else { Default::default() };
        let folders = copies.values().filter(|_| !trace.is_whole).cloned().collect();
        Used { trace, installed: Installed { paths, folders } }
    }
}
