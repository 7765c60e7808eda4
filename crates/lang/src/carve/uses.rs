//! The names that a piece of code uses.
//!
//! `x` is a plain name, `.x` a member, `@x` a fixture, `x(` a call with no receiver, `x.` a Go package, and `x::` a
//! Rust module.

use std::collections::BTreeSet;
use std::ops::Range;

use tree_sitter::Node;

use super::go;
use super::units::Text;
use crate::{Language, Visit, walk};

/// A parent's kind, and the field of it that holds a member's name.
const MEMBERS: &[(&str, &str)] = &[("attribute", "attribute"), ("qualified_type", "name")];
/// Likewise for a name that refers to nothing in the file.
const LABELS: &[(&str, &str)] =
    &[("keyword_argument", "name"), ("import_specifier", "name"), ("aliased_import", "name")];
const CALLS: &[(&str, &str)] = &[("call", "function"), ("call_expression", "function"), ("method_invocation", "name")];
const PACKAGES: &[(&str, &str)] = &[("selector_expression", "operand"), ("qualified_type", "package")];

pub fn of(language: Language, root: Node<'_>, text: Text<'_>, skipped: &[Range<usize>]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let locals = if language == Language::Go { go::locals(root, text) } else { go::Locals::new() };
    walk(root, |node, above| {
        if skipped.iter().any(|body| body.start <= node.start_byte() && node.end_byte() <= body.end) {
            return Visit::Skip;
        }
        let (kind, Some(&parent)) = (node.kind(), above.last()) else {
            names.extend((node.kind() == "identifier").then(|| text.of(node)));
            return Visit::Children;
        };
        let is = |places: &[(&str, &str)]| {
            places.iter().any(|(kind, field)| parent.kind() == *kind && parent.child_by_field_name(field) == Some(node))
        };
        if matches!(kind, "string_content" | "string_fragment") {
            in_string(language, &text.of(node), &mut names);
        } else if kind.starts_with("jsx_") {
            names.extend(["React", "h"].map(str::to_owned));
        } else if is(LABELS) || (language == Language::Python && is(&[("import_from_statement", "module_name")])) {
            return Visit::Skip;
        } else if (kind.contains("identifier") || kind == "constant") && node.child_count() == 0 {
            let name = text.of(node);
            if locals.get(&name).is_some_and(|scopes| scopes.iter().any(|scope| scope.contains(&node.start_byte()))) {
                return Visit::Skip;
            }
            // should.js and chai add this one to every object.
            if (matches!(kind, "property_identifier" | "field_identifier") || is(MEMBERS)) && name != "should" {
                names.insert(format!(".{name}"));
                return Visit::Skip;
            }
            if is(CALLS) && parent.child_by_field_name("object").is_none() {
                names.insert(format!("{name}("));
            } else if is(PACKAGES) {
                names.insert(format!("{name}."));
            } else if language == Language::Rust && may_be_a_module(node, above, text) {
                names.insert(format!("{name}::"));
            } else if language == Language::Python && matches!(parent.kind(), "parameters" | "typed_parameter") {
                names.insert(format!("@{name}"));
            }
            names.insert(name);
        }
        Visit::Children
    });
    names
}

fn may_be_a_module(name: Node<'_>, above: &[Node<'_>], text: Text<'_>) -> bool {
    text.0[name.end_byte()..].starts_with(b"::") || above.iter().any(|it| it.kind() == "use_declaration")
}

/// As in `usefixtures("x")`, `getattr(self, "x")`, `patch("tests.a.x")`, `@MethodSource("x")` and `format!("{x}")`.
fn in_string(language: Language, string: &str, names: &mut BTreeSet<String>) {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    if language == Language::Rust {
        let captured = string.split('{').skip(1).filter_map(|rest| rest.split(|c| !is_word(c)).next());
        names.extend(captured.map(str::to_owned));
    }
    if string.chars().all(|c| is_word(c) || ".#:".contains(c)) {
        let last = string.rsplit(['.', '#', ':']).next().unwrap_or(string);
        match language {
            Language::Python if last == string => names.extend([format!("@{last}"), format!(".{last}")]),
            Language::Python | Language::Java | Language::Rust => names.extend([last.to_owned()]),
            _ => {}
        }
    }
}

/// What another file may take from this one.
pub fn of_neighbour(language: Language, source: &str) -> Vec<String> {
    let Some(parsed) = language.parse(source.as_bytes()) else { return Vec::new() };
    let names = of(language, parsed.tree.root_node(), Text(source.as_bytes()), &[]).into_iter();
    match language {
        // An external test package reaches exported names as members.
        Language::Go => names
            .filter(|name| !name.ends_with('.'))
            .map(|name| {
                name.strip_prefix('.').filter(|name| name.starts_with(char::is_uppercase)).unwrap_or(&name).to_owned()
            })
            .filter(|name| !go::is_case(name))
            .collect(),
        _ => names.filter(|name| name.starts_with('@')).collect(),
    }
}
