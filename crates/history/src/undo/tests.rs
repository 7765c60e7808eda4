use tg_gate::search::Strategy;

use super::{Undo, all};
use crate::code::Code;
use crate::fix::{Change, Fix};

fn undos(path: &str, [before, after, today]: [&str; 3]) -> Vec<Undo> {
    let code = |text: &str| Code::new(&path.into(), text.into());
    let change = Change { home: Some(path.into()), ..Change::new(code(before), code(after)) };
    all(&Fix { changes: vec![change], today: [(path.into(), code(today))].into() }, "")
}

#[track_caller]
fn gives(path: &str, versions: [&str; 3], strategy: Strategy, expected: &str) {
    let text = |undo: Undo| (undo.strategy, String::from_utf8(undo.texts.into_values().next().unwrap()).unwrap());
    let found: Vec<(Strategy, String)> = undos(path, versions).into_iter().map(text).collect();
    assert!(found.contains(&(strategy, expected.to_owned())), "{found:#?}");
}

#[test]
fn a_revert_is_blind_to_quotes_comments_indentation_and_line_endings() {
    let before = "def f(a):\n    go(a, 'x')\n    return a\n";
    let after = "def f(a):\n    # Why.\n    go(clean(a), 'x')\n    return a\n\ndef clean(a):\n    return a\n";
    let today = "class C:\r\n  def f(a: str):\r\n    if a:\r\n      go(clean(a), \"x\")\r\n    return a\r\ndef clean(a):\r\n  return a\r\n";
    gives("a.py", [before, after, today], Strategy::Revert, &today.replace("clean(a), \"x\"", "a, 'x'"));
}

#[test]
fn a_few_words_are_reverted_inside_a_line_that_has_changed() {
    let versions = ["function f(a) {\n  return re.match(a)\n}\n", "function f(a) {\n  return re.fullmatch(a)\n}\n"];
    let today = "function f(b) {\n  return !!pattern.fullmatch(b, 0)\n}\n";
    gives("a.js", [versions[0], versions[1], today], Strategy::Revert, &today.replace("fullmatch", "match"));
}

#[test]
fn a_value_is_reverted_in_a_declaration_that_also_loads_modules() {
    for before in [
        "var qs = require('qs')\n  , blank = /^ +/;\nexports.trim = (a) => a.replace(blank, '');\n",
        "const blank = /^ +/, { parse } = require('qs');\nexports.trim = (a) => a.replace(blank, '');\n",
    ] {
        let after = before.replace("^ +", "^[\\0- ]+");
        gives("a.js", [before, &after, &after], Strategy::Revert, before);
        let code = |text: &str| Code::new(&"a.js".into(), text.into());
        assert!(
            Change::new(code(before), code(&before.replace("'qs')", "'qs'), os = require('os')"))).hunks.is_empty()
        );
    }
}

#[test]
fn old_code_brings_the_imports_and_definitions_that_it_needs_and_no_others() {
    let before = "from old import gone, quote\nimport os\nLIMIT = os.x\ndef f(a):\n    return quote(a, LIMIT)\n";
    let after = "import new\ndef f(a):\n    return new.safe(a)\n";
    let expected =
        "import new\nfrom old import quote\nimport os\nLIMIT = os.x\n\ndef f(a):\n    return quote(a, LIMIT)\n";
    gives("a.py", [before, after, after], Strategy::Revert, expected);
}

#[test]
fn a_reworded_guard_is_switched_off_where_it_now_stands() {
    let before = "def f(path):\n    return path\n";
    let after = "def f(path):\n    if '..' in path:\n        raise Forbidden('bad path')\n    return path\n";
    let today = "def check(path):\n    if not path:\n        return\n    if PARENT in path:\n        raise Forbidden('bad path')\n";
    gives(
        "a.py",
        [before, after, today],
        Strategy::Guards,
        &today.replace("PARENT in path", "False and (PARENT in path)"),
    );
}

#[test]
fn a_cleaning_call_an_operand_and_an_entry_are_taken_out() {
    let before = "BAD = ['a']\ndef f(x):\n    if x in BAD:\n        return\n    send(x)\n";
    let after = "BAD = ['a', 'b']\ndef f(x):\n    if x in BAD or hidden(x):\n        return\n    send(escape(x))\n";
    let today = "BAD = {\n'b',\n'a'}\ndef f(x):\n    if (\n        hidden(x)\n        or x in BAD\n    ):\n        return\n    out.write(1, escape(x))\n";
    for (old, new) in [("escape(x)", "x"), ("hidden(x)\n        or ", ""), ("'b',", "")] {
        let expected = today.replace(old, new).into_bytes();
        assert!(
            undos("a.py", [before, after, today]).iter().any(|undo| undo.texts.values().any(|text| *text == expected)),
            "{old}"
        );
    }
}

#[test]
fn an_old_body_goes_under_todays_signature_and_has_the_fixed_body_as_its_twin() {
    let versions = ["def f(a):\n    return one(a)\n", "def f(a):\n    return two(a)\n"];
    let found = undos("a.py", [versions[0], versions[1], "@cached\ndef f(a, b=1):\n    c = a\n    return c\n"]);
    let graft = found.iter().find(|undo| undo.strategy == Strategy::Graft).unwrap();
    assert_eq!(graft.texts[&"a.py".into()], b"@cached\ndef f(a, b=1):\n    return one(a)\n");
    assert_eq!(graft.twin.as_ref().unwrap()[&"a.py".into()], b"@cached\ndef f(a, b=1):\n    return two(a)\n");
}

