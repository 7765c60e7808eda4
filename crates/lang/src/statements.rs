//! Splits any text file into statements that layout and comments do not change.

use bstr::ByteSlice;

use crate::file::SourceFile;
use crate::tokens::{Spelling, is_among, is_word};

/// In a language that is not parsed, a line that starts with one of these is a comment.
const COMMENT_SIGNS: &[&str] = &["#", "//", "/*", "* ", "*/", "<!--", "{#"];

/// Its tokens, of which there is at least one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Statement(pub Vec<Spelling>);

impl SourceFile {
    /// A `{` ends a statement, and a `}` is one. In a file that is not parsed, each line is one.
    pub fn statements(&self) -> Vec<Statement> {
        let Some(parsed) = self.parsed() else { return self.bytes.lines().filter_map(line).collect() };
        let tokens = parsed.language.tokens(parsed.tree.root_node(), &self.bytes, |_| None);
        let pieces =
            tokens.chunk_by(|one, next| !matches!(&one[..], b"{" | b"}" | b";") && !matches!(&next[..], b"}" | b";"));
        pieces.filter(|piece| *piece != [b";"]).map(|piece| Statement(piece.to_vec())).collect()
    }
}

fn line(line: &[u8]) -> Option<Statement> {
    let end = [" # ", " // "].iter().filter_map(|sign| line.find(sign)).min();
    let code = line[..end.unwrap_or(line.len())].trim();
    let is_comment = code.is_empty() || code == b"*" || COMMENT_SIGNS.iter().any(|sign| code.starts_with_str(sign));
    let parts = code.chunk_by(|one, other| is_word(&[*one]) && is_word(&[*other]));
    (!is_comment).then(|| Statement(parts.filter(|part| !part.trim().is_empty()).map(<[u8]>::to_vec).collect()))
}

impl Statement {
    /// Its names, numbers and strings.
    pub fn words(&self) -> impl Iterator<Item = &Spelling> {
        self.0.iter().filter(|token| is_word(token) || token.len() > 3)
    }

    /// How it changes the depth of blocks.
    pub fn nesting(&self) -> isize {
        isize::from(self.0.last().is_some_and(|last| last == b"{")) - isize::from(self.starts_with("}"))
    }

    /// Whether its first token is one of these words, which have spaces between them.
    pub fn starts_with(&self, words: &str) -> bool {
        self.0.first().is_some_and(|first| is_among(first, words))
    }
}
