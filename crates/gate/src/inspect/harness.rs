//! Finds a note's harness in a tree.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use tg_base::text::has_word;
use tg_git::{Edit, Entry, Files, Oid, Repo};
use tg_policy::harness::{is_code, is_named_in, is_test_folder, steers};
use tg_policy::{Note, RepoPath, hash_of, is_expected_output};

use crate::error::Result;
use crate::inspect::outputs;
use crate::inspect::rules::test_files;
use crate::inspect::text::text_of;

pub fn files(repo: &Repo, tree: Oid, note: &Note) -> Result<Files> {
    let tests = test_files(repo, tree, note)?;
    let folders: BTreeSet<RepoPath> = tests.keys().flat_map(RepoPath::ancestors).chain([RepoPath::default()]).collect();
    let mut near = Vec::new();
    for dir in folders.iter().flat_map(|dir| [dir.clone(), dir.join(b"src")]) {
        let Some(folder) = repo.entry(tree, &dir)?.filter(Entry::is_folder) else { continue };
        for name in repo.folder(folder.id)?.keys() {
            if steers(name) || is_test_folder(name) || name.ends_with(b"_test.go") {
                near.extend(repo.files_under(tree, &dir.join(name))?);
            }
        }
    }
    for folder in tests.keys().filter_map(|test| note.folder_of_its_own(test)) {
        near.extend(repo.files_under(tree, &folder)?);
    }
    let in_run: BTreeSet<RepoPath> = note.paths_in_run().collect();
    for path in &in_run {
        near.extend(repo.file(tree, path)?.map(|entry| (path.clone(), entry)));
    }
    // A test folder may hold thousands of files, so this is asked only of those that are loaded.
    let may_steer = |path: &RepoPath| note.may_steer(path, tests.keys());
    // A command that names no test file has its runner load all that it finds.
    let loads_all = !tests.keys().any(|test| is_named_in(&note.run, test));
    let loads_unasked = |path: &RepoPath| match path.extension() {
        Some("go") => false,
        _ if loads_all || !is_code(path) || in_run.contains(path) => true,
        _ => path.components().any(steers) || (path.name() == b"__init__.py" && folders.contains(&path.parent())),
    };
    let (mut unasked, helpers): (Vec<_>, Vec<_>) = near.into_iter().partition(|(path, _)| loads_unasked(path));
    unasked.retain(|(path, _)| may_steer(path));
    let unasked = Files::from_iter(unasked);
    let sources = unasked.iter().filter(|(path, _)| is_code(path) || steers(path.name())).chain(&tests);
    let sources = sources.map(|(_, entry)| text_of(repo, *entry)).collect::<Result<_>>()?;
    let mut harness: Files =
        unasked.into_iter().chain(loaded_by(repo, sources, Files::from_iter(helpers), &folders, may_steer)?).collect();
    for (test, entry) in tests.iter().filter(|(path, _)| !is_expected_output(path)) {
        harness.extend(outputs::around(repo, tree, test, *entry)?.into_iter().filter(|(path, _)| !note.is_test(path)));
    }
    Ok(harness)
}

/// Those of the `helpers` that the sources name, and those that these name in turn.
fn loaded_by(
    repo: &Repo,
    mut sources: Vec<String>,
    mut helpers: Files,
    own: &BTreeSet<RepoPath>,
    may_steer: impl Fn(&RepoPath) -> bool,
) -> Result<Files> {
    let mut loaded = Files::new();
    while let Some(source) = sources.pop() {
        let mut named = Vec::new();
        for (path, &entry) in &helpers {
            let is_loaded = if path.extension() == Some("go") {
                // A package's test files are compiled together, and name only each other's functions.
                let text = text_of(repo, entry)?;
                let mut names = text.lines().filter_map(|line| line.strip_prefix("func ")?.split(['(', '[']).next());
                names.any(|name| matches!(name, "TestMain" | "init") || has_word(&source, name))
            } else if path.extension() == Some("rs") {
                names_as_a_module(&source, path)
            } else {
                let is_entry =
                    ["__init__.", "index.", "mod."].iter().any(|name| path.name().starts_with(name.as_bytes()));
                let folder = path.parent();
                if is_entry {
                    !own.contains(&folder) && is_named_in(&source, &folder)
                } else {
                    // With all its dots: `res` does not load `res.json.js`.
                    let name = path.name().to_str_lossy();
                    let stem = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
                    may_load(&source, stem)
                }
            };
            if is_loaded && may_steer(path) {
                sources.push(text_of(repo, entry)?);
                named.push(path.clone());
            }
        }
        loaded.extend(named.iter().filter_map(|path| helpers.remove_entry(path)));
    }
    Ok(loaded)
}

