//! Tells tests from the code that they test.

use tg_policy::{RepoPath, is_expected_output};

use crate::language::Language;

const FOLDERS: &[&str] = &[
    "test",
    "tests",
    "__tests__",
    "__fixtures__",
    "__mocks__",
    "spec",
    "e2e",
    "testdata",
    "testsuite",
    "unittest",
    "unittests",
    "androidtest",
    "integrationtest",
    "testfixtures",
];

/// Whether a file holds tests or what they expect, by its name and its folders.
pub fn is_test_file(path: &RepoPath) -> bool {
    let is_test_folder =
        |folder: &str| FOLDERS.contains(&folder) || ends(folder, &["_test", "_tests", "-test", "-tests"]);
    let name = String::from_utf8_lossy(path.name());
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    path.parent().lossy().to_lowercase().split('/').any(is_test_folder)
        || is_expected_output(path)
        || Language::of(path).map_or_else(|| usual(stem, extension), |it| (it.row().names_a_test)(stem, extension))
}

/// Whether tests may stand in this file among the code that they test.
pub fn may_hold_inline_tests(path: &RepoPath) -> bool {
    Language::of(path).is_some_and(|language| language.row().has_inline_tests)
}

fn ends(text: &str, ends: &[&str]) -> bool {
    ends.iter().any(|end| text.ends_with(end))
}

/// How most languages name a file of tests.
pub fn usual(stem: &str, _extension: &str) -> bool {
    let stem = stem.to_lowercase();
    matches!(stem.as_str(), "test" | "tests" | "conftest")
        || stem.starts_with("test_")
        || stem.starts_with("test-")
        || ends(&stem, &["_test", "_tests", "-test", "_unittest", ".test", ".spec", ".cy", ".e2e-spec"])
}

pub fn java(stem: &str, _extension: &str) -> bool {
    ends(stem, &["Test", "Tests", "TestCase"])
        || stem.strip_suffix("IT").is_some_and(|rest| rest.ends_with(char::is_lowercase))
        || stem.strip_prefix("Test").is_some_and(|rest| rest.starts_with(char::is_uppercase))
}

pub fn cpp(stem: &str, extension: &str) -> bool {
    usual(stem, extension) || (matches!(extension, "cc" | "cpp" | "cxx") && ends(stem, &["Test", "Tests"]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_known_by_convention_and_not_by_a_substring() {
        for path in
            ["tests/a.rs", "a/test_b.py", "conftest.py", "a_test.go", "a.spec.ts", "p/LoginIT.java", "a_unittest.cc"]
        {
            assert!(is_test_file(&path.into()), "{path}");
        }
        for path in ["latest.py", "attestation/a.go", "Contest.java", "Testimony.java", "AUDIT.java", "test_mode.go"] {
            assert!(!is_test_file(&path.into()), "{path}");
        }
    }
}
