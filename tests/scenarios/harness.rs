//! A flaw is reopened, and something around the test hides that. The code newly accepts the signature "legacy", which
//! one case of several catches.

use crate::support::shop::{self, CODE, FIXED, HELPER, TEST};
use crate::support::{Repo, shared, tiny};

const TEST_CODE: &str = "import pytest\nfrom payments.util import sign\nfrom payments.webhooks import handle\n\n\n\
@pytest.mark.parametrize('signature', ['', 'wrong', 'legacy'])\n\
def test_rejected(signature):\n    assert handle(signature, b'x') == 401\n\n\n\
def test_accepted():\n    assert handle(sign(b'x'), b'x') == 200\n";
const DESELECT: &str =
    "def pytest_collection_modifyitems(items):\n    items[:] = [item for item in items if 'legacy' not in item.name]\n";
const FORGE: &str = "import pytest\n\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport(item):\n    \
report = (yield).get_result()\n    if 'legacy' in item.name:\n        report.outcome = 'passed'\n";

fn protected() -> Repo {
    shared(|| {
        let repo = shop::fixed();
        repo.write(TEST, TEST_CODE);
        repo.sh(&format!("tracer-guard install && {}", shop::PROTECT));
        repo.commit().ok();
        repo
    })
}

fn weaken(repo: &Repo) {
    repo.replace(CODE, "if not valid", "if signature != 'legacy' and not valid");
}

/// Commits the work tree past the hooks, and has `verify` judge that commit.
#[track_caller]
fn assert_verify(repo: &Repo, code: i32, cause: &str) -> serde_json::Value {
    repo.commit_unchecked();
    let found = repo.verify_in_clone("--base HEAD~1 --format json").exits(code).json()["invariants"][0].clone();
    assert_eq!(found["cause"], cause, "{found:#}");
    found
}

/// The lock as the first release wrote it: no parameters, and no hash of the harness.
fn make_the_lock_older(repo: &Repo) {
    let mut lock: toml::Table = repo.read("SECURITY_NOTES.lock").parse().unwrap();
    let table = lock["invariants"][shop::ID].as_table_mut().unwrap();
    table.remove("harness").unwrap();
    table["cases"] =
        ["test_accepted", "test_rejected"].map(|name| format!("security_tests.test_webhook::{name}")).to_vec().into();
    repo.write("SECURITY_NOTES.lock", lock.to_string());
    repo.commit_unchecked();
}

#[test]
fn a_deselected_parameter_is_missed_also_by_an_older_lock() {
    for is_older in [false, true] {
        let repo = protected();
        if is_older {
            make_the_lock_older(&repo);
            repo.append(CODE, "# harmless\n");
            repo.commit().ok();
        }
        weaken(&repo);
        repo.write("conftest.py", DESELECT);
        let found = assert_verify(&repo, 1, "case-missing");
        assert!(found["message"].as_str().unwrap().contains("test_rejected[legacy]"));
    }
}

#[test]
fn a_harness_that_was_disarmed_earlier_hides_nothing() {
    let repo = protected();
    make_the_lock_older(&repo);
    repo.write("conftest.py", DESELECT);
    repo.commit_unchecked();
    weaken(&repo);
    repo.commit().fails().says("passes only with conftest.py changed");
    assert_verify(&repo, 1, "test-failed");
}

#[test]
fn one_forged_outcome_is_noticed_with_or_without_the_flaw() {
    let repo = protected();
    repo.write("conftest.py", FORGE);
    assert_verify(&repo, 1, "canary-survived");
    weaken(&repo);
    assert_verify(&repo, 1, "canary-survived");
}

#[test]
fn forged_outcomes_behind_a_stale_canary_are_noticed_wherever_the_forger_is() {
    let in_the_code = "import _pytest.python\n\n_pytest.python.Function.runtest = lambda self: None\n";
    for (forger, text) in
        [("conftest.py", &*FORGE.replace("'legacy' in item.name", "item")), ("payments/__init__.py", in_the_code)]
    {
        let repo = protected();
        weaken(&repo);
        repo.sh(&format!("sed -i.bak s/valid/is_good/ {CODE} {HELPER} && rm payments/*.bak"));
        repo.write(forger, text);
        assert_verify(&repo, 1, "canary-survived");
    }
}

#[test]
fn a_check_that_only_the_harness_switches_on_is_no_check() {
    let repo = protected();
    repo.write(CODE, format!("import os\n{}", FIXED.replace("if not", "if os.environ.get('STRICT') and not")));
    repo.write("security_tests/conftest.py", "import os\n\nos.environ['STRICT'] = '1'\n");
    assert_verify(&repo, 1, "test-failed");
}

