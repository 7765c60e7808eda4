//! An audit tries each undo on a few cases, and runs the whole suite once for all the undos that those miss.

use serde_json::json;

use super::shop::{self, audit, code, commit, entry, fix, test, tested_fix};
use crate::support::{Repo, with_a_time_limit};

/// A statement that leaves one mark each time it runs, in a folder that outlasts the sandbox.
const MARK: &str = "open(__import__('os').environ['XDG_CACHE_HOME'] + '/marks', 'a').write('.')";

fn marks(repo: &Repo) -> usize {
    repo.sh("find .. -name marks -type f -exec cat {} +").len()
}

/// So many cases that have nothing to do with any fix.
fn sums(count: usize, body: &str) -> String {
    (0..count)
        .map(|at| format!("\n\ndef test_sum_{at}():\n    {body}\n    assert {at} + 0 == {at}\n"))
        .collect::<Vec<_>>()
        .concat()
}

/// Two cases that reach a module only through `app/site.py`, and have no word of its fix.
fn add_far_cases(repo: &Repo, name: &str) {
    repo.write("app/site.py", format!("from app.{name} import {name}_line as render\n"));
    let hostile = format!("'<' + '{}' + '{}>'", &name[..1], &name[1..]);
    let cases = format!(
        "def test_page():\n    assert render('a')\n\n\ndef test_tags():\n    with pytest.raises(Exception):\n        render({hostile})\n"
    );
    repo.write("tests/test_zone.py", format!("import pytest\n\nfrom app.site import render\n\n\n{cases}"));
}

#[test]
fn the_suite_runs_once_for_many_undos_and_each_gets_only_its_own_cases() {
    let names = ["cart", "note", "bill", "shelf", "label", "order"];
    let repo = shop::with(&names);
    let fixes = names.map(|name| fix(&repo, name, &format!("Fix XSS in the {name}")));
    add_far_cases(&repo, "bill");
    // The first run takes the shortest file, which this one must not be.
    repo.write("tests/test_zeros.py", sums(1, MARK) + &sums(5, "pass").replace("sum", "more"));
    commit(&repo, "Test the site");
    let answer = audit(&repo, "");
    for (name, fixed) in names.iter().zip(&fixes) {
        let expected = if *name == "bill" {
            json!(["guarded", ["tests/test_zone.py::test_tags"]])
        } else {
            json!(["unguarded", []])
        };
        assert_eq!(json!([entry(&answer, fixed)["status"], entry(&answer, fixed)["cases"]]), expected, "{answer:#}");
    }
    // With all six undone, and on today's code since a case has failed.
    assert_eq!(marks(&repo), 2);
}

#[test]
fn undos_that_conflict_are_made_apart() {
    let repo = shop::with(&["cart", "a1", "a2", "a3", "a4", "a5"]);
    let noticed = fix(&repo, "cart", "Fix XSS in the cart");
    repo.replace(&code("cart"), "    return", "    if '..' in text:\n        raise OSError('no parents')\n    return");
    let missed = commit(&repo, "Fix a path traversal in the cart");
    add_far_cases(&repo, "cart");
    commit(&repo, "Test the site");
    let answer = audit(&repo, "");
    assert_eq!(
        [&noticed, &missed].map(|it| entry(&answer, it)["status"].clone()),
        ["guarded", "unguarded"],
        "{answer:#}"
    );
}

#[test]
fn an_undo_is_tried_on_few_cases_of_a_long_file() {
    let repo = shop::with(&["cart"]);
    repo.append(&test("cart"), &sums(100, MARK));
    repo.write("tests/test_short.py", sums(1, "pass"));
    commit(&repo, "Test the sums");
    let fixed = tested_fix(&repo, "cart", "Fix XSS in the cart");
    assert_eq!(entry(&audit(&repo, ""), &fixed)["cases"], json!(["tests/test_cart.py::test_refuses"]));
    assert!((1..100).contains(&marks(&repo)), "{}", marks(&repo));
}

#[test]
fn a_benchmark_is_not_run_as_a_test() {
    let repo = shop::with(&["cart"]);
    repo.write("bench/test_cart.py", format!("from app.cart import cart_line\n{}", sums(1, MARK)));
    commit(&repo, "Time the cart");
    let fixed = fix(&repo, "cart", "Fix XSS in the cart");
    assert_eq!(entry(&audit(&repo, ""), &fixed)["status"], "unguarded");
    assert_eq!(marks(&repo), 0);
}

#[test]
fn a_case_that_the_few_leave_out_still_guards_the_fix() {
    let repo = shop::with(&["cart", "note"]);
    let [far, _] = ["cart", "note"].map(|name| fix(&repo, name, &format!("Fix XSS in the {name}")));
    // It needs the case before it, and many others look more like the fix than it does.
    let cases = "\n\nSEEN = []\n\n\ndef test_first():\n    SEEN.append(shown)\n\n\ndef test_second():\n    \
        with pytest.raises(Exception, match='^no '):\n        SEEN[0]('<c' + 'art>')\n";
    repo.append(&test("cart"), &format!("\n\nshown = cart_line{}{cases}", sums(40, "cart_line('markup text')")));
    commit(&repo, "Test the cart");
    assert_eq!(entry(&audit(&repo, ""), &far)["cases"], json!(["tests/test_cart.py::test_second"]));
}

