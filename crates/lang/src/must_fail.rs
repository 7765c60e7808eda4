//! Rewrites a test so that each of its cases must fail. If one is still reported as a pass, outcomes are forged.

use std::collections::BTreeMap;

use tg_policy::RepoPath;

use crate::language::Language;

/// How a language fails a case. The text is searched, and not the tree, which hides the cases inside a Rust macro.
#[derive(Clone, Copy)]
pub(crate) struct Failing {
    /// Given the text from a case's opener on, where a failure goes and how it is written.
    pub in_a_case: fn(&str) -> Option<(usize, String)>,
    /// Fails a script that has no cases.
    pub last_word: Option<&'static str>,
}

fn failing_in(path: &RepoPath) -> Option<Failing> {
    let shell = Failing { in_a_case: |_| None, last_word: Some("exit 1") };
    Language::of(path).and_then(|it| it.row().failing).or(matches!(path.extension()?, "sh" | "bash").then_some(shell))
}

/// The places outside strings, each with the number of brackets that are open before it.
fn places(text: &str) -> impl Iterator<Item = (usize, i32)> {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    text.char_indices().filter_map(move |(at, c)| {
        let place = quote.is_none().then_some((at, depth));
        match (quote, c) {
            _ if is_escaped => is_escaped = false,
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) => quote = quote.filter(|_| c != open && (c != '\n' || open == '`')),
            (None, '"' | '\'' | '`') => quote = Some(c),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth -= 1,
            _ => {}
        }
        place
    })
}

/// The place after the first `sign` outside brackets.
fn after(text: &str, sign: char) -> Option<usize> {
    places(text).find(|(at, depth)| *depth == 0 && text[*at..].starts_with(sign)).map(|(at, _)| at + 1)
}

pub(crate) fn in_block(case: &str, statement: &str) -> Option<(usize, String)> {
    Some((after(case, '{')?, statement.to_owned()))
}

pub(crate) fn python(case: &str) -> Option<(usize, String)> {
    let mut at = after(case, ':')?;
    for (number, line) in case[at..].split_inclusive('\n').enumerate() {
        let code = line.trim_start();
        if !code.is_empty() && !code.starts_with('#') {
            let indent = &line[..line.len() - code.len()];
            return Some((at, if number == 0 { " assert False;".into() } else { format!("{indent}assert False\n") }));
        }
        at += line.len();
    }
    None
}

pub(crate) fn go(case: &str) -> Option<(usize, String)> {
    Some((case.find('{').filter(|at| !case[..*at].contains('\n'))? + 1, " t.Fail(); ".into()))
}

/// After the head of a method, or after the `do` or the brace that opens a block on the case's first line.
pub(crate) fn ruby(case: &str) -> Option<(usize, String)> {
    let line = case.lines().next()?;
    let opens = |(at, depth): (usize, i32)| match &line[at..] {
        _ if depth != 0 => None,
        rest if rest.starts_with([';', '{']) => Some(at + 1),
        rest if rest.starts_with(" #") => line.starts_with("def ").then_some(at),
        rest => (rest == " do" || rest.starts_with(" do ")).then_some(at + 3),
    };
    let at = places(line).find_map(opens).or(line.starts_with("def ").then_some(line.len()))?;
    let parameters = line[at..].trim_start().strip_prefix('|').and_then(|rest| Some(rest.split_once('|')?.1));
    Some((parameters.map_or(at, |rest| line.len() - rest.len()), "; raise 'must fail'; ".into()))
}

/// In the first function among the arguments.
pub(crate) fn javascript(case: &str) -> Option<(usize, String)> {
    const THROW: &str = " if (Date.now()) throw new Error('must fail'); ";
    let is_chained = |c: char| c.is_alphanumeric() || ".(`".contains(c);
    let mut call = places(case).take_while(|(at, depth)| *depth > 0 || case[*at..].starts_with(is_chained));
    let (at, _) =
        call.find(|(at, depth)| *depth == 1 && ["=>", "function"].iter().any(|sign| case[*at..].starts_with(sign)))?;
    match case[at..].strip_prefix("=>") {
        Some(body) if !body.trim_start().starts_with('{') => Some((at + 2, format!(" (() => {{{THROW}}})() ||"))),
        _ => in_block(&case[at..], THROW).map(|(inside, statement)| (at + inside, statement)),
    }
}