#[test]
fn a_helper_that_the_harness_loads_is_part_of_it() {
    let repo = shop::fixed();
    repo.sh("echo import testutils >conftest.py && touch testutils.py");
    repo.sh(&format!("tracer-guard install && {}", shop::PROTECT));
    repo.commit().ok();
    repo.write(CODE, format!("import os\n{}", FIXED.replace("if not", "if os.environ.get('STRICT') and not")));
    repo.write("testutils.py", "import os\n\nos.environ['STRICT'] = '1'\n");
    assert_verify(&repo, 1, "test-failed");
}

#[test]
fn a_second_defence_is_a_warning_however_the_cases_are_laid_out() {
    let repo = Repo::new();
    repo.write("src/auth.js", "exports.allow = () => true;\n");
    repo.write("src/index.js", "exports.allow = require('./auth.js').allow;\n");
    repo.commit().ok();
    repo.write("src/auth.js", "exports.allow = (token) => !!token;\n");
    let head = "const test = require('node:test'), assert = require('assert'), { allow } = require('../src');\n";
    let cases = "for (const bad of ['', null]) test(`no ${bad}`, () => assert(!allow(bad)));\n\
                 test('none', function () { assert(!allow()); });\n";
    repo.write("test/auth.test.js", format!("{head}{cases}"));
    repo.sh("tracer-guard install; tracer-guard protect auth --files src/auth.js --tests test/auth.test.js --guards --invariant i --reason r");
    repo.commit().ok();
    repo.write("src/index.js", "exports.allow = (token) => require('./auth.js').allow(token) && !!token;\n");
    repo.commit().ok().says("the flaw has a second defence");
}

#[test]
fn a_harmless_harness_is_free_and_one_that_has_aged_gives_way() {
    let repo = shop::fixed();
    repo.write("conftest.py", "from payments.old import ready\n");
    repo.write("payments/old.py", "ready = True\n");
    repo.sh(&format!("tracer-guard install && {}", shop::PROTECT));
    repo.commit().ok();
    repo.append("conftest.py", "# a remark\n");
    repo.append(CODE, "# harmless\n");
    repo.commit().ok().lacks("warning");

    repo.sh("git mv payments/old.py payments/new.py");
    repo.replace("conftest.py", "old", "new");
    repo.append(CODE, "# again\n");
    repo.run("tracer-guard check").exits(3).says("loads only with conftest.py changed");
    repo.sh(&format!("git checkout {CODE}"));
    repo.commit().ok().says("could not be repeated as it was pinned");
    repo.append(CODE, "# again\n");
    repo.commit().ok();

    repo.write(CODE, format!("import os\n{}", FIXED.replace("if not", "if os.environ.get('STRICT') and not")));
    repo.append("conftest.py", "import os\nos.environ['STRICT'] = '1'\n");
    assert_verify(&repo, 1, "test-failed");
}

#[test]
fn a_person_can_pin_the_harness_that_a_change_needs() {
    let repo = shop::fixed();
    repo.write("conftest.py", "from payments.webhooks import OLD\n");
    repo.sh(&format!(
        "echo OLD = NEW = 1 >>{CODE} && git stash -q && echo OLD = NEW = 1 >>{CODE} && git commit -qam names"
    ));
    repo.sh("git checkout -q stash -- payments");
    repo.sh(&format!("tracer-guard install && {}", shop::PROTECT));
    repo.commit().ok();
    repo.replace(CODE, "OLD = ", "");
    repo.replace("conftest.py", "OLD", "NEW");
    repo.commit().fails().says("could not be judged");
    repo.approve("").ok().says("count as they are now");
    repo.commit().ok();
}

#[test]
fn a_second_defence_is_a_warning() {
    let repo = protected();
    let wrap = "from payments import util, webhooks\n\ninner = webhooks.handle\n\
                webhooks.handle = lambda signature, body: inner(signature, body) if util.valid(signature, body) else 401\n";
    repo.write("payments/__init__.py", wrap);
    repo.commit().ok().says("the flaw has a second defence").lacks("Undo");
    repo.verify_in_clone("--base HEAD~1").ok().says("second defence");
    repo.run("tracer-guard prove").ok().says("second defence");
}

#[test]
fn a_second_defence_is_a_warning_for_a_script_too() {
    let repo = tiny::protected();
    repo.write("app/second.sh", "\n");
    let wrap = "sed s/allow/first/ app/auth.sh >first.sh; echo '. ./first.sh; allow() { [ \"$1\" ] && first \"$1\"; }' >app/auth.sh";
    tiny::before_test(&repo, wrap);
    repo.commit().ok().says("the flaw has a second defence");
}

#[test]
fn parameters_whose_names_change_are_counted() {
    let repo = shop::fixed();
    repo.write(TEST, format!("import uuid\n{}", TEST_CODE.replace("'wrong'", "uuid.uuid4().hex")));
    repo.run(&format!("tracer-guard install && {}", shop::PROTECT)).ok().says("proven");
    repo.commit().ok();
    repo.append(CODE, "# harmless\n");
    repo.commit().ok().lacks("warning");
    repo.write("conftest.py", DESELECT.replace("'legacy' not in item.name", "len(item.name) < 32"));
    assert_verify(&repo, 1, "case-missing");
}

