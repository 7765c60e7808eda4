//! Sets aside what changes when a module moves.

use bstr::ByteSlice;

use super::lexer::{Language, among, is_string, is_word, nesting};
use super::normal::Word;

/// No token reads like this.
const MOVED: &[u8] = b"<moved>";
/// Methods of `jest` and `vi` whose first argument is a module.
const MOCKS: &str = "mock doMock unmock requireActual requireMock importActual unstable_mockModule";
const IMPORTS: &str =
    "import require require_relative require_once include include_once #include source . use using load";

/// Drops the paths of modules, and spells all the words in `moved` alike.
pub fn set_aside(language: Language, words: Vec<Word>, moved: &[String]) -> Vec<Word> {
    let is_moved = |word: &[u8]| {
        moved.iter().any(|name| name.as_bytes().split(|&byte| !is_word(&[byte])).any(|part| part == word))
    };
    let mut out: Vec<Word> = Vec::new();
    // The keyword whose path is being read.
    let mut in_path: Option<Word> = None;
    for mut word in words {
        let back = |steps: usize| out.iter().nth_back(steps).map_or(&b";"[..], Vec::as_slice);
        if is_string(&word) && back(0) == b"(" {
            if among(back(1), "require import import_module") || (among(back(1), MOCKS) && among(back(3), "jest vi")) {
                word.truncate(2);
            } else if language == Language::Python
                && among(back(1), "patch setattr")
                && let Some(dot) = word.rfind_byte(b'.')
            {
                word.drain(2..=dot.max(2));
            }
        }
        match in_path.as_deref() {
            Some(_) if among(&word, "; import as") || (language == Language::Python && among(&word, ", }")) => {
                in_path = None;
            }
            Some(b"use") if word == b"::" => {
                out.pop_if(|last| last != b"use");
                continue;
            }
            Some(b"from" | b"import") => continue,
            None if among(back(0), "; {") => {
                let keywords = if language == Language::Python { "from import" } else { "use" };
                in_path = (matches!(language, Language::Python | Language::Rust) && among(&word, keywords))
                    .then(|| word.clone());
            }
            _ => {}
        }
        if !is_moved(&word) {
            out.push(word);
        } else if among(back(0), ". ::") && back(1) == MOVED {
            out.pop();
        } else {
            out.push(MOVED.to_vec());
        }
    }
    out
}

/// Whether a statement does nothing but import.
pub fn is_import(language: Language, statement: &[Word]) -> bool {
    let word = |at: usize| statement.get(at).map_or(&b""[..], Vec::as_slice);
    match language {
        Language::Python => among(word(0), "import from"),
        Language::Go | Language::Java => among(word(0), "import package"),
        Language::Rust => {
            let mut depth = 0;
            let mut outer = statement.iter().filter(|word| {
                depth += nesting(word);
                depth == 0 && !among(word, "# ] ) pub")
            });
            outer.next().is_some_and(|first| first == b"use")
        }
        Language::JavaScript if word(0) == b"import" => !among(word(1), "( ."),
        Language::JavaScript if word(0) == b"require" => statement.len() == 4,
        Language::JavaScript => {
            let is_required = |value: &[Word]| match value {
                [require, open, path, close, rest @ ..]
                    if require == b"require" && open == b"(" && is_string(path) && close == b")" =>
                {
                    rest.iter()
                        .take_while(|word| *word != b",")
                        .all(|word| word == b"." || word == MOVED || is_word(word))
                }
                _ => false,
            };
            among(word(0), "var let const")
                && statement.iter().any(|word| word == b"=")
                && statement.split(|word| word == b"=").skip(1).all(is_required)
        }
    }
}

/// The lines of a file in any language, less indentation, blank lines and those that only import.
pub fn other_lines(source: &[u8]) -> Vec<&[u8]> {
    let imports = |line: &[u8]| {
        let first = line.split(|byte| b" \t(".contains(byte)).next().unwrap_or_default();
        let body = line.strip_suffix(b";").unwrap_or(line);
        among(first, IMPORTS) && body.find_byteset(b";&|").is_none()
    };
    source.lines().map(<[u8]>::trim_ascii).filter(|line| !line.is_empty() && !imports(line)).collect()
}
