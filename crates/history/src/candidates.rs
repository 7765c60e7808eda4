//! The undos to try for one origin, as edits to today's tree.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::inquiry::{Inquiry, Origin};
use bstr::ByteSlice;
use tg_gate::inspect::trees;
use tg_gate::search::Strategy;
use tg_gate::{Error, Line, Result};
use tg_git::{Edit, Entry};
use tg_lang::{Value, is_test_file, split_name};
use tg_policy::{Note, RepoPath, harness, is_policy_file};

use crate::code::{Code, terms, words};
use crate::fix::{Change, Fix, Step, read};
use crate::suite::focus::{Clues, clues_in};
use crate::undo::{self, Basis, Extent, Texts, Undo, sabotage};

pub struct Candidate {
    pub strategy: Strategy,
    pub basis: Basis,
    pub edits: Vec<Edit>,
    /// See [`Undo::twin`].
    pub twin: Option<Vec<Edit>>,
    /// Makes the functions that it changes fail at once.
    pub sabotage: Vec<Edit>,
    /// The own names of the innermost of those functions.
    pub functions: BTreeSet<String>,
    /// The errors that its files raise on purpose.
    pub refusals: BTreeSet<Vec<u8>>,
    /// What the errors say that its files raise on purpose, or how that starts.
    pub messages: BTreeSet<String>,
    /// The words that it uses more or less often than today's code does.
    pub words: BTreeSet<Vec<u8>>,
    /// The lines of its patch.
    pub size: usize,
    pub extent: Extent,
    /// It can be seen to let nothing more through, so it need not be run.
    pub is_stricter: bool,
    /// It switches off a guard that may have replaced an older one, and so may let through more than the flaw did.
    pub may_go_too_far: bool,
}

pub struct Candidates {
    /// The files to protect, whichever undo counts.
    pub files: BTreeSet<RepoPath>,
    /// Those, and all others that may hold a part of the fix.
    pub homes: BTreeSet<RepoPath>,
    /// The own names of the functions that the fix is about.
    pub functions: BTreeSet<String>,
    pub fix: Fix,
    given: Option<Vec<Edit>>,
    undos: Vec<Undo>,
}

impl Candidates {
    pub fn of(inquiry: &Inquiry<'_>, steps: &[Step], origin: Option<&Origin>) -> Result<Self> {
        let (repo, note, tree) = (inquiry.runner.repo, inquiry.note, inquiry.tree);
        let mut fix = match origin {
            Some(Origin::Broken(before)) => Fix::read(repo, &[Step::between(*before, tree)], tree, note)?,
            _ => Fix::read(repo, steps, tree, note)?,
        };
        let (mut given, mut undos) = (None, Vec::new());
        if let Some(Origin::Edits(edits)) = origin {
            require_inside(note, edits)?;
            for (path, undone) in edits {
                let today = repo.file(tree, path)?;
                let change = Change::new(Code::new(path, read(repo, *undone)?), Code::new(path, read(repo, today)?));
                fix.changes.push(Change { home: today.map(|_| path.clone()), ..change });
            }
            given = Some(edits.clone());
        } else {
            undos = undo::all(&fix, &inquiry.words());
        }
        let homes: BTreeSet<RepoPath> = fix.changes.iter().flat_map(Change::homes).cloned().collect();
        if matches!(origin, Some(Origin::Fix)) && homes.is_empty() {
            let gone: Vec<RepoPath> = fix.changes.iter().map(|change| change.after.path.clone()).collect();
            return Err(if gone.is_empty() {
                Error::FixWithoutCode(note.fix.join(", "))
            } else {
                Error::FixGone(gone)
            });
        }
        // Data and settings count only where an undo changes them.
        let files = fix.changes.iter().filter_map(|change| change.home.clone()).filter(harness::is_code).collect();
        let functions =
            fix.changes.iter().flat_map(Change::functions).map(|it| split_name(&it.name).1.to_owned()).collect();
        Ok(Self { files, homes, functions, fix, given, undos })
    }

    /// Whether any line or function of the fix can be found today.
    pub fn has_traces(&self) -> bool {
        let stands = |name: &&str| {
            self.fix.today.values().flat_map(|code| &code.functions).any(|it| split_name(&it.name).1 == *name)
        };
        self.undos.iter().any(|undo| undo.basis != Basis::Guess && undo.strategy != Strategy::OldFiles)
            || self.fix.new_features().iter().any(stands)
    }

    /// What a case that is about the fix may have in common with it.
    pub fn clues(&self, inquiry: &Inquiry<'_>) -> Clues {
        let mut clues = terms(inquiry.words().as_bytes());
        clues.extend(self.functions.iter().flat_map(|name| clues_in(name.as_bytes())));
        for change in &self.fix.changes {
            clues.extend(change.added().into_iter().flat_map(|range| clues_in(&change.after.bytes[range])));
        }
        clues
    }

    /// Each guard of the fix, switched off alone.
    pub fn each_guard(&self, inquiry: &Inquiry<'_>) -> Result<Vec<(Line, Candidate)>> {
        let alone = |(line, undo): (Line, Undo)| {
            let made = candidate(inquiry, undo.strategy, undo.basis, edits_of(inquiry, undo.texts)?, None)?;
            Ok((line, Candidate { extent: Extent::Piece, ..made }))
        };
        undo::each_guard(&self.fix).into_iter().map(alone).collect()
    }

