//! Tells tests from the code that they test.

use tg_policy::{RepoPath, is_expected_output};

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
    let folders = path.parent().lossy().to_lowercase();
    let name = String::from_utf8_lossy(path.name());
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let lower = stem.to_lowercase();
    let ends = |text: &str, ends: &[&str]| ends.iter().any(|end| text.ends_with(end));
    let is_test_folder =
        |folder: &str| FOLDERS.contains(&folder) || ends(folder, &["_test", "_tests", "-test", "-tests"]);
    folders.split('/').any(is_test_folder)
        || is_expected_output(path)
        || match extension.to_lowercase().as_str() {
            "go" => lower.ends_with("_test"),
            "java" => {
                ends(stem, &["Test", "Tests", "TestCase"])
                    || stem.strip_suffix("IT").is_some_and(|rest| rest.ends_with(char::is_lowercase))
                    || stem.strip_prefix("Test").is_some_and(|rest| rest.starts_with(char::is_uppercase))
            }
            _ => {
                matches!(lower.as_str(), "test" | "tests" | "conftest")
                    || lower.starts_with("test_")
                    || lower.starts_with("test-")
                    || ends(&lower, &["_test", "_tests", "-test", "_unittest", ".test", ".spec", ".cy", ".e2e-spec"])
                    || (matches!(extension, "cc" | "cpp" | "cxx") && ends(stem, &["Test", "Tests"]))
            }
        }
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
