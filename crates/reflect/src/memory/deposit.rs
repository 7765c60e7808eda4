//! Puts a repair in the memory. The only ways in take the proof that it was verified.

use tg_base::Context;
use tg_base::text::clip;
use tg_gate::{Proved, Rules};
use tg_git::{Oid, Repo, parse_oid};
use tg_policy::{MEMORY_DIR, Proof, RepoPath, sha256};
use tg_review::{Repair, masked};

use super::entry::MemoryEntry;
use crate::check::check_trees;
use crate::error::Result;

const PATCH_CHARS: usize = 12_000;
const TEXT_CHARS: usize = 2000;

/// What is known of a repair besides its code.
pub struct Lesson<'a> {
    pub invariant: &'a str,
    pub flaw: &'a str,
    pub cwe: Option<&'a str>,
}

/// Deposits a repair that passed the gate. Returns the entry's path.
pub fn remember_repair(repo: &Repo, repair: &Repair) -> Result<Option<RepoPath>, String> {
    let Some(note) = repair.note.as_ref().filter(|_| repair.accepted) else { return Ok(None) };
    let files: Vec<RepoPath> = note.files.iter().map(|file| file.as_str().into()).collect();
    let lesson = Lesson { invariant: &note.invariant, flaw: &note.reason, cwe: note.cwe.as_deref() };
    let deposit = || {
        let trees = [parse_oid(repair.tree.as_bytes())?, parse_oid(repair.patched.as_bytes())?];
        write(repo, trees, &files, &lesson, "repair gate")
    };
    deposit().map_err(|error| error.to_string())
}

/// Deposits the fixes behind newly pinned notes, if all three arms held.
pub fn remember_proofs(repo: &Repo, proofs: &[Proved]) -> Result<Vec<RepoPath>> {
    let mut written = Vec::new();
    for proved in proofs.iter().filter(|proved| !proved.canary.is_empty()) {
        if let Some(note) = Rules::of_work_tree(repo)?.note(&proved.id) {
            written.extend(from_proof(
                repo,
                proved,
                &Lesson { invariant: &note.invariant, flaw: &note.reason, cwe: note.cwe.as_deref() },
            )?);
        }
    }
    Ok(written)
}

/// Deposits the difference between the broken files of a proof and the work tree.
pub fn from_proof(repo: &Repo, proved: &Proved, lesson: &Lesson<'_>) -> Result<Option<RepoPath>> {
    if !matches!(proved.proof, Proof::Proven | Proof::Weak) {
        return Ok(None);
    }
    let fixed = repo.work_tree()?;
    let files: Vec<RepoPath> = proved.canary.iter().map(|(path, _)| path.clone()).collect();
    write(repo, [repo.edit_tree(fixed, &proved.canary)?, fixed], &files, lesson, "three-arm proof")
}

fn write(
    repo: &Repo,
    [broken, fixed]: [Oid; 2],
    files: &[RepoPath],
    lesson: &Lesson<'_>,
    verified_by: &str,
) -> Result<Option<RepoPath>> {
    let changed: Vec<RepoPath> =
        repo.diff(broken, fixed)?.into_iter().map(|change| change.path).filter(|path| files.contains(path)).collect();
    if changed.is_empty() {
        return Ok(None);
    }
    let patch = repo.patch(broken, fixed, &changed)?;
    // Named by the patch, so that the gate and a later `protect` of one repair share a file.
    let path = RepoPath::from(format!("{MEMORY_DIR}/{}.toml", &sha256(&patch)[..16]).as_str());
    if !repo.ignored(std::slice::from_ref(&path))?.is_empty() {
        return Ok(None);
    }
    let kept = |text: &str, limit| clip(&masked(text), limit).into_owned();
    let mut entry = MemoryEntry::new(
        kept(lesson.invariant, TEXT_CHARS),
        kept(lesson.flaw, TEXT_CHARS),
        verified_by,
        kept(&patch, PATCH_CHARS) + "\n",
    );
    entry.files = changed.iter().map(ToString::to_string).collect();
    // If no one named the weakness, what the self-check says of undoing the fix does.
    let earlier = MemoryEntry::read(&path.under(&repo.root)).ok();
    let guessed = || Some(check_trees(repo, fixed, broken, &changed).ok()?.findings.first()?.cwe.clone());
    entry.cwe = lesson.cwe.map(str::to_owned).or_else(|| earlier.as_ref()?.cwe.clone()).or_else(guessed);
    // A command that is run twice leaves the same file.
    if let Some(earlier) = earlier {
        entry.time = earlier.time;
    }
    repo.write_text(&path, &toml::to_string_pretty(&entry).cannot("write the memory entry")?)?;
    Ok(Some(path))
}
