//! Picks the agent's claims from its log, and attaches them to symbols.
//!
//! A sentence's score for a symbol is the worth of its wording plus the strength of its tie to that symbol.

mod choose;
mod cue;
mod invocation;
mod names;
mod runs;
mod sentences;
mod targets;
mod testing;
mod worth;

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::rc::Rc;

use tg_git::{Oid, Repo};

use self::choose::{Candidate, Shortlist};
pub use self::names::names_in;
use self::targets::{Named, Targets};
pub use self::testing::TestClaims;
use self::worth::ASSUMPTION;
pub use self::worth::is_assumption;
use super::model::Symbol;
use crate::error::Result;

/// The ties: the sentence names the symbol, precedes an edit to it, stands under its name, or only hints at it.
const NAMED: i32 = 6;
const EDITED: i32 = 3;
const UNDER: i32 = 2;
const HINTED: i32 = 0;

/// How many sentences before an edit, and after it, are taken to be about it.
const BEFORE_EDIT: usize = 24;
const AFTER_EDIT: usize = 4;
/// How many symbols carry an assumption that nothing ties to any.
const LOOSE_CARRIERS: usize = 8;
/// In bytes: a run of sentences, and the task.
const MAX_RUN: usize = 320;
const MAX_TASK: usize = 2000;

