//! Tells a harmless change outside any function, a new import or constant, from one that alters behaviour.

use std::collections::BTreeSet;

use tg_lang::{Import, Language, Role, SourceFile, Spelling, Syntax};
use tree_sitter::Node;

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The one name to which a statement gives a value, if that is all that it does.
fn declared<'t>(language: Language, mut node: Node<'t>, source: &[u8]) -> Option<Node<'t>> {
    loop {
        node = match language.syntax(node, source) {
            Syntax::Statement(inner) | Syntax::Wrapper(inner) => inner,
            Syntax::Block(parts) if parts.len() == 1 => parts[0],
            Syntax::Assign(assign) => {
                let is_chained = assign.value.is_some_and(|value| language.role(value) == Role::Assign);
                let is_plain = language.role(assign.target) == Role::Name && assign.operator.is_none() && !is_chained;
                return is_plain.then_some(assign.target);
            }
            _ => return None,
        };
    }
}

/// The tokens outside any definition, less imports and the declarations of the names that `is_new` accepts.
fn rest(file: Option<&SourceFile>, is_new: &dyn Fn(&str) -> bool) -> Vec<Spelling> {
    let Some((file, parsed)) = file.zip(file.and_then(SourceFile::parsed)) else { return Vec::new() };
    let (language, root) = (parsed.language, parsed.tree.root_node());
    let defining: BTreeSet<usize> = file.definitions().iter().flat_map(|found| found.nodes.iter().copied()).collect();
    let is_harmless = |node: Node<'_>| {
        node.parent().is_some_and(|outer| outer == root || language.is_directive(outer))
            && (language.is_harmless_import(node, &file.bytes)
                || declared(language, node, &file.bytes).is_some_and(|name| is_new(&file.text(name))))
    };
    language.tokens(root, &file.bytes, |node| (defining.contains(&node.id()) || is_harmless(node)).then(Vec::new))
}

/// Each name that a file imports, with what it stands for.
fn imported(file: Option<&SourceFile>) -> BTreeSet<(&str, String)> {
    let is_bound = |import: &&Import| !import.is_glob() && !import.module.is_empty();
    let bound = file.into_iter().flat_map(SourceFile::imports).filter(is_bound);
    bound.map(|import| (import.local.as_str(), import.full_name())).collect()
}

/// Whether the old statements stand as they were, imports aside, and all that is new imports or declares
/// a name that meant nothing else before.
pub fn only_declares(before: Option<&SourceFile>, after: Option<&SourceFile>) -> bool {
    let [old, new] = [before, after].map(|file| file.map(SourceFile::whole_text).unwrap_or_default());
    let known: BTreeSet<&str> = words(&old).collect();
    // What nothing uses is there for its side effects. A new file's names are used from other files.
    let is_used = |name: &str| before.is_none() || words(&new).filter(|word| *word == name).nth(1).is_some();
    let is_new = |name: &str| !known.contains(name) && is_used(name);
    let old_imports = imported(before);
    let rebinds = |(name, _): &(&str, String)| {
        old_imports.iter().any(|(old, _)| old == name) || before.is_some_and(|file| file.definition(name).is_some())
    };
    rest(before, &is_new) == rest(after, &is_new) && !imported(after).difference(&old_imports).any(rebinds)
}

/// Whether a decorator or an attribute in these lines gives a URL path, which opens the code to the outside.
pub fn has_route(file: &SourceFile, [first, last]: [usize; 2]) -> bool {
    let text = file.whole_text();
    let lines = text.lines().take(last).skip(first.saturating_sub(1)).map(str::trim_start);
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
            ("a.py", python, "MAX = 2\n", false),
            ("a.py", python, "MAX = 2\ndef g():\n    return MAX\n", true),
            ("a.py", python, "MAX = LIMIT = 2\ndef g():\n    return MAX\n", false),
            ("a.js", javascript, "require('./patch');\n", false),
            ("a.js", javascript, "export const MAX = 2;\nfunction g() { return MAX; }\n", true),
            ("a.go", "package a\nfunc f() {}\n", "const Max = 2\nfunc g() int { return Max }\n", true),
            ("a.rs", "impl A { fn f() {} }\n", "use b::c;\nconst MAX: u8 = 2;\nfn g() -> u8 { MAX }\n", true),
            ("a.c", "int f() { return 1; }\n", "#include <b.h>\n#define MAX 2\nint g() { return MAX; }\n", true),
        ] {
            let [before, after] =
                [old, &format!("{old}{added}")].map(|text| SourceFile::new(&path.into(), text.as_bytes()));
            assert_eq!(only_declares(Some(&before), Some(&after)), is_harmless, "{added}");
        }
    }
}
