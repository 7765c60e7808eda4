//! Splits source into words, strings and marks, and drops its comments.

use bstr::ByteSlice;

use crate::RepoPath;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    Go,
    Java,
    Rust,
}

impl Language {
    pub fn of(path: &RepoPath) -> Option<Self> {
        Some(match path.extension()?.to_ascii_lowercase().as_str() {
            "py" | "pyi" | "pyw" => Self::Python,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "mts" | "cts" | "tsx" => Self::JavaScript,
            "go" => Self::Go,
            "java" => Self::Java,
            "rs" => Self::Rust,
            _ => return None,
        })
    }
}

pub struct Token {
    /// A string reads `"`, its prefix, `"` and its content, however it was quoted.
    pub text: Vec<u8>,
    /// Its column, if it is the first of its line.
    pub indent: Option<usize>,
}

/// Whether the token is one of the words in `list`.
pub fn among(token: &[u8], list: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|word| word == token)
}

pub fn is_word(token: &[u8]) -> bool {
    token.first().is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte > 127)
}

pub fn is_string(token: &[u8]) -> bool {
    token.len() > 1 && token.starts_with(b"\"")
}

/// How a token changes the depth of brackets.
pub fn nesting(token: &[u8]) -> isize {
    match token {
        b"(" | b"[" | b"{" => 1,
        b")" | b"]" | b"}" => -1,
        _ => 0,
    }
}

/// `None` if a comment never ends.
pub fn lex(language: Language, source: &[u8]) -> Option<Vec<Token>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut at = if source.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
    let mut line = Some(at);
    while let Some(&byte) = source.get(at) {
        let rest = &source[at..];
        let is_python = language == Language::Python;
        if byte.is_ascii_whitespace() {
            at += 1;
            line = if byte == b'\n' { Some(at) } else { line };
        } else if is_python && (rest.starts_with(b"\\\n") || rest.starts_with(b"\\\r\n")) {
            at += rest.find_byte(b'\n')? + 1;
        } else if rest.starts_with(if is_python { b"#" } else { b"//" }) || (at == 0 && rest.starts_with(b"#!/")) {
            at += rest.find_byte(b'\n').unwrap_or(rest.len());
        } else if !is_python && rest.starts_with(b"/*") {
            let length = comment(rest, language == Language::Rust)?;
            line = if rest[..length].contains(&b'\n') { Some(at) } else { line };
            at += length;
        } else {
            let (length, text) = string(language, rest).unwrap_or_else(|| {
                let length = plain(language, rest, tokens.last().map_or(b";", |last| &last.text));
                (length, rest[..length].to_vec())
            });
            tokens.push(Token { text, indent: line.take().map(|start| at - start) });
            at += length;
        }
    }
    Some(tokens)
}

fn comment(rest: &[u8], nests: bool) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        match rest.get(at..at + 2)? {
            b"*/" => (at, depth) = (at + 2, depth - 1),
            b"/*" if nests => (at, depth) = (at + 2, depth + 1),
            _ => at += 1,
        }
    }
    Some(at)
}

/// The length of a word, a regular expression or a mark.
fn plain(language: Language, rest: &[u8], before: &[u8]) -> usize {
    let follows_value = (is_word(before) && !among(before, "return typeof case yield await"))
        || is_string(before)
        || among(before, ") ] } < ++ --");
    match rest {
        _ if is_word(rest) => rest.iter().take_while(|&&byte| is_word(&[byte])).count(),
        [b'/', ..] if language == Language::JavaScript && !follows_value => regex(rest).unwrap_or(1),
        [b'=' | b'!', b'=', b'=', ..] => 3,
        [b'=' | b'!' | b'<' | b'>', b'=', ..]
        | [b'=', b'>', ..]
        | [b'+', b'+', ..]
        | [b'-', b'-', ..]
        | [b':', b':', ..] => 1 + usize::from(language != Language::Python || rest[1] == b'='),
        _ => 1,
    }
}

fn regex(rest: &[u8]) -> Option<usize> {
    let (mut at, mut in_class) = (1, false);
    loop {
        match rest.get(at)? {
            b'\n' => return None,
            b'/' if !in_class => return Some(at + 1),
            b'\\' => at += 1,
            b'[' => in_class = true,
            b']' => in_class = false,
            _ => {}
        }
        at += 1;
    }
}

/// The length and the text of the string that starts here. A quote that nothing closes, as in JSX, starts none.
fn string(language: Language, rest: &[u8]) -> Option<(usize, Vec<u8>)> {
    let letters: &[u8] = match language {
        Language::Python => b"rbuftRBUFT",
        Language::Rust => b"rbc",
        _ => b"",
    };
    let mut start = rest.iter().take(2).take_while(|byte| letters.contains(byte)).count();
    let mut prefix = rest[..start].to_ascii_lowercase();
    prefix.retain(|&letter| letter != b'u');
    let is_rust_raw = language == Language::Rust && prefix.contains(&b'r');
    let hashes = rest[start..].iter().take_while(|&&byte| is_rust_raw && byte == b'#').count();
    start += hashes;
    let quote = *rest.get(start).filter(|quote| b"\"'`".contains(quote))?;
    let is_triple = matches!(language, Language::Python | Language::Java) && rest[start..].starts_with(&[quote; 3]);
    let mut close = vec![quote; if is_triple { 3 } else { 1 }];
    start += close.len();
    close.resize(close.len() + hashes, b'#');
    let is_rust_mark = language == Language::Rust && quote == b'\'';
    if is_rust_mark
        && rest.get(start) != Some(&b'\\')
        && rest.get(start + rest[start..].char_indices().next()?.1) != Some(&quote)
    {
        return None;
    }
    let is_template = language == Language::JavaScript && quote == b'`';
    let escapes = !(is_rust_raw || (language == Language::Go && quote == b'`'));
    let spans_lines = is_triple || quote == b'`' || language == Language::Rust;
    let keeps_escapes = prefix.contains(&b'r');
    let mut text = [&b"\""[..], &prefix, if quote == b'`' { b"`\"" } else { b"\"" }].concat();
    // Braces that are open inside a template's `${`.
    let (mut at, mut depth) = (start, 0_usize);
    while depth > 0 || !rest.get(at..)?.starts_with(&close) {
        let byte = *rest.get(at)?;
        at += 1;
        match byte {
            b'\n' if !spans_lines => return None,
            b'\r' => continue,
            b'\\' if escapes => {
                at += usize::from(rest.get(at) == Some(&b'\r'));
                let next = *rest.get(at)?;
                at += 1;
                text.extend((keeps_escapes || !b"\"'".contains(&next)).then_some(byte).into_iter().chain([next]));
                continue;
            }
            b'{' if is_template && (depth > 0 || (rest[..at].ends_with(b"${") && !rest[..at].ends_with(b"\\${"))) => {
                depth += 1;
            }
            b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        let is_nested_quote = byte == b'\'' && prefix.contains(&b'f') && text.rfind_byte(b'{') > text.rfind_byte(b'}');
        text.push(if is_nested_quote { b'"' } else { byte });
    }
    Some((at + close.len(), text))
}
