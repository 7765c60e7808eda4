//! Switches off the guards that a fix added, where they now stand and however they have been reworded.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;
use tg_lang::{Language, Visit, walk};
use tree_sitter::Node;

use super::{Piece, Splice};
use crate::code::{Code, Line, likeness, terms, words};
use crate::fix::Change;

/// In percent, with the bonus for standing in the same function.
const LEAST_LIKENESS: usize = 70;
const SAME_STATEMENT: usize = 50;
const SAME_FUNCTION: usize = 20;
/// For a guard that has been written anew, perhaps in another file.
const LEAST_KINSHIP: usize = 30;
const MAX_REWORDED: usize = 5;
const EXITS: &[&str] = &["raise", "throw", "return", "continue", "break", "panic", "abort"];
const FAILURES: &[&str] = &["False", "None", "err", "false", "nil", "null", "undefined"];
const BLOCKS: &[&str] = &["block", "compound_statement", "statement_block", "statement_list"];
const LISTS: &[&str] = &[
    "argument_list",
    "arguments",
    "array",
    "array_expression",
    "dictionary",
    "list",
    "literal_value",
    "object",
    "set",
    "tuple",
];

/// In the order in which they are tried.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Condition,
    Operand,
    Call,
    Statement,
    Item,
}

/// Something that can be switched off.
struct Site<'a> {
    kind: Kind,
    bytes: Range<usize>,
    /// For a condition, with what it leads to.
    context: Range<usize>,
    code: &'a Code,
    /// The likelier way first.
    ways: Vec<Vec<Splice>>,
}

#[derive(Default)]
pub struct Guards<'a> {
    /// Early exits.
    pub conditions: Vec<Piece<'a>>,
    /// Other conditions, operands, calls, statements and items, and then each the other way.
    pub steps: Vec<Piece<'a>>,
    /// Early exits that speak as one of the fix's did, and those that the fixed functions have gained since.
    pub guesses: Vec<Piece<'a>>,
}

impl<'a> Guards<'a> {
    pub fn add(&mut self, change: &'a Change, homes: &[&'a Code], everywhere: &[&'a Code]) {
        let (added, [before, after]) =
            (change.added(), [&change.before, &change.after].map(|code| code.key(0..code.bytes.len())));
        let is_written =
            |site: &Site<'_>| added.iter().any(|range| range.start < site.bytes.end && site.bytes.start < range.end);
        let is_new = |site: &Site<'_>| after.find_iter(&site.key()).count() > before.find_iter(&site.key()).count();
        let (mut marks, older): (Vec<Site<'_>>, Vec<Site<'_>>) = sites(&change.after)
            .into_iter()
            .partition(|site| is_written(site) && is_new(site) && site.is_added_by(change, &added));
        marks.sort_by_key(|mark| mark.kind);
        let today: Vec<Site<'a>> = homes.iter().flat_map(|code| sites(code)).collect();
        let piece = |site: &Site<'a>, way: usize| {
            Some(Piece { change, today: site.code, splices: site.ways.get(way)?.clone(), twin: None })
        };
        let (mut taken, mut second_ways, mut lost) = (BTreeSet::new(), Vec::new(), Vec::new());
        for mark in &marks {
            let alike = today.iter().enumerate().filter(|(at, site)| site.kind == mark.kind && !taken.contains(at));
            let mut alike: Vec<(usize, usize)> = alike
                .map(|(at, site)| (mark.likeness(site), at))
                .filter(|(likeness, _)| *likeness >= LEAST_LIKENESS)
                .collect();
            alike.sort_unstable();
            // What is more like a site from before the fix is that one.
            let is_the_marks = |(likeness, at): &(usize, usize)| {
                older.iter().all(|old| old.kind != mark.kind || old.likeness(&today[*at]) <= *likeness)
            };
            let Some((_, at)) = alike.iter().copied().rev().find(is_the_marks) else {
                lost.push(mark);
                continue;
            };
            // A guard may have been copied since, and one copy left on would hide that the other is off.
            let best = &today[at];
            let is_copy = |site: &Site<'_>| {
                site.code.path == best.code.path
                    && site.code.key(site.context.clone()) == best.code.key(best.context.clone())
            };
            let copies: Vec<usize> = alike
                .into_iter()
                .filter(|found| is_copy(&today[found.1]) && is_the_marks(found))
                .map(|(_, at)| at)
                .collect();
            let all = |way: usize| {
                let splices = copies.iter().filter_map(|at| today[*at].ways.get(way)).flatten().cloned().collect();
                piece(best, way).map(|piece| Piece { splices, ..piece })
            };
            if best.exits() { &mut self.conditions } else { &mut self.steps }.extend(all(0));
            second_ways.extend(all(1).filter(|_| !best.refuses()));
            taken.extend(copies);
        }
        self.steps.extend(second_ways);
        let all: Vec<Site<'a>> = everywhere.iter().flat_map(|code| sites(code)).filter(Site::exits).collect();
        let mut reworded = Vec::new();
        for mark in lost.into_iter().filter(|mark| mark.exits()) {
            let said = terms(&mark.code.bytes[mark.context.clone()]);
            let alike = |site: &Site<'_>| likeness(&said, &terms(&site.code.bytes[site.context.clone()]));
            reworded.extend(
                all.iter()
                    .map(|site| (Reverse(alike(site)), site))
                    .filter(|(Reverse(alike), _)| *alike >= LEAST_KINSHIP),
            );
        }
        reworded.sort_by_key(|(alike, _)| *alike);
        self.guesses.extend(reworded.into_iter().take(MAX_REWORDED).filter_map(|(_, site)| piece(site, 0)));
        let fixed: BTreeSet<&str> = change.functions().map(|function| tg_lang::split_name(&function.name).1).collect();
        for (_, site) in today.iter().enumerate().filter(|(at, _)| !taken.contains(at)) {
            let is_in_the_fix = site.function().is_some_and(|name| fixed.contains(name));
            if is_in_the_fix && site.exits() && !before.contains_str(site.key()) {
                self.guesses.extend(piece(site, 0));
            }
        }
    }
}

