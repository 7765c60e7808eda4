//! The identifiers in prose.

/// Words that pass for code in a sentence, and name nothing of the project's.
const KEYWORDS: [&str; 12] =
    ["self", "this", "cls", "None", "True", "False", "true", "false", "null", "nil", "if", "return"];
const FILE_ENDINGS: [&str; 16] =
    ["py", "js", "ts", "tsx", "jsx", "go", "rs", "java", "c", "h", "cpp", "md", "json", "toml", "txt", "html"];

pub struct Word<'a> {
    pub text: &'a str,
    /// `Class` in `Class.method` or `Class::method`.
    pub qualifier: Option<&'a str>,
    /// Its shape or its setting shows that it is no ordinary word.
    pub is_code: bool,
}

fn is_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_part(c)).filter(|word| !word.is_empty())
}

/// Has an underscore, or a capital inside it.
pub fn is_code_shaped(word: &str) -> bool {
    word.contains('_') || (word.contains(char::is_lowercase) && word.chars().skip(1).any(char::is_uppercase))
}

/// The words of a text, less numbers and the names of files.
pub fn words(text: &str) -> Vec<Word<'_>> {
    let mut found = Vec::new();
    let (mut rest, mut last, mut in_code) = (text, None, false);
    while let Some(start) = rest.find(is_part) {
        let (gap, tail) = rest.split_at(start);
        let (word, after) = tail.split_at(tail.find(|c| !is_part(c)).unwrap_or(tail.len()));
        in_code ^= gap.matches('`').count() % 2 == 1;
        let qualifier = last.filter(|_| matches!(gap, "." | "::" | "#" | "->"));
        if qualifier.is_some() && FILE_ENDINGS.contains(&word) && !after.starts_with('(') {
            found.pop();
        } else if !word.starts_with(char::is_numeric) && !after.starts_with('/') {
            let leads =
                after.strip_prefix('.').or(after.strip_prefix("::")).is_some_and(|next| next.starts_with(is_part));
            let is_marked = (after.starts_with('(') && !after.starts_with("(s)"))
                || ((leads || qualifier.is_some()) && word.len() > 1);
            // In `git clone`, the second word is an argument.
            let is_quoted = in_code && gap != " ";
            found.push(Word { text: word, qualifier, is_code: is_quoted || is_marked || is_code_shaped(word) });
        }
        (rest, last) = (after, Some(word));
    }
    found
}

/// The identifiers that a claim mentions, as bare names to look definitions up by.
pub fn names_in(quote: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for word in words(quote) {
        if word.is_code && !KEYWORDS.contains(&word.text) && !names.contains(&word.text) {
            names.push(word.text);
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::names_in;

    #[test]
    fn only_code_like_words_are_names() {
        let quote = "The `verify` step in app/auth.py calls check_token, e.g. via Gate.open or parse(), never `None`.";
        assert_eq!(names_in(quote), ["verify", "check_token", "Gate", "open", "parse"]);
    }
}
