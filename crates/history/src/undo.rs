//! The ways to undo a fix on today's code. None wins everywhere, so the tests choose among them.

mod dangling;
mod graft;
mod guards;
mod hunks;
mod inline_revert;
mod mend;
pub mod sabotage;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use tg_gate::Line;
use tg_gate::search::Strategy;
use tg_lang::Splice;
use tg_policy::RepoPath;

use self::guards::Guards;
pub use self::guards::replaces_a_guard;
use crate::code::{Code, terms, words};
use crate::fix::{Change, Fix};

/// Of each kind of single change, no more than this many are tried.
const MAX_SINGLES: usize = 8;
/// Two terms that start with so many of the same letters are taken for forms of one word.
const STEM_BYTES: usize = 5;

pub type Texts = BTreeMap<RepoPath, Vec<u8>>;

/// One change to one of today's files, which is made whole or not at all.
struct Piece<'a> {
    change: &'a Change,
    today: &'a Code,
    splices: Vec<Splice>,
    /// For a piece that also loses later work: the same splices with the fixed code in place of the old.
    twin: Option<Vec<Splice>>,
}

/// What ties an undo to the fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// It is the code from before the fix, or a condition of the fix that never holds.
    Fix,
    /// It takes out a call that the fix added, and that has the name of a defence.
    Defence,
    /// It takes out something else that the fix added. Only the fix's own cases can tell that from its other work.
    Likeness,
    /// Nothing but its effect, so only the fix's own cases can vouch for it.
    Guess,
}

/// How much of the fix an undo takes out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// All that its strategy can find.
    Whole,
    /// One piece of that.
    Piece,
    Other,
}

pub struct Undo {
    pub strategy: Strategy,
    pub basis: Basis,
    pub texts: Texts,
    /// The same edit, made with the fixed code. A case that fails here too misses later work, and shows no flaw.
    pub twin: Option<Texts>,
    pub extent: Extent,
}

/// All the undos of a fix, the most faithful first. Its `message` says what it is for.
pub fn all(fix: &Fix, message: &str) -> Vec<Undo> {
    let topic = &terms(message.as_bytes());
    let (mut hunks, mut unused, mut grafts, mut files, mut inline_reverts) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut guards, everywhere) = (Guards::of(fix), fix.today.values().collect::<Vec<_>>());
    for change in &fix.changes {
        let homes: Vec<&Code> = change.homes().filter_map(|home| fix.today.get(home)).collect();
        hunks.extend(hunks::reverted(change, &homes));
        inline_reverts.extend(inline_revert::reverted(change, &everywhere));
        guards.add(change, &homes, &everywhere);
        for today in homes {
            unused.extend(hunks::unused_definitions(change, today));
            grafts.extend(graft::functions(change, today));
            files.extend(graft::file(change, today));
        }
    }
    let clean: Vec<&Piece<'_>> = hunks.iter().filter(|piece| piece.twin.is_none()).collect();
    let is_whole =
        unused.is_empty() && clean.len() == fix.changes.iter().map(|change| change.hunks.len()).sum::<usize>();
    let wholes = [
        together(if is_whole { Strategy::Revert } else { Strategy::Part }, Basis::Fix, clean.iter().copied()),
        together(Strategy::Guards, Basis::Fix, &guards.clauses),
        together(Strategy::OldSide, Basis::Fix, &hunks),
        together(Strategy::Graft, Basis::Fix, &grafts),
    ];
    let with =
        |extent, undos: Vec<Option<Undo>>| undos.into_iter().map(move |undo| undo.map(|undo| Undo { extent, ..undo }));
    let mut undos: Vec<Option<Undo>> = with(Extent::Whole, wholes.into()).collect();
    undos.extend(with(Extent::Piece, singly(topic, Strategy::Guards, Basis::Fix, &guards.clauses)));
    undos.extend(with(Extent::Piece, singly(topic, Strategy::Part, Basis::Fix, clean)));
    undos.extend(singly(topic, Strategy::Part, Basis::Fix, &unused));
    let (defences, mut steps): (Vec<_>, Vec<_>) = guards.steps.iter().partition(|piece| piece.takes_out_a_defence());
    // Among many steps, some are sure to fail one of the commit's cases, whatever they are for.
    let is_long = steps.len() > MAX_SINGLES;
    steps.retain(|piece| !is_long || piece.is_about(topic));
    steps.extend(guards.conditions.iter().filter(|piece| piece.is_about(topic)));
    undos.extend(singly(topic, Strategy::Guards, Basis::Defence, defences));
    undos.extend(singly(topic, Strategy::Guards, Basis::Likeness, steps));
    undos.extend(singly(topic, Strategy::Part, Basis::Guess, &inline_reverts));
    let conflicts = hunks.iter().filter(|piece| piece.twin.is_some());
    undos.extend(with(Extent::Piece, singly(topic, Strategy::OldSide, Basis::Fix, conflicts)));
    undos.extend(with(Extent::Piece, singly(topic, Strategy::Graft, Basis::Fix, &grafts)));
    undos.extend(singly(topic, Strategy::Guards, Basis::Guess, &guards.guesses));
    undos.push(together(Strategy::OldFiles, Basis::Fix, &files));
    let mut distinct: Vec<Undo> = Vec::new();
    for undo in undos.into_iter().flatten() {
        if distinct.iter().all(|earlier| earlier.texts != undo.texts) {
            distinct.push(undo);
        }
    }
    distinct
}

