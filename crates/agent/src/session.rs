//! What we remember of one agent session, in the work tree's git folder.

use std::fs::{self, File};
use std::path::PathBuf;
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

pub struct Session {
    dir: PathBuf,
}

impl Session {
    /// The id comes from outside, so only its hash names a folder.
    pub fn new(repo: &Repo, id: &str) -> Self {
        Self { dir: repo.state_dir().join("sessions").join(&sha256(id)[..32]) }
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

    /// Removes the other sessions that have long been idle.
    pub fn prune_others(&self) {
        let sessions = self.dir.parent().and_then(|dir| fs::read_dir(dir).ok()).into_iter().flatten().flatten();
        for session in sessions.filter(|session| session.path() != self.dir) {
            let age = session.metadata().and_then(|meta| meta.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > LIFETIME) {
                let _ = files::remove(&session.path());
            }
        }
    }
}
