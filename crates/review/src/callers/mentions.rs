//! The places where a file uses a name.

use std::ops::Range;

use bstr::ByteSlice;
use tg_lang::{Language, SourceFile, enclosing, exported_name, text};
use tree_sitter::Node;

use super::corpus::is_word_byte;

/// Stands for a receiver that is no plain name, such as the result of a call.
pub const UNNAMED: &str = "?";
const MAX_RECEIVERS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Call,
    /// Passed, stored, read or inherited from.
    Value,
    /// As a type, or before the dot of one of its members.
    Other,
}

pub struct Mention {
    /// `a.b.f` as `a`, `b`, `f`.
    pub chain: Vec<String>,
    pub usage: Usage,
    /// Reached through a value, with `.` or `->`, in a language that has `::` for the rest.
    pub through_value: bool,
    /// A variable in scope has the name too.
    pub has_variable: bool,
    pub byte: usize,
    pub line: usize,
}

/// Where a name stands as a whole word.
pub fn offsets<'a>(source: &'a [u8], name: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_word = |at: Option<usize>| at.and_then(|at| source.get(at)).is_some_and(|byte| is_word_byte(*byte));
    source.find_iter(name).filter(move |at| !is_word(at.checked_sub(1)) && !is_word(Some(at + name.len())))
}

pub fn line_at(source: &[u8], at: usize) -> usize {
    source[..at].find_iter("\n").count() + 1
}

/// By text alone, so that files which only use a name are not parsed.
pub fn may_define(language: Language, source: &[u8], name: &str) -> bool {
    offsets(source, name).any(|at| seems_defined_at(language, source, name, at))
}

/// By text alone: whether a line opens `class`, and `method` is defined in the indented block below it.
pub fn has_own_method(language: Language, source: &[u8], class: &str, method: &str) -> bool {
    let opens = |at: &usize| {
        let line = source[..*at].rsplit_str("\n").next().unwrap_or_default();
        line.ends_with(b"class ") && line.first().is_some_and(u8::is_ascii_alphabetic)
    };
    offsets(source, class).find(opens).is_some_and(|at| {
        let mut lines = source[at..].lines_with_terminator();
        let start = at + lines.next().map_or(0, <[u8]>::len);
        let inside = lines.take_while(|line| line[0].is_ascii_whitespace() && offsets(line, "class").next().is_none());
        let block = &source[start..start + inside.map(<[u8]>::len).sum::<usize>()];
        // A deeper line is inside another method.
        let indent = |line: &[u8]| line.len() - line.trim_ascii_start().len();
        let depth = block.lines().find(|line| !line.trim_ascii().is_empty()).map(indent);
        block.lines().any(|line| Some(indent(line)) == depth && may_define(language, line, method))
    })
}

fn seems_defined_at(language: Language, source: &[u8], name: &str, at: usize) -> bool {
    let before = source[at.saturating_sub(200)..at].rsplit_str("\n").next().unwrap_or_default().trim_ascii();
    let after = source[at + name.len()..]
        .get(..400)
        .unwrap_or(&source[at + name.len()..])
        .lines()
        .next()
        .unwrap_or_default()
        .trim_ascii();
    let follows = |words: &[&str]| words.iter().any(|word| before.ends_with_str(word));
    match language {
        Language::Python => follows(&["def", "class"]),
        Language::Rust => follows(&["fn", "struct", "enum", "union", "trait", "macro_rules!"]),
        Language::Go => before.starts_with(b"func") || follows(&["type"]) || after.starts_with(b"struct"),
        _ if follows(&["class", "struct", "union", "enum", "interface", "record", "function", "}"]) => true,
        _ if after.starts_with(b"=") || after.starts_with(b":") => language == Language::JavaScript,
        _ => {
            matches!(after.first(), Some(b'(' | b'<'))
                && !follows(&[".", "->", "=", "(", "!", "return"])
                && !after.ends_with(b";")
        }
    }
}

/// Leaves out comments, strings, imports, declarations and the uses of a parameter with that name.
pub fn find(code: &SourceFile, source: &[u8], name: &str) -> Vec<Mention> {
    let Some(parsed) = code.parsed() else { return Vec::new() };
    let root = parsed.tree.root_node();
    let mut mentions = Vec::new();
    let (mut parameters, mut variables): (Vec<Range<usize>>, Vec<Range<usize>>) = Default::default();
    for at in offsets(source, name) {
        let Some(node) = root.descendant_for_byte_range(at, at + name.len()) else { continue };
        let is_macro_body = node.kind() == "preproc_arg";
        if !is_macro_body && (!node.kind().contains("identifier") || node.byte_range().len() != name.len()) {
            continue;
        }
        let above: Vec<Node<'_>> =
            std::iter::successors(Some(root), |outer| outer.child_with_descendant(node).filter(|inner| *inner != node))
                .collect();
        match role(parsed.language, node, &above, source) {
            Role::Parameter(scope) => parameters.push(scope),
            Role::Variable => {
                variables.push(enclosing(code.definitions(), at).map_or(0..source.len(), |found| found.bytes.clone()));
            }
            Role::Label => {}
            Role::Use => {
                let line = node.start_position().row + line_at(&source[node.start_byte()..], at - node.start_byte());
                let (chain, usage, through_value) =
                    if is_macro_body || above.last().is_some_and(|outer| outer.kind() == "token_tree") {
                        among_tokens(source, at, name)
                    } else {
                        in_tree(node, &above, source)
                    };
                mentions.push(Mention { chain, usage, through_value, has_variable: false, byte: at, line });
            }
        }
    }
    mentions.retain(|mention| {
        mention.chain.len() > 1 || !parameters.iter().any(|scope| scope.contains(&mention.byte))
        // Java keeps methods and variables apart.
        || (parsed.language == Language::Java && mention.usage == Usage::Call)
    });
    for mention in &mut mentions {
        mention.has_variable = variables.iter().any(|scope| scope.contains(&mention.byte));
    }
    mentions
}

