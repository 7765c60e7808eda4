//! From a fix to the evidence for a note: undoes it, and tries that on the fix's own cases and on those near it.

use tg_gate::historian::{Evidence, Inquiry, Origin, Outcome, Search, Try};
use tg_gate::{Error, Result};
use tg_git::Oid;
use tg_policy::{Note, RepoPath};
use tg_run::presets;

use crate::candidates::Candidates;
use crate::carve::TestFile;
use crate::fix::{Step, read};
use crate::keep;
use crate::lab::Lab;
use crate::suite::{Source, Suite};
use crate::tries::{self, Tried};

/// Of several origins, the first that gives an undo; or else the last that gave any answer.
pub fn study(inquiry: &Inquiry<'_>) -> Result<Evidence> {
    let (repo, note) = (inquiry.runner.repo, inquiry.note);
    let commits: Vec<Oid> =
        note.fix.iter().filter_map(|commit| repo.find_commit(commit).transpose()).collect::<Result<_, _>>()?;
    let steps = Step::of_commits(repo, &commits)?;
    let mut origins = inquiry.origins.iter();
    let mut answer = from_origin(inquiry, &steps, origins.next());
    for origin in origins {
        if answer.as_ref().is_ok_and(|evidence| !evidence.undo.is_empty()) {
            break;
        }
        answer = from_origin(inquiry, &steps, Some(origin)).or(answer);
    }
    answer
}

fn from_origin(inquiry: &Inquiry<'_>, steps: &[Step], origin: Option<&Origin>) -> Result<Evidence> {
    let (repo, note, tree) = (inquiry.runner.repo, inquiry.note, inquiry.tree);
    let candidates = Candidates::of(inquiry, steps, origin)?;
    let (suite, is_open) = (Suite { inquiry, steps }, note.cases.is_empty() && note.tests.is_empty());
    let paths = |sources: &[Source]| sources.iter().map(|source| source.path.clone()).collect::<Vec<_>>();
    let mut own = if is_open { suite.own()? } else { suite.named()? };
    let mut near =
        if is_open { suite.near(&candidates.homes, &candidates.functions, &paths(&own))? } else { Vec::new() };
    if own.is_empty() {
        std::mem::swap(&mut own, &mut near);
    }
    if is_open && own.is_empty() {
        return Err(Error::NoTestNearby(candidates.homes.into_iter().collect()));
    }
    let runnable = &Note { run: command(inquiry, &paths(&own))?, ..note.clone() };
    let first = match Lab::open(inquiry, runnable, own, None) {
        // The fix's own files may need what this machine lacks, where others do not.
        Err(error) if !near.is_empty() => {
            Lab::open(inquiry, runnable, std::mem::take(&mut near), None).or(Err(error))?
        }
        lab => lab?,
    };
    let mut files = candidates.files.clone();
    let mut tried = tries::first(&first, candidates.each(inquiry))?;
    let is_due = !near.is_empty() && tried.iter().any(|tried| tried.is_worth_more(&first));
    let second = is_due.then(|| Lab::open(inquiry, runnable, near, Some(&first)).ok()).flatten();
    second.as_ref().map_or(Ok(()), |lab| tries::second(&first, lab, &mut tried))?;
    for tried in tried.iter().filter(|tried| tried.outcome() == Outcome::Caught) {
        for (path, _) in &tried.candidate.edits {
            files.extend(repo.file(tree, path)?.map(|_| path.clone()));
        }
    }
    let labs: Vec<&Lab<'_>> = std::iter::once(&first).chain(&second).collect();
    let (files, run, search) = (files.into_iter().collect(), runnable.run.clone(), search(&labs, &tried));
    Ok(Evidence { files, run, search, ..keep::evidence(&labs, &tried)? })
}

fn search(labs: &[&Lab<'_>], tried: &[Tried]) -> Search {
    let closest = tried.iter().rev().max_by_key(|tried| tried.outcome());
    let finding =
        closest.and_then(|tried| tried.findings.iter().flatten().find(|found| found.outcome == tried.outcome()));
    let summary = |tried: &Tried| Try {
        strategy: tried.candidate.strategy,
        outcome: tried.outcome(),
        edits: tried.candidate.edits.clone(),
    };
    Search {
        test_files: labs.iter().flat_map(|lab| lab.pick.keys().map(|file| lab.sources[*file].path.clone())).collect(),
        tries: tried.iter().map(summary).collect(),
        output: finding.map(|found| found.output.clone()).unwrap_or_default(),
    }
}

/// The note's own command, or one for these files and the tests that it pins.
fn command(inquiry: &Inquiry<'_>, files: &[RepoPath]) -> Result<String> {
    let (repo, note) = (inquiry.runner.repo, inquiry.note);
    if !note.run.is_empty() {
        return Ok(note.run.clone());
    }
    let pinned = repo.files_matching(inquiry.tree, &note.tests)?;
    if files.is_empty() {
        return Ok(presets::command(repo, inquiry.tree, &pinned.into_keys().collect::<Vec<_>>())?);
    }
    let mut also = Vec::new();
    for (path, entry) in pinned.iter().filter(|(path, _)| !files.contains(path)) {
        also.extend(TestFile::parse(path, &read(repo, Some(*entry))?).map(|_| tg_base::text::quote(&path.lossy())));
    }
    let also = if also.is_empty() { String::new() } else { format!("set -- \"$@\" {}; ", also.join(" ")) };
    Ok(also + &presets::for_arguments(repo, inquiry.tree, files)?)
}
