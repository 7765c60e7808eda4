//! From a fix to the evidence for a note: tries each undo on the fix's own cases, then on the test files near it.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use tg_gate::historian::{Evidence, Inquiry, Origin, Outcome, Search, Strategy, Try};
use tg_gate::{Error, Result};
use tg_git::{Edit, Entry, Oid};
use tg_policy::{Note, RepoPath, is_policy_file};
use tg_run::presets;

use crate::code::Code;
use crate::examine::{Candidate, Finding};
use crate::fix::{Change, Fix, Step, read};
use crate::keep;
use crate::lab::Lab;
use crate::suite::{Source, Suite};
use crate::undo::{self, Texts, Undo, sabotage};

/// The undos that are tried on one set of files: in all, and after the first that counts.
const MAX_TRIES: usize = 30;
/// Slow tests get fewer tries, but no fewer than this.
const LEAST_TRIES: usize = 8;
/// The whole fix reverted in so few lines cannot be bettered.
const SMALL_PATCH: usize = 20;
const SECONDS_FOR_TRIES: u64 = 120;
const MAX_TRIES_AFTER_A_CATCH: [usize; 2] = [6, 2];

/// An undo that was tried, and what the fix's own files and the near ones showed.
pub struct Tried {
    pub candidate: Candidate,
    pub findings: [Option<Finding>; 2],
}

impl Tried {
    pub fn outcome(&self) -> Outcome {
        let outcomes = || self.findings.iter().flatten().map(|found| found.outcome);
        let breaks =
            outcomes().find(|outcome| *outcome == Outcome::Breaks && self.candidate.strategy != Strategy::Revert);
        breaks.or(outcomes().max()).unwrap_or(Outcome::Unloadable)
    }
}

pub fn study(inquiry: &Inquiry<'_>) -> Result<Evidence> {
    let (repo, note) = (inquiry.runner.repo, inquiry.note);
    let commits: Vec<Oid> =
        note.fix.iter().filter_map(|commit| repo.find_commit(commit).transpose()).collect::<Result<_, _>>()?;
    let steps = Step::of_commits(repo, &commits)?;
    let mut last = None;
    for origin in inquiry.origins.iter().map(Some).chain(inquiry.origins.is_empty().then_some(None)) {
        let found = from_origin(inquiry, &steps, origin);
        if found.as_ref().is_ok_and(|evidence| !evidence.undo.is_empty()) {
            return found;
        }
        last = last.filter(Result::is_ok).filter(|_| found.is_err()).or(Some(found));
    }
    last.unwrap_or_else(|| Ok(Evidence::default()))
}