/// Whether a text names this Rust file as a module or by its path. A variable of the same name loads nothing. But in a
/// text that takes names from the modules above it, any use of the name may lead there.
fn names_as_a_module(source: &str, path: &RepoPath) -> bool {
    let (name, folder) = (path.name().to_str_lossy(), path.parent());
    let module = if name == "mod.rs" { folder.name().to_str_lossy() } else { name.trim_end_matches(".rs").into() };
    let signs = [("mod ", ""), ("::", ""), ("", "::"), ("", " as "), ("", ".rs"), ("", "/")];
    let is_a_module = signs.iter().any(|(lead, end)| source.contains(&format!("{lead}{module}{end}")));
    has_word(source, &module) && (is_a_module || source.contains("super::") || source.contains("crate::"))
}

/// Whether a text names the module `stem`. With a dot in it, a name that is called is a method, as `res.send(` is.
fn may_load(source: &str, stem: &str) -> bool {
    source.contains(stem)
        && if stem.contains('.') {
            has_word(&source.replace(&format!("{stem}("), ""), stem)
        } else {
            has_word(source, stem)
        }
}

pub fn pin(files: &Files) -> String {
    hash_of(&files.iter().map(|(path, entry)| (path, entry.id.to_string())).collect::<Vec<_>>())
}

/// What gives `tree` the harness of `source`.
pub fn swap(repo: &Repo, note: &Note, tree: Oid, source: Oid) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    let paths: BTreeSet<RepoPath> =
        files(repo, tree, note)?.into_keys().chain(files(repo, source, note)?.into_keys()).collect();
    for path in paths {
        let wanted = repo.file(source, &path)?;
        edits.extend((repo.file(tree, &path)? != wanted).then_some((path, wanted)));
    }
    Ok(edits)
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository, sh};

    use super::*;
    use crate::samples::{names, note, repo, tree};

    fn harness(note: &Note, project: &[(&str, &str)]) -> String {
        sh("git rm -rq --ignore-unmatch .");
        let commit = commit(project);
        names(files(&repo(), tree(&commit), note).unwrap().keys())
    }

    #[test]
    fn a_helper_counts_if_something_loads_it() {
        in_a_repository(|| {
            let project = [
                ("app/a.py", ""),
                ("tests/test_a.py", "import first, pack  # tests"),
                ("tests/first.py", "import second"),
                ("tests/second.py", ""),
                ("tests/second.spec.py", ""),
                ("tests/pack/__init__.py", ""),
                ("tests/idle/__init__.py", ""),
                ("tests/index.js", ""),
                ("tests/__init__.py", ""),
                ("tests/test_b.py", ""),
                ("tests/data.json", "test_b"),
                ("tests/plugin.py", ""),
                ("tox.ini", "-p plugin"),
                ("ci/run.sh", ""),
                ("src/conftest.py", ""),
            ];
            assert_eq!(
                harness(&note("app/a.py", "tests/test_a.py", "sh ci/run.sh tests/test_a.py"), &project),
                "ci/run.sh src/conftest.py tests/__init__.py tests/data.json tests/first.py tests/pack/__init__.py \
             tests/plugin.py tests/second.py tox.ini"
            );
            assert!(harness(&note("app/a.py", "tests/test_a.py", "pytest"), &project).contains("tests/test_b.py"));
        });
    }

    #[test]
    fn a_go_test_takes_in_the_siblings_that_it_calls_or_that_run_unasked() {
        in_a_repository(|| {
            let project = [
                ("api/a.go", ""),
                ("api/a_test.go", "func TestA() { helper() }"),
                ("api/helper_test.go", "func helper[T any]() {}"),
                ("api/main_test.go", "func TestMain(m *testing.M) {}"),
                ("api/other_test.go", "func TestOther() {}"),
            ];
            assert_eq!(
                harness(&note("api/a.go", "api/a_test.go", "go test"), &project),
                "api/helper_test.go api/main_test.go"
            );
        });
    }

    #[test]
    fn a_large_test_loads_its_helpers_too() {
        in_a_repository(|| {
            let test = format!("import helper\n{}", "#\n".repeat(1 << 20));
            let project = [("app/a.py", ""), ("tests/test_a.py", &test), ("tests/helper.py", "")];
            assert_eq!(
                harness(&note("app/a.py", "tests/test_a.py", "pytest tests/test_a.py"), &project),
                "tests/helper.py"
            );
        });
    }

    #[test]
    fn a_rust_file_is_loaded_as_a_module_or_by_its_path() {
        for (source, expected) in [
            ("mod all;", true),
            ("use crate::all;", true),
            ("use super::{all::check, other};", true),
            ("include!(\"all/mod.rs\");", true),
            ("use super::*; all();", true),
            ("let all = names.all(is_short);", false),
        ] {
            assert_eq!(names_as_a_module(source, &"tests/all/mod.rs".into()), expected, "{source}");
        }
    }

    #[test]
    fn a_call_of_a_method_loads_no_file_of_its_name() {
        assert!(!may_load("res.send('a'); res.sendFile('b')", "res.send"));
        assert!(may_load("res.send('a'); require('./res.send')", "res.send"));
        assert!(may_load("new Fixture()", "Fixture"));
    }
}
