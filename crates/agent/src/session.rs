//! What we remember of one agent session, in the work tree's git folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tg_base::{Context, Result, files};
use tg_git::Repo;
use tg_policy::sha256;

/// The notes that the agent has been shown.
pub const SHOWN: &str = "shown";
/// What the agent is told at its next tool call, after its files were restored.
pub const NOTICE: &str = "notice.json";

/// After this, git may have pruned the session's trees anyway.
const LIFETIME: Duration = Duration::from_hours(14 * 24);
const MAX_SESSIONS: usize = 100;

/// The record of the work tree as a subagent found it.
pub fn subagent_start(id: &str) -> String {
    format!("subagents/{}", &sha256(id)[..32])
}

pub struct Session {
    dir: PathBuf,
}

impl Session {
    /// The id comes from outside, so only its hash names a folder.
    pub fn new(repo: &Repo, id: &str) -> Self {
        Self::in_git_dir(&repo.git_dir, id)
    }

    pub fn in_git_dir(git_dir: &Path, id: &str) -> Self {
        Self { dir: git_dir.join("tracer-guard/sessions").join(&sha256(id)[..32]) }
    }

    /// The other sessions of the same work tree.
    pub fn others(&self) -> impl Iterator<Item = Self> {
        let sessions = self.dir.parent().and_then(|dir| fs::read_dir(dir).ok()).into_iter().flatten().flatten();
        sessions.map(|entry| Self { dir: entry.path() }).filter(|other| other.dir != self.dir)
    }

    /// The records in the folder `kind`.
    pub fn load_all<T: DeserializeOwned>(&self, kind: &str) -> Vec<T> {
        let names = fs::read_dir(self.dir.join(kind)).into_iter().flatten().flatten();
        names.filter_map(|entry| serde_json::from_slice(&fs::read(entry.path()).ok()?).ok()).collect()
    }

    pub fn lock(&self) -> Result<File> {
        files::lock(&self.dir.join("lock"))
    }

    /// `None` also for a record that is damaged.
    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.dir.join(name)).ok()?).ok()
    }

    pub fn store(&self, name: &str, value: &impl Serialize) -> Result<()> {
        files::write(&self.dir.join(name), &serde_json::to_vec(value).cannot("record the session")?)
    }

    /// On the scale of [`files::changed_at`].
    pub fn stored_at(&self, name: &str) -> Option<i128> {
        self.dir.join(name).metadata().ok().map(|meta| files::changed_at(&meta))
    }

    pub fn forget(&self, name: &str) -> Result<()> {
        files::remove(&self.dir.join(name))
    }

    /// `true` exactly once for each `key` of a `kind`, also among calls that run at the same time.
    pub fn first_time(&self, kind: &str, key: &str) -> Result<bool> {
        let dir = self.dir.join(kind);
        files::create_dir(&dir)?;
        match File::create_new(dir.join(&sha256(key)[..32])) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => Ok(false),
            created => created.map(|_| true).cannot_at("write in", &dir),
        }
    }

    /// Removes the other sessions that have long been idle, and the idlest of too many. Rescues are refs, and stay.
    pub fn prune_others(&self) {
        let mut others: Vec<_> =
            self.others().map(|other| (files::age(&other.dir).unwrap_or_default(), other.dir)).collect();
        others.sort();
        for (_, (_, dir)) in
            others.iter().enumerate().filter(|(at, (idle, _))| *at + 1 >= MAX_SESSIONS || *idle > LIFETIME)
        {
            let _ = files::remove(dir);
        }
    }
}
