//! Keeps other people's text as text, in a terminal and in a shell command.

use std::borrow::Cow;
use std::fmt::Display;

/// Spells out the characters that could move the cursor or reorder a line. Keeps newlines and tabs.
pub fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}');
        let invalid = matches!(c, '\u{fffe}' | '\u{ffff}');
        if reorders || invalid || (c.is_control() && c != '\n' && c != '\t') {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
}

/// Printable text on a single line, so that it cannot pose as a line of ours.
pub fn one_line(text: &str) -> String {
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// At most `limit` characters, with a mark where some were cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// One word for `sh`.
pub fn quote(word: &str) -> String {
    shlex::try_quote(&word.replace('\0', "")).map(Cow::into_owned).unwrap_or_default()
}

/// As [`quote`], for a command that is printed: the word stays on its line, and moves no cursor.
pub fn quote_visibly(word: &[u8]) -> String {
    match str::from_utf8(word) {
        Ok(text) if !text.contains('\n') && printable(text) == text => quote(text),
        _ => {
            let spell = |byte: &u8| match byte {
                b'/' | b'.' | b'_' | b':' => char::from(*byte).to_string(),
                _ if byte.is_ascii_alphanumeric() => char::from(*byte).to_string(),
                _ => format!("\\{byte:03o}"),
            };
            format!("\"$(printf '{}')\"", word.iter().map(spell).collect::<String>())
        }
    }
}

/// Whether `word` stands in `text` with no letter, digit or `_` beside it.
pub fn has_word(text: &str, word: &str) -> bool {
    let is_part = |c: char| c.is_alphanumeric() || c == '_';
    let stands_alone = |(at, _)| !text[..at].ends_with(is_part) && !text[at + word.len()..].starts_with(is_part);
    !word.is_empty() && text.match_indices(word).any(stands_alone)
}

/// The first few items, and how many more there are, on one line.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 5;
    let mut items = items.into_iter();
    let shown: Vec<String> =
        items.by_ref().take(SHOWN).map(|item| printable(&item.to_string()).replace('\n', "\\n")).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// "1 note", "2 notes".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The known word that `typed` is most likely a typo of.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let scored = known.into_iter().map(|word| (strsim::jaro_winkler(&typed, &word.to_lowercase()), word));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, word)| word)
}

/// A Markdown code fence that nothing in `content` can close.
pub fn fence(content: &str) -> String {
    let longest = content.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat((longest + 1).max(3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[2Jb\r\nc\rd\u{202e}"), "a\\u{1b}[2Jb\nc\\rd\\u{202e}");
        assert_eq!(one_line("a\n  b"), "a b");
    }

    #[test]
    fn a_name_cannot_start_a_line() {
        assert_eq!(list(["a\nb", "c"]), "a\\nb, c");
        assert_eq!(quote_visibly(b"a\n%'b"), r#""$(printf 'a\012\045\047b')""#);
        assert_eq!(quote_visibly(b"a b"), "'a b'");
    }

    #[test]
    fn a_word_is_not_found_inside_another() {
        assert!(has_word("digit, git.", "git") && has_word("pkg._version'", "_version"));
        assert!(!has_word("digit github git_dir", "git") && !has_word("a b", ""));
    }

    #[test]
    fn a_fence_outlasts_its_content() {
        assert_eq!(fence("plain"), "```");
        assert_eq!(fence("x ```` y"), "`````");
    }
}
