//! A function as a flat list of a syntax tree's leaves, without comments or layout.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

/// Indexes into a list of tokens.
pub type Span = Range<usize>;

const NULLS: &[&str] = &["NULL", "nullptr", "null", "None", "nil", "undefined"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Name,
    Type,
    Number,
    Text,
    /// A keyword, an operator or punctuation.
    Mark,
}

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub sort: Sort,
    /// What comparisons go by. Names that only one version has share an id, so that renaming changes nothing.
    pub id: u64,
    pub byte: usize,
    pub line: usize,
    /// The index of the matching bracket, or the token's own.
    pub partner: usize,
    /// The index of the bracket that is open here.
    pub inside: Option<usize>,
    /// Part of a cast, or of a list of type arguments.
    pub is_cast: bool,
}

impl Token<'_> {
    pub fn is_null(&self) -> bool {
        self.sort != Sort::Text && NULLS.contains(&self.text)
    }

    pub fn is_any(&self, marks: &[&str]) -> bool {
        self.sort != Sort::Text && marks.contains(&self.text)
    }

    pub fn number(&self) -> Option<i128> {
        let digits = (self.sort == Sort::Number).then(|| self.text.to_ascii_lowercase().replace('_', ""))?;
        let digits = digits.trim_end_matches(['u', 'l']);
        let value =
            digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| i128::from_str_radix(hex, 16)).ok()?;
        (value.unsigned_abs() <= u128::from(u64::MAX)).then_some(value)
    }
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// One id for a run of tokens. Casts and parentheses do not count.
pub fn fingerprint(tokens: &[Token<'_>]) -> u64 {
    let counted = tokens.iter().filter(|token| !token.is_cast && !token.is_any(&["(", ")"]));
    counted.fold(0, |sum, token| mix(sum, token.id))
}

pub fn mix(sum: u64, id: u64) -> u64 {
    (sum.rotate_left(23) ^ id).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

pub fn match_brackets(tokens: &mut [Token<'_>]) {
    let mut open: Vec<usize> = Vec::new();
    for at in 0..tokens.len() {
        tokens[at].partner = at;
        if tokens[at].is_any(&[")", "]", "}"])
            && let Some(start) = open.pop()
        {
            (tokens[start].partner, tokens[at].partner) = (at, start);
        }
        tokens[at].inside = open.last().copied();
        if tokens[at].is_any(&["(", "[", "{", "${"]) {
            open.push(at);
        }
    }
}

/// Where these marks stand outside any bracket.
pub fn outermost(tokens: &[Token<'_>], span: &Span, marks: &[&str]) -> Vec<usize> {
    std::iter::successors(Some(span.start), |&at| Some(tokens.get(at)?.partner.max(at) + 1))
        .take_while(|&at| at < span.end)
        .filter(|&at| tokens[at].is_any(marks) && !tokens[at].is_cast)
        .collect()
}

pub fn split(tokens: &[Token<'_>], span: &Span, marks: &[&str]) -> Vec<Span> {
    let cuts = outermost(tokens, span, marks);
    let starts = std::iter::once(span.start).chain(cuts.iter().map(|cut| cut + 1));
    starts.zip(cuts.iter().copied().chain([span.end])).map(|(start, end)| start..end).collect()
}

/// Without the parentheses, casts and branch hints around it.
pub fn bare(tokens: &[Token<'_>], mut span: Span) -> Span {
    while span.len() > 1 {
        let (first, last) = (&tokens[span.start], span.end - 1);
        if first.is_cast || (first.is_any(&["likely", "unlikely"]) && tokens[span.start + 1].partner == last) {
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
pub fn arguments(tokens: &[Token<'_>], name: usize) -> Option<Span> {
    let open = name + 1 + usize::from(tokens.get(name + 1)?.is_any(&["!"]));
    let bracket = tokens.get(open)?;
    (tokens[name].sort == Sort::Name && bracket.is_any(&["("]) && bracket.partner > open)
        .then_some(open + 1..bracket.partner)
}

/// The name of the call whose brackets directly hold this token.
pub fn callee<'t, 'a>(tokens: &'t [Token<'a>], at: usize) -> Option<&'t Token<'a>> {
    let name = tokens[at].inside?.checked_sub(1)?;
    arguments(tokens, name).map(|_| &tokens[name])
}

/// The `a` of `a.b`.
pub fn owner<'a>(tokens: &[Token<'a>], at: usize) -> Option<&'a str> {
    (at > 1 && tokens[at - 1].is_any(&[".", "::"])).then(|| tokens[at - 2].text)
}

/// The variables and fields in a span, without the owners of fields: `len` for `packet->len`.
pub fn values(tokens: &[Token<'_>], span: Span) -> Vec<usize> {
    let is_owner = |at: usize| {
        tokens.get(at + 1).is_some_and(|next| next.is_any(&[".", "->", "::"]))
            && (at + 2 >= tokens.len() || arguments(tokens, at + 2).is_none())
    };
    span.filter(|&at| tokens[at].sort == Sort::Name && !tokens[at].is_cast && !tokens[at].is_null())
        .filter(|&at| arguments(tokens, at).is_none() && !is_owner(at) && !tokens[at].is_any(&["self", "this"]))
        .collect()
}

/// A name with its owners and arguments, as in `html.escape(name)`.
pub fn whole(tokens: &[Token<'_>], at: usize) -> Span {
    let mut start = at;
    while start >= 2
        && at - start < 12
        && tokens[start - 1].is_any(&[".", "::", "->"])
        && tokens[start - 2].partner == start - 2
    {
        start -= 2;
    }
    start..arguments(tokens, at).map_or(at, |arguments| arguments.end) + 1
}
