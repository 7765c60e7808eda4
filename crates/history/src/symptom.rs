//! Reads a failure for what it shows: that something got through, or only that the code is broken.

use tg_guard::name_words;

use crate::as_written::title;

/// What code raises that was put together wrongly.
const SLIPS: &[&str] = &["TypeError", "KeyError", "IndexError", "AttributeError", "NoMethodError"];
/// How compiled code crashes for the same reason. These may stand anywhere in a failure.
const CRASHES: &[&str] =
    &["nil pointer dereference", "out of range [", "NullPointerException", "IndexOutOfBounds", "on a `None` value"];
/// Inputs that are hostile wherever they stand.
pub const PAYLOADS: &[&str] =
    &["../", "..\\", "<script", "javascript:", "__proto__", "\\r\\n", "\\x00", "\\0", "%2e", "%0", "169.254.", "' or "];

// The signs below are in lower case, and are looked for in the first lines of a failure.
const FIRST_LINES: usize = 4;
/// The case met a refusal where it expected none.
const EXTRA_REFUSAL: &[&str] = &[
    "unexpected error",
    "unwanted exception",
    "expected no error",
    "to not throw",
    "not to throw",
    "unwrap()` on an `err`",
    "\"ok\", got 4",
];
/// It expected one refusal, and met another.
const OTHER_REFUSAL: &[&str] = &[
    "pattern did not match",
    "\" does not match \"",
    "' !~ ",
    "to throw error including",
    "to throw error matching",
    "' was thrown",
    "comparison {",
];
/// An error with one of these in its name is a runner's verdict, or shows that the input got as far as a file or a host.
const NO_REFUSAL: &[&str] = &[
    "address",
    "connect",
    "directory",
    "exist",
    "expect",
    "fail",
    "fetch",
    "gaierror",
    "ioe",
    "mock",
    "notfound",
    "oserror",
    "permission",
    "socket",
    "timeout",
    "urlerror",
];
/// It expected a refusal and met none, or found what must not be there.
const LET_THROUGH: &[&str] = &[
    "did not raise",
    "not raised",
    "nothing was raised",
    "did not throw",
    "nothing was thrown",
    "to throw",
    "should throw",
    "is thrown",
    "missing expected",
    "did not get expected",
    "instead of rejected",
    "to be rejected",
    "did not panic",
    "expected error",
    "expected an error",
    "error is expected",
    "unwrap_err()",
    "is_err()",
    "unexpectedly found",
    "' not in ",
    "not to contain",
    "not to include",
    "to not include",
];
/// It ran out of stack or memory, or went beyond its own.
const EXHAUSTION: &[&str] =
    &["recursionerror", "maximum call stack", "stack overflow", "memoryerror", "segfault", "addresssanitizer"];
/// The statuses with which a server turns a request away.
const REFUSING: [&str; 5] = ["400", "401", "403", "413", "429"];
/// Those with which it fails to answer one, and those with which it serves it.
const FAILING: [&str; 2] = ["404", "500"];
const SERVING: [&str; 3] = ["200", "201", "204"];
/// A case that has a word with one of these beginnings may expect a refusal by a name, and not by its number.
const STATUS_NAMES: &str = "bad block deni deny failure forbid found internal large many refus reject unauth";
/// The words of a title that say that a case is about what must not happen.
const DENIALS: &[&str] = &["bad", "cannot", "dont", "dos", "never", "no", "not", "only", "proto", "too", "without"];
/// So do the words that start with one of these.
const DEFENCES: &str = "attack block bypass csrf deni deny disallow error escap evil exceed expir exploit fail forbid \
    hostile ignor illegal inject insecure invalid leak limit malform malicious overflow pollut prevent protect prototyp \
    rais redos refus reject requir restrict safe saniti secur smuggl spoof strip tamper throw travers unauth unsafe \
    untrusted wrong xss";
/// One of these says so of each case in a file, a class or a group.
const GROUPS: &[&str] = &["cve", "ghsa", "security", "vulnerabilities"];

/// How plainly a failure shows the flaw. The plainest comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clarity {
    /// A refusal is missing, or a hostile value comes out.
    #[default]
    Plain,
    /// A value is not the expected one, which may be for something else that the fix did.
    OtherValue,
    /// The code has met an error, as it also does when it is only broken.
    Error,
}

/// The detail of one failure.
#[derive(Clone, Copy)]
pub struct Failure<'a>(pub &'a str);

