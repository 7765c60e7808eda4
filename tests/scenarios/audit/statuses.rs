//! What `audit` concludes of each fix, and what it takes to get there.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::shop::{self, audit, code, commit, entry, fix, guard, test, tested_fix};
use crate::support::with_a_time_limit;

#[test]
fn each_status_comes_with_its_evidence_and_nothing_changes() {
    let repo = shop::with(&["cart", "note", "bill", "menu"]);
    repo.replace(
        &code("cart"),
        "    text =",
        "    if len(text) > 99:\n        raise ValueError('too long')\n    text =",
    );
    let guarded = tested_fix(&repo, "cart", "Fix XSS in the cart");
    let unguarded = fix(&repo, "note", "Fix XSS in notes");
    let reverted = tested_fix(&repo, "bill", "Fix XSS in the bill");
    let gone = fix(&repo, "menu", "Fix XSS in the menu");
    repo.sh(&format!("git checkout -qb side && git checkout {reverted}~ -- {} {}", code("bill"), test("bill")));
    repo.append(&code("bill"), "\n\ndef total(prices):\n    return sum(prices)\n");
    let culprit = commit(&repo, "Add totals");
    repo.sh(&format!("git checkout -q main && git rm -q {} {}", code("menu"), test("menu")));
    repo.sh("git commit -qm 'Drop the menu' && git merge -q --no-edit side");
    let state = || repo.state() + &repo.sh("find .git -type f -exec cksum {} + | sort");
    let (before, outcome) = (state(), repo.run("tracer-guard audit --format json"));
    let answer = outcome.exits(1).says("4/4").json();
    assert_eq!(state(), before);
    let statuses = [&guarded, &unguarded, &reverted, &gone].map(|commit| entry(&answer, commit)["status"].clone());
    assert_eq!(statuses, ["guarded", "unguarded", "reverted", "gone"]);
    let found = entry(&answer, &guarded);
    assert_eq!(
        [&found["cases"], &found["files"]],
        [&json!(["tests/test_cart.py::test_refuses"]), &json!(["app/cart.py"])]
    );
    assert_eq!(found["loose"], json!(["app/cart.py:2: if len(text) > 99:"]));
    assert_eq!(entry(&answer, &reverted)["reverted_by"], culprit);
    for (commit, passes) in [(&guarded, false), (&unguarded, true)] {
        repo.write("../undo.patch", entry(&answer, commit)["undo"].as_str().unwrap());
        let tests = repo.run("git apply ../undo.patch && python3 -m pytest -q -p no:cacheprovider");
        assert_eq!(tests.code == Some(0), passes, "{tests}");
        repo.sh("git checkout -q .");
    }
}

#[test]
fn a_fix_that_only_a_generated_case_notices_is_never_unguarded() {
    let repo = shop::with(&["cart", "note"]);
    let generated = |name: &str, made: &str| {
        format!(
            "\n\ndef expand(case):\n    globals()[{made}] = lambda: case('<{name}>')\n\n\n\
             @expand\ndef test_refuses(text):\n    with pytest.raises(ValueError):\n        {name}_line(text)\n"
        )
    };
    repo.append(&test("cart"), &generated("cart", "case.__name__ + '_0_markup'"));
    let traced = fix(&repo, "cart", "Fix XSS in the cart");
    let untraced = fix(&repo, "note", "Fix XSS in notes");
    repo.append(&test("note"), &generated("note", "'test_number_one'"));
    commit(&repo, "Test more");
    let answer = audit(&repo, "");
    let statuses = [&traced, &untraced].map(|commit| entry(&answer, commit)["status"].clone());
    assert_eq!(statuses, ["guarded", "undecided"], "{answer:#}");
    repo.sh("tracer-guard install && tracer-guard adopt");
    repo.run(&format!("tracer-guard protect note --fix {untraced} --tests {}", test("note"))).ok().says("proven");
    commit(&repo, "Protect");
    repo.replace(&code("cart"), "    if '<", "    if len(text) > 80 and '<");
    repo.run("git commit -qam Simplify").exits(1).says("test_refuses_0_markup");
}

