//! Whether an edit stays inside the bodies of functions, and which those are.

use std::ops::RangeInclusive;

use tg_policy::RepoPath;
use tree_sitter::Node;

use super::language::Parsed;
use super::walk::{Visit, text, walk};

const FUNCTIONS: &[&str] = &[
    "arrow_function",
    "constructor_declaration",
    "func_literal",
    "function_declaration",
    "function_definition",
    "function_expression",
    "function_item",
    "generator_function",
    "generator_function_declaration",
    "method_declaration",
    "method_definition",
];
/// A comment with one of these speaks to a compiler or a runner.
const DIRECTIVES: &[&str] = &["+build", "//go:", "@jest-", "@jsx", "@vitest-", "coding:", "coding="];

/// A function whose own code or comments differ, apart from those of the functions inside it.
#[derive(Debug)]
pub struct EditedFunction {
    /// The line numbers in the old version, from its first decorator to the start of its body.
    pub head_lines: RangeInclusive<usize>,
    /// Its body, before and after.
    pub bodies: [String; 2],
    /// Whether more than comments and layout differ.
    pub is_code_changed: bool,
}

#[derive(Debug, Default)]
pub struct Edited {
    pub functions: Vec<EditedFunction>,
    /// Whether a function's docstring differs, or comments or layout outside all functions.
    pub has_other_text_changes: bool,
}

/// A file or a function's body, less the bodies of the functions in it.
#[derive(Default)]
struct Scope<'t> {
    /// The kind and depth of each node, and the text of each leaf.
    code: Vec<(u16, usize, &'t [u8])>,
    text: Vec<&'t [u8]>,
    docstring: &'t [u8],
    inner: Vec<Node<'t>>,
}

impl<'t> Scope<'t> {
    fn of(root: Node<'t>, source: &'t [u8], is_body: bool) -> Self {
        let bytes = |node: Node<'_>| &source[node.byte_range()];
        let (mut scope, mut from) = (Self::default(), if is_body { root.start_byte() } else { 0 });
        let first = root.named_child(0).filter(|first| is_body && root.kind() == "block" && first.child_count() == 1);
        let docstring = first.filter(|first| first.child(0).is_some_and(|only| only.kind() == "string"));
        walk(root, |node, above| {
            let kind = node.kind();
            let is_inner =
                |up: &Node<'_>| FUNCTIONS.contains(&up.kind()) && up.child_by_field_name("body") == Some(node);
            if above.last().is_some_and(is_inner) {
                scope.text.push(&source[std::mem::replace(&mut from, node.end_byte())..node.start_byte()]);
                scope.inner.push(node);
            } else if Some(node) == docstring {
                scope.docstring = bytes(node);
            } else if !kind.ends_with("comment") || DIRECTIVES.iter().any(|sign| text(node, source).contains(sign)) {
                // The children of a string do not cover all its text.
                let is_leaf = node.child_count() == 0 || kind.contains("string") || kind.ends_with("comment");
                scope.code.push((node.kind_id(), above.len(), if is_leaf { bytes(node) } else { &[] }));
                return if is_leaf { Visit::Skip } else { Visit::Children };
            }
            Visit::Skip
        });
        scope.text.push(&source[from..if is_body { root.end_byte() } else { source.len() }]);
        scope
    }
}

fn head_lines(body: Node<'_>) -> RangeInclusive<usize> {
    let function = body.parent().unwrap_or(body);
    let decorated = function.parent().filter(|up| up.kind() == "decorated_definition").unwrap_or(function);
    decorated.start_position().row + 1..=body.start_position().row + 1
}

/// `None` if code outside the bodies differs, or a version does not parse.
pub fn edited(path: &RepoPath, sources: [&[u8]; 2]) -> Option<Edited> {
    let parsed = [Parsed::of(path, sources[0])?, Parsed::of(path, sources[1])?];
    let roots = [parsed[0].tree.root_node(), parsed[1].tree.root_node()];
    let (mut found, mut pending) = (Edited::default(), vec![(roots, false)]);
    if roots.iter().any(Node::has_error) {
        return None;
    }
    while let Some((nodes, is_body)) = pending.pop() {
        let [old, new] = [0, 1].map(|side| Scope::of(nodes[side], sources[side], is_body));
        let bodies = |nodes: [Node<'_>; 2]| [0, 1].map(|side| text(nodes[side], sources[side]));
        let is_code_changed = old.code != new.code || old.inner.len() != new.inner.len();
        found.has_other_text_changes |= old.docstring != new.docstring || (!is_body && old.text != new.text);
        if is_body && (is_code_changed || old.text != new.text) {
            found.functions.push(EditedFunction {
                head_lines: head_lines(nodes[0]),
                bodies: bodies(nodes).map(Into::into),
                is_code_changed,
            });
        } else if is_code_changed {
            return None;
        }
        let inner = old.inner.into_iter().zip(new.inner).map(<[_; 2]>::from).filter(|_| !is_code_changed);
        pending.extend(inner.filter(|nodes| matches!(bodies(*nodes), [old, new] if old != new)).map(|it| (it, true)));
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first line of each edited function, with `#` if only in comments; `#` alone for other remarks.
    fn edit(path: &str, source: &str, old: &str, new: &str) -> String {
        assert!(source.contains(old));
        let Some(found) = edited(&path.into(), [source.as_bytes(), source.replacen(old, new, 1).as_bytes()]) else {
            return "outside".into();
        };
        let name =
            |it: &EditedFunction| format!("{}{}", it.head_lines.start(), if it.is_code_changed { "" } else { "#" });
        found
            .functions
            .iter()
            .map(name)
            .chain(found.has_other_text_changes.then(|| "#".into()))
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn an_edit_in_python_is_placed_in_its_innermost_function() {
        let source =
            "A = 'a\\n1'\n@cached\ndef f(x=2):\n    'doc'\n    def g():\n        return 3\n    y = 4\n    return y\n";
        for (old, new, place) in [
            ("3", "30", "5"),
            ("4", "40", "2"),
            ("4", "4  # four", "2#"),
            ("'doc'", "'more'", "2# #"),
            ("@", "# note\n@", "#"),
            ("@", "# coding: latin-1\n@", "outside"),
            ("1", "10", "outside"),
            ("2", "20", "outside"),
            ("cached", "plain", "outside"),
            ("    return y\n", "    return y\nA = None\n", "outside"),
            ("    return y\n", "print(y)\n", "outside"),
            ("4", "(4", "outside"),
        ] {
            assert_eq!(edit("a.py", source, old, new), place, "{new}");
        }
    }

    #[test]
    fn a_wrapper_around_a_whole_module_hides_no_function() {
        let source =
            "(function () {\n  const a = 1;\n  class B {\n    m() { return 2 }\n  }\n  const c = () => 3;\n})();\n";
        for (old, new, place) in [("1", "10", "1"), ("2", "20", "4"), ("3", "30", "6"), ("2 }", "2 } static {}", "1")] {
            assert_eq!(edit("a.js", source, old, new), place, "{new}");
        }
    }
}