enum Role {
    /// With the bytes in which it hides other things of its name.
    Parameter(Range<usize>),
    Variable,
    /// The name in a definition, an import, an export, a key or a keyword argument.
    Label,
    Use,
}

fn role(language: Language, node: Node<'_>, above: &[Node<'_>], source: &[u8]) -> Role {
    let mut outward = above.iter().rev().copied();
    let Some(parent) = outward.next() else { return Role::Use };
    let is = |field: &str| parent.child_by_field_name(field) == Some(node);
    if above.iter().any(|outer| language.is_import(*outer)) || is_export(node, above, source) {
        return Role::Label;
    }
    let kind = parent.kind();
    let is_parameter = match kind {
        "parameters" | "lambda_parameters" | "formal_parameters" | "closure_parameters" | "typed_parameter" => true,
        _ => kind.contains("parameter") && (is("name") || is("pattern") || is("declarator")),
    };
    if is_parameter {
        let function = above
            .iter()
            .rev()
            .find(|outer| !outer.kind().contains("parameter") && !outer.kind().ends_with("declarator"));
        return function
            .and_then(|function| function.child_by_field_name("body"))
            .map_or(Role::Label, |body| Role::Parameter(body.byte_range()));
    }
    match kind {
        "arrow_function" if is("parameter") => Role::Parameter(parent.byte_range()),
        "assignment" | "assignment_expression" | "for_statement" | "for_in_statement" | "for_in_clause"
            if is("left") =>
        {
            Role::Variable
        }
        "variable_declarator" | "var_spec" if is("name") => Role::Variable,
        "let_declaration" | "for_expression" if is("pattern") => Role::Variable,
        "pattern_list" | "tuple_pattern" | "as_pattern_target" | "object_pattern" | "array_pattern"
        | "pair_pattern" => Role::Variable,
        "expression_list" if outward.next().is_some_and(|outer| outer.child_by_field_name("left") == Some(parent)) => {
            Role::Variable
        }
        "qualified_identifier"
            if outward
                .find(|outer| outer.kind() != kind)
                .is_some_and(|outer| outer.kind() == "function_declarator") =>
        {
            Role::Label
        }
        "member_expression" if is("property") && outward.next().is_some_and(|outer| defines_member(outer, parent)) => {
            Role::Label
        }
        "function_declarator" | "jsx_closing_element" | "jsx_attribute" | "field_designator" | "destructor_name" => {
            Role::Label
        }
        "method_invocation"
        | "jsx_opening_element"
        | "jsx_self_closing_element"
        | "struct_expression"
        | "template_function"
        | "template_method"
        | "qualified_type" => Role::Use,
        _ if is("declarator") => Role::Variable,
        _ if is("key") && node.kind() == "property_identifier" => Role::Label,
        _ if is("name") && !kind.starts_with("scoped_") && kind != "qualified_identifier" => Role::Label,
        _ if kind.ends_with("field_definition") && is("property") => Role::Label,
        _ => Role::Use,
    }
}

fn defines_member(assignment: Node<'_>, member: Node<'_>) -> bool {
    assignment.child_by_field_name("left") == Some(member)
        && assignment.child_by_field_name("right").is_some_and(|value| value.kind().contains("function"))
}

/// As in `export default f`, `exports.f = f` and `module.exports = { f }`.
fn is_export(node: Node<'_>, above: &[Node<'_>], source: &[u8]) -> bool {
    let holder = above.iter().rev().find(|outer| !matches!(outer.kind(), "pair" | "object"));
    let is_target =
        |outer: &Node<'_>| outer.kind() == "member_expression" && exported_name(&text(*outer, source)).is_some();
    holder.is_some_and(|holder| match holder.kind() {
        "export_statement" => true,
        "assignment_expression" => {
            holder.child_by_field_name("left").is_some_and(|left| exported_name(&text(left, source)).is_some())
        }
        _ => {
            is_target(holder)
                && holder.next_sibling().is_some_and(|next| next.kind() == "=")
                && node.kind() == "property_identifier"
        }
    })
}

