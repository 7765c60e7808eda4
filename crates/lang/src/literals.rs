//! The strings and whole numbers that a file spells out, and how to spell others in their place.

use std::fmt::Write;
use std::ops::Range;

use bstr::ByteSlice;
use tree_sitter::Node;

use crate::language::{Language, Parsed};
use crate::rows::Role;
use crate::syntax::{Syntax, TextPart};
use crate::tokens::is_docstring;
use crate::walk::{Visit, text, walk};

/// In lower case, how the names of the assertions end that only compare what they are given.
const COMPARISONS: &[&str] = &["equal", "equals", "eql", "tobe", "tocontain", "assertin", "assertnotin"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    /// An escape by number, such as `\xff`, stays as it is written, unless it stands for a control character.
    Text(String),
    Number(i64),
}

#[derive(Clone, Debug)]
pub struct Literal {
    pub bytes: Range<usize>,
    pub value: Value,
    /// It is a literal of a regular expression, and not a string.
    pub is_pattern: bool,
    /// A test compares a result with it, so it is given to no other code.
    pub is_expected: bool,
    /// It is one stretch of a template's own text, and so has no quotation marks.
    pub is_fragment: bool,
    /// For one in the table of a decorator: the bytes of that table's rows, and of its own row.
    pub row: Option<[Range<usize>; 2]>,
}

impl Parsed {
    /// In source order. Documentation, imports and the values that a template takes in are left out.
    pub fn literals(&self, source: &[u8]) -> Vec<Literal> {
        let (language, mut found) = (self.language, Vec::new());
        walk(self.tree.root_node(), |node, above| {
            let values = match language.role(node) {
                Role::Ignored | Role::Import => None,
                _ if is_docstring(node) => None,
                Role::Number => {
                    text(node, source).replace('_', "").parse().ok().map(|it| vec![(node, Value::Number(it))])
                }
                Role::Pattern => {
                    let pattern = node.child_by_field_name("pattern");
                    pattern.map(|it| vec![(node, Value::Text(text(it, source).into_owned()))])
                }
                Role::Text => Some(language.texts_in(node, source)),
                _ => return Visit::Children,
            };
            let mut inside = above.iter().chain([&node]).skip_while(|it| language.role(**it) != Role::Decorator);
            let table = inside.find(|it| language.role(**it) == Role::Collection).map(|it| language.parts(*it));
            let row = table
                .zip(inside.next())
                .and_then(|(rows, own)| Some([rows.first()?.start_byte()..rows.last()?.end_byte(), own.byte_range()]));
            let is_pattern = language.role(node) == Role::Pattern;
            let is_expected = language.is_compared(node, above, source);
            for (part, value) in values.into_iter().flatten() {
                found.push(Literal {
                    bytes: part.byte_range(),
                    value,
                    is_pattern,
                    is_expected,
                    is_fragment: part != node,
                    row: row.clone(),
                });
            }
            Visit::Skip
        });
        found
    }
}

