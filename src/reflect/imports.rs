//! What the names that Python imports stand for.

use std::collections::HashMap;

use tree_sitter::Node;

use super::edit::Side;
use crate::review::syntax::{Language, Visit, text, walk};

/// Each local name of an import statement, with its full name.
pub fn of_statement(node: Node<'_>, source: &[u8]) -> Vec<(String, String)> {
    let module = node.child_by_field_name("module_name").map(|module| format!("{}.", text(module, source)));
    let read = |name: Node<'_>| {
        let [real, local] =
            ["name", "alias"].map(|field| text(name.child_by_field_name(field).unwrap_or(name), source));
        (local.to_string(), format!("{}{real}", module.as_deref().unwrap_or_default()))
    };
    node.children_by_field_name("name", &mut node.walk()).map(read).collect()
}

/// Empty for a file in another language.
pub fn of_file(side: &Side) -> HashMap<String, String> {
    let mut imports = HashMap::new();
    walk(side.parsed.tree.root_node(), |node, _| {
        if side.parsed.language != Language::Python || node.kind() == "expression_statement" {
            return Visit::Skip;
        }
        if matches!(node.kind(), "import_statement" | "import_from_statement") {
            imports.extend(of_statement(node, &side.source));
        }
        Visit::Children
    });
    imports
}
