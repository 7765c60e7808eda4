//! Tells a harmless change outside any function, a new import or constant, from one that alters behaviour.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use tg_lang::{MODULE, SourceText};

/// How a statement starts that only imports.
static IMPORT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"^(import\b|from\s+\S+\s+import\b|use\s|using\s|package\s|#\s*include\b|(const|let|var)\s[^=]+=\s*require\()",
    )
    .ok()
});
static DECLARATION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^(?:#\s*define\s+(\w+)|(?:[\w*]+\s+\*?)*?(\w+)\s*(?:\[\w*\])?\s*(?::[^=]+)?=[^=])").ok()
});

/// A second statement on the line, a second target of the assignment, or an import of unknown names.
static EXTRA: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^[^=]*=\s*[\w.\[\]]+\s*=[^=>]|;\s*[^\s/#})]|\bimport\s+\*\s*$").ok());
static STRING: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"#).ok());

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn is_comment(line: &str) -> bool {
    let line = line.trim();
    let is_block = ["/*", "* ", "*/"].iter().any(|start| line.starts_with(start));
    ["#", "*"].contains(&line)
        || ["# ", "//"].iter().any(|start| line.starts_with(start))
        || (is_block && line.split_once("*/").is_none_or(|(_, code)| code.is_empty()))
}

/// The statements outside any definition, in order. An indented line, or a closing one, continues the last.
fn statements(file: Option<&SourceText>) -> Vec<String> {
    let mut statements: Vec<String> = Vec::new();
    let outside = file
        .into_iter()
        .flat_map(|file| file.text.lines().zip(1..).filter(|(_, number)| file.symbol_at(*number) == MODULE));
    for line in outside.map(|(line, _)| line.trim_end()).filter(|line| !line.is_empty() && !is_comment(line)) {
        match statements.last_mut().filter(|_| line.starts_with([' ', '\t', ')', ']', '}'])) {
            Some(last) => last.push_str(line),
            None => statements.push(line.to_owned()),
        }
    }
    statements
}

/// Each name that a file imports, with what it stands for.
fn imported(file: Option<&SourceText>) -> BTreeSet<(String, String)> {
    let imports = file.into_iter().flat_map(SourceText::imports);
    let bound = imports.filter(|import| !import.is_glob() && !import.module.is_empty());
    bound.map(|import| (import.local.clone(), import.full_name())).collect()
}

/// Whether the old statements stand as they were, imports aside, and all that is new imports or declares
/// a name that meant nothing else before.
pub fn only_declares(before: Option<&SourceText>, after: Option<&SourceText>) -> bool {
    let [Some(import), Some(declaration), Some(extra), Some(string)] =
        [&IMPORT, &DECLARATION, &EXTRA, &STRING].map(|pattern| pattern.as_ref())
    else {
        return false;
    };
    let (old, new) = (statements(before), statements(after));
    let known: BTreeSet<&str> = before.into_iter().flat_map(|file| words(&file.text)).collect();
    // What nothing uses is there for its side effects. A new file's names are used from other files.
    let is_used = |name: &str| {
        before.is_none() || after.is_some_and(|file| words(&file.text).filter(|word| *word == name).nth(1).is_some())
    };
    let declares_anew = |statement: &str| {
        let name = declaration.captures(statement).and_then(|found| found.get(1).or_else(|| found.get(2)));
        name.is_some_and(|name| !known.contains(name.as_str()) && is_used(name.as_str()))
    };
    let is_harmless = |statement: &str| {
        let is_docstring = before.is_none() && statement.starts_with("\"\"\"");
        let is_single = !extra.is_match(&string.replace_all(statement, "\"\""));
        is_docstring || (is_single && (import.is_match(statement) || declares_anew(statement)))
    };
    let old_imports = imported(before);
    let rebinds = |(name, _): &(String, String)| {
        old_imports.iter().any(|(old, _)| old == name) || before.is_some_and(|file| file.definition(name).is_some())
    };
    let rest = |statements: &[String]| -> Vec<String> {
        statements.iter().filter(|statement| !is_harmless(statement)).cloned().collect()
    };
    rest(&old) == rest(&new) && !imported(after).difference(&old_imports).any(rebinds)
}

/// Whether a decorator or an attribute in these lines gives a URL path, which opens the code to the outside.
pub fn has_route(file: &SourceText, [first, last]: [usize; 2]) -> bool {
    let lines = file.text.lines().take(last).skip(first.saturating_sub(1)).map(str::trim_start);
    lines
        .filter(|line| line.starts_with('@') || line.starts_with("#["))
        .any(|line| line.contains("\"/") || line.contains("'/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_import_or_constant_is_harmless_unless_it_gives_an_old_name_a_new_meaning() {
        let python = "from a import check\nLIMIT = 1\ndef f():\n    return check(LIMIT, NEW)\n";
        let javascript = "const { check } = require('a');\nfunction f() { return check(); }\n";
        for (path, old, added, is_harmless) in [
            ("a.py", python, "import hmac\n", true),
            ("a.py", python, "from b import other\n", true),
            ("a.py", python, "from b import check\n", false),
            ("a.py", python, "from b import other as check\n", false),
            ("a.py", python, "import b as check\n", false),
            ("a.py", python, "from b import f\n", false),
            ("a.py", python, "from b import *\n", false),
            ("a.py", python, "LIMIT = 2\n", false),
            ("a.py", python, "import b; b.run()\n", false),
            ("a.js", javascript, "const path = require('path');\n", true),
            ("a.js", javascript, "import { other as check } from 'b';\n", false),
        ] {
            let [before, after] =
                [old, &format!("{old}{added}")].map(|text| SourceText::new(&path.into(), text.as_bytes()));
            assert_eq!(only_declares(Some(&before), Some(&after)), is_harmless, "{added}");
        }
    }
}
