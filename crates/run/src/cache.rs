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

    fn path(&self, key: &str) -> PathBuf {
        let variables: Vec<_> = RUNNER_VARIABLES.iter().map(|name| env::text(name)).collect();
        self.dir.join(hash_of(&(key, variables)))
    }

    pub fn read(&self, key: &str) -> Option<Vec<u8>> {
        let path = self.path(key);
        files::age(&path).filter(|age| *age < LIFETIME).and_then(|_| std::fs::read(path).ok())
    }

    /// A result that cannot be stored is only computed again.
    pub fn write(&self, key: &str, bytes: &[u8]) {
        let _ = files::write(&self.path(key), bytes);
    }

    fn key(job: &Job, outcome: &str) -> String {
        hash_of(&(job.tree.to_string(), &job.command, job.needs.git, outcome))
    }

    pub fn holds(&self, job: &Job, outcome: &str) -> bool {
        let key = Self::key(job, outcome);
        job.needs.ignored.is_empty() && self.read(&key).is_some_and(|stored| stored == key.as_bytes())
    }

    /// An outcome that rests on files outside its tree is not stored.
    pub fn store(&self, job: &Job, outcome: &str) {
        if job.needs.ignored.is_empty() {
            let key = Self::key(job, outcome);
            self.write(&key, key.as_bytes());
        }
    }
}
