//! Patterns for wording, which ignore letter case.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

pub struct Cue(pub LazyLock<Option<Regex>>);

impl Cue {
    pub fn count(&self, text: &str, most: usize) -> i32 {
        self.0.iter().flat_map(|cue| cue.find_iter(text.as_bytes())).take(most).map(|_| 1).sum()
    }

    /// The text before the first match, the match, and the text after it.
    pub fn split<'t>(&self, text: &'t str) -> Option<[&'t str; 3]> {
        let found = self.0.as_ref()?.find(text.as_bytes())?;
        Some([text.get(..found.start())?, text.get(found.range())?, text.get(found.end()..)?])
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.0.as_ref().is_some_and(|cue| cue.is_match(text.as_bytes()))
    }
}

/// In a pattern, a space stands for any white space, and line breaks are only layout.
pub fn compiled(pattern: &str) -> Option<Regex> {
    let pattern = pattern.lines().map(str::trim).collect::<String>().replace(' ', r"\s+");
    RegexBuilder::new(&pattern.replace('\'', r"(?:'|\xE2\x80\x99)")).unicode(false).case_insensitive(true).build().ok()
}

macro_rules! cue {
    ($name:ident, $pattern:literal) => {
        static $name: super::cue::Cue = super::cue::Cue(std::sync::LazyLock::new(|| super::cue::compiled($pattern)));
    };
}
pub(super) use cue;
