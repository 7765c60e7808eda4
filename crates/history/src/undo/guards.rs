//! Finds the guards that a fix added in today's code, wherever they now stand and however they have been reworded.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;
use tg_guard::{Ending, Site, SiteKind};
use tg_lang::split_name;

use super::Piece;
use crate::code::{Code, Line, likeness, terms, words};
use crate::fix::{Change, Fix};

/// How alike two sites must be to count as the same: in percent, with the bonus below.
const MIN_LIKENESS: usize = 70;
const SAME_FUNCTION_BONUS: usize = 20;
/// A statement that is this much like a line that it replaced is that line, changed.
const SAME_STATEMENT: usize = 50;
/// How many of its terms a guard must share with one of the fix's, in percent, to be taken for a rewrite of it.
const MIN_SHARED_TERMS: usize = 30;
const MAX_REWRITTEN: usize = 5;

/// The pieces that each switch off one guard.
pub struct Guards<'a> {
    /// See [`Fix::new_features`].
    features: BTreeSet<&'a str>,
    /// The fix's guard clauses.
    pub clauses: Vec<Piece<'a>>,
    /// The fix's other conditions. To switch one off may as well make the code refuse more.
    pub conditions: Vec<Piece<'a>>,
    /// The fix's other sites, and then the second way to switch off each site that has one.
    pub steps: Vec<Piece<'a>>,
    /// Guard clauses that resemble one that the fix has lost, and those that the fixed functions have gained since.
    pub guesses: Vec<Piece<'a>>,
}

/// A site, with the version of the file that holds it.
struct Found<'a> {
    site: Site,
    code: &'a Code,
}

impl<'a> Guards<'a> {
    pub fn of(fix: &'a Fix) -> Self {
        let (clauses, conditions, steps, guesses) = Default::default();
        Self { features: fix.new_features(), clauses, conditions, steps, guesses }
    }

    /// `homes` are today's files that hold the changed code. A rewritten guard is looked for `everywhere`.
    pub fn add(&mut self, change: &'a Change, homes: &[&'a Code], everywhere: &[&'a Code]) {
        let [before, after] = [&change.before, &change.after].map(|code| code.key(0..code.bytes.len()));
        let is_new = |found: &Found<'_>| after.find_iter(&found.key()).count() > before.find_iter(&found.key()).count();
        let written = change.added();
        let (mut added, older): (Vec<_>, Vec<_>) = sites(&change.after).partition(|found| {
            written.iter().any(|range| found.overlaps(range)) && is_new(found) && found.is_added_by(change, &written)
        });
        let is_a_feature = |found: &Found<'_>| found.function().is_some_and(|name| self.features.contains(name));
        added.retain(|found| !is_a_feature(found));
        added.sort_by_key(|found| found.site.kind);
        let mut today: Vec<Found<'a>> = homes.iter().flat_map(|code| sites(code)).collect();
        let (mut second_ways, mut lost, mut has_lost_any) = (Vec::new(), Vec::new(), false);
        for guard in &added {
            let copies = guard.take_copies(&mut today, &older);
            match copies.last() {
                Some(best) if best.refuses() => self.clauses.extend(piece(change, &copies, 0)),
                Some(best) if best.site.kind == SiteKind::Condition => {
                    self.conditions.extend(piece(change, &copies, 0));
                }
                Some(_) => self.steps.extend(piece(change, &copies, 0)),
                None => lost.extend(guard.site.exits().then(|| guard.terms())),
            }
            has_lost_any |= copies.is_empty();
            second_ways.extend(piece(change, &copies, 1));
        }
        self.steps.extend(second_ways);

        let searched = if lost.is_empty() { &[] } else { everywhere };
        let clauses: Vec<_> = searched.iter().flat_map(|code| sites(code)).filter(Found::refuses).collect();
        let pairs = lost.iter().flat_map(|terms| clauses.iter().map(|found| (likeness(terms, &found.terms()), found)));
        let mut rewritten: Vec<_> = pairs.filter(|(shared, _)| *shared >= MIN_SHARED_TERMS).collect();
        rewritten.sort_by_key(|(shared, _)| Reverse(*shared));
        let fixed: BTreeSet<&str> = change.functions().map(|function| split_name(&function.name).1).collect();
        // While the fix's own guards stand, one that has joined them is against another flaw.
        let is_whole = !added.is_empty() && !has_lost_any;
        let gained = today.iter().filter(|found| {
            !is_whole
                && !is_a_feature(found)
                && found.refuses()
                && found.function().is_some_and(|name| fixed.contains(name))
                && !before.contains_str(found.key())
        });
        let guesses = rewritten.into_iter().take(MAX_REWRITTEN).map(|(_, found)| found).chain(gained);
        self.guesses.extend(guesses.filter_map(|found| piece(change, std::slice::from_ref(found), 0)));
    }
}

/// Whether the fix took a guard clause out. One that it wrote may then do that one's job too.
pub fn replaces_a_guard(fix: &Fix) -> bool {
    fix.changes.iter().any(|Change { before, after, .. }| {
        let kept = after.key(0..after.bytes.len());
        sites(before).any(|found| found.site.exits() && !kept.contains_str(found.key()))
    })
}