/// Each guard clause and each defensive call that the fix added, switched off alone.
pub fn each_guard(fix: &Fix) -> Vec<(Line, Undo)> {
    let mut guards = Guards::of(fix);
    for change in &fix.changes {
        guards.add(change, &change.homes().filter_map(|home| fix.today.get(home)).collect::<Vec<_>>(), &[]);
    }
    let alone = |(basis, piece): (Basis, &Piece<'_>)| {
        let (code, start) = (piece.today, piece.splices.first()?.0.start);
        let text = code.bytes[code.whole_lines(&(start..start))].trim().to_str_lossy().into_owned();
        let line = Line { file: code.path.clone(), number: code.bytes[..start].find_iter("\n").count() + 1, text };
        Some((line, together(Strategy::Guards, basis, [piece])?))
    };
    let clauses = guards.clauses.iter().map(|piece| (Basis::Fix, piece));
    let calls = guards.steps.iter().filter(|piece| piece.takes_out_a_defence()).map(|piece| (Basis::Defence, piece));
    let mut seen = BTreeSet::new();
    clauses.chain(calls).filter_map(alone).filter(|(line, _)| seen.insert(line.clone())).take(MAX_SINGLES).collect()
}

impl Piece<'_> {
    /// Whether it changes a line that speaks of a defence, or has a term of the `topic` in a longer or shorter form.
    fn is_about(&self, topic: &BTreeSet<Vec<u8>>) -> bool {
        self.splices.iter().any(|(range, _)| {
            let lines = &self.today.bytes[self.today.whole_lines(range)];
            let is_shared =
                |term: &Vec<u8>| topic.iter().any(|it| it.iter().take(STEM_BYTES).eq(term.iter().take(STEM_BYTES)));
            terms(lines).iter().any(is_shared)
                || words(lines).any(|it| tg_guard::speaks_of_a_defence(&it.to_str_lossy()))
        })
    }

    /// Whether it takes out a call that is likely to refuse, bound or clean.
    fn takes_out_a_defence(&self) -> bool {
        self.splices.iter().any(|(range, _)| {
            let head = self.today.bytes[range.clone()].split_once_str("(").map(|(head, _)| head);
            let name = head.and_then(|head| words(head).last());
            name.is_some_and(|name| tg_guard::names_a_defence(&name.to_str_lossy()))
        })
    }
}

/// One undo for each piece. Above the limit, keeps those that share most terms with the fix's message.
fn singly<'a>(
    topic: &BTreeSet<Vec<u8>>,
    strategy: Strategy,
    basis: Basis,
    pieces: impl IntoIterator<Item = &'a Piece<'a>>,
) -> Vec<Option<Undo>> {
    let mut pieces: Vec<&Piece<'_>> = pieces.into_iter().collect();
    if pieces.len() > MAX_SINGLES {
        pieces.sort_by_cached_key(|Piece { today, splices, .. }| {
            let texts = splices.iter().flat_map(|(range, text)| [&today.bytes[range.clone()], text.as_slice()]);
            Reverse(texts.flat_map(terms).collect::<BTreeSet<_>>().intersection(topic).count())
        });
    }
    pieces.into_iter().take(MAX_SINGLES).map(|piece| together(strategy, basis, [piece])).collect()
}

/// One undo made of all the pieces. Of two that overlap, only the first is used.
/// `None` if nothing changes, or a file could no longer run.
fn together<'a>(strategy: Strategy, basis: Basis, pieces: impl IntoIterator<Item = &'a Piece<'a>>) -> Option<Undo> {
    let mut by_file: BTreeMap<&RepoPath, Vec<&Piece<'_>>> = BTreeMap::new();
    for piece in pieces {
        let taken = by_file.entry(&piece.today.path).or_default();
        let overlaps = |(range, _): &Splice| {
            let mut others = taken.iter().flat_map(|other| &other.splices);
            others.any(|(other, _)| other == range || (other.start < range.end && range.start < other.end))
        };
        if !piece.splices.iter().any(overlaps) {
            taken.push(piece);
        }
    }
    let (mut texts, mut twins) = (Texts::new(), None);
    for pieces in by_file.values() {
        let today = pieces.first()?.today;
        let donors: Vec<&Code> = pieces.iter().map(|piece| &piece.change.before).collect();
        let undone = spliced(today, pieces.iter().flat_map(|piece| &piece.splices).collect(), &donors);
        if (undone.has_errors() && !today.has_errors()) || dangling::dangles(&undone, today, &donors) {
            return None;
        }
        texts.extend((undone.bytes != today.bytes).then(|| (today.path.clone(), undone.bytes)));
        if pieces.iter().any(|piece| piece.twin.is_some()) {
            let donors: Vec<&Code> = pieces.iter().map(|piece| &piece.change.after).collect();
            let twin = spliced(today, pieces.iter().flat_map(|piece| piece.twin.iter().flatten()).collect(), &donors);
            twins.get_or_insert_with(Texts::new).insert(today.path.clone(), twin.bytes);
        }
    }
    (!texts.is_empty()).then_some(Undo { strategy, basis, texts, twin: twins, extent: Extent::Other })
}

/// `today` with the splices made, and with the imports and definitions that they need, taken from the `donors`.
fn spliced(today: &Code, splices: Vec<&Splice>, donors: &[&Code]) -> Code {
    let inserted: Vec<u8> = splices.iter().flat_map(|(_, text)| [text.as_slice(), b" "].concat()).collect();
    mend::mended(apply(today, splices), today, donors, &inserted)
}

fn apply(code: &Code, splices: Vec<&Splice>) -> Code {
    Code::new(&code.path, tg_lang::spliced(&code.bytes, splices))
}
