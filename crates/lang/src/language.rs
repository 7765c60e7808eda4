//! The languages that are read by syntax tree.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use tg_policy::RepoPath;
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::rows::{ROWS, Role, Row};
use super::walk::{Visit, walk};

/// A larger file is not parsed.
pub const MAX_SOURCE_BYTES: usize = 2 << 20;
/// Recovering from errors can take quadratic time.
const MAX_PARSE_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Language {
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Go,
    Rust,
    Java,
    C,
    Cpp,
    Ruby,
    Php,
}

impl Language {
    /// By extension. A `.h` file counts as C++; [`Parsed::of`] also tries it as C.
    pub fn of(path: &RepoPath) -> Option<Self> {
        let extension = path.extension()?.to_ascii_lowercase();
        ROWS.iter().find(|row| row.extensions.contains(&extension.as_str())).map(|row| row.language)
    }

    /// The language whose grammar made the node. Each in a family numbers its kinds of node in its own way.
    pub fn of_node(node: Node<'_>) -> Option<Self> {
        ROWS.iter().map(|row| row.language).find(|language| language.grammar() == *node.language())
    }

    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// One name for the languages that call each other: JavaScript for TypeScript, and C for C++.
    #[must_use]
    pub fn family(self) -> Self {
        self.row().family
    }

    /// The extensions of all the languages in its family.
    pub fn family_extensions(self) -> impl Iterator<Item = &'static str> {
        ROWS.iter().filter(move |row| row.family == self.family()).flat_map(|row| row.extensions.iter().copied())
    }

    pub fn grammar(self) -> tree_sitter::Language {
        (self.row().grammar)()
    }

    pub fn role(self, node: Node<'_>) -> Role {
        static BY_KIND: [OnceLock<Vec<Role>>; ROWS.len()] = [const { OnceLock::new() }; ROWS.len()];
        let roles = BY_KIND[self as usize].get_or_init(|| {
            let (listed, grammar) = (self.row().roles.iter(), self.grammar());
            let by_name: HashMap<&str, Role> =
                listed.flat_map(|(role, kinds)| kinds.split_whitespace().map(move |kind| (kind, *role))).collect();
            let role = |id| {
                grammar
                    .node_kind_for_id(id)
                    .filter(|_| grammar.node_kind_is_named(id))
                    .and_then(|kind| by_name.get(kind))
            };
            (0..=u16::MAX).take(grammar.node_kind_count()).map(|id| role(id).copied().unwrap_or(Role::Other)).collect()
        });
        debug_assert_eq!(node.language().node_kind_count(), roles.len(), "the node is of another grammar");
        roles.get(usize::from(node.kind_id())).copied().unwrap_or(Role::Other)
    }

    /// `None` for a binary, or past the limits of size and time. The tree may hold errors.
    pub fn parse(self, source: &[u8]) -> Option<Parsed> {
        if source.len() > MAX_SOURCE_BYTES || source.contains(&0) {
            return None;
        }
        let mut parser = Parser::new();
        parser.set_language(&self.grammar()).ok()?;
        let start = Instant::now();
        let mut in_time = |_: &ParseState| {
            if start.elapsed() < MAX_PARSE_TIME { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let options = ParseOptions::new().progress_callback(&mut in_time);
        let tree = parser.parse_with_options(&mut |at, _| source.get(at..).unwrap_or_default(), None, Some(options))?;
        Some(Parsed { language: self, tree })
    }
}

pub struct Parsed {
    pub language: Language,
    pub tree: Tree,
}

impl Parsed {
    /// Parses a file in the language of its path.
    pub fn of(path: &RepoPath, source: &[u8]) -> Option<Self> {
        let parsed = Language::of(path)?.parse(source)?;
        if !parsed.tree.root_node().has_error() {
            return Some(parsed);
        }
        // A header may be C, and JavaScript may have Flow's types, which are mostly TypeScript's.
        let other = match &*path.extension()?.to_ascii_lowercase() {
            "h" => Language::C,
            "js" | "jsx" => Language::Tsx,
            _ => return Some(parsed),
        };
        std::iter::once(parsed).chain(other.parse(source)).min_by_key(Self::bytes_in_error)
    }

    fn bytes_in_error(&self) -> usize {
        let mut bytes = 0;
        walk(self.tree.root_node(), |node, _| {
            if node.is_error() || node.is_missing() {
                bytes += node.byte_range().len().max(1);
            }
            if node.has_error() && !node.is_error() { Visit::Children } else { Visit::Skip }
        });
        bytes
    }
}
