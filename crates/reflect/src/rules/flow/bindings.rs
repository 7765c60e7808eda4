//! Statements: what each variable holds, in each function and branch.

use std::collections::HashMap;

use tg_lang::{Import, Language};
use tree_sitter::Node;

use super::{Action, Argument, Flow, Origin, Value};
use crate::rules::nodes::{self, children, first_field};

impl<'a> Flow<'a> {
    pub(super) fn lookup(&self, name: &str) -> Option<&Value> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name))
    }

    pub(super) fn bind(&mut self, name: &str, value: Value) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(name.into(), value);
        }
    }

    /// `None` for a node that binds nothing and opens no scope.
    pub(super) fn statement(&mut self, node: Node<'a>) -> Option<Value> {
        if nodes::is_function(node) {
            return Some(self.function(node));
        }
        match node.kind() {
            "block"
            | "statement_block"
            | "compound_statement"
            | "if_statement"
            | "else_clause"
            | "case_statement"
            | "switch_case"
            | "switch_default"
            | "expression_case"
            | "default_case"
            | "switch_block_statement_group" => {
                self.branch(node);
            }
            "assignment"
            | "augmented_assignment"
            | "assignment_expression"
            | "augmented_assignment_expression"
            | "assignment_statement"
            | "short_var_declaration"
            | "variable_declarator"
            | "var_spec"
            | "const_spec"
            | "init_declarator"
            | "named_expression"
            | "resource"
            | "let_declaration" => return self.assignment(node),
            "for_statement"
            | "for_in_clause"
            | "for_in_statement"
            | "range_clause"
            | "enhanced_for_statement"
            | "for_range_loop" => {
                let target = first_field(node, &["left", "name", "declarator"])?;
                let items = self.visit(first_field(node, &["right", "value"])?).any_item();
                self.assign(target, items);
                self.field(node, "body");
                self.field(node, "alternative");
            }
            "as_pattern" => {
                let value = self.visit(node.named_child(0)?);
                self.assign(node.child_by_field_name("alias")?, value);
            }
            "array_declarator" => self.arrays.push((self.code(nodes::declared(node)), node.start_byte())),
            "declaration" if node.child_by_field_name("declarator")?.kind() == "identifier" => {
                let name = self.code(node.child_by_field_name("declarator")?);
                let value = self.typed(node, Value::hole(&name, Origin::Unknown));
                self.bind(&name, value);
                return None;
            }
            "import_statement" | "import_from_statement" => {
                self.import(Import::under(node, self.grammar, self.source));
            }
            "return_statement" | "raise_statement" | "throw_statement" | "assert_statement" => {
                let value = self.either(node);
                self.leaves(&value, node.kind() != "return_statement");
                if node.kind() == "return_statement" {
                    let name = if self.in_handler { "handler.return" } else { "return" };
                    self.note(Action::Call, node, name, Value::default(), vec![value.into()]);
                }
            }
            _ => return None,
        }
        Some(Value::default())
    }

    /// After a branch, a variable holds what it did before or what the branch gave it.
    fn branch(&mut self, node: Node<'a>) {
        self.scopes.push(HashMap::new());
        self.children(node);
        for (name, value) in self.scopes.pop().unwrap_or_default() {
            // `x = escape(x)` and `x += …` stand for both.
            let is_lost = |before: &&Value| before.holes().any(|old| !value.holes().any(|new| new.root == old.root));
            let before = self.lookup(&name).filter(is_lost).cloned();
            self.bind(&name, before.unwrap_or_default().or(value));
        }
    }

    /// The value of its body, if that is one expression.
    fn function(&mut self, node: Node<'a>) -> Value {
        let outer = std::mem::replace(&mut self.function, node.byte_range());
        self.scopes.push(HashMap::new());
        let mut heads = std::iter::successors(Some(node), |head| head.child_by_field_name("declarator"));
        let list = heads.find_map(|head| first_field(head, &["parameters", "parameter"]));
        let parameters = list.map(|list| if list.kind() == "identifier" { vec![list] } else { children(list) });
        let is_handler = self.is_handler(node, list);
        let was_handler = std::mem::replace(&mut self.in_handler, is_handler);
        let origin = if is_handler { Origin::Untrusted } else { Origin::Parameter };
        // Python's http.server keeps the request's path there.
        if node.child_by_field_name("name").is_some_and(|name| self.code(name).starts_with("do_")) && is_handler {
            self.bind("self.path", Value::hole("self.path", Origin::Untrusted));
        }
        for parameter in parameters.unwrap_or_default() {
            let mut names: Vec<_> = parameter.children_by_field_name("name", &mut parameter.walk()).collect();
            if names.is_empty() {
                let first = || parameter.named_child(0).filter(|_| parameter.kind() == "typed_parameter");
                names.push(
                    first_field(parameter, &["declarator", "pattern", "left"]).or_else(first).unwrap_or(parameter),
                );
            }
            for name in names {
                let name = self.code(nodes::declared(name));
                let is_context = matches!(name.as_str(), "self" | "cls" | "request");
                let value =
                    self.typed(parameter, Value::hole(&name, if is_context { Origin::Unknown } else { origin }));
                self.bind(&name, value);
            }
        }
        let value = self.field(node, "body");
        self.scopes.pop();
        (self.function, self.in_handler) = (outer, was_handler);
        value
    }

    /// Whether a web framework fills in the parameters.
    fn is_handler(&self, function: Node<'a>, parameters: Option<Node<'a>>) -> bool {
        let Some(parameters) = parameters.filter(|_| self.language != Language::C) else { return false };
        let is_decorated = |outer: &Node<'_>| outer.kind() == "decorated_definition";
        let outer = (self.language == Language::Python).then(|| function.parent().filter(is_decorated)).flatten();
        let head = nodes::between(outer.unwrap_or(function).start_byte(), parameters.end_byte(), self.source);
        self.vocabulary.handlers.matches(&head)
    }

    pub(super) fn typed(&self, declaration: Node<'a>, value: Value) -> Value {
        let Some(written) = declaration.child_by_field_name("type") else { return value };
        if self.vocabulary.number_types.matches(self.code(written).trim_start_matches(':')) {
            value.number()
        } else {
            value
        }
    }

    fn assignment(&mut self, node: Node<'a>) -> Option<Value> {
        let left = first_field(node, &["left", "name", "declarator", "pattern"])?;
        let right = first_field(node, &["right", "value"])?;
        let value = self.visit(right);
        let mut value = match nodes::operator(node) {
            "+=" => {
                let before = self.visit(left);
                self.sum(node, vec![(left, before), (right, value)])
            }
            "%=" if self.language == Language::Python => {
                let template = self.visit(left);
                self.percent(node, &template, right, &value)
            }
            "" | "=" | ":=" => value,
            "*=" => self.visit(left).and(value).opaque().through("multiply", "").number(),
            _ => self.visit(left).and(value),
        };
        let is_declarator = node.kind().ends_with("declarator");
        value = self.typed(node.parent().filter(|_| is_declarator).unwrap_or(node), value);
        if left.kind() == "array_declarator" || nodes::is_index(left) {
            self.visit(left);
        }
        let argument = Argument { code: self.code(right), ..value.clone().into() };
        if let Some(module) = argument.code.strip_prefix("require('").map(|rest| rest.replace("')", "")) {
            self.import(Import::bound_by(left, &module, self.source));
        }
        if let Some((_, wrapped)) = argument.code.strip_suffix(')').and_then(|code| code.split_once("promisify(")) {
            self.imports.insert(self.code(left), self.imported(wrapped));
        }
        let name = self.code(nodes::declared(left)).replace("['", ".").replace("']", "");
        self.note(Action::Set, node, &name, Value::default(), vec![argument]);
        self.assign(left, value.clone());
        Some(value)
    }

    fn assign(&mut self, target: Node<'a>, value: Value) {
        let mut pending = vec![(nodes::declared(target), value)];
        while let Some((target, value)) = pending.pop() {
            let parts = children(target);
            if nodes::is_index(target) {
                let name = parts.first().map(|base| self.code(*base)).unwrap_or_default();
                if let Some(before) = self.lookup(&name).cloned() {
                    self.bind(&name, before.with_item(value));
                }
            } else if parts.is_empty() || nodes::is_member(target) {
                let name = self.code(target);
                let value = value.map(|hole| {
                    if hole.spliced.is_none() {
                        hole.label = name.as_str().into();
                    }
                });
                self.bind(&name, value);
            } else if let [only] = parts[..] {
                pending.push((only, value));
            } else if value.items().len() == parts.len() {
                pending.extend(parts.into_iter().zip(value.items()));
            } else {
                // Each name gets a root of its own, so that a check of one is no check of the others.
                let own =
                    |index| value.clone().any_item().map(|hole| hole.root = format!("{}.{index}", hole.root).into());
                pending.extend(parts.into_iter().enumerate().map(|(index, part)| (part, own(index))));
            }
        }
    }

    fn import(&mut self, imports: Vec<Import>) {
        for import in imports.into_iter().filter(|import| !import.is_glob()) {
            let name = import.full_name().trim_start_matches("node:").replace('/', ".");
            self.imports.insert(import.local, name);
        }
    }
}
