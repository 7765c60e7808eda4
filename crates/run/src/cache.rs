//! Remembers good outcomes for a day, while the installed files stay the same. A failure is never remembered.

use std::path::PathBuf;
use std::time::Duration;

use tg_base::files;
use tg_policy::hash_of;

use super::{Job, Runner, Used};

pub const LIFETIME: Duration = Duration::from_hours(24);

fn key(job: &Job, outcome: &str) -> String {
    hash_of(&(job.tree.to_string(), &job.command, job.needs.git, job.rights, outcome))
}

impl Runner<'_> {
    fn result(&self, key: &str) -> Option<PathBuf> {
        Some(self.home().ok()?.results()?.join(hash_of(&(key, self.environment()))))
    }

    /// What was stored under this key within the last day, in the same environment.
    pub fn recall(&self, key: &str) -> Option<Vec<u8>> {
        let path = self.result(key)?;
        files::age(&path).filter(|age| *age < LIFETIME).and_then(|_| std::fs::read(path).ok())
    }

    /// A result that cannot be stored is only computed again.
    pub fn store(&self, key: &str, bytes: &[u8]) {
        let _ = self.result(key).map(|path| files::write(&path, bytes));
    }

    /// Whether `outcome` was remembered for this job.
    pub fn remembers(&self, job: &Job, outcome: &str) -> bool {
        let stored = || serde_json::from_slice::<(Used, String)>(&self.recall(&key(job, outcome))?).ok();
        let current = stored().filter(|(used, stamp)| job.needs.ignored.is_empty() && self.stamp(used) == *stamp);
        current.map(|(used, _)| self.note_use(job, used)).is_some()
    }

    /// For a job that this runner has run. An outcome that rests on borrowed files is not stored.
    pub fn remember(&self, job: &Job, outcome: &str) {
        let key = key(job, outcome);
        if let Some(used) = self.used(job).filter(|_| job.needs.ignored.is_empty() && self.result(&key).is_some())
            && let Ok(bytes) = serde_json::to_vec(&(&*used, self.stamp(&used)))
        {
            self.store(&key, &bytes);
        }
    }
}
