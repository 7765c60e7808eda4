//! Tells a harmless change outside any function, a new import or constant, from one that alters behaviour.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::review::model::MODULE;
use crate::review::source::File;

static IMPORT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"^(import\b|from\s+\S+\s+import\b|use\s|using\s|package\s|#\s*include\b|(const|let|var)\s[^=]+=\s*require\()",
    )
    .ok()
});
static DECLARATION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^(?:#\s*define\s+(\w+)|(?:[\w*]+\s+\*?)*?(\w+)\s*(?:\[\w*\])?\s*(?::[^=]+)?=[^=])").ok()
});

/// The statements outside any definition. An indented line, or a closing one, continues the last.
fn statements(file: Option<&File>) -> BTreeSet<String> {
    let mut statements: Vec<String> = Vec::new();
    let outside = file
        .into_iter()
        .flat_map(|file| file.text.lines().zip(1..).filter(|(_, number)| file.symbol_at(*number) == MODULE));
    for line in outside.map(|(line, _)| line.trim_end()).filter(|line| !line.is_empty()) {
        match statements.last_mut().filter(|_| line.starts_with([' ', '\t', ')', ']', '}'])) {
            Some(last) => last.push_str(line),
            None => statements.push(line.to_owned()),
        }
    }
    let is_comment = |text: &String| ["# ", "//", "/*"].iter().any(|start| text.starts_with(start));
    statements.into_iter().filter(|text| !is_comment(text)).collect()
}

/// Whether only imports changed, and all that is new besides gives a value to a name that was not in the file.
pub fn only_declares(before: Option<&File>, after: Option<&File>) -> bool {
    let (Some(import), Some(declaration)) = (IMPORT.as_ref(), DECLARATION.as_ref()) else { return false };
    let (old, new) = (statements(before), statements(after));
    let known: BTreeSet<&str> =
        before.into_iter().flat_map(|file| file.text.split(|c: char| !c.is_alphanumeric() && c != '_')).collect();
    let declares_anew = |statement: &str| {
        let name = declaration.captures(statement).and_then(|found| found.get(1).or_else(|| found.get(2)));
        name.is_some_and(|name| !known.contains(name.as_str()))
    };
    let is_docstring = |statement: &str| before.is_none() && statement.starts_with("\"\"\"");
    old.difference(&new).all(|gone| import.is_match(gone))
        && new.difference(&old).all(|added| import.is_match(added) || declares_anew(added) || is_docstring(added))
}