#[test]
fn a_fix_that_moved_or_was_replaced_is_not_reverted() {
    let repo = shop::with(&["cart", "note"]);
    let (moved, replaced) = (tested_fix(&repo, "cart", "Fix XSS in the cart"), fix(&repo, "note", "Fix XSS in notes"));
    repo.write("app/checks.py", "def checked(show):\n    def wrapper(words):\n        if words.count('<'):\n            raise ValueError(words)\n        return show(words)\n    return wrapper\n");
    repo.replace(&code("cart"), &guard("cart"), "");
    repo.replace(&code("cart"), "def cart", "from app.checks import checked\n\n\n@checked\ndef cart");
    repo.replace(&code("note"), &guard("note"), "");
    repo.replace(&code("note"), "(text):\n", "(text):\n    text = html.escape(text)\n");
    repo.write(code("note"), format!("import html\n\n\n{}", repo.read(code("note"))));
    commit(&repo, "Rework the checks");
    let answer = repo.run("tracer-guard audit --format json").ok().json();
    assert_eq!(
        [&entry(&answer, &moved)["status"], &entry(&answer, &replaced)["status"]],
        ["gone", "undecided"],
        "{answer:#}"
    );
}

#[test]
fn a_fix_that_lost_a_redundant_half_is_not_reverted_because_its_old_cases_are_outdated() {
    let repo = shop::with(&["cart"]);
    let module = |first: &str, second: &str, label: &str| {
        format!(
            "def label(text):\n{first}    return '{label}: ' + text\n\n\n\
             def cart_line(text):\n{second}    return label(text)\n"
        )
    };
    let clean = "    text = text.replace('<', '')\n";
    repo.write(code("cart"), module("", "", "cart"));
    commit(&repo, "Split the line");
    repo.write(code("cart"), module(clean, clean, "cart"));
    repo.append(&test("cart"), "\n\ndef test_cleans():\n    assert cart_line('<a') == 'cart: a'\n");
    let fixed = commit(&repo, "Fix XSS in the cart");
    repo.write(code("cart"), module(clean, clean, "basket"));
    repo.write(test("cart"), repo.read(test("cart")).replace("cart: ", "basket: "));
    commit(&repo, "Call it a basket");
    repo.write(code("cart"), module(clean, "", "basket"));
    commit(&repo, "Clean only once");
    let answer = repo.run("tracer-guard audit --format json").ok().json();
    assert_eq!(entry(&answer, &fixed)["status"], "guarded", "{answer:#}");
}

#[test]
fn an_undo_that_does_not_load_is_no_miss_though_the_fixs_own_test_file_passes() {
    let repo = shop::with(&["cart", "note"]);
    let module = |import: &str, value: &str| {
        format!("import {import}\n\n\ndef cart_line(text):\n    return 'cart: ' + {value}\n")
    };
    repo.write(code("cart"), module("a_package_that_has_gone as old", "old.trim(text)"));
    commit(&repo, "Trim with a package");
    repo.write(code("cart"), module("shlex", "shlex.quote(text)"));
    repo.append(&test("note"), "\n\ndef test_trims():\n    assert note_line(' a') == 'note: a'\n");
    let fixed = commit(&repo, "Fix a shell injection in the cart");
    let answer = audit(&repo, "");
    let found = entry(&answer, &fixed);
    assert!(!found["undo"].as_str().unwrap_or_default().contains("has_gone"), "{answer:#}");
    assert_eq!(found["status"], "undecided", "{answer:#}");
}

#[test]
fn a_fix_that_went_with_a_retired_helper_is_not_reverted() {
    let repo = shop::with(&["cart"]);
    repo.write("app/compat.py", "bounded_strip = str.strip\n");
    commit(&repo, "Serve old versions");
    repo.replace(&code("cart"), "text.strip()", "compat.bounded_strip(text)");
    let fixed = commit(&repo, "Fix a denial of service on old versions");
    repo.sh("git checkout HEAD~ -- app/cart.py && git rm -q app/compat.py && git commit -qm 'Drop old versions'");
    assert_eq!(entry(&audit(&repo, ""), &fixed)["status"], "undecided");
}

