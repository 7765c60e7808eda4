//! Keeps a test that runs against a reopened flaw away from the user's files and network.
//!
//! It guards against an exploit that does what it was written to do, not against a hostile project.

mod environment;
#[cfg(target_os = "linux")]
mod linux;

use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tg_base::{Context, Result, files};

pub(crate) use self::environment::Scratch;
pub use self::environment::toolchains;
use crate::process::{Ending, SH, Shell};

/// The first argument with which this program starts itself, to enter the sandbox and then become the test's shell.
const HELPER: &str = "--enter-sandbox";
/// What `sh` returns for a command that it cannot start.
const NOT_STARTED: u8 = 126;
/// What this program says, before the reason, if it cannot enter the sandbox.
const NOT_ENTERED: &str = "tracer-guard: the sandbox failed: ";
const MEMORY_MIB: u64 = 4096;
const PROBE_TIMEOUT: Duration = Duration::from_mins(1);
/// Compilers and system programs on macOS write to the user's folders under `/var/folders`, whatever TMPDIR says.
const MACOS_PROFILE: &str = r#"(version 1) (allow default)
    (deny network-outbound (remote ip "*:*")) (allow network-outbound (remote ip "localhost:*"))
    (deny file-write*)
    (allow file-write* (subpath (param "0")) (subpath (param "1")) (subpath (param "2")) (subpath "/dev")
        (regex #"^/private/var/folders/[^/]+/[^/]+/(C/|T/xcrun_db)"))"#;

/// What a command may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Rights {
    /// All that the user may. This is for the user's own code, as their test command would run it.
    User,
    /// Only its snapshot and its scratch folders. This is for code into which we have put a flaw back.
    Confined,
}

/// A way to confine a command that works on this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Sandbox {
    /// Read-only mounts and a network of its own, with Landlock on top where the kernel has it.
    Namespaces,
    /// It needs no privilege, but cannot tell loopback from other addresses.
    Landlock,
    SandboxExec,
}

/// Who lets reopened code run with the user's rights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiver {
    /// A person gave `--no-sandbox`.
    Person,
    /// The machine is a CI job's. Even there, the sandbox is used wherever it serves.
    Ci,
}

static WAIVER: OnceLock<Waiver> = OnceLock::new();

impl Waiver {
    /// It holds for the rest of this process. The hooks and the MCP server never grant one.
    pub fn grant(self) {
        let _ = WAIVER.set(self);
    }

    pub fn granted() -> Option<Self> {
        WAIVER.get().copied()
    }
}

impl Sandbox {
    /// The best way that this machine offers. Each is tried, not assumed.
    pub fn available() -> Option<Self> {
        static FOUND: LazyLock<Option<Sandbox>> = LazyLock::new(|| {
            let ways: &[Sandbox] = match std::env::consts::OS {
                "linux" => &[Sandbox::Namespaces, Sandbox::Landlock],
                "macos" => &[Sandbox::SandboxExec],
                _ => &[],
            };
            ways.iter().copied().find(|way| way.works().unwrap_or_default())
        });
        *FOUND
    }

    /// What confines reopened code in this process. `None` where that is waived, and an error where nothing can.
    pub fn in_force() -> Result<Option<Self>, crate::Error> {
        match Waiver::granted() {
            Some(Waiver::Person) => Ok(None),
            Some(Waiver::Ci) => Ok(Self::available()),
            None => Self::available().map(Some).ok_or(crate::Error::NoSandbox),
        }
    }

    fn works(self) -> Result<bool> {
        let (inside, outside) = (Scratch::new()?, Scratch::new()?);
        let command = "echo >\"$OUTSIDE/probe\"; echo >probe";
        let enclosure = Enclosure { sandbox: Some(self), writable: Some([inside.dir(); 3]), ..Enclosure::default() };
        let mut shell = Shell::of(enclosure.command(command)?, inside.dir(), PROBE_TIMEOUT);
        shell.command.env("OUTSIDE", outside.dir());
        let has_run = shell.run()?.ending == Ending::Exit(0) && inside.dir().join("probe").exists();
        Ok(has_run && !outside.dir().join("probe").exists())
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Namespaces => "namespaces",
            Self::Landlock => "Landlock",
            Self::SandboxExec => "sandbox-exec",
        }
    }

    pub fn has_only_loopback(self) -> bool {
        self != Self::Landlock
    }

    /// For each process. Only Linux enforces such a limit.
    pub fn memory_mib(self) -> Option<u64> {
        (self != Self::SandboxExec).then_some(MEMORY_MIB)
    }

    /// Whether two commands at once cannot meet at a port, or in a file.
    pub fn keeps_runs_apart(self) -> bool {
        self == Self::Namespaces
    }
}

