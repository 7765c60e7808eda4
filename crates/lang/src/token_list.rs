//! Code as a flat list of its syntax tree's leaves, each with its place, and without comments, imports or layout.
//!
//! Unlike a tree, such a list can be searched for runs of tokens, and still reads well around a macro that does not parse.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::{Deref, DerefMut, Range};

use bstr::ByteSlice;
use tree_sitter::Node;

use crate::language::Parsed;
use crate::tokens::is_docstring;
use crate::walk::{Visit, walk_within};

/// Indexes into a [`TokenList`].
pub type Span = Range<usize>;

const NULLS: &[&str] = &["NULL", "nullptr", "null", "None", "nil", "undefined"];
const MEMBER_SIGNS: &[&str] = &[".", "::", "->"];
const MAX_QUOTE_CHARS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Name,
    Type,
    Number,
    /// The content of a string. Its quotes are tokens of their own.
    Text,
    /// A keyword, an operator or punctuation.
    Mark,
}

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub kind: TokenKind,
    /// What fingerprints are made of: a hash of the text, with both kinds of quote alike.
    pub id: u64,
    pub byte: usize,
    pub line: usize,
    /// The index of the matching bracket, or else the token's own.
    pub partner: usize,
    /// The index of the bracket that is open here.
    pub inside: Option<usize>,
    /// Whether it is part of a cast, or of a list of type arguments.
    pub is_cast: bool,
}

impl<'a> Token<'a> {
    fn of(node: Node<'_>, source: &'a [u8], is_cast: bool) -> Option<Self> {
        let text = source.get(node.byte_range())?.to_str().unwrap_or("?");
        let kind = match node.kind() {
            _ if !node.is_named() => TokenKind::Mark,
            "type_identifier" | "primitive_type" => TokenKind::Type,
            "string_start" | "string_end" => TokenKind::Mark,
            kind if kind.ends_with("identifier") => TokenKind::Name,
            kind if ["string", "char", "escape"].iter().any(|word| kind.contains(word)) => TokenKind::Text,
            _ if text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()) => TokenKind::Number,
            _ => TokenKind::Mark,
        };
        let mut hasher = DefaultHasher::new();
        if text == "'" { "\"" } else { text }.hash(&mut hasher);
        let (id, byte, line) = (hasher.finish(), node.start_byte(), node.start_position().row + 1);
        let is_blank = kind != TokenKind::Text && text.trim().is_empty();
        (!is_blank).then_some(Self { text, kind, id, byte, line, partner: 0, inside: None, is_cast })
    }

    /// Whether it is one of these, outside any string.
    pub fn is_any(&self, texts: &[&str]) -> bool {
        self.kind != TokenKind::Text && texts.contains(&self.text)
    }

    pub fn is_name(&self) -> bool {
        self.kind == TokenKind::Name
    }

    pub fn is_text(&self) -> bool {
        self.kind == TokenKind::Text
    }

    pub fn is_null(&self) -> bool {
        self.is_any(NULLS)
    }

    pub fn is_true(&self) -> bool {
        self.is_any(&["true", "True", "TRUE"])
    }

    pub fn is_false(&self) -> bool {
        self.is_any(&["false", "False", "FALSE"])
    }

    /// Whether it is the keyword before the name of a function or a class.
    pub fn starts_definition(&self) -> bool {
        self.is_any(&["def", "function", "fn", "func", "class"])
    }

    /// The value of a decimal or hexadecimal integer.
    pub fn number(&self) -> Option<i128> {
        let digits = (self.kind == TokenKind::Number).then(|| self.text.to_ascii_lowercase().replace('_', ""))?;
        let digits = digits.trim_end_matches(['u', 'l']);
        let value =
            digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| i128::from_str_radix(hex, 16)).ok()?;
        (value.unsigned_abs() <= u128::from(u64::MAX)).then_some(value)
    }
}

/// One number for a run of tokens.
pub fn fingerprint<'t, 'a: 't>(tokens: impl IntoIterator<Item = &'t Token<'a>>) -> u64 {
    tokens.into_iter().fold(0, |sum, token| (sum.rotate_left(23) ^ token.id).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

impl Parsed {
    /// The tokens that start in the `ranges`, which are in order. [`TokenList::new`] then matches their brackets.
    pub fn tokens_in<'a>(&self, source: &'a [u8], ranges: &[Range<usize>]) -> Vec<Token<'a>> {
        let (language, mut tokens, mut cast) = (self.language, Vec::new(), 0..0);
        walk_within(self.tree.root_node(), ranges, |node, above| {
            let is_directive_test = above.last().is_some_and(|outer| {
                language.is_directive(*outer) && outer.child_by_field_name("condition") == Some(node)
            });
            if is_directive_test || language.is_import(node) || node.kind().ends_with("comment") || is_docstring(node) {
                return Visit::Skip;
            }
            if node.child_count() == 0 || node.kind() == "string_content" {
                tokens.extend(Token::of(node, source, cast.contains(&node.start_byte())));
                return Visit::Skip;
            }
            if node.start_byte() >= cast.end {
                cast = cast_in(node).unwrap_or(0..0);
            }
            Visit::Children
        });
        tokens
    }
}

fn cast_in(node: Node<'_>) -> Option<Range<usize>> {
    match node.kind() {
        "cast_expression" => Some(node.start_byte()..node.child_by_field_name("value")?.start_byte()),
        "type_arguments" | "template_argument_list" => Some(node.byte_range()),
        _ => None,
    }
}

pub struct TokenList<'a> {
    source: &'a [u8],
    tokens: Vec<Token<'a>>,
}

impl<'a> Deref for TokenList<'a> {
    type Target = [Token<'a>];

    fn deref(&self) -> &Self::Target {
        &self.tokens
    }
}

impl DerefMut for TokenList<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.tokens
    }
}

