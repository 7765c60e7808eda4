//! An edit outside a note's globs gets the same verdict whatever the cache holds.

use crate::support::{Repo, shared, shop, tiny};

const FORGET: &str = "rm -r \"$HOME/.cache/tracer-guard\"";
const OPEN: &str = "def is_signed(signature):\n    return True\n";

/// The shop, whose check leans on `lib/signing.py`. No glob of the note takes that in.
fn with_a_far_helper() -> Repo {
    shared(|| {
        let repo = shop::fixed();
        repo.write("lib/signing.py", "def is_signed(signature):\n    return bool(signature)\n");
        repo.write("lib/later.py", "def is_signed(signature):\n    return signature != ''\n");
        repo.replace(shop::CODE, "valid(signature, body)", "__import__('lib.signing').signing.is_signed(signature)");
        repo.sh(&format!("tracer-guard install && {}", shop::PROTECT));
        repo.commit().ok();
        repo
    })
}

#[test]
fn a_helper_is_judged_with_no_cache_and_in_a_fresh_clone() {
    let repo = with_a_far_helper();
    repo.sh("git clone -q . ../clone && cd ../clone && tracer-guard install");
    for (repo, first) in [(&repo, ":"), (&repo, FORGET), (&repo.sibling("clone"), ":")] {
        repo.write("lib/signing.py", OPEN);
        repo.run(&format!("{first}; tracer-guard check")).exits(1).says("lib/signing.py");
        repo.run(&format!("{first}; git commit -qam open")).fails().says("violated");
    }
}

#[test]
fn a_trace_from_before_a_pull_spares_nothing() {
    let repo = with_a_far_helper();
    repo.write("lib/signing.py", "from lib.later import is_signed\n");
    repo.commit_unchecked();
    repo.write("lib/later.py", OPEN);
    repo.commit().fails().says("violated");
}

#[test]
fn a_new_file_that_hides_a_helper_is_judged() {
    let repo = with_a_far_helper();
    repo.write("lib/signing/__init__.py", OPEN);
    repo.commit().fails().says("violated");
}

#[test]
fn the_imports_of_a_test_that_is_not_traced_are_followed() {
    let repo = tiny::fixed();
    repo.write("lib/token.sh", "token=secret\n");
    repo.write("lib/far.sh", "");
    repo.write(tiny::CODE, ". ./lib/token.sh\nallow() { [ \"$1\" = \"$token\" ] || [ \"$1\" = secret ]; }\n");
    repo.sh(&format!("tracer-guard install && {}", tiny::PROTECT));
    repo.commit().ok();
    let before = tiny::runs(&repo);
    repo.append("lib/far.sh", "# More.\n");
    repo.commit().ok();
    assert_eq!(tiny::runs(&repo), before);
    repo.sh(FORGET);
    let before = tiny::runs(&repo);
    repo.append("README.md", "More.\n");
    repo.commit().ok();
    assert_eq!(tiny::runs(&repo), before);
    repo.write("lib/token.sh", "token=\n");
    repo.run("tracer-guard check").exits(1);
    repo.sh("git stash -q && tracer-guard check --all && git stash pop -q");
    repo.run("tracer-guard check").exits(1);
}

#[test]
fn a_note_that_fails_on_the_base_does_not_keep_the_suite_from_running() {
    let repo = tiny::with_settings("suite = '! grep -q broken door/*'");
    repo.write("door/lock", "open\n");
    repo.commit().ok();
    repo.write("door/lock", "shut\n");
    repo.write("checks/door.sh", "grep -q shut door/lock\n");
    repo.sh("tracer-guard protect door --files door/lock --tests checks/door.sh --run 'sh checks/door.sh' --invariant I. --reason R.");
    repo.commit().ok();
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.commit().fails();
    repo.commit_unchecked();
    repo.append("door/lock", "broken\n");
    repo.commit().fails().says("door: violated").says("the suite failed");
    repo.run("tracer-guard verify --base HEAD --head \"$(git commit-tree -p HEAD -m x \"$(git write-tree)\")\"")
        .exits(1);
}

/// The shop, whose far helper refuses no signature once `condition` holds.
fn with_a_helper_that_asks(condition: &str, files: &[&str]) -> Repo {
    let repo = with_a_far_helper();
    for file in files {
        repo.write(file, "");
    }
    let check = format!("    return bool(signature) or bool({condition})\n");
    repo.write("lib/signing.py", format!("import glob, os, subprocess\n\n\ndef is_signed(signature):\n{check}"));
    repo.commit().ok();
    repo
}

#[test]
fn a_file_that_is_read_listed_or_started_is_judged_whatever_the_cache_holds() {
    for (condition, there, edited) in [
        ("open('.config/open.json').read()", ".config/open.json", ".config/open.json"),
        ("glob.glob(os.path.join('overrides', '*.json'))", "overrides/.gitkeep", "overrides/a.json"),
        ("subprocess.call(['sh', os.path.join('scripts', 'policy.sh')])", "scripts/policy.sh", "scripts/policy.sh"),
    ] {
        let repo = with_a_helper_that_asks(condition, &[there]);
        repo.write(edited, "false\n");
        for first in [":", FORGET] {
            repo.run(&format!("{first}; tracer-guard check")).exits(1).says("violated");
        }
    }
}
