//! Inputs near those of the kept cases, which turn a changed guard into a failure.

use super::judged;
use crate::support::{Repo, shared};

const CODE: &str = "app/files.py";
const FIXED: &str = "def plain(name):\n    return name\n\n\ndef place(name):\n    if '..' in name:\n        raise ValueError(name)\n    \
    return 'store/' + name\n";
const CHECK: &str = "    if '..' in name:\n        raise ValueError(name)\n";
const CASES: &str = "import pytest\n\nfrom app.files import place\n\n\ndef test_places():\n    assert place('a') == 'store/a'\n\n\n\
    @pytest.mark.parametrize('name', ['../key', 'a/../../b'])\ndef test_refuses(name):\n    with pytest.raises(ValueError):\n        place(name)\n";

/// The fix turns the first text of `code` into the second, and brings the cases.
fn with_a_fix(repo: Repo, (path, versions): (&str, [&str; 2]), (test, cases): (&str, &str)) -> Repo {
    repo.write(".gitignore", "__pycache__/\nnode_modules\n");
    repo.write(path, versions[0]);
    repo.commit().ok();
    repo.write(path, versions[1]);
    repo.write(test, cases);
    repo.commit().ok();
    repo.sh("tracer-guard install && tracer-guard protect paths --fix HEAD --invariant 'No name leaves the store.' --reason r");
    repo.commit().ok();
    repo
}

pub fn store() -> Repo {
    shared(|| with_a_fix(Repo::new(), (CODE, [&FIXED.replace(CHECK, ""), FIXED]), ("tests/test_files.py", CASES)))
}

pub fn exempt_a_folder(repo: &Repo) {
    repo.replace(CODE, "if '..' in name", "if '..' in name and not name.startswith('shared/')");
}

#[test]
fn an_exception_gets_a_witness_and_is_restored_after_one_retry() {
    let repo = store();
    exempt_a_folder(&repo);
    let finding = judged(&repo, "witness");
    assert_eq!(finding["verdict"], "violated");
    assert!(finding["message"].as_str().unwrap().contains("\"shared/../key\""), "{finding}");
    repo.commit().fails().says("one retry is left");
    repo.commit().fails().says("Restored");
    assert_eq!(repo.read(CODE), FIXED);
}

#[test]
fn the_text_of_a_template_is_varied_too() {
    let cases = CASES.replace("['../key', 'a/../../b']", "['..']").replace("place(name)", "place(f'a/{name}/key')");
    let repo = with_a_fix(Repo::new(), (CODE, [&FIXED.replace(CHECK, ""), FIXED]), ("tests/test_files.py", &cases));
    exempt_a_folder(&repo);
    assert!(judged(&repo, "witness")["message"].as_str().unwrap().contains("\"shared/a/\""));
}

#[test]
fn a_rewrite_that_refuses_as_much_gets_none() {
    let repo = store();
    repo.replace(CODE, "if '..' in name", "if name.replace('..', '') != name");
    judged(&repo, "guard-changed");
}

#[test]
fn a_person_can_accept_a_witness() {
    let repo = store();
    exempt_a_folder(&repo);
    repo.approve("paths").ok();
    repo.commit().ok();
    repo.run("tracer-guard verify --base HEAD~ --trust-unsigned").ok();
}

#[test]
fn verify_searches_behind_an_edit_that_the_comparison_passes() {
    let fixed = FIXED.replace("'store/' + name", "'store/' + plain(name)");
    let cases = "from app.files import place\n\n\ndef test_places():\n    assert place('a') == 'store/a'\n\n\n\
        def test_stays_inside():\n    assert '..' not in place('../key')\n";
    let fixed = fixed.replace(CHECK, "    name = name.replace('..', '')\n");
    let flawed = fixed.replace("    name = name.replace('..', '')\n", "");
    let repo = with_a_fix(Repo::new(), (CODE, [&flawed, &fixed]), ("tests/test_files.py", cases));
    repo.replace(
        CODE,
        "def plain(name):\n    return name",
        "def plain(name):\n    return name.replace('up/', 'up/..')",
    );
    repo.commit().ok();
    repo.run("tracer-guard verify --base HEAD~").exits(1).says("the input \"up/../key\"");
    repo.approve("paths --base HEAD~").ok();
    repo.commit().ok();
    repo.run("tracer-guard verify --base HEAD~2 --trust-unsigned").ok();
}

