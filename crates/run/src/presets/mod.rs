//! Writes a note's `run` command, with a case report, for the runner that a project uses.

mod cargo;
mod go;
mod maven;
mod node;
mod python;

use tg_base::text::quote;
use tg_git::{Oid, Repo};
use tg_policy::RepoPath;

use crate::error::{Error, NoPreset, Result};

/// The report's path, as a word for `sh`.
const REPORT: &str = "\"$TRACER_GUARD_JUNIT\"";

/// The tree that a preset looks at.
struct Project<'a> {
    repo: &'a Repo,
    tree: Oid,
}

type Preset = fn(&Project<'_>, &[&RepoPath]) -> Result<String>;

/// Each preset gets the test files with its extensions.
const PRESETS: &[(&[&str], Preset)] = &[
    (&["py"], python::command),
    (&["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx"], node::command),
    (&["rs"], cargo::command),
    (&["go"], go::command),
    (&["java", "kt"], maven::command),
];

pub fn command(repo: &Repo, tree: Oid, tests: &[RepoPath]) -> Result<String> {
    let with = |extensions: &[&str]| -> Vec<&RepoPath> {
        tests.iter().filter(|path| path.extension().is_some_and(|extension| extensions.contains(&extension))).collect()
    };
    let mut fitting =
        PRESETS.iter().map(|(extensions, preset)| (with(extensions), preset)).filter(|(files, _)| !files.is_empty());
    match (fitting.next(), fitting.next()) {
        (Some((files, preset)), None) => preset(&Project { repo, tree }, &files),
        _ => Err(NoPreset::UnknownRunner(tests.to_vec()).into()),
    }
}

impl Project<'_> {
    fn has(&self, dir: &RepoPath, name: &str) -> Result<bool> {
        Ok(self.repo.file(self.tree, &dir.join(name.as_bytes()))?.is_some())
    }

    /// Empty if there is no such file.
    fn read(&self, path: &RepoPath) -> Result<String> {
        let blob = self.repo.file(self.tree, path)?.map(|entry| self.repo.blob(entry.id)).transpose()?;
        Ok(String::from_utf8_lossy(&blob.unwrap_or_default()).trim_start_matches('\u{feff}').to_owned())
    }

    /// Empty if there is no such file.
    fn toml(&self, dir: &RepoPath, name: &str) -> Result<toml::Table> {
        let path = dir.join(name.as_bytes());
        self.read(&path)?.parse().map_err(|error: toml::de::Error| unreadable(&path, error.message()))
    }

    /// The nearest folder above `path` that holds one of `markers`.
    fn nearest(&self, path: &RepoPath, markers: &[&str]) -> Result<Option<RepoPath>> {
        for dir in above(path) {
            for marker in markers {
                if self.has(&dir, marker)? {
                    return Ok(Some(dir));
                }
            }
        }
        Ok(None)
    }

    /// The folder of the one `manifest` that all of `tests` belong to.
    fn home(&self, tests: &[&RepoPath], manifest: &'static str) -> Result<RepoPath> {
        let mut home = None;
        for test in tests {
            let Some(dir) = self.nearest(test, &[manifest])? else {
                return Err(NoPreset::NoManifest(manifest, (*test).clone()).into());
            };
            if *home.get_or_insert_with(|| dir.clone()) != dir {
                return Err(NoPreset::TwoManifests(manifest, tests[0].clone(), (*test).clone()).into());
            }
        }
        Ok(home.unwrap_or_default())
    }

    /// Those of `files` whose path and text pass `is_test`, which leaves helpers out; all of them if none does.
    fn without_helpers<'a>(
        &self,
        files: &[&'a RepoPath],
        is_test: impl Fn(&RepoPath, &str) -> bool,
    ) -> Result<Vec<&'a RepoPath>> {
        let mut tests = Vec::new();
        for path in files {
            if is_test(path, &self.read(path)?) {
                tests.push(*path);
            }
        }
        Ok(if tests.is_empty() { files.to_vec() } else { tests })
    }
}

fn unreadable(path: &RepoPath, problem: &str) -> Error {
    Error::BadProjectFile { path: path.clone(), problem: problem.to_owned() }
}

/// The folders above `path`, nearest first, down to the root.
fn above(path: &RepoPath) -> Vec<RepoPath> {
    let mut folders: Vec<RepoPath> = std::iter::once(RepoPath::default()).chain(path.ancestors()).collect();
    folders.reverse();
    folders
}

/// The start of a command that runs in `dir`.
fn enter(dir: &RepoPath) -> String {
    if dir.is_root() { String::new() } else { format!("cd {} || exit; ", quote(&format!("./{}", dir.lossy()))) }
}

/// The way from `dir` to `path`; empty if they are the same.
fn route(dir: &RepoPath, path: &RepoPath) -> String {
    let shared = dir.components().zip(path.components()).take_while(|(ours, theirs)| ours == theirs).count();
    let up = dir.components().skip(shared).map(|_| "..".into());
    up.chain(path.components().skip(shared).map(String::from_utf8_lossy)).collect::<Vec<_>>().join("/")
}

/// `path` as seen from `dir`, in a form that no runner takes for a flag.
fn relative(dir: &RepoPath, path: &RepoPath) -> String {
    let text = route(dir, path);
    if text.starts_with(['-', '@']) { format!("./{text}") } else { text }
}

/// The full path of `path` for a command that runs in `dir`, to stand between double quotes.
fn absolute(dir: &RepoPath, path: &RepoPath) -> String {
    match route(dir, path) {
        way if way.is_empty() => "$PWD".into(),
        way if quote(&way) == way => format!("$PWD/{way}"),
        way => format!("$PWD/\"{}\"", quote(&way)),
    }
}

/// Runs `show` after `runner`, and still ends as `runner` did. `sh` has no `pipefail`.
fn then(runner: &str, show: &str) -> String {
    format!("{runner}; code=$?; {show}; exit $code")
}

/// `files` as seen from `dir`, as words for `sh`.
fn arguments(dir: &RepoPath, files: &[&RepoPath]) -> String {
    files.iter().map(|path| quote(&relative(dir, path))).collect::<Vec<_>>().join(" ")
}
