//! Remembers good outcomes for a day. A failure is never remembered.

use std::path::PathBuf;
use std::time::Duration;

use tg_base::{env, files};
use tg_policy::hash_of;

use super::Job;

pub const LIFETIME: Duration = Duration::from_hours(24);

/// These change what a runner does with the same tree and command, so they are part of the key.
const RUNNER_VARIABLES: &[&str] = &[
    "GOFLAGS",
    "JAVA_TOOL_OPTIONS",
    "MAVEN_ARGS",
    "MAVEN_OPTS",
    "NODE_OPTIONS",
    "NODE_PATH",
    "PYTEST_ADDOPTS",
    "PYTEST_PLUGINS",
    "PYTHONOPTIMIZE",
    "PYTHONPATH",
    "RUSTFLAGS",
    "VIRTUAL_ENV",
];

pub struct ResultCache {
    dir: PathBuf,
}

impl ResultCache {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    fn key(job: &Job, outcome: &str) -> String {
        let variables: Vec<_> = RUNNER_VARIABLES.iter().map(|name| env::text(name)).collect();
        hash_of(&(job.tree.to_string(), &job.command, job.needs.git, outcome, variables))
    }

    pub fn holds(&self, job: &Job, outcome: &str) -> bool {
        let key = Self::key(job, outcome);
        let path = self.dir.join(&key);
        job.needs.ignored.is_empty()
            && files::age(&path).is_some_and(|age| age < LIFETIME)
            && std::fs::read(&path).is_ok_and(|stored| stored == key.as_bytes())
    }

    /// A result that cannot be stored is only computed again. So is one that rests on files outside its tree.
    pub fn store(&self, job: &Job, outcome: &str) {
        if !job.needs.ignored.is_empty() {
            return;
        }
        let key = Self::key(job, outcome);
        let _ = files::write(&self.dir.join(&key), key.as_bytes());
    }
}
