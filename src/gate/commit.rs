//! The gate at a commit: judge the index, count the attempt, and after the last retry restore.

use std::collections::BTreeMap;

use super::attempts::{self, Attempts};
use super::judge::{Base, Judge, Scope};
use super::log::{self, Entry};
use super::rescue::Swapped;
use super::restore::{Destination, Restore};
use super::{Cause, Finding, Report, Trust, pins, state};
use crate::error::{Error, Result};
use crate::files;
use crate::git::{Files, Oid, Operation, Repo};
use crate::policy::{LOCK_FILE, NOTES_FILE, RepoPath, is_policy_file};
use crate::run::Reuse;

/// What a refusal may do besides refusing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Powers {
    Restore,
    /// Another tool has put the user's unstaged edits aside, and would trip over a restore.
    Count,
    /// Our own hook has judged this commit already.
    None,
}

/// Where a refused invariant stands.
#[derive(Clone, Debug)]
pub enum Standing {
    /// This refusal is no attempt.
    Uncounted,
    Retry {
        attempt: u32,
        left: u32,
    },
    /// The retries are used up, and the restore has run.
    Restored {
        attempt: u32,
    },
    /// The retries are used up, but nothing is restored, for this reason.
    Spent {
        attempt: u32,
        why: &'static str,
    },
}

pub struct Decision {
    pub report: Report,
    pub standings: BTreeMap<String, Standing>,
    pub operation: Option<Operation>,
    pub restored: Option<Result<Swapped, Error>>,
    /// Whether the settings restore at all.
    pub restores: bool,
}

pub enum Outcome {
    /// The commit comes near no invariant, or was just judged.
    Untouched,
    /// A person let this tree through with `approve --once`.
    LetThrough,
    Judged(Box<Decision>),
}

/// After a pass of `pre-commit`, the next hook's script finds `word` in the stamp.
pub fn judge(repo: &Repo, event: &str, powers: Powers, word: &str) -> Result<Outcome> {
    let stamp = Stamp::of(repo);
    if stamp.redeem() && event == "prepare-commit-msg" {
        return Ok(Outcome::Untouched);
    }
    let outcome = judge_index(repo, event, powers)?;
    if event == "pre-commit" && !matches!(&outcome, Outcome::Judged(decision) if !decision.report.refusals().is_empty())
    {
        stamp.issue(word);
    }
    Ok(outcome)
}

fn judge_index(repo: &Repo, event: &str, powers: Powers) -> Result<Outcome> {
    let base = Base::at(repo, repo.head())?;
    let tree = repo.staged_tree()?;
    if !Attempts::any_failing(repo)? && !comes_near(repo, &base, tree)? {
        return Ok(Outcome::Untouched);
    }
    if state::may_commit(repo, base.tree, tree) {
        log::append(
            repo,
            &Entry::action(event, "let through by a person, unjudged".into())
                .between(base.commit.unwrap_or(base.tree), tree),
        );
        return Ok(Outcome::LetThrough);
    }
    let _lock = attempts::lock(repo)?;
    let attempts = Attempts::load(repo)?;
    let judge = Judge::new(repo, &base, tree, Trust::Local, Reuse::Cache)?;
    let report = judge.judge(&Scope::Changed(attempts.failing()))?;
    let decision = decide(&judge, report, attempts, powers, Destination::IndexAndWorkTree)?;
    decision.record(repo, event);
    Ok(Outcome::Judged(Box::new(decision)))
}

/// Most commits end here, and have not started git.
fn comes_near(repo: &Repo, base: &Base, tree: Oid) -> Result<bool> {
    let changes = repo.diff(base.tree, tree)?;
    let staged = || changes.iter().map(|change| &change.path);
    let is_policy = |path: &RepoPath| {
        is_policy_file(path)
            || [NOTES_FILE, LOCK_FILE].iter().any(|name| path.as_bytes().eq_ignore_ascii_case(name.as_bytes()))
    };
    let notes = &base.rules.manifest.notes;
    Ok(staged().any(|path| is_policy(path) || notes.values().any(|note| note.covers(path)))
        || (!notes.is_empty() && !pins::case_twins(repo, base.tree, staged())?.is_empty()))
}

