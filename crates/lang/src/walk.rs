//! Goes through a tree without recursion, so that no nesting can overflow the stack.

use std::borrow::Cow;
use std::ops::Range;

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

/// Like [`walk`], but visits only the nodes that start in one of the `ranges`, which are in order.
pub fn walk_within<'tree>(
    root: Node<'tree>,
    ranges: &[Range<usize>],
    mut visit: impl FnMut(Node<'tree>, &[Node<'tree>]) -> Visit,
) {
    walk(root, |node, above| match ranges.get(ranges.partition_point(|range| range.end <= node.start_byte())) {
        Some(range) if range.contains(&node.start_byte()) => visit(node, above),
        Some(range) if range.start < node.end_byte() => Visit::Children,
        _ => Visit::Skip,
    });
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