/// What surrounds one command. By default, nothing does.
#[derive(Clone, Copy, Default)]
pub(crate) struct Enclosure<'a> {
    pub sandbox: Option<Sandbox>,
    /// The only folders that it may write in. Without them, the sandbox gives it just a network of its own.
    pub writable: Option<[&'a Path; 3]>,
    /// The process whose network it joins, in place of a new one.
    pub network_of: Option<u32>,
    /// Whether it becomes the parent of each daemon that it starts, so that it can stop them.
    pub adopts_daemons: bool,
}

/// What this program needs to know, once it has started itself to enter an [`Enclosure`].
#[derive(Serialize, Deserialize)]
struct Entry {
    has_namespaces: bool,
    network_of: Option<u32>,
    adopts_daemons: bool,
}

impl Enclosure<'_> {
    /// The command that runs the `sh` text `script` in it.
    pub fn command(self, script: &str) -> Result<Command> {
        let writable = self.writable.filter(|_| self.sandbox.is_some()).into_iter().flatten().collect::<Vec<_>>();
        writable.iter().copied().try_for_each(files::create_dir)?;
        let (has_namespaces, mut command) = (self.sandbox == Some(Sandbox::Namespaces), Command::new(SH));
        if cfg!(target_os = "linux") && (has_namespaces || self.adopts_daemons || !writable.is_empty()) {
            let entry = Entry { has_namespaces, network_of: self.network_of, adopts_daemons: self.adopts_daemons };
            command = Command::new(std::env::current_exe().cannot("find this program")?);
            command
                .args([HELPER, &serde_json::to_string(&entry).cannot("describe the sandbox")?, script])
                .args(writable);
        } else if writable.is_empty() {
            command.args(["-c", script]);
        } else {
            command = Command::new("sandbox-exec");
            for (number, folder) in writable.iter().enumerate() {
                command.arg("-D").arg(format!("{number}={}", folder.display()));
            }
            command.args(["-p", MACOS_PROFILE, SH, "-c", script]);
        }
        Ok(command)
    }
}

/// If this process was started to enter the sandbox, it becomes the test's shell, and returns only if that fails.
pub fn enter_if_asked() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|first| first == HELPER)?;
    #[cfg(target_os = "linux")]
    {
        use std::io::Write;
        let (entry, script) = (serde_json::from_str(arguments.next()?.to_str()?).ok()?, arguments.next()?);
        let Err(error) = linux::enter(&entry, &arguments.map(Into::into).collect::<Vec<_>>(), &script);
        let _ = writeln!(std::io::stderr(), "{NOT_ENTERED}{error}");
    }
    Some(ExitCode::from(NOT_STARTED))
}

/// A command that never got into its sandbox has not run, so its ending says nothing of the code.
pub(crate) fn require_entered(ending: Ending, output: &str) -> Result<()> {
    match output.strip_prefix(NOT_ENTERED).filter(|_| ending == Ending::Exit(NOT_STARTED.into())) {
        Some(reason) => Err(reason.trim()).cannot("enter the sandbox"),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_failure_of_the_sandbox_itself_is_an_error() {
        let said = format!("{NOT_ENTERED}cannot use Landlock\n");
        assert!(require_entered(Ending::Exit(126), &said).unwrap_err().to_string().contains("cannot use Landlock"));
        assert!(require_entered(Ending::Exit(126), "sh: ./test: Permission denied").is_ok());
        assert!(require_entered(Ending::Exit(1), &said).is_ok());
    }
}
