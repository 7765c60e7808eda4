//! Splits text into tokens and names into words, and says how alike two runs of tokens are.

use std::collections::HashMap;

use bstr::ByteSlice;

/// A word, a number or one sign.
#[derive(Clone, Debug)]
pub struct Token {
    pub text: String,
    /// Its first byte in the file.
    pub at: usize,
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

pub fn is_word(token: &str) -> bool {
    token.bytes().all(is_word_byte)
}

/// Each token of `text`, with its offset. White space is left out.
pub fn pieces(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let chunks = text.chunk_by(|one, next| is_word_byte(*one) && is_word_byte(*next));
    let placed = chunks.scan(0, |at, chunk| Some((std::mem::replace(at, *at + chunk.len()), chunk)));
    placed.filter(|(_, chunk)| !chunk[0].is_ascii_whitespace())
}

/// The tokens of `text`, which starts at the byte `start`. All quotation marks read as one.
pub fn tokens(text: &[u8], start: usize) -> impl Iterator<Item = Token> {
    pieces(text).map(move |(at, piece)| Token {
        text: if matches!(piece, b"'" | b"`") { "\"".into() } else { piece.to_str_lossy().into() },
        at: start + at,
    })
}

/// Whether a token says more than how the code is laid out.
pub fn is_telling(token: &str) -> bool {
    !matches!(token, "(" | ")" | "{" | "}" | "," | ";" | ":" | "\"" | "." | "var" | "let" | "const")
}

/// The telling tokens of a text.
pub fn telling(text: &str) -> Vec<String> {
    tokens(text.as_bytes(), 0).map(|token| token.text).filter(|text| is_telling(text)).collect()
}

/// How often `word` stands in `text` as a whole word.
pub fn mentions(text: &[u8], word: &str) -> usize {
    let is_whole = |at: &usize| {
        !at.checked_sub(1).is_some_and(|before| is_word_byte(text[before]))
            && !text.get(at + word.len()).is_some_and(|after| is_word_byte(*after))
    };
    if word.is_empty() { 0 } else { text.find_iter(word).filter(is_whole).count() }
}

/// From 0 for no token in common to 1 for the same tokens, in any order. A word counts for more than a sign.
pub fn likeness(one: &[String], other: &[String]) -> f32 {
    let weight = |token: &String| if is_word(token) { 3.0 } else { 1.0 };
    let mut unmatched: HashMap<&String, usize> = HashMap::new();
    for token in one {
        *unmatched.entry(token).or_default() += 1;
    }
    let mut shared = 0.0;
    for token in other {
        if let Some(left) = unmatched.get_mut(token).filter(|left| **left > 0) {
            *left -= 1;
            shared += weight(token);
        }
    }
    2.0 * shared / one.iter().chain(other).map(weight).sum::<f32>().max(1.0)
}

/// The words of a name such as `isHTTPError` or `max_size`, in lower case.
pub fn name_words(name: &str) -> Vec<String> {
    let (chars, mut words) = (name.chars().collect::<Vec<_>>(), vec![String::new()]);
    for (at, letter) in chars.iter().enumerate() {
        let follows_lower = at > 0 && chars[at - 1].is_lowercase();
        let starts_a_word =
            letter.is_uppercase() && (follows_lower || chars.get(at + 1).is_some_and(|it| it.is_lowercase()));
        if starts_a_word || !letter.is_alphanumeric() {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| letter.is_alphanumeric()) {
            word.extend(letter.to_lowercase());
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_come_apart_at_case_and_punctuation() {
        assert_eq!(name_words("isHTTPError"), ["is", "http", "error"]);
        assert_eq!(name_words("_MAX_SIZE.get"), ["max", "size", "get"]);
    }

    #[test]
    fn layout_and_quotes_do_not_count_towards_likeness() {
        assert!(likeness(&telling("f( 'a',\n b );"), &telling("f(\"a\", b)")) > 0.99);
        assert!(likeness(&telling("f(a)"), &telling("g(b)")) < 0.01);
        assert_eq!(mentions(b"pay(); repay(); pay", "pay"), 2);
    }
}
