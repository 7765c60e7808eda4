//! Sets aside what changes in a test when a module moves.

use bstr::ByteSlice;
use tree_sitter::Node;

use crate::imports::Import;
use crate::language::Language;
use crate::rows::Role;
use crate::tokens::{Spelling, is_among, is_string, is_word};

/// No token reads like this.
const MOVED: &[u8] = b"<moved>";
/// Methods of `jest` and `vi` whose first argument is a module.
const MOCKS: &str = "mock doMock unmock requireActual requireMock importActual unstable_mockModule";

/// If the node is an import, the names that it takes and gives, without the modules that they come from.
pub fn imported_names(language: Language, node: Node<'_>, source: &[u8]) -> Option<Vec<Spelling>> {
    let names = |mut import: Import| {
        let local = (import.local != import.module).then_some(import.local);
        import.members.pop().into_iter().chain(local).map(String::into_bytes)
    };
    (language.role(node) == Role::Import)
        .then(|| Import::under(node, language, source).into_iter().flat_map(names).chain([b"import".into()]).collect())
}

/// Empties the strings that name modules, and spells all the words in `moved` alike.
pub fn set_aside(language: Language, tokens: Vec<Spelling>, moved: &[String]) -> Vec<Spelling> {
    let is_moved = |token: &[u8]| {
        moved.iter().any(|name| name.as_bytes().split(|&byte| !is_word(&[byte])).any(|part| part == token))
    };
    let mut out: Vec<Spelling> = Vec::new();
    for mut token in tokens {
        let follows = |steps: usize, list| out.iter().nth_back(steps).is_some_and(|before| is_among(before, list));
        if is_string(&token) && follows(0, "(") {
            if follows(1, "require import import_module") || (follows(1, MOCKS) && follows(3, "jest vi")) {
                token.truncate(2);
            } else if language == Language::Python
                && follows(1, "patch setattr")
                && let Some(dot) = token.rfind_byte(b'.')
            {
                token.drain(2..=dot.max(2));
            }
        }
        if !is_moved(&token) {
            out.push(token);
        } else if follows(0, ". ::") && out.iter().nth_back(1).is_some_and(|before| before == MOVED) {
            out.pop();
        } else {
            out.push(MOVED.to_vec());
        }
    }
    out
}
