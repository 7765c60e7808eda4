//! Names the kind of flaw that a fix closed.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

const TABLE: &str = include_str!("flaws.txt");

/// One line of the table.
struct Row {
    cwe: &'static str,
    name: &'static str,
    words: Regex,
    signs: Option<Regex>,
}

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let pattern = |text: &str| RegexBuilder::new(text).case_insensitive(true).unicode(false).build().ok();
    let row = |line: &'static str| {
        let mut fields = line.split("  ");
        let (cwe, name) = (fields.next()?, fields.next()?);
        Some(Row { cwe, name, words: pattern(fields.next()?)?, signs: fields.next().and_then(pattern) })
    };
    TABLE.lines().filter(|line| !line.starts_with('#')).filter_map(row).collect()
});

#[derive(Debug)]
pub struct Kind {
    pub name: &'static str,
    /// Only where people's words name the kind. An input or a call is too weak a sign for an id.
    pub cwe: Option<String>,
    signs: Option<&'static Regex>,
}

impl Kind {
    /// Whether an input or a piece of code has to do with this kind.
    pub fn is_shown_by(&self, text: &str) -> bool {
        self.signs.is_some_and(|it| it.is_match(text.as_bytes()))
    }
}

/// By the first of the `said` texts that names one; or else by the `shown` inputs and code.
pub fn kind_of(said: &[&str], shown: &str) -> Option<Kind> {
    let kind = |row: &'static Row, cwe| Kind { name: row.name, cwe, signs: row.signs.as_ref() };
    let named = said.iter().find_map(|text| {
        let text = text.replace("__proto__", "prototype pollution").replace('_', " ");
        ROWS.iter().find(|row| row.words.is_match(text.as_bytes()))
    });
    named
        .map(|row| kind(row, Some(format!("CWE-{}", row.cwe))))
        .or_else(|| ROWS.iter().map(|row| kind(row, None)).find(|kind| kind.is_shown_by(shown)))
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
