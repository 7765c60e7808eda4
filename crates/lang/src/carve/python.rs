//! The units of a pytest, unittest or Django file.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::units::{Found, Role, Text, Unit, fields, parts};
use crate::outermost;

/// A runner calls these by name, alone or with one of [`SCOPES`]. Both are in lower case, without underscores.
const HOOKS: &[&str] = &["setup", "teardown", "asyncsetup", "asyncteardown", "loadtests"];
const SCOPES: &[&str] = &["", "class", "module", "method", "function", "testdata"];
const SETTINGS: &[&str] = &["run", "maxDiff", "longMessage", "failureException"];
const BRANCHES: &[&str] = &["if_statement", "try_statement", "with_statement"];
/// These read nothing else of a class.
const PLAIN_BASES: &[&str] = &["object", "unittest.TestCase", "unittest.IsolatedAsyncioTestCase"];

pub fn unit<'tree>(node: Node<'tree>, text: Text<'_>, bases: &BTreeSet<String>) -> Option<Found<'tree>> {
    let inner = undecorated(node);
    let class = node.parent().and_then(|block| block.parent()).filter(|outer| outer.kind() == "class_definition");
    let around = std::iter::successors(node.parent(), Node::parent)
        .find(|it| it.kind() != "block" && !it.kind().ends_with("_clause"));
    let is_in_branch = around.is_some_and(|it| BRANCHES.contains(&it.kind()));
    let mut found = match inner.kind() {
        // It may be what decides the branch.
        "import_statement" | "import_from_statement" | "expression_statement" if is_in_branch => {
            return Some(Unit::effect(None).into());
        }
        "import_statement" | "import_from_statement" => return Some(import(node, text)),
        "function_definition" => function(node, text, class).into(),
        "class_definition" => {
            let name = text.field(inner, "name");
            let is_open = bases.contains(&name) || is_test_class(inner, text);
            let inherits = bases_of(inner, text);
            let unit = Unit { title: Some(name.clone()), inherits, ..Unit::new(Role::IfUsed, vec![name]) };
            Found::holding(unit, inner.child_by_field_name("body").filter(|_| is_open))
        }
        "pass_statement" => return None,
        "expression_statement" if node.named_child(0)?.kind() == "string" => return None,
        kind if BRANCHES.contains(&kind) && holds_tests(node, text, bases) => {
            let definitions: Vec<String> = definitions(node).into_iter().map(|it| text.field(it, "name")).collect();
            let mut unit = statement(node, text, class);
            unit.defines.retain(|name| !definitions.contains(name));
            unit.role = if unit.role == Role::IfUsedOrImplicit { Role::IfUsed } else { unit.role };
            Found::holding(unit, outermost(node, |inner| inner.kind() == "block"))
        }
        _ => statement(node, text, class).into(),
    };
    let unit = &mut found.unit;
    unit.is_exposed = is_in_branch && (inner.kind().ends_with("_definition") || !found.blocks.is_empty());
    let is_unasked = |name: &String| {
        let bare = name.replace('_', "").to_lowercase();
        let is_special = class.is_some() && (name.starts_with("__") || SETTINGS.contains(&name.as_str()));
        let is_hook = HOOKS.iter().filter_map(|hook| bare.strip_prefix(hook)).any(|scope| SCOPES.contains(&scope));
        is_special || is_hook || name.starts_with("pytest")
    };
    if unit.role != Role::Case && unit.defines.iter().any(is_unasked) {
        unit.role = Role::Always;
    }
    if class.is_some() {
        let members: Vec<String> = unit.defines.iter().map(|name| format!(".{}", name.trim_end_matches('('))).collect();
        unit.defines.extend(members);
    }
    Some(found)
}

fn function(node: Node<'_>, text: Text<'_>, class: Option<Node<'_>>) -> Unit {
    let name = text.field(undecorated(node), "name");
    let decorators: Vec<Node<'_>> = parts(node).into_iter().filter(|part| part.kind() == "decorator").collect();
    let is_fixture =
        |decorator: &&Node<'_>| text.of(**decorator).split('(').next().is_some_and(|it| it.trim().ends_with("fixture"));
    if let Some(&fixture) = decorators.iter().find(is_fixture) {
        let arguments = outermost(fixture, |inner| inner.kind() == "keyword_argument");
        let argument =
            |name| arguments.iter().find(|it| text.field(**it, "name") == name).map(|it| text.field(*it, "value"));
        let name = argument("name").map_or(name, |name| name.trim_matches(['"', '\'']).to_owned());
        let is_auto = argument("autouse").is_some_and(|value| value != "False");
        return Unit::new(if is_auto { Role::Always } else { Role::IfUsedOrImplicit }, vec![format!("@{name}")]);
    }
    if is_case(&name) {
        return Unit::case(name.clone(), vec![format!("{name}(")]);
    }
    // A decorator may register it, and a base class in another file may call it.
    let is_offered = class.map_or(!decorators.is_empty(), |class| has_other_base(class, text));
    let adds_to =
        decorators.iter().filter(|it| text.of(**it).contains('.')).filter_map(|it| text.subject(*it)).collect();
    Unit { adds_to, ..Unit::new(if is_offered { Role::IfUsedOrImplicit } else { Role::IfUsed }, vec![name]) }
}

fn statement(node: Node<'_>, text: Text<'_>, class: Option<Node<'_>>) -> Unit {
    let names = bound(node, text);
    let is_simple = node.kind() == "expression_statement";
    // A skip, or any other statement in a block, may matter whether or not a name that it binds does.
    let acts = |inner: Node<'_>| {
        inner.kind() == "raise_statement" || (inner.kind() == "expression_statement" && bound(inner, text).is_empty())
    };
    let effects = outermost(node, |inner| inner.kind().ends_with("_definition") || acts(inner));
    if names.is_empty() || effects.into_iter().any(acts) {
        return Unit { defines: names, ..Unit::effect(text.subject(node).filter(|_| is_simple)) };
    }
    let is_read_elsewhere = class.is_some_and(|class| has_other_base(class, text));
    let skips = text.all(node, &["identifier"]).iter().any(|name| name == "importorskip");
    Unit::new(if is_read_elsewhere || skips { Role::Always } else { Role::IfUsedOrImplicit }, names)
}

