//! Starts `git`.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::thread;

use bstr::ByteSlice;

use super::{Oid, parse_oid};
use crate::error::{Error, Result};

/// What `git rev-parse --local-env-vars` lists, and a server hook's quarantine. With these set, git
/// run in any folder acts on the repository of the hook.
pub const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Those among them that carry settings such as `safe.directory`. git itself keeps them for other repositories.
const SETTING_VARIABLES: &[&str] = &["GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"];

/// These change what a path argument means.
const PATHSPEC_VARIABLES: &[&str] = &["GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"];

#[must_use]
pub struct Git {
    dir: PathBuf,
    args: Vec<OsString>,
    /// In order; `None` removes the variable.
    env: Vec<(&'static str, Option<OsString>)>,
    input: Option<Vec<u8>>,
}

impl Git {
    /// With `foreign`, the variables in our environment that name a repository are not passed on.
    pub fn new(dir: &Path, foreign: bool) -> Self {
        let of_the_repository = REPOSITORY_VARIABLES.iter().filter(|name| foreign && !SETTING_VARIABLES.contains(name));
        let removed = PATHSPEC_VARIABLES.iter().chain(of_the_repository);
        let env = removed.map(|name| (*name, None)).collect();
        Self { dir: dir.to_owned(), args: Vec::new(), env, input: None }
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("LC_ALL", "C")
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.args.push(arg.as_ref().to_owned());
        self
    }

    pub fn args<S: AsRef<OsStr>>(self, args: impl IntoIterator<Item = S>) -> Self {
        args.into_iter().fold(self, Self::arg)
    }

    pub fn env(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name, Some(value.as_ref().to_owned())));
        self
    }

    /// Has git treat `dir` as the work tree.
    pub fn work_tree(mut self, dir: &Path) -> Self {
        dir.clone_into(&mut self.dir);
        self.env("GIT_WORK_TREE", dir)
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// Runs it. Fails only if git cannot be started.
    pub fn output(&self) -> Result<Output> {
        self.start_and_wait().map_err(|cause| Error::NotInstalled(cause.to_string()))
    }

    /// This does without duct, which sets the whole environment anew. The standard library then has to `fork`, and so
    /// to copy this process's page tables for each command.
    fn start_and_wait(&self) -> io::Result<Output> {
        let mut command = Command::new("git");
        command.args(&self.args).current_dir(&self.dir).stdout(Stdio::piped()).stderr(Stdio::piped());
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let mut child = command.stdin(if self.input.is_some() { Stdio::piped() } else { Stdio::null() }).spawn()?;
        thread::scope(|scope| {
            if let Some((mut pipe, bytes)) = child.stdin.take().zip(self.input.as_ref()) {
                // git may answer before it has read all. If it stops reading, its exit code says why.
                thread::Builder::new().spawn_scoped(scope, move || pipe.write_all(bytes))?;
            }
            child.wait_with_output()
        })
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output)) }
    }

    /// For commands that answer "no" with exit code 1.
    pub fn optional(self) -> Result<Option<Vec<u8>>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout)),
            Some(1) => Ok(None),
            _ => Err(self.failure(&output)),
        }
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    /// What a command that succeeds says on standard error.
    pub fn warnings(self) -> Result<String> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stderr.to_str_lossy().into_owned()) } else { Err(self.failure(&output)) }
    }

    pub fn text(self) -> Result<String> {
        Ok(self.bytes()?.to_str_lossy().trim_end().to_owned())
    }

    pub fn oid(self) -> Result<Oid> {
        parse_oid(&self.bytes()?)
    }

    pub fn oids(self) -> Result<Vec<Oid>> {
        self.bytes()?.lines().map(parse_oid).collect()
    }

    fn failure(&self, output: &Output) -> Error {
        if let Err(too_old) = require_version() {
            return too_old;
        }
        let words = self.args.iter().map(|arg| arg.to_string_lossy());
        let name = words.into_iter().find(|word| !word.starts_with('-') && !word.contains('=')).unwrap_or_default();
        let said = output.stderr.to_str_lossy();
        let said = if said.trim().is_empty() { output.status.to_string() } else { said.trim().to_owned() };
        Error::Failed { command: name.into_owned(), said }
    }
}

/// The items of a list that git ended with NULs.
pub fn split_nul(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == 0).filter(|item| !item.is_empty())
}

/// The first to have `git add --sparse`.
const OLDEST: [u32; 2] = [2, 34];

/// Costs a process, so a hook asks only after git has failed.
pub fn require_version() -> Result<()> {
    let answer = Git::new(Path::new("."), true).arg("version").output()?.stdout;
    let answer = answer.trim().to_str_lossy();
    match version(&answer) {
        Some(found) if found < OLDEST => Err(Error::TooOld { oldest: OLDEST, found: answer.into_owned() }),
        _ => Ok(()),
    }
}

fn version(answer: &str) -> Option<[u32; 2]> {
    let mut numbers = answer.strip_prefix("git version ")?.split('.').map(|number| number.parse().ok());
    Some([numbers.next()??, numbers.next()??])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_vendor_adds_is_passed_over() {
        assert_eq!(version("git version 2.39.3 (Apple Git-146)"), Some([2, 39]));
        assert_eq!(version("git version 2.9.1.windows.1"), Some([2, 9]));
        assert_eq!(version("git version 3.0.0-rc1"), Some([3, 0]));
        assert_eq!(version("something else"), None);
    }
}