impl<'a> TokenList<'a> {
    pub fn new(source: &'a [u8], mut tokens: Vec<Token<'a>>) -> Self {
        let mut open: Vec<usize> = Vec::new();
        for at in 0..tokens.len() {
            tokens[at].partner = at;
            if let Some(start) = open.pop_if(|_| tokens[at].is_any(&[")", "]", "}"])) {
                (tokens[start].partner, tokens[at].partner) = (at, start);
            }
            tokens[at].inside = open.last().copied();
            open.extend(tokens[at].is_any(&["(", "[", "{", "${"]).then_some(at));
        }
        Self { source, tokens }
    }

    /// The tokens that start in a range of bytes.
    pub fn span_of(&self, bytes: &Range<usize>) -> Span {
        self.partition_point(|token| token.byte < bytes.start)..self.partition_point(|token| token.byte < bytes.end)
    }

    /// Whether there is a token at this index, and it is one of these.
    pub fn is_at(&self, at: usize, texts: &[&str]) -> bool {
        self.get(at).is_some_and(|token| token.is_any(texts))
    }

    /// Whether the token before this index is one of these.
    pub fn follows(&self, at: usize, texts: &[&str]) -> bool {
        at > 0 && self.is_at(at - 1, texts)
    }

    /// Whether a token is directly inside this kind of bracket.
    pub fn is_inside(&self, at: usize, bracket: &str) -> bool {
        self[at].inside.is_some_and(|open| self[open].text == bracket)
    }

    /// The [`fingerprint`] of a span, in which casts and parentheses do not count.
    pub fn key(&self, span: Span) -> u64 {
        fingerprint(self[span].iter().filter(|token| !token.is_cast && !token.is_any(&["(", ")"])))
    }

    /// Where these marks stand in a span, outside any bracket.
    pub fn outermost(&self, span: &Span, marks: &[&str]) -> Vec<usize> {
        std::iter::successors(Some(span.start), |&at| Some(self.get(at)?.partner.max(at) + 1))
            .take_while(|&at| at < span.end)
            .filter(|&at| self[at].is_any(marks) && !self[at].is_cast)
            .collect()
    }

    /// The parts of a span between its [`Self::outermost`] marks.
    pub fn split_at_marks(&self, span: &Span, marks: &[&str]) -> Vec<Span> {
        let cuts = self.outermost(span, marks);
        let starts = std::iter::once(span.start).chain(cuts.iter().map(|cut| cut + 1));
        starts.zip(cuts.iter().copied().chain([span.end])).map(|(start, end)| start..end).collect()
    }

    /// A span without the parentheses, casts and branch hints around it.
    pub fn unwrapped(&self, mut span: Span) -> Span {
        while span.len() > 1 {
            let (first, last) = (&self[span.start], span.end - 1);
            if first.is_cast || (first.is_any(&["likely", "unlikely"]) && self[span.start + 1].partner == last) {
                span.start += 1;
            } else if first.is_any(&["("]) && first.partner == last {
                span = span.start + 1..last;
            } else {
                break;
            }
        }
        span
    }

    /// The arguments, if the token at `name` is called.
    pub fn arguments(&self, name: usize) -> Option<Span> {
        let open = name + 1 + usize::from(self.is_at(name + 1, &["!"]));
        let is_called = self.is_at(open, &["("]) && self[name].is_name() && self[open].partner > open;
        is_called.then(|| open + 1..self[open].partner)
    }

    pub fn is_call(&self, name: usize) -> bool {
        self.arguments(name).is_some()
    }

    /// The name of the call whose brackets directly hold this token.
    pub fn callee(&self, at: usize) -> Option<&'a str> {
        self[at].inside?.checked_sub(1).filter(|name| self.is_call(*name)).map(|name| self[name].text)
    }

    /// The `a` of `a.b`.
    pub fn owner(&self, at: usize) -> Option<&'a str> {
        (at > 1 && self.follows(at, &[".", "::"])).then(|| self[at - 2].text)
    }

    /// The variables and fields in a span, without the owners of fields: `len` for `packet->len`.
    pub fn values(&self, span: Span) -> Vec<&'a str> {
        let is_value = |&at: &usize| {
            let (token, is_owner) = (&self[at], self.is_at(at + 1, MEMBER_SIGNS) && !self.is_call(at + 2));
            let is_fixed = token.is_null() || token.is_any(&["self", "this"]);
            token.is_name() && !token.is_cast && !is_fixed && !is_owner && !self.is_call(at)
        };
        span.filter(is_value).map(|at| self[at].text).collect()
    }

    /// A name with its owners and its arguments, as in `html.escape(name)`.
    pub fn expression_at(&self, name: usize) -> Span {
        let mut start = name;
        while start >= 2
            && name - start < 12
            && self.follows(start, MEMBER_SIGNS)
            && self[start - 2].partner == start - 2
        {
            start -= 2;
        }
        start..self.arguments(name).map_or(name, |arguments| arguments.end) + 1
    }

    /// The source of a span with its brackets closed, on one line and cut short.
    pub fn quote(&self, span: &Span) -> String {
        let partners = || self[span.clone()].iter().map(|token| token.partner);
        let (Some(first), Some(last)) = (partners().min(), partners().max()) else { return String::new() };
        let (first, last) = (&self[first.min(span.start)], &self[last.max(span.end - 1)]);
        let text = self.source.get(first.byte..last.byte + last.text.len()).unwrap_or_default().to_str_lossy();
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let shown = line.chars().filter(|c| !c.is_control()).take(MAX_QUOTE_CHARS);
        shown.chain(line.chars().nth(MAX_QUOTE_CHARS).map(|_| '…')).collect()
    }
}
