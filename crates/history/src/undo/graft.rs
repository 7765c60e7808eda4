//! Puts old functions, or whole old files, in place of today's.

use std::ops::Range;

use tg_lang::{Definition, Visit, walk};
use tree_sitter::Node;

use super::{Piece, Splice};
use crate::code::{Code, reindented};
use crate::fix::Change;

pub fn functions<'a>(change: &'a Change, today: &'a Code) -> Vec<Piece<'a>> {
    let graft = |fixed: &Definition| {
        let old = change.before.namesake(fixed, &change.after)?;
        let now = today.namesake(fixed, &change.after)?;
        let twin = in_place_of(today, now, &change.after, fixed);
        Some(Piece {
            change,
            today,
            splices: vec![in_place_of(today, now, &change.before, old)],
            twin: Some(vec![twin]),
        })
    };
    change.functions().filter_map(graft).collect()
}

pub fn file<'a>(change: &'a Change, today: &'a Code) -> Option<Piece<'a>> {
    let whole = |code: &Code| vec![(0..today.bytes.len(), code.bytes.clone())];
    let is_its_own = change.home.as_ref() == Some(&today.path) && !change.before.bytes.is_empty();
    is_its_own.then(|| Piece { change, today, splices: whole(&change.before), twin: Some(whole(&change.after)) })
}

/// The body of a function, which its decorators and its binding may wrap.
pub fn body<'a>(code: &'a Code, function: &Definition) -> Option<Node<'a>> {
    let mut body = None;
    walk(code.node(&function.bytes)?, |node, _| {
        let is_inside = node.start_byte() >= function.bytes.start && node.end_byte() <= function.bytes.end;
        body = body.or_else(|| node.child_by_field_name("body").filter(|_| is_inside));
        if body.is_some() || node.kind() == "decorator" { Visit::Skip } else { Visit::Children }
    });
    body
}

/// Today's callers need today's signature, so that stays if it has all that the donor's body takes from its own.
fn in_place_of(today: &Code, now: &Definition, donor: &Code, function: &Definition) -> Splice {
    let bodies =
        body(today, now).zip(body(donor, function)).map(|(ours, theirs)| [ours.byte_range(), theirs.byte_range()]);
    let fits = |[ours, theirs]: &[Range<usize>; 2]| {
        let (given, used) = (today.words(now.bytes.start..ours.start), donor.words(theirs.clone()));
        donor.words(function.bytes.start..theirs.start).intersection(&used).all(|word| given.contains(word))
    };
    let [ours, theirs] = bodies.filter(fits).unwrap_or([now.bytes.clone(), function.bytes.clone()]);
    let lines = [&vec![b' '; donor.indent_at(theirs.start)], &donor.bytes[theirs.clone()]].concat();
    let text = reindented(&lines, donor.indent_at(theirs.start), today.indent_at(ours.start));
    (ours, text.trim_ascii().to_vec())
}