#[test]
fn a_case_far_from_the_fix_still_guards_it() {
    let repo = shop::with(&["cart", "a1", "a2", "a3", "a4", "a5"]);
    let fixed = fix(&repo, "cart", "Fix XSS");
    repo.write("app/site.py", "from app.cart import cart_line as render\n");
    let cases = "def test_page():\n    assert render('a')\n\n\ndef test_tags():\n    with pytest.raises(ValueError):\n        render('<' + 'ca' + 'rt>')\n";
    repo.write("tests/test_zone.py", format!("import pytest\n\nfrom app.site import render\n\n\n{cases}"));
    commit(&repo, "Test the site");
    assert_eq!(entry(&audit(&repo, ""), &fixed)["cases"], json!(["tests/test_zone.py::test_tags"]));

    let unguarded = fix(&repo, "a1", "Fix XSS in the first page");
    repo.write("tests/docker/conftest.py", "import a_package_that_is_not_installed\n");
    repo.write("tests/docker/test_live.py", "def test_live():\n    assert 1 + 1 == 2\n");
    commit(&repo, "Test in a container");
    let answer = audit(&repo, "");
    assert_eq!(entry(&answer, &fixed)["cases"], json!(["tests/test_zone.py::test_tags"]), "{answer:#}");
    assert!(entry(&answer, &unguarded)["why"].as_str().unwrap().starts_with("no case in tests/"), "{answer:#}");
}

#[test]
fn a_file_that_hangs_or_fails_costs_only_its_own_fix() {
    with_a_time_limit(|seconds| {
        let repo = shop::with(&["cart", "note", "bill"]);
        let fixes = ["cart", "note", "bill"].map(|name| tested_fix(&repo, name, &format!("Fix XSS in {name}")));
        repo.replace(&test("note"), "import pytest", "import time\n\nimport pytest\n\ntime.sleep(600)");
        repo.replace(
            &test("bill"),
            "def test_refuses():\n",
            "def test_refuses():\n    raise ConnectionError('no service')\n",
        );
        commit(&repo, "Test against the service");
        let answer = audit(&repo, &format!("--timeout {seconds}"));
        assert_eq!(
            fixes.each_ref().map(|commit| entry(&answer, commit)["status"].clone()),
            ["guarded", "undecided", "undecided"],
            "{answer:#}"
        );
        assert!(entry(&answer, &fixes[2])["why"].as_str().unwrap().contains("tests/test_bill.py"), "{answer:#}");
    });
}

#[test]
fn tests_that_cannot_run_or_see_decide_nothing() {
    let repo = shop::with(&["cart"]);
    let fixed = tested_fix(&repo, "cart", "Fix XSS");
    repo.run("tracer-guard audit --run no-such-runner").exits(2).says("no-such-runner: not found").says("--run CMD");
    repo.run("tracer-guard adopt --run no-such-runner; git clean -fdq").says("undecided").says("could not be started");
    let blind = format!(
        "--run 'cp -R {}/app . && python3 -m pytest --junitxml=\"$TRACER_GUARD_JUNIT\" \"$@\"'",
        repo.dir.display()
    );
    assert_eq!(entry(&audit(&repo, &blind), &fixed)["why"], "the tests load another copy of the code");
    repo.sh("git rm -rq tests && git commit -qm 'Drop the tests'");
    repo.run("tracer-guard audit").ok().says("the project has no tests").says("adopt` also guards");
}

#[test]
fn a_killed_audit_goes_on_where_it_was() {
    let repo = shop::with(&["cart", "note"]);
    tested_fix(&repo, "note", "Fix XSS in notes");
    tested_fix(&repo, "cart", "Fix XSS in the cart");
    let run = "echo \"$@\" >>\"$WORLD/runs\"; case $* in *note*) while [ -e \"$WORLD/hold\" ]; do sleep 1; done; esac; \
        python3 -m pytest --junitxml=\"$TRACER_GUARD_JUNIT\" \"$@\"";
    let audit = format!("tracer-guard audit --no-sandbox --run '{run}'");
    repo.sh(&format!("{audit} HEAD >/dev/null; : >\"$WORLD/hold\"; : >\"$WORLD/runs\""));
    let mut child = repo.command(&format!("exec {audit}")).stdout(Stdio::piped()).spawn().unwrap();
    let mut rows = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(rows.any(|row| row.starts_with("1/2  guarded")));
    child.kill().unwrap();
    child.wait().unwrap();
    repo.run(&format!("rm \"$WORLD/hold\"; {audit} --format html >report.html")).ok().says("2/2  guarded");
    let runs = repo.read("../runs");
    repo.run(&audit).ok().says("2 guarded");
    assert_eq!(repo.read("../runs"), runs);
    repo.run(&format!("{audit} --fresh")).ok();
    assert_ne!(repo.read("../runs"), runs);
    repo.replace(&test("cart"), "test_refuses", "_refuses");
    repo.run(&audit).ok().says("1 unguarded, 1 guarded");
}

