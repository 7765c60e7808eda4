//! Keeps an exploit test, which runs against a reopened flaw, from harming the machine by accident.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use tempfile::TempDir;
use tg_base::files::Real;
use tg_base::{Context, Result, env, files};

use crate::process::{Ending, Shell};

const SCRIPT: &str = include_str!("../scripts/sandbox.sh");
/// Those of the script, in the order in which they are tried.
const WAYS: &[&str] = if cfg!(target_os = "macos") { &["sandbox-exec"] } else { &["bwrap", "unshare"] };
const MEMORY_MIB: u64 = 4096;
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);
/// Toolchains that are installed under the real home folder, by variable and default place.
const TOOLCHAINS: &[(&str, &str)] = &[
    ("ASDF_DATA_DIR", ".asdf"),
    ("CARGO_HOME", ".cargo"),
    ("GOMODCACHE", "go/pkg/mod"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("PYTHONUSERBASE", ".local"),
    ("RUSTUP_HOME", ".rustup"),
    ("VOLTA_HOME", ".volta"),
];

/// Each command gets a new, empty HOME and TMPDIR. The rest is as far as the system allows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Sandbox {
    /// The program that leaves only loopback, and only the snapshot and the scratch folders to write in.
    pub walls: Option<&'static str>,
    /// For each process.
    pub memory_mib: Option<u64>,
}

/// The variables that lead a command with another HOME to the user's toolchains.
pub fn toolchains() -> impl Iterator<Item = (&'static str, String)> {
    TOOLCHAINS.iter().filter_map(|(name, default)| {
        let usual = || env::text("HOME").map(|home| format!("{home}/{default}")).filter(|dir| Path::new(dir).is_dir());
        Some((*name, env::text(name).or_else(usual)?))
    })
}

fn scratch() -> Result<(TempDir, PathBuf)> {
    let dir = TempDir::with_prefix("tg-").cannot("create a temporary folder")?;
    let real = dir.path().real().cannot_at("resolve", dir.path())?;
    Ok((dir, real))
}

impl Sandbox {
    /// The best that works here. Each part is tried, not assumed.
    pub fn find() -> Self {
        // Other systems accept the limit, and do not enforce it.
        let bounded = Self { walls: None, memory_mib: cfg!(target_os = "linux").then_some(MEMORY_MIB) };
        let base = Some(bounded).filter(|it| it.works().unwrap_or_default()).unwrap_or_default();
        let mut walled = WAYS.iter().map(|way| Self { walls: Some(way), ..base });
        walled.find(|it| it.works().unwrap_or_default()).unwrap_or(base)
    }

    fn works(self) -> Result<bool> {
        let ((_inside, inside), (_outside, outside)) = (scratch()?, scratch()?);
        let command = "echo >\"$OUTSIDE/probe\"; echo >probe";
        let (mut shell, _scratch) = self.shell(command, &inside, PROBE_TIMEOUT, [&inside, &inside])?;
        shell.command.env("OUTSIDE", &outside);
        Ok(shell.run()?.ending == Ending::Exit(0) && outside.join("probe").exists() == self.walls.is_none())
    }

    /// Whether two commands at once cannot meet at a port, or in a file.
    pub fn keeps_runs_apart(self) -> bool {
        self.walls.is_some() && cfg!(target_os = "linux")
    }

    /// The command may write in `snapshot` and `cache`. Its scratch folders last as long as the second value.
    pub(crate) fn shell<'a>(
        self,
        command: &str,
        dir: &Path,
        timeout: Duration,
        [snapshot, cache]: [&Path; 2],
    ) -> Result<(Shell<'a>, TempDir)> {
        let (guard, scratch) = scratch()?;
        let (home, tmp) = (scratch.join("home"), scratch.join("tmp"));
        [&home, &tmp, cache].into_iter().try_for_each(files::create_dir)?;
        let mut shell = Shell::new(SCRIPT, dir, timeout);
        let kib = (self.memory_mib.unwrap_or_default() << 10).to_string();
        shell
            .command
            .args(["sandbox", self.walls.unwrap_or_default(), &kib, command])
            .args([snapshot, cache, &scratch]);
        // Java does not read TMPDIR.
        let java =
            format!("{} -Djava.io.tmpdir=\"{}\"", env::text("JAVA_TOOL_OPTIONS").unwrap_or_default(), tmp.display());
        shell.command.envs(toolchains()).env("HOME", home).env("TMPDIR", tmp);
        shell.command.env("GOCACHE", cache).env("JAVA_TOOL_OPTIONS", java.trim_start());
        Ok((shell, guard))
    }
}
