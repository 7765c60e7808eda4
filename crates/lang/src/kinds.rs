//! Facts about a node that its [`Role`] does not tell. The grammars agree on the names that these go by.

use tree_sitter::Node;

use crate::language::Language;
use crate::rows::Role;

impl Language {
    /// Whether it is a whole statement, and not an expression or a clause in the same role.
    pub fn is_statement(self, node: Node<'_>) -> bool {
        node.kind().ends_with("_statement")
    }

    /// Whether it is a string that stands as a statement.
    pub fn is_docstring(self, node: Node<'_>) -> bool {
        self.is_statement(node)
            && self.role(node) == Role::Statement
            && node.child(0).is_some_and(|first| self.role(first) == Role::Text)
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