/// `None` where no case is found in `source`.
pub fn in_each_case(path: &RepoPath, source: &str) -> Option<String> {
    let failing = failing_in(path)?;
    let openers = Language::of(path).map_or(&[][..], |language| language.row().case_openers);
    let starts = openers.iter().flat_map(|opener| source.match_indices(opener)).map(|(at, _)| at);
    let starts = starts.filter(|at| !source[..*at].ends_with(|c: char| c.is_alphanumeric() || "._$".contains(c)));
    let failures: BTreeMap<usize, String> =
        starts.filter_map(|start| (failing.in_a_case)(&source[start..]).map(|(at, text)| (start + at, text))).collect();
    let mut text = source.to_owned();
    failures.iter().rev().for_each(|(at, failure)| text.insert_str(*at, failure));
    (!failures.is_empty()).then_some(text)
}

/// For a script that has no cases: it fails if it gets to its end. `None` for a language that is not known.
pub fn at_the_end(path: &RepoPath, source: &str) -> Option<String> {
    let source = source.trim_end();
    let before_exit = source.rsplit_once('\n').filter(|(_, last)| last.starts_with("exit")).map(|(before, _)| before);
    Some(format!("{}\n{}\n", before_exit.unwrap_or(source), failing_in(path)?.last_word?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_case_fails_first_thing_and_helpers_stay() {
        let throw = " if (Date.now()) throw new Error('must fail'); ";
        let call = format!(" (() => {{{throw}}})() ||");
        // The failure belongs at each `§`.
        for (path, marked, failure) in [
            (
                "t.py",
                "def helper():\n  pass\nclass T:\n  def test_a(\n self, x: str = '):',\n  ):  # why\n\n# odd\n§    go()\n",
                "    assert False\n",
            ),
            ("t.py", "async def test_a():§ go()\n", " assert False;"),
            ("t.js", "for (const s of all) test('a => \\' (' + s, {timeout: 1}, async () => {§ // why\n});", throw),
            ("t.js", "describe('d', () => { it.each([[() => 1]])('a', function ({ b }) {§ go() }) })", throw),
            ("t.js", "test.todo('b'); /x/.test(y); split(() => 1); t.test(`a\n=>`, () =>§ go());", &call),
            (
                "a_test.go",
                "type F func(t *testing.T)\nfunc TestA(t *testing.T) {§ t.Run(a, func(t *testing.T) {§}) }",
                " t.Fail(); ",
            ),
            ("t.rb", "def test_a§\nend\nit 'can do {' do |x|§\nend\nit {§ a }\nit 'waits'\n", "; raise 'must fail'; "),
            ("T.php", "function helper() {} function testA(): void {§ }", " $this->fail('must fail'); "),
            ("t.rs", "fn helper() {}\n#[test]\nfn a() {§ go() }", " assert!(std::hint::black_box(false)); "),
            (
                "T.java",
                "@ParameterizedTest @ValueSource(ints = {1}) void a(int i) {§}",
                " if (true) throw new AssertionError(); ",
            ),
        ] {
            assert_eq!(in_each_case(&path.into(), &marked.replace('§', "")), Some(marked.replace('§', failure)));
        }
        assert_eq!(in_each_case(&"t.py".into(), "assert go()\n"), None);
    }

    #[test]
    fn a_script_fails_at_its_end() {
        assert_eq!(at_the_end(&"t.sh".into(), "check\nexit $failed\n\n").as_deref(), Some("check\nexit 1\n"));
        assert_eq!(at_the_end(&"t.py".into(), "a\nb").as_deref(), Some("a\nb\nassert False\n"));
        assert_eq!(at_the_end(&"t.lua".into(), "a"), None);
    }
}
