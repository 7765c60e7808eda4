//! The value of each expression other than a call.

use tg_lang::{Language, text};
use tree_sitter::Node;

use super::{Action, Argument, Flow, Origin, Value, format};
use crate::rules::nodes::{self, children, first_field};

impl<'a> Flow<'a> {
    pub(super) fn expression(&mut self, node: Node<'a>) -> Value {
        match node.kind() {
            _ if nodes::is_string(node) => self.string(node),
            _ if nodes::is_call(node) => self.call(node),
            _ if nodes::is_member(node) || nodes::is_index(node) => self.member(node),
            "identifier" | "shorthand_property_identifier" | "qualified_identifier" | "this" => {
                self.variable(&self.code(node))
            }
            "regex" | "char_literal" | "character_literal" | "rune_literal" => Value::text(&self.code(node)),
            "concatenated_string" => {
                let value = self.children(node).into_iter().fold(Value::default(), Value::and);
                self.built(node, value)
            }
            "binary_operator" | "binary_expression" | "comparison_operator" => self.binary(node),
            "conditional_expression" | "ternary_expression" => {
                let mut values = self.children(node).into_iter().enumerate().collect::<Vec<_>>();
                values.retain(|(index, _)| *index != usize::from(self.language == Language::Python));
                values.into_iter().fold(Value::default(), |all, (_, value)| all.or(value))
            }
            "expression_list" if node.named_child_count() == 1 => self.either(node),
            "list" | "tuple" | "set" | "dictionary" | "array" | "object" | "expression_list" | "literal_value"
            | "array_initializer" | "initializer_list" => {
                self.children(node).into_iter().fold(Value::default(), Value::with_item)
            }
            "list_comprehension" | "set_comprehension" | "dictionary_comprehension" | "generator_expression" => {
                for clause in children(node).into_iter().skip(1) {
                    self.visit(clause);
                }
                Value::default().with_item(self.field(node, "body"))
            }
            "keyword_argument"
            | "pair"
            | "keyed_element"
            | "jsx_attribute"
            | "field_definition"
            | "public_field_definition" => self.keyed(node),
            "cast_expression" => {
                let value = self.field(node, "value");
                self.typed(node, value)
            }
            "delete_expression" => {
                self.note(Action::Call, node, "delete", Value::default(), Vec::new());
                Value::default()
            }
            "composite_literal" => self.field(node, "body"),
            "sizeof_expression" => Value::constant(),
            "not_operator" | "update_expression" => self.either(node).opaque().number(),
            _ if node.named_child_count() == 0 => Value::constant(),
            kind if kind.ends_with("statement") || kind.ends_with("declaration") => {
                self.children(node);
                Value::default()
            }
            _ => self.either(node),
        }
    }

    fn variable(&self, name: &str) -> Value {
        let last = name.rsplit(['.', ':']).next().unwrap_or(name);
        let is_upper = last.len() > 1 && last.contains(char::is_uppercase) && !last.contains(char::is_lowercase);
        let known = self.lookup(name);
        if self.vocabulary.sources.matches(&self.imported(name)) {
            Value::hole(name, Origin::Untrusted)
        } else if let Some(value) =
            known.filter(|value| value.is_constant() || value.holes().any(|hole| hole.origin == Origin::Untrusted))
        {
            value.clone()
        } else if is_upper || self.vocabulary.constants.matches(name) {
            Value::constant()
        } else {
            known.cloned().unwrap_or_else(|| Value::hole(name, Origin::Unknown))
        }
    }

    fn member(&mut self, node: Node<'a>) -> Value {
        let parts = children(node);
        let Some(base) = parts.first() else { return Value::default() };
        let (name, base_name) = (self.code(node).replace("?.", "."), self.code(*base));
        let owner = self.visit(*base);
        let tail = name.strip_prefix(&base_name).unwrap_or_default();
        if nodes::is_index(node) {
            let indexes = parts[1..].iter().map(|index| self.visit(*index).into()).collect();
            self.note(Action::Call, node, "[]", Value::default(), indexes);
        } else {
            let own = self.variable(&name);
            if self.lookup(&name).is_some() || own.holes().all(|hole| hole.origin == Origin::Untrusted) {
                return own;
            }
        }
        let value = owner.any_item().map(|hole| {
            if hole.spliced.is_none() && hole.root.len() < 200 {
                (hole.root, hole.label) = (format!("{}{tail}", hole.root).into(), name.as_str().into());
            }
            if hole.origin == Origin::Parameter {
                hole.origin = Origin::Unknown;
            }
        });
        let step =
            if tail == ".name" && base_name.contains("Path(") { "basename".into() } else { format!("field{tail}") };
        if nodes::is_index(node) { value } else { value.opaque().through(&step, "") }
    }

    fn keyed(&mut self, node: Node<'a>) -> Value {
        let parts = children(node);
        let [key, .., written] = parts[..] else { return Value::default() };
        let value = self.visit(written);
        let argument = Argument { code: self.code(written), ..value.clone().into() };
        self.note(Action::Set, node, self.code(key).trim_matches('\''), Value::default(), vec![argument]);
        value
    }

