//! Reverts a change of a few characters, as in a pattern, wherever the text around it has survived.

use std::ops::Range;

use bstr::ByteSlice;

use super::Piece;
use crate::code::{Code, Line};
use crate::fix::Change;

const MAX_CHANGED_BYTES: usize = 24;
const LEAST_BYTES: usize = 5;
/// The bytes before and after the change that must match, the surest first.
const CONTEXTS: [(usize, usize); 6] = [(12, 12), (12, 0), (0, 12), (5, 1), (1, 5), (4, 0)];

pub fn reverted<'a>(change: &'a Change, files: &[&'a Code]) -> Vec<Piece<'a>> {
    let [old, new] = &change.lines;
    let pairs = change.hunks.iter().filter(|[old, new]| old.len() == new.len());
    let pairs = pairs.flat_map(|hunk| old[hunk[0].clone()].iter().zip(&new[hunk[1].clone()]));
    let revert = |(old, new): (&Line, &Line)| {
        let (old, new) = (change.before.bytes[old.bytes.clone()].trim(), change.after.bytes[new.bytes.clone()].trim());
        let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(old, new)| old == new).count();
        let is_small = old.len().max(new.len()) - start - end <= MAX_CHANGED_BYTES && old != new;
        CONTEXTS.into_iter().filter(|_| is_small).find_map(|(left, right)| {
            let part = |text: &'a [u8]| &text[start.saturating_sub(left)..text.len() - end.saturating_sub(right)];
            let (today, range) = only_place(files, part(new))?;
            Some(Piece { change, today, splices: vec![(range, part(old).to_vec())], twin: None })
        })
    };
    pairs.filter_map(revert).collect()
}

fn only_place<'a>(files: &[&'a Code], text: &[u8]) -> Option<(&'a Code, Range<usize>)> {
    let places = files.iter().flat_map(|code| code.bytes.find_iter(text).map(move |at| (*code, at..at + text.len())));
    let mut places = places.filter(|(code, range)| text.len() >= LEAST_BYTES && !code.key(range.clone()).is_empty());
    places.next().filter(|_| places.next().is_none())
}