/// What a log holds, in order, whatever its format.
pub enum TranscriptEntry<'a> {
    /// What the user asked for.
    Task(&'a str),
    /// The agent's prose or reasoning. `source` is `file:line`.
    Prose { text: &'a str, source: &'a str },
    /// Prose that stands in `file` line for line, from `line` on.
    Passage { text: &'a str, file: &'a str, line: usize },
    /// An edit, with the text that it wrote or replaced. With no text, it touches all of the file.
    Edit { path: &'a str, text: &'a str, place: Place<'a> },
    /// A shell command. `call` is the host's id for it, or empty.
    Command { call: &'a str, text: &'a str },
    /// A part of that call's result: what it printed, or whether its exit status was a failure.
    Output { call: &'a str, text: &'a str, failed: Option<bool>, place: Place<'a> },
}

/// A log's name, and a line of it.
pub type Place<'a> = (&'a str, usize);

/// Takes a log entry by entry, in bounded memory.
pub struct Collector {
    pub task: Option<String>,
    pub tests: TestClaims,
    targets: Targets,
    shortlists: Vec<Shortlist>,
    /// The best of what names no symbol.
    loose: Shortlist,
    /// What was said since the last edit, each with its number among all sentences.
    pending: VecDeque<(usize, Rc<Candidate>)>,
    sentences: usize,
    /// The number of the sentence before the last edit.
    edited_at: Option<usize>,
    just_edited: BTreeSet<usize>,
    ever_edited: BTreeSet<usize>,
}

impl Collector {
    /// `tree` holds the symbols' source.
    pub fn new(repo: &Repo, tree: Oid, symbols: &[Symbol]) -> Result<Self> {
        Ok(Self {
            task: None,
            tests: TestClaims::default(),
            targets: Targets::new(repo, tree, symbols)?,
            shortlists: vec![Shortlist::default(); symbols.len()],
            loose: Shortlist::default(),
            pending: VecDeque::new(),
            sentences: 0,
            edited_at: None,
            just_edited: BTreeSet::new(),
            ever_edited: BTreeSet::new(),
        })
    }

    pub fn add(&mut self, entry: &TranscriptEntry<'_>) {
        match *entry {
            TranscriptEntry::Task(text) => {
                self.task.get_or_insert_with(|| sentences::clip(text.trim(), MAX_TASK).to_owned());
            }
            TranscriptEntry::Prose { text, source } => self.prose(text, &mut |_| source.to_owned()),
            TranscriptEntry::Passage { text, file, mut line } => {
                let mut counted = 0;
                self.prose(text, &mut |at| {
                    line += text[counted..at].matches('\n').count();
                    counted = at;
                    format!("{file}:{line}")
                });
            }
            TranscriptEntry::Edit { path, text, place } => {
                self.tests.runs.edit(path, place);
                self.edit(path, text);
            }
            TranscriptEntry::Command { call, text } => self.tests.runs.start(call, text),
            TranscriptEntry::Output { call, text, failed, place } => self.tests.runs.hear(call, text, failed, place),
        }
    }

    /// `source` is asked about ever later offsets.
    fn prose(&mut self, text: &str, source: &mut dyn FnMut(usize) -> String) {
        for (start, part) in sentences::parts(text) {
            self.part(part, &mut |at| source(start + at));
        }
    }

    fn part(&mut self, text: &str, source: &mut dyn FnMut(usize) -> String) {
        // What the heading, paragraph and list items above a sentence name, outermost first.
        let mut above: Vec<(usize, BTreeSet<usize>)> = Vec::new();
        for block in sentences::blocks(text) {
            let level = if block.is_heading { 0 } else { block.depth + 1 };
            above.retain(|(outer, _)| *outer < level);
            let mut subject = above.last().map(|(_, subject)| subject.clone()).unwrap_or_default();
            for (range, worth) in self.runs(text, block.range) {
                let quote = &text[range.clone()];
                self.tests.hear(quote, || source(range.start));
                let words = names::words(quote);
                let named = self.targets.named(&words);
                if !named.surely.is_empty() || !named.perhaps.is_empty() {
                    subject.clone_from(if named.surely.is_empty() { &named.perhaps } else { &named.surely });
                }
                self.sentences += 1;
                let Some(worth) = worth.filter(|worth| !block.is_heading || *worth >= ASSUMPTION) else { continue };
                let candidate = Candidate {
                    quote: quote.to_owned(),
                    source: source(range.start),
                    worth,
                    names: words.iter().filter(|word| word.is_code).map(|word| word.text.to_owned()).collect(),
                    has_subject: !named.surely.is_empty(),
                };
                self.place(Rc::new(candidate), &named, &subject);
            }
            above.push((level, subject));
        }
    }

    /// A block's sentences with their worth, each joined to those that lean on it.
    fn runs(&self, text: &str, block: Range<usize>) -> Vec<(Range<usize>, Option<i32>)> {
        let mut runs: Vec<(Range<usize>, Option<i32>)> = Vec::new();
        for range in sentences::sentences(text, block) {
            let sentence = &text[range.clone()];
            let worth = worth::of(sentence);
            match runs.last_mut() {
                Some((run, held @ Some(_)))
                    if worth.is_some()
                        && range.end - run.start <= MAX_RUN
                        && worth::follows(sentence)
                        && self.targets.named(&names::words(sentence)).surely.is_empty() =>
                {
                    (run.end, *held) = (range.end, worth.max(*held));
                }
                _ => runs.push((range, worth)),
            }
        }
        runs
    }

    fn place(&mut self, candidate: Rc<Candidate>, named: &Named, subject: &BTreeSet<usize>) {
        self.offer(&candidate, &named.surely, NAMED);
        if !candidate.has_subject {
            self.offer(&candidate, subject, UNDER);
            if self.edited_at.is_some_and(|at| self.sentences - at <= AFTER_EDIT) {
                self.offer(&candidate, &self.just_edited.clone(), HINTED);
            }
            self.loose.offer(candidate.worth, &candidate);
        }
        if !candidate.has_subject || candidate.worth < ASSUMPTION {
            self.offer(&candidate, &named.perhaps, HINTED);
        }
        // What was said before an earlier edit was about that one.
        self.pending.retain(|(number, _)| Some(*number) > self.edited_at);
        if self.pending.len() == BEFORE_EDIT {
            self.pending.pop_front();
        }
        self.pending.push_back((self.sentences, candidate));
    }

    fn offer(&mut self, candidate: &Rc<Candidate>, symbols: &BTreeSet<usize>, tie: i32) {
        // What is said of many is less about each.
        let tie = tie - i32::from(symbols.len() > 2) - i32::from(symbols.len() > 6);
        for &index in symbols {
            let shared = [0, 1, 2][self.targets.shared(index, &candidate.names).min(2)];
            self.shortlists[index].offer(candidate.worth + tie + shared, candidate);
        }
    }

    fn edit(&mut self, path: &str, text: &str) {
        let touched = self.targets.edited(path, text);
        if self.edited_at != Some(self.sentences) {
            self.pending.retain(|(number, _)| Some(*number) > self.edited_at);
            self.just_edited.clear();
        }
        for (number, candidate) in self.pending.clone() {
            let is_near = self.sentences - number < BEFORE_EDIT / 2;
            if candidate.has_subject {
                // It is first about what it names; the rest of the edit takes it for want of better.
                if is_near && candidate.worth < ASSUMPTION {
                    self.offer(&candidate, &touched, HINTED - NAMED);
                }
            } else if is_near || text.is_empty() || candidate.worth >= ASSUMPTION {
                self.offer(&candidate, &touched, EDITED);
            }
        }
        self.edited_at = Some(self.sentences);
        // A commit's message comes before its edits; the next message is another commit's.
        if !text.is_empty() {
            self.just_edited.extend(&touched);
        }
        self.ever_edited.extend(touched);
    }

    /// Gives each symbol its claims, assumptions first.
    pub fn attach(mut self, symbols: &mut [Symbol]) {
        for (worth, candidate) in std::mem::take(&mut self.loose).0 {
            let is_placed =
                self.shortlists.iter().flat_map(|list| &list.0).any(|(_, held)| held.quote == candidate.quote);
            // A log that shows no edit at all, as notes do, is about the patch as a whole.
            if !is_placed && (worth >= ASSUMPTION || (worth > 0 && self.edited_at.is_none())) {
                for index in self.likeliest(&candidate, symbols) {
                    self.shortlists[index].offer(worth, &candidate);
                }
            }
        }
        choose::spend(&self.shortlists, symbols);
    }

    /// The symbols that a sentence with no tie may be about.
    fn likeliest(&self, candidate: &Candidate, symbols: &[Symbol]) -> Vec<usize> {
        let words: Vec<_> =
            names::identifiers(&candidate.quote).filter(|word| word.len() > 3).map(str::to_owned).collect();
        let mut all: Vec<_> = (0..self.targets.count()).collect();
        if all.iter().any(|&index| self.targets.shared(index, &candidate.names) > 0) {
            all.retain(|&index| self.targets.shared(index, &candidate.names) > 0);
        }
        all.sort_by_cached_key(|&index| {
            Reverse((
                self.ever_edited.contains(&index),
                symbols[index].is_callable(),
                self.targets.shared(index, &words),
            ))
        });
        all.truncate(LOOSE_CARRIERS);
        all
    }
}
