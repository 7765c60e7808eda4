//! Remembers each file as it was before `install`, so that `uninstall` can give back the same bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tg_base::files::Real;
use tg_base::{Context, files};
use tg_git::Repo;
use tg_policy::{RepoPath, hash_of};

use super::read;
use crate::error::Result;

#[derive(Default, Serialize, Deserialize)]
struct Records {
    files: BTreeMap<String, Record>,
    /// The folders that were there, empty, before we wrote into them.
    empty_folders: BTreeSet<RepoPath>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    /// `None` if there was no file.
    original: Option<String>,
    /// The hash of the original and of what we wrote.
    written: String,
}

impl Record {
    fn new(original: Option<String>, text: &str) -> Self {
        Self { written: hash_of(&(&original, text)), original }
    }

    /// Whether no one else has edited the file, and the original is undamaged.
    fn describes(&self, text: &str) -> bool {
        self.written == hash_of(&(&self.original, text))
    }
}

pub struct Ledger<'a> {
    repo: &'a Repo,
    records: Records,
}

impl<'a> Ledger<'a> {
    /// Without a ledger, as in a fresh clone, our entries are still removed one by one.
    pub fn load(repo: &'a Repo) -> Result<Self> {
        let records = files::read(&Self::path(repo))?.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Ok(Self { repo, records: records.unwrap_or_default() })
    }

    fn path(repo: &Repo) -> PathBuf {
        repo.state_dir().join("agent-files.json")
    }

    fn save(&self) -> Result<()> {
        Ok(files::write(&Self::path(self.repo), &serde_json::to_vec(&self.records).cannot("record the settings")?)?)
    }

    /// A link within the repository is written through, and stays a link.
    fn target(&self, file: &str) -> PathBuf {
        let path = self.repo.root.join(file);
        path.real().unwrap_or(path)
    }

    /// Whether `text` is what we last wrote to the file.
    pub fn wrote(&self, file: &str, text: &str) -> bool {
        self.records.files.get(file).is_some_and(|record| record.describes(text))
    }

    pub fn write(&mut self, file: &str, text: &str) -> Result<()> {
        let (path, found) = (self.target(file), read(self.repo, file)?);
        if found == text {
            return Ok(());
        }
        let original = match self.records.files.remove(file).filter(|record| record.describes(&found)) {
            Some(record) => Some(record.original),
            // A file with both someone's edits and entries of ours has no original to go back to.
            None if found.contains("hook agent") || found.contains("\"mcp\"") && found.contains(super::NAME) => None,
            None => Some(path.exists().then_some(found)),
        };
        self.records.files.extend(original.map(|original| (file.to_owned(), Record::new(original, text))));
        let is_empty =
            |dir: &RepoPath| dir.under(&self.repo.root).read_dir().is_ok_and(|mut entries| entries.next().is_none());
        self.records.empty_folders.extend(RepoPath::from(file).ancestors().filter(is_empty));
        self.save()?;
        if text.starts_with("#!") {
            return Ok(files::write_new_executable(&path, text.as_bytes())?);
        }
        Ok(self.repo.write_file(&path, text.as_bytes())?)
    }

    /// Gives back the original if the file is as we left it, and otherwise writes `cleaned`.
    /// `true` if that changed anything.
    pub fn undo(&mut self, file: &str, cleaned: Option<&str>) -> Result<bool> {
        let (path, found) = (self.target(file), read(self.repo, file)?);
        let record = self.records.files.remove(file).filter(|record| record.describes(&found));
        let text = record.as_ref().map_or(cleaned, |record| record.original.as_deref());
        match text {
            Some(text) if text == found => return Ok(false),
            Some(text) => self.repo.write_file(&path, text.as_bytes())?,
            None => {
                files::remove(&path)?;
                let kept =
                    RepoPath::from(file).ancestors().filter(|dir| self.records.empty_folders.contains(dir)).last();
                files::remove_empty_parents(&path, &kept.unwrap_or_default().under(&self.repo.root));
            }
        }
        self.save().map(|()| true)
    }
}
