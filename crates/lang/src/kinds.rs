//! Facts about a node that its [`Role`] does not tell. The grammars agree on the names that these go by.

use tree_sitter::Node;

use crate::language::Language;
use crate::rows::Role;
use crate::tokens::is_docstring;
use crate::walk::text;

impl Language {
    /// Whether it is a whole statement, and not an expression or a clause in the same role.
    pub fn is_statement(self, node: Node<'_>) -> bool {
        node.kind().ends_with("_statement")
    }

    /// Whether it holds the statements of a function, a branch or a loop.
    pub fn is_body(self, node: Node<'_>) -> bool {
        matches!(node.kind(), "block" | "compound_statement" | "constructor_body" | "statement_block")
    }

    /// Whether it has no bearing on how the product behaves: a comment, a docstring, a type hint or a module of tests.
    pub fn is_inert(self, node: Node<'_>, source: &[u8]) -> bool {
        let is_for_tests = |attribute: Node<'_>| text(attribute, source).contains("cfg(test)");
        match (self, node.kind()) {
            (Self::Python, "type") | (Self::TypeScript | Self::Tsx, "type_annotation") => true,
            (Self::Rust, "attribute_item") => is_for_tests(node),
            (Self::Rust, "mod_item") => node.prev_named_sibling().is_some_and(is_for_tests),
            (_, kind) => kind.ends_with("comment") || is_docstring(node),
        }
    }

    /// Whether it speaks to the preprocessor, as `#if` does.
    pub fn is_directive(self, node: Node<'_>) -> bool {
        node.kind().starts_with("preproc")
    }

    /// Whether it lists values between brackets, unlike a pattern such as `[a, b] = pair`.
    pub fn is_collection_literal(self, node: Node<'_>) -> bool {
        self.role(node) == Role::Collection
            && !node.kind().contains("pattern")
            && node.child(0).is_some_and(|bracket| !bracket.is_named())
    }
}