/// Counts the report's failures, and restores those whose retries are used up.
pub fn decide(
    judge: &Judge<'_>,
    mut report: Report,
    mut attempts: Attempts,
    powers: Powers,
    destination: Destination,
) -> Result<Decision> {
    let (repo, settings) = (judge.repo, &judge.settings);
    let operation = repo.operation();
    let mut standings = BTreeMap::new();
    for finding in report.findings.iter_mut().filter(|finding| finding.is_failure()) {
        // A restore in a merge would drop the other side's work.
        let counts = finding.restorable && operation.is_none() && powers != Powers::None;
        let attempt = attempts.count(&finding.id).saturating_add(1);
        if counts && attempt > settings.retries() {
            judge.rule_out_flakiness(finding)?;
        }
        if !finding.is_failure() {
            continue;
        }
        attempts.fail(repo, &finding.id, counts)?;
        let standing = match settings.retries().checked_sub(attempt) {
            _ if !counts => Standing::Uncounted,
            Some(after_the_next) => Standing::Retry { attempt, left: after_the_next + 1 },
            None if !settings.restores() => Standing::Spent { attempt, why: "the settings turn restoring off" },
            None if powers == Powers::Count => Standing::Spent {
                attempt,
                why: "another hook tool has put your unstaged edits aside; run `tracer-guard restore` yourself",
            },
            None => Standing::Restored { attempt },
        };
        standings.insert(finding.id.clone(), standing);
    }
    attempts.forget_mended(&report);
    attempts.save()?;

    let is_due = |finding: &&Finding| matches!(standings.get(&finding.id), Some(Standing::Restored { .. }));
    let due: Vec<&Finding> = report.findings.iter().filter(is_due).collect();
    let restore = Restore {
        repo,
        source: judge.base,
        candidate: judge.tree,
        targets: due.iter().map(|finding| (*finding).into()).collect(),
    };
    let for_the_suite = due.iter().any(|finding| finding.cause == Cause::SuiteFailed);
    let helps = !for_the_suite || judge.suite_passes_on(repo.edit_tree(judge.tree, &restore.edits(&Files::new())?)?)?;
    for standing in standings.values_mut().filter(|_| !helps) {
        if let Standing::Restored { attempt } = *standing {
            *standing = Standing::Spent { attempt, why: "the suite fails with the protected files restored too" };
        }
    }
    let restored = (!due.is_empty() && helps).then(|| restore.apply(destination));
    Ok(Decision { report, standings, operation, restored, restores: settings.restores() })
}

impl Decision {
    pub fn record(&self, repo: &Repo, event: &str) {
        if !self.report.findings.is_empty() {
            let restored = self
                .restored
                .as_ref()
                .and_then(|restored| restored.as_ref().ok())
                .filter(|restored| !restored.files.is_empty());
            let detail = restored.map(|restored| format!("restored {}", crate::text::list(&restored.files)));
            log::append(
                repo,
                &Entry {
                    detail,
                    rescue: restored.and_then(|restored| restored.rescue),
                    ..Entry::decision(event, &self.report)
                },
            );
        }
    }
}

/// Tells `prepare-commit-msg` that `pre-commit` has just passed this very index on this HEAD.
struct Stamp {
    path: std::path::PathBuf,
    text: Option<String>,
}

impl Stamp {
    fn of(repo: &Repo) -> Self {
        let index = repo.index();
        let describe = |meta: std::fs::Metadata| {
            format!(
                "{:?} {} {} {:?} {}",
                repo.head(),
                index.path().display(),
                meta.len(),
                meta.modified().ok(),
                files::changed_at(&meta)
            )
        };
        Self { path: repo.state_dir().join("passed"), text: index.path().metadata().ok().map(describe) }
    }

    /// Without the stamp, the second hook merely judges again.
    fn issue(&self, word: &str) {
        if let Some(text) = &self.text {
            let _ = files::write(&self.path, format!("{word}\n{text}").as_bytes());
        }
    }

    /// Takes any stamp away, and says whether it was for this index and HEAD.
    fn redeem(&self) -> bool {
        let Ok(found) = std::fs::read_to_string(&self.path) else { return false };
        std::fs::remove_file(&self.path).is_ok() && self.text.as_ref().is_some_and(|text| found.ends_with(text))
    }
}