impl Site<'_> {
    fn key(&self) -> Vec<u8> {
        self.code.key(self.bytes.clone())
    }

    /// A step that the fix only changed was there before it, and the code cannot do without.
    fn is_added_by(&self, change: &Change, added: &[Range<usize>]) -> bool {
        let [old, new] = &change.lines;
        let touches = |line: &Line| line.bytes.start < self.bytes.end && self.bytes.start < line.bytes.end;
        let hunks = change.hunks.iter().filter(|[_, lines]| new[lines.clone()].iter().any(touches));
        let replaced: Vec<BTreeSet<&[u8]>> = hunks
            .flat_map(|[lines, _]| &old[lines.clone()])
            .map(|line| change.before.words(line.bytes.clone()))
            .collect();
        let own = self.code.words(self.bytes.clone());
        match self.kind {
            Kind::Condition | Kind::Operand => true,
            Kind::Item => new.iter().filter(|line| touches(line)).all(|line| added.contains(&line.bytes)),
            Kind::Call => {
                let callee = self.code.node(&self.bytes).and_then(|call| call.child_by_field_name("arguments"));
                let callee = callee
                    .and_then(|arguments| words(&self.code.bytes[self.bytes.start..arguments.start_byte()]).last());
                callee.is_some_and(|name| replaced.iter().all(|line| !line.contains(name)))
            }
            Kind::Statement => {
                new.iter().filter(|line| touches(line)).all(|line| added.contains(&line.bytes))
                    && replaced.iter().all(|line| likeness(line, &own) < SAME_STATEMENT)
            }
        }
    }

    /// The words of the statement with which a condition's branch ends.
    fn ending(&self) -> Vec<&[u8]> {
        let Some(mut last) = self.code.node(&self.context).filter(|_| self.kind == Kind::Condition) else {
            return Vec::new();
        };
        last = last.child_by_field_name("consequence").unwrap_or(last);
        while let Some(inner) = last
            .named_children(&mut last.walk())
            .filter(|inner| !inner.is_extra())
            .last()
            .filter(|_| BLOCKS.contains(&last.kind()))
        {
            last = inner;
        }
        words(&self.code.bytes[last.byte_range()]).collect()
    }

    fn exits(&self) -> bool {
        self.ending().first().is_some_and(|first| EXITS.iter().any(|exit| exit.as_bytes() == *first))
    }

    /// Whether it leaves with an error, or with nothing. Made to hold always, it would close more and reopen nothing.
    fn refuses(&self) -> bool {
        let is_failure = |word: &&[u8]| FAILURES.iter().any(|failure| failure.as_bytes() == *word);
        self.exits() && !matches!(&self.ending()[..], [b"return", rest @ ..] if !rest.iter().all(is_failure))
    }

    fn function(&self) -> Option<&str> {
        self.code.function_at(self.bytes.start).map(|function| tg_lang::split_name(&function.name).1)
    }

    fn likeness(&self, other: &Self) -> usize {
        let of = |part: fn(&Self) -> &Range<usize>| {
            likeness(&self.code.words(part(self).clone()), &other.code.words(part(other).clone()))
        };
        let (own, around) = (of(|site| &site.bytes), of(|site| &site.context));
        (2 * own.max(around) + own.min(around)) / 3
            + if self.function() == other.function() { SAME_FUNCTION } else { 0 }
    }
}

fn sites(code: &Code) -> Vec<Site<'_>> {
    let mut sites = Vec::new();
    let Some(parsed) = &code.parsed else { return sites };
    walk(parsed.tree.root_node(), |node, above| {
        let mut add = |kind, node: Node<'_>, context: Range<usize>, ways: Vec<Vec<Splice>>| {
            let is_code = !ways.is_empty() && !code.key(node.byte_range()).is_empty();
            sites.extend(is_code.then(|| Site { kind, bytes: node.byte_range(), context, code, ways }));
        };
        if let Some((condition, context)) = condition(node) {
            add(Kind::Condition, condition, context, switched(code, condition));
        }
        if let Some(parent) = above.last().filter(|_| node.is_named() && !node.is_extra()) {
            for (kind, ways) in [
                (Kind::Operand, without_operand(code, node, *parent)),
                (Kind::Call, unwrapped(code, node, *parent)),
                (Kind::Statement, without_statement(code, node)),
                (Kind::Item, without_item(node, *parent)),
            ] {
                add(kind, node, node.byte_range(), ways.into_iter().map(|splice| vec![splice]).collect());
            }
        }
        Visit::Children
    });
    sites
}

