//! Writes a note's `run` command, with a case report, for the runner that a project uses.

mod node;
mod python;

use crate::error::{Error, Result};
use crate::git::{Oid, Repo};
use crate::policy::RepoPath;
use crate::text::{list, quote};

/// The report's path, as a word for `sh`.
const REPORT: &str = "\"$TRACER_GUARD_JUNIT\"";

/// The tree that a preset looks at.
struct Project<'a> {
    repo: &'a Repo,
    tree: Oid,
}

type Preset = fn(&Project<'_>, &[&RepoPath]) -> Result<String>;

/// Each preset gets the test files with its extensions.
const PRESETS: &[(&[&str], Preset)] =
    &[(&["py"], python::command), (&["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx"], node::command)];

pub fn command(repo: &Repo, tree: Oid, tests: &[RepoPath]) -> Result<String> {
    let with = |extensions: &[&str]| -> Vec<&RepoPath> {
        tests.iter().filter(|path| path.extension().is_some_and(|extension| extensions.contains(&extension))).collect()
    };
    let mut fitting =
        PRESETS.iter().map(|(extensions, preset)| (with(extensions), preset)).filter(|(files, _)| !files.is_empty());
    match (fitting.next(), fitting.next()) {
        (Some((files, preset)), None) => preset(&Project { repo, tree }, &files),
        _ => Err(no_preset(&format!("cannot tell which test runner runs {}", list(tests)))),
    }
}

fn no_preset(cause: &str) -> Error {
    Error::usage(cause).hint("give the command with --run; have it write a JUnit report to \"$TRACER_GUARD_JUNIT\"")
}

impl Project<'_> {
    fn read(&self, path: &RepoPath) -> Result<Option<String>> {
        let blob = self.repo.file(self.tree, path)?.map(|entry| self.repo.blob(entry.id)).transpose()?;
        Ok(blob.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// The nearest folder above `path` that holds one of `markers`.
    fn nearest(&self, path: &RepoPath, markers: &[&str]) -> Result<Option<RepoPath>> {
        let folders: Vec<RepoPath> = std::iter::once(RepoPath::default()).chain(path.ancestors()).collect();
        for dir in folders.into_iter().rev() {
            for marker in markers {
                if self.repo.file(self.tree, &dir.join(marker.as_bytes()))?.is_some() {
                    return Ok(Some(dir));
                }
            }
        }
        Ok(None)
    }
}

/// Those of `files` that pass `is_test`, which leaves helpers out; all of them if none does.
fn without_helpers<'a>(files: &[&'a RepoPath], is_test: impl Fn(&RepoPath) -> bool) -> Vec<&'a RepoPath> {
    let tests: Vec<&RepoPath> = files.iter().copied().filter(|path| is_test(path)).collect();
    if tests.is_empty() { files.to_vec() } else { tests }
}

/// The start of a command that runs in `dir`.
fn enter(dir: &RepoPath) -> String {
    if dir.is_root() { String::new() } else { format!("cd {} || exit; ", quote(&format!("./{}", dir.lossy()))) }
}

/// `path` as seen from `dir`, in a form that no runner takes for a flag.
fn relative(dir: &RepoPath, path: &RepoPath) -> String {
    let (depth, text) = (dir.components().count(), path.lossy());
    let text = match text.strip_prefix(&format!("{}/", dir.lossy())) {
        Some(rest) if depth > 0 => rest.to_owned(),
        _ => format!("{}{text}", "../".repeat(depth)),
    };
    if text.starts_with(['-', '@']) { format!("./{text}") } else { text }
}

/// `files` as seen from `dir`, as words for `sh`.
fn arguments(dir: &RepoPath, files: &[&RepoPath]) -> String {
    files.iter().map(|path| quote(&relative(dir, path))).collect::<Vec<_>>().join(" ")
}
