//! What will make a new note refuse changes that have nothing to do with it.

use tg_policy::{Pins, RepoPath, Subject};

use crate::draft::Draft;
use tg_gate::Result;
use tg_gate::inspect::rules::test_files;

/// Folders that usually hold the tests of many things.
const SHARED_FOLDERS: &[&str] = &["", "test", "tests", "__tests__", "spec", "src", "security_tests"];

#[derive(Clone, Debug)]
pub enum Pitfall {
    /// This glob of `tests` takes in a folder that others add to.
    SharedFolder(String),
    /// A new test file is a twin among the pinned tests of another invariant.
    TwinOf { path: RepoPath, other: String },
    /// Python rewrites these pinned files.
    Bytecode(Vec<RepoPath>),
}

pub fn of(draft: &Draft<'_>, subject: &Subject) -> Result<Vec<Pitfall>> {
    let Some((id, note)) = subject.id().zip(draft.rules.note_of(subject)) else { return Ok(Vec::new()) };
    let files = test_files(draft.repo, draft.tree, note)?;
    let mut pitfalls = Vec::new();
    for glob in note.tests.patterns().iter().filter(|glob| !files.contains_key(&glob.text().into())) {
        let theirs = |(other, pins): (&String, &Pins)| other != id && pins.tests.keys().any(|path| glob.matches(path));
        if SHARED_FOLDERS.iter().any(|name| glob.root().name() == name.as_bytes())
            || draft.rules.lock.invariants.iter().any(theirs)
        {
            pitfalls.push(Pitfall::SharedFolder(glob.text().to_owned()));
        }
    }
    for (other, theirs) in draft.rules.manifest.notes.iter().filter(|(other, _)| *other != id) {
        let pinned = |path: &&RepoPath| {
            draft.rules.lock.invariants.get(other).is_some_and(|pins| pins.tests.contains_key(*path))
        };
        if let Some(path) = files.keys().filter(|path| !pinned(path)).find(|path| theirs.is_test(path)) {
            pitfalls.push(Pitfall::TwinOf { path: path.clone(), other: other.clone() });
        }
    }
    let compiled: Vec<RepoPath> = files.into_keys().filter(|path| path.extension() == Some("pyc")).collect();
    if !compiled.is_empty() {
        pitfalls.push(Pitfall::Bytecode(compiled));
    }
    Ok(pitfalls)
}
