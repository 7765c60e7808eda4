//! Where one fix stands today. A wrong `guarded`, `unguarded` or `reverted` costs more than an `undecided`.

use crate::inquiry::{Evidence, Origin};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffOp};
use tg_gate::search::{Outcome, Search};
use tg_gate::{Error, Result};
use tg_git::{Edit, Entry, Mode};
use tg_lang::{Parsed, is_test_file};
use tg_policy::{RepoPath, harness};

use super::Audit;
use super::reverted::Reversal;
use crate::candidates::Candidates;
use crate::find::PastFix;
use crate::fix::read;
use crate::lab::Lab;
use crate::study::{self, Work};
use crate::sweep::Ask;
use crate::tries::Tried;
use crate::undo;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Standing {
    /// Nothing was run.
    Found,
    Guarded {
        evidence: Box<Evidence>,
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
    /// No case noticed, but the undone lines of these files are not compiled into the tests here.
    NotBuilt(Vec<RepoPath>),
    /// Some of its changes are undone, since this commit, and no case shows whether that matters.
    PartlyBack(Option<(String, String)>),
    #[serde(skip)]
    Error(Error),
}

impl Audit<'_> {
    pub(super) fn standing(&self, fix: &PastFix, ask: Ask<'_>) -> Result<Standing> {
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
        let studied = match study::work(inquiry, steps, candidates, ask, conclude) {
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
        return Ok(Standing::Guarded { evidence: Box::new(work.evidence) });
    }
    let (first, Work { evidence, likeliest, .. }) = (work.labs[0], &work);
    // A run that hangs or crashes has noticed something, and so has a case that cannot be traced to its source.
    let is_disputed = work.is_noticed_afar
        || work.tried.iter().any(|tried| {
            tried.candidate.extent == undo::Extent::Whole
                && tried.candidate.twin.is_none()
                && (tried.outcome() == Outcome::Aborts
                    || tried.findings.iter().flatten().any(|found| found.has_stranger))
        });
    // Where the fix's cases fail without some of its lines, an undo that they pass may have left the defence in place.
    let upsets_own = |tried: &Tried| {
        tried.candidate.basis == undo::Basis::Fix && tried.findings.iter().flatten().any(|found| found.upsets_own)
    };
    let is_believed = |tried: &Tried| tried.candidate.is_old_code() || !work.tried.iter().any(upsets_own);
    let Some(missed) = work.tried.iter().find(|it| it.is_missed(first) && is_believed(it) && !is_disputed) else {
        return Ok(Standing::Undecided(Doubt::NoUndo(Box::new(evidence.search.clone()))));
    };
    let has_own_cases = |path: &RepoPath| first.sources.iter().any(|it| it.path == *path && !it.own().is_empty());
    let mut idle = evidence.search.idle_files.clone();
    idle.retain(|path| Some(path) == likeliest.as_ref() || has_own_cases(path));
    if !idle.is_empty() {
        return Ok(Standing::Undecided(Doubt::Idle(idle)));
    }
    let edits = &missed.candidate.edits;
    let unbuildable = unbuildable(first, edits)?;
    if unbuildable.is_empty() || first.all_pass(&unbuildable)? {
        require_sight(first, edits)?;
        if !unbuildable.is_empty() {
            return Ok(Standing::Undecided(Doubt::NotBuilt(unbuildable.into_iter().map(|(path, _)| path).collect())));
        }
    }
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
    if !edits.is_empty() && lab.all_pass(&edits)? { Err(Error::Blind(lab.inquiry.id.to_owned())) } else { Ok(()) }
}

/// Edits after which compiled code builds only if the undone lines are no part of it here. Empty for any other code.
fn unbuildable(lab: &Lab<'_>, undo: &[Edit]) -> Result<Vec<Edit>> {
    let (repo, mut edits) = (lab.inquiry.runner.repo, Vec::new());
    for (path, undone) in undo {
        let today = repo.file(lab.inquiry.tree, path)?;
        let texts = [read(repo, today)?, read(repo, *undone)?];
        let parsed = Parsed::of(path, &texts[0]).filter(|_| tg_lang::is_compiled(path));
        let (Some(parsed), Some(today)) = (parsed, today) else { return Ok(Vec::new()) };
        let [old, new] = texts.each_ref().map(|text| text.lines_with_terminator().collect::<Vec<_>>());
        let changed = similar::capture_diff_slices(Algorithm::Patience, &old, &new).into_iter();
        let first_lines = changed.filter(|op| !matches!(op, DiffOp::Equal { .. })).map(|op| op.old_range().start);
        let start_of = |line: usize| {
            let above: usize = old[..line].iter().map(|it| it.len()).sum();
            texts[0].len() - texts[0][above..].trim_ascii_start().len()
        };
        let splices: Vec<_> =
            first_lines.filter_map(|line| tg_guard::unbuildable_at(&parsed, start_of(line))).collect();
        if splices.is_empty() {
            return Ok(Vec::new());
        }
        edits.push((
            path.clone(),
            Some(Entry { id: repo.write_blob(&tg_lang::spliced(&texts[0], &splices))?, ..today }),
        ));
    }
    Ok(edits)
}
