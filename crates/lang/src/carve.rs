//! Cuts a shared test file down to a few cases and what they need.
//!
//! A file is a tree of units that define and use names. Each language says only what its units are.

pub(crate) mod carvers;
mod go;
mod java;
mod javascript;
mod names;
mod needs;
mod php;
mod python;
mod render;
mod ruby;
mod rust;
mod spans;
#[cfg(test)]
mod tests;
mod units;
mod uses;
mod variants;

use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;
use tg_base::text::has_word;
use tg_policy::RepoPath;
use tree_sitter::Node;

pub(crate) use self::rust::is_test_module;
use self::units::{Role, Text, Unit};
pub use self::variants::Variant;
use crate::tokens::joined;
use crate::{Language, Parsed};

#[derive(Debug)]
pub struct TestFile {
    pub path: RepoPath,
    /// In source order.
    pub cases: Vec<TestCase>,
    language: Language,
    source: Vec<u8>,
    /// A unit comes after the one that holds it.
    units: Vec<Unit>,
    /// The unit of each case.
    case_units: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestCase {
    /// The enclosing classes, describes or modules, then its own. A part made at run time reads `${…}`.
    pub titles: Vec<String>,
    /// With its decorators or attributes.
    pub bytes: Range<usize>,
    pub lines: usize,
    /// Its tokens. A formatter does not change them.
    pub shape: String,
}

impl TestFile {
    /// `None` for a file that is in another language, does not parse, or holds no case.
    pub fn parse(path: &RepoPath, source: &[u8]) -> Option<Self> {
        let parsed = Parsed::of(path, source).filter(|parsed| !parsed.tree.root_node().has_error())?;
        let units = units::read(path, &parsed, source)?;
        let mut case_units: Vec<usize> = (0..units.len()).filter(|&unit| units[unit].role == Role::Case).collect();
        case_units.sort_by_key(|&unit| units[unit].bytes.start);
        let case = |&unit: &usize| {
            let mut titles: Vec<String> =
                units::lineage(&units, unit).filter_map(|at| units[at].title.clone()).collect();
            titles.reverse();
            let bytes = units[unit].bytes.clone();
            TestCase {
                titles,
                lines: source[bytes.clone()].lines().count(),
                shape: shape(&parsed, source, &bytes),
                bytes,
            }
        };
        let cases: Vec<TestCase> = case_units.iter().map(case).collect();
        let language = parsed.language.family();
        (!cases.is_empty()).then(|| Self {
            path: path.clone(),
            cases,
            language,
            source: source.to_vec(),
            units,
            case_units,
        })
    }

    /// The smallest file that runs the cases in `keep` as before. A case that one of them calls stays too.
    ///
    /// So does what `neighbours` name: the package's other `_test.go` files, or the `conftest.py` files above.
    pub fn carve(&self, keep: &BTreeSet<usize>, neighbours: &[String]) -> Vec<u8> {
        let cases: Vec<usize> = keep.iter().filter_map(|&case| self.case_units.get(case).copied()).collect();
        render::file(self, &needs::of(&self.units, &cases, &self.asked_by(neighbours), &|_| false))
    }

    fn asked_by(&self, neighbours: &[String]) -> Vec<String> {
        neighbours.iter().flat_map(|text| uses::of_neighbour(self.language, text)).collect()
    }

    /// For a Go file in whose place an older `copy` stands: a file with the helpers that it has gained since, and that the
    /// `neighbours` need to compile. `None` if they need none.
    pub fn helpers_beyond(&self, copy: &Self, neighbours: &[String]) -> Option<Vec<u8>> {
        // A method is known by its head, since it also counts as a part of its type.
        let head = |file: &Self, unit: &Unit| {
            let method = file.source[unit.bytes.clone()].strip_prefix(b"func (")?.split_str("(").next()?;
            Some(method.fields().skip(1).collect::<Vec<_>>().concat())
        };
        let is_left_out = |unit: &Unit| match head(self, unit) {
            _ if unit.is_import => false,
            Some(own) => copy.units.iter().any(|other| head(copy, other).as_ref() == Some(&own)),
            None if unit.role == Role::Always => {
                ["func", "var"].iter().any(|it| self.source[unit.bytes.clone()].starts_with_str(it))
            }
            None => copy.units.iter().any(|other| other.defines.iter().any(|name| unit.defines.contains(name))),
        };
        let is_new = |unit: &&Unit| !unit.is_import && unit.role == Role::IfUsed && !is_left_out(unit);
        let mut names = self.units.iter().filter(is_new).flat_map(|unit| &unit.defines);
        if !names.any(|name| neighbours.iter().any(|text| has_word(text, name))) {
            return None;
        }
        let stays = needs::of(&self.units, &[], &self.asked_by(neighbours), &is_left_out);
        self.units.iter().zip(&stays).any(|(unit, stays)| *stays && is_new(&unit)).then(|| render::file(self, &stays))
    }

    /// The Python classes whose cases run only in a class of another file that inherits them.
    pub fn mixins(&self) -> BTreeSet<&str> {
        let unrun = self.case_units.iter().filter(|case| needs::heirs(&self.units, **case).is_empty());
        let classes = unrun.filter_map(|case| self.units[*case].parent).map(|class| &self.units[class]);
        let is_a_mixin =
            |class: &&Unit| !class.inherits.iter().any(|base| base.contains("Test") && !base.contains("Mixin"));
        let names = classes.filter(is_a_mixin).filter_map(|class| class.title.as_deref());
        names.filter(|name| self.language == Language::Python && !name.starts_with("Test")).collect()
    }
}

/// Whether single cases can be cut out of a file. A test in C, or in a language that is not parsed, is kept whole.
pub fn is_carved(path: &RepoPath) -> bool {
    Language::of(path).is_some_and(|language| language.row().carver.is_some())
}

/// The tokens in a range of a file, as one text.
fn shape(parsed: &Parsed, source: &[u8], bytes: &Range<usize>) -> String {
    let root = parsed.tree.root_node();
    let around = root.descendant_for_byte_range(bytes.start, bytes.end).unwrap_or(root);
    let is_outside = |node: Node<'_>| node.end_byte() <= bytes.start || node.start_byte() >= bytes.end;
    joined(&parsed.language.tokens(around, source, |node| is_outside(node).then(Vec::new)))
}

/// Whether `body`, a part of `statement`, is that of a class, a suite or a module, and not that of a case or a helper.
pub(crate) fn holds_units(language: Language, statement: Node<'_>, body: Node<'_>, source: &[u8]) -> bool {
    language.row().carver.is_some_and(|carver| (carver.holds_units)(statement, body, Text(source)))
}
