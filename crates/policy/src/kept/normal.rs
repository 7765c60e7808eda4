//! Gives code one spelling, whatever a formatter did to it.
//!
//! In every language a block is then `{ … }`, and one `;` stands between two statements.

use super::lexer::{Language, Token, among, is_string, is_word, lex, nesting};

pub type Word = Vec<u8>;

/// These go on with the statement before them.
const SEQUELS: &str = "else elif except catch finally instanceof in of as extends implements satisfies";
/// An expression must follow these.
const LEADS: &str = "else do new typeof await in of instanceof extends var let const case async export default";
/// Parentheses between one of these and one of [`ENDS`] hold a whole expression.
const STARTS: &str = "; { ( [ , : = => return assert if elif while yield del for with except";
const ENDS: &str = "; } ) ] , : as";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bracket {
    Brace,
    /// The statement goes on after it, even on the next line.
    Condition,
    /// A statement ends with it.
    InnerAttribute,
    Other,
}

/// `None` if its brackets do not pair up.
pub fn tokens(language: Language, source: &[u8]) -> Option<Vec<Word>> {
    let tokens = lex(language, source)?;
    let words = if language == Language::Python { indented(tokens) } else { braced(language, tokens) };
    let words = unwrapped(language, &words)?;
    let mut out: Vec<Word> = Vec::new();
    for (at, word) in words.iter().enumerate() {
        let before = out.last().map_or(&b";"[..], Vec::as_slice);
        let after = words.get(at + 1).map_or(&b"}"[..], Vec::as_slice);
        let is_key = language == Language::JavaScript && among(before, "{ ,") && after == b":";
        let is_docstring = language == Language::Python
            && word.starts_with(b"\"\"")
            && among(before, "; {")
            && among(after, "; }")
            && (before == b";" || out.iter().nth_back(1).is_some_and(|colon| colon == b":") && after == b";");
        if !is_docstring && (word != b";" || !(among(before, "; {") || among(after, "; }"))) {
            out.push(word.strip_prefix(b"\"\"").filter(|key| is_key && is_word(key)).unwrap_or(word).to_vec());
        }
    }
    Some(out)
}

fn indented(tokens: Vec<Token>) -> Vec<Word> {
    let mut out: Vec<Word> = Vec::new();
    let (mut levels, mut depth, mut is_decorator) = (Vec::new(), 0, false);
    let mut in_header = false;
    for token in tokens {
        if in_header
            && depth == 0
            && token.indent.is_none()
            && token.text != b"="
            && out.last().is_some_and(|last| last == b":")
        {
            // A block on its header's line ends with that line.
            out.push(b"{".to_vec());
            levels.push(usize::MAX);
            in_header = false;
        }
        if let Some(indent) = token.indent.filter(|_| depth == 0) {
            in_header = among(&token.text, "class def async if elif else for while with try except finally");
            if levels.last().is_none_or(|&level| indent > level) {
                out.extend((!levels.is_empty()).then(|| b"{".to_vec()));
                levels.push(indent);
            } else {
                while levels.len() > 1 && levels.pop_if(|level| indent < *level).is_some() {
                    out.push(b"}".to_vec());
                }
                out.extend((!is_decorator && !among(&token.text, "else elif except finally")).then(|| b";".to_vec()));
            }
            is_decorator = token.text == b"@";
        }
        depth += nesting(&token.text);
        out.push(token.text);
    }
    out.extend(levels.iter().skip(1).map(|_| b"}".to_vec()));
    out
}

