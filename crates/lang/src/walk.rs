//! Goes through a tree without recursion, so that no nesting can overflow the stack.

use std::borrow::Cow;

use tree_sitter::Node;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visit {
    Children,
    Skip,
}

/// Visits the nodes in source order, each with its ancestors, outermost first.
pub fn walk<'tree>(root: Node<'tree>, mut visit: impl FnMut(Node<'tree>, &[Node<'tree>]) -> Visit) {
    let mut cursor = root.walk();
    let mut above = Vec::new();
    loop {
        let node = cursor.node();
        if visit(node, &above) == Visit::Children && cursor.goto_first_child() {
            above.push(node);
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
            above.pop();
        }
    }
}

pub fn text<'a>(node: Node<'_>, source: &'a [u8]) -> Cow<'a, str> {
    String::from_utf8_lossy(source.get(node.byte_range()).unwrap_or_default())
}

/// The wanted nodes that lie in no other.
pub fn outermost<'tree>(root: Node<'tree>, is_wanted: impl Fn(Node<'tree>) -> bool) -> Vec<Node<'tree>> {
    let mut found = Vec::new();
    walk(root, |node, _| {
        if !is_wanted(node) {
            return Visit::Children;
        }
        found.push(node);
        Visit::Skip
    });
    found
}
