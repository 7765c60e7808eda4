//! Writes a note's `run` command, with a case report, for the runner that a project uses.

mod built;
mod cargo;
mod ctest;
mod expected_outputs;
mod go;
mod gradle;
mod jvm;
mod maven;
mod mocha;
mod node;
mod package;
mod phpunit;
mod python;
mod python_env;
mod ruby;
mod tap;
mod variables;

use tg_base::text::quote;
use tg_git::{Oid, Repo};
use tg_policy::RepoPath;

pub(crate) use self::expected_outputs::compare_only;
pub use self::expected_outputs::reports_unused_outputs;
use crate::error::{Error, NoPreset, Result};

/// The report's path, as a word for `sh`.
const REPORT: &str = "\"$TRACER_GUARD_JUNIT\"";

/// The tree that a preset looks at.
struct Project<'a> {
    repo: &'a Repo,
    tree: Oid,
}

/// A command that runs the files in `"$@"`, and those of the given files that it is meant for.
type Written<'a> = (String, Vec<&'a RepoPath>);

/// A language.
struct Preset {
    extensions: &'static [&'static str],
    /// What a project's own script starts to run its tests.
    programs: &'static [&'static str],
    /// Whether a file of this path and text holds cases.
    holds_cases: fn(&RepoPath, &str) -> bool,
    command: fn(&Project<'_>, &[&RepoPath]) -> Result<String>,
}

const PRESETS: &[Preset] = &[
    Preset {
        extensions: &["py"],
        programs: &["pytest", "py.test", "unittest", "manage.py", "django-admin"],
        holds_cases: python::holds_cases,
        command: python::command,
    },
    Preset {
        extensions: &["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx"],
        programs: &["jest", "mocha", "node", "tap", "tape", "vitest"],
        holds_cases: node::holds_cases,
        command: node::command,
    },
    Preset { extensions: &["rs"], programs: &["cargo"], holds_cases: cargo::holds_cases, command: cargo::command },
    Preset { extensions: &["go"], programs: &["go", "gotestsum"], holds_cases: go::holds_cases, command: go::command },
    Preset {
        extensions: &["java", "kt"],
        programs: &["gradle", "gradlew", "mvn", "mvnw"],
        holds_cases: jvm::holds_cases,
        command: jvm::command,
    },
    Preset {
        extensions: &["rb"],
        programs: &["rails", "rake", "rspec"],
        holds_cases: ruby::holds_cases,
        command: ruby::command,
    },
    Preset {
        extensions: &["php"],
        programs: &["phpunit"],
        holds_cases: phpunit::holds_cases,
        command: phpunit::command,
    },
    Preset {
        extensions: &["c", "cc", "cpp"],
        programs: &["ctest"],
        holds_cases: ctest::holds_cases,
        command: ctest::command,
    },
];

/// Whether one command can run both files. cargo and go run those of one package or module at a time.
pub fn run_together(repo: &Repo, tree: Oid, files: [&RepoPath; 2]) -> bool {
    let manifest = match files[0].extension() {
        Some("rs") => "Cargo.toml",
        Some("go") => "go.mod",
        _ => return true,
    };
    let [one, other] = files.map(|path| Project { repo, tree }.nearest(path, &[manifest]).ok().flatten());
    one == other
}

/// The command of a note that pins `tests` as whole files.
pub fn command(repo: &Repo, tree: Oid, tests: &[RepoPath]) -> Result<String> {
    let project = Project { repo, tree };
    let (command, tests) = project.write(tests)?;
    cargo::refuse_source_files(&project, &tests)?;
    Ok(with_arguments(&command, tests))
}

/// One line of `sh` that runs the files in `"$@"`, which are relative to the root. `tests` are examples of them.
pub fn for_arguments(repo: &Repo, tree: Oid, tests: &[RepoPath]) -> Result<String> {
    Ok(Project { repo, tree }.write(tests)?.0)
}

/// `command` with `files` as its `"$@"`, in a form that no runner takes for flags.
pub fn with_arguments<'a>(command: &str, files: impl IntoIterator<Item = &'a RepoPath>) -> String {
    let words: Vec<String> = files.into_iter().map(|path| quote(&relative(&RepoPath::default(), path))).collect();
    format!("set -- {}; {command}", words.join(" "))
}

/// For a run in which most cases will fail, and whose failures are compared with those of another run. pytest takes longer
/// to explain a failure than to run its case, and Python would list a set in another order each time.
pub fn for_comparing_failures(command: &str) -> String {
    format!("export PYTHONHASHSEED=0; {}", command.replace(" --tb=short ", " --tb=native "))
}

/// The files and the command from which [`with_arguments`] made `run`.
pub fn arguments(run: &str) -> Option<(Vec<RepoPath>, &str)> {
    let (words, command) = run.strip_prefix("set -- ")?.split_once("; ")?;
    let files: Vec<RepoPath> = shlex::split(words)?.iter().map(|word| word.as_str().into()).collect();
    (with_arguments(command, &files) == run).then_some((files, command))
}

impl Project<'_> {
    fn write<'a>(&self, files: &'a [RepoPath]) -> Result<Written<'a>> {
        let with = |extensions: &[&str]| -> Vec<&RepoPath> {
            files.iter().filter(|path| path.extension().is_some_and(|found| extensions.contains(&found))).collect()
        };
        let mut fitting =
            PRESETS.iter().map(|preset| (with(preset.extensions), preset)).filter(|(files, _)| !files.is_empty());
        let (Some((files, preset)), None) = (fitting.next(), fitting.next()) else {
            return Err(NoPreset::UnknownRunner(files.to_vec()).into());
        };
        let tests = self.without_helpers(&files, preset.holds_cases)?;
        Ok((variables::exports(self, tests[0], preset.programs)? + &(preset.command)(self, &tests)?, tests))
    }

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

/// As [`enter`], and the paths in `"$@"` then start from `dir`.
fn enter_with_arguments(dir: &RepoPath, tests: &[&RepoPath]) -> String {
    if dir.is_root() {
        return String::new();
    }
    let moved = if tests.iter().all(|test| test.is_under(dir.as_bytes())) {
        format!("./\"${{f#{}/}}\"", quote(&dir.lossy()))
    } else {
        format!("{}/\"$f\"", dir.route_to(&RepoPath::default()))
    };
    format!("{}{}", enter(dir), map_arguments(&moved))
}

/// Puts `word` in the place of each argument, which it knows as `$f`.
fn map_arguments(word: &str) -> String {
    format!("for f; do shift; set -- \"$@\" {word}; done; ")
}

/// `path` as seen from `dir`, in a form that no runner takes for a flag.
fn relative(dir: &RepoPath, path: &RepoPath) -> String {
    let text = dir.route_to(path);
    if text.starts_with(['-', '@']) { format!("./{text}") } else { text }
}

/// The full path of `path` for a command that runs in `dir`, to stand between double quotes.
fn absolute(dir: &RepoPath, path: &RepoPath) -> String {
    match dir.route_to(path) {
        way if way.is_empty() => "$PWD".into(),
        way if quote(&way) == way => format!("$PWD/{way}"),
        way => format!("$PWD/\"{}\"", quote(&way)),
    }
}

/// Runs `show` after `runner`, and still ends as `runner` did. `sh` has no `pipefail`.
fn then(runner: &str, show: &str) -> String {
    format!("{runner}; code=$?; {show}; exit $code")
}
