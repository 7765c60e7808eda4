//! Counts refusals per work tree, branch and invariant.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use tg_base::{Context, files};
use tg_git::Repo;
use tg_policy::Subject;

use crate::conclude::verdict::Report;
use crate::enforce::log::now;
use crate::error::Result;

const FORGOTTEN_AFTER: SignedDuration = SignedDuration::from_hours(24);

/// The record outlives its count: an invariant that has failed is tested until it holds again.
#[derive(Clone, Serialize, Deserialize)]
struct Record {
    attempts: u32,
    at: Timestamp,
}

pub struct Attempts {
    path: PathBuf,
    /// Empty while nothing has failed: it costs a call of git.
    branch: String,
    by_branch: BTreeMap<String, BTreeMap<Subject, Record>>,
}

fn path(repo: &Repo) -> PathBuf {
    repo.state_dir().join("attempts.json")
}

/// Keeps a second process from counting or restoring in this work tree at the same time.
pub fn lock(repo: &Repo) -> Result<File> {
    Ok(files::lock(&repo.state_dir().join("attempts.lock"))?)
}

impl Attempts {
    /// Whether an invariant has failed on this branch. Usually costs no git call.
    pub fn any_failing(repo: &Repo) -> Result<bool> {
        Ok(!Self::load(repo)?.failing().is_empty())
    }

    /// A damaged file counts as empty, which can only delay a restore.
    pub fn load(repo: &Repo) -> Result<Self> {
        let path = path(repo);
        let by_branch: BTreeMap<_, _> =
            files::read(&path)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        Ok(Self { path, branch: if by_branch.is_empty() { String::new() } else { repo.branch()? }, by_branch })
    }

    pub fn failing(&self) -> BTreeSet<Subject> {
        self.by_branch.get(&self.branch).into_iter().flat_map(BTreeMap::keys).cloned().collect()
    }

    pub fn count(&self, subject: &Subject) -> u32 {
        let record = self.by_branch.get(&self.branch).and_then(|records| records.get(subject));
        record.filter(|record| now().duration_since(record.at) < FORGOTTEN_AFTER).map_or(0, |record| record.attempts)
    }

    /// Marks an invariant as failing, and with `counts` adds an attempt.
    pub fn fail(&mut self, repo: &Repo, subject: &Subject, counts: bool) -> Result<()> {
        if self.branch.is_empty() {
            self.branch = repo.branch()?;
        }
        let attempts = self.count(subject).saturating_add(counts.into());
        let records = self.by_branch.entry(self.branch.clone()).or_default();
        if counts || !records.contains_key(subject) {
            records.insert(subject.clone(), Record { attempts, at: now() });
        }
        Ok(())
    }

    /// Forgets the invariants that hold again, or are gone.
    pub fn forget_mended(&mut self, report: &Report) {
        let unsettled = |subject: &Subject| {
            report.untouched.contains(subject)
                || report.findings.iter().any(|found| found.subject == *subject && !found.is_held())
        };
        if let Some(records) = self.by_branch.get_mut(&self.branch) {
            records.retain(|subject, _| unsettled(subject));
        }
    }

    pub fn save(mut self) -> Result<()> {
        // A detached HEAD that was left is not come back to.
        let is_recent = |record: &Record| now().duration_since(record.at) < FORGOTTEN_AFTER;
        self.by_branch.retain(|branch, records| {
            !records.is_empty()
                && (branch.starts_with("refs/") || *branch == self.branch || records.values().any(is_recent))
        });
        if self.by_branch.is_empty() {
            return Ok(files::remove(&self.path)?);
        }
        Ok(files::write(&self.path, &serde_json::to_vec(&self.by_branch).cannot("record the attempt")?)?)
    }
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository};

    use super::*;
    use crate::samples::repo;

    fn record(hours_ago: i64) -> BTreeMap<Subject, Record> {
        [("a".into(), Record { attempts: 1, at: now() - SignedDuration::from_hours(hours_ago) })].into()
    }

    #[test]
    fn a_count_lasts_a_day_and_the_failure_longer() {
        for (hours_ago, count) in [(23, 1), (24, 0), (25, 0)] {
            let by_branch = [("here".into(), record(hours_ago))].into();
            let attempts = Attempts { path: PathBuf::new(), branch: "here".into(), by_branch };
            assert_eq!((attempts.count(&"a".into()), attempts.failing().len()), (count, 1));
        }
    }

    #[test]
    fn a_refusal_that_is_no_attempt_does_not_prolong_the_count() {
        in_a_repository(|| {
            let mut attempts = Attempts {
                path: PathBuf::new(),
                branch: "here".into(),
                by_branch: [("here".into(), record(23))].into(),
            };
            attempts.fail(&repo(), &"a".into(), false).unwrap();
            attempts.fail(&repo(), &"b".into(), false).unwrap();
            assert!(attempts.by_branch["here"][&"a".into()].at < now() - SignedDuration::from_hours(22));
            assert_eq!((attempts.count(&"b".into()), attempts.failing().len()), (0, 2));
            attempts.fail(&repo(), &"a".into(), true).unwrap();
            assert_eq!(attempts.count(&"a".into()), 2);
        });
    }

    #[test]
    fn only_a_detached_head_that_was_left_long_ago_is_dropped() {
        in_a_repository(|| {
            commit(&[]);
            let ages =
                [("refs/heads/old", 99), ("here", 99), ("left-lately", 23), ("left-a-day-ago", 24), ("left", 99)];
            let mut by_branch = BTreeMap::from(ages.map(|(branch, age)| (branch.to_owned(), record(age))));
            by_branch.insert("refs/heads/mended".into(), BTreeMap::new());
            Attempts { path: path(&repo()), branch: "here".into(), by_branch }.save().unwrap();
            let kept = Attempts::load(&repo()).unwrap().by_branch;
            assert_eq!(kept.keys().collect::<Vec<_>>(), ["here", "left-lately", "refs/heads/old"]);
        });
    }
}
