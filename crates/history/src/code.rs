//! One version of a source file, less what has no bearing on how it behaves.

use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;
use tg_lang::{Definition, Import, Language, Parsed, Role, SymbolKind, Visit, text, walk};
use tg_policy::RepoPath;
use tree_sitter::Node;

pub struct Code {
    pub path: RepoPath,
    pub bytes: Vec<u8>,
    /// `None` in a language that is not known.
    pub parsed: Option<Parsed>,
    /// The functions and methods that lie in no other.
    pub functions: Vec<Definition>,
    pub bindings: Vec<Binding>,
    /// `bytes`, with blanks in place of comments, docstrings, type hints and inline tests.
    plain: Vec<u8>,
}

/// A statement at the top level that gives names.
pub struct Binding {
    pub names: Vec<String>,
    pub bytes: Range<usize>,
    pub imports: Vec<Import>,
    /// The parts that do nothing but import. One `var` may both load modules and set values.
    importing: Vec<Range<usize>>,
}

/// A line that holds code.
pub struct Line {
    /// With its line break.
    pub bytes: Range<usize>,
    /// Its text, free of spacing and of the style of quotes.
    pub key: Vec<u8>,
    pub indent: usize,
}

impl Code {
    pub fn new(path: &RepoPath, bytes: Vec<u8>) -> Self {
        let parsed = Parsed::of(path, &bytes);
        let (mut plain, mut functions, mut bindings) = (bytes.clone(), Vec::<Definition>::new(), Vec::new());
        if let Some(parsed) = &parsed {
            let root = parsed.tree.root_node();
            walk(root, |node, _| {
                if !parsed.language.is_inert(node, &bytes) {
                    return Visit::Children;
                }
                // In Python the sign before a type stands outside it.
                let sign = node.prev_sibling().filter(|_| node.kind() == "type").unwrap_or(node);
                blank(&mut plain, sign.start_byte()..node.end_byte());
                Visit::Skip
            });
            for found in parsed.definitions(&bytes) {
                let is_inner = functions.last().is_some_and(|outer| outer.bytes.contains(&found.bytes.start));
                let is_code = !plain[found.bytes.clone()].trim().is_empty();
                functions.extend((found.kind != SymbolKind::Class && !is_inner && is_code).then_some(found));
            }
            bindings.extend(
                root.named_children(&mut root.walk()).filter_map(|node| binding(node, parsed.language, &bytes)),
            );
        }
        Self { path: path.clone(), bytes, parsed, functions, bindings, plain }
    }

    pub fn language(&self) -> Option<Language> {
        self.parsed.as_ref().map(|parsed| parsed.language.family())
    }

    pub fn has_errors(&self) -> bool {
        self.parsed.as_ref().is_some_and(|parsed| parsed.tree.root_node().has_error())
    }

    /// Of several with one name, as overloads have, the one most like `model`. A method may have changed its class.
    pub fn namesake(&self, model: &Definition, of: &Self) -> Option<&Definition> {
        let own = |name: &'_ str| tg_lang::split_name(name).1.to_owned();
        let (words, name) = (of.words(model.bytes.clone()), own(&model.name));
        let score = |found: &Definition| {
            likeness(&words, &self.words(found.bytes.clone())) + if found.name == model.name { 100 } else { 0 }
        };
        self.functions
            .iter()
            .filter(|found| own(&found.name) == name)
            .max_by_key(|found| score(found))
            .filter(|found| score(found) >= 50)
    }

    /// Its functions that `other` lacks, or has otherwise.
    pub fn functions_not_in<'c>(&'c self, other: &'c Self) -> impl Iterator<Item = &'c Definition> {
        self.functions.iter().filter(|own| {
            let mut namesakes = other.functions.iter().filter(|it| it.name == own.name);
            namesakes.all(|it| other.key(it.bytes.clone()) != self.key(own.bytes.clone()))
        })
    }

    /// As [`Self::functions_not_in`], but a function inside one of those takes its place if its text differs too.
    pub fn innermost_functions_not_in(&self, other: &Self) -> Vec<Definition> {
        let all = self.parsed.as_ref().map(|parsed| parsed.definitions(&self.bytes)).unwrap_or_default();
        let innermost = |outer: &Definition| {
            let differs = |it: &&Definition| !other.bytes.contains_str(&self.bytes[it.bytes.clone()]);
            all.iter().filter(|it| outer.bytes.contains(&it.bytes.start)).rfind(differs).unwrap_or(outer).clone()
        };
        self.functions_not_in(other).map(innermost).collect()
    }

    pub fn function_at(&self, byte: usize) -> Option<&Definition> {
        self.functions.iter().find(|function| function.bytes.contains(&byte))
    }

