//! Gives a file back the imports and definitions that old code in it needs.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use tg_lang::{Import, Language, Visit, text, walk};

use super::{Splice, apply};
use crate::code::{Binding, Code, words};

/// What is brought back may need more in turn.
const ROUNDS: usize = 4;

/// `code` was made from `today` by putting in the text `inserted`, which came from the `donors`.
pub fn mended(mut code: Code, today: &Code, donors: &[&Code], inserted: &[u8]) -> Code {
    let mut inserted = inserted.to_vec();
    for _ in 0..ROUNDS {
        let mut splices: Vec<Splice> = Vec::new();
        for (name, first_use) in uses(&code).into_iter().filter(|(name, _)| code.binds(name).is_none()) {
            let is_inserted = words(&inserted).any(|word| word == name.as_bytes());
            let mut sources = std::iter::once(&today).chain(donors.iter().filter(|_| is_inserted));
            if let Some(splice) =
                sources.find_map(|source| Some(brought(&code, source, source.binds(&name)?, &name, first_use)))
                && !splices.iter().any(|(_, text)| *text == splice.1)
            {
                splices.push(splice);
            }
        }
        if splices.is_empty() {
            break;
        }
        inserted = splices.iter().flat_map(|(_, text)| text.clone()).collect();
        code = apply(&code, splices.iter().collect());
    }
    if code.language() == Some(Language::Go) { without_idle_imports(&code, today) } else { code }
}

/// Each name that the code uses on its own, and not as a member, with the place of its first use.
fn uses(code: &Code) -> Vec<(String, usize)> {
    let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
    let Some(parsed) = &code.parsed else { return found };
    walk(parsed.tree.root_node(), |node, above| {
        let is_member = || {
            let fields = ["attribute", "name"].into_iter().filter_map(|field| above.last()?.child_by_field_name(field));
            fields.into_iter().any(|member| member == node)
        };
        if matches!(node.kind(), "identifier" | "type_identifier" | "package_identifier") && !is_member() {
            let name = text(node, &code.bytes).into_owned();
            found.extend(seen.insert(name.clone()).then_some((name, node.start_byte())));
        }
        if parsed.language.is_import(node) { Visit::Skip } else { Visit::Children }
    });
    found
}

/// An import goes below the others, and a definition above the statement that first uses it.
fn brought(code: &Code, source: &Code, binding: &Binding, name: &str, first_use: usize) -> Splice {
    let statement = &source.bytes[binding.bytes.clone()];
    let root = code.parsed.as_ref().map(|parsed| parsed.tree.root_node());
    let user =
        root.and_then(|root| root.first_child_for_byte(first_use)).map_or(0, |user| code.line_start(user.start_byte()));
    let Some(import) = binding.imports.iter().find(|import| import.local == name) else {
        return (user..user, [statement, b"\n\n"].concat());
    };
    let last = code.bindings.iter().rfind(|other| !other.imports.is_empty() && other.bytes.end <= user);
    let at = last.map_or(user, |last| code.whole_lines(&last.bytes).end);
    (at..at, [alone(import, code.language()).as_ref().map_or(statement, String::as_bytes), b"\n"].concat())
}

/// The other names of its statement may be gone.
fn alone(Import { local, module, members, .. }: &Import, language: Option<Language>) -> Option<String> {
    match (language?, members.as_slice()) {
        (Language::Python, [member]) if member == local => Some(format!("from {module} import {member}")),
        (Language::Python, [member]) => Some(format!("from {module} import {member} as {local}")),
        (Language::Go, _) => Some(format!("import {local} \"{module}\"")),
        _ => None,
    }
}

/// Go does not compile an import that has lost its last use.
fn without_idle_imports(code: &Code, today: &Code) -> Code {
    let [now, then] = [code, today].map(|code| uses(code).into_iter().map(|(name, _)| name).collect::<BTreeSet<_>>());
    let mut splices = Vec::new();
    for binding in &code.bindings {
        for import in
            binding.imports.iter().filter(|import| then.contains(&import.local) && !now.contains(&import.local))
        {
            let Some(at) = code.bytes[binding.bytes.clone()].find(format!("\"{}\"", import.module)) else { continue };
            let at = binding.bytes.start + at;
            let alias = code.bytes[..at].strip_suffix(format!("{} ", import.local).as_bytes()).map_or(at, <[u8]>::len);
            splices.push((alias..at, b"_ ".to_vec()));
        }
    }
    apply(code, splices.iter().collect())
}