fn braced(language: Language, tokens: Vec<Token>) -> Vec<Word> {
    let mut out: Vec<Word> = Vec::new();
    let mut open: Vec<Bracket> = Vec::new();
    let mut closed = None;
    for token in tokens {
        let (before, mut text) = (out.last().map_or(&b";"[..], Vec::as_slice), token.text);
        let in_block = open.last().is_none_or(|&bracket| bracket == Bracket::Brace);
        let starts = match language {
            Language::Go => true,
            _ => {
                (is_word(&text) && !among(&text, SEQUELS))
                    || is_string(&text)
                    || among(&text, "@ # ++ --")
                    || (language == Language::Java && text == b"<")
            }
        };
        let ends = (is_word(before) && !among(before, LEADS))
            || is_string(before)
            || among(before, ") ] } ++ --")
            || (before.len() > 1 && before.starts_with(b"/"));
        let by_line = matches!(language, Language::JavaScript | Language::Go)
            && token.indent.is_some()
            && ends
            && closed != Some(Bracket::Condition);
        let after_block = before == b"}" && language != Language::Go && text != b"from";
        // rustfmt adds or drops the comma after a block in a `match`.
        if language == Language::Rust && in_block && after_block && text == b"," {
            text = b";".to_vec();
        }
        let bracket = match &out[..] {
            _ if text == b"{" => Bracket::Brace,
            [.., hash, bang] if hash == b"#" && bang == b"!" => Bracket::InnerAttribute,
            _ if language == Language::JavaScript && among(before, "if for while") => Bracket::Condition,
            _ => Bracket::Other,
        };
        if starts && in_block && (by_line || after_block || closed == Some(Bracket::InnerAttribute)) {
            out.push(b";".to_vec());
        }
        closed = open.pop_if(|_| nesting(&text) < 0);
        open.extend((nesting(&text) > 0).then_some(bracket));
        out.push(text);
    }
    out
}

/// Whether the last statement is a `for`.
fn is_for(words: &[Word]) -> bool {
    words.rsplit(|word| among(word, "; {")).next().and_then(<[Word]>::first).is_some_and(|first| first == b"for")
}

/// Drops trailing commas, and the parentheses that group nothing.
fn unwrapped(language: Language, words: &[Word]) -> Option<Vec<Word>> {
    let word = |at: usize| words.get(at).map_or(&b";"[..], Vec::as_slice);
    let mut dropped = vec![false; words.len()];
    // Each open bracket, and how many commas it holds itself.
    let mut open: Vec<(usize, usize)> = Vec::new();
    for (at, text) in words.iter().enumerate() {
        if nesting(text) > 0 {
            open.push((at, 0));
        } else if among(text, ", for") {
            open.last_mut().into_iter().for_each(|(_, commas)| *commas += 1);
        } else if nesting(text) < 0 {
            let (start, commas) = open.pop()?;
            let (before, after) = (word(start.wrapping_sub(1)), word(at + 1));
            let is_call = (is_word(before) && !among(before, STARTS) && !among(before, "in not and or is else import"))
                || among(before, ") ] ! >");
            let is_single =
                text == b")" && commas == 1 && !is_call && matches!(language, Language::Python | Language::Rust);
            dropped[at - 1] |= word(at - 1) == b"," && (!is_single || among(before, "import with"));
            let is_loop = before == b"in" && after == b":" && is_for(&words[..start]);
            let is_whole =
                among(before, STARTS) && among(after, ENDS) && (after != b"as" || language == Language::Python);
            let is_parameter = after == b"=>" && at == start + 2;
            let is_statement_tuple = language == Language::Python
                && open.last().is_none_or(|&(outer, _)| word(outer) == b"{" && word(outer.wrapping_sub(1)) == b":")
                && among(before, "; { = return for import with")
                && among(after, "; } = in :")
                && !words[start..at].iter().any(|inner| inner == b"for");
            if text == b")"
                && at > start + 1
                && (is_parameter || is_loop || is_statement_tuple || (is_whole && commas == 0))
            {
                (dropped[start], dropped[at]) = (true, true);
            }
        }
    }
    let left = words.iter().zip(dropped).filter(|(_, dropped)| !dropped).map(|(word, _)| word.clone());
    open.is_empty().then(|| left.collect())
}
