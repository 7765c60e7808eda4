//! A tree with a note's kept copies laid into it, and the note as it runs there.

use std::collections::BTreeSet;

use tg_git::{Edit, Entry, Files, Mode, Oid, Repo};
use tg_lang::kept;
use tg_policy::{Globs, Note, Pins, RepoPath, is_expected_output};

use crate::error::Result;
use crate::execute::carving;
use crate::execute::renames::{self, Moves};
use crate::inspect::outputs::moved_with;
use crate::inspect::pinned_file::kept_copies;
use crate::inspect::pinned_file::pinned_bytes;
use crate::inspect::rules::test_files;

/// A note without cases has nothing to lay, and its overlay is the tree itself.
#[derive(Clone, Debug)]
pub struct TestOverlay {
    /// The copies and the live files are among its tests, and its command gets their paths.
    pub note: Note,
    pub tree: Oid,
    /// The test files that run as the tree has them.
    pub live: Vec<RepoPath>,
    /// Of test files, and of their expected outputs.
    copies: Files,
    /// Pinned data and scripts whose line endings were converted, with the bytes that were pinned.
    unconverted: Vec<Edit>,
    /// The helpers of the copies as they were pinned, where the copies do not load with today's.
    helpers: Vec<Edit>,
    /// The renames that the tests and those helpers are rewritten for.
    moves: Moves,
}

impl TestOverlay {
    pub fn new(repo: &Repo, note: &Note, tree: Oid, copies: Files, live: Vec<RepoPath>) -> Result<Self> {
        let paths: BTreeSet<RepoPath> =
            copies.keys().filter(|path| !is_expected_output(path)).chain(&live).cloned().collect();
        let overlay = Self {
            note: running(note, &paths)?,
            tree,
            live,
            copies,
            unconverted: Vec::new(),
            helpers: Vec::new(),
            moves: Moves::new(),
        };
        Ok(Self { tree: overlay.lay(repo, tree)?, ..overlay })
    }

    pub fn kept(repo: &Repo, id: &str, (note, pins): (&Note, &Pins), tree: Oid) -> Result<Self> {
        let overlay = Self::new(repo, note, tree, kept_copies(repo, id, (note, pins), tree)?, Vec::new())?;
        let overlay = Self { unconverted: unconverted(repo, pins, tree)?, ..overlay };
        if note.followed.moves.is_empty() && overlay.unconverted.is_empty() {
            Ok(overlay)
        } else {
            overlay.with(repo, Vec::new(), note.followed.moves.clone())
        }
    }

    /// Whether it is only the kept copies that are laid, rewritten for no renames but those of the note's own files.
    pub(crate) fn is_as_kept(&self, note: &Note) -> bool {
        self.live.is_empty() && self.helpers.is_empty() && self.moves == note.followed.moves
    }

    /// Another tree, with the same laid into it.
    pub fn lay(&self, repo: &Repo, tree: Oid) -> Result<Oid> {
        let mut edits = [&self.unconverted[..], &self.helpers].concat();
        if !self.moves.is_empty() {
            let pinned =
                test_files(repo, tree, &self.note)?.into_iter().filter(|(path, _)| !self.copies.contains_key(path));
            edits.extend(pinned.map(|(path, entry)| (path, Some(entry))));
        }
        for (path, copy) in &self.copies {
            let mut laid = *copy;
            if !kept::is_laid_over(path) {
                let live = repo.file(tree, path)?.map(|entry| repo.blob(entry.id)).transpose()?;
                laid.id = repo.write_blob(&kept::laid(path, &repo.blob(copy.id)?, live.as_deref()))?;
            }
            edits.push((path.clone(), Some(laid)));
            edits.extend(carving::newer_helpers(repo, tree, path, laid)?);
        }
        Ok(repo.edit_tree(tree, &renames::rewritten(repo, tree, &self.moves, edits)?)?)
    }

    /// Earlier versions of helpers, rewritten so that they load on this overlay.
    pub(crate) fn rewritten(&self, repo: &Repo, helpers: Vec<Edit>) -> Result<Vec<Edit>> {
        renames::rewritten(repo, self.tree, &self.moves, helpers)
    }

