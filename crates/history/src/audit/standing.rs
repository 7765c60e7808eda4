//! Where one fix stands today. A wrong `guarded`, `unguarded` or `reverted` costs more than an `undecided`.

use crate::inquiry::{Evidence, Origin};
use serde::{Deserialize, Serialize};
use tg_gate::search::{Outcome, Search};
use tg_gate::{Error, Result};
use tg_git::{Edit, Entry, Mode};
use tg_lang::is_test_file;
use tg_policy::{RepoPath, harness};

use super::Audit;
use super::reverted::Reversal;
use crate::candidates::{Candidates, edits_of};
use crate::find::PastFix;
use crate::lab::{Fate, Lab};
use crate::study::{self, Work};
use crate::undo;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Standing {
    /// Nothing was run.
    Found,
    /// `loose` are the guards that can be switched off alone, with none of the cases that ran failing.
    Guarded {
        evidence: Box<Evidence>,
        loose: Vec<String>,
    },
    /// The evidence has the undo, and no cases. `model` is the test file nearest to it.
    Unguarded {
        evidence: Box<Evidence>,
        model: Option<RepoPath>,
    },
    /// `by` is the commit and its subject; `None` for a change that is not committed.
    Reverted {
        files: Vec<RepoPath>,
        by: Option<(String, String)>,
    },
    Gone(Loss),
    Undecided(Doubt),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Loss {
    Files(Vec<RepoPath>),
    /// These files have none of its lines or functions any more.
    Lines(Vec<RepoPath>),
    /// The old code is back, but the fix's cases pass.
    Elsewhere,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Doubt {
    NoUndo(Box<Search>),
    /// No case noticed, but those that were likeliest to do not pass here.
    Idle(Vec<RepoPath>),
    /// Some of its changes are undone, since this commit, and no case shows whether that matters.
    PartlyBack(Option<(String, String)>),
    #[serde(skip)]
    Error(Error),
}

impl Audit<'_> {
    pub(super) fn standing(&self, fix: &PastFix) -> Result<Standing> {
        let (id, note) = (&tg_git::short(fix.commit), &self.note(fix));
        let inquiry = &self.inquiry(id, note, self.tree, Origin::Fix);
        let steps = &study::steps(inquiry)?;
        let candidates = &match Candidates::of(inquiry, steps, Some(&Origin::Fix)) {
            Err(Error::FixGone(files)) => return Ok(Standing::Gone(Loss::Files(files))),
            candidates => candidates?,
        };
        let otherwise = match self.reversal(inquiry, fix, steps, candidates)? {
            Some(Reversal::UnlessGuarded(standing)) => Some(standing),
            Some(Reversal::Settled(standing)) => return Ok(standing),
            None => None,
        };
        let studied = match study::work(inquiry, steps, candidates, conclude) {
            Ok(guarded @ Standing::Guarded { .. }) => return Ok(guarded),
            studied => studied,
        };
        // Lines that have moved to another file are not gone, even if no undo can be made of them.
        let has_moved = candidates.fix.changes.iter().any(|change| !change.other_homes.is_empty())
            && matches!(studied, Ok(Standing::Undecided(_)));
        match otherwise {
            Some(standing) => Ok(standing),
            None if !candidates.has_traces() && !has_moved => {
                Ok(Standing::Gone(Loss::Lines(candidates.homes.iter().cloned().collect())))
            }
            None => studied,
        }
    }
}

fn conclude(work: Work<'_>) -> Result<Standing> {
    if !work.evidence.undo.is_empty() {
        return Ok(Standing::Guarded { loose: loose(&work)?, evidence: Box::new(work.evidence) });
    }
    let (first, Work { evidence, likeliest, .. }) = (work.labs[0], &work);
    // A run that hangs or crashes has noticed something, and so has a case that cannot be traced to its source.
    let is_disputed = work.tried.iter().any(|tried| {
        tried.candidate.extent == undo::Extent::Whole
            && tried.candidate.twin.is_none()
            && (tried.outcome() == Outcome::Aborts || tried.findings.iter().flatten().any(|found| found.has_stranger))
    });
    let Some(missed) = work.tried.iter().find(|tried| tried.is_missed(first) && !is_disputed) else {
        return Ok(Standing::Undecided(Doubt::NoUndo(Box::new(evidence.search.clone()))));
    };
    let has_own_cases = |path: &RepoPath| first.sources.iter().any(|it| it.path == *path && !it.own().is_empty());
    let mut idle = evidence.search.idle_files.clone();
    idle.retain(|path| Some(path) == likeliest.as_ref() || has_own_cases(path));
    if !idle.is_empty() {
        return Ok(Standing::Undecided(Doubt::Idle(idle)));
    }
    require_sight(first, &missed.candidate.edits)?;
    let evidence = Box::new(Evidence { undo: missed.candidate.edits.clone(), ..evidence.clone() });
    Ok(Standing::Unguarded { evidence, model: likeliest.clone() })
}

/// Tests that pass with all code of the undo's kind destroyed load another copy, and would miss any undo.
fn require_sight(lab: &Lab<'_>, undo: &[Edit]) -> Result<()> {
    let repo = lab.inquiry.runner.repo;
    let destroyed = Entry { mode: Mode::File, id: repo.write_blob(b")( not code in any language\n")? };
    let is_alike = |path: &RepoPath| undo.iter().any(|(other, _)| other.extension() == path.extension());
    let mut code = repo.files_under(lab.inquiry.tree, &RepoPath::default())?;
    code.retain(|path, _| {
        harness::is_code(path) && is_alike(path) && !is_test_file(path) && !harness::steers(path.name())
    });
    let edits: Vec<Edit> = code.into_keys().map(|path| (path, Some(destroyed))).collect();
    if !edits.is_empty() && all_pass(lab, &edits)? { Err(Error::Blind(lab.inquiry.id.to_owned())) } else { Ok(()) }
}

fn all_pass(lab: &Lab<'_>, edits: &[Edit]) -> Result<bool> {
    let run = lab.run(&lab.pick, edits)?;
    Ok(lab.known.keys().all(|name| lab.fate(name, &run) == Fate::Passed))
}

fn loose(work: &Work<'_>) -> Result<Vec<String>> {
    let mut loose = Vec::new();
    for (guard, texts) in undo::each_guard(&work.candidates.fix) {
        let (edits, mut is_loose) = (edits_of(work.labs[0].inquiry, texts)?, true);
        for lab in &work.labs {
            is_loose = is_loose && all_pass(lab, &edits)?;
        }
        loose.extend(is_loose.then_some(guard));
    }
    Ok(loose)
}
