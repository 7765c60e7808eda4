//! The names by which guards are known. They are data, in `rules/guards/`.

use std::collections::HashSet;
use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tg_lang::{Row, TokenList};

/// The CWE of a finding whose purpose cannot be told: improper input validation.
pub const VAGUE: u32 = 20;

pub static WORDS: LazyLock<Words> = LazyLock::new(|| load(include_str!("../../rules/guards/words.toml")));
pub static CHECKS: LazyLock<Rules<Check>> = LazyLock::new(|| load(include_str!("../../rules/guards/checks.toml")));
pub static SANITISERS: LazyLock<Rules<Sanitiser>> =
    LazyLock::new(|| load(include_str!("../../rules/guards/sanitisers.toml")));
pub static OPTIONS: LazyLock<Rules<Setting>> = LazyLock::new(|| load(include_str!("../../rules/guards/options.toml")));
pub static SAFE_CALLS: LazyLock<Rules<SafeCall>> =
    LazyLock::new(|| load(include_str!("../../rules/guards/variants.toml")));

#[expect(clippy::expect_used, reason = "the files are compiled in, and a test runs their examples")]
fn load<T: DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("a built-in vocabulary is valid")
}

/// Patterns for names, whatever their letter case: `is_admin` is also `isAdmin`, and `*` at either end stands for any text.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
pub struct Names {
    whole: HashSet<String>,
    parts: Vec<String>,
}

/// `hasCSRFToken2` as `^_has_csrf_token_2_$`.
fn normalised(name: &str) -> String {
    let (mut words, bytes) = (String::from("^_"), name.trim_matches('_').as_bytes());
    for (at, byte) in bytes.iter().enumerate() {
        let before = at.checked_sub(1).map_or(b'_', |before| bytes[before]);
        let starts_word = (byte.is_ascii_digit() && before.is_ascii_alphabetic())
            || (byte.is_ascii_uppercase()
                && before != b'_'
                && (!before.is_ascii_uppercase() || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase)));
        if starts_word {
            words.push('_');
        }
        words.push(char::from(byte.to_ascii_lowercase()));
    }
    words + "_$"
}

impl From<String> for Names {
    fn from(list: String) -> Self {
        let (parts, whole): (Vec<&str>, Vec<&str>) = list.split_whitespace().partition(|name| name.contains('*'));
        let part = |name: &str| normalised(name).replace("^_*", "").replace("*_$", "");
        Self { whole: whole.into_iter().map(normalised).collect(), parts: parts.into_iter().map(part).collect() }
    }
}

impl Names {
    /// By its name alone, or with its owner: `filepath_base` is `filepath.Base`.
    pub fn has_at(&self, tokens: &TokenList<'_>, at: usize) -> bool {
        let name = tokens[at].text;
        self.has(name)
            || tokens.owner(at).is_some_and(|owner| self.whole.contains(&normalised(&format!("{owner}_{name}"))))
    }

    pub fn has(&self, name: &str) -> bool {
        name.len() < 200 && name.starts_with(|c: char| c.is_alphanumeric() || c == '_') && {
            let name = normalised(name);
            // `unescape` is no kind of `escape`.
            let is_in =
                |part: &String| name.split_once(part.as_str()).is_some_and(|(before, _)| !before.ends_with("_un"));
            self.whole.contains(&name) || self.parts.iter().any(is_in)
        }
    }
}

#[derive(Deserialize)]
pub struct Words {
    pub assertions: Names,
    pub debugging: Names,
    pub accessors: Names,
    pub failures: Names,
    pub stops: Names,
    pub sizes: Names,
    pub prefix_tests: Names,
    pub logs: Names,
    pub statuses: Names,
    pub limits: Names,
    pub writes: Names,
    pub reads: Names,
    pub allocations: Names,
    pub releases: Names,
    pub formats: Names,
    pub lenient: Names,
    pub cleaners: Names,
    pub deletions: Names,
    pub secrets: Names,
    pub wide_types: Names,
    pub unsigned_types: Names,
    pub narrow_types: Names,
}

#[derive(Deserialize)]
pub struct Rules<T> {
    pub rule: Vec<T>,
}

/// What a finding says.
#[derive(Deserialize)]
pub struct RuleInfo {
    pub id: String,
    pub cwe: u32,
    /// Completes "`x` …".
    pub what: String,
    /// Only for languages whose code manages its own memory.
    #[serde(default)]
    pub manual_memory: bool,
}

impl RuleInfo {
    pub fn applies_to(&self, language: &Row) -> bool {
        !self.manual_memory || language.manages_memory
    }

    /// Whether its names are common in code that guards nothing, so that a finding needs more evidence.
    pub fn is_general(&self) -> bool {
        self.cwe == VAGUE || self.manual_memory
    }
}

#[derive(Deserialize)]
pub struct Check {
    #[serde(flatten)]
    pub info: RuleInfo,
    /// Names that are a guard wherever they stand: as a call, a decorator or middleware.
    pub names: Names,
    /// Names that are a guard only in a condition.
    #[serde(default)]
    pub tested: Names,
    /// A condition is a guard if a string in it holds one of these.
    #[serde(default)]
    pub strings: Vec<String>,
    /// A condition is a guard if it requires one of these to have a prefix.
    #[serde(default)]
    pub prefixed: Names,
    /// A condition is a guard if its branch refuses with one of these.
    #[serde(default)]
    pub refusals: Names,
    /// Names that switch the check off.
    #[serde(default)]
    pub exemptions: Names,
}

#[derive(Deserialize)]
pub struct Sanitiser {
    #[serde(flatten)]
    pub info: RuleInfo,
    pub names: Names,
    /// Full names, with Python's imports resolved. These count before any rule's `names`.
    #[serde(default)]
    pub imported: Names,
    /// Whether the sanitiser is needed only as long as the value is pasted into text.
    #[serde(default)]
    pub for_text: bool,
    /// A name that one of these owns is something else, as `re.escape` is.
    #[serde(default)]
    pub not_of: Names,
    /// Strings that a hand-written sanitiser holds.
    #[serde(default)]
    pub strings: Vec<String>,
    /// If set, those strings count only as an argument of one of these.
    #[serde(default)]
    pub given_to: Option<Names>,
    /// When one of these arrives, the value needs no sanitiser.
    #[serde(default)]
    pub replaced_by: Names,
    /// Whether the value needs no sanitiser once it is an argument of its own, outside any text.
    #[serde(default)]
    pub safe_as_argument: bool,
}

#[derive(Deserialize)]
pub struct Setting {
    #[serde(flatten)]
    pub info: RuleInfo,
    pub names: Names,
    /// Without these, any value is safe.
    #[serde(default)]
    pub values: Option<Names>,
}

#[derive(Deserialize)]
pub struct SafeCall {
    #[serde(flatten)]
    pub info: RuleInfo,
    pub names: Names,
    /// Exact names or operators.
    pub unsafe_variants: String,
    /// The variant is unsafe only if its arguments hold one of these operators.
    #[serde(default)]
    pub with: Vec<String>,
    /// The variant is safe if a null is assigned right after it.
    #[serde(default)]
    pub unless_cleared: bool,
}
