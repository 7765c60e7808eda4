//! Starts the servers that an application's tests call, and keeps them for the next run that can share them.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use tg_base::Context;
use tg_git::{Oid, Repo};
use tg_lang::is_test_file;
use tg_policy::{is_expected_output, is_policy_file};

use crate::error::{Error, Result};
use crate::job::{Job, Needs};
use crate::sandbox::{Rights, Sandbox, Scratch};

const KEEPER: &str = include_str!("../scripts/services.sh");
const LOG: &str = "services.log";

/// The `services` setting, and the servers that no run is using.
pub struct Services {
    pub command: String,
    timeout: Duration,
    idle: Mutex<Vec<Servers>>,
    /// Where runs have no network of their own, only one set of servers can have the ports.
    ports: Mutex<()>,
}

/// What one call of the command has started. Dropping this stops it.
pub struct Servers {
    /// The shell that waits to stop them.
    keeper: Child,
    /// Their data lies here. The tests have the same HOME and TMPDIR.
    pub scratch: Scratch,
    snapshot: PathBuf,
    tree: Oid,
    given: (Rights, Needs),
}

impl Services {
    pub fn new(command: String, timeout: Duration) -> Self {
        Self { command, timeout, idle: Mutex::default(), ports: Mutex::default() }
    }

    /// To be held for the whole of a run.
    pub fn wait_for_the_ports(&self, sandbox: Option<Sandbox>) -> Option<MutexGuard<'_, ()>> {
        (!sandbox.is_some_and(Sandbox::keeps_runs_apart))
            .then(|| self.ports.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The servers of the last run in this snapshot, if they suit the job. The command may have run migrations or started
    /// the application itself, so the two trees may differ only in their tests. Those that are in the way are stopped.
    pub fn take(&self, repo: &Repo, job: &Job, snapshot: &Path, sandbox: Option<Sandbox>) -> Option<Servers> {
        let is_in_the_way =
            |it: &mut Servers| it.snapshot == snapshot || !sandbox.is_some_and(Sandbox::keeps_runs_apart);
        let mut last = self.idle.lock().unwrap_or_else(PoisonError::into_inner).extract_if(.., is_in_the_way).last()?;
        let is_for_a_case = |path| {
            (is_test_file(path) && tg_lang::Language::of(path).is_some())
                || is_expected_output(path)
                || is_policy_file(path)
        };
        let changes = repo.diff(last.tree, job.tree).ok()?;
        let suits = last.snapshot == snapshot
            && last.given == (job.rights, job.needs.clone())
            && changes.iter().all(|it| is_for_a_case(&it.path) && !self.command.contains(&it.path.lossy()))
            && last.keeper.try_wait().is_ok_and(|ended| ended.is_none());
        suits.then_some(last)
    }

    /// For servers whose last run has passed. A run that failed may have been an exploit, which has spoilt their data.
    pub fn keep(&self, servers: Servers) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(servers);
    }

    /// `prepare` makes of `sh` text a command that has the folder, the variables and the sandbox of a test.
    pub fn start(
        &self,
        job: &Job,
        snapshot: &Path,
        prepare: impl FnOnce(&str, &Scratch) -> Result<Command>,
    ) -> Result<Servers> {
        let scratch = Scratch::new()?;
        let mut command = prepare(KEEPER, &scratch)?;
        command.env("TRACER_GUARD_SERVICES", &self.command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        // A signal to our whole group must not reach the keeper before it has done its work.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut keeper = command.spawn().cannot("start the services")?;
        let (said, (ended, has_ended)) = (keeper.stdout.take(), mpsc::channel());
        std::thread::spawn(move || ended.send(said.and_then(|said| BufReader::new(said).lines().next()?.ok())));
        let given = (job.rights, job.needs.clone());
        let servers = Servers { keeper, scratch, snapshot: snapshot.into(), tree: job.tree, given };
        let code = has_ended.recv_timeout(self.timeout);
        if code.as_ref().is_ok_and(|code| code.as_deref() == Some("0")) {
            return Ok(servers);
        }
        let log = std::fs::read(servers.scratch.dir().join(LOG)).unwrap_or_default();
        Err(Error::ServicesFailed {
            command: self.command.clone(),
            timeout: code.is_err().then_some(self.timeout.as_secs()),
            output: strip_ansi_escapes::strip_str(String::from_utf8_lossy(&log)),
        })
    }
}

impl Servers {
    /// The process whose network they are in.
    pub fn process(&self) -> u32 {
        self.keeper.id()
    }
}

impl Drop for Servers {
    /// To wait for a child closes its standard input first.
    fn drop(&mut self) {
        let _ = self.keeper.wait();
    }
}