    fn string(&mut self, node: Node<'a>) -> Value {
        let (mut value, mut plain) = (Value::default(), String::new());
        for part in children(node) {
            match part.kind() {
                "string_start" | "string_end" => {}
                "interpolation" | "template_substitution" => {
                    let mut inner = part.named_child(0).map(|inner| self.visit(inner)).unwrap_or_default();
                    if first_field(part, &["format_specifier"]).is_some_and(|spec| format::is_numeric(&self.code(spec)))
                    {
                        inner = inner.number();
                    }
                    value = value.and(Value::text(&std::mem::take(&mut plain))).and(inner.spliced(part.start_byte()));
                }
                _ => plain += &text(part, self.source),
            }
        }
        self.built(node, value.and(Value::text(&plain)))
    }

    fn binary(&mut self, node: Node<'a>) -> Value {
        let operator = nodes::operator(node);
        if operator == "+" {
            // A long sum nests to the left, and is taken as one.
            let (mut operands, mut rest) = (Vec::new(), node);
            while nodes::operator(rest) == "+"
                && let [left, right] = children(rest)[..]
            {
                operands.push(right);
                rest = left;
            }
            operands.extend((rest != node).then_some(rest));
            let operands = operands.into_iter().rev().map(|operand| (operand, self.visit(operand))).collect();
            return self.sum(node, operands);
        }
        let [left_node, right_node] = children(node)[..] else { return self.either(node).opaque().number() };
        let (left, right) = (self.visit(left_node), self.visit(right_node));
        let is_python = self.language == Language::Python;
        match operator {
            "%" if is_python && (left.has_text() || !is_number(right_node)) => {
                self.percent(node, &left, right_node, &right)
            }
            "*" if is_python && left.has_text() => left,
            "*" if is_python && right.has_text() => right,
            "*" if left.is_constant() && is_number(left_node) || right.is_constant() && is_number(right_node) => {
                left.and(right).opaque().number()
            }
            "*" => left.and(right).opaque().through("multiply", "").number(),
            "/" if is_python && !is_number(right_node) => {
                self.note(Action::Call, node, "/", Value::default(), vec![left.clone().into(), right.clone().into()]);
                left.and(Value::text("/")).and(right.spliced(right_node.start_byte()))
            }
            "||" | "??" | "&&" => left.or(right),
            "<<" if self.language == Language::C && (left.has_text() || right.has_text()) => {
                let value = left.and(right.spliced(right_node.start_byte()));
                let code = self.code(left_node);
                let stream = code.split("<<").next().unwrap_or_default();
                self.leaves(&value, ["cout", "cerr", "log"].iter().any(|word| stream.to_lowercase().contains(word)));
                self.bind(stream, value.clone());
                self.built(node, value)
            }
            "in" | "not in" => {
                self.note(Action::Call, node, "in", Value::default(), vec![left.clone().into(), right.clone().into()]);
                if right.is_constant() || self.vocabulary.allow_lists.matches(&self.code(right_node)) {
                    self.note(Action::Call, node, "listed", Value::default(), vec![left.into()]);
                } else if let Some(path) = self.code(right_node).strip_suffix(".parents") {
                    self.note(Action::Call, node, "inside", Value::default(), vec![self.variable(path).into()]);
                }
                Value::constant()
            }
            "<" | "<=" | ">" | ">=" => {
                if ![left_node, right_node].iter().any(|side| self.code(*side) == "0") {
                    self.note(Action::Call, node, "<", Value::default(), vec![left.into(), right.into()]);
                }
                Value::constant()
            }
            "==" | "!=" | "===" | "!==" | "is" | "is not" => Value::constant(),
            "&" | "%" => left.and(right).opaque().through("mask", "").number(),
            _ => left.and(right).opaque().number(),
        }
    }

    pub(super) fn sum(&mut self, node: Node<'a>, operands: Vec<(Node<'a>, Value)>) -> Value {
        let has_text = operands.iter().any(|(_, value)| value.has_text());
        let is_collection = operands.iter().any(|(_, value)| value.is_collection());
        let is_arithmetic = !has_text && operands.iter().any(|(operand, _)| is_number(*operand));
        let mut sum = Value::default();
        for (operand, value) in operands {
            sum = sum.and(if is_collection || is_arithmetic { value } else { value.spliced(operand.start_byte()) });
        }
        if is_arithmetic {
            sum.opaque().number()
        } else if is_collection {
            sum
        } else {
            self.built(node, sum)
        }
    }

    pub(super) fn percent(&mut self, node: Node<'a>, template: &Value, written: Node<'a>, values: &Value) -> Value {
        let mut arguments: Vec<Argument> = values.items().into_iter().map(Argument::from).collect();
        if written.kind() == "dictionary" {
            for (argument, pair) in arguments.iter_mut().zip(children(written)) {
                argument.keyword = pair.named_child(0).map(|key| self.code(key).replace('\'', "")).unwrap_or_default();
            }
        }
        self.built(node, format::fill(template, '%', &arguments, written.start_byte()))
    }
}

fn is_number(node: Node<'_>) -> bool {
    matches!(node.kind(), "integer" | "float" | "number" | "number_literal" | "int_literal" | "decimal_integer_literal")
}