#[test]
fn old_code_that_fails_the_cases_for_another_reason_shows_no_gap() {
    let repo = shop::with(&["note"]);
    let fixed = fix(&repo, "note", "Fix XSS in notes");
    repo.write(
        code("note"),
        "import html\n\n\ndef note_line(text):\n    return ''.join(['<p>', html.escape(text), '</p>'])\n",
    );
    repo.replace(&test("note"), "'note: a'", "'<p>a</p>'");
    repo.append(&test("note"), "\n\ndef test_escapes():\n    assert note_line('<note>') == '<p>&lt;note&gt;</p>'\n");
    repo.append(&test("note"), "\n\ndef test_is_there():\n    assert callable(note_line)\n");
    commit(&repo, "Write paragraphs");
    assert_eq!(entry(&audit(&repo, ""), &fixed)["status"], "undecided");
}

#[test]
fn an_old_line_that_is_back_is_a_reverted_fix_unless_the_defence_has_moved() {
    let flawed = "from html import escape\n\n\ndef note_line(text):\n    return 'note: ' + text\n\n\n\
        def page(text):\n    line = note_line(text)\n    return line\n";
    let helper = "def page(text):\n    text = tidy(text)\n";
    for (old, new, is_reverted) in [
        ("", "", true),
        ("    return line", "    print(line)\n    return line", true),
        ("    return 'note", "    text = escape(text)\n    return 'note", false),
        ("def page(text):\n", &format!("def tidy(text):\n    return escape(text)\n\n\n{helper}"), false),
    ] {
        let repo = shop::with(&["note"]);
        repo.write(code("note"), flawed);
        commit(&repo, "Add a page");
        repo.replace(&code("note"), "+ text", "+ escape(text)");
        let fixed = commit(&repo, "Fix XSS in notes");
        repo.write(code("note"), flawed.replacen(old, new, 1));
        commit(&repo, "Rewrite");
        assert_eq!(entry(&audit(&repo, &fixed), &fixed)["status"] == "reverted", is_reverted, "{new}");
    }
}

#[test]
fn a_fix_that_was_reverted_and_made_again_in_another_way_is_not_reverted() {
    let repo = shop::with(&["note"]);
    let fixed = fix(&repo, "note", "Fix XSS in notes");
    repo.sh("git revert --no-edit HEAD");
    assert_eq!(entry(&audit(&repo, &fixed), &fixed)["status"], "reverted");
    repo.replace(&code("note"), "(text):\n", "(text):\n    text = text.replace('<', '&lt;')\n");
    commit(&repo, "Fix XSS by escaping");
    assert_eq!(entry(&audit(&repo, &fixed), &fixed)["status"], "undecided");
}

#[test]
fn a_fix_is_not_reverted_if_a_case_that_the_flaw_failed_passes_under_another_defence() {
    let repo = shop::with(&["note"]);
    repo.replace(&code("note"), "(text):\n", "(text):\n    text = text.replace('<', '')\n");
    repo.append(&test("note"), "\n\ndef test_has_no_tag():\n    assert '<' not in note_line('<a')\n");
    repo.append(&test("note"), "\n\ndef test_drops_it():\n    assert note_line('<a') == 'note: a'\n");
    let fixed = commit(&repo, "Fix XSS in notes");
    repo.sh("git revert --no-edit HEAD");
    assert_eq!(entry(&audit(&repo, &fixed), &fixed)["status"], "reverted");
    let wrapper = "\n\nplain = note_line\nnote_line = lambda words: plain(words.translate({60: '&lt;'}))\n";
    repo.append(&code("note"), wrapper);
    commit(&repo, "Wrap it");
    assert_eq!(entry(&audit(&repo, &fixed), &fixed)["status"], "undecided");
}

#[test]
fn a_fix_whose_case_fails_as_it_did_is_reverted_whatever_else_passes_or_the_message_says() {
    let repo = shop::with(&["note"]);
    repo.append(&code("note"), "\n\ndef width():\n    return 70\n");
    commit(&repo, "Add a width");
    repo.replace(&code("note"), "70", "80");
    repo.append(&test("note"), "\n\ndef test_width():\n    from app.note import width\n    assert width() == 80\n");
    let fixed = tested_fix(&repo, "note", "Fix XSS in notes");
    repo.replace(&code("note"), &guard("note"), "");
    repo.replace(&code("note"), "(text):\n", "(text):\n    text = text[:1000]\n");
    commit(&repo, "Fix a denial of service through long notes");
    assert_eq!(entry(&audit(&repo, &fixed), &fixed)["status"], "reverted");
}