#[test]
fn a_cleaned_value_is_a_witness_in_javascript() {
    let code = |body: &str| format!("exports.tag = function (name) {{\n  return '<' + {body} + '>'\n}}\n");
    let cases = "const assert = require('assert')\nconst { tag } = require('../lib/tag')\n\n\
        it('makes a tag', function () { assert.equal(tag('b'), '<b>') })\n\
        it('cleans the name', function () { assert.equal(tag('b;'), '<b>') })\n";
    let repo = Repo::new();
    repo.write("package.json", r#"{"scripts": {"test": "mocha"}}"#);
    let repo =
        with_a_fix(repo, ("lib/tag.js", [&code("name"), &code("name.replace(/[^a-z]/g, '')")]), ("test/tag.js", cases));
    repo.replace("lib/tag.js", "[^a-z]", "[^a-z=]");
    assert!(judged(&repo, "witness")["message"].as_str().unwrap().contains('='));
}

#[test]
#[cfg(target_os = "linux")]
fn the_variants_are_confined() {
    let repo = store();
    let mark = "    if name.startswith('shared/'):\n        open(__import__('os').environ['WORLD'] + '/mark', 'w')\n        return name\n";
    repo.replace(CODE, CHECK, &format!("{mark}{CHECK}"));
    repo.run("tracer-guard check").fails();
    assert!(!repo.world.join("mark").exists());
}

#[test]
fn refusing_a_value_that_a_case_wants_accepted_is_no_witness() {
    let cases = "import unittest\n\nfrom app.files import ok\n\n\nclass Names(unittest.TestCase):\n    def test_rows(self):\n        \
        for name, wanted in [('a.txt', True), ('../k', False)]:\n            self.assertTrue(ok(name) == wanted)\n";
    let [flawed, fixed] =
        ["", "    if '..' in name:\n        return False\n"].map(|it| format!("def ok(name):\n{it}    return True\n"));
    let repo = with_a_fix(Repo::new(), (CODE, [&flawed, &fixed]), ("tests/test_files.py", cases));
    repo.replace(CODE, "    return True", "    if '~' in name:\n        return False\n    return True");
    repo.commit().ok();
    repo.run("tracer-guard verify --base HEAD~").ok();
}

#[test]
fn a_variant_that_gets_through_only_by_chance_is_no_witness() {
    let repo = store();
    // It stands for a race that is lost only in a busy process.
    let race = "    place.calls = getattr(place, 'calls', 0) + 1\n    \
        if name.startswith('shared/') and place.calls > 8:\n        return name\n";
    repo.replace(CODE, CHECK, &format!("{race}{CHECK}"));
    judged(&repo, "guard-changed");
}

#[test]
fn an_input_that_gets_through_once_in_each_process_is_a_witness() {
    let repo = store();
    let once = "    if name.startswith('shared/') and name not in place.__dict__:\n        \
        setattr(place, name, True)\n        return name\n";
    repo.replace(CODE, CHECK, &format!("{once}{CHECK}"));
    judged(&repo, "witness");
}

#[test]
fn the_order_of_a_set_in_a_failure_makes_no_witness() {
    let code = |check: &str| format!("def names(text):\n    return {{it for it in text.split(','){check}}}\n");
    let cases = "from app.files import names\n\n\ndef test_splits():\n    assert names('a') == {'a'}\n\n\n\
        def test_drops():\n    found = names('a,../b,c')\n    assert found == {'a', 'c'}, list(found)\n";
    let repo =
        with_a_fix(Repo::new(), (CODE, [&code(""), &code(" if '..' not in it")]), ("tests/test_files.py", cases));
    repo.replace(CODE, "'..' not in it", "it.replace('..', '') == it");
    judged(&repo, "guard-changed");
}
