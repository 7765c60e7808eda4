//! The languages that are read by syntax tree.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tg_policy::RepoPath;
use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

use super::walk::{Visit, walk};

/// A larger file is not parsed.
pub const MAX_SOURCE_BYTES: usize = 2 << 20;
/// Recovering from errors can take quadratic time.
const MAX_PARSE_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
}

impl Language {
    /// By extension. A `.h` file counts as C++; [`Parsed::of`] also tries it as C.
    pub fn of(path: &RepoPath) -> Option<Self> {
        Some(match path.extension()?.to_ascii_lowercase().as_str() {
            "py" | "pyi" | "pyw" => Self::Python,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "go" => Self::Go,
            "rs" => Self::Rust,
            "java" => Self::Java,
            "c" => Self::C,
            "h" | "cc" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" | "h++" | "ipp" | "tpp" | "inl" => Self::Cpp,
            _ => return None,
        })
    }

    /// One name for the languages that call each other: JavaScript for TypeScript, and C for C++.
    #[must_use]
    pub fn family(self) -> Self {
        match self {
            Self::TypeScript | Self::Tsx => Self::JavaScript,
            Self::Cpp => Self::C,
            other => other,
        }
    }

    pub fn grammar(self) -> tree_sitter::Language {
        match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::C => tree_sitter_c::LANGUAGE,
            Self::Cpp => tree_sitter_cpp::LANGUAGE,
        }
        .into()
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