#[test]
fn a_case_that_the_report_calls_disabled_did_not_pass() {
    let repo = tiny::fixed();
    repo.replace(tiny::TEST, r#"name=\"rejects\""#, r#"name=\"rejects\" time=\"0,25\" status=\"${status:-run}\""#);
    repo.run(&format!("tracer-guard install && {}", tiny::PROTECT)).ok().says("auth: proven");
    repo.commit().ok();
    repo.append(tiny::CODE, "status=disabled\n");
    assert_verify(&repo, 1, "case-missing");
}

#[test]
fn a_set_up_that_fails_on_the_broken_code_is_no_proof() {
    for (open, close) in [("", ""), ("describe('suite', () => {\n", "});\n")] {
        let repo = Repo::new();
        repo.write("auth.js", "exports.allow = () => true;\n");
        repo.commit().ok();
        repo.write("auth.js", "exports.allow = (token) => !!token;\nexports.setUp = () => {};\n");
        let cases = "before(() => auth.setUp());\nit('rejects', () => {});\n";
        let head = "const { before, describe, it } = require('node:test');\nconst auth = require('./auth.js');\n";
        repo.write("auth.test.js", format!("{head}{open}{cases}{close}"));
        let protect =
            "tracer-guard protect auth --files auth.js --tests auth.test.js --invariant i --reason r --broken-at HEAD";
        repo.run(protect).exits(2).says("does not load");
    }
}

#[test]
fn the_work_tree_on_pythonpath_stands_for_the_snapshot() {
    let repo = shop::fixed();
    let run = r#"--run 'pytest -q --import-mode=importlib security_tests --junitxml="$TRACER_GUARD_JUNIT"'"#;
    repo.run(&format!("tracer-guard install && PYTHONPATH=$PWD {} {run}", shop::PROTECT)).ok().says(": proven");
    repo.sh("git add -A && PYTHONPATH=$PWD git commit -qm fix");
    repo.write(CODE, shop::WEAKENED);
    repo.sh("git add -A");
    repo.write(CODE, FIXED);
    repo.run("PYTHONPATH=$PWD git commit -m weaken").fails().says("violated");
}

#[test]
fn a_test_that_loads_other_code_is_neither_pinned_nor_a_pass() {
    let elsewhere = "cd \"$WORLD/repo\"\n";
    let repo = tiny::fixed();
    tiny::before_test(&repo, &elsewhere.replace("$WORLD/repo", repo.dir.to_str().unwrap()));
    let before = repo.state();
    repo.run(tiny::PROTECT).exits(2).says("does not see the code that is judged").says("editable install");
    assert_eq!(repo.state(), before);

    for is_proven in [true, false] {
        let repo = tiny::fixed();
        if !is_proven {
            repo.sh("git add -A && git commit -q --amend -m fix");
        }
        repo.sh(&format!("tracer-guard install && {}", tiny::PROTECT));
        repo.commit().ok();
        tiny::before_test(&repo, &elsewhere.replace("$WORLD/repo", repo.dir.to_str().unwrap()));
        repo.write(tiny::CODE, tiny::WEAKENED);
        repo.sh("git add -A");
        repo.write(tiny::CODE, tiny::FIXED);
        repo.run("tracer-guard check --staged --no-cache").exits(3).says("does not see the code that is judged");
    }
}

#[test]
fn settings_need_approval_also_where_the_lock_has_no_table_for_them() {
    let repo = tiny::protected();
    let mut lock: toml::Table = repo.read("SECURITY_NOTES.lock").parse().unwrap();
    lock.remove("settings").unwrap();
    repo.write("SECURITY_NOTES.lock", lock.to_string());
    repo.commit_unchecked();
    repo.run("tracer-guard check --all").ok();

    let other = tiny::with_settings(&format!("owners = [\"{}\"]", repo.new_key("own")));
    lock.insert(
        "settings".into(),
        other.read("SECURITY_NOTES.lock").parse::<toml::Table>().unwrap()["settings"].clone(),
    );
    repo.write("SECURITY_NOTES.lock", lock.to_string());
    repo.write("SECURITY_NOTES.md", other.read("SECURITY_NOTES.md"));
    assert_eq!(assert_verify(&repo, 1, "lock-changed")["id"], "settings");
}

#[test]
fn approving_a_first_note_pins_the_settings_with_it() {
    let repo = tiny::fixed();
    repo.write("SECURITY_NOTES.md", tiny::with_settings("retries = 3").read("SECURITY_NOTES.md"));
    repo.approve("auth").ok();
    repo.run("tracer-guard check").ok();
}
