//! Every test in a stretch of code, with the code that depends on it, and every exit.

use std::collections::HashSet;
use std::ops::Range;

use tg_lang::{Exit, Language, Parsed, Role, Syntax, Visit, walk_within};
use tree_sitter::Node;

use crate::branch::{Branch, exit};

/// The operators whose result is true or false.
const TESTS: &[&str] =
    &["&&", "||", "and", "or", "<", "<=", ">", ">=", "==", "!=", "===", "!==", "in", "not in", "is", "is not"];
/// How far up the tree a test's block is looked for.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// An `if`, a case that is a test of its own, or the handler of an error.
    Branch,
    Loop,
    Assertion,
    /// A test that is returned or stored, or that picks a value.
    Value,
}

/// A test, as ranges of bytes.
#[derive(Clone, Debug)]
pub struct Conditional {
    pub form: Form,
    pub test: Range<usize>,
    /// What runs if the test holds.
    pub then: Range<usize>,
    /// What follows that in the same block.
    pub rest: Range<usize>,
}

#[derive(Default)]
pub struct ControlFlow {
    /// A test that is only a part of another is not listed.
    pub conditionals: Vec<Conditional>,
    /// Each with the byte at which it starts.
    pub exits: Vec<(usize, Exit)>,
}

impl ControlFlow {
    /// Reads what starts in the `ranges`, which are in order.
    pub fn of(parsed: &Parsed, source: &[u8], ranges: &[Range<usize>]) -> Self {
        let (language, mut flow) = (parsed.language, Self::default());
        let (mut listed, mut test_end) = (HashSet::new(), 0);
        walk_within(parsed.tree.root_node(), ranges, |node, above| {
            let is_directive = above.last().is_some_and(|outer| language.is_directive(*outer));
            if !node.is_named() || (is_directive && language.role(node) == Role::Binary) {
                return Visit::Skip;
            }
            if listed.contains(&node.id()) {
                test_end = test_end.max(node.end_byte());
            }
            flow.exits.extend(exit(language, node, source).map(|exit| (node.start_byte(), exit)));
            for (form, test, then) in tests(language, node, source) {
                if form == Form::Value && test.start_byte() < test_end {
                    continue;
                }
                listed.insert(test.id());
                test_end = test_end.max(if test == node { node.end_byte() } else { 0 });
                let then = then.map_or(test.end_byte()..test.end_byte(), |then| then.byte_range());
                let block = above.iter().rev().take(MAX_DEPTH).find(|outer| language.is_body(**outer));
                let end = block.or(above.last()).unwrap_or(&node).end_byte().max(then.end);
                flow.conditionals.push(Conditional { form, test: test.byte_range(), rest: then.end..end, then });
            }
            Visit::Children
        });
        flow
    }
}

/// The tests that a node makes itself, each with what it leads to.
fn tests<'t>(language: Language, node: Node<'t>, source: &[u8]) -> Vec<(Form, Node<'t>, Option<Node<'t>>)> {
    let branch = || Branch::of(language, node, source);
    let found = match language.role(node) {
        Role::If => branch().map(|branch| (Form::Branch, branch.test, Some(branch.then))),
        Role::Ternary => branch().map(|branch| (Form::Value, branch.test, Some(node))),
        Role::Handler => match language.parts(node)[..] {
            [caught, .., body] => Some((Form::Branch, caught, Some(body))),
            _ => None,
        },
        Role::Assert | Role::Binary | Role::Loop | Role::Switch => match language.syntax(node, source) {
            Syntax::Assert(test) => Some((Form::Assertion, test, None)),
            Syntax::Loop(repeated) => repeated.test.map(|test| (Form::Loop, test, repeated.body)),
            Syntax::Operation { operators, .. } if operators.iter().any(|sign| TESTS.contains(&sign.as_str())) => {
                Some((Form::Value, node, Some(node)))
            }
            // With no subject, each label is a test, unless it is a statement that waits for a channel.
            Syntax::Switch { subject: None, cases, .. } => {
                let cases = cases.iter().filter_map(|case| Some((*case.labels.first()?, case.body.last().copied())));
                let tests = cases.filter(|(label, _)| !language.is_statement(*label));
                return tests.map(|(label, body)| (Form::Branch, label, body)).collect();
            }
            _ => None,
        },
        _ => None,
    };
    Vec::from_iter(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each test with its form, and then each exit.
    fn read(path: &str, source: &str) -> Vec<String> {
        let parsed = Parsed::of(&path.into(), source.as_bytes()).unwrap();
        let flow = ControlFlow::of(&parsed, source.as_bytes(), std::slice::from_ref(&(0..source.len())));
        let show = |it: &Conditional| format!("{:?} {}", it.form, &source[it.test.clone()]);
        flow.conditionals.iter().map(show).chain(flow.exits.iter().map(|(_, exit)| format!("{exit:?}"))).collect()
    }

    #[test]
    fn each_form_of_test_is_listed_once() {
        let source = "def f(a):\n  assert a > 0\n  while a < 9 and b: a += 1\n  try: g()\n  except E: abort(4)\n  \
                      return 1 if a == 2 else 3\n";
        let expected = ["Assertion a > 0", "Loop a < 9 and b", "Branch E", "Value a == 2", "Raise", "Return"];
        assert_eq!(read("a.py", source), expected);
    }

    #[test]
    fn a_case_is_a_test_only_where_the_switch_has_no_subject() {
        let source = "package a\nfunc f() {\nswitch {\ncase n > 9:\nreturn 9\n}\nswitch n {\ncase 1:\n}\n\
                      select {\ncase <-done:\n}\n}\n";
        assert_eq!(read("a.go", source), ["Branch n > 9", "Return"]);
    }

    #[test]
    fn the_preprocessors_tests_are_left_out() {
        let source = "void f() {\n#if A > 1\n  if (n > 9) goto out;\n#endif\n}\n";
        assert_eq!(read("a.c", source), ["Branch n > 9", "Goto"]);
    }
}
