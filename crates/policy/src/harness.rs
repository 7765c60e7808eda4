//! The files that steer a note's test runner: its configuration, set-up files, helpers and data.
//!
//! People may edit them freely, but they can disarm a test. So its cases must also pass under the pinned ones.

use tg_base::text::has_word;

use crate::{Note, RepoPath, is_policy_file};

/// What a runner reads or loads unasked, from a test's folder or one above it.
const NAMES: &[&str] = &[
    ".cargo",
    ".mvn",
    ".npmrc",
    ".pytest.ini",
    ".pytest.toml",
    ".rspec",
    ".taprc",
    "__mocks__",
    "_pytest",
    "conftest.py",
    "gradlew",
    "manage.py",
    "phpunit.xml",
    "pytest",
    "pytest.ini",
    "pytest.py",
    "pytest.toml",
    "sitecustomize.py",
    "tox.ini",
    "unittest.py",
    "usercustomize.py",
];
/// These too, but they also say how the code is built, so new code may not load under old ones.
const MANIFESTS: &[&str] = &[
    "CMakeLists.txt",
    "Cargo.toml",
    "Makefile",
    "build.gradle",
    "build.gradle.kts",
    "build.rs",
    "gradle.properties",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "settings.gradle",
    "settings.gradle.kts",
    "setup.cfg",
];
const CODE: &[&str] = &[
    "c", "cc", "cjs", "cpp", "cs", "cts", "go", "java", "js", "jsx", "kt", "mjs", "mts", "php", "py", "rb", "rs", "sh",
    "ts", "tsx",
];
/// As `NAMES`, by how the name starts.
const STARTS: &[&str] = &[
    ".babelrc",
    ".env",
    ".mocharc",
    "babel.config.",
    "jest.",
    "jest-setup.",
    "setupTests.",
    "test-setup.",
    "vite.config.",
    "vitest.",
    "vitest-setup.",
];
/// Whatever lies in such a folder is there for the tests.
const FOLDERS: &[&str] = &["__fixtures__", "__tests__", "fixtures", "spec", "specs", "t"];
/// These start with "test", and have nothing to do with tests.
const OTHER_WORDS: &[&str] = &["testament", "testif", "testimon", "testnet"];

fn text(name: &[u8]) -> &str {
    str::from_utf8(name).unwrap_or_default()
}

/// Whether a file or a whole folder of this name steers the tests beside and below it.
pub fn steers(name: &[u8]) -> bool {
    NAMES.contains(&text(name)) || is_manifest(name) || STARTS.iter().any(|start| name.starts_with(start.as_bytes()))
// It can name a plugin for pytest.
|| name.ends_with(b".dist-info") || name.ends_with(b".egg-info")
}

pub fn is_manifest(name: &[u8]) -> bool {
    MANIFESTS.contains(&text(name))
}

/// A file of such a name is there for the tests too, as `testutils.py` is.
pub fn is_test_folder(name: &[u8]) -> bool {
    FOLDERS.contains(&text(name))
        || (name.starts_with(b"test") && !OTHER_WORDS.iter().any(|word| name.starts_with(word.as_bytes())))
        || ["_tests", "-tests", "_test"].iter().any(|end| name.ends_with(end.as_bytes()))
}

/// Code in a test folder runs only if something loads it.
pub fn is_code(path: &RepoPath) -> bool {
    path.extension().is_some_and(|kind| CODE.contains(&kind))
}

/// Whether `source` names this file, with or without its extension.
pub fn is_named_in(source: &str, path: &RepoPath) -> bool {
    has_word(source, text(path.name()).split('.').next().unwrap_or_default())
}

/// The words of a `services` command that may be paths: from the root, and from each folder that it enters.
pub fn paths_in(services: &str) -> Vec<RepoPath> {
    let rooted = ["PWD", "TRACER_GUARD_TREE"]
        .iter()
        .fold(services.replace(['"', '\'', '{', '}'], ""), |text, name| text.replace(&format!("${name}/"), ""));
    let words: Vec<&str> =
        rooted.split(|it: char| it.is_whitespace() || "=;()&|<>`".contains(it)).filter(|it| !it.is_empty()).collect();
    let (mut dirs, mut paths) = (vec![RepoPath::from("")], Vec::new());
    for (at, word) in words.iter().enumerate() {
        let named: Vec<RepoPath> = dirs.iter().map(|dir| dir.resolve(word)).collect();
        if at > 0 && ["cd", "-C", "pushd"].contains(&words[at - 1]) {
            // A subshell may have left the last folder, so the word is taken from the root as well.
            dirs.extend([dirs[0].resolve(word)].into_iter().chain(named.last().cloned()));
        } else {
            paths.extend(named.into_iter().filter(|path| !path.is_root()));
        }
    }
    paths
}