fn from_origin(inquiry: &Inquiry<'_>, steps: &[Step], origin: Option<&Origin>) -> Result<Evidence> {
    let (repo, note, tree) = (inquiry.runner.repo, inquiry.note, inquiry.tree);
    let fix = match origin {
        Some(Origin::Broken(before)) => Fix::read(repo, &[Step { before: *before, after: tree }], tree, note)?,
        _ => Fix::read(repo, steps, tree, note)?,
    };
    let (mut files, mut functions) =
        (fix.files(), fix.function_names().into_iter().map(str::to_owned).collect::<BTreeSet<_>>());
    let mut given = None;
    match origin {
        Some(Origin::Edits(edits)) => {
            require_inside(note, edits)?;
            for (path, undone) in edits {
                let change = Change::new(
                    Code::new(path, read(repo, *undone)?),
                    Code::new(path, read(repo, repo.file(tree, path)?)?),
                );
                functions.extend(change.functions().map(|function| tg_syntax::split_name(&function.name).1.to_owned()));
                files.extend(repo.file(tree, path)?.map(|_| path.clone()));
            }
            given = Some(candidate(inquiry, Strategy::Given, edits.clone(), None, false)?);
        }
        Some(Origin::Fix) if fix.changes.is_empty() => return Err(Error::FixWithoutCode(note.fix.join(", "))),
        Some(Origin::Fix) if fix.today.is_empty() => {
            return Err(Error::FixGone(fix.changes.iter().map(|change| change.after.path.clone()).collect()));
        }
        _ => {}
    }
    let undos = if given.is_some() { Vec::new() } else { undo::all(&fix) };
    let around: BTreeSet<RepoPath> = files.iter().chain(fix.today.keys()).cloned().collect();
    let (suite, is_open) = (Suite { inquiry, steps }, note.cases.is_empty() && note.tests.is_empty());
    let mut own = if is_open { suite.own()? } else { suite.named()? };
    let paths = |sources: &[Source]| Vec::from_iter(sources.iter().map(|source| source.path.clone()));
    let mut near = if is_open { suite.near(&around, &functions, &paths(&own))? } else { Vec::new() };
    if own.is_empty() {
        std::mem::swap(&mut own, &mut near);
    }
    if is_open && own.is_empty() {
        return Err(Error::NoTestNearby(around.into_iter().collect()));
    }
    let runnable = &Note { run: command(inquiry, &paths(&own))?, ..note.clone() };
    let mut search = Search {
        fix: note.fix.iter().map(|id| id.chars().take(12).collect()).collect(),
        test_files: [paths(&own), paths(&near)].concat(),
        ..Search::default()
    };
    let first = match Lab::open(inquiry, runnable, own, None) {
        // The fix's own files may need what this machine lacks, where others do not.
        Err(error) if !near.is_empty() => {
            Lab::open(inquiry, runnable, std::mem::take(&mut near), None).or(Err(error))?
        }
        lab => lab?,
    };
    let candidates = given.map(Ok).into_iter().chain(undos.into_iter().map(|undo| materialised(inquiry, undo)));
    let mut tried = try_each(&first, candidates)?;
    let is_worth_more = |tried: &Tried| tried.outcome() >= Outcome::Unnoticed && !tried.candidate.is_guess;
    let second = (!near.is_empty() && tried.iter().any(is_worth_more))
        .then(|| Lab::open(inquiry, runnable, near, Some(&first)).ok())
        .flatten();
    if let Some(lab) = &second {
        let mut order: Vec<&mut Tried> = tried.iter_mut().filter(|tried| is_worth_more(tried)).collect();
        order.sort_by_key(|tried| tried.outcome() != Outcome::Caught);
        let mut left = tries(lab) / 2;
        for (done, tried) in order.into_iter().enumerate() {
            if done >= left {
                break;
            }
            tried.findings[1] = Some(lab.examine(&tried.candidate)?);
            left =
                left.min(if tried.outcome() == Outcome::Caught { done + 1 + MAX_TRIES_AFTER_A_CATCH[1] } else { left });
        }
    }
    let closest = tried.iter().rev().max_by_key(|tried| (tried.outcome() != Outcome::Unnoticed, tried.outcome()));
    search.output = closest
        .and_then(|tried| tried.findings.iter().flatten().find(|found| found.outcome == tried.outcome()))
        .map(|found| found.output.clone())
        .unwrap_or_default();
    search.tries = tried
        .iter()
        .map(|it| Try { strategy: it.candidate.strategy, outcome: it.outcome(), edits: it.candidate.edits.clone() })
        .collect();
    let labs: Vec<&Lab<'_>> = std::iter::once(&first).chain(&second).collect();
    let mut evidence = keep::evidence(&labs, &tried)?;
    for tried in tried.iter().filter(|tried| tried.outcome() == Outcome::Caught) {
        files.extend(
            tried
                .candidate
                .edits
                .iter()
                .map(|(path, _)| path.clone())
                .filter(|path| repo.file(tree, path).is_ok_and(|entry| entry.is_some())),
        );
    }
    (evidence.files, evidence.run, evidence.search) = (files.into_iter().collect(), runnable.run.clone(), search);
    Ok(evidence)
}

fn tries(lab: &Lab<'_>) -> usize {
    usize::try_from(SECONDS_FOR_TRIES / lab.elapsed.as_secs().max(1)).unwrap_or(MAX_TRIES).clamp(LEAST_TRIES, MAX_TRIES)
}

