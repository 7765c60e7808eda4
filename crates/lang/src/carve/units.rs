//! Splits a file into units: the statements at its top level, and in whatever holds cases.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tg_policy::RepoPath;
use tree_sitter::Node;

use super::{spans, uses};
use crate::{Language, Parsed, outermost, text};

/// A file whose cases lie deeper is not carved.
const MAX_NESTING: usize = 32;
/// Comments that a compiler reads, for the unit that follows them.
const DIRECTIVES: &[&str] = &["//go:embed", "//go:linkname", "// @ts-expect-error", "// @ts-ignore"];

/// When a unit stays in the carved file, given that the one around it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// When it is one of the cases to keep.
    Case,
    /// When something that stays names it.
    #[default]
    IfUsed,
    /// Also when nothing in the file names it: then it is there for a framework, or for its effect.
    IfUsedOrImplicit,
    Always,
}

#[derive(Debug, Default)]
pub struct Unit {
    pub bytes: Range<usize>,
    pub role: Role,
    pub title: Option<String>,
    /// The names that it defines, spelled as in [`uses`].
    pub defines: Vec<String>,
    /// The names that it uses outside its `bodies`.
    pub uses: BTreeSet<String>,
    /// The classes that it extends, or the function that it calls to declare cases.
    pub inherits: Vec<String>,
    /// The names of what it changes. If the file defines one of these, the unit stays only when that name is used.
    pub adds_to: Vec<String>,
    pub is_import: bool,
    /// It can be named from outside the unit around it, as a class under an `if` can.
    pub is_exposed: bool,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// Where its children lie. The rest of its text stays as it is.
    pub bodies: Vec<Range<usize>>,
    /// Its children are separated by commas.
    pub is_list: bool,
}

/// A unit whose parts are still to be read.
#[derive(Default)]
pub struct Found<'tree> {
    pub unit: Unit,
    /// Nodes whose children are units.
    pub blocks: Vec<Node<'tree>>,
    /// The entries of an import list.
    pub items: Vec<(Node<'tree>, Unit)>,
}

impl Unit {
    pub fn new(role: Role, defines: Vec<String>) -> Self {
        Self { role, defines, ..Self::default() }
    }

    pub fn import(role: Role, defines: Vec<String>) -> Self {
        Self { is_import: true, ..Self::new(role, defines) }
    }

    pub fn case(title: String, defines: Vec<String>) -> Self {
        Self { title: Some(title), ..Self::new(Role::Case, defines) }
    }

    /// A statement that is there for its effect, perhaps only on `targets`.
    pub fn effect(targets: impl IntoIterator<Item = String>) -> Self {
        Self { adds_to: targets.into_iter().collect(), ..Self::new(Role::Always, Vec::new()) }
    }
}

impl<'tree> Found<'tree> {
    pub fn holding(unit: Unit, blocks: impl IntoIterator<Item = Node<'tree>>) -> Self {
        Self { unit, blocks: blocks.into_iter().collect(), items: Vec::new() }
    }

    pub fn list(items: Vec<(Node<'tree>, Unit)>) -> Self {
        Self { unit: Unit { is_list: true, ..Unit::import(Role::IfUsed, Vec::new()) }, blocks: Vec::new(), items }
    }
}

impl From<Unit> for Found<'_> {
    fn from(unit: Unit) -> Self {
        Self { unit, ..Self::default() }
    }
}

/// A file's text, to read nodes by.
#[derive(Clone, Copy)]
pub struct Text<'a>(pub &'a [u8]);

impl Text<'_> {
    pub fn of(self, node: Node<'_>) -> String {
        text(node, self.0).into_owned()
    }

    /// Empty if there is no such field.
    pub fn field(self, node: Node<'_>, name: &str) -> String {
        node.child_by_field_name(name).map(|field| self.of(field)).unwrap_or_default()
    }

    pub fn all(self, node: Node<'_>, kinds: &[&str]) -> Vec<String> {
        outermost(node, |inner| kinds.contains(&inner.kind())).into_iter().map(|inner| self.of(inner)).collect()
    }

    /// The `a` of `a.b(c).d = e`.
    pub fn subject(self, node: Node<'_>) -> Option<String> {
        let first = std::iter::successors(Some(node), |node| node.named_child(0)).last()?;
        (first.kind() == "identifier").then(|| self.of(first))
    }
}

/// The named children, less comments.
pub fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|part| !part.is_extra()).collect()
}

pub fn fields<'tree>(node: Node<'tree>, name: &str) -> Vec<Node<'tree>> {
    node.children_by_field_name(name, &mut node.walk()).filter(Node::is_named).collect()
}

