//! Turns a fix and its test into a pinned note.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::Path;

use tg_git::{Edit, Oid, Repo};
use tg_policy::{CaseName, FunctionName, Globs, Note, RepoPath, Subject, is_policy_file, validate_id};
use tg_run::presets;

use crate::draft::{Draft, Renewal};
use crate::globs::{folders_of, globs};
use crate::pinning::Pinned;
use crate::pitfalls;
use tg_gate::execute::proof::Proved;
use tg_gate::{Error, Result};
use tg_history::{Evidence, Origin, Words};

/// Where a case hangs with the fix undone, a commit that undoes it is refused after this many seconds at the least.
const LEAST_TIMEOUT: u32 = 20;

/// The paths and globs are as typed: relative to the current folder. What is left out is found from the fix.
#[derive(Debug, Default)]
pub struct NewNote {
    pub id: String,
    pub files: Vec<OsString>,
    /// Globs, and cases as `FILE::CASE`.
    pub tests: Vec<OsString>,
    pub watch: Vec<OsString>,
    pub invariant: Option<String>,
    pub reason: Option<String>,
    pub run: Option<String>,
    pub fix: Vec<String>,
    /// A patch that undoes the fix in the work tree.
    pub broken_patch: Option<Vec<u8>>,
    pub broken_at: Option<String>,
    pub timeout: Option<u32>,
    pub cwe: Option<String>,
    pub tripwire: bool,
    /// Each as `FILE::FUNCTION`. An empty list leaves all judging to the cases.
    pub guards: Option<Vec<String>>,
    /// The same, or a decorator.
    pub sinks: Vec<String>,
}

pub fn protect(repo: &Repo, request: &NewNote) -> Result<(Note, Pinned)> {
    let id = request.id.as_str();
    validate_id(id).map_err(Error::BadId)?;
    let subject = Subject::Invariant(id.to_owned());
    let fix = commits(repo, &request.fix)?;
    let words = if fix.is_empty() { Words::default() } else { tg_history::words_of(repo, &fix, None)? };
    let mut note = typed_note(repo, request, &fix, &words)?;
    let mut draft = Draft::open(repo)?;
    if draft.is_committed(&subject) {
        return Err(Error::AlreadyPinned(id.to_owned()));
    }
    if let Some(other) = draft.rules.ids().into_iter().find(|other| *other != id && other.eq_ignore_ascii_case(id)) {
        return Err(Error::IdTwin { id: id.to_owned(), other: other.to_owned() });
    }
    draft.require_functions(&note)?;
    draft.require_files(id, "--files", &note.protects)?;
    draft.require_files(id, "--tests", &note.tests)?;
    draft.require_files(id, "--tests", &Globs::new(note.case_files().into_iter().map(RepoPath::as_glob))?)?;
    // An earlier try under this id may have stored other files.
    draft.rules.lock.invariants.remove(id);
    let proved = if note.tripwire {
        let undo = given_undo(&draft, request)?.unwrap_or_default();
        note = with_our_words(&draft, request, &note, &words, None, &undo)?;
        let proved = draft.pin_tripwire(id, &note, &undo)?;
        note = draft.rules.note(id).cloned().unwrap_or(note);
        Some(proved)
    } else if fix.is_empty() && request.broken_patch.is_none() && note.cases.is_empty() {
        if note.run.is_empty() {
            note.run = presets::command(repo, draft.tree, &matching(&draft, &note.tests)?)?;
        }
        write_down(&mut draft, id, &mut note)?;
        draft.pin(&subject, Renewal { broken_at: request.broken_at.as_deref(), keeps_cases: false })?
    } else {
        Some(from_history(&mut draft, request, &mut note, &words)?)
    };
    let pitfalls = pitfalls::of(&draft, &subject)?;
    Ok((note, Pinned { proofs: Vec::from_iter(proved), written: draft.save()?, pitfalls, unapproved: Vec::new() }))
}

fn from_history(draft: &mut Draft<'_>, request: &NewNote, note: &mut Note, words: &Words) -> Result<Proved> {
    let id = request.id.as_str();
    let must_prove = !note.fix.is_empty() || request.broken_patch.is_some() || request.broken_at.is_some();
    let origins = Vec::from_iter(match given_undo(draft, request)? {
        None if note.fix.is_empty() => draft.broken(id, note, request.broken_at.as_deref())?,
        given => Some(given.map_or(Origin::Fix, Origin::Edits)),
    });
    let evidence = draft.study(id, note, origins)?;
    if evidence.undo.is_empty() && must_prove {
        return Err(draft.no_proof(id, evidence));
    }
    *note = with_our_words(draft, request, note, words, Some(&evidence), &evidence.undo)?;
    from_evidence(draft, id, note, evidence)
}

/// What a person has typed stays.
fn with_our_words(
    draft: &Draft<'_>,
    request: &NewNote,
    note: &Note,
    words: &Words,
    evidence: Option<&Evidence>,
    undo: &[Edit],
) -> Result<Note> {
    if request.invariant.is_some() && request.reason.is_some() {
        return Ok(note.clone());
    }
    let ours = draft.worded(note, words, evidence, undo)?;
    let invariant = request.invariant.clone().unwrap_or(ours.invariant);
    Ok(Note { invariant, reason: request.reason.clone().unwrap_or(ours.reason), ..ours })
}

fn given_undo(draft: &Draft<'_>, request: &NewNote) -> Result<Option<Vec<Edit>>> {
    let Some(patch) = &request.broken_patch else { return Ok(None) };
    let changes = draft.repo.diff(draft.tree, draft.repo.patched(draft.tree, patch)?)?;
    Ok(Some(changes.into_iter().map(|change| (change.path, change.new)).collect()))
}

