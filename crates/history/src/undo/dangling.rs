//! Finds an undo that reads a name which nothing sets. No test may come by to show that, or a handler may hide it.

use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;
use tg_lang::{Language, Visit, walk};
use tree_sitter::Node;

use super::graft;
use crate::code::Code;

const BINDERS: &[&str] = &[
    "assignment",
    "assignment_expression",
    "for_in_clause",
    "for_in_statement",
    "for_statement",
    "formal_parameters",
    "lambda_parameters",
    "named_expression",
    "parameters",
    "variable_declarator",
];

#[derive(Default)]
struct Names {
    set: BTreeSet<Vec<u8>>,
    read: BTreeSet<Vec<u8>>,
}

fn names(code: &Code, bytes: &Range<usize>) -> Names {
    let mut names = Names::default();
    let Some(root) = code.node(bytes) else { return names };
    walk(root, |node, above| {
        let is_its = |field| above.last().is_some_and(|parent| parent.child_by_field_name(field) == Some(node));
        let binds = |parent: &Node<'_>| parent.kind().contains("pattern") || BINDERS.contains(&parent.kind());
        let is_set = above.last().is_some_and(|parent| binds(parent) && !is_its("right") && !is_its("value"));
        if node.kind() == "identifier" && (is_set || !(is_its("attribute") || is_its("name"))) {
            if is_set { &mut names.set } else { &mut names.read }.insert(code.bytes[node.byte_range()].to_vec());
        }
        Visit::Children
    });
    names
}

/// `code` was made from `today`, with text of the `donors`. In other languages a compiler tells.
pub fn dangles(code: &Code, today: &Code, donors: &[&Code]) -> bool {
    if !matches!(code.language(), Some(Language::Python | Language::JavaScript)) {
        return false;
    }
    let all = |code: &Code| names(code, &(0..code.bytes.len()));
    let known = all(today).read;
    let foreign: BTreeSet<Vec<u8>> = donors.iter().flat_map(|donor| &all(donor).set - &known).collect();
    code.functions.iter().filter(|function| !today.bytes.contains_str(&code.bytes[function.bytes.clone()])).any(
        |function| {
            let Some((now, body)) = today.namesake(function, code).zip(graft::body(code, function)) else {
                return false;
            };
            let (own, signature) = (names(code, &function.bytes), code.words(function.bytes.start..body.start_byte()));
            let unset = &(&names(today, &now.bytes).set | &foreign) - &own.set;
            unset
                .intersection(&own.read)
                .any(|name| !signature.contains(&name[..]) && code.binds(&name.to_str_lossy()).is_none())
        },
    )
}