/// The receiver and the member of `a.b`, `a->b` or `a::b`.
fn sides(node: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    let (receiver, member) = match node.kind() {
        "attribute" => ("object", "attribute"),
        "member_expression" => ("object", "property"),
        "selector_expression" => ("operand", "field"),
        "field_expression" if node.child_by_field_name("value").is_some() => ("value", "field"),
        "field_expression" => ("argument", "field"),
        "field_access" => ("object", "field"),
        "method_invocation" => ("object", "name"),
        "scoped_identifier" | "scoped_type_identifier" => ("path", "name"),
        "qualified_identifier" => ("scope", "name"),
        "qualified_type" => ("package", "name"),
        "method_reference" => return node.child(0).zip(node.child(node.child_count().checked_sub(1)?)),
        _ => return None,
    };
    node.child_by_field_name(receiver).zip(node.child_by_field_name(member))
}

fn in_tree(node: Node<'_>, above: &[Node<'_>], source: &[u8]) -> (Vec<String>, Usage, bool) {
    let mut chain = vec![text(node, source).into_owned()];
    let mut whole = node;
    let mut through_value = false;
    let mut outward = above.iter().rev().copied().peekable();
    while let Some(outer) = outward.next_if(|outer| {
        sides(*outer).is_some_and(|(_, member)| member == whole)
            || (matches!(
                outer.kind(),
                "template_function" | "template_method" | "generic_function" | "generic_type" | "non_null_expression"
            ) && outer.child(0) == Some(whole))
    }) {
        let mut receiver = sides(outer).map(|(receiver, _)| receiver);
        through_value |= outer.kind() == "field_expression";
        while let Some(part) = receiver.filter(|_| chain.len() < MAX_RECEIVERS) {
            let inner = sides(part).filter(|_| part.kind() != "method_invocation");
            receiver = inner.map(|(receiver, _)| receiver);
            chain.insert(0, receiver_name(inner.map_or(part, |(_, member)| member), source));
        }
        whole = outer;
        if outer.kind() == "method_invocation" {
            return (chain, Usage::Call, false);
        }
    }
    let usage = outward.next().map_or(Usage::Value, |outer| {
        let is = |field: &str| outer.child_by_field_name(field) == Some(whole);
        match outer.kind() {
            _ if whole.kind() == "method_reference" => Usage::Call,
            "method_reference" if text(outer, source).ends_with("new") => Usage::Call,
            _ if sides(outer).is_some_and(|(receiver, _)| receiver == whole) => {
                let binds =
                    sides(outer).is_some_and(|(_, member)| matches!(&*text(member, source), "call" | "apply" | "bind"));
                if binds { Usage::Call } else { Usage::Other }
            }
            _ if is("function") || is("constructor") || is("macro") => Usage::Call,
            "method_invocation"
            | "decorator"
            | "jsx_opening_element"
            | "jsx_self_closing_element"
            | "struct_expression" => Usage::Call,
            "object_creation_expression" | "composite_literal" | "new_expression" if is("type") => Usage::Call,
            "superclass" | "base_class_clause" | "declaration" | "type_descriptor" => Usage::Value,
            "type" => Usage::Other,
            _ if node.kind() == "type_identifier" => Usage::Other,
            _ => Usage::Value,
        }
    });
    (chain, usage, through_value)
}

/// A plain name; for `super()` or `new Class()`, what is called.
fn receiver_name(node: Node<'_>, source: &[u8]) -> String {
    let node = if node.kind() == "parenthesized_expression" { node.named_child(0).unwrap_or(node) } else { node };
    let called = ["function", "constructor", "type"].iter().find_map(|field| node.child_by_field_name(field));
    let leaf = called.unwrap_or(node);
    if leaf.child_count() > 0 {
        return UNNAMED.to_owned();
    }
    let name = text(leaf, source);
    if called.is_none() || name == "super" || name.starts_with(char::is_uppercase) {
        name.into_owned()
    } else {
        UNNAMED.to_owned()
    }
}

/// In a macro, where there is no tree.
fn among_tokens(source: &[u8], at: usize, name: &str) -> (Vec<String>, Usage, bool) {
    let mut chain = vec![name.to_owned()];
    let mut before = source[..at].trim_ascii_end();
    let through_value = (before.ends_with(b".") && !before.ends_with(b"..")) || before.ends_with(b"->");
    while let Some(rest) = ["::", ".", "->"].iter().find_map(|link| before.strip_suffix(link.as_bytes())) {
        let start = rest.iter().rposition(|byte| !is_word_byte(*byte)).map_or(0, |last| last + 1);
        chain.insert(
            0,
            if start == rest.len() { UNNAMED.to_owned() } else { rest[start..].to_str_lossy().into_owned() },
        );
        before = &rest[..start];
        if start == rest.len() || chain.len() >= MAX_RECEIVERS {
            break;
        }
    }
    let after = source[at + name.len()..].trim_ascii_start();
    let is_called = after.starts_with(b"(") || after.starts_with(b"!") || after.starts_with(b"::<");
    (chain, if is_called { Usage::Call } else { Usage::Value }, through_value)
}
