//! A kept copy of some test cases: where it is laid, and whether a live file still holds all of it.

mod imports;
mod lexer;
mod modules;
mod normal;
mod statements;
#[cfg(test)]
mod tests;
mod units;

use bstr::ByteSlice;

use self::lexer::Language;
pub use self::modules::{is_module, laid};
pub use self::statements::{Statement, statements};
use crate::RepoPath;

/// Whether all that was carved stands unchanged in `live`, layout and import paths aside.
///
/// `moved` holds the old and new names of moved modules. `live` may have any other units, in any order.
pub fn stands_in(path: &RepoPath, kept: &[u8], live: &[u8], moved: &[String]) -> bool {
    let Some(language) = Language::of(path) else {
        let (kept, live) = (imports::other_lines(kept), imports::other_lines(live));
        return !kept.is_empty() && kept == live;
    };
    let read = |source| Some(imports::set_aside(language, normal::tokens(language, source)?, moved));
    read(kept).zip(read(live)).is_some_and(|(kept, live)| units::all_stand(language, &kept, &live))
}

/// The tokens of some code, free of layout, comments and quote style.
pub fn shape(path: &RepoPath, code: &[u8]) -> String {
    let tokens = Language::of(path).and_then(|language| normal::tokens(language, code));
    let words = tokens.unwrap_or_else(|| code.fields_with(char::is_whitespace).map(<[u8]>::to_vec).collect());
    let text = words.join(&b' ');
    String::from_utf8(text).unwrap_or_else(|error| error.as_bytes().escape_ascii().to_string())
}
