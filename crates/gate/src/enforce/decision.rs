//! What follows from a verdict: count the attempt, and after the last retry restore.

use std::collections::BTreeMap;

use tg_git::{Operation, Repo};
use tg_policy::{Mode, RepoPath, Subject};

use crate::conclude::verdict::{Finding, Report};
use crate::enforce::attempts::Attempts;
use crate::enforce::cure;
use crate::enforce::log::{self, LogEntry};
use crate::enforce::rescue::Swapped;
use crate::enforce::restore::Destination;
use crate::error::Result;
use crate::judge::Judge;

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
        why: Withheld,
    },
}

/// Why a restore that is due does not run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Withheld {
    TurnedOff,
    /// See [`Powers::Count`].
    Stashed,
    /// The restored tree fails too. These files are to blame.
    NoCure(Vec<RepoPath>),
}

pub struct Decision {
    pub report: Report,
    pub standings: BTreeMap<Subject, Standing>,
    pub operation: Option<Operation>,
    pub restored: Option<Result<Swapped>>,
    /// Whether the settings restore at all.
    pub restores: bool,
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
    let is_enforced = report.terms.mode == Mode::Enforce;
    for finding in report.findings.iter_mut().filter(|finding| is_enforced && finding.is_failure()) {
        // A restore in a merge would drop the other side's work.
        let counts = finding.is_restorable() && operation.is_none() && powers != Powers::None;
        let attempt = attempts.count(&finding.subject).saturating_add(1);
        if counts && attempt > settings.retries() {
            judge.rule_out_flakiness(finding)?;
        }
        if !finding.is_failure() {
            continue;
        }
        attempts.fail(repo, &finding.subject, counts)?;
        let standing = match settings.retries().checked_sub(attempt) {
            _ if !counts => Standing::Uncounted,
            Some(after_the_next) => Standing::Retry { attempt, left: after_the_next + 1 },
            None if !settings.restores() => Standing::Spent { attempt, why: Withheld::TurnedOff },
            None if powers == Powers::Count => Standing::Spent { attempt, why: Withheld::Stashed },
            None => Standing::Restored { attempt },
        };
        standings.insert(finding.subject.clone(), standing);
    }
    attempts.forget_mended(&report);
    attempts.save()?;

    let is_due = |finding: &&Finding| matches!(standings.get(&finding.subject), Some(Standing::Restored { .. }));
    let due = report.findings.iter().filter(is_due).collect();
    let (restore, unmended) = cure::plan(judge, due)?;
    for (subject, blamed) in unmended {
        if let Some(Standing::Restored { attempt }) = standings.remove(&subject) {
            standings.insert(subject, Standing::Spent { attempt, why: Withheld::NoCure(blamed) });
        }
    }
    let restored = (!restore.targets.is_empty()).then(|| restore.apply(destination));
    Ok(Decision { report, standings, operation, restored, restores: settings.restores() })
}

impl Decision {
    /// The restore, if one ran and changed a file.
    pub fn swapped(&self) -> Option<&Swapped> {
        self.restored.as_ref()?.as_ref().ok().filter(|swapped| !swapped.files.is_empty())
    }

    pub fn record(&self, repo: &Repo, event: &str) {
        if !self.report.findings.is_empty() {
            let restored = self.swapped();
            let detail = restored.map(|restored| format!("restored {}", tg_base::text::list(&restored.files)));
            log::append(
                repo,
                &LogEntry {
                    detail,
                    rescue: restored.and_then(|restored| restored.rescue),
                    ..LogEntry::decision(event, &self.report)
                },
            );
        }
    }
}
