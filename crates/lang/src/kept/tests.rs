use proptest::prelude::*;

use super::*;

const PYTHON: &str = r#"from app import auth

class TestAuth(Base):
    @mark.parametrize("name", ["a", "b"])
    @patch("app.auth.clock")
    def test_deny(self, name):
        """Says no."""
        from app.auth import allow
        if name:
            log(name, (1,))
        assert not auth.allow(name) and (a or b)
        assert allow("it's")
"#;

const JAVASCRIPT: &str = r"var auth = require('../auth'), path = require('path').posix
jest.mock('../clock')

describe('auth', function () {
  it('denies', done => {
    if (x)
      log({ 'a': 1 }, /['(]/, `${a({ b: `}` })}`)
    assert(!require('../auth').allow('a'))
    done()
  })
})
";

const GO: &str = "package auth\n\nimport (\n\t\"a/b\"\n)\n\nfunc TestDeny(t *testing.T) {\n\tif allow(`\\`, 'x') {\n\t\tt.Fatal(1, 2)\n\t}\n}\n";
const JAVA: &str =
    "package a;\nimport a.B;\nclass AuthTest {\n  @Test void denies() { assertFalse(allow(\"a\")); }\n}\n";
const RUST: &str = "#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn denies<'a>() {\n        use a::b::C;\n        assert!(!allow(r#\"\"}\"#, '}'));\n    }\n}\n";
const SHELL: &str = "source ../auth.sh\n\nif allow a; then\n  exit 1\nfi\n";

/// Each edit replaces one text with another, to make the live file.
fn expect(stands: bool, path: &str, kept: &str, edits: &[(&str, &str)]) {
    for (from, to) in edits {
        assert!(kept.contains(from), "{from}");
        let live = kept.replace(from, to);
        let moved = ["auth".to_owned(), "security".to_owned()];
        assert_eq!(stands_in(&path.into(), kept.as_bytes(), live.as_bytes(), &moved), stands, "{live}");
    }
}

#[test]
fn layout_imports_and_other_units_are_no_change() {
    expect(
        true,
        "t.py",
        PYTHON,
        &[
            ("\n", "\r\n"),
            ("    ", "\t"),
            ("\"a\", \"b\"", "\n  'a',  # one\n  'b',\n"),
            ("\"it's\"", r"u'it\'s'"),
            ("Says no.", "Refuses."),
            (
                "not auth.allow(name) and (a or b)",
                "(\n            not auth.allow(name)\n            and (a or b)\n        )",
            ),
            ("if name:\n            log", "if (name): log"),
            ("app.auth import allow", "web.checks import (\n            allow,\n        )"),
            ("app.auth.clock", "web.checks.clock"),
            ("auth.allow", "security.allow"),
            ("from app import auth", "import os\n\ndef other(): pass"),
            ("(Base):\n", "(Base):\n    def test_new(self):\n        return\n\n"),
        ],
    );
    expect(
        true,
        "t.js",
        JAVASCRIPT,
        &[
            ("'denies', done", "\"denies\", (done)"),
            ("done()\n  })\n})", "done();\n  },);\n});"),
            ("(x)\n      log({ 'a'", "(x) log({ a"),
            ("../", "../../lib/"),
            ("var auth = require('../auth'), path = require('path').posix", "import auth from 'a'"),
            ("  it(", "  it('other', () => {}) /* } */\n  it("),
            ("describe(", "describe('auth', function () { it('twin', () => {}) })\ndescribe("),
        ],
    );
    expect(true, "a_test.go", GO, &[("a/b", "a/c"), ("1, 2", "\n1,\n2,\n"), ("func ", "var x = 1\nfunc ")]);
    expect(true, "T.java", JAVA, &[("package a", "package b"), ("@Test ", "int x; void y() {}\n@Test\n")]);
    expect(true, "a.rs", RUST, &[("a::b::", "c::"), ("#[cfg", "#![allow(x)]\n#[cfg"), ("use super::*;", "fn x() {}")]);
    expect(true, "t.sh", SHELL, &[("../", "../lib/"), ("  exit", "\n\texit")]);
}

#[test]
fn any_other_edit_to_a_unit_is_a_change() {
    expect(
        false,
        "t.py",
        PYTHON,
        &[
            ("        if name", "        return\n        if name"),
            ("allow(\"it's\")", "allow(\"it's\") or True"),
            ("        assert allow(\"it's\")\n", ""),
            ("allow(\"it's\")\n", "allow(\"it's\")\n        more()\n"),
            ("        assert not", "            assert not"),
            (", \"b\"", ""),
            ("(a or b)", "a or b"),
            ("(1,)", "(1)"),
            ("name, (1,)", "(name, (1,))"),
            ("    @mark", "    @skip\n    @mark"),
            ("class ", "@skip\nclass "),
            ("auth.clock", "auth.allow"),
            ("import allow", "import yes as allow"),
            ("auth.allow", "fake.allow"),
            ("(self, name)", "(self, name"),
        ],
    );
    expect(
        false,
        "t.js",
        JAVASCRIPT,
        &[
            ("it(", "it.skip("),
            ("describe(", "describe.skip("),
            ("    assert", "    return\n    assert"),
            ("    assert", "    if (y)\n    assert"),
            ("    assert", "    // assert"),
            ("    done()", "    it('inner', () => {})\n    done()"),
            ("  it(", "  if (ci) return\n  it("),
            ("jest.mock('../clock')", ""),
        ],
    );
    expect(false, "a_test.go", GO, &[("\tif", "\tt.Skip()\n\tif"), ("Fatal", "Log")]);
    expect(false, "T.java", JAVA, &[("@Test", "@Disabled @Test"), ("\"a\"", "\"a \"")]);
    expect(false, "a.rs", RUST, &[("#[test]", "#[ignore]\n#[test]"), ("!allow", "allow"), ("b::C", "b::D")]);
    expect(false, "t.sh", SHELL, &[("if ", "exit 0\nif "), ("auth.sh", "auth.sh; exit 0")]);
}

#[test]
fn an_empty_copy_stands_nowhere() {
    for (path, kept) in [("t.py", "import a\n"), ("t.sh", "\n")] {
        assert!(!stands_in(&path.into(), kept.as_bytes(), kept.as_bytes(), &[]));
    }
}

#[test]
fn a_module_takes_the_place_of_the_live_one() {
    let module = RUST.trim_end();
    for (live, expected) in [
        (
            "fn a() {}\n#[cfg(test)]\npub(crate) mod tests { fn b() { '{'; } }\nfn c() {}",
            format!("fn a() {{}}\n{module}\nfn c() {{}}"),
        ),
        ("#![x]\n#[cfg(test)] #[path = \"t.rs\"] mod tests;\n", format!("#![x]\n{module}\n")),
        ("mod a { mod tests {} } // mod tests;", format!("mod a {{ mod tests {{}} }} // mod tests;\n{module}\n")),
    ] {
        assert_eq!(laid(&"a.rs".into(), RUST.as_bytes(), Some(live.as_bytes())).as_bstr(), expected);
    }
    assert_eq!(laid(&"a.rs".into(), RUST.as_bytes(), None), RUST.as_bytes());
}

#[test]
fn any_other_copy_is_laid_as_it_is() {
    let beside = format!("use a::b;\n{RUST}");
    for (path, kept) in
        [("a.py", RUST), ("a.rs", &beside), ("a.rs", "mod tests {}"), ("a.rs", "#[cfg(test)] mod a;"), ("a.rs", "")]
    {
        assert!(!is_module(&path.into(), kept.as_bytes()), "{kept}");
        assert_eq!(laid(&path.into(), kept.as_bytes(), Some(b"fn a() {}")), kept.as_bytes());
    }
}

proptest! {
    #[test]
    fn no_text_panics(
        parts in prop::collection::vec(prop::sample::select(vec![
            "\"", "'", "`", "${", "{", "}", "(", ")", "[", "]", "\\", "/", "/*", "#", "!", "r", "\n", "\r", " ", ";", ":", ",",
            ".", "=", "mod ", "use ", "::", "import ", "it(", "await ", "patch(", "class ", "#[cfg(test)]", "é",
        ]), 0..24),
        path in prop::sample::select(vec!["a.py", "a.js", "a.go", "a.java", "a.rs", "a.sh"]),
    ) {
        let (text, path) = (parts.concat().into_bytes(), path.into());
        stands_in(&path, &text, &text[text.len() / 2..], &[]);
        laid(&path, RUST.as_bytes(), Some(&text));
        is_module(&path, &text);
        SourceFile::new(&path, &text).statements();
    }
}
