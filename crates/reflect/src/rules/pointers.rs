//! Follows a C pointer from a call through the statements that can run next.

use tg_lang::{Visit, walk};
use tree_sitter::Node;

use super::nodes::{self, bare, children, code};
use super::rule::Then;

/// How many statements are looked at after the call.
const MAX_STATEMENTS: usize = 200;
const JUMPS: &[&str] = &["return_statement", "break_statement", "continue_statement", "throw_statement"];
const ENDINGS: &[&str] = &["exit", "_exit", "abort", "die", "fatal", "panic", "longjmp", "err", "errx"];
/// Calls that read or write through their pointers.
const ACCESSES: &[&str] =
    &["mem", "str", "sprintf", "snprintf", "fread", "fwrite", "fgets", "fprintf", "fclose", "bzero"];

/// What a statement does first with the pointer.
enum Mention<'tree> {
    Dereferenced(Node<'tree>),
    Passed(Node<'tree>),
    Tested,
    Replaced,
}

/// The node that misuses the pointer, and the pointer.
pub fn follow<'tree>(then: Then, call: Node<'tree>, source: &[u8]) -> Option<(Node<'tree>, String)> {
    let pointer = match then {
        Then::ArgumentUsed | Then::ArgumentDereferenced => {
            match children(call.child_by_field_name("arguments").unwrap_or(call))[..] {
                [only] => bare(only),
                _ => return None,
            }
        }
        Then::ResultUnchecked => {
            let holder = std::iter::successors(call.parent(), Node::parent).find(|outer| bare(*outer) != call)?;
            nodes::declared(nodes::first_field(holder, &["left", "declarator"])?)
        }
    };
    let pointer = code(pointer, source);
    let mut outers = std::iter::successors(call.parent(), Node::parent);
    let start = outers.find(|outer| outer.kind().ends_with("statement") || outer.kind() == "declaration")?;
    let is_stored = || start.named_child(0).is_some_and(|first| first.kind() == "assignment_expression");
    if !matches!(start.kind(), "expression_statement" | "declaration")
        || (!matches!(then, Then::ResultUnchecked) && is_stored())
    {
        return None;
    }
    for statement in std::iter::successors(next(start, source), |last| next(*last, source)).take(MAX_STATEMENTS) {
        match (then, mention(statement, &pointer, source)) {
            (_, Some(Mention::Dereferenced(node))) | (Then::ArgumentUsed, Some(Mention::Passed(node))) => {
                return Some((node, pointer));
            }
            (_, None) => {}
            _ => return None,
        }
    }
    None
}

/// What runs after a statement, or `None` where the path ends or is lost.
fn next<'tree>(statement: Node<'tree>, source: &[u8]) -> Option<Node<'tree>> {
    let callee = statement.named_child(0).and_then(|call| call.child_by_field_name("function"));
    let ends = |name: String| {
        ENDINGS.contains(&name.as_str()) || ["throw", "return", "fatal", "goto"].iter().any(|word| name.contains(word))
    };
    let last = std::iter::successors(Some(statement), |outer| {
        children(*outer).pop().filter(|_| outer.kind() == "labeled_statement")
    })
    .last()?;
    if JUMPS.contains(&last.kind()) || callee.is_some_and(|callee| ends(code(callee, source).to_lowercase())) {
        return None;
    }
    if last.kind() == "goto_statement" {
        return label(last, source);
    }
    let mut node = statement;
    loop {
        let outer = node.parent().filter(|outer| !nodes::is_function(*outer))?;
        let mut later = std::iter::successors(node.next_named_sibling(), Node::next_named_sibling);
        match outer.kind() {
            "compound_statement" | "case_statement" => {
                if let Some(sibling) = later.find(|sibling| sibling.kind() != "comment") {
                    return Some(sibling);
                }
            }
            "for_statement" if outer.child_by_field_name("body") == Some(node) => {
                return outer.child_by_field_name("update");
            }
            "if_statement" | "else_clause" | "labeled_statement" => {}
            _ => return None,
        }
        node = outer;
    }
}

/// The statement that a `goto` jumps forward to.
fn label<'tree>(jump: Node<'tree>, source: &[u8]) -> Option<Node<'tree>> {
    let name = |node: Node<'_>| node.child_by_field_name("label").map(|label| code(label, source));
    let function = std::iter::successors(Some(jump), Node::parent).find(|outer| nodes::is_function(*outer))?;
    let statements = children(function.child_by_field_name("body")?);
    statements.into_iter().find(|found| {
        found.start_byte() > jump.start_byte() && found.kind() == "labeled_statement" && name(*found) == name(jump)
    })
}

fn mention<'tree>(statement: Node<'tree>, pointer: &str, source: &[u8]) -> Option<Mention<'tree>> {
    let is_ours = |node: Node<'_>| node.byte_range().len() < 2 * pointer.len() + 8 && code(node, source) == pointer;
    // Setting `a` or `i` gives `a->items[i]` another meaning.
    let is_part = |node: Node<'_>| {
        let name = code(nodes::declared(node), source);
        pointer.strip_prefix(&name).is_some_and(|rest| !rest.starts_with(is_word))
            || pointer.split(|c| !is_word(c)).any(|word| word == name)
    };
    let (mut found, mut replaced_at) = (None, usize::MAX);
    walk(statement, |node, above| {
        if found.is_some() || node.start_byte() >= replaced_at || node.kind() == "sizeof_expression" {
            return Visit::Skip;
        }
        let target = match node.kind() {
            "assignment_expression" | "init_declarator" | "update_expression" => node.named_child(0),
            "pointer_expression" if nodes::operator(node) == "&" => node.named_child(0).filter(|inner| is_ours(*inner)),
            _ => None,
        };
        if target.is_some_and(is_part) {
            replaced_at = replaced_at.min(node.end_byte());
        }
        if !node.is_named() || node.kind() == "field_identifier" || !is_ours(node) {
            return Visit::Children;
        }
        let mut outers = above.iter().rev().skip_while(|outer| bare(**outer) == node);
        let Some(outer) = outers.next() else { return Visit::Skip };
        let is_first = outer.named_child(0).is_some_and(|first| bare(first) == node);
        found = match outer.kind() {
            "assignment_expression" | "init_declarator" | "pointer_declarator" if is_first => None,
            "pointer_expression" if nodes::operator(*outer) == "&" => None,
            "field_expression" | "subscript_expression" | "pointer_expression" if is_first => {
                Some(Mention::Dereferenced(node))
            }
            "argument_list" => {
                let callee = outers
                    .next()
                    .and_then(|call| call.named_child(0))
                    .map(|callee| code(callee, source))
                    .unwrap_or_default();
                let is_access = ACCESSES.iter().any(|start| callee.starts_with(start)) && !callee.contains('_');
                Some(if is_access { Mention::Dereferenced(node) } else { Mention::Passed(node) })
            }
            "return_statement" => Some(Mention::Passed(node)),
            _ => Some(Mention::Tested),
        };
        Visit::Skip
    });
    found.or((replaced_at != usize::MAX).then_some(Mention::Replaced))
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
