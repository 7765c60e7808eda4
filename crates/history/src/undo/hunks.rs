//! A three-way revert, hunk by hunk, that is blind to layout and looks for each hunk in its own function.

use std::ops::Range;

use bstr::ByteSlice;
use similar::{Algorithm, DiffOp};

use super::{Piece, Splice};
use crate::code::{Code, Line, is_word_byte, reindented, words};
use crate::fix::{Change, only_in};

/// Fewer bytes than this may be found anywhere by chance.
const TELLING_BYTES: usize = 12;
/// A longer conflict is a rewrite, in which the old lines have no place.
const MAX_CONFLICT_LINES: usize = 60;

/// One hunk, and one of today's files in which it may stand.
struct Search<'a> {
    change: &'a Change,
    old: &'a [Line],
    new: &'a [Line],
    hunk: &'a [Range<usize>; 2],
    today: &'a Code,
    lines: &'a [Line],
    /// The lines to look among: of the fixed version, and of today's.
    scope: [Range<usize>; 2],
    /// For each line of the fixed version, the same line today.
    same: Vec<Option<usize>>,
}

/// At most one piece for each hunk. It has a twin where later edits conflict, and give way.
pub fn reverted<'a>(change: &'a Change, homes: &[&'a Code]) -> Vec<Piece<'a>> {
    let lines: Vec<Vec<Line>> = homes.iter().map(|today| today.lines(&[])).collect();
    let revert = |hunk| {
        let searches: Vec<(&Code, Search<'_>)> =
            homes.iter().zip(&lines).map(|(today, lines)| (*today, Search::new(change, hunk, today, lines))).collect();
        let exact = [Search::in_place, Search::moved, Search::within_a_line].into_iter().find_map(|find| {
            let (today, splice) = searches.iter().find_map(|(today, search)| Some((*today, find(search)?)))?;
            Some(Piece { change, today, splices: vec![splice], twin: None })
        });
        let settled = || {
            let (today, [old, fixed]) =
                searches.iter().find_map(|(today, search)| Some((*today, search.conflict()?)))?;
            Some(Piece { change, today, splices: vec![old], twin: Some(vec![fixed]) })
        };
        exact.or_else(settled)
    };
    change.hunks.iter().filter_map(revert).collect()
}

/// Removes a definition that the fix added and nothing in the file names, as an overriding method or a setting.
pub fn unused_definitions<'a>(change: &'a Change, today: &'a Code) -> Vec<Piece<'a>> {
    let (after, added) = (&change.after, only_in(&change.after, &change.before, true));
    let is_added = |range: &Range<usize>| added.contains(&after.whole_lines(range));
    let functions =
        after.functions.iter().filter(|new| is_added(&new.bytes)).filter_map(|new| today.namesake(new, after));
    let functions = functions.map(|now| (tg_lang::split_name(&now.name).1, &now.bytes));
    let names = after.bindings.iter().filter(|new| is_added(&new.bytes)).flat_map(|new| &new.names);
    let bindings = names.filter_map(|name| Some((name.as_str(), &today.binds(name)?.bytes)));
    let is_unused = |(name, bytes): &(&str, &Range<usize>)| {
        [0..bytes.start, bytes.end..today.bytes.len()]
            .into_iter()
            .all(|rest| !today.words(rest).contains(name.as_bytes()))
    };
    let piece = |(_, bytes)| Piece { change, today, splices: vec![(today.whole_lines(bytes), Vec::new())], twin: None };
    functions.chain(bindings).filter(is_unused).map(piece).collect()
}

fn span(lines: &[Line]) -> Option<Range<usize>> {
    Some(lines.first()?.bytes.start..lines.last()?.bytes.end)
}

fn inside(lines: &[Line], bytes: &Range<usize>) -> Range<usize> {
    lines.partition_point(|line| line.bytes.end <= bytes.start)
        ..lines.partition_point(|line| line.bytes.start < bytes.end)
}

impl<'a> Search<'a> {
    fn new(change: &'a Change, hunk: &'a [Range<usize>; 2], today: &'a Code, lines: &'a [Line]) -> Self {
        let [old, new] = &change.lines;
        let first = if hunk[1].is_empty() { hunk[1].start.saturating_sub(1) } else { hunk[1].start };
        let function = new.get(first).and_then(|line| change.after.function_at(line.bytes.start + line.indent));
        let pair = function.and_then(|function| {
            Some([inside(new, &function.bytes), inside(lines, &today.namesake(function, &change.after)?.bytes)])
        });
        let whole =
            if change.home.as_ref() == Some(&today.path) { [0..new.len(), 0..lines.len()] } else { [0..0, 0..0] };
        let scope = pair.filter(|[function, _]| hunk[1].end <= function.end).unwrap_or(whole);
        let keys = |lines: &'a [Line]| lines.iter().map(|line| &line.key).collect::<Vec<_>>();
        let mut same = vec![None; new.len()];
        for op in
            similar::capture_diff(Algorithm::Patience, &keys(new), scope[0].clone(), &keys(lines), scope[1].clone())
        {
            if let DiffOp::Equal { old_index, new_index, len } = op {
                (0..len).for_each(|offset| same[old_index + offset] = Some(new_index + offset));
            }
        }
        Self { change, old, new, hunk, today, lines, scope, same }
    }

    fn same(&self, line: usize) -> Option<usize> {
        self.same.get(line).copied().flatten()
    }

    /// Some lines of one of the fix's versions, indented as a line of the fixed one is today.
    fn text(&self, code: &Code, lines: &[Line], [then, now]: [usize; 2]) -> Vec<u8> {
        reindented(&code.bytes[span(lines).unwrap_or_default()], self.new[then].indent, self.lines[now].indent)
    }

    fn old_text(&self, anchor: [usize; 2]) -> Vec<u8> {
        self.text(&self.change.before, &self.old[self.hunk[0].clone()], anchor)
    }

    fn in_place(&self) -> Option<Splice> {
        let Range { start, end } = self.hunk[1];
        if start == end {
            let after = start.checked_sub(1).and_then(|line| Some((line, self.same(line)?)));
            let (at, anchor) = match after {
                Some((then, now)) => (self.lines[now].bytes.end, [then, now]),
                None => self.same(start).map(|now| (self.lines[now].bytes.start, [start, now]))?,
            };
            return Some((at..at, self.old_text(anchor)));
        }
        let first = self.same(start)?;
        let stands = (start..end).all(|line| self.same(line) == Some(first + line - start));
        stands.then(|| Some((span(&self.lines[first..first + end - start])?, self.old_text([start, first]))))?
    }

    /// The fix's lines, if they stand together in just one place, wherever that is.
    fn moved(&self) -> Option<Splice> {
        let wanted = &self.new[self.hunk[1].clone()];
        let is_telling = wanted.iter().map(|line| line.key.len()).sum::<usize>() >= TELLING_BYTES;
        let are_these = |lines: &[Line]| lines.iter().zip(wanted).all(|(line, wanted)| line.key == wanted.key);
        let is_new = is_telling && !self.old.windows(wanted.len()).any(are_these);
        let mut found =
            is_new.then(|| self.lines.windows(wanted.len()).enumerate().filter(|(_, lines)| are_these(lines)))?;
        let (first, lines) = found.next().filter(|_| found.next().is_none())?;
        Some((span(lines)?, self.old_text([self.hunk[1].start, first])))
    }

    /// Where the fix changed a few words, and later edits changed others around them.
    fn within_a_line(&self) -> Option<Splice> {
        let old = self.change.before.bytes[span(&self.old[self.hunk[0].clone()])?].trim();
        let new = self.change.after.bytes[span(&self.new[self.hunk[1].clone()])?].trim();
        let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(old, new)| old == new).count();
        let scope = span(&self.lines[self.scope[1].clone()])?;
        // Wider and wider, until it is found just once.
        [0, 2, 8].into_iter().find_map(|context| {
            let from = new[..start.saturating_sub(context)]
                .iter()
                .rposition(|byte| !is_word_byte(*byte))
                .map_or(0, |at| at + 1);
            let tail = &new[new.len() - end.saturating_sub(context)..];
            let tail = tail.len() - tail.iter().take_while(|byte| is_word_byte(**byte)).count();
            let (needle, instead) = (new.get(from..new.len() - tail)?, old.get(from..old.len() - tail)?);
            let mut found = self.today.bytes[scope.clone()].find_iter(needle).map(|at| scope.start + at);
            let is_telling = needle.len() >= 4 && words(needle).next().is_some() && !instead.contains(&b'\n');
            let at = found.next().filter(|_| is_telling && found.next().is_none())?;
            // A function that has since gained its module's name goes with that.
            let lead = &self.today.bytes[..at];
            let is_qualified = lead.ends_with(b".") && !new[..from].ends_with(b".");
            let qualifier =
                lead.iter().rev().take_while(|byte| is_qualified && (is_word_byte(**byte) || **byte == b'.'));
            let range = at - qualifier.count()..at + needle.len();
            (!self.today.key(range.clone()).is_empty()).then(|| (range, instead.to_vec()))
        })
    }

    /// All between the nearest lines that the three versions share: as it was before the fix, and as the fix left it.
    fn conflict(&self) -> Option<[Splice; 2]> {
        let hunks = &self.change.hunks;
        let shared =
            |line: usize| Some((line, self.same(line).filter(|_| hunks.iter().all(|[_, new]| !new.contains(&line)))?));
        let (above, above_now) = (self.scope[0].start..self.hunk[1].start).rev().find_map(shared)?;
        let (below, below_now) =
            (self.hunk[1].end..self.scope[0].end).find_map(shared).unwrap_or((self.scope[0].end, self.scope[1].end));
        let in_old = |line: usize| {
            hunks.iter().rfind(|[_, new]| new.end <= line).map_or(line, |[old, new]| old.end + line - new.end)
        };
        let at = self.lines[above_now].bytes.end;
        let range = span(self.lines.get(above_now + 1..below_now)?).unwrap_or(at..at);
        let old = self.text(&self.change.before, self.old.get(in_old(above) + 1..in_old(below))?, [above, above_now]);
        let fixed = self.text(&self.change.after, &self.new[above + 1..below], [above, above_now]);
        (below_now - above_now <= MAX_CONFLICT_LINES).then(|| [(range.clone(), old), (range, fixed)])
    }
}