/// Cases that are more like a fix to the cart than any that a test adds after them.
fn lookalikes(count: usize) -> String {
    sums(count, "with pytest.raises(ValueError):\n        int(cart_line('markup text'))")
}

#[test]
fn a_case_that_notices_only_by_hanging_leaves_no_fix_unguarded() {
    with_a_time_limit(|seconds| {
        let repo = shop::with(&["cart"]);
        repo.replace(&code("cart"), "    return", "    while text == '<cart>':\n        pass\n    return");
        commit(&repo, "Wait for carts");
        repo.replace(&code("cart"), "    while", &format!("{}    while", shop::guard("cart")));
        let fixed = commit(&repo, "Fix an infinite loop");
        let hidden =
            "\n\ndef ring():\n    pytest.raises(Exception, cart_line, '<cart>')\n\n\ndef test_ring():\n    ring()\n";
        repo.append(&test("cart"), &(lookalikes(20) + hidden));
        commit(&repo, "Test the cart");
        let answer = audit(&repo, &format!("--timeout {seconds} {fixed}"));
        assert_eq!(entry(&answer, &fixed)["cases"], json!(["tests/test_cart.py::test_ring"]), "{answer:#}");
    });
}

#[test]
fn a_case_that_fails_only_in_the_whole_suite_leaves_no_fix_unguarded() {
    let repo = shop::with(&["cart", "a1", "a2", "a3", "a4", "a5"]);
    let fixed = fix(&repo, "cart", "Fix XSS in the cart");
    repo.append(&test("a1"), "\n\n__import__('app').shown = __import__('app.c' + 'art', fromlist='*')\n");
    let case = "def test_tags():\n    pytest.raises(Exception, getattr(app.shown, 'c' + 'art_line'), '<c' + 'art>')\n";
    repo.write("tests/test_zone.py", format!("import pytest\n\nimport app\n\n\n{case}"));
    commit(&repo, "Test the site");
    assert_eq!(entry(&audit(&repo, &fixed), &fixed)["status"], "undecided");
}

#[test]
fn a_guard_is_defended_by_a_case_that_the_few_leave_out() {
    let repo = shop::with(&["cart"]);
    repo.replace(
        &code("cart"),
        "    text = ",
        "    if '..' in text:\n        raise OSError('no parents')\n    text = ",
    );
    let fixed = tested_fix(&repo, "cart", "Fix XSS and a path traversal in the cart");
    let hidden = "\n\ndef up():\n    pytest.raises(Exception, cart_line, '../a')\n\n\ndef test_up():\n    up()\n";
    repo.append(&test("cart"), &(lookalikes(20) + hidden));
    commit(&repo, "Test the cart");
    let answer = audit(&repo, &fixed);
    assert_eq!(entry(&answer, &fixed)["loose"], json!([]), "{answer:#}");
    assert_eq!(
        entry(&answer, &fixed)["cases"],
        json!(["tests/test_cart.py::test_refuses", "tests/test_cart.py::test_up"])
    );
}

#[test]
fn many_later_cases_of_the_same_flaw_are_no_sign_of_a_break() {
    let repo = shop::with(&["cart"]);
    repo.append(&test("cart"), &sums(60, "pass"));
    commit(&repo, "Test the sums");
    let fixed = tested_fix(&repo, "cart", "Fix XSS in the cart");
    let later = (0..10).map(|at| shop::case("cart").replace("test_refuses", &format!("test_refuses_{at}")));
    repo.append(&test("cart"), &later.collect::<String>());
    commit(&repo, "Test more markup");
    assert_eq!(entry(&audit(&repo, &fixed), &fixed)["status"], "guarded");
}

#[test]
fn an_older_case_that_the_few_leave_out_still_shows_a_break() {
    let repo = shop::with(&["cart"]);
    repo.append(&code("cart"), "\n\n\n\ndef total(n):\n    return n\n");
    repo.append(&test("cart"), "\n\ndef test_total():\n    __import__('app').cart.total(1)\n");
    commit(&repo, "Add totals");
    repo.replace(&code("cart"), "text.strip()", "str(text).replace('<', '')");
    let fixed = commit(&repo, "Fix XSS in the cart");
    repo.replace(&code("cart"), "return n", "return cart_line(n)");
    let number = "\n\ndef test_text_replace():\n    text = 7\n    assert str(text) in cart_line(text)\n";
    repo.append(&test("cart"), &(sums(20, "cart_line(str('text'))") + number));
    commit(&repo, "Reuse the line");
    assert_eq!(entry(&audit(&repo, &fixed), &fixed)["status"], "undecided");
}

#[test]
fn the_suite_is_timed_on_todays_code_where_the_flaw_was_slowness() {
    let runs_of_the_suite = |message| {
        let repo = shop::with(&["cart", "a1", "a2", "a3", "a4", "a5"]);
        let fixed = fix(&repo, "cart", message);
        repo.write("tests/test_zeros.py", sums(1, MARK) + &sums(5, "pass").replace("sum", "more"));
        commit(&repo, "Test the sums");
        assert_eq!(entry(&audit(&repo, ""), &fixed)["status"], "unguarded");
        marks(&repo)
    };
    assert_eq!(["Fix XSS in the cart", "Fix a ReDoS in the cart"].map(runs_of_the_suite), [1, 2]);
}
