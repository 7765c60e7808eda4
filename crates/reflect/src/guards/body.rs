//! Reads functions from a syntax tree: their tokens, and the conditions in them.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;
use tg_lang::{MODULE, ParsedFile, Visit, is_import, walk};
use tree_sitter::Node;

use super::tokens::{self, Sort, Span, Token};

const TESTS: &[&str] = &["&&", "||", "and", "or", "<", "<=", ">", ">=", "==", "!=", "===", "!=="];
const MAX_QUOTE: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Branch,
    Loop,
    Assertion,
    /// A test that is returned or stored, or that picks a value.
    Value,
}

#[derive(Clone, Debug)]
pub struct Condition {
    pub form: Form,
    pub test: Span,
    /// What runs if the test holds.
    pub then: Span,
    /// What follows in the same block.
    pub rest: Span,
}

/// All that goes by one name in a file, without the definitions inside it.
#[derive(Default)]
pub struct Body<'a> {
    source: &'a [u8],
    pub tokens: Vec<Token<'a>>,
    pub conditions: Vec<Condition>,
}

/// Cuts a file into stretches, each with the innermost name that holds it.
pub fn stretches(side: &ParsedFile) -> Vec<(Range<usize>, &str)> {
    let (mut cut, mut done) = (Vec::new(), 0);
    let mut open = vec![(side.source.len(), MODULE)];
    let starts = side.definitions.iter().map(|found| (found.bytes.clone(), found.name.as_str()));
    for (bytes, name) in starts.chain([(side.source.len()..side.source.len(), MODULE)]) {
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

/// Reads the wanted names in one pass.
pub fn read(side: &ParsedFile, is_wanted: impl Fn(&str) -> bool) -> BTreeMap<&str, Body<'_>> {
    let mut wanted = stretches(side);
    wanted.retain(|(_, name)| is_wanted(name));
    let mut bodies: BTreeMap<&str, Body<'_>> = BTreeMap::new();
    let mut cast = 0..0;
    walk(side.parsed.tree.root_node(), |node, above| {
        let next = wanted.get(wanted.partition_point(|(bytes, _)| bytes.end <= node.start_byte()));
        let Some((bytes, name)) = next.filter(|(bytes, _)| bytes.start < node.end_byte()) else { return Visit::Skip };
        let is_directive = above.last().is_some_and(|outer| {
            outer.kind().starts_with("preproc") && outer.child_by_field_name("condition") == Some(node)
        });
        if is_directive || node.kind().ends_with("comment") || is_import(node.kind()) || is_docstring(node) {
            return Visit::Skip;
        }
        if !bytes.contains(&node.start_byte()) {
            return Visit::Children;
        }
        let body = bodies.entry(name).or_default();
        body.source = &side.source;
        if node.child_count() == 0 || node.kind() == "string_content" {
            body.tokens.extend(token(node, &side.source, cast.contains(&node.start_byte())));
            return Visit::Skip;
        }
        if node.start_byte() >= cast.end {
            cast = cast_in(node).unwrap_or(0..0);
        }
        let is_known = |found: &Condition| {
            found.form == Form::Value
                && body.conditions.last().is_some_and(|last| last.test.contains(&found.test.start))
        };
        let found = condition(node, above).filter(|found| !is_known(found));
        body.conditions.extend(found);
        Visit::Children
    });
    bodies.values_mut().for_each(Body::index);
    bodies
}

fn is_docstring(node: Node<'_>) -> bool {
    node.kind() == "expression_statement" && node.child(0).is_some_and(|first| first.kind() == "string")
}

fn cast_in(node: Node<'_>) -> Option<Range<usize>> {
    match node.kind() {
        "cast_expression" => Some(node.start_byte()..node.child_by_field_name("value")?.start_byte()),
        "type_arguments" | "template_argument_list" => Some(node.byte_range()),
        _ => None,
    }
}

fn token<'a>(node: Node<'_>, source: &'a [u8], is_cast: bool) -> Option<Token<'a>> {
    let text = source.get(node.byte_range())?.to_str().unwrap_or("?");
    let kind = node.kind();
    let sort = match kind {
        _ if !node.is_named() => Sort::Mark,
        "type_identifier" | "primitive_type" => Sort::Type,
        "string_start" | "string_end" => Sort::Mark,
        _ if kind.ends_with("identifier") => Sort::Name,
        _ if kind.contains("string") || kind.contains("char") || kind.contains("escape") => Sort::Text,
        _ if text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()) => Sort::Number,
        _ => Sort::Mark,
    };
    let id = tokens::hash(if text == "'" { "\"" } else { text });
    let (byte, line) = (node.start_byte(), node.start_position().row + 1);
    (sort == Sort::Text || !text.trim().is_empty()).then_some(Token {
        text,
        sort,
        id,
        byte,
        line,
        partner: 0,
        inside: None,
        is_cast,
    })
}