    /// This overlay with these helpers, and with its tests rewritten for more renames.
    pub(crate) fn with(&self, repo: &Repo, helpers: Vec<Edit>, mut moves: Moves) -> Result<Self> {
        moves.extend(self.moves.clone());
        let overlay = Self { helpers, moves, ..self.clone() };
        Ok(Self { tree: overlay.lay(repo, self.tree)?, ..overlay })
    }

    /// This overlay, laid into `tree` with its tests as they were written.
    pub(crate) fn not_rewritten(&self, repo: &Repo, tree: Oid) -> Result<Self> {
        let overlay = Self { moves: Moves::new(), ..self.clone() };
        Ok(Self { tree: overlay.lay(repo, tree)?, ..overlay })
    }

    /// The overlay on which each live file of `tree` that holds all of a copy stands in for it. `None` if none does.
    pub(crate) fn of_live_files(&self, repo: &Repo, note: &Note, tree: Oid) -> Result<Option<Self>> {
        let (outputs, tests): (Files, Files) =
            self.copies.clone().into_iter().partition(|(path, _)| is_expected_output(path));
        let (mut copies, mut live) = (outputs.clone(), Vec::new());
        for (path, copy) in &tests {
            match live_twin(repo, note, tree, path, *copy)? {
                Some(twin) => {
                    copies.extend(
                        outputs.iter().filter_map(|(output, copy)| Some((moved_with(output, path, &twin)?, *copy))),
                    );
                    live.push(twin);
                }
                None => drop(copies.insert(path.clone(), *copy)),
            }
        }
        (!live.is_empty()).then(|| Self::new(repo, note, tree, copies, live)).transpose()
    }
}

fn running(note: &Note, files: &BTreeSet<RepoPath>) -> Result<Note> {
    if files.is_empty() {
        return Ok(note.clone());
    }
    let tests = Globs::new(note.tests.texts().map(str::to_owned).chain(files.iter().map(RepoPath::as_glob)))?;
    Ok(Note { tests, run: tg_run::presets::with_arguments(&note.run, files), ..note.clone() })
}

/// A line ending can be the very input that a test is about. The languages that are parsed read both kinds alike.
fn unconverted(repo: &Repo, pins: &Pins, tree: Oid) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    for (path, pin) in pins.tests.iter().filter(|(path, _)| tg_lang::Language::of(path).is_none()) {
        let Some(entry) = repo.file(tree, path)?.filter(|entry| entry.mode != Mode::Submodule) else { continue };
        if let Some(bytes) = pinned_bytes(repo, path, entry, pin)?.filter(|bytes| !repo.is_blob_of(entry.id, bytes)) {
            edits.push((path.clone(), Some(Entry { id: repo.write_blob(&bytes)?, ..entry })));
        }
    }
    Ok(edits)
}

fn live_twin(repo: &Repo, note: &Note, tree: Oid, path: &RepoPath, copy: Entry) -> Result<Option<RepoPath>> {
    let (text, moved) = (repo.blob(copy.id)?, moved_words(note));
    let stands_in = |twin: &RepoPath| -> Result<bool> {
        let live = repo.file(tree, twin)?.map(|entry| repo.blob(entry.id)).transpose()?;
        Ok(live.is_some_and(|live| kept::stands_in(path, &text, &live, &moved)))
    };
    if stands_in(path)? {
        return Ok(Some(path.clone()));
    }
    let names = note.cases.iter().filter(|name| note.followed.place(&name.file) == path);
    let words: Vec<&str> = names.filter_map(|name| longest_word(&name.case)).collect();
    for twin in repo.files_with(tree, &words)?.into_iter().filter(|twin| twin.extension() == path.extension()) {
        if stands_in(&twin)? {
            return Ok(Some(twin));
        }
    }
    Ok(None)
}

/// What a file that holds a case of this name must contain, however it is laid out.
pub fn longest_word(case: &str) -> Option<&str> {
    case.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).max_by_key(|word| word.len())
}

/// The names of modules and packages that differ between a moved file's two paths.
fn moved_words(note: &Note) -> Vec<String> {
    let words = |path: &RepoPath| -> BTreeSet<String> {
        path.lossy().split('/').filter_map(|name| name.split('.').next()).map(str::to_owned).collect()
    };
    note.followed.moves.iter().flat_map(|(old, new)| &words(old) ^ &words(new)).collect()
}
