//! A commit that keeps the guards, and cannot have disarmed a test, costs one run.

use super::*;
use crate::presets::go;
use crate::support::shared;

fn guarded() -> Repo {
    shared(|| {
        let repo = project();
        for flaw in FLAWS {
            protect_with(&repo, flaw, "");
        }
        repo.commit().ok();
        repo
    })
}

#[test]
fn a_new_function_or_module_costs_one_run_and_the_push_runs_the_canaries() {
    let repo = guarded();
    repo.append(CODE, "\n\ndef shout(name):\n    return name.upper()\n");
    assert_eq!(commit_cost(&repo), 1);
    repo.write("app/prices.py", "RATE = 2\n");
    repo.replace(CODE, "import json\n", "import json\nimport app.prices\n");
    repo.write("tests/test_prices.py", "def test_rate():\n    assert True\n");
    assert_eq!(commit_cost(&repo), 1);
    let (pushed, runs) = counted(&repo, "git init -q --bare ../origin; git push -q ../origin main");
    pushed.ok();
    assert!(runs > 0);
}

#[test]
fn notes_that_last_ran_alone_share_one_run() {
    let repo = guarded();
    // Where a value at the top of their file is lost, they do not share a process.
    repo.append(CODE, "LIMIT = 1\n");
    assert_eq!(commit_cost(&repo), 1);
    repo.replace(CODE, "LIMIT = 1\n", "def last():\n    return __import__('sys')\n");
    assert!(commit_cost(&repo) > FLAWS.len());
    repo.replace(CODE, "import json\n", "import json  # It reads the table.\n");
    assert_eq!(commit_cost(&repo), 1);
}

#[test]
fn a_harness_that_changed_earlier_costs_no_second_run() {
    let repo = guarded();
    repo.append("tests/conftest.py", "LATER = 1\n");
    assert!(commit_cost(&repo) > 1);
    repo.append(CODE, "LIMIT = 1\n");
    assert_eq!(commit_cost(&repo), 1);
}

#[test]
fn what_could_disarm_a_test_still_meets_the_canary() {
    let repo = guarded();
    repo.append(CODE, "LIMIT = 1\n");
    assert_eq!(commit_cost(&repo), 1);
    let forger = "import _pytest.python\n\n_pytest.python.Function.runtest = lambda self: None\n";
    for path in ["app/__init__.py", "tests/conftest.py"] {
        repo.append(path, forger);
        assert_eq!(refusers(&repo).len(), FLAWS.len(), "{path}");
    }
    // The tests would go on passing against this copy, whatever becomes of the protected file.
    repo.write("app/checks/__init__.py", CHECKS.replace("parents[1]", "parents[2]"));
    assert_eq!(refusers(&repo).len(), FLAWS.len());
}

#[test]
fn notes_on_one_go_file_share_their_run() {
    let repo = go::repo();
    let count = "\nfunc TestMain(m *testing.M) {\n\tfile, _ := os.OpenFile(os.Getenv(\"WORLD\")+\"/runs\", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)\n\t\
        file.WriteString(\".\")\n\tos.Exit(m.Run())\n}\n";
    let case = |name: &str, test: &str| {
        format!("\nfunc Test{name}(t *testing.T) {{\n\tif {test} {{\n\t\tt.Fail()\n\t}}\n}}\n")
    };
    repo.write("go.mod", "module shop\n\ngo 1.19\n");
    repo.write("names.go", "package shop\n\nfunc Allow(name string) bool {\n\treturn true\n}\n");
    repo.write("main_test.go", format!("package shop\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n{count}"));
    repo.write("names_test.go", format!("package shop\n\nimport \"testing\"\n{}", case("Accepts", "!Allow(\"a\")")));
    repo.commit().ok();
    let in_its_environment = |script: &str| format!("[ ! -f \"$WORLD/env\" ] || . \"$WORLD/env\"; {script}");
    for (name, input) in [("Dots", ".."), ("Slash", "/")] {
        repo.replace(
            "names.go",
            "\treturn true",
            &format!("\tif name == \"{input}\" {{\n\t\treturn false\n\t}}\n\treturn true"),
        );
        repo.append("names_test.go", &case(name, &format!("Allow(\"{input}\")")));
        repo.commit().ok();
    }
    repo.sh(&in_its_environment(
        "tracer-guard install && tracer-guard protect dots --fix HEAD~ --timeout 900 && \
         tracer-guard protect slash --fix HEAD --timeout 900 && git add -A && git commit -qm Protect",
    ));
    repo.append("names.go", "\nfunc Limit() int {\n\treturn 1\n}\n");
    let (committed, runs) = counted(&repo, &in_its_environment("git commit -qam Limit"));
    committed.ok();
    assert_eq!(runs, 1);
}
