//! How each language's test files are split into units. A language's row names its carver.

use tree_sitter::Node;

use super::units::{TestSource, Text, Unit, split};
use super::{go, java, javascript, php, python, ruby, rust};

#[derive(Clone, Copy)]
pub struct Carver {
    pub(super) units: fn(TestSource<'_>) -> Option<Vec<Unit>>,
    /// Whether the second node, a part of the first, is the body of a class, a suite or a module.
    pub(super) holds_units: fn(Node<'_>, Node<'_>, Text<'_>) -> bool,
    /// Whether a compiler or a runner reads this comment, with this text, for the whole file.
    pub(super) is_pragma: fn(Node<'_>, &str) -> bool,
    /// Whether the runner reads the `@` tags in the comment above a case.
    pub(super) has_annotations: bool,
}

fn has_any(comment: &str, marks: &[&str]) -> bool {
    marks.iter().any(|mark| comment.contains(mark))
}

impl Carver {
    const USUAL: Self = Self {
        units: |_| None,
        holds_units: |it, _, _| matches!(it.kind(), "class_declaration" | "interface_declaration" | "mod_item"),
        is_pragma: |_, _| false,
        has_annotations: false,
    };

    pub const JAVA: Self =
        Self { units: |file| split(file, |node, _| Some(java::unit(node, file.text))), ..Self::USUAL };

    pub const PYTHON: Self = Self {
        units: |file| {
            let bases = python::bases_of_tests(file.root, file.text);
            split(file, |node, _| python::unit(node, file.text, &bases))
        },
        holds_units: python::holds_units,
        is_pragma: |comment, said| comment.start_position().row < 2 && has_any(said, &["#!", "coding:", "coding="]),
        ..Self::USUAL
    };

    pub const JAVASCRIPT: Self = Self {
        units: |file| split(file, |node, _| javascript::unit(node, file.text)),
        holds_units: |it, body, text| javascript::unit(it, text).is_some_and(|found| found.blocks.contains(&body)),
        is_pragma: |_, said| {
            has_any(
                said,
                &["@jest-environment", "@vitest-environment", "@jsx", "@flow", "@ts-nocheck", "/// <reference"],
            )
        },
        ..Self::USUAL
    };

    pub const GO: Self = Self {
        units: |file| {
            let suites = go::suites(file.root, file.text);
            let mut units = split(file, |node, _| Some(go::unit(node, file.text, &suites)))?;
            go::name_imports(&mut units);
            Some(units)
        },
        is_pragma: |_, said| has_any(said, &["//go:build", "// +build", "//go:debug"]),
        ..Self::USUAL
    };

    pub const RUST: Self = Self {
        units: |file| {
            let whole = rust::File::new(file.path, file.root, file.text);
            split(file, |node, attributes| whole.unit(node, attributes))
        },
        ..Self::USUAL
    };

    pub const RUBY: Self = Self {
        units: |file| split(file, |node, _| Some(ruby::unit(node, file.text))),
        holds_units: ruby::holds_units,
        is_pragma: |_, said| has_any(said, &["coding:", "frozen_string_literal:"]),
        ..Self::USUAL
    };

    pub const PHP: Self = Self {
        units: |file| split(file, |node, _| Some(php::unit(node, file.text))),
        has_annotations: true,
        ..Self::USUAL
    };
}
