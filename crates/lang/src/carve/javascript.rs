//! The units of a mocha, jest, vitest, node, tape or tap file, in JavaScript or TypeScript.

use tree_sitter::Node;

use super::units::{Found, Role, Text, Unit, parts};
use super::uses;
use crate::{Language, Visit, outermost, walk};

const CASES: &[&str] = &["it", "test", "specify", "xit", "fit", "xtest", "xspecify", "tape"];
const SUITES: &[&str] = &["describe", "context", "suite", "xdescribe", "fdescribe", "xcontext"];
/// Methods of a test's object that assert nothing.
const CHORES: &[&str] =
    &["end", "teardown", "before", "after", "beforeEach", "afterEach", "on", "comment", "setTimeout"];
const BINDINGS: &[&str] = &["identifier", "shorthand_property_identifier_pattern"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Call {
    Case,
    Suite,
}

pub fn unit<'tree>(node: Node<'tree>, text: Text<'_>) -> Option<Found<'tree>> {
    let inner = node.child_by_field_name("declaration").unwrap_or(node);
    let declarators: Vec<Node<'_>> = parts(inner).into_iter().filter(|it| it.kind() == "variable_declarator").collect();
    let defines: Vec<String> = match inner.child_by_field_name("name") {
        Some(name) => vec![text.of(name)],
        None => declarators.iter().flat_map(|&it| bound(it, text)).collect(),
    };
    if node.kind() == "empty_statement" {
        return None;
    }
    if node.kind() == "import_statement" {
        return Some(import(node, text));
    }
    if !declarators.is_empty() && Language::of_node(node).is_some_and(|it| it.only_imports(node, text.0)) {
        return Some(required(&declarators, text));
    }
    let calls = outermost(node, |it| call(it, text).is_some());
    // A helper that is handed a test's object adds to the case that calls it.
    let is_subtest =
        |it: &Node<'_>| it.child_by_field_name("function").is_some_and(|it| text.field(it, "property") == "test");
    if !calls.is_empty() && (defines.is_empty() || !calls.iter().all(is_subtest)) {
        return Some(declaring(node, defines, text));
    }
    let test = node.parent().and_then(|block| block.parent());
    let is_case_body = |test: &Node<'_>| test.parent().and_then(|it| call(it.parent()?, text)) == Some(Call::Case);
    if test.filter(is_case_body).is_some_and(|test| asserts(node, test, text)) {
        return Some(Unit::default().into());
    }
    let is_computed = |it: &Node<'_>| it.child_by_field_name("value").is_some_and(|it| it.kind() == "call_expression");
    let unit = if defines.is_empty() {
        // A function that is called outright may set up anything.
        let callee = node.named_child(0).and_then(|it| it.child_by_field_name("function"));
        let is_on_object = node.kind() == "expression_statement" && callee.is_none_or(|it| it.kind() != "identifier");
        Unit::effect(text.subject(node).filter(|_| is_on_object))
    } else {
        Unit::new(if declarators.iter().any(is_computed) { Role::IfUsedOrImplicit } else { Role::IfUsed }, defines)
    };
    let names = uses::of(Language::JavaScript, node, text, &[]);
    let inherits = names.iter().filter_map(|name| name.strip_suffix('(')).map(str::to_owned).collect();
    Some(Unit { inherits, ..unit }.into())
}

/// A statement with a case or a suite in it.
fn declaring<'tree>(node: Node<'tree>, defines: Vec<String>, text: Text<'_>) -> Found<'tree> {
    let (mut titles, mut blocks, mut is_whole, mut role) = (Vec::new(), Vec::new(), false, Role::IfUsed);
    let mut bodies = Vec::new();
    walk(node, |inner, _| {
        if inner.kind() == "statement_block" {
            // Any other block, such as a function that builds the table for `each`, stays whole.
            let is_open = bodies.contains(&inner) || !outermost(inner, |it| call(it, text).is_some()).is_empty();
            blocks.extend(is_open.then_some(inner));
            return Visit::Skip;
        }
        let Some(kind) = call(inner, text) else { return Visit::Children };
        titles.extend(arguments(inner).first().map(|&first| title(first, text)));
        bodies.extend(arguments(inner).into_iter().filter_map(|it| it.child_by_field_name("body")));
        if kind == Call::Case {
            let Some(test) = arguments(inner).pop().filter(|&last| has_subtests(last, text)) else {
                is_whole = true;
                return Visit::Skip;
            };
            // Its own assertions can fail, so it is a case as well as a suite.
            if statements(test).into_iter().any(|it| asserts(it, test, text)) {
                role = Role::Case;
            }
        }
        Visit::Children
    });
    let title = (!titles.is_empty()).then(|| titles.join(" "));
    if is_whole {
        return Unit::case(title.unwrap_or_default(), defines).into();
    }
    Found::holding(Unit { title, ..Unit::new(role, defines) }, blocks)
}

fn statements(function: Node<'_>) -> Vec<Node<'_>> {
    function.child_by_field_name("body").map(parts).unwrap_or_default()
}

fn arguments(call: Node<'_>) -> Vec<Node<'_>> {
    call.child_by_field_name("arguments").filter(|it| it.kind() == "arguments").map(parts).unwrap_or_default()
}

fn call(node: Node<'_>, text: Text<'_>) -> Option<Call> {
    let callee = node.child_by_field_name("function").filter(|_| node.kind() == "call_expression")?;
    let arguments = arguments(node);
    let has_title = matches!(arguments.first()?.kind(), "string" | "template_string" | "binary_expression");
    let has_body =
        arguments.iter().any(|it| matches!(it.kind(), "arrow_function" | "function_expression" | "generator_function"));
    if !has_title && !has_body {
        return None;
    }
    let is_part = |it: Node<'_>| {
        it.kind().ends_with("identifier")
            || matches!(it.kind(), "arguments" | "template_string" | "statement_block" | "array")
    };
    let words: Vec<String> =
        outermost(callee, is_part).into_iter().filter(|it| it.child_count() == 0).map(|it| text.of(it)).collect();
    let is_hook = |word: &String| ["before", "after", "extend", "onF"].iter().any(|hook| word.starts_with(hook));
    // A project's own `itIfLinux` or `describeEach` too.
    let is_among = |names: &[&str], word: &String| {
        let rests = names.iter().filter_map(|name| word.strip_prefix(name));
        rests.into_iter().any(|rest| rest.is_empty() || (has_title && has_body && rest.starts_with(char::is_uppercase)))
    };
    // `pattern.test('text')` is no case.
    let known = if has_body { &words[..] } else { words.get(..1)? };
    if words.iter().any(is_hook) {
        None
    } else if known.iter().any(|word| is_among(SUITES, word)) {
        has_body.then_some(Call::Suite)
    } else {
        known.iter().any(|word| is_among(CASES, word)).then_some(Call::Case)
    }
}

/// The method, if the statement calls one of the object that `function` is given.
fn method(statement: Node<'_>, function: Node<'_>, text: Text<'_>) -> Option<String> {
    let parameter = function.child_by_field_name("parameters").or_else(|| function.child_by_field_name("parameter"))?;
    let first = statement.named_child(0).filter(|_| statement.kind() == "expression_statement")?;
    let call = if first.kind() == "await_expression" { first.named_child(0)? } else { first };
    let callee = call.child_by_field_name("function")?;
    (text.subject(parameter)? == text.field(callee, "object")).then(|| text.field(callee, "property"))
}

/// Whether a test is made of `t.test` calls, and does not count them.
fn has_subtests(function: Node<'_>, text: Text<'_>) -> bool {
    let methods: Vec<String> = statements(function).into_iter().filter_map(|it| method(it, function, text)).collect();
    methods.iter().any(|name| name == "test") && !methods.iter().any(|name| name == "plan")
}

/// Whether a statement among the subtests of `function` makes an assertion of its own.
fn asserts(statement: Node<'_>, function: Node<'_>, text: Text<'_>) -> bool {
    let is_assertion = |it| method(it, function, text).is_some_and(|name| !CHORES.contains(&name.as_str()));
    !statement.kind().ends_with("declaration")
        && outermost(statement, |it| call(it, text).is_some()).is_empty()
        && !outermost(statement, is_assertion).is_empty()
}

fn title(node: Node<'_>, text: Text<'_>) -> String {
    let mut title = String::new();
    walk(node, |part, _| {
        let said = || text.of(part).split_whitespace().collect::<Vec<_>>().join(" ");
        match part.kind() {
            "string" | "template_string" | "parenthesized_expression" | "template_substitution" => {
                return Visit::Children;
            }
            "binary_expression" if text.field(part, "operator") == "+" => return Visit::Children,
            "string_fragment" => title += &text.of(part),
            "escape_sequence" => title.extend(unescaped(&text.of(part))),
            "arrow_function" | "function_expression" => title += "${anonymous}",
            _ if part.is_named() && !part.is_extra() => title.extend(["${", &said().replace(['{', '}'], ""), "}"]),
            _ => {}
        }
        Visit::Skip
    });
    title
}

fn unescaped(escape: &str) -> Option<char> {
    let mut rest = escape.chars().skip(1);
    match rest.next()? {
        'n' | 'r' | 't' => Some(' '),
        '\r' | '\n' => None,
        'u' | 'x' => char::from_u32(u32::from_str_radix(rest.collect::<String>().trim_matches(['{', '}']), 16).ok()?),
        other => Some(other),
    }
}

fn bound(declarator: Node<'_>, text: Text<'_>) -> Vec<String> {
    text.all(declarator.child_by_field_name("name").unwrap_or(declarator), BINDINGS)
}

fn required<'tree>(declarators: &[Node<'tree>], text: Text<'_>) -> Found<'tree> {
    let pattern = match declarators {
        [only] => only.child_by_field_name("name").filter(|name| name.kind() == "object_pattern").map(parts),
        _ => None,
    };
    let items = pattern.filter(|items| !items.is_empty()).unwrap_or_else(|| declarators.to_vec());
    Found::list(items.into_iter().map(|item| (item, Unit::import(Role::IfUsedOrImplicit, bound(item, text)))).collect())
}

fn import<'tree>(node: Node<'tree>, text: Text<'_>) -> Found<'tree> {
    let specifiers = outermost(node, |it| it.kind() == "import_specifier");
    let local = |item: Node<'_>| text.all(item, &["identifier"]).pop().into_iter().collect();
    let clause = node.named_child(0).map(parts).unwrap_or_default();
    let whole: Vec<String> = clause.into_iter().filter(|it| it.kind() != "named_imports").flat_map(local).collect();
    if specifiers.is_empty() {
        return Unit::import(Role::IfUsedOrImplicit, whole).into();
    }
    let mut found = Found::list(
        specifiers.into_iter().map(|item| (item, Unit::import(Role::IfUsedOrImplicit, local(item)))).collect(),
    );
    found.unit.defines = whole;
    found
}
