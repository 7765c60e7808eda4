//! Notes with the same command share their runs.

use super::*;

fn edit_a_function(repo: &Repo) {
    repo.replace(CODE, "def dots(name):\n", "def dots(name):\n    print(name)\n");
}

#[test]
fn three_notes_cost_one_run_and_their_canaries_one_more() {
    let repo = with_notes(&FLAWS);
    edit_a_function(&repo);
    assert_eq!(commit_cost(&repo), 1);
    repo.append(CODE, "LIMIT = 1\n");
    assert_eq!(commit_cost(&repo), 2);
    edit_a_function(&repo);
    assert_eq!(commit_cost(&repo), 1);
    // The push has the pass from the cache, and runs the canaries that the commit has left out.
    for (script, expected) in
        [("git init -q --bare ../origin; git push -q ../origin main", 1), ("tracer-guard verify --base HEAD~", 2)]
    {
        let (outcome, runs) = counted(&repo, script);
        outcome.ok();
        assert_eq!(runs, expected, "{script}");
    }
    // The pinned harness is shared too.
    repo.append("tests/conftest.py", "LATER = 1\n");
    edit_a_function(&repo);
    assert_eq!(commit_cost(&repo), 3);
    edit_a_function(&repo);
    assert_eq!(commit_cost(&repo), 2);
    weaken(&repo, "slash");
    assert_eq!(refusers(&repo), ["slash"]);
    repo.append("tests/conftest.py", "from app import checks\nchecks.BAD['null'] = '\\0'\n");
    repo.replace("data/bad.json", "\\u0000", "none");
    assert_eq!(refusers(&repo), ["null"]);
}

#[test]
fn a_note_that_crashes_the_shared_run_is_the_only_one_blamed() {
    let repo = with_notes(&FLAWS);
    repo.replace(CODE, "def dots(name):\n", "def dots(name):\n    __import__('os')._exit(0)\n");
    assert_eq!(refusers(&repo), ["dots"]);
    edit_a_function(&repo);
    assert_eq!(commit_cost(&repo), 1);
}

#[test]
fn one_notes_cases_cannot_hide_anothers_flaw() {
    let repo = project();
    repo.replace(
        "tests/test_checks.py",
        "    assert checks.dots('..')",
        "    checks.slash = lambda name: None if '/' in name else name\n    assert checks.dots('..')",
    );
    repo.commit().ok();
    protect(&repo, "dots");
    repo.replace("tests/test_checks.py", "    checks.slash = lambda", "    lambda");
    let repo = protected(repo, &["slash"]);
    weaken(&repo, "slash");
    assert_eq!(refusers(&repo), ["slash"]);
    // From the first pass on, it runs apart.
    for expected in [4, 2] {
        edit_a_function(&repo);
        assert!(commit_cost(&repo) <= expected);
    }
    weaken(&repo, "slash");
    assert_eq!(refusers(&repo), ["slash"]);
}

#[test]
fn notes_with_whole_test_files_share_too() {
    let repo = project();
    for (flaw, attack) in [("dots", "'..'"), ("slash", "'/'")] {
        let test = format!("tests/test_{flaw}.py");
        repo.write(format!("app/{flaw}.py"), format!("def {flaw}(name):\n    return name\n"));
        repo.commit().ok();
        repo.replace(&format!("app/{flaw}.py"), "return", &format!("return None if {attack} in name else"));
        repo.write(&test, format!("from app import {flaw} as checks\n{}", cases(flaw, attack)));
        repo.sh(&format!("tracer-guard protect {flaw} --files app/{flaw}.py --tests {test} --invariant I --reason R"));
        assert_eq!(commit_cost(&repo), 0);
    }
    assert_eq!(counted(&repo, "tracer-guard check --all").1, 2);
    repo.replace("app/slash.py", "'/'", "'//'");
    assert_eq!(refusers(&repo), ["slash"]);
}

#[test]
fn an_import_that_another_note_makes_too_is_missed_at_commit_and_in_ci() {
    let repo = project();
    repo.write("app/more.py", "from app import checks\n\nchecks.BAD['dots'] = '..'\n");
    repo.replace("data/bad.json", "..", "...");
    repo.append(CODE, "\n\nfrom app import more\n");
    repo.replace(
        "tests/test_checks.py",
        "def test_slash_is_refused():",
        "import app.more as more\n\n\ndef test_slash_is_refused():\n    assert more",
    );
    repo.commit().ok();
    let repo = protected(repo, &["slash", "dots"]);
    repo.replace(CODE, "from app import more\n", "");
    repo.commit().fails().says("dots: violated");
    repo.commit_unchecked();
    repo.run("tracer-guard verify --base HEAD~").exits(1).says("dots: violated");
}
