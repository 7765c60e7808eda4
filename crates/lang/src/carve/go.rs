//! The units of a `_test.go` file. An unused import does not compile, so local names are told from packages.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tg_base::text::has_word;
use tree_sitter::Node;

use super::units::{Found, Role, Text, Unit, fields, parts};
use crate::{Visit, outermost, walk};

const SCOPES: &[&str] = &[
    "block",
    "if_statement",
    "for_statement",
    "expression_switch_statement",
    "type_switch_statement",
    "expression_case",
    "type_case",
    "default_case",
    "communication_case",
    "func_literal",
    "function_declaration",
    "method_declaration",
    "function_type",
    "method_elem",
];

/// Where each local name hides the file's own.
pub type Locals = BTreeMap<String, Vec<Range<usize>>>;

fn receiver(method: Node<'_>, text: Text<'_>) -> Option<String> {
    text.all(method.child_by_field_name("receiver")?, &["type_identifier"]).into_iter().next()
}

/// Whether it is a case of a suite, as testify has them. Unlike a stub's method, it returns nothing.
fn is_suite_case(node: Node<'_>, text: Text<'_>) -> bool {
    let name = text.field(node, "name");
    node.kind() == "method_declaration"
        && name.starts_with("Test")
        && is_case(&name)
        && node.child_by_field_name("result").is_none()
}

/// The types whose methods are cases.
pub fn suites(root: Node<'_>, text: Text<'_>) -> BTreeSet<String> {
    parts(root).into_iter().filter(|it| is_suite_case(*it, text)).filter_map(|it| receiver(it, text)).collect()
}

pub fn unit<'tree>(node: Node<'tree>, text: Text<'_>, suites: &BTreeSet<String>) -> Found<'tree> {
    let name = text.field(node, "name");
    let starts_a_suite = || suites.iter().any(|suite| has_word(&text.of(node), suite));
    match node.kind() {
        "import_declaration" => match node.named_child(0) {
            Some(spec) if spec.kind() == "import_spec" => import(spec, text),
            list => return Found::holding(Unit::import(Role::IfUsed, Vec::new()), list),
        },
        "import_spec" => import(node, text),
        "function_declaration" if name == "init" || name == "TestMain" => Unit::effect(None),
        "function_declaration" if is_case(&name) && starts_a_suite() => Unit::new(Role::Always, vec![name]),
        "function_declaration" if is_case(&name) => Unit::case(name.clone(), vec![name]),
        "function_declaration" => Unit::new(Role::IfUsed, vec![name]),
        "method_declaration" if is_suite_case(node, text) => Unit::case(name, Vec::new()),
        "method_declaration" => Unit::effect(receiver(node, text)),
        "var_declaration" | "const_declaration" | "type_declaration" => {
            let specs = outermost(node, |it| it.kind().ends_with("_spec") || it.kind() == "type_alias");
            let names: Vec<String> =
                specs.into_iter().flat_map(|it| fields(it, "name")).map(|it| text.of(it)).collect();
            let role = if names.iter().all(|name| name == "_") { Role::Always } else { Role::IfUsed };
            Unit::new(role, names.into_iter().filter(|name| name != "_").collect())
        }
        _ => Unit::effect(None),
    }
    .into()
}

pub fn is_case(name: &str) -> bool {
    let mut rests = ["Test", "Fuzz", "Example"].iter().filter_map(|kind| name.strip_prefix(kind));
    rests.any(|rest| !rest.starts_with(char::is_lowercase))
}

/// A package is nearly always named for a word at the end of its path, as with `go-yaml/v3` and `yaml.v3`.
fn import(spec: Node<'_>, text: Text<'_>) -> Unit {
    let (alias, path) = (text.field(spec, "name"), text.field(spec, "path"));
    let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|rest| rest.parse::<u32>().is_ok());
    let names = match alias.as_str() {
        "_" | "." => return Unit::import(Role::Always, Vec::new()),
        "" => {
            let mut parts = path.trim_matches(['"', '`']).rsplit('/').filter(|part| !is_version(part));
            let last = parts.next().unwrap_or_default();
            last.split(['.', '-']).map(str::to_owned).chain([last.replace('-', "")]).collect()
        }
        _ => vec![alias],
    };
    Unit::import(Role::IfUsed, names.into_iter().map(|name| name + ".").collect())
}

/// An import whose guessed names are all unused must be one of the packages that nothing else explains.
pub fn name_imports(units: &mut [Unit]) {
    let used: BTreeSet<String> =
        units.iter().flat_map(|unit| &unit.uses).filter(|name| name.ends_with('.')).cloned().collect();
    let known: BTreeSet<&str> =
        units.iter().flat_map(|unit| &unit.defines).map(|name| name.trim_end_matches('.')).collect();
    let unknown: Vec<String> =
        used.iter().filter(|name| !known.contains(name.trim_end_matches('.'))).cloned().collect();
    for unit in units.iter_mut().filter(|unit| unit.is_import && !unit.defines.is_empty()) {
        if !unit.defines.iter().any(|name| used.contains(name)) {
            unit.defines.clone_from(&unknown);
        }
    }
}

pub fn locals(root: Node<'_>, text: Text<'_>) -> Locals {
    let mut locals = Locals::new();
    walk(root, |node, above| {
        let declares = || node.children(&mut node.walk()).any(|child| child.kind() == ":=");
        let names = match node.kind() {
            "short_var_declaration" | "range_clause" | "receive_statement" if declares() => fields(node, "left"),
            "type_switch_statement" => fields(node, "alias"),
            "var_spec" | "const_spec" | "parameter_declaration" | "variadic_parameter_declaration" => {
                fields(node, "name")
            }
            _ => return Visit::Children,
        };
        let Some(scope) = above.iter().chain([&node]).rfind(|it| SCOPES.contains(&it.kind())) else {
            return Visit::Children;
        };
        // A parameter hides nothing in the signature, and a variable nothing in its own value.
        let start = match node.kind() {
            "type_switch_statement" => node.child_by_field_name("value").map_or(node.end_byte(), |it| it.end_byte()),
            kind if kind.contains("parameter") => {
                scope.child_by_field_name("body").map_or(scope.end_byte(), |it| it.start_byte())
            }
            _ => node.end_byte(),
        };
        for name in names.into_iter().flat_map(|it| if it.kind() == "identifier" { vec![it] } else { parts(it) }) {
            locals.entry(text.of(name)).or_default().extend([name.byte_range(), start..scope.end_byte()]);
        }
        Visit::Children
    });
    locals
}
