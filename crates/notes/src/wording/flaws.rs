//! Names the kind of flaw that a fix closed.

use regex::bytes::{Regex, RegexBuilder};

const TABLE: &str = include_str!("flaws.txt");

#[derive(Debug)]
pub struct Kind {
    pub name: &'static str,
    /// Only where people's words name the kind. An input or a call is too weak a sign for an id.
    pub cwe: Option<String>,
    signs: Option<Regex>,
}

impl Kind {
    /// Whether an input or a piece of code has to do with this kind.
    pub fn is_shown_by(&self, text: &str) -> bool {
        self.signs.as_ref().is_some_and(|it| it.is_match(text.as_bytes()))
    }
}

/// By the first of the `said` texts that names one; or else by the `shown` inputs and code.
pub fn kind_of(said: &[&str], shown: &str) -> Option<Kind> {
    let rows = TABLE.lines().filter(|line| !line.starts_with('#')).map(|line| line.split("  ").collect::<Vec<_>>());
    let pattern = |text: &&str| RegexBuilder::new(text).case_insensitive(true).unicode(false).build().ok();
    let rows: Vec<_> = rows
        .filter_map(|row| Some((*row.first()?, *row.get(1)?, pattern(row.get(2)?)?, row.get(3).and_then(pattern))))
        .collect();
    let named = said.iter().find_map(|text| {
        let text = text.replace("__proto__", "prototype pollution").replace('_', " ");
        rows.iter().find(|row| row.2.is_match(text.as_bytes()))
    });
    let by_input = || rows.iter().find(|row| row.3.as_ref().is_some_and(|it| it.is_match(shown.as_bytes())));
    named
        .map(|row| Kind { name: row.1, cwe: Some(format!("CWE-{}", row.0)), signs: row.3.clone() })
        .or_else(|| by_input().map(|row| Kind { name: row.1, cwe: None, signs: row.3.clone() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn peoples_words_count_before_an_input() {
        let name = |said: &[&str], shown| kind_of(said, shown).map(|it| (it.name, it.cwe.is_some()));
        assert_eq!(name(&["Tidy up", "test_no_open_redirect"], "../a"), Some(("an open redirect", true)));
        assert_eq!(name(&["Tidy up"], "../a"), Some(("path traversal", false)));
        assert_eq!(name(&["Tidy up"], "a"), None);
    }

    #[test]
    fn each_pattern_of_the_table_can_be_read() {
        for pattern in TABLE.lines().filter(|line| !line.starts_with('#')).flat_map(|line| line.split("  ").skip(2)) {
            assert!(RegexBuilder::new(pattern).unicode(false).build().is_ok(), "{pattern}");
        }
    }
}