    /// The smallest node that spans the range.
    pub fn node(&self, bytes: &Range<usize>) -> Option<Node<'_>> {
        self.parsed.as_ref()?.tree.root_node().descendant_for_byte_range(bytes.start, bytes.end)
    }

    pub fn binds(&self, name: &str) -> Option<&Binding> {
        self.bindings.iter().find(|binding| binding.names.iter().any(|bound| bound == name))
    }

    /// The lines of code outside the imports and the `hidden` ranges.
    pub fn lines(&self, hidden: &[Range<usize>]) -> Vec<Line> {
        let mut plain = self.plain.clone();
        let imports = self.bindings.iter().flat_map(|binding| &binding.importing);
        hidden.iter().chain(imports).for_each(|range| blank(&mut plain, range.clone()));
        let mut end = 0;
        let line = |text: &[u8]| {
            end += text.len();
            let bytes = end - text.len()..end;
            Line { key: key(text), indent: self.indent_at(bytes.start), bytes }
        };
        plain.lines_with_terminator().map(line).filter(|line| !line.key.is_empty()).collect()
    }

    pub fn key(&self, range: Range<usize>) -> Vec<u8> {
        key(&self.plain[range])
    }

    pub fn words(&self, range: Range<usize>) -> BTreeSet<&[u8]> {
        words(&self.plain[range]).collect()
    }

    pub fn line_start(&self, byte: usize) -> usize {
        self.bytes[..byte].rfind_byte(b'\n').map_or(0, |at| at + 1)
    }

    /// The lines that a range touches, with the last line break.
    pub fn whole_lines(&self, range: &Range<usize>) -> Range<usize> {
        let last = range.end.saturating_sub(1).max(range.start);
        self.line_start(range.start)..self.bytes[last..].find_byte(b'\n').map_or(self.bytes.len(), |at| last + at + 1)
    }

    pub fn indent_at(&self, byte: usize) -> usize {
        self.bytes[self.line_start(byte)..].iter().take_while(|byte| b" \t".contains(byte)).count()
    }
}

/// Whole lines, moved left or right by the difference between two indents.
pub fn reindented(lines: &[u8], from: usize, to: usize) -> Vec<u8> {
    let moved = |line: &[u8]| {
        let indent = line.iter().take_while(|byte| b" \t".contains(byte)).count();
        let fill = if line.starts_with(b"\t") { b'\t' } else { b' ' };
        let wanted = if line.trim().is_empty() { 0 } else { (indent + to).saturating_sub(from) };
        [&vec![fill; wanted], line[indent..].trim_end_with(|c| c == '\n'), b"\n"].concat()
    };
    lines.lines_with_terminator().flat_map(moved).collect()
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !is_word_byte(*byte)).filter(|word| !word.is_empty())
}

/// What a text speaks of, however its names and messages are put together.
pub fn terms(text: &[u8]) -> BTreeSet<Vec<u8>> {
    let parts = text.split(|byte| !byte.is_ascii_alphabetic()).filter(|part| part.len() > 3);
    parts.map(|part| part.strip_suffix(b"s").unwrap_or(part).to_ascii_lowercase()).collect()
}

/// The share of their words that two texts have in common, in percent.
pub fn likeness<T: Ord>(one: &BTreeSet<T>, other: &BTreeSet<T>) -> usize {
    (200 * one.intersection(other).count()).checked_div(one.len() + other.len()).unwrap_or_default()
}

fn key(text: &[u8]) -> Vec<u8> {
    let kept = text.iter().filter(|byte| !byte.is_ascii_whitespace() && **byte != b';');
    kept.map(|byte| if *byte == b'\'' { b'"' } else { *byte }).collect()
}

fn blank(text: &mut [u8], range: Range<usize>) {
    text[range].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
}

fn binding(node: Node<'_>, language: Language, source: &[u8]) -> Option<Binding> {
    let is_plain = language.is_import(node)
        || (language.role(node) == Role::Declaration && !text(node, source).contains("function"));
    let imports = if is_plain { Import::under(node, language, source) } else { Vec::new() };
    let sets_value =
        |part: &Node<'_>| part.kind() == "variable_declarator" && Import::under(*part, language, source).is_empty();
    let parts: Vec<Node<'_>> = if imports.is_empty() { Vec::new() } else { node.children(&mut node.walk()).collect() };
    let importing = parts.iter().filter(|part| !sets_value(part)).map(Node::byte_range).collect();
    let mut names: Vec<String> = imports.iter().map(|import| import.local.clone()).collect();
    walk(node, |part, above| {
        let name = ["name", "left"].into_iter().find_map(|field| part.child_by_field_name(field));
        if let Some(name) = name.filter(|name| name.kind().ends_with("identifier") && imports.is_empty()) {
            names.push(text(name, source).into_owned());
        }
        let declares = part.kind().ends_with("declaration")
            || matches!(part.kind(), "expression_statement" | "export_statement" | "decorated_definition");
        if name.is_none() && declares && above.len() < 2 { Visit::Children } else { Visit::Skip }
    });
    (!names.is_empty()).then(|| Binding { names, bytes: node.byte_range(), imports, importing })
}