/// Completes the note, writes it down, and proves and pins it.
pub(crate) fn from_evidence(draft: &mut Draft<'_>, id: &str, note: &mut Note, evidence: Evidence) -> Result<Proved> {
    if note.protects.is_empty() {
        note.protects = Globs::new(evidence.files.iter().map(RepoPath::as_glob))?;
    }
    (note.cases, note.undefended, note.run) =
        (evidence.cases.clone(), evidence.undefended_lines(), evidence.run.clone());
    if let Some(seconds) = evidence.hangs_after.filter(|_| note.timeout.is_none()) {
        note.timeout = NonZeroU32::new(seconds.saturating_mul(3).max(LEAST_TIMEOUT));
    }
    write_down(draft, id, note)?;
    draft.require_matches(id, note)?;
    draft.keep(id, note, evidence)
}

fn write_down(draft: &mut Draft<'_>, id: &str, note: &mut Note) -> Result<()> {
    if note.watch.is_empty() {
        note.watch = folders_of(&matching(draft, &note.protects)?)?;
    }
    draft.set_note(id, note)
}

fn matching(draft: &Draft<'_>, globs: &Globs) -> Result<Vec<RepoPath>> {
    Ok(draft.repo.files_matching(draft.tree, globs)?.into_keys().filter(|path| !is_policy_file(path)).collect())
}

fn commits(repo: &Repo, typed: &[String]) -> Result<Vec<Oid>> {
    let mut commits = Vec::new();
    for rev in typed {
        let commit = repo.named_commit(rev)?;
        if repo.is_shallow() && repo.first_parent(commit)?.is_none() {
            return Err(Error::ShallowParent(rev.clone()));
        }
        commits.extend((!commits.contains(&commit)).then_some(commit));
    }
    Ok(commits)
}

/// The note as far as the request and the fix's words give it.
fn typed_note(repo: &Repo, request: &NewNote, fix: &[Oid], words: &Words) -> Result<Note> {
    let (mut cases, mut whole) = (BTreeSet::new(), Vec::new());
    for typed in &request.tests {
        match typed.to_str().and_then(|text| text.split_once("::")).filter(|_| !Path::new(typed).exists()) {
            Some((file, case)) => {
                let name = format!("{}::{case}", repo.argument_path(file.as_ref())?.lossy());
                cases.insert(CaseName::try_from(name).map_err(Error::BadCase)?);
            }
            None => whole.push(typed.clone()),
        }
    }
    let text = |flag, typed: &Option<String>, found: String| match typed.clone().unwrap_or(found) {
        text if text.trim().is_empty() && (typed.is_some() || (flag != "--run" && fix.is_empty())) => {
            Err(Error::EmptyText(flag))
        }
        text => Ok(text),
    };
    let from_here = |typed: &String| -> Result<String> {
        let Some((file, name)) = typed.split_once("::") else { return Ok(typed.clone()) };
        Ok(format!("{}::{name}", repo.argument_path(file.as_ref())?.lossy()))
    };
    let guard = |typed: &String| FunctionName::try_from(from_here(typed)?).map_err(Error::BadCase);
    let guards = request.guards.as_ref().map(|all| all.iter().map(guard).collect::<Result<Vec<_>>>()).transpose()?;
    let named = || guards.iter().flatten();
    let has_only_guards = named().next().is_some() && fix.is_empty() && request.broken_patch.is_none();
    let own_files =
        Globs::new(named().filter(|_| has_only_guards).map(|guard| guard.file.as_glob()).collect::<BTreeSet<_>>())?;
    Ok(Note {
        sinks: request
            .sinks
            .iter()
            .map(|typed| from_here(typed)?.try_into().map_err(Error::BadCase))
            .collect::<Result<_>>()?,
        // These two serve the search for an undo, after which there are better ones.
        invariant: text("--invariant", &request.invariant, words.all.clone())?,
        reason: text("--reason", &request.reason, words.all.clone())?,
        advisory: words.advisory.clone(),
        fix: fix.iter().map(Oid::to_string).collect(),
        protects: if request.files.is_empty() { own_files } else { globs(repo, &request.files)? },
        watch: globs(repo, &request.watch)?,
        tests: globs(repo, &whole)?,
        cases,
        tripwire: request.tripwire || (has_only_guards && request.tests.is_empty()),
        guards,
        run: text("--run", &request.run, String::new())?,
        timeout: request.timeout.and_then(NonZeroU32::new),
        cwe: request.cwe.as_deref().map(tg_policy::cwe_id).transpose()?.or(words.cwe.clone()),
        ..Note::default()
    })
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::in_a_repository;

    use super::*;
    use crate::samples::{fix, protected, repo};

    #[test]
    fn an_id_is_free_until_it_is_committed_and_has_no_twin() {
        in_a_repository(|| {
            protected(&["a"]);
            let request = fix("b");
            let proofs = |id: &str| {
                let (files, tests, run) = (request.files.clone(), request.tests.clone(), request.run.clone());
                let (invariant, reason) = (Some("i".into()), Some("r".into()));
                let request = NewNote { id: id.into(), files, tests, run, invariant, reason, ..NewNote::default() };
                protect(&repo(), &request).map(|(_, pinned)| pinned.proofs.len())
            };
            assert!(matches!([proofs("b"), proofs("b")], [Ok(1), Ok(1)]));
            assert!(matches!([proofs("a"), proofs("A")], [Err(Error::AlreadyPinned(_)), Err(Error::IdTwin { .. })]));
        });
    }
}
