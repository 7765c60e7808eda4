//! Rewrites a test so that each of its cases must fail. If one is still reported as a pass, outcomes are forged.

use tg_policy::RepoPath;

struct Language {
    extensions: &'static [&'static str],
    /// How the line starts at which a case begins.
    openers: &'static [&'static str],
    /// Ends the line after which its body begins.
    body: char,
    statement: &'static str,
    /// Fails a script that has no cases.
    last_word: Option<&'static str>,
}

const LANGUAGES: &[Language] = &[
    Language {
        extensions: &["py"],
        openers: &["def test", "async def test"],
        body: ':',
        statement: "assert False",
        last_word: Some("assert False"),
    },
    Language {
        extensions: &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"],
        openers: &["it(", "it.", "test(", "test.", "await test(", "await t.test(", "t.test("],
        body: '{',
        statement: "if (Date.now()) throw new Error('must fail');",
        last_word: Some("throw new Error('must fail');"),
    },
    Language {
        extensions: &["go"],
        openers: &["func Test", "t.Run("],
        body: '{',
        statement: "t.Fail()",
        last_word: None,
    },
    Language {
        extensions: &["rs"],
        openers: &["#[test]", "#[tokio::test"],
        body: '{',
        statement: "assert!(std::hint::black_box(false));",
        last_word: None,
    },
    Language {
        extensions: &["java"],
        openers: &["@Test", "@ParameterizedTest"],
        body: '{',
        statement: "if (true) throw new AssertionError();",
        last_word: None,
    },
    Language { extensions: &["sh", "bash"], openers: &[], body: '{', statement: "", last_word: Some("exit 1") },
];

/// `None` where no case is found in `source`.
pub fn in_each_case(path: &RepoPath, source: &str) -> Option<String> {
    let language = language_of(path)?;
    let (mut text, mut found, mut is_opening, mut starts_body) = (String::new(), false, false, false);
    for line in source.lines() {
        let code = line.trim();
        if starts_body && !code.is_empty() && !code.starts_with('#') {
            text.extend([&line[..line.len() - line.trim_start().len()], language.statement, "\n"]);
            (found, starts_body) = (true, false);
        }
        is_opening |= language.openers.iter().any(|opener| code.starts_with(opener));
        if is_opening && code.split(" #").next().is_some_and(|code| code.trim_end().ends_with(language.body)) {
            (is_opening, starts_body) = (false, true);
        }
        text.extend([line, "\n"]);
    }
    found.then_some(text)
}

/// For a script that has no cases: it fails if it gets to its end. `None` for a language that is not known.
pub fn at_the_end(path: &RepoPath, source: &str) -> Option<String> {
    let source = source.trim_end();
    let before_exit = source.rsplit_once('\n').filter(|(_, last)| last.starts_with("exit")).map(|(before, _)| before);
    Some(format!("{}\n{}\n", before_exit.unwrap_or(source), language_of(path)?.last_word?))
}

fn language_of(path: &RepoPath) -> Option<&'static Language> {
    LANGUAGES.iter().find(|language| path.extension().is_some_and(|kind| language.extensions.contains(&kind)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_case_fails_first_thing_and_helpers_stay() {
        let source = "def helper():\n  pass\nclass T:\n  def test_a(\n    self,\n  ):  # why\n\n# odd\n    go()\n    if x:\n      y()\n";
        let expected = source.replace("    go()", "    assert False\n    go()");
        assert_eq!(in_each_case(&"t.py".into(), source), Some(expected));
        let go = in_each_case(&"a_test.go".into(), "func TestA(t *testing.T) {\n\tgo()\n}\n");
        assert_eq!(go.as_deref(), Some("func TestA(t *testing.T) {\n\tt.Fail()\n\tgo()\n}\n"));
        assert_eq!(in_each_case(&"t.py".into(), "assert go()\n"), None);
    }

    #[test]
    fn a_script_fails_at_its_end() {
        assert_eq!(at_the_end(&"t.sh".into(), "check\nexit $failed\n\n").as_deref(), Some("check\nexit 1\n"));
        assert_eq!(at_the_end(&"t.py".into(), "a\nb").as_deref(), Some("a\nb\nassert False\n"));
        assert_eq!(at_the_end(&"t.rb".into(), "a"), None);
    }
}