impl Note {
    /// The words of `run` and of the `services` that may be paths, such as that of a script.
    pub fn paths_in_run(&self) -> impl Iterator<Item = RepoPath> {
        let words = self.run.split(|c: char| c.is_whitespace() || "\"'=;".contains(c));
        let in_run = words.map(|word| word.trim_start_matches("./")).filter(|word| !word.is_empty());
        in_run.map(RepoPath::from).chain(paths_in(&self.followed.services))
    }

    /// The folder of `test`, if that is a test folder whatever its name: one at the top, apart from the guarded code.
    /// Go keeps every test beside code.
    pub fn folder_of_its_own(&self, test: &RepoPath) -> Option<RepoPath> {
        let folder = test.parent();
        let mut roots = self.protects.patterns().iter().chain(self.watch.patterns()).map(crate::Pattern::root);
        let is_apart = !roots.any(|root| root.is_root() || root.components().next() == folder.components().next());
        (is_apart && folder.components().count() == 1 && test.extension() != Some("go")).then_some(folder)
    }

    /// Whether `path` can be part of the harness, as far as paths tell. `tests` are the note's test files.
    pub fn may_steer<'a>(&self, path: &RepoPath, mut tests: impl Iterator<Item = &'a RepoPath>) -> bool {
        if self.is_protected(path) || self.is_test(path) || is_policy_file(path) {
            return false;
        }
        self.paths_in_run().any(|named| named == *path)
            || tests.any(|test| {
                // The first name on the way to `path` that is not on the way to the test.
                let shared =
                    path.components().zip(test.components()).take_while(|(ours, theirs)| ours == theirs).count();
                let (mut way, mut rest) = (path.components().take(shared), path.components().skip(shared));
                let is_go_sibling = path.parent() == test.parent() && path.name().ends_with(b"_test.go");
                let branch = rest.next().unwrap_or_default();
                steers(branch)
                    || is_go_sibling
                    || self.folder_of_its_own(test).is_some_and(|folder| path.is_under(folder.as_bytes()))
                    || is_test_folder(branch)
                    || way.any(is_test_folder)
                    || (branch == b"src" && rest.next().is_some_and(|name| name.ends_with(b".py") && steers(name)))
            })
    }
}

#[cfg(test)]
mod tests {
    use crate::Manifest;

    #[test]
    fn the_harness_is_what_lies_on_the_way_to_a_test() {
        let text = "## a\n```toml\ninvariant = 'i'\nreason = 'r'\nprotects = ['app/tests/fix.py']\n\
                    tests = ['app/tests/test_a.py']\nrun = 'sh ./ci/go.sh -q'\n```\n";
        let note = &Manifest::parse(text.as_bytes()).unwrap().notes["a"];
        let steers = |path: &str| note.may_steer(&path.into(), ["app/tests/test_a.py".into()].iter());
        for path in [
            "conftest.py",
            "app/pytest.ini",
            "app/tests/data/x.json",
            "tests/util.py",
            "testutils.py",
            "testing/fixtures.py",
            "x-1.dist-info/entry_points.txt",
            "ci/go.sh",
            "src/sitecustomize.py",
        ] {
            assert!(steers(path), "{path}");
        }
        for path in [
            "README.md",
            "app/x.py",
            "other/conftest.py",
            "other/tests/x.py",
            "app/tests/fix.py",
            "app/tests/test_a.py",
        ] {
            assert!(!steers(path), "{path}");
        }
        let beside = |test: &str, path: &str| note.may_steer(&path.into(), [test.into()].iter());
        assert!(beside("checks/a.sh", "checks/lib.sh"));
        assert!(!beside("app/a.sh", "app/lib.sh") && !beside("api/a_test.go", "api/a.go") && !beside("a.sh", "lib.sh"));
    }
}
