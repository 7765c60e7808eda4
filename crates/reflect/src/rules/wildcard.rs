//! The patterns that rules are written in. Nothing is compiled, so an unused rule costs nothing.

use serde::Deserialize;

/// `*` stands for any text, and letter case is ignored. A pattern that starts with `!` takes matches away.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Wildcards {
    wanted: Vec<String>,
    unwanted: Vec<String>,
}

impl From<Vec<String>> for Wildcards {
    fn from(patterns: Vec<String>) -> Self {
        let lower = patterns.iter().map(|pattern| pattern.to_ascii_lowercase());
        let (unwanted, wanted): (Vec<_>, _) = lower.partition(|pattern| pattern.starts_with('!'));
        Self { wanted, unwanted: unwanted.iter().map(|pattern| pattern[1..].to_owned()).collect() }
    }
}

impl Wildcards {
    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty()
    }

    fn find(&self, test: impl Fn(&str) -> bool) -> Option<&str> {
        let found = self.wanted.iter().find(|pattern| test(pattern))?;
        (!self.unwanted.iter().any(|pattern| test(pattern))).then_some(found)
    }

    pub fn matches(&self, text: &str) -> bool {
        let text = text.to_ascii_lowercase();
        self.find(|pattern| fits(pattern, &text)).is_some()
    }

    /// A pattern without a dot is for the last part of the name. `name(text)` also asks for a constant argument.
    pub fn matches_call(&self, name: &str, constants: &str) -> bool {
        let name = name.to_ascii_lowercase();
        let last = name.rsplit('.').next().unwrap_or_default();
        let test = |pattern: &str| {
            let split = pattern.strip_suffix(')').and_then(|pattern| pattern.split_once('('));
            let (callee, arguments) = split.unwrap_or((pattern, "*"));
            fits(callee, if callee.contains('.') { &name } else { last }) && fits(arguments, constants)
        };
        self.find(test).is_some()
    }

    pub fn matches_name(&self, name: &str) -> bool {
        self.matches_call(name, "")
    }

    /// For matching [`squash`]ed code: only the patterns whose words are all in the lower-case `source`.
    pub fn for_code_in(&self, source: &str) -> Self {
        let is_possible =
            |pattern: &&String| pattern.split(|c: char| !c.is_alphanumeric()).all(|word| source.contains(word));
        let narrow = |patterns: &[String]| patterns.iter().filter(is_possible).map(|text| squash(text)).collect();
        Self { wanted: narrow(&self.wanted), unwanted: narrow(&self.unwanted) }
    }

    pub fn matches_code(&self, squashed: &str) -> bool {
        let text = squashed.to_ascii_lowercase();
        self.find(|pattern| fits(&squash(pattern), &text)).is_some()
    }
}

/// Code without its layout, and with one kind of quote.
pub fn squash(code: &str) -> String {
    code.chars().filter(|c| !c.is_whitespace()).map(|c| if matches!(c, '"' | '`') { '\'' } else { c }).collect()
}

fn fits(pattern: &str, text: &str) -> bool {
    let Some(star) = pattern.bytes().position(|byte| byte == b'*') else { return pattern == text };
    let Some(rest) = text.strip_prefix(&pattern[..star]) else { return false };
    let (middle, end) = pattern[star + 1..].rsplit_once('*').unwrap_or(("", &pattern[star + 1..]));
    let Some(rest) = rest.strip_suffix(end) else { return false };
    middle.split('*').try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_is_any_text_and_the_ends_do_not_overlap() {
        assert!(fits("a*b*c", "abc") && fits("*", "") && fits("a*", "aé") && fits("*b*", "abc"));
        assert!(!fits("ab*bc", "abc") && !fits("a*b*c", "acb") && !fits("a", "ab"));
    }
}
