//! Lays test modules that were carved from a Rust source file back into it.

use std::ops::Range;

use super::lexer::{Language, Token, lex, nesting};
use crate::RepoPath;

/// A `mod` at the top level.
struct Module {
    name: Vec<u8>,
    /// With its attributes.
    bytes: Range<usize>,
    is_for_tests: bool,
}

/// Whether the copy is only `#[cfg(test)]` modules, carved from a source file.
pub fn is_module(path: &RepoPath, kept: &[u8]) -> bool {
    carved(path, kept).is_some()
}

/// What goes at `path` in the snapshot: the copy itself, or the live file with the copy's modules for its own.
pub fn laid(path: &RepoPath, kept: &[u8], live: Option<&[u8]>) -> Vec<u8> {
    let (Some(carved), Some(live)) = (carved(path, kept), live) else { return kept.to_vec() };
    let mut out = live.to_vec();
    for module in carved {
        let text = &kept[module.bytes];
        let twins = modules(&out).0.into_iter().filter(|twin| twin.name == module.name);
        match twins.min_by_key(|twin| !twin.is_for_tests) {
            Some(twin) => out = [&out[..twin.bytes.start], text, &out[twin.bytes.end..]].concat(),
            None => out = [&out[..], b"\n", text, b"\n"].concat(),
        }
    }
    out
}

fn carved(path: &RepoPath, kept: &[u8]) -> Option<Vec<Module>> {
    let (found, items) = (Language::of(path) == Some(Language::Rust)).then(|| modules(kept))?;
    let is_carved = |module: &Module| module.is_for_tests && kept[module.bytes.clone()].ends_with(b"}");
    (items > 0 && items == found.len() && found.iter().all(is_carved)).then_some(found)
}

/// With the number of all items at the top level.
fn modules(source: &[u8]) -> (Vec<Module>, usize) {
    let tokens = lex(Language::Rust, source).unwrap_or_default();
    let (mut found, mut items, mut from, mut depth) = (Vec::new(), 0, 0, 0);
    let mut name = None;
    for (at, token) in tokens.iter().enumerate() {
        depth += nesting(&token.text);
        if depth != 0 {
            continue;
        }
        let is_inner_attribute = token.text == b"]" && spells(&tokens[from..], "# !");
        if token.text == b"mod" {
            name = tokens.get(at + 1).map(|name| (name.text.clone(), at));
        } else if token.text == b";" || token.text == b"}" || is_inner_attribute {
            found.extend(name.take().map(|(name, keyword)| {
                let is_gate =
                    |at| ["# [ cfg ( test )", "# [ cfg ( all ( test ,"].iter().any(|gate| spells(&tokens[at..], gate));
                Module {
                    name,
                    bytes: tokens[from].bytes.start..token.bytes.end,
                    is_for_tests: (from..keyword).any(is_gate),
                }
            }));
            (items, from) = (items + 1, at + 1);
        }
    }
    (found, items + usize::from(from < tokens.len()))
}

fn spells(tokens: &[Token], words: &str) -> bool {
    words.split(' ').enumerate().all(|(at, word)| tokens.get(at).is_some_and(|token| token.text == word.as_bytes()))
}
