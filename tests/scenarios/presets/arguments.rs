//! A preset's command runs whichever files it is given.

use super::{Sample, cargo, node, python};

/// What `protect` says when the command that it wrote for the sample is given `files`.
fn run_with(sample: &Sample, files: &str) -> String {
    let report = sample.try_protect().ok().json();
    let (_, command) = report["note"]["run"].as_str().unwrap().split_once("; ").unwrap();
    sample.repo.sh("rm -r SECURITY_NOTES.md .tracer-guard; git reset -q");
    let run = format!("set -- {files}; ({command}); code=$?; cp \"$TRACER_GUARD_JUNIT\" \"$WORLD/report\"; exit $code");
    let arguments = ["protect", "other", "--files", sample.code, "--tests", sample.test, "--run", &run];
    let outcome = sample.guard(&format!("{} --invariant I --reason R", shlex::try_join(arguments).unwrap()));
    outcome.to_string()
}

#[test]
fn cargo_runs_the_inline_tests_of_source_files() {
    let sample = cargo::sample("my shop/tests/auth.rs");
    let inline = "#[cfg(test)]\nmod tests {\n#[test]\nfn inline() {}\n}\n";
    sample.repo.append("my shop/src/lib.rs", &format!("mod a;\nmod b;\n{inline}"));
    sample.repo.write("my shop/src/a/mod.rs", format!("mod deep;\n{inline}"));
    for path in ["my shop/src/a/deep.rs", "my shop/src/b.rs"] {
        sample.repo.write(path, "#[test]\nfn other() { panic!(); }\n");
    }
    let said = run_with(&sample, "'my shop/src/lib.rs' 'my shop/src/a/mod.rs' 'my shop/tests/auth.rs'");
    for case in ["\"proven\"", "\"tests::inline\"", "\"a::tests::inline\"", "\"rejects\""] {
        assert!(said.contains(case), "{case}: {said}");
    }
}

#[test]
fn pytest_goes_on_after_a_file_that_does_not_load() {
    let sample = python::sample("shop/auth.py", "tests/test_auth.py");
    sample.repo.write("pytest.ini", "[pytest]\naddopts = -x\n");
    sample.repo.write("tests/test_a.py", "missing\n");
    let said = run_with(&sample, "tests/test_a.py tests/test_auth.py");
    assert!(said.contains("NameError: name 'missing'"), "{said}");
    assert!(sample.repo.read("../report").contains("test_accepts"));
}

#[test]
fn mocha_goes_on_after_a_file_that_does_not_load() {
    let sample = node::sample("my app/test/auth.js", node::REQUIRES, r#"{"scripts": {"test": "mocha -b"}}"#);
    sample.repo.write("my app/test/a.js", "describe('a', () => missing);\n");
    let said = run_with(&sample, "'my app/test/a.js' 'my app/test/auth.js'");
    assert!(said.contains("ReferenceError: missing"), "{said}");
    assert!(sample.repo.read("../report").contains("\"case\":\"right::is"));
}