/// Its spans are in bytes, until [`Body::index`].
fn condition(node: Node<'_>, above: &[Node<'_>]) -> Option<Condition> {
    let field = |name: &str| node.child_by_field_name(name);
    let mut blocks = above.iter().rev().take(64);
    let mut block_end = || {
        let block = blocks.find(|outer| matches!(outer.kind(), "block" | "compound_statement" | "statement_block"));
        block.or(above.last()).map_or(node.end_byte(), Node::end_byte)
    };
    let (form, test, then) = match node.kind() {
        "if_statement" | "if_expression" | "elif_clause" => (Form::Branch, field("condition")?, field("consequence")),
        "while_statement" | "while_expression" | "do_statement" | "for_statement" => {
            (Form::Loop, field("condition")?, field("body"))
        }
        "except_clause" | "catch_clause" if node.named_child_count() > 1 => {
            (Form::Branch, node.named_child(0)?, node.named_children(&mut node.walk()).last())
        }
        "expression_case" if above.last()?.child_by_field_name("value").is_none() => {
            (Form::Branch, field("value")?, node.named_children(&mut node.walk()).last())
        }
        "for_clause" => (Form::Loop, field("condition")?, above.last()?.child_by_field_name("body")),
        "conditional_expression" | "ternary_expression" => {
            (Form::Value, field("condition").or_else(|| node.named_child(1))?, Some(node))
        }
        "assert_statement" => (Form::Assertion, node.named_child(0)?, None),
        "boolean_operator" | "comparison_operator" => (Form::Value, node, Some(node)),
        "binary_expression" if TESTS.contains(&field("operator")?.kind()) => (Form::Value, node, Some(node)),
        _ => return None,
    };
    let then = then.map_or(test.end_byte()..test.end_byte(), |then| then.byte_range());
    Some(Condition { form, test: test.byte_range(), rest: then.end..block_end().max(then.end), then })
}

impl Body<'_> {
    fn index(&mut self) {
        tokens::match_brackets(&mut self.tokens);
        let index = |byte: usize| self.tokens.partition_point(|token| token.byte < byte);
        for found in &mut self.conditions {
            for span in [&mut found.test, &mut found.then, &mut found.rest] {
                *span = index(span.start)..index(span.end);
            }
        }
    }

    /// The source of a span with its brackets closed, on one line and cut short.
    pub fn quote(&self, span: &Span) -> String {
        let partners = || self.tokens[span.clone()].iter().map(|token| token.partner);
        let (start, last) = (partners().min().unwrap_or(span.start), partners().max());
        let tokens = &self.tokens[start.min(span.start)..last.map_or(span.end, |last| span.end.max(last + 1))];
        let bytes =
            tokens.first().zip(tokens.last()).map_or(0..0, |(first, last)| first.byte..last.byte + last.text.len());
        let text = self.source.get(bytes).unwrap_or_default().to_str_lossy();
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut shown: String = line.chars().filter(|c| !c.is_control()).take(MAX_QUOTE).collect();
        if line.chars().nth(MAX_QUOTE).is_some() {
            shown.push('…');
        }
        shown
    }

    pub fn bytes(&self) -> Range<usize> {
        self.tokens.first().zip(self.tokens.last()).map_or(0..0, |(first, last)| first.byte..last.byte + 1)
    }

    /// The tokens of a span, up to a limit that keeps the work for each guard constant.
    pub fn near(&self, span: &Span) -> Span {
        span.start.min(self.tokens.len())..span.end.min(span.start + 600).min(self.tokens.len())
    }
}