impl Language {
    /// Whether the nearest call or operator around a value is a comparison.
    fn is_compared(self, value: Node<'_>, above: &[Node<'_>], source: &[u8]) -> bool {
        let is_comparison = |node: &Node<'_>| match self.syntax(*node, source) {
            Syntax::Call(call) => {
                let name = source[node.start_byte()..call.callee.end_byte()].to_lowercase();
                // The code under test may have a function with such a name too.
                let asserts =
                    name.starts_with(b"t.") || ["assert", "expect(", "should"].iter().any(|it| name.contains_str(it));
                let compares = COMPARISONS.iter().any(|it| name.ends_with_str(it));
                Some(value.start_byte() >= call.callee.end_byte() && asserts && compares)
            }
            _ if node.kind() == "comparison_operator" => Some(node.child(1).is_some_and(|sign| sign.kind() == "==")),
            _ => None,
        };
        above.iter().rev().find_map(is_comparison).unwrap_or_default()
    }

    /// The value of a plain string, or of each stretch between the values that a template takes in.
    fn texts_in<'t>(self, string: Node<'t>, source: &[u8]) -> Vec<(Node<'t>, Value)> {
        let plain = |node| {
            let piece = |part| if let TextPart::Literal(piece) = part { Some(piece) } else { None };
            let whole: String = self.text_parts(node, source).into_iter().map(piece).collect::<Option<_>>()?;
            Some((node, Value::Text(self.with_controls(&whole))))
        };
        let is_fragment = |part: &Node<'_>| {
            matches!(part.kind(), "string_content" | "string_fragment")
                && !text(*part, source).contains(['\\', '{', '}'])
        };
        let fragment = |part: Node<'t>| (part, Value::Text(text(part, source).into_owned()));
        match plain(string) {
            Some(whole) => vec![whole],
            None => self.parts(string).into_iter().filter(is_fragment).map(fragment).collect(),
        }
    }

    /// The text with control characters in place of their escapes, where it is spelled again with those.
    fn with_controls(self, text: &str) -> String {
        if !text.contains("\\x") || !matches!(self.family(), Self::Python | Self::JavaScript) {
            return text.to_owned();
        }
        let codes = (0..b' ').chain([0x7f]);
        codes.fold(text.to_owned(), |text, code| text.replace(&format!("\\x{code:02x}"), &char::from(code).to_string()))
    }

    /// The source of `value` in the place of `literal`, which is one of `source`. `None` if it cannot stand there.
    pub fn spelled_as(self, value: &Value, literal: &Literal, source: &[u8]) -> Option<String> {
        if !literal.is_fragment {
            return self.spelled(value, &source[literal.bytes.clone()].to_str_lossy());
        }
        // These would end the template, or start a value in it.
        let quoted = self.spelled(value, "\"").filter(|it| !it.contains(['\'', '`', '{', '}', '$']))?;
        Some(quoted.strip_prefix('"')?.strip_suffix('"')?.to_owned())
    }

    /// The source of `value`, as a literal of the same type as the source `like`. `None` if it cannot be one.
    fn spelled(self, value: &Value, like: &str) -> Option<String> {
        // Where code is compiled, one literal that does not fit its type would keep the whole file from running.
        let is_compiled = !matches!(self.family(), Self::Python | Self::JavaScript);
        let plain = match value {
            Value::Number(number) => return (!is_compiled).then(|| number.to_string()),
            Value::Text(plain) => plain,
        };
        let is_bytes = like.chars().take_while(char::is_ascii_alphabetic).any(|it| it.eq_ignore_ascii_case(&'b'));
        let may_be_a_format = self == Self::Rust && [like, plain].iter().any(|it| it.contains(['{', '}']));
        if (is_bytes && (is_compiled || !plain.is_ascii()))
            || (is_compiled && like.starts_with('\''))
            || may_be_a_format
        {
            return None;
        }
        let mut spelled = String::from(if is_bytes { "b\"" } else { "\"" });
        for (at, letter) in plain.char_indices() {
            let is_escape = |start: &str, digits| {
                let number = plain[at..].strip_prefix(start).and_then(|rest| rest.get(..digits));
                !is_compiled && number.is_some_and(|it| it.bytes().all(|digit| digit.is_ascii_hexdigit()))
            };
            match letter {
                '\\' if is_escape("\\x", 2) || is_escape("\\u", 4) => spelled.push(letter),
                '\\' | '"' | '\n' | '\r' | '\t' => spelled.extend(letter.escape_default()),
                _ if letter.is_ascii_control() && self == Self::Java => return None,
                _ if letter.is_ascii_control() => write!(spelled, "\\x{:02x}", u32::from(letter)).ok()?,
                _ => spelled.push(letter),
            }
        }
        Some(spelled + "\"")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_literal_is_read_and_spelled_as_its_own_type() {
        for (language, source, spelled) in [
            (Language::Python, r"x = (rb'a\b', 'c\x00\n', f'd{x}', 1_000)", r#"b"a\\b" "c\x00\n" d 1000"#),
            (Language::JavaScript, r#"f('a"', `b`, `${c}/d`)"#, r#""a\"" "b" /d"#),
            (Language::Go, "package a\nimport \"os\"\nvar x = f(`a\\x00`, 'b', 3)", r#""a\\x00""#),
            (Language::Rust, r#"fn f() { g!("{}", "a", b"b") }"#, r#""a""#),
        ] {
            let literals = language.parse(source.as_bytes()).unwrap().literals(source.as_bytes());
            let again = literals.iter().filter_map(|it| language.spelled_as(&it.value, it, source.as_bytes()));
            assert_eq!(again.collect::<Vec<_>>().join(" "), spelled);
        }
    }
}
