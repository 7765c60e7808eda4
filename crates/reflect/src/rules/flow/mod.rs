//! Follows values through local variables, and lists the places that a rule may be about.
//!
//! It goes once through the code in source order, and knows no types and no other function.

mod bindings;
mod calls;
mod expressions;
mod format;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tg_lang::{Language, SourceFile};
use tree_sitter::Node;

use super::nodes;
use super::value::{Argument, Hole, Origin, Value};
use super::vocabulary::Vocabulary;

/// Deeper code is not followed, so that no nesting can overflow the stack.
const MAX_DEPTH: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Some operators count as calls: `in`, `<`, `[]` and Python's `/`.
    Call,
    /// An assignment, a keyword argument or a field of a literal.
    Set,
    /// Text is put together.
    Build,
}

pub struct Site<'a> {
    pub action: Action,
    pub node: Node<'a>,
    pub name: String,
    pub receiver: Value,
    pub arguments: Vec<Argument>,
    /// The bytes of the innermost function, or of the file.
    pub function: Range<usize>,
}

pub struct Flow<'a> {
    source: &'a [u8],
    /// The family of the file's language, and that language itself, by whose grammar its nodes are numbered.
    language: Language,
    grammar: Language,
    pub vocabulary: &'a Vocabulary,
    pub skipped: &'a HashSet<usize>,
    /// One for each function and block that is open.
    scopes: Vec<HashMap<String, Value>>,
    imports: HashMap<String, String>,
    function: Range<usize>,
    /// Whether a web framework calls that function.
    in_handler: bool,
    depth: usize,
    logged: HashSet<usize>,
    used: HashSet<usize>,
    /// C's arrays of a fixed size, each with the byte that declares it.
    pub arrays: Vec<(String, usize)>,
    pub sites: Vec<Site<'a>>,
    /// Each value that is joined to others, whether or not their text is known.
    pub pasted: Vec<Hole>,
}

impl<'a> Flow<'a> {
    /// `skipped` holds the ids of nodes to leave out.
    pub fn of(
        language: Language,
        side: &'a SourceFile,
        vocabulary: &'a Vocabulary,
        skipped: &'a HashSet<usize>,
    ) -> Self {
        let mut flow = Self {
            source: &side.bytes,
            language: language.family(),
            grammar: language,
            vocabulary,
            skipped,
            scopes: vec![HashMap::new()],
            imports: HashMap::new(),
            function: 0..side.bytes.len(),
            in_handler: false,
            depth: 0,
            logged: HashSet::new(),
            used: HashSet::new(),
            arrays: Vec::new(),
            sites: Vec::new(),
            pasted: Vec::new(),
        };
        if let Some(root) = side.root() {
            flow.visit(root);
        }
        flow
    }

    /// Whether the text around a hole goes into a log or an error, and nowhere else.
    pub fn is_only_logged(&self, hole: &Hole) -> bool {
        hole.spliced.is_some_and(|byte| self.logged.contains(&byte) && !self.used.contains(&byte))
    }

    fn code(&self, node: Node<'_>) -> String {
        nodes::code(node, self.source)
    }

    fn note(&mut self, action: Action, node: Node<'a>, name: &str, receiver: Value, arguments: Vec<Argument>) {
        self.sites.push(Site { action, node, name: name.into(), receiver, arguments, function: self.function.clone() });
    }

    fn built(&mut self, node: Node<'a>, value: Value) -> Value {
        self.pasted
            .extend(value.holes().filter(|hole| hole.spliced.is_some_and(|at| at >= node.start_byte())).cloned());
        if value.has_text() && !value.is_constant() {
            self.note(Action::Build, node, "", Value::default(), vec![value.clone().into()]);
        }
        value
    }

    fn leaves(&mut self, value: &Value, is_message: bool) {
        let bytes = value.holes().filter_map(|hole| hole.spliced);
        if is_message { &mut self.logged } else { &mut self.used }.extend(bytes);
    }

    fn field(&mut self, node: Node<'a>, name: &str) -> Value {
        node.child_by_field_name(name).map(|child| self.visit(child)).unwrap_or_default()
    }

    fn children(&mut self, node: Node<'a>) -> Vec<Value> {
        nodes::children(node).into_iter().map(|child| self.visit(child)).collect()
    }

    fn either(&mut self, node: Node<'a>) -> Value {
        self.children(node).into_iter().fold(Value::default(), Value::or)
    }

    fn visit(&mut self, node: Node<'a>) -> Value {
        if self.depth == MAX_DEPTH || self.skipped.contains(&node.id()) {
            return Value::hole("", Origin::Unknown);
        }
        self.depth += 1;
        let value = self.statement(node).unwrap_or_else(|| self.expression(node));
        self.depth -= 1;
        value
    }
}