/// The unit, then those around it.
pub fn lineage(units: &[Unit], unit: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(unit), |&at| units[at].parent)
}

/// A file that is to be split.
#[derive(Clone, Copy)]
pub struct TestSource<'a> {
    pub path: &'a RepoPath,
    pub root: Node<'a>,
    pub text: Text<'a>,
    language: Language,
}

pub fn read(path: &RepoPath, parsed: &Parsed, source: &[u8]) -> Option<Vec<Unit>> {
    let (root, text, language) = (parsed.tree.root_node(), Text(source), parsed.language.family());
    let mut units = (language.row().carver?.units)(TestSource { path, root, text, language })?;
    settle_roles(&mut units);
    Some(units)
}

/// `classify` gets each statement with the attributes before it, and leaves out those that never stay.
pub fn split<'tree>(
    TestSource { root, text, language, .. }: TestSource<'tree>,
    classify: impl Fn(Node<'tree>, &[Node<'tree>]) -> Option<Found<'tree>>,
) -> Option<Vec<Unit>> {
    let (carver, mut units) = (language.row().carver?, Vec::new());
    let mut blocks = vec![(root, None, 0)];
    while let Some((block, parent, depth)) = blocks.pop() {
        if depth > MAX_NESTING {
            return None;
        }
        let mut before = Vec::new();
        for node in block.named_children(&mut block.walk()) {
            if node.kind() == "attribute_item" || node.is_extra() {
                let said = text.of(node);
                let is_annotation = carver.has_annotations && said.starts_with("/**") && said.contains('@');
                if !node.is_extra() || is_annotation || DIRECTIVES.iter().any(|directive| said.starts_with(directive)) {
                    before.push(node);
                } else if parent.is_none() && (carver.is_pragma)(node, &said) {
                    let bytes = node.start_byte()..node.end_byte() - usize::from(said.ends_with('\r'));
                    add(&mut units, None, Unit { bytes, ..Unit::effect(None) });
                }
                continue;
            }
            let attributes = std::mem::take(&mut before);
            let Some(Found { mut unit, blocks: inner, items }) = classify(node, &attributes) else { continue };
            unit.bytes = attributes.first().unwrap_or(&node).start_byte()..spans::end(node);
            unit.bodies = inner.iter().map(|&block| spans::inside(block)).chain(spans::list(&items)).collect();
            for &part in attributes.iter().chain([&node]) {
                unit.uses.extend(uses::of(language, part, text, &unit.bodies));
            }
            let at = add(&mut units, parent, unit);
            for (node, item) in items {
                let uses = uses::of(language, node, text, &[]);
                add(&mut units, Some(at), Unit { bytes: node.byte_range(), uses, ..item });
            }
            blocks.extend(inner.into_iter().rev().map(|block| (block, Some(at), depth + 1)));
        }
    }
    Some(units)
}

fn add(units: &mut Vec<Unit>, parent: Option<usize>, unit: Unit) -> usize {
    let at = units.len();
    units.push(Unit { parent, ..unit });
    if let Some(parent) = parent {
        units[parent].children.push(at);
    }
    at
}

/// Settles the roles that depend on what the rest of the file defines and uses.
fn settle_roles(units: &mut [Unit]) {
    let mut holds_cases = vec![false; units.len()];
    for case in (0..units.len()).filter(|&at| units[at].role == Role::Case) {
        lineage(units, case).skip(1).for_each(|at| holds_cases[at] = true);
    }
    let (mut own, mut declares_cases, mut users) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    for (unit, holds_cases) in units.iter().zip(holds_cases) {
        own.extend(unit.defines.iter().filter(|_| !unit.is_import).cloned());
        declares_cases.extend(unit.defines.iter().filter(|_| holds_cases).cloned());
        for name in &unit.uses {
            *users.entry(name.clone()).or_insert(0) += 1;
        }
    }
    for unit in units {
        if let Some(target) = unit.adds_to.iter().find(|target| own.contains(*target)) {
            unit.defines.push(target.clone());
            unit.role = Role::IfUsed;
        }
        if unit.role == Role::Always && unit.inherits.iter().any(|name| declares_cases.contains(name)) {
            unit.role = Role::IfUsed;
        }
        let is_named =
            |name: &String| users.get(name).is_some_and(|&users| users > usize::from(unit.uses.contains(name)));
        // One entry of a Rust import may bring in a type that is named and a trait that is not.
        let has_unnamed = unit.is_import && !unit.defines.iter().all(is_named);
        if unit.role == Role::IfUsedOrImplicit && (has_unnamed || !unit.defines.iter().any(is_named)) {
            unit.role = Role::Always;
        }
    }
}
