//! The units of a Rust test file, or of the `#[cfg(test)]` modules in a source file.

use std::collections::BTreeSet;

use tg_policy::RepoPath;
use tree_sitter::Node;

use super::units::{Found, Role, Text, Unit, parts};
use crate::{is_test_file, outermost, text};

const CASES: &[&str] = &["test", "rstest", "test_case", "quickcheck", "wasm_bindgen_test"];
/// Traits that one case may name while another only calls their methods.
const TRAITS: &[&str] = &[
    "Read",
    "Write",
    "Seek",
    "BufRead",
    "FromStr",
    "Error",
    "Hash",
    "Hasher",
    "Borrow",
    "Deref",
    "Future",
    "Stream",
    "Rng",
    "Digest",
    "Serialize",
    "Deserialize",
    "Parser",
];

pub struct File<'a> {
    text: Text<'a>,
    /// Every case is in a `#[cfg(test)]` module, so the rest of the file is left to the live one.
    is_modules: bool,
    /// Cases stand loose among product code, all of which must stay.
    is_product: bool,
    traits: BTreeSet<String>,
    /// Macros that declare a case.
    macros: BTreeSet<String>,
}

/// Whether an item with these attributes is a module that is compiled only for tests.
pub fn is_test_module(item: Node<'_>, attributes: &[Node<'_>], source: &[u8]) -> bool {
    let is_gate = |it: &Node<'_>| {
        let said: String = text(*it, source).split_whitespace().collect();
        said.starts_with("#[cfg(test)") || said.starts_with("#[cfg(all(test,")
    };
    item.kind() == "mod_item" && attributes.iter().any(is_gate)
}

impl<'a> File<'a> {
    pub fn new(path: &RepoPath, root: Node<'_>, text: Text<'a>) -> Self {
        let bounds = outermost(root, |it| matches!(it.kind(), "trait_bounds" | "dynamic_type" | "abstract_type"));
        let implemented =
            outermost(root, |it| it.kind() == "impl_item").into_iter().filter_map(|it| it.child_by_field_name("trait"));
        let traits = bounds.into_iter().chain(implemented).flat_map(|it| text.all(it, &["type_identifier"])).collect();
        let macros = outermost(root, |it| it.kind() == "macro_definition")
            .into_iter()
            .filter(|it| text.of(*it).contains("#[test]"));
        let macros = macros.map(|it| text.field(it, "name")).collect();
        let mut file = Self { text, is_modules: false, is_product: false, traits, macros };
        let mut attributes = Vec::new();
        file.is_modules = parts(root).into_iter().all(|item| {
            attributes.push(item);
            item.kind() == "attribute_item" || {
                let whole = std::mem::take(&mut attributes);
                is_test_module(item, &whole, text.0) || !whole.iter().any(|&part| file.holds_case(part))
            }
        });
        file.is_product = !file.is_modules && !is_test_file(path);
        file
    }

    pub fn unit<'tree>(&self, node: Node<'tree>, attributes: &[Node<'tree>]) -> Option<Found<'tree>> {
        let (text, name) = (self.text, self.text.field(node, "name"));
        let is_top = node.parent().is_some_and(|parent| parent.kind() == "source_file");
        let is_open = node.kind() == "mod_item" && self.holds_case(node);
        if node.kind() == "empty_statement" || (is_top && self.is_modules && !is_open) {
            return None;
        }
        if is_open {
            let unit = Unit { title: Some(name.clone()), ..Unit::new(Role::IfUsed, vec![name]) };
            let role =
                if self.is_product && !is_test_module(node, attributes, text.0) { Role::Always } else { Role::IfUsed };
            // What only stands beside product code must not be drawn in by a name as common as `tests`.
            let defines = if self.is_modules && is_top { Vec::new() } else { unit.defines.clone() };
            return Some(Found::holding(Unit { role, defines, ..unit }, node.child_by_field_name("body")));
        }
        let unit = match node.kind() {
            "function_item" if attributes.iter().any(|&it| self.is_case_mark(it)) => Unit::case(name, Vec::new()),
            "macro_invocation" | "expression_statement" if self.holds_case(node) => {
                Unit::case(self.declared(node), Vec::new())
            }
            _ if self.is_product => Unit::effect(None),
            "use_declaration" => return Some(self.import(node)),
            "impl_item" => {
                let sides = ["type", "trait"].into_iter().filter_map(|field| node.child_by_field_name(field));
                Unit::effect(sides.flat_map(|it| text.all(it, &["type_identifier"])))
            }
            // Modules with files of their own may use each other, so they all stay if one does.
            "mod_item" if node.child_by_field_name("body").is_none() => {
                let lends_macros = attributes.iter().any(|it| text.of(*it).contains("macro_use"));
                let role = if lends_macros { Role::Always } else { Role::IfUsed };
                Unit { uses: ["mod".into()].into(), ..Unit::new(role, vec![format!("{name}::"), "mod".into()]) }
            }
            // It may lend its macros or its methods unnamed.
            "mod_item" | "extern_crate_declaration" | "trait_item" => Unit::new(Role::Always, vec![name]),
            _ if name.is_empty() || name == "_" || name == "main" => Unit::effect(None),
            _ => Unit::new(Role::IfUsed, vec![name]),
        };
        Some(unit.into())
    }

    fn is_case_mark(&self, node: Node<'_>) -> bool {
        let path = (node.kind() == "attribute_item").then(|| node.named_child(0)?.named_child(0)).flatten();
        path.is_some_and(|path| self.text.of(path).rsplit("::").next().is_some_and(|last| CASES.contains(&last)))
    }

    fn holds_case(&self, node: Node<'_>) -> bool {
        let declares = |it: Node<'_>| {
            it.kind() == "macro_invocation"
                && (self.macros.contains(&self.text.field(it, "macro")) || self.text.of(it).contains("#[test]"))
        };
        let found = outermost(node, |it| it.kind() == "function_item" || self.is_case_mark(it) || declares(it));
        found.iter().any(|it| it.kind() != "function_item")
    }

    /// The first function in a macro's arguments, or else the first name.
    fn declared(&self, node: Node<'_>) -> String {
        let words = self.text.all(node, &["identifier", "fn"]);
        words.get(words.iter().position(|word| word == "fn").unwrap_or(0) + 1).cloned().unwrap_or_default()
    }

    fn import<'tree>(&self, node: Node<'tree>) -> Found<'tree> {
        let argument = node.child_by_field_name("argument").unwrap_or(node);
        let items = argument.child_by_field_name("list").map(parts).unwrap_or_default();
        if items.is_empty() {
            return self.imported(argument, "").into();
        }
        let path = self.text.field(argument, "path");
        Found::list(items.into_iter().map(|item| (item, self.imported(item, &path))).collect())
    }

    fn imported(&self, item: Node<'_>, path: &str) -> Unit {
        let said = format!("{path}::{}", self.text.of(item));
        let last = |leaf: &str| {
            leaf.rsplit([':', '{', '}', ' ', '\n', '\r', '\t'])
                .find(|word| !matches!(*word, "" | "self"))
                .map(str::to_owned)
        };
        let names: Vec<String> = said.split(',').filter_map(last).collect();
        let is_unnamed = |name: &String| {
            name == "*"
                || name == "_"
                || name.ends_with("Ext")
                || TRAITS.contains(&name.as_str())
                || self.traits.contains(name)
        };
        Unit::import(if names.iter().any(is_unnamed) { Role::Always } else { Role::IfUsedOrImplicit }, names)
    }
}