fn try_each(lab: &Lab<'_>, candidates: impl Iterator<Item = Result<Candidate>>) -> Result<Vec<Tried>> {
    let (mut tried, mut left) = (Vec::<Tried>::new(), tries(lab));
    for candidate in candidates {
        let candidate = candidate?;
        let caught: Vec<&Tried> = tried.iter().filter(|tried| tried.outcome() == Outcome::Caught).collect();
        // Old code that takes later work with it is a last resort.
        if candidate.twin.is_some()
            && caught
                .iter()
                .any(|tried| tried.candidate.strategy == Strategy::Revert || candidate.strategy == Strategy::OldFiles)
        {
            continue;
        }
        let finding = lab.examine(&candidate)?;
        left -= 1;
        if finding.outcome == Outcome::Caught {
            // Each hang costs a time-out.
            left = left.min(MAX_TRIES_AFTER_A_CATCH[usize::from(finding.hangs)]);
            if candidate.strategy == Strategy::Revert && candidate.size <= SMALL_PATCH && finding.fatal.is_empty() {
                left = 0;
            }
        }
        tried.push(Tried { candidate, findings: [Some(finding), None] });
        if left == 0 {
            break;
        }
    }
    Ok(tried)
}

/// The note's own command, or one for these files and the tests that it pins.
fn command(inquiry: &Inquiry<'_>, files: &[RepoPath]) -> Result<String> {
    let (repo, note) = (inquiry.runner.repo, inquiry.note);
    if !note.run.is_empty() {
        return Ok(note.run.clone());
    }
    let mut pinned: Vec<RepoPath> = repo.files_matching(inquiry.tree, &note.tests)?.into_keys().collect();
    if files.is_empty() {
        return Ok(presets::command(repo, inquiry.tree, &pinned)?);
    }
    pinned.retain(|path| {
        let text = repo.file(inquiry.tree, path).ok().and_then(|entry| read(repo, entry).ok());
        !files.contains(path) && text.is_some_and(|text| crate::carve::TestFile::parse(path, &text).is_some())
    });
    let words: Vec<String> = pinned.iter().map(|path| tg_base::text::quote(&path.lossy())).collect();
    let also = if words.is_empty() { String::new() } else { format!("set -- \"$@\" {}; ", words.join(" ")) };
    Ok(also + &presets::for_arguments(repo, inquiry.tree, files)?)
}

/// An undo that changes a test, or what the note does not protect, proves nothing about the code.
fn require_inside(note: &Note, edits: &[Edit]) -> Result<()> {
    let is_code = |path: &RepoPath| match note.protects.is_empty() {
        true => {
            !is_policy_file(path)
                && !note.is_test(path)
                && !tg_syntax::is_test_file(path)
                && !tg_policy::harness::steers(path.name())
        }
        false => note.is_protected(path),
    };
    let outside: Vec<RepoPath> = edits.iter().map(|(path, _)| path.clone()).filter(|path| !is_code(path)).collect();
    if edits.is_empty() || !outside.is_empty() { Err(Error::PatchOutside(outside)) } else { Ok(()) }
}

fn edits_of(inquiry: &Inquiry<'_>, texts: Texts) -> Result<Vec<Edit>> {
    let repo = inquiry.runner.repo;
    let edit = |(path, text): (RepoPath, Vec<u8>)| {
        let (id, today) = (repo.write_blob(&text)?, repo.file(inquiry.tree, &path)?);
        Ok((path, today.map(|today| Entry { id, ..today })))
    };
    texts.into_iter().map(edit).collect()
}

fn materialised(inquiry: &Inquiry<'_>, Undo { strategy, texts, twin, is_guess }: Undo) -> Result<Candidate> {
    candidate(
        inquiry,
        strategy,
        edits_of(inquiry, texts)?,
        twin.map(|twin| edits_of(inquiry, twin)).transpose()?,
        is_guess,
    )
}

fn candidate(
    inquiry: &Inquiry<'_>,
    strategy: Strategy,
    edits: Vec<Edit>,
    twin: Option<Vec<Edit>>,
    is_guess: bool,
) -> Result<Candidate> {
    let (repo, mut versions) = (inquiry.runner.repo, Vec::new());
    for (path, undone) in &edits {
        versions.push(
            [repo.file(inquiry.tree, path)?, *undone].map(|entry| read(repo, entry).map(|text| Code::new(path, text))),
        );
    }
    let versions: Vec<[Code; 2]> =
        versions.into_iter().map(|[today, undone]| Ok([today?, undone?])).collect::<Result<_>>()?;
    let size = repo.patch(inquiry.tree, repo.edit_tree(inquiry.tree, &edits)?, &[])?.as_bytes().lines().count();
    Ok(Candidate { strategy, sabotage: edits_of(inquiry, sabotage::of(&versions))?, edits, twin, is_guess, size })
}
