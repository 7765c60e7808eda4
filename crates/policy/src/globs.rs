//! The glob lists of a note. `*` stays within one folder, and a folder's name takes in all below it.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{BadValue, RepoPath};

const WILDCARDS: &[char] = &['*', '?', '[', '{', '\\'];
/// Within these, every valid glob compiles.
const MAX_BYTES: usize = 4096;
const MAX_GROUPS: usize = 32;

/// Sorted and without repeats, so that reordering a list does not change its pin.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Globs(Vec<Pattern>);

#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    /// The leading folders that hold no wildcard. Every match lies under them.
    root: RepoPath,
    /// Compiled on first use: most commits come near none of the globs.
    matcher: OnceLock<GlobSet>,
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Pattern {}

fn parse(text: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(text).literal_separator(true).backslash_escape(true).build()
}

pub fn check_glob_size(glob: &str) -> Result<(), BadValue> {
    if glob.len() > MAX_BYTES || glob.matches('{').count() > MAX_GROUPS {
        return Err(BadValue::GlobTooLarge { bytes: MAX_BYTES, groups: MAX_GROUPS });
    }
    Ok(())
}

impl Pattern {
    fn new(typed: &str) -> Result<Self, BadValue> {
        check_glob_size(typed)?;
        let parts: Vec<&str> = typed.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if typed.starts_with('/') || parts.contains(&"..") {
            return Err(BadValue::GlobOutside(typed.to_owned()));
        }
        let text = if parts.is_empty() { "**".to_owned() } else { parts.join("/") };
        if typed.is_empty() || text.trim().is_empty() {
            return Err(BadValue::GlobEmpty);
        }
        parse(&text).map_err(|error| BadValue::GlobSyntax(typed.to_owned(), error.kind().clone()))?;
        let fixed: Vec<&str> = parts.into_iter().take_while(|part| !part.contains(WILDCARDS)).collect();
        Ok(Self { text, root: fixed.join("/").as_str().into(), matcher: OnceLock::new() })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn root(&self) -> &RepoPath {
        &self.root
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        if !path.is_under(self.root.as_bytes()) {
            return false;
        }
        // `app/[id]/route.ts` is a common file name as well as a glob.
        if path.is_under(self.text.as_bytes()) || self.root.is(self.text.trim_end_matches("/**")) {
            return true;
        }
        let compile = || parse(&self.text).and_then(|glob| GlobSet::new([glob])).unwrap_or_default();
        // To the library, a class such as `[!a]` also matches `/`.
        self.matcher.get_or_init(compile).is_match(path.to_path()) && self.reaches_into(&path.parent())
    }

    /// Whether a match can lie below `dir`, so that a walk must enter it.
    pub fn reaches_into(&self, dir: &RepoPath) -> bool {
        self.text.contains("**")
            || self.text.contains('{')
            || dir.is_under(self.text.as_bytes())
            || dir.components().count() < self.text.split('/').count()
    }
}

impl Globs {
    pub fn new<S: AsRef<str>>(typed: impl IntoIterator<Item = S>) -> Result<Self, BadValue> {
        let mut patterns = typed.into_iter().map(|glob| Pattern::new(glob.as_ref())).collect::<Result<Vec<_>, _>>()?;
        patterns.sort_by(|a, b| a.text.cmp(&b.text));
        patterns.dedup();
        Ok(Self(patterns))
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        self.0.iter().any(|pattern| pattern.matches(path))
    }

    pub fn patterns(&self) -> &[Pattern] {
        &self.0
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(Pattern::text)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Serialize for Globs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.texts())
    }
}

impl<'de> Deserialize<'de> for Globs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(Vec::<String>::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matching() {
        for (glob, path, expected) in [
            ("a/*.py", "a/x.py", true),
            ("a/*.py", "a/b/x.py", false),
            ("a/**", "a/b/x.py", true),
            ("a/**", "ab/x.py", false),
            ("./a/", "a/b/x.py", true),
            ("a/x.py", "a/x.pyc", false),
            ("**/x.py", "x.py", true),
            ("app/[id]/route.ts", "app/[id]/route.ts", true),
            ("{a,b/c}/x", "b/c/x", true),
            ("a[!x]b", "a/b", false),
            (".", "any/thing", true),
        ] {
            assert_eq!(Globs::new([glob]).unwrap().matches(&path.into()), expected, "{glob} on {path}");
        }
    }

    #[test]
    fn a_glob_at_the_limits_works_and_one_past_them_is_refused() {
        let nested = |depth| format!("{}b{}", "{a,".repeat(depth), "}".repeat(depth));
        let stars = format!("{}*b", "*{,}".repeat(32) + &"*a".repeat(1983));
        assert!(Globs::new([nested(32)]).unwrap().matches(&"b".into()));
        assert!(Globs::new([&stars]).unwrap().matches(&format!("{}b", "a".repeat(1983)).as_str().into()));
        assert!(Globs::new([nested(33)]).is_err() && Globs::new([stars + "b"]).is_err());
    }

    #[test]
    fn a_walk_goes_only_where_a_match_can_be() {
        let globs = Globs::new(["a/b/*/*.py"]).unwrap();
        let pattern = &globs.patterns()[0];
        assert!(pattern.root().is("a/b"));
        assert!(pattern.reaches_into(&"a/b/c".into()) && !pattern.reaches_into(&"a/b/c/d".into()));
    }

    #[test]
    fn a_glob_stays_inside_the_repository() {
        for glob in ["../x", "/x", "a/../../x", "", " /", "a[", "a{b"] {
            assert!(Globs::new([glob]).is_err(), "{glob}");
        }
    }
}
