//! Expected outputs: the snapshot files and golden files that a case compares its result with.
//!
//! They are part of the test. A runner rewrites them on request, so the live ones say nothing about a pinned case.

use bstr::ByteSlice;
use tg_base::text::has_word;

use crate::RepoPath;
use crate::harness::{is_code, is_test_folder};

/// Runners make these folders.
const FOLDERS: &[&str] = &[".snapshots", "__file_snapshots__", "__image_snapshots__", "__snapshots__", "tap-snapshots"];
/// A runner names a file with one of these extensions after its test file.
const NAMED_BY_A_RUNNER: &[&str] = &["ambr", "snap", "snapshot"];
/// A project may call its own data so too. In a name, these words count only inside a test folder.
const WORDS: &[&str] = &["approved", "expected", "golden", "goldens", "snapshots", "verified"];
const MATCHERS: &[&str] = &[".toMatchFile(", ".toMatchFileSnapshot(", ".toMatchSpecificSnapshot("];

fn is_among(name: &[u8], names: &[&str]) -> bool {
    names.iter().any(|other| other.as_bytes() == name)
}

/// A file's name up to its first dot.
fn stem(name: &[u8]) -> &[u8] {
    name.split_str(".").next().unwrap_or_default()
}

/// Whether a folder of this name, beside a test or above it, may hold the test's outputs.
pub fn may_hold_outputs(name: &[u8]) -> bool {
    is_among(name, FOLDERS) || is_among(name, WORDS)
}

pub fn is_expected_output(path: &RepoPath) -> bool {
    let has_a_word = || path.as_bytes().split(|byte| b"/._-".contains(byte)).any(|word| is_among(word, WORDS));
    path.components().any(|name| is_among(name, FOLDERS))
        || matches!(path.extension(), Some("ambr" | "golden" | "snap"))
        || path.name().strip_suffix(b".snapshot").is_some_and(|test| is_code(&test.into()))
        || (!is_code(path) && has_a_word() && path.parent().components().any(is_test_folder))
}

/// The outputs that a test names in a matcher, such as vitest's `toMatchFileSnapshot`. They may lie anywhere.
pub fn named_in(test: &RepoPath, source: &str) -> Vec<RepoPath> {
    let calls = MATCHERS.iter().flat_map(|matcher| source.split(matcher).skip(1));
    let path = |after: &str| {
        let arguments = after.split(')').next()?;
        let mut literals = arguments.split(['\'', '"', '`']).skip(1).step_by(2);
        // A later argument of the matcher itself is only a label.
        let is_built = !arguments.trim_start().starts_with(['\'', '"', '`']);
        let parts: Vec<&str> = literals.next().into_iter().chain(literals.filter(|_| is_built)).collect();
        (!parts.is_empty()).then(|| test.parent().resolve(&parts.join("/")))
    };
    calls.filter_map(path).collect()
}

/// Whether the output's own path tells which test file it is for. That of a golden file does not.
pub fn names_its_test(output: &RepoPath) -> bool {
    output.extension().is_some_and(|kind| NAMED_BY_A_RUNNER.contains(&kind))
        || output.components().any(|name| name == b"tap-snapshots")
}

/// Whether the cases in `source`, which is the text of `test` or a part of it, compare with this output.
pub fn belongs_to(output: &RepoPath, test: &RepoPath, source: &str) -> bool {
    let (name, own) = (output.name(), stem(test.name()));
    let is_near = output.is_under(test.parent().as_bytes());
    let is_mentioned = |name: &[u8]| {
        let name = stem(name).split_str("[").next().unwrap_or_default().to_str_lossy();
        has_word(source, &name) || has_word(source, &name.replace('_', " "))
    };
    match test.extension() {
        // insta joins the modules and the case with `__`, and drops the `test_` before the case.
        Some("rs") if names_its_test(output) => {
            let case = stem(name).rsplit_str("__").next().unwrap_or_default();
            is_near && source.contains(case.to_str_lossy().trim_end_matches(|c: char| c.is_ascii_digit() || c == '-'))
        }
        // A runner can be set up to keep these far from the test. Older versions of tap join the folders with `-`.
        _ if names_its_test(output) => {
            let after_the_folders = name.rsplit_once_str(test.name()).map(|(before, _)| before);
            after_the_folders.is_some_and(|before| before.is_empty() || before.ends_with(b"-"))
                || (is_near && stem(name) == own)
        }
        _ => {
            let folder = output.parent();
            let has_its_folder =
                !may_hold_outputs(folder.name()) && folder != test.parent() && is_mentioned(folder.name());
            let is_within_reach = is_near || source.contains(&*name.to_str_lossy());
            is_within_reach && (is_mentioned(name) || (has_its_folder && folder.name() != b"testdata"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matcher_names_its_output() {
        let source = "x.toMatchFileSnapshot('./out/a.html', 'a hint'); y.toMatchFile(join(__dirname, '..', \"b.js\"))";
        assert_eq!(named_in(&"src/a.test.js".into(), source), ["b.js".into(), RepoPath::from("src/out/a.html")]);
    }

    #[test]
    fn an_output_belongs_to_the_test_that_it_is_named_after_or_that_names_it() {
        for (output, test, belongs) in [
            ("src/__snapshots__/a.test.js.snap", "src/a.test.js", true),
            ("src/__snapshots__/ba.test.js.snap", "src/a.test.js", false),
            ("tests/__snapshots__/test_a.ambr", "tests/test_a.py", true),
            ("tests/__snapshots__/test_a/test_links[1].raw", "tests/test_a.py", true),
            ("tap-snapshots/test/a.js.test.cjs", "test/a.js", true),
            ("test/a.js.snapshot", "test/a.js", true),
            ("src/snapshots/shop__html__tests__links-2.snap", "src/html.rs", true),
            ("src/snapshots/shop__html__tests__tables.snap", "src/html.rs", false),
            ("html/testdata/test_links/plain.golden", "html/a_test.go", true),
            ("html/testdata/tables.golden", "html/a_test.go", false),
            ("tests/golden/test_links.html", "tests/test_a.py", true),
        ] {
            assert!(is_expected_output(&output.into()), "{output}");
            assert_eq!(belongs_to(&output.into(), &test.into(), "test_links testdata"), belongs, "{output}");
        }
        for path in [
            "golden/image.yaml",
            "app/hosts.approved.txt",
            "app/snapshots/db.py",
            "db.snapshot",
            "tests/test_golden.py",
        ] {
            assert!(!is_expected_output(&path.into()), "{path}");
        }
    }
}
