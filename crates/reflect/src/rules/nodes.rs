//! What the grammars have in common under different names.

use tree_sitter::Node;

use super::wildcard::squash;

const MAX_CODE_BYTES: usize = 400;

/// Without comments, and without the backslashes that join lines.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    let is_code = |child: &Node<'_>| !child.kind().ends_with("comment") && child.kind() != "line_continuation";
    node.named_children(&mut node.walk()).filter(is_code).collect()
}

pub fn first_field<'tree>(node: Node<'tree>, names: &[&str]) -> Option<Node<'tree>> {
    names.iter().find_map(|name| node.child_by_field_name(name))
}

/// Squashed. Of long code, only the end.
pub fn code(node: Node<'_>, source: &[u8]) -> String {
    between(node.start_byte(), node.end_byte(), source)
}

pub fn between(start: usize, end: usize, source: &[u8]) -> String {
    let bytes = source.get(start.max(end.saturating_sub(MAX_CODE_BYTES))..end).unwrap_or_default();
    squash(&String::from_utf8_lossy(bytes))
}

pub fn operator(node: Node<'_>) -> &str {
    first_field(node, &["operator", "operators"]).map_or("", |operator| operator.kind())
}

pub fn is_string(node: Node<'_>) -> bool {
    node.is_named() && (matches!(node.kind(), "string" | "template_string") || node.kind().ends_with("string_literal"))
}

/// A string's text as it is written, without the quotes.
pub fn string_content(node: Node<'_>, source: &[u8]) -> String {
    let inner = children(node).into_iter().filter(|part| !matches!(part.kind(), "string_start" | "string_end"));
    inner.map(|part| tg_lang::text(part, source)).collect()
}

pub fn is_member(node: Node<'_>) -> bool {
    matches!(
        node.kind(),
        "attribute" | "member_expression" | "selector_expression" | "field_access" | "field_expression"
    )
}

pub fn is_index(node: Node<'_>) -> bool {
    matches!(
        node.kind(),
        "subscript" | "subscript_expression" | "index_expression" | "array_access" | "slice_expression"
    )
}

pub fn is_call(node: Node<'_>) -> bool {
    matches!(
        node.kind(),
        "call" | "call_expression" | "method_invocation" | "new_expression" | "object_creation_expression"
    )
}

pub fn is_function(node: Node<'_>) -> bool {
    matches!(
        node.kind(),
        "function_definition"
            | "function_declaration"
            | "function_expression"
            | "generator_function"
            | "generator_function_declaration"
            | "arrow_function"
            | "method_definition"
            | "method_declaration"
            | "constructor_declaration"
            | "func_literal"
            | "function_item"
            | "lambda"
            | "lambda_expression"
    )
}

/// The expression inside casts and parentheses.
pub fn bare(mut node: Node<'_>) -> Node<'_> {
    while matches!(node.kind(), "parenthesized_expression" | "cast_expression")
        && let Some(inner) = children(node).pop()
    {
        node = inner;
    }
    node
}

/// The name inside a C declarator such as `*name[4]`.
pub fn declared(mut node: Node<'_>) -> Node<'_> {
    while node.kind().ends_with("declarator")
        && let Some(inner) = first_field(node, &["declarator", "name"]).or_else(|| node.named_child(0))
    {
        node = inner;
    }
    node
}

/// The names that are called, if a node is in the test of an `if` with no `else` whose statements are all calls.
pub fn branch_calls(node: Node<'_>, above: &[Node<'_>], source: &[u8]) -> Option<Vec<String>> {
    let branch = above.iter().rfind(|outer| outer.kind().ends_with("statement"))?;
    let then = branch.child_by_field_name("consequence").filter(|then| then.start_byte() >= node.end_byte())?;
    let statements = if then.kind().ends_with("block") { children(then) } else { vec![then] };
    let called = |mut node: Node<'_>| {
        while !is_call(node) {
            let holds = ["expression_statement", "await", "assignment", "lexical_declaration", "variable_declarator"];
            node = children(node).pop().filter(|_| holds.iter().any(|kind| node.kind().starts_with(kind)))?;
        }
        let name = code(node.child_by_field_name("function")?, source);
        // `app.use(morgan())` is known by its middleware.
        let middleware = || node.child_by_field_name("arguments")?.named_child(0)?.child_by_field_name("function");
        Some(middleware().filter(|_| name.rsplit('.').next() == Some("use")).map_or(name, |inner| code(inner, source)))
    };
    let is_plain = branch.child_by_field_name("alternative").is_none() && !statements.is_empty();
    statements.into_iter().map(called).collect::<Option<_>>().filter(|_| is_plain)
}