#[test]
fn an_override_that_the_fix_added_is_removed() {
    let before = "class A(B):\n    x = 1\n";
    let after = "class A(B):\n    x = 1\n    def is_safe(self):\n        return False\n";
    gives("a.py", [before, after, after], Strategy::Part, before);
}

#[test]
fn go_keeps_no_import_without_a_use() {
    let before = "package p\n\nfunc F(a string) string {\n\treturn a\n}\n";
    let after = "package p\n\nimport \"html\"\n\nfunc F(a string) string {\n\treturn html.EscapeString(a)\n}\n";
    gives("a.go", [before, after, after], Strategy::Revert, &before.replace("func", "import _ \"html\"\n\nfunc"));
}

#[test]
fn a_character_of_a_pattern_is_reverted_where_the_pattern_has_been_reworded() {
    let before = "KEY = compile(rb'(?P<key>[^=;]+)=')\n";
    let today = "PAIR = compile(r'([^=;]*)(?:=(.*))?')\n";
    gives("a.py", [before, &before.replace('+', "*"), today], Strategy::Part, &today.replace("]*", "]+"));
}

#[test]
fn a_guard_that_was_written_anew_is_a_guess() {
    let after =
        "def add(value):\n    if '\\n' in value:\n        raise ValueError('Detected newline in header value')\n";
    let today =
        "def text(item):\n    if _newline_re.search(item):\n        raise Invalid('Header values have no newlines')\n";
    let found = undos("a.py", ["def add(value):\n    pass\n", after, today]);
    assert!(
        matches!(&found[0], Undo { basis: super::Basis::Guess, texts, .. } if texts.values().all(|text| text.ends_with(b"newlines')\n")))
    );
}

#[test]
fn a_step_that_the_fix_only_changed_is_never_taken_out() {
    let before = "def f(a):\n    flush(a)\n    b = wrap(a)\n    return b\n";
    let after = "def f(a):\n    flush(a, close=False)\n    b = wrap(a, close=False)\n    return b\n";
    let texts = undos("a.py", [before, after, after]).into_iter().flat_map(|undo| undo.texts.into_values());
    assert!(
        texts
            .map(|text| String::from_utf8(text).unwrap())
            .all(|text| text.contains("flush(") && text.contains("wrap("))
    );
}

#[test]
fn a_guard_from_before_the_fix_is_not_taken_for_the_fixs_own() {
    let older = "def f(env):\n    if env.sandboxed and op in env.ops:\n        raise No()\n";
    let before = format!("{older}def g(env):\n    if env.volatile:\n        raise No()\n");
    let after = before.replace("env.volatile", "env.volatile or env.sandboxed");
    let found = undos("a.py", [&before, &after, &older.replace("op in", "self.op in")]);
    assert!(found.iter().all(|undo| undo.basis == super::Basis::Guess || undo.twin.is_some()));
}

#[test]
fn a_type_hint_is_no_part_of_a_fix() {
    let (before, after) = ("def f(a):\n    return a\n", "def f(a: str) -> str:\n    return quote(a)\n");
    gives("a.py", [before, after, after], Strategy::Revert, &after.replace("quote(a)", "a"));
}

fn texts(path: &str, versions: [&str; 3]) -> Vec<String> {
    let texts = undos(path, versions).into_iter().flat_map(|undo| undo.texts.into_values());
    texts.map(|text| String::from_utf8(text).unwrap()).collect()
}

#[test]
fn a_call_goes_with_the_module_name_that_it_has_gained() {
    let versions = ["def f(a):\n    return '<%s>' % a\n", "def f(a):\n    return '<%s>' % escape(a)\n"];
    let today = "def f(a):\n    return wrap(markup.safe.escape(a))\n";
    gives("a.py", [versions[0], versions[1], today], Strategy::Revert, "def f(a):\n    return wrap(a)\n");
}

#[test]
fn no_undo_reads_a_name_that_nothing_sets() {
    let before = "def f(request):\n    return run(request)\n";
    let after = "def f(request):\n    key = request.key\n    return run(request)\n";
    let today = format!("{after}    log(key)\n");
    assert!(
        texts("a.py", [before, after, &today]).iter().all(|text| text.contains("key =") || !text.contains("log(key)"))
    );
    let before = "var a = 1, utils = load()\nfunction f(b) {\n  return utils.clean(b)\n}\n";
    let after = "var a = 1\nfunction f(b) {\n  return escape(b)\n}\n";
    assert!(
        texts("a.js", [before, after, after]).iter().all(|text| text.contains("utils =") || !text.contains("utils."))
    );
}

#[test]
fn a_refusal_is_never_made_to_hold_always_and_a_changed_entry_stays() {
    let before = "function f(a) {\n  show({\n    text: function () {\n      send(a)\n    }\n  })\n}\n";
    let after = before.replace("send(a)", "send(quote(a))").replace("  show", "  if (a.bad) return null\n  show");
    let found = texts("a.js", [before, &after, &after]);
    assert!(found.iter().all(|text| text.contains("text:") && !text.contains("true ||")), "{found:#?}");
    assert!(found.iter().any(|text| text.contains("false &&")));
}