fn condition(node: Node<'_>) -> Option<(Node<'_>, Range<usize>)> {
    let mut condition = match node.kind() {
        "if_statement" | "elif_clause" | "if_expression" | "ternary_expression" => {
            node.child_by_field_name("condition")?
        }
        "conditional_expression" => node.child_by_field_name("condition").or_else(|| node.named_child(1))?,
        _ => return None,
    };
    if matches!(condition.kind(), "parenthesized_expression" | "condition_clause") {
        condition = condition.named_child(0)?;
    }
    let end = node.child_by_field_name("consequence").unwrap_or(node).end_byte().max(condition.end_byte());
    (!condition.kind().starts_with("let_")).then(|| (condition, condition.start_byte()..end))
}

/// The condition stays, so that a compiler finds no name unused.
fn switched(code: &Code, condition: Node<'_>) -> Vec<Vec<Splice>> {
    let (off, on) = match code.language() {
        Some(Language::Python) => ("False and (", "True or ("),
        Some(Language::C) => ("0 && (", "1 || ("),
        _ => ("false && (", "true || ("),
    };
    let Range { start, end } = condition.byte_range();
    [off, on].map(|text| vec![(start..start, text.into()), (end..end, b")".to_vec())]).into()
}

fn without_operand(code: &Code, node: Node<'_>, parent: Node<'_>) -> Vec<Splice> {
    let field = |name| parent.child_by_field_name(name);
    let is_logical = field("operator").is_some_and(|operator| matches!(operator.kind(), "and" | "or" | "&&" | "||"));
    let other = if field("left") == Some(node) { field("right") } else { field("left") };
    Vec::from_iter(
        other.filter(|_| is_logical).map(|other| (parent.byte_range(), code.bytes[other.byte_range()].to_vec())),
    )
}

/// `clean(x)` or `x.clean()` as `x`.
fn unwrapped(code: &Code, node: Node<'_>, parent: Node<'_>) -> Vec<Splice> {
    let is_value =
        !matches!(parent.kind(), "expression_statement" | "raise_statement" | "throw_statement" | "decorator");
    let Some(arguments) = node.child_by_field_name("arguments").filter(|_| is_value) else { return Vec::new() };
    let callee = node.child_by_field_name("function").unwrap_or(node);
    let receiver = ["object", "operand", "value"].into_iter().find_map(|field| callee.child_by_field_name(field));
    let is_variable = |part: &Node<'_>| {
        let text = &code.bytes[part.byte_range()];
        let is_literal = ["string", "regex", "number", "integer", "literal", "keyword_argument"]
            .iter()
            .any(|kind| part.kind().contains(kind));
        !is_literal && !matches!(text, b"self" | b"this") && text.to_str().is_ok_and(|name| code.binds(name).is_none())
    };
    let inner = arguments
        .named_children(&mut arguments.walk())
        .find(is_variable)
        .into_iter()
        .chain(receiver.filter(is_variable));
    inner.map(|inner| (node.byte_range(), code.bytes[inner.byte_range()].to_vec())).collect()
}

fn without_statement(code: &Code, node: Node<'_>) -> Vec<Splice> {
    let is_python = code.language() == Some(Language::Python);
    let instead = match node.kind() {
        "decorator" | "annotation" | "marker_annotation" => {
            return vec![(code.whole_lines(&node.byte_range()), Vec::new())];
        }
        "expression_statement" | "assert_statement" | "assignment_statement" | "delete_statement" => {
            if is_python {
                "pass"
            } else {
                ";"
            }
        }
        _ => return Vec::new(),
    };
    // Without the first assignment to a name, nothing would run.
    let target = node
        .named_child(0)
        .and_then(|only| only.child_by_field_name("left"))
        .filter(|left| is_python && !matches!(left.kind(), "attribute" | "subscript"));
    let from = code.function_at(node.start_byte()).map_or(0, |function| function.bytes.start);
    let is_first =
        target.is_some_and(|left| !code.words(left.byte_range()).is_subset(&code.words(from..node.start_byte())));
    Vec::from_iter((!is_first).then(|| (node.byte_range(), instead.into())))
}

/// A keyword argument, or an entry of a table.
fn without_item(node: Node<'_>, parent: Node<'_>) -> Vec<Splice> {
    let is_optional = !parent.kind().starts_with("argument") || node.kind() == "keyword_argument";
    let end = node.next_sibling().filter(|comma| comma.kind() == ",").unwrap_or(node).end_byte();
    Vec::from_iter((LISTS.contains(&parent.kind()) && is_optional).then(|| (node.start_byte()..end, Vec::new())))
}
