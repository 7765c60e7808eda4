//! The units of a JUnit file.

use tree_sitter::Node;

use super::units::{Found, Role, Text, Unit, fields, parts};
use crate::outermost;

const CASES: &[&str] = &["Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate", "Theory"];
/// Any other annotation hands the member to a framework.
const INERT: &[&str] = &["SuppressWarnings", "Deprecated", "SafeVarargs", "Nullable", "FunctionalInterface"];
const HOOKS: &[&str] = &["setUp", "tearDown", "suite"];

pub fn unit<'tree>(node: Node<'tree>, text: Text<'_>) -> Found<'tree> {
    let name = text.field(node, "name");
    let is_managed = annotations(node, text).iter().any(|it| !INERT.contains(&it.as_str()));
    let role = if is_managed || HOOKS.contains(&name.as_str()) { Role::Always } else { Role::IfUsed };
    match node.kind() {
        "import_declaration" if parts(node).iter().all(|part| part.kind() != "asterisk") => {
            Unit::import(Role::IfUsed, text.all(node, &["identifier"]).pop().into_iter().collect())
        }
        "method_declaration" if is_case(node, text) => Unit::case(name.clone(), vec![format!("{name}(")]),
        "method_declaration" => Unit::new(role, vec![name]),
        "field_declaration" | "constant_declaration" => {
            Unit::new(role, fields(node, "declarator").into_iter().map(|it| text.field(it, "name")).collect())
        }
        "class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "annotation_type_declaration" => {
            let methods = outermost(node, |it| it.kind() == "method_declaration");
            let is_open = node.kind() != "enum_declaration" && methods.into_iter().any(|it| is_case(it, text));
            let supers = ["superclass", "interfaces"].into_iter().filter_map(|field| node.child_by_field_name(field));
            let inherits = supers.flat_map(|it| text.all(it, &["type_identifier"])).collect();
            let role = if is_open { Role::IfUsed } else { role };
            let unit = Unit { title: Some(name.clone()), inherits, ..Unit::new(role, vec![name]) };
            return Found::holding(unit, node.child_by_field_name("body").filter(|_| is_open));
        }
        _ => Unit::effect(None),
    }
    .into()
}

fn annotations(node: Node<'_>, text: Text<'_>) -> Vec<String> {
    let modifiers = node.named_child(0).filter(|it| it.kind() == "modifiers").map(parts).unwrap_or_default();
    modifiers.into_iter().filter_map(|it| text.field(it, "name").rsplit('.').next().map(str::to_owned)).collect()
}

fn is_case(method: Node<'_>, text: Text<'_>) -> bool {
    let annotations = annotations(method, text);
    let is_junit3 = text.field(method, "name").starts_with("test")
        && text.field(method, "parameters") == "()"
        && text.field(method, "type") == "void"
        && method.named_child(0).is_some_and(|modifiers| text.of(modifiers).contains("public"))
        && annotations.iter().all(|it| INERT.contains(&it.as_str()));
    is_junit3 || annotations.iter().any(|it| CASES.contains(&it.as_str()))
}
