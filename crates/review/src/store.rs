//! Reviews and hunts on disk, in the work tree's git folder: a plan, and logs that only grow.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tg_base::{Context, files};
use tg_git::Repo;

use super::model::Plan;
use crate::error::{Error, Result};

const RULINGS: &str = "rulings.jsonl";

/// A kind of plan that can be stored.
pub trait Stored: Serialize + DeserializeOwned {
    /// The command that makes it, which also names its folder.
    const COMMAND: &str;
    fn id(&self) -> &str;
}

impl Stored for Plan {
    const COMMAND: &str = "review";

    fn id(&self) -> &str {
        &self.review
    }
}

/// A person's word on a decision or a finding.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    pub id: String,
    pub accepted: bool,
    pub who: String,
    pub reason: String,
    pub time: String,
}

pub struct Store<P> {
    pub plan: P,
    dir: PathBuf,
}

pub type Review = Store<Plan>;

impl<P: Stored> Store<P> {
    /// Planning the same trees again keeps what was recorded for them.
    pub fn begin(repo: &Repo, plan: P) -> Result<Self> {
        let all = repo.state_dir().join(P::COMMAND);
        let dir = all.join(plan.id());
        files::write(&dir.join("plan.json"), &serde_json::to_vec(&plan).cannot("store the plan")?)?;
        files::write(&all.join("current"), plan.id().as_bytes())?;
        Ok(Self { plan, dir })
    }

    pub fn current(repo: &Repo) -> Result<Self> {
        let (command, all) = (P::COMMAND, repo.state_dir().join(P::COMMAND));
        let id = files::read(&all.join("current"))?.ok_or(Error::NoPlan(command))?;
        let dir = all.join(id.to_str_lossy().trim());
        let plan = files::read(&dir.join("plan.json"))?.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Ok(Self { plan: plan.ok_or(Error::DamagedPlan(command))?, dir })
    }

    /// Held while a record gets its number and is appended.
    pub fn lock(&self) -> Result<File> {
        Ok(files::lock(&self.dir.join("lock"))?)
    }

    /// A line that a kill left unfinished is passed over.
    pub fn read<T: DeserializeOwned>(&self, log: &str) -> Result<Vec<T>> {
        let bytes = files::read(&self.dir.join(log))?.unwrap_or_default();
        Ok(bytes.lines().filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    pub fn rule(&self, ruling: &Ruling) -> Result<()> {
        self.append(RULINGS, ruling)
    }

    /// The last ruling on each record.
    pub fn rulings(&self) -> Result<BTreeMap<String, Ruling>> {
        Ok(self.read::<Ruling>(RULINGS)?.into_iter().map(|ruling| (ruling.id.clone(), ruling)).collect())
    }

    pub fn append(&self, log: &str, record: &impl Serialize) -> Result<()> {
        Ok(files::append_line(&self.dir.join(log), &serde_json::to_string(record).cannot("store the record")?)?)
    }
}