fn sites(code: &Code) -> impl Iterator<Item = Found<'_>> {
    let is_global = |name: &str| code.binds(name).is_some();
    let sites = code.parsed.as_ref().map(|parsed| tg_guard::sites(parsed, &code.bytes, &is_global));
    sites.into_iter().flatten().map(move |site| Found { site, code }).filter(|found| !found.key().is_empty())
}

/// Switches off all the copies of a guard, in their first or their second way.
fn piece<'a>(change: &'a Change, copies: &[Found<'a>], way: usize) -> Option<Piece<'a>> {
    let best = copies.last().filter(|best| way < best.site.ways.len())?;
    let splices = copies.iter().filter_map(|copy| copy.site.ways.get(way)).flatten().cloned().collect();
    Some(Piece { change, today: best.code, splices, twin: None })
}

impl Found<'_> {
    fn key(&self) -> Vec<u8> {
        self.code.key(self.site.bytes.clone())
    }

    fn terms(&self) -> BTreeSet<Vec<u8>> {
        terms(&self.code.bytes[self.site.context.clone()])
    }

    fn function(&self) -> Option<&str> {
        self.code.function_at(self.site.bytes.start).map(|function| split_name(&function.name).1)
    }

    /// Whether it is a guard clause. One that returns a variable, or says that all is well, is more likely the way for
    /// good input.
    fn refuses(&self) -> bool {
        let code =
            self.code.bytes[self.site.bytes.end.min(self.site.context.end)..self.site.context.end].to_str_lossy();
        let value = code
            .rsplit_once("return ")
            .map_or("", |(_, value)| value)
            .trim_end_matches([';', '}', ' ', '\n', '\r', '\t']);
        let is_a_variable = value.starts_with(|it: char| it.is_lowercase() || it == '$')
            && !value.contains(['(', '"', '\'', '`'])
            && !tg_guard::speaks_of_a_defence(value);
        let answers = self.site.ending == Ending::Answers;
        let accepts = match value.to_lowercase().parse() {
            Ok(true) => answers && !self.function().is_some_and(tg_guard::names_a_danger),
            Ok(false) => self.function().is_some_and(tg_guard::asks_for_a_danger),
            Err(_) => answers && is_a_variable,
        };
        self.site.exits() && !accepts
    }

    fn overlaps(&self, bytes: &Range<usize>) -> bool {
        bytes.start < self.site.bytes.end && self.site.bytes.start < bytes.end
    }

    /// Whether the fix added it. A step that the fix only changed was there before, and the code cannot do without it.
    fn is_added_by(&self, change: &Change, written: &[Range<usize>]) -> bool {
        let [old, new] = &change.lines;
        let is_own = |line: &Line| self.overlaps(&line.bytes);
        let hunks = change.hunks.iter().filter(|[_, lines]| new[lines.clone()].iter().any(is_own));
        let mut replaced =
            hunks.flat_map(|[lines, _]| &old[lines.clone()]).map(|line| change.before.words(line.bytes.clone()));
        let is_all_written = || new.iter().filter(|line| is_own(line)).all(|line| written.contains(&line.bytes));
        match self.site.kind {
            SiteKind::Condition | SiteKind::Operand => true,
            SiteKind::Item => is_all_written(),
            SiteKind::Call => {
                let name = self.site.callee.clone().and_then(|callee| words(&self.code.bytes[callee]).last());
                name.is_some_and(|name| replaced.all(|line| !line.contains(name)))
            }
            SiteKind::Statement => {
                let own = self.code.words(self.site.bytes.clone());
                is_all_written() && replaced.all(|line| likeness(&line, &own) < SAME_STATEMENT)
            }
        }
    }

    /// Takes out of `today` the site that is most like this one, with its copies in the same file: one copy left on
    /// would hide that another is off. A site that is more like an `older` one, from before the fix, is that one.
    fn take_copies<'t>(&self, today: &mut Vec<Found<'t>>, older: &[Found<'_>]) -> Vec<Found<'t>> {
        let same_kind = |other: &Found<'_>| other.site.kind == self.site.kind;
        let score = |found: &Found<'_>| {
            let score = Some(found).filter(|found| same_kind(found)).map(|found| self.likeness(found))?;
            let mut rivals = older.iter().filter(|old| same_kind(old));
            (score >= MIN_LIKENESS && rivals.all(|old| old.likeness(found) <= score)).then_some(score)
        };
        let text = |found: &Found<'t>| (&found.code.path, found.code.key(found.site.context.clone()));
        let best = today.iter().filter_map(|found| Some((score(found)?, found))).max_by_key(|(score, _)| *score);
        let Some(best) = best.map(|(_, best)| text(best)) else { return Vec::new() };
        today.extract_if(.., |found| same_kind(found) && text(found) == best && score(found).is_some()).collect()
    }

    fn likeness(&self, other: &Found<'_>) -> usize {
        let of = |part: fn(&Site) -> &Range<usize>| {
            likeness(&self.code.words(part(&self.site).clone()), &other.code.words(part(&other.site).clone()))
        };
        let (own, around) = (of(|site| &site.bytes), of(|site| &site.context));
        let bonus = if self.function() == other.function() { SAME_FUNCTION_BONUS } else { 0 };
        (2 * own.max(around) + own.min(around)) / 3 + bonus
    }
}
