//! Finds each unit of a kept copy, whole, in the same place in a live file.

use super::imports::is_import;
use super::lexer::{Language, among, is_string, is_word, nesting};
use super::normal::Word;

/// Deeper than this, a statement is compared whole.
const MAX_NESTING: usize = 40;
const CASES: &str = "it test specify xit fit xtest xspecify tape";
const SUITES: &str = "describe context suite xdescribe fdescribe xcontext";

pub fn all_stand(language: Language, kept: &[Word], live: &[Word]) -> bool {
    !statements(language, kept).is_empty() && stand(language, kept, live, 0)
}

fn stand(language: Language, kept: &[Word], live: &[Word], depth: usize) -> bool {
    let mut live = statements(language, live);
    let (used, is_dynamic) = (kept, matches!(language, Language::Python | Language::JavaScript));
    let is_found = statements(language, kept).into_iter().all(|kept| {
        // Each live statement answers for one kept one only.
        let found = live.iter().position(|live| *live == kept).or_else(|| {
            let ours = (depth < MAX_NESTING && holds_units(language, kept)).then(|| pieces(kept))?;
            live.iter().position(|live| {
                let theirs = pieces(live);
                let mut pairs = ours.iter().zip(&theirs);
                ours.len() == theirs.len()
                    && pairs.clone().step_by(2).all(|(ours, theirs)| ours == theirs)
                    && pairs.by_ref().skip(1).step_by(2).all(|(ours, theirs)| {
                        let is_open =
                            language != Language::JavaScript || among(&kept[0], SUITES) || declares_cases(ours);
                        ours == theirs || (is_open && stand(language, ours, theirs, depth + 1))
                    })
            })
        });
        found.map(|at| live.remove(at)).is_some()
    });
    // Any other unit is welcome, unless it keeps the rest from running, or gives one of their names another meaning.
    let is_bare = |at: usize| at == 0 || used[at - 1] != b".";
    let is_used = |name: &Word| (0..used.len()).any(|at| used[at] == *name && is_bare(at));
    is_found && !live.into_iter().any(|extra| leaves(extra) || (is_dynamic && defined(extra).is_some_and(is_used)))
}

fn defined(statement: &[Word]) -> Option<&Word> {
    let head = statement.iter().position(|word| among(word, "{ =")).unwrap_or(statement.len());
    let keyword = statement[..head].iter().position(|word| among(word, "def class function const let var"));
    let assigned = || (head == 1 && statement.get(1).is_some_and(|word| word == b"=")).then_some(0);
    statement.get(keyword.map(|at| at + 1).or_else(assigned)?).filter(|name| is_word(name))
}

fn leaves(statement: &[Word]) -> bool {
    let mut own = statement.iter().take_while(|word| !among(word, "function => def"));
    among(&statement[0], "if return throw raise") && own.any(|word| among(word, "return throw raise"))
}

fn statements(language: Language, words: &[Word]) -> Vec<&[Word]> {
    let mut depth = 0;
    let all = words.split(|word| {
        depth += nesting(word);
        depth == 0 && word == b";"
    });
    all.filter(|it| !it.is_empty() && *it != [b"pass"] && !is_import(language, it)).collect()
}

/// The text around a statement's outermost blocks, and the text in them, by turns.
fn pieces(statement: &[Word]) -> Vec<&[Word]> {
    let (mut found, mut from, mut depth, mut block) = (Vec::new(), 0, 0, None);
    for (at, word) in statement.iter().enumerate() {
        let opens = block.is_none() && word == b"{" && (at == 0 || !among(&statement[at - 1], "( [ , ="));
        if opens {
            block = Some(depth);
        }
        depth += nesting(word);
        if opens || block.take_if(|outer| *outer == depth).is_some() {
            found.push(&statement[from..at]);
            from = at + 1;
        }
    }
    found.push(&statement[from..]);
    found
}

/// Whether a statement is a class, a suite or a module, and not a case or a helper.
fn holds_units(language: Language, statement: &[Word]) -> bool {
    let mut depth = 0;
    let mut outer = statement.iter().filter(|word| {
        depth += nesting(word);
        depth == 0
    });
    match language {
        Language::Go => false,
        Language::Rust => outer.any(|word| word == b"mod"),
        Language::Java => outer.take_while(|word| *word != b"=").any(|word| among(word, "class interface")),
        Language::Python => match outer.find(|word| among(word, "class def")) {
            Some(keyword) => keyword == b"class",
            None => statement
                .windows(2)
                .any(|pair| pair[0] == b"class" || (pair[0] == b"def" && pair[1].starts_with(b"test"))),
        },
        Language::JavaScript => true,
    }
}

/// Whether a block of JavaScript calls `it('…', …)` or its kin, or is made of subtests that it does not count.
fn declares_cases(block: &[Word]) -> bool {
    let calls = |method: &[u8]| {
        statements(Language::JavaScript, block).into_iter().any(|statement| {
            match &statement[usize::from(statement[0] == b"await")..] {
                [_, dot, name, call @ ..] => {
                    dot == b"." && name == method && (method == b"plan" || has_body(call, false))
                }
                _ => false,
            }
        })
    };
    let declares = |(at, word): (usize, &Word)| {
        let stem = word.iter().position(u8::is_ascii_uppercase).unwrap_or(word.len());
        let call = || block[at..].iter().position(|word| !among(word, ". )") && !is_word(word));
        (among(&word[..stem], CASES) || among(&word[..stem], SUITES))
            && (at == 0 || block[at - 1] != b".")
            && call().is_some_and(|open| has_body(&block[at + open..], among(word, CASES)))
    };
    block.iter().enumerate().any(declares) || (calls(b"test") && !calls(b"plan"))
}

/// Whether the arguments end in a function or, for a `bare` call, at least start with a title.
fn has_body(call: &[Word], is_bare: bool) -> bool {
    let mut depth = 0;
    let mut arguments = call.iter().take_while(|word| {
        depth += nesting(word);
        depth > 0 || nesting(word) < 0 || is_string(word)
    });
    (is_bare && call.get(1).is_some_and(|first| is_string(first))) || arguments.any(|word| among(word, "function =>"))
}