impl<'a> Failure<'a> {
    pub fn said(self) -> &'a str {
        self.0.lines().next().unwrap_or_default()
    }

    /// The own name of the error, unless it is a failed assertion.
    pub fn error(self) -> Option<&'a str> {
        self.said().split(':').next()?.rsplit('.').next().filter(|name| !name.contains("Assert"))
    }

    /// How it shows that the code was put together wrongly, if it does.
    pub fn slip(self) -> Option<&'static str> {
        SLIPS.iter().find(|it| self.said().starts_with(**it)).copied().or_else(|| self.crash())
    }

    pub fn crash(self) -> Option<&'static str> {
        CRASHES.iter().find(|it| self.0.contains(**it)).copied()
    }

    fn start(self) -> String {
        let message = self.0.lines().take_while(|line| !line.trim_start().starts_with("at "));
        message.take(FIRST_LINES).collect::<Vec<_>>().join(" ").to_lowercase()
    }

    fn says(self, signs: &[&str]) -> bool {
        let start = self.start();
        signs.iter().any(|sign| start.contains(sign))
    }

    fn names_a_status(self, codes: &[&str]) -> bool {
        name_words(&self.start()).iter().any(|word| codes.contains(&word.as_str()))
    }

    fn names_a_breach(self) -> bool {
        [LET_THROUGH, EXHAUSTION, PAYLOADS].iter().any(|signs| self.says(signs))
    }

    pub fn is_an_extra_refusal(self) -> bool {
        self.says(EXTRA_REFUSAL) && !self.says(&["<nil>"])
    }

    /// Whether a request was not served that the case with this `source` expects to be. Runners put the two statuses in
    /// either order, but only the expected one is written in the case.
    pub fn was_not_served(self, source: &str) -> bool {
        let [said, written] = [&self.start(), source].map(name_words);
        let is_written = |code: &str| written.iter().any(|it| it == code);
        let is_said = |code: &&str| said.iter().any(|it| it == code);
        let expects_service = SERVING.into_iter().filter(is_said).any(is_written)
            || (is_said(&"200") && written.windows(2).any(|it| it == ["status", "ok"]));
        let may_name_another = STATUS_NAMES.split(' ').any(|name| written.iter().any(|it| it.starts_with(name)));
        expects_service
            && !may_name_another
            && REFUSING.into_iter().chain(FAILING).filter(is_said).any(|code| !is_written(code))
    }

    pub fn clarity(self) -> Clarity {
        if self.names_a_breach() || (self.names_a_status(&SERVING) && self.names_a_status(&REFUSING)) {
            Clarity::Plain
        } else if self.was_raised() || self.slip().is_some() || self.names_a_status(&["500"]) {
            Clarity::Error
        } else {
            Clarity::OtherValue
        }
    }

    /// What follows the name of the error.
    pub fn message(self) -> &'a str {
        self.said().split_once(": ").map_or("", |(_, message)| message)
    }

    pub fn took_too_long(self) -> bool {
        self.says(&["timeout", "timed out"])
    }

    /// Whether a named error has ended the case, and not an assertion.
    fn was_raised(self) -> bool {
        let class = self.said().split(": ").next().unwrap_or_default();
        let is_a_name = class.chars().all(|it| it.is_alphanumeric() || "._".contains(it));
        let is_own = |name: &str| {
            name.starts_with(char::is_uppercase)
                && (class.contains('.') || ["Error", "Exception"].iter().any(|end| name.ends_with(end) && name != *end))
        };
        is_a_name && self.error().is_some_and(is_own) && !NO_REFUSAL.iter().any(|it| class.to_lowercase().contains(it))
    }

    /// Whether the input was refused all the same: in other words, or with another error than the one that the case
    /// expects. An error that nobody meant to raise is no refusal. Nor is one where the case expects a value: an
    /// injection often ends in the error of a database or a shell.
    pub fn is_a_refusal(self, expects_an_error: bool) -> bool {
        // Node words it so for any text that does not match a pattern.
        let is_an_error = self.start().split_once("input did not match").is_some_and(|it| it.1.contains("error: "));
        (is_an_error || self.says(OTHER_REFUSAL) || (expects_an_error && self.was_raised()))
            && !self.says(EXHAUSTION)
            && !SLIPS.iter().any(|it| self.0.contains(it))
    }

    /// Whether the case with this reported name has seen something get through. Many failures only compare two values,
    /// and then the case's title has to say that it is about a defence.
    pub fn shows_a_flaw(self, name: &str) -> bool {
        let is_a_defence =
            |word: &String| DENIALS.contains(&word.as_str()) || DEFENCES.split(' ').any(|it| word.starts_with(it));
        self.names_a_breach()
            || self.names_a_status(&REFUSING)
            || name_words(name).iter().any(|word| GROUPS.contains(&word.as_str()))
            // A group is often named after the function under test, which may well be a defence.
            || name_words(title(name).rsplit(" > ").next().unwrap_or_default()).iter().any(is_a_defence)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_source_of_a_case_tells_which_status_it_expected() {
        for (detail, source, expected) in [
            ("AssertionError: 500 != 204", "assertEqual(a, 204); assertEqual(b, 403)", true),
            ("AssertionError: assert '200 OK' == '400 BAD REQUEST'", "assert '200 OK' == status", true),
            ("AssertionError: assert '200 OK' == '400 BAD REQUEST'", "assert status == '400 BAD REQUEST'", false),
            ("a_test.go:7: want 200, got 403", "if code != http.StatusOK {}", true),
            ("a_test.go:7: want 403, got 200", "w.WriteHeader(200); if code != http.StatusForbidden {}", false),
            ("AssertionError: 200 != 403", "assert.ok(check(a, expected))", false),
            ("assert 200 == 403", "assert get(a) == 200; assert get(b) == DENIED", false),
            ("AssertionError: 500 != 400", "assertEqual(a, 200); assertEqual(b, 400)", false),
        ] {
            assert_eq!(Failure(detail).was_not_served(source), expected, "{detail}: {source}");
        }
    }

    #[test]
    fn a_missing_refusal_is_plainer_than_another_value_and_that_than_an_error() {
        for (detail, expected) in [
            ("Failed: DID NOT RAISE ValueError", Clarity::Plain),
            ("AssertionError: assert 200 == 403", Clarity::Plain),
            ("AssertionError: assert '<script>' == '&lt;script&gt;'", Clarity::Plain),
            ("AssertionError: assert 2 == 0", Clarity::OtherValue),
            ("AssertionError: assert 500 == 403", Clarity::Error),
            ("sqlite3.OperationalError: no such table: None", Clarity::Error),
        ] {
            assert_eq!(Failure(detail).clarity(), expected, "{detail}");
        }
        assert!([Clarity::Plain, Clarity::OtherValue, Clarity::Error].is_sorted());
    }

    #[test]
    fn a_failure_shows_a_flaw_by_its_words_or_by_its_case() {
        for (name, detail, expected) in [
            ("t::test_a", "Failed: DID NOT RAISE ValueError", true),
            ("t::test_a", "AssertionError: Expected values to be equal:\n\n200 !== 403", true),
            ("t::test_a", "AssertionError: '<a href=\"JavaScript:x\">' == '<a>'", true),
            ("t::TestRejectsLongNames", "got true, want false", true),
            ("links::does not follow a link", "AssertionError: 1 == 2", true),
            ("test_security::test_a", "AssertionError: 1 != 0", true),
            ("test_errors::test_unquote", "AssertionError: 'b=' != 'b=\"'", false),
            ("t::test_valid_request", "parser.InvalidRequestLine: Invalid request line", false),
            (
                "t::rejects a forged file",
                "AssertionError: The input did not match the regular expression /a/. Input:\n\n'Error: b'",
                false,
            ),
            ("t::a", "AssertionError: The input did not match the regular expression /a/. Input:\n\n'<script>'", true),
            ("t::test_inject", "http.client.ResponseNotReady: Request-started", false),
            ("t::test_rejects_a_path", "NotImplementedError", false),
            ("t::test_rejects_a_path", "FileNotFoundError: No such file", true),
            ("t::test_rejects_a_host", "requests.exceptions.ConnectionError: refused", true),
            ("t::test_rejects_nesting", "RecursionError: maximum recursion depth exceeded", true),
            ("t::TestRejectsAHost", "host_test.go:12: got nil", true),
            ("t::rejectsAHost", "HostTest::rejectsAHost", true),
            ("t::isSameProtocol", "AssertionError: expected false to be true", false),
            ("t::sanitize > decodes entities", "AssertionError: expected '' to be 'a'", false),
            ("t::links > strips a scheme", "AssertionError: expected 'a:b' to be 'b'", true),
            ("t::test_notes", "AssertionError: 14003 != 2", false),
        ] {
            assert_eq!(
                Failure(detail).shows_a_flaw(name) && !Failure(detail).is_a_refusal(true),
                expected,
                "{name}: {detail}"
            );
        }
    }
}
