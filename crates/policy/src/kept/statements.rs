//! Splits any text file into statements that layout and comments do not change.

use bstr::ByteSlice;

use super::lexer::{Language, is_word};
use super::normal::{self, Word};
use crate::RepoPath;

/// These have the comments, strings and braces of Java.
const LIKE_JAVA: &[&str] = &["c", "cc", "cpp", "cs", "cxx", "h", "hpp", "kt", "php", "scala", "swift"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Statement(pub Vec<Word>);

/// A `{` ends a statement, and a `}` is one. In a language that is not known, each line is one.
pub fn statements(path: &RepoPath, source: &[u8]) -> Vec<Statement> {
    let is_like_java = path.extension().is_some_and(|kind| LIKE_JAVA.contains(&kind));
    let language = Language::of(path).or(is_like_java.then_some(Language::Java));
    let Some(tokens) = language.and_then(|language| normal::tokens(language, source)) else {
        return source.trim_start_with(|c| c == '\u{feff}').lines().filter_map(line).collect();
    };
    let mut found = vec![Vec::new()];
    for token in tokens {
        match &token[..] {
            b";" => found.push(Vec::new()),
            b"}" => found.extend([vec![token], Vec::new()]),
            opens => {
                let is_last = opens == b"{";
                found.last_mut().into_iter().for_each(|last| last.push(token.clone()));
                found.extend(is_last.then(Vec::new));
            }
        }
    }
    found.into_iter().filter(|tokens| !tokens.is_empty()).map(Statement).collect()
}

fn line(line: &[u8]) -> Option<Statement> {
    let code = line.split_str(" # ").next().unwrap_or_default().trim();
    let is_comment = code.is_empty() || ["#", "//", "<!--", "{#"].iter().any(|sign| code.starts_with_str(sign));
    let parts = code.chunk_by(|one, other| is_word(&[*one]) && is_word(&[*other]));
    (!is_comment).then(|| Statement(parts.filter(|part| !part.trim().is_empty()).map(<[u8]>::to_vec).collect()))
}

impl Statement {
    /// Its names, numbers and strings.
    pub fn words(&self) -> impl Iterator<Item = &Word> {
        self.0.iter().filter(|token| is_word(token) || token.len() > 3)
    }

    /// How it changes the depth of blocks.
    pub fn nesting(&self) -> isize {
        isize::from(self.0.last().is_some_and(|last| last == b"{")) - isize::from(self.starts_with("}"))
    }

    pub fn starts_with(&self, words: &str) -> bool {
        self.0.first().is_some_and(|first| super::lexer::among(first, words))
    }
}