    /// Each is stored only when its turn comes.
    pub fn each(&self, inquiry: &Inquiry<'_>) -> impl Iterator<Item = Result<Candidate>> {
        let given = self.given.clone().map(|edits| candidate(inquiry, Strategy::Given, Basis::Fix, edits, None));
        let replaces_a_guard = LazyCell::new(|| undo::replaces_a_guard(&self.fix));
        given.into_iter().chain(self.undos.iter().map(move |undo| {
            let twin = undo.twin.clone().map(|twin| edits_of(inquiry, twin)).transpose()?;
            let made = candidate(inquiry, undo.strategy, undo.basis, edits_of(inquiry, undo.texts.clone())?, twin)?;
            let may_go_too_far = undo.strategy == Strategy::Guards && *replaces_a_guard;
            Ok(Candidate { extent: undo.extent, may_go_too_far, ..made })
        }))
    }
}

/// An undo that changes a test, or what the note does not protect, proves nothing about the code.
fn require_inside(note: &Note, edits: &[Edit]) -> Result<()> {
    let may_be_code = |path: &RepoPath| {
        !(is_policy_file(path) || note.is_test(path) || is_test_file(path) || harness::steers(path.name()))
    };
    let is_code = |path: &RepoPath| if note.protects.is_empty() { may_be_code(path) } else { note.is_protected(path) };
    let outside: Vec<RepoPath> = edits.iter().map(|(path, _)| path.clone()).filter(|path| !is_code(path)).collect();
    if edits.is_empty() || !outside.is_empty() { Err(Error::PatchOutside(outside)) } else { Ok(()) }
}

fn raised_in(code: &Code) -> impl Iterator<Item = Vec<u8>> {
    let raising = code.bytes.lines().filter(|line| words(line).any(|word| word == b"raise" || word == b"throw"));
    let names = raising.filter_map(|line| words(line.split_str("(").next()?).last());
    // Libraries of assertions throw the plainest errors too.
    names.filter(|name| !matches!(*name, b"AssertionError" | b"Error")).map(<[u8]>::to_vec)
}

fn messages_in(code: &Code) -> impl Iterator<Item = String> {
    let literals = code.parsed.as_ref().map(|parsed| parsed.literals(&code.bytes)).unwrap_or_default();
    // A message stands on the line that raises it, or on the one before or after that.
    let is_raised = |bytes: &Range<usize>| {
        let own = code.whole_lines(bytes);
        let around = code.whole_lines(&(own.start.saturating_sub(1)..code.bytes.len().min(own.end + 1)));
        words(&code.bytes[around]).any(|word| matches!(word, b"raise" | b"throw" | b"assert"))
            && words(&code.bytes[own]).all(|word| word != b"return")
    };
    literals.into_iter().filter_map(move |literal| match literal.value {
        Value::Text(text) if text.split_whitespace().count() > 1 && is_raised(&literal.bytes) => Some(text),
        _ => None,
    })
}

fn edits_of(inquiry: &Inquiry<'_>, texts: Texts) -> Result<Vec<Edit>> {
    let repo = inquiry.runner.repo;
    let edit = |(path, text): (RepoPath, Vec<u8>)| {
        let (id, today) = (repo.write_blob(&text)?, repo.file(inquiry.tree, &path)?);
        Ok((path, today.map(|today| Entry { id, ..today })))
    };
    texts.into_iter().map(edit).collect()
}

fn candidate(
    inquiry: &Inquiry<'_>,
    strategy: Strategy,
    basis: Basis,
    edits: Vec<Edit>,
    twin: Option<Vec<Edit>>,
) -> Result<Candidate> {
    let (repo, tree, mut versions) = (inquiry.runner.repo, inquiry.tree, Vec::new());
    for (path, undone) in &edits {
        versions.push([Code::new(path, read(repo, repo.file(tree, path)?)?), Code::new(path, read(repo, *undone)?)]);
    }
    let mut balance: BTreeMap<&[u8], isize> = BTreeMap::new();
    for (code, weight) in versions.iter().flat_map(|pair| pair.iter().zip([1, -1])) {
        words(&code.bytes).for_each(|word| *balance.entry(word).or_default() += weight);
    }
    let words = balance.into_iter().filter(|(_, balance)| *balance != 0).map(|(word, _)| word.to_vec()).collect();
    let undone = repo.edit_tree(tree, &edits)?;
    let size = repo.patch(tree, undone, &[])?.lines().count();
    let is_stricter = !inquiry.is_about_a_crash() && trees::between(repo, [tree, undone], tg_guard::only_refuses_more)?;
    let changed = versions.iter().flat_map(|[today, undone]| today.innermost_functions_not_in(undone));
    Ok(Candidate {
        strategy,
        basis,
        sabotage: edits_of(inquiry, sabotage::of(&versions))?,
        functions: changed.map(|it| split_name(&it.name).1.to_owned()).collect(),
        refusals: versions.iter().flat_map(|[_, undone]| raised_in(undone)).collect(),
        messages: versions.iter().flat_map(|[_, undone]| messages_in(undone)).collect(),
        edits,
        twin,
        words,
        size,
        extent: Extent::Whole,
        is_stricter,
        may_go_too_far: false,
    })
}