fn import<'tree>(node: Node<'tree>, text: Text<'_>) -> Found<'tree> {
    let item = |item| (item, Unit::import(Role::IfUsedOrImplicit, vec![imported(item, text)]));
    let items: Vec<_> = fields(node, "name").into_iter().map(item).collect();
    if items.is_empty() { Unit::effect(None).into() } else { Found::list(items) }
}

fn imported(item: Node<'_>, text: Text<'_>) -> String {
    item.child_by_field_name("alias").map(|alias| text.of(alias)).or_else(|| text.subject(item)).unwrap_or_default()
}

/// The names that a statement binds in its own scope.
fn bound(node: Node<'_>, text: Text<'_>) -> Vec<String> {
    let binds = |inner: Node<'_>| {
        let is_target = || {
            inner
                .parent()
                .and_then(|parent| parent.child_by_field_name("left").filter(|_| parent.kind().ends_with("assignment")))
                == Some(inner)
        };
        matches!(
            inner.kind(),
            "function_definition"
                | "class_definition"
                | "import_statement"
                | "import_from_statement"
                | "as_pattern_target"
                | "type_alias_statement"
        ) || (matches!(inner.kind(), "identifier" | "pattern_list" | "tuple_pattern" | "list_pattern") && is_target())
    };
    let names = |inner: Node<'_>| match inner.kind() {
        "function_definition" | "class_definition" => vec![text.field(inner, "name")],
        "import_statement" | "import_from_statement" => {
            fields(inner, "name").into_iter().map(|item| imported(item, text)).collect()
        }
        "type_alias_statement" => text.subject(inner).into_iter().collect(),
        _ => text.all(inner, &["identifier"]),
    };
    outermost(node, binds).into_iter().flat_map(names).collect()
}

fn undecorated(node: Node<'_>) -> Node<'_> {
    node.child_by_field_name("definition").unwrap_or(node)
}

fn is_case(name: &str) -> bool {
    name.starts_with("test") || name == "runTest"
}

fn definitions(node: Node<'_>) -> Vec<Node<'_>> {
    outermost(node, |inner| matches!(inner.kind(), "function_definition" | "class_definition"))
}

fn holds_tests(node: Node<'_>, text: Text<'_>, bases: &BTreeSet<String>) -> bool {
    holds_case(node, text)
        || definitions(node).into_iter().flat_map(|it| bases_of(it, text)).any(|it| bases.contains(&it))
}

fn holds_case(node: Node<'_>, text: Text<'_>) -> bool {
    outermost(node, |inner| inner.kind() == "function_definition")
        .into_iter()
        .any(|it| is_case(&text.field(it, "name")))
}

/// Whether a block is a class's, or that of a branch around classes or cases.
pub fn holds_units(statement: Node<'_>, block: Node<'_>, text: Text<'_>) -> bool {
    match undecorated(statement).kind() {
        "function_definition" => false,
        "class_definition" => true,
        _ => holds_case(block, text) || definitions(block).iter().any(|it| it.kind() == "class_definition"),
    }
}

fn is_test_class(class: Node<'_>, text: Text<'_>) -> bool {
    let is_derived = bases_of(class, text).iter().any(|base| base != "object");
    let name = text.field(class, "name");
    (is_derived || name.contains("Test") || name.contains("Mixin")) && holds_case(class, text)
}

fn bases_of(class: Node<'_>, text: Text<'_>) -> Vec<String> {
    class
        .child_by_field_name("superclasses")
        .map(parts)
        .unwrap_or_default()
        .into_iter()
        .map(|base| text.of(base))
        .collect()
}

/// Whether a base class may read its members. A mixin gets one from the class that it is mixed into.
fn has_other_base(class: Node<'_>, text: Text<'_>) -> bool {
    let bases = bases_of(class, text);
    let is_mixin = bases.iter().all(|base| base == "object") && !text.field(class, "name").starts_with("Test");
    is_mixin || bases.iter().any(|base| !PLAIN_BASES.contains(&base.as_str()))
}

/// The classes that test classes extend. Their methods can be left out one by one, unlike a stub's.
pub fn bases_of_tests(root: Node<'_>, text: Text<'_>) -> BTreeSet<String> {
    let mut bases = BTreeSet::new();
    for class in definitions(root).into_iter().rev() {
        let (name, own) = (text.field(class, "name"), bases_of(class, text));
        let is_run = name.starts_with("Test") || own.iter().any(|base| base.ends_with("TestCase"));
        if is_run || bases.contains(&name) || is_test_class(class, text) {
            bases.extend(own);
        }
    }
    bases
}
