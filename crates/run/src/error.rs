//! Why a command could not be run, or written.

use std::path::PathBuf;

use tg_base::text::list;
use tg_git::Oid;
use tg_policy::RepoPath;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    System(#[from] tg_base::Error),
    #[error(transparent)]
    Git(#[from] tg_git::Error),
    #[error(transparent)]
    Glob(#[from] tg_policy::BadValue),
    #[error("there is no home folder to keep snapshots in")]
    NoHome,
    #[error("TRACER_GUARD_CACHE_MB is `{typed}`, which is no whole number")]
    BadCacheSize { typed: String, default: u64 },
    #[error("the cache folder {} is inside the work tree", .0.display())]
    CacheInWorkTree(PathBuf),
    #[error("this machine has no sandbox in which to run a test against a reopened flaw")]
    NoSandbox,
    #[error("the submodule {path} lacks commit {commit}")]
    SubmoduleBehind { path: RepoPath, commit: Oid },
    #[error("the set-up command {} ({command})", timeout.map_or("failed".into(), |limit| format!("did not finish in {limit} s")))]
    SetupFailed { command: String, timeout: Option<u64>, output: String },
    #[error("the `services` command {} ({command})", timeout.map_or("failed".into(), |limit| format!("did not return in {limit} s")))]
    ServicesFailed { command: String, timeout: Option<u64>, output: String },
    #[error(transparent)]
    NoPreset(#[from] NoPreset),
    #[error("cannot read {path}: {problem}")]
    BadProjectFile { path: RepoPath, problem: String },
    #[error("{0} holds code as well as tests, and pinning it would freeze both")]
    TestsAmongCode(RepoPath),
    #[error("the tests are Python, but pytest is not installed")]
    NoPytest,
}

/// Why no `run` command can be written for some tests.
#[derive(Clone, Debug, thiserror::Error)]
pub enum NoPreset {
    #[error("cannot tell which test runner runs {}", list(.0))]
    UnknownRunner(Vec<RepoPath>),
    #[error("there is no {0} in a folder above {1}")]
    NoManifest(&'static str, RepoPath),
    #[error("{1} and {2} each have their own {0}")]
    TwoManifests(&'static str, RepoPath, RepoPath),
    #[error("go runs only files named *_test.go, which {0} is not")]
    NotAGoTest(RepoPath),
    #[error("{0} imports no test runner, and no package.json above it names vitest, jest, mocha, tape or tap")]
    NoNodeRunner(RepoPath),
    #[error("node --test would take the name {0} for a glob")]
    NameIsAGlob(RepoPath),
    #[error("cannot tell which of cargo's test binaries holds {0}")]
    UnknownBinary(RepoPath),
}
