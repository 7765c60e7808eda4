//! The code that goes by one name in a file: its tokens, its conditions and its exits.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tg_guard::{Conditional, ControlFlow};
use tg_lang::{Exit, MODULE, SourceFile, Span, Token, TokenList};

/// A function, a class or the module, without the definitions inside it. All places are indexes into its tokens.
pub struct Body<'a> {
    pub tokens: TokenList<'a>,
    pub conditions: Vec<Conditional>,
    pub exits: Exits,
}

/// In source order, each with its first token.
#[derive(Default)]
pub struct Exits(Vec<(usize, Exit)>);

impl Exits {
    pub fn any_in(&self, span: &Span) -> bool {
        self.0.get(self.0.partition_point(|(at, _)| *at < span.start)).is_some_and(|(at, _)| *at < span.end)
    }

    /// Whether some kind of exit is more frequent here than there.
    pub fn outnumber(&self, other: &Self) -> bool {
        let kinds: BTreeSet<Exit> = self.0.iter().map(|(_, kind)| *kind).collect();
        let count = |exits: &Self, kind| exits.0.iter().filter(|(_, exit)| *exit == kind).count();
        kinds.into_iter().any(|kind| count(self, kind) > count(other, kind))
    }
}

/// Cuts a file into stretches of bytes, each with the innermost name that holds it.
pub fn stretches(file: &SourceFile) -> Vec<(Range<usize>, &str)> {
    let (mut cut, mut done) = (Vec::new(), 0);
    let mut open = vec![(file.bytes.len(), MODULE)];
    let starts = file.definitions().iter().map(|found| (found.bytes.clone(), found.name.as_str()));
    for (bytes, name) in starts.chain([(file.bytes.len()..file.bytes.len(), MODULE)]) {
        while let Some(&(end, outer)) = open.last() {
            if done < end.min(bytes.start) {
                cut.push((done..end.min(bytes.start), outer));
                done = end.min(bytes.start);
            }
            if end > bytes.start {
                break;
            }
            open.pop();
        }
        open.push((bytes.end, name));
    }
    cut
}

/// The bodies of the wanted names.
pub fn read(file: &SourceFile, is_wanted: impl Fn(&str) -> bool) -> BTreeMap<&str, Body<'_>> {
    let Some(parsed) = file.parsed() else { return BTreeMap::new() };
    let (ranges, names): (Vec<_>, Vec<_>) = stretches(file).into_iter().filter(|(_, name)| is_wanted(name)).unzip();
    let name_at = |byte: usize| names.get(ranges.partition_point(|range| range.end <= byte)).copied().unwrap_or(MODULE);
    let mut tokens: BTreeMap<&str, Vec<Token<'_>>> = BTreeMap::new();
    for token in parsed.tokens_in(&file.bytes, &ranges) {
        tokens.entry(name_at(token.byte)).or_default().push(token);
    }
    let body = |own| Body { tokens: TokenList::new(&file.bytes, own), conditions: Vec::new(), exits: Exits::default() };
    let mut bodies: BTreeMap<_, _> = tokens.into_iter().map(|(name, own)| (name, body(own))).collect();
    let flow = ControlFlow::of(parsed, &file.bytes, &ranges);
    for found in flow.conditionals {
        if let Some(body) = bodies.get_mut(name_at(found.test.start)) {
            let [test, then, rest] = [&found.test, &found.then, &found.rest].map(|bytes| body.tokens.span_of(bytes));
            body.conditions.push(Conditional { test, then, rest, ..found });
        }
    }
    for (byte, exit) in flow.exits {
        if let Some(body) = bodies.get_mut(name_at(byte)) {
            body.exits.0.push((body.tokens.span_of(&(byte..byte)).start, exit));
        }
    }
    bodies
}
