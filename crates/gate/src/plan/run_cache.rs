//! What this clone has learned from the runs that held. It lies in the cache, and losing it costs only time.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tg_base::{env, files};
use tg_git::{Oid, Repo};
use tg_policy::{Pins, RepoPath, Settings, hash_of};
use tg_run::{Job, Runner, Used};

use crate::inspect::rules::Rules;
use crate::plan::used_files::UsedFiles;

const RUNS: &str = "runs.json";
/// The part of them that every commit reads.
const USED_FILES: &str = "used-files.json";
/// A test may depend on what no stamp shows, such as the date.
const LIFETIME: SignedDuration = SignedDuration::from_hours(7 * 24);

/// One run, or two where the pinned harness differs.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TracedRun {
    pub tree: String,
    pub used: Used,
    /// Of the installed files and the environment.
    pub stamp: String,
}

/// How one note held in it.
#[derive(Clone, Serialize, Deserialize)]
pub struct LastPass {
    /// The hashes of the note's pins and of the settings.
    pub key: (String, String),
    /// When its canary was last caught. `None` if it held with a warning, so that no later run may be spared.
    pub vouched_at: Option<Timestamp>,
    /// The other notes whose cases ran in that process.
    pub batch: BTreeSet<String>,
    /// It holds alone, and not in a shared run.
    pub must_run_alone: bool,
    pub has_pinned_harness: bool,
    /// Its canary was left out, as that change could not disarm it. `vouched_at` is then the time of the pass.
    pub is_canary_owed: bool,
}

#[derive(Serialize, Deserialize)]
pub struct CachedRun {
    pub traced_run: TracedRun,
    pub notes: BTreeMap<String, LastPass>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct RunCache(pub Vec<CachedRun>);

fn path(repo: &Repo, name: &str) -> Option<PathBuf> {
    Some(repo.home_in(&env::cache_dir()?)?.join(name))
}

fn load<T: DeserializeOwned + Default>(repo: &Repo, name: &str) -> T {
    path(repo, name).and_then(|path| serde_json::from_slice(&std::fs::read(path).ok()?).ok()).unwrap_or_default()
}

fn save(repo: &Repo, name: &str, value: &impl Serialize) {
    // Only a home that a runner has claimed is ever pruned.
    let path = path(repo, name).filter(|path| path.with_file_name(tg_git::HOME_MARKER).exists());
    let _ = path.zip(serde_json::to_vec(value).ok()).map(|(path, bytes)| files::write(&path, &bytes));
}

impl TracedRun {
    /// The files at the `laid` paths were kept copies, and not those of `tree`. `None` if a job was not traced.
    pub fn of<'a>(
        runner: &Runner<'_>,
        tree: Oid,
        jobs: &[Job],
        laid: impl Iterator<Item = &'a RepoPath>,
    ) -> Option<Self> {
        let mut runs = jobs.iter().map(|job| runner.used(job).filter(|_| job.is_traced));
        let mut used = Used::clone(&*runs.next()??);
        for other in runs {
            used.join(&*other?);
        }
        for path in laid {
            used.trace.files.remove(path);
        }
        Some(Self { tree: tree.to_string(), stamp: runner.stamp(&used), used })
    }
}

impl LastPass {
    pub fn key(pins: &Pins, settings: &Settings) -> (String, String) {
        (hash_of(pins), hash_of(settings))
    }

    /// A note that ran alone, with its canary.
    pub fn alone(pins: &Pins, settings: &Settings, is_sure: bool, has_pinned_harness: bool) -> Self {
        let (key, vouched_at) = (Self::key(pins, settings), is_sure.then(Timestamp::now));
        Self {
            key,
            vouched_at,
            batch: BTreeSet::new(),
            must_run_alone: false,
            has_pinned_harness,
            is_canary_owed: false,
        }
    }

    pub fn is_recent(&self) -> bool {
        let age = self.vouched_at.map(|at| Timestamp::now().duration_since(at));
        age.is_some_and(|age| !age.is_negative() && age < LIFETIME)
    }
}

impl RunCache {
    pub fn load(repo: &Repo) -> Self {
        load(repo, RUNS)
    }

    pub fn add(&mut self, id: &str, traced_run: &TracedRun, last_pass: LastPass) {
        match self.0.iter_mut().find(|cached| cached.traced_run == *traced_run) {
            Some(cached) => drop(cached.notes.insert(id.to_owned(), last_pass)),
            None => {
                self.0.push(CachedRun { traced_run: traced_run.clone(), notes: [(id.to_owned(), last_pass)].into() });
            }
        }
    }

    /// Stores these in place of what was known of the same notes. `rules` has the notes that are worth keeping.
    pub fn save(mut self, repo: &Repo, rules: &Rules) {
        if self.0.is_empty() {
            return;
        }
        let renewed: BTreeSet<String> = self.0.iter().flat_map(|cached| cached.notes.keys().cloned()).collect();
        for mut cached in Self::load(repo).0 {
            cached
                .notes
                .retain(|id, last_pass| !renewed.contains(id) && (rules.note(id).is_some() || last_pass.is_recent()));
            self.0.extend((!cached.notes.is_empty()).then_some(cached));
        }
        let used_files = |CachedRun { traced_run, notes }: &CachedRun| {
            let pins = notes.iter().map(|(id, last_pass)| (id.clone(), last_pass.key.0.clone())).collect();
            Some(UsedFiles::new(
                repo,
                tg_git::parse_oid(traced_run.tree.as_bytes()).ok()?,
                &traced_run.used.trace,
                pins,
            ))
        };
        save(repo, USED_FILES, &self.0.iter().filter_map(used_files).collect::<Vec<_>>());
        save(repo, RUNS, &self);
    }
}

pub(crate) fn used_files(repo: &Repo) -> Vec<UsedFiles> {
    load(repo, USED_FILES)
}
