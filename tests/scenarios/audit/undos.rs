//! An undo counts only if it reopens the flaw.

use serde_json::json;

use super::shop::{self, audit, code, commit, entry, fix, test, tested_fix};
use crate::presets::{cargo, go};
use crate::support::Repo;

#[test]
fn an_undo_that_only_refuses_more_guards_nothing() {
    let repo = shop::with(&["link"]);
    repo.write(code("link"), "from html import escape\n\n\ndef link_line(text):\n    return escape(text)\n");
    repo.replace(&test("link"), "'link: a'", "'a'");
    commit(&repo, "Escape");
    let exemption = "    if text.startswith('#'):\n        return text\n";
    repo.replace(&code("link"), "    return escape", &format!("{exemption}    return escape"));
    repo.append(&test("link"), "\n\ndef test_keeps_an_anchor():\n    assert link_line('#a&b') == '#a&b'\n");
    let fixed = commit(&repo, "Fix XSS in links, and keep anchors");
    let answer = audit(&repo, "");
    assert_eq!(entry(&answer, &fixed)["status"], "undecided", "{answer:#}");
    assert!(entry(&answer, &fixed)["why"].as_str().unwrap().contains("only refuses more"), "{answer:#}");
}

#[test]
fn a_guard_that_no_case_defends_is_named_by_the_audit_the_note_and_the_status() {
    let repo = shop::with(&["login"]);
    repo.replace(
        &code("login"),
        "def login_line(text):\n",
        "from hmac import compare_digest\n\n\ndef login_line(text):\n    compare_digest('a', 'b')\n",
    );
    let fixed = tested_fix(&repo, "login", "Fix a timing attack on the login");
    assert_eq!(entry(&audit(&repo, ""), &fixed)["loose"], json!(["app/login.py:5: compare_digest('a', 'b')"]));
    repo.sh("tracer-guard adopt");
    assert!(repo.read("SECURITY_NOTES.md").contains("undefended = [\"app/login.py: compare_digest('a', 'b')\"]"));
    repo.run("tracer-guard status").says("defended by no case: app/login.py: compare_digest");
}

/// The stored undo of a fix that turns the first text of `link_line` into the second, and brings `cases`. A later commit
/// rewords it, so that it cannot simply be reverted.
fn undo_of(versions: [&str; 2], cases: &str, reworded: [&str; 2]) -> String {
    let repo = shop::with(&["link"]);
    repo.write(code("link"), versions[0]);
    repo.write(test("link"), "import pytest\n\nfrom app.link import link_line\n");
    commit(&repo, "Add links");
    repo.write(code("link"), versions[1]);
    repo.append(&test("link"), cases);
    let fixed = commit(&repo, "Fix an open redirect");
    repo.replace(&code("link"), reworded[0], reworded[1]);
    commit(&repo, "Reword");
    let answer = audit(&repo, &fixed);
    assert_eq!(entry(&answer, &fixed)["status"], "guarded", "{answer:#}");
    entry(&answer, &fixed)["undo"].as_str().unwrap().to_owned()
}

const LINK_CASES: &str = "\n\ndef test_stays_here():\n    assert link_line('/a') == ['/a']\n\n\n\
    def test_goes_nowhere_else():\n    assert link_line('https://elsewhere') == ['/']\n";

#[test]
fn an_undo_that_fails_a_case_which_passed_with_the_flaw_has_only_broken_something() {
    let flawed = "def link_line(url):\n    sent = []\n    send(sent, url)\n    return sent\n\n\ndef send(sent, url):\n    sent.append(url)\n";
    let fixed = flawed.replace(
        "    sent.append(url)",
        "    if url.startswith('/'):\n        sent.append(url)\n        return\n    sent.append('/')",
    );
    let undo = undo_of([flawed, &fixed], LINK_CASES, ["sent.append('/')", "sent.extend(['/'])"]);
    assert!(!undo.contains("False and"), "{undo}");
}

#[test]
fn an_undo_that_crashes_where_the_flaw_did_not_reopens_nothing() {
    let flawed = "def link_line(url):\n    return [url.strip()]\n";
    let fixed = "def link_line(url):\n    url = url if url.startswith('/') else None\n    if url is None:\n        \
        return ['/']\n    return [url.strip()]\n";
    let undo = undo_of([flawed, fixed], LINK_CASES, ["        return ['/']", "        return list('/')"]);
    assert!(!undo.contains("False and (url is None)"), "{undo}");
}

fn in_its_environment(repo: &Repo, commit: &str) -> serde_json::Value {
    let script =
        format!("[ ! -f \"$WORLD/env\" ] || . \"$WORLD/env\"; tracer-guard audit {commit} --timeout 900 --format json");
    entry(&repo.run(&script).json(), commit).clone()
}

#[test]
fn lines_that_are_not_compiled_here_are_never_unguarded() {
    let repo = cargo::repo();
    repo.write("Cargo.toml", "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n");
    let function = |name: &str| {
        format!("pub fn {name}(name: &str) -> bool {{\n    let _ = \"{name}\";\n    !name.is_empty()\n}}\n")
    };
    repo.write("src/lib.rs", format!("#[cfg(target_os = \"none\")]\n{}\n{}", function("device"), function("file")));
    repo.write("tests/all.rs", "#[test]\nfn accepts() {\n    assert!(shop::file(\"a\"));\n}\n");
    commit(&repo, "Start");
    let statuses = ["device", "file"].map(|name| {
        let line = format!("    let _ = \"{name}\";\n");
        repo.replace(
            "src/lib.rs",
            &line,
            &format!("{line}    if name == \"{name}..\" {{\n        return false;\n    }}\n"),
        );
        in_its_environment(&repo, &commit(&repo, "Fix a path traversal"))["status"].clone()
    });
    assert_eq!(statuses, ["undecided", "unguarded"]);
}

#[test]
fn a_new_feature_has_no_flaw_to_reopen() {
    let repo = go::repo();
    repo.write("go.mod", "module shop\n\ngo 1.19\n");
    repo.write("old.go", "package shop\n\nconst Version = 1\n");
    commit(&repo, "Start");
    repo.replace("old.go", "1", "2");
    repo.write("hops.go", "package shop\n\nfunc Skips(hop string) bool {\n\tif hop == \"proxy\" {\n\t\treturn false\n\t}\n\treturn true\n}\n");
    let case = |name: &str, test: &str| {
        format!("\nfunc Test{name}(t *testing.T) {{\n\tif {test} {{\n\t\tt.Fail()\n\t}}\n}}\n")
    };
    let cases = case("Proxy", "Skips(\"proxy\")") + &case("Client", "!Skips(\"client\")");
    repo.write("hops_test.go", format!("package shop\n\nimport \"testing\"\n{cases}"));
    let found = in_its_environment(&repo, &commit(&repo, "Add a replacement for a function that has a CVE"));
    assert_ne!(found["status"], "guarded", "{found:#}");
}

#[test]
fn tests_that_cannot_run_stop_the_audit_with_their_own_error() {
    let repo = shop::with(&["cart", "note"]);
    fix(&repo, "note", "Fix XSS in notes");
    repo.write("app/__init__.py", "import a_package_that_is_not_installed\n");
    repo.write("test_a.py", "import a_stray_scripts_own\n\n\ndef test_a():\n    pass\n");
    let stopped = repo.run("tracer-guard audit");
    stopped.exits(2).says("tests cannot run here").says("No module named 'a_package_that_is_not_installed'");
    repo.run("tracer-guard adopt").ok().says("xss-notes: tripwire");
}

/// The audit's entry for a fix without a test. A later commit rewords it, and adds these `cases`.
fn with_later_cases(message: &str, versions: [&str; 3], cases: &str) -> serde_json::Value {
    let repo = shop::with(&["link"]);
    repo.write(code("link"), versions[0]);
    repo.write(
        test("link"),
        "import pytest\n\nfrom app.link import link_line\n\n\ndef test_plain():\n    assert link_line('a')\n",
    );
    commit(&repo, "Add links");
    repo.write(code("link"), versions[1]);
    let fixed = commit(&repo, message);
    repo.write(code("link"), versions[2]);
    repo.append(&test("link"), cases);
    commit(&repo, "Reword");
    entry(&audit(&repo, &fixed), &fixed).clone()
}

const REFUSED: &str = "\n\ndef test_refuses():\n    with pytest.raises(ValueError):\n        link_line('//b')\n";

#[test]
fn a_later_case_that_only_meets_another_error_has_not_seen_the_flaw() {
    let flawed = "def link_line(url):\n    return url\n";
    let fixed =
        "def link_line(url):\n    if url.startswith('//'):\n        raise ValueError('elsewhere')\n    return url\n";
    let reworded = fixed.replace("'elsewhere'", "'another site'");
    let twice = reworded.replace("    return", "    if '/' in url:\n        raise NotImplementedError()\n    return");
    let status = |today| with_later_cases("Fix an open redirect", [flawed, fixed, today], REFUSED);
    assert_eq!(status(&reworded)["status"], "guarded");
    let goes_on = reworded.replace("    return", "    if '/' in url:\n        open(url)\n    return");
    assert_eq!(status(&goes_on)["status"], "guarded");
    let found = status(&twice);
    let undo = found["undo"].as_str().unwrap_or_default();
    assert!(found["status"] != "guarded" || undo.contains("-        raise NotImplementedError()"), "{found:#}");
}

#[test]
fn a_guard_that_is_switched_off_needs_a_case_that_sees_something_get_through() {
    let flawed = "def link_line(url):\n    return url\n";
    let fixed = "def link_line(url):\n    if ':' in url:\n        return None\n    return url\n";
    let today = "def link_line(name):\n    if ':' in name:\n        return None\n    print(name)\n    return name\n";
    let counts = |title: &str, input: &str| {
        let case = format!("\n\ndef test_{title}():\n    assert link_line('{input}') is None\n");
        with_later_cases("Fix an open redirect", [flawed, fixed, today], &case)["undo"]
            .to_string()
            .contains("False and")
    };
    let found = [counts("times", "12:30"), counts("rejects_a_scheme", "a:b"), counts("scheme", "javascript:b")];
    assert_eq!(found, [false, true, true]);
}

#[test]
fn an_input_that_is_still_refused_in_other_words_shows_no_flaw() {
    let flawed =
        "def link_line(url):\n    if url.endswith('b'):\n        raise ValueError('unknown')\n    return url\n";
    let fixed = &flawed.replace("    if", "    if '//' in url:\n        raise ValueError('elsewhere')\n    if");
    let case = REFUSED.replace("(ValueError)", "(ValueError, match='elsewhere')");
    let today = &fixed.replace("'elsewhere'", "'leads elsewhere'");
    let status = |case: &str| with_later_cases("Fix an open redirect", [flawed, fixed, today], case)["status"].clone();
    assert_eq!([status(&case), status(&case.replace("//b", "//c"))], ["undecided", "guarded"]);
}

#[test]
fn a_fix_whose_own_case_fails_without_its_guard_is_never_unguarded() {
    let repo = shop::with(&["link"]);
    // The old code no longer runs, so nothing but the case's failure can vouch for an undo.
    let module = |render: &str, line: &str| {
        format!("def render(url):\n{render}\n\n\ndef link_line(url):\n{line}    return render(url)\n")
    };
    let (plain, guard) = ("    return 'link: ' + url", "    if ':' in url:\n        return None\n");
    repo.write(code("link"), format!("import gone\n\n\n{}", module(plain, "")));
    commit(&repo, "Add links");
    repo.write(code("link"), module(&format!("{guard}{plain}"), ""));
    repo.append(&test("link"), "\n\ndef test_times():\n    assert link_line('12:30') is None\n");
    let fixed = commit(&repo, "Fix an open redirect");
    // The old `render` then changes nothing, as the guard has moved out of it.
    repo.write(code("link"), module("    text = f'link: {url}'\n    return text", &guard.replace("url:", "str(url):")));
    commit(&repo, "Check first");
    let answer = audit(&repo, &fixed);
    assert_eq!(entry(&answer, &fixed)["status"], "undecided", "{answer:#}");
}

#[test]
fn the_way_for_good_input_is_not_switched_off_as_a_guard() {
    let flawed = "def link_line(url):\n    return url\n";
    let fixed = "def link_line(url):\n    if url == 'home':\n        return url\n    return '/'\n";
    let today = "def link_line(name):\n    if name == 'home':\n        return name\n    print(name)\n    return '/'\n";
    let cases = "\n\ndef test_home():\n    assert link_line('home') == 'home'\n";
    let found = with_later_cases("Fix an open redirect", [flawed, fixed, today], cases);
    assert_ne!(found["status"], "guarded", "{found:#}");
}

#[test]
fn a_leak_through_time_is_not_guarded_by_a_case_about_an_answer() {
    let flawed = "def link_line(url):\n    return url\n";
    let fixed =
        "def link_line(url):\n    if url.startswith('//'):\n        raise ValueError('elsewhere')\n    return url\n";
    let status = |message| with_later_cases(message, [flawed, fixed, fixed], REFUSED)["status"].clone();
    assert_eq!(["Fix an open redirect in Server-Timing", "Fix a timing attack"].map(status), ["guarded", "undecided"]);
}

#[test]
fn a_case_that_gets_past_the_refusal_has_seen_the_flaw_whatever_fails_next() {
    let flawed = "import gone\n\n\ndef link_line(url):\n    return url\n";
    let fixed =
        "def link_line(url):\n    if url.startswith('//'):\n        raise ValueError('elsewhere')\n    return url\n";
    let cases = "\n\ndef test_plain():\n    assert link_line('a')\n\n\n\
        def test_refuses():\n    send = None\n    with pytest.raises(ValueError):\n        url = link_line('//b')\n        list(send)\n";
    let undo = undo_of([flawed, fixed], cases, ["'elsewhere'", "'another site'"]);
    assert!(undo.contains("False and"), "{undo}");
}

/// A project with this code, and with one ordinary case in which `call` gives `result`.
fn with_links(flawed: &str, call: &str, result: &str) -> Repo {
    let repo = shop::with(&["link"]);
    repo.write(code("link"), flawed);
    let ordinary = format!("def test_plain():\n    assert {call} == {result}\n");
    repo.write(test("link"), format!("import pytest\n\nfrom app.link import link_line\n\n\n{ordinary}"));
    commit(&repo, "Add links");
    repo
}

/// What the audit says of a fix that turns one text of `link_line` into another, and brings a case.
fn status_of(versions: [&str; 2], case: &str, subject: &str) -> String {
    let repo = with_links(&format!("import re\n\n\ndef link_line(text):\n{}", versions[0]), "link_line('a')", "'a'");
    repo.replace(&code("link"), versions[0], versions[1]);
    repo.append(&test("link"), case);
    let fixed = commit(&repo, subject);
    entry(&audit(&repo, &fixed), &fixed)["status"].as_str().unwrap().to_owned()
}

#[test]
fn a_case_that_sees_only_another_output_does_not_guard_against_slowness() {
    let versions = ["    return re.sub('<.*>', '', text)\n", "    return re.sub('<[^<>]*>', '', text)\n"];
    let case = "\n\ndef test_brackets():\n    assert link_line('<<b>') == '<'\n";
    assert_eq!(status_of(versions, case, "Fix the quadratic time of a pattern"), "undecided");
    assert_eq!(status_of(versions, case, "Fix XSS through brackets"), "guarded");
}

#[test]
fn a_revert_under_which_the_input_is_still_refused_guards_nothing() {
    let fixed = "    if ':' in text:\n        raise ValueError('no scheme')\n";
    let case = "\n\ndef test_scheme():\n    with pytest.raises(ValueError):\n        link_line('a:b')\n";
    for (rest, expected) in [
        ("    if ':' in text:\n        raise NotImplementedError\n    return text\n", "undecided"),
        ("    return text\n", "guarded"),
    ] {
        assert_eq!(status_of([rest, &format!("{fixed}{rest}")], case, "Fix an open redirect"), expected);
    }
}

#[test]
fn a_later_case_that_expects_a_refusal_may_fail_further_on() {
    let flawed = "def link_line(text, send):\n    def start():\n        return text\n\n    head = start()\n    return head + send()[0]\n";
    let repo = with_links(flawed, "link_line('a', lambda: 'b')", "'ab'");
    repo.replace(
        &code("link"),
        "        return",
        "        if '\\n' in text:\n            raise ValueError(text)\n        return",
    );
    let fixed = commit(&repo, "Fix response splitting");
    repo.replace(
        &code("link"),
        "ValueError(text)\n        return text",
        "ValueError(repr(text))\n        return str(text)",
    );
    repo.append(
        &test("link"),
        "\n\ndef test_bad_link():\n    with pytest.raises(ValueError):\n        link_line('\\n', lambda: None)\n",
    );
    commit(&repo, "Reword");
    let answer = audit(&repo, &fixed);
    assert_eq!(entry(&answer, &fixed)["status"], "guarded", "{answer:#}");
}

#[test]
fn switching_off_a_guard_that_replaced_another_needs_a_case_of_the_fix() {
    let flawed =
        "def link_line(text):\n    if text.startswith('http:'):\n        raise ValueError(text)\n    return text\n";
    let repo = with_links(flawed, "link_line('a')", "'a'");
    repo.replace(&code("link"), "text.startswith('http:')", "':' in text");
    let fixed = commit(&repo, "Fix an open redirect");
    repo.replace(&code("link"), "in text:", "in str(text):");
    // The flawed code refused this input too.
    repo.append(
        &test("link"),
        "\n\ndef test_bad_link():\n    with pytest.raises(ValueError):\n        link_line('http:')\n",
    );
    commit(&repo, "Reword");
    let answer = audit(&repo, &fixed);
    assert_ne!(entry(&answer, &fixed)["status"], "guarded", "{answer:#}");
}

#[test]
fn an_injection_may_end_in_the_error_of_a_database() {
    let query = "    return __import__('sqlite3').connect(':memory:').execute(QUERY).fetchone()[0]\n";
    let versions = ["f\"select '{text}'\"", "'select ?', [text]"].map(|it| query.replace("QUERY", it));
    let case = "\n\ndef test_quote():\n    assert link_line(\"a' b c\") == \"a' b c\"\n";
    assert_eq!(status_of([&versions[0], &versions[1]], case, "Fix an SQL injection"), "guarded");
}

#[test]
fn a_part_of_a_fix_that_only_switches_off_its_way_out_refuses_more() {
    let flawed = "class Links:\n    def __init__(self, trusted):\n        self.count = 0\n        self.last = None\n\n    \
        def check(self, url):\n        return url\n\n\ndef link_line(url, trusted=False):\n    return Links(trusted).check(url)\n";
    // Only its message tells this refusal from a failed expectation.
    let guard = "        if ':' in url and not getattr(self, 'trusted', False):\n            raise AssertionError('leads to another site')\n";
    let fixed = flawed
        .replace("        self.last", "        self.trusted = trusted\n        self.last")
        .replace("        return url", &format!("{guard}        return url"));
    let today = fixed.replace("':' in url", "':' in str(url)").replace("return url", "return str(url)");
    let cases = "\n\ndef test_trusted():\n    assert link_line('a:b', True)\n";
    let found = with_later_cases("Fix an open redirect", [flawed, &fixed, &today], cases);
    assert_eq!(found["status"], "unguarded", "{found:#}");
}

#[test]
fn a_request_that_is_no_longer_served_shows_no_flaw() {
    let flawed = "import gone\n\n\ndef link_line(method):\n    return 200\n";
    let fixed = "def link_line(method):\n    if method == 'GET':\n        return answer(200)\n    return answer(403)\n\n\n\
        def answer(status):\n    return status\n";
    let repo = with_links(flawed, "1", "1");
    repo.write(code("link"), fixed);
    repo.append(&test("link"), "\n\ndef test_safe_methods_pass():\n    assert link_line('GET') == 200\n");
    let fixed = commit(&repo, "Fix CSRF");
    repo.replace(&code("link"), "answer(403)", "answer(status=403)");
    commit(&repo, "Reword");
    let answer = audit(&repo, &fixed);
    assert_ne!(entry(&answer, &fixed)["status"], "guarded", "{answer:#}");
}

#[test]
fn an_undo_under_which_most_cases_crash_gives_way_to_a_smaller_one() {
    let flawed = "def link_line(url):\n    return url\n";
    let fixed = "def is_far(url):\n    if url is None:\n        return False\n    return url.startswith('//')\n\n\n\
        def link_line(url, fallback=None):\n    if is_far(url):\n        raise ValueError(url)\n    return 'no' if is_far(fallback) else url\n";
    let cases = "\n\ndef test_one():\n    assert link_line('a', None) == 'a'\n\n\ndef test_two():\n    assert link_line('b', None) == 'b'\n\n\n\
        def test_refuses():\n    with pytest.raises(ValueError):\n        link_line('//b', 'a')\n";
    let undo = undo_of([flawed, fixed], cases, ["'no' if", "'/' if"]);
    assert!(!undo.contains("False and (url is None)"), "{undo}");
}

#[test]
fn what_the_code_answers_is_no_refusal_when_a_case_quotes_it() {
    let flawed = "def link_line(url):\n    return True, 'access granted'\n";
    let fixed = &flawed.replace("    return", "    if ':' in url:\n        return False, 'no'\n    return");
    let today = &fixed.replace("'no'", "'not here'");
    let case = "\n\ndef test_denies():\n    allowed, why = link_line('a:b')\n    assert not allowed, why\n";
    assert_eq!(with_later_cases("Fix an open redirect", [flawed, fixed, today], case)["status"], "guarded");
}

#[test]
fn an_undo_that_lets_the_input_through_is_chosen_over_one_that_only_changes_a_label() {
    let rest = "\n\ndef width():\n    return 1\n\n\ndef label():\n    return 'link'\n";
    let repo = with_links(&format!("def link_line(url):\n    return url\n{rest}"), "link_line('a')", "'a'");
    repo.replace(&code("link"), "    return url", "    if ':' in url:\n        raise ValueError(url)\n    return url");
    repo.replace(&code("link"), "'link'", "'link, locked'");
    repo.replace(&test("link"), "import link_line", "import label, link_line");
    repo.append(
        &test("link"),
        "\n\ndef test_label():\n    assert label().endswith('locked')\n\n\n\
        def test_scheme():\n    with pytest.raises(ValueError):\n        link_line('a:b')\n",
    );
    let fixed = commit(&repo, "Fix an open redirect");
    repo.replace(&code("link"), "in url:", "in str(url):");
    commit(&repo, "Reword");
    let answer = audit(&repo, &fixed);
    assert!(entry(&answer, &fixed)["undo"].as_str().unwrap().contains("False and"), "{answer:#}");
}

#[test]
fn a_shortcut_that_finds_no_danger_is_no_guard() {
    let repo = with_links("def link_line(url):\n    return url\n", "link_line('a')", "'a'");
    let check = "def is_unsafe(url):\n    if not url:\n        return False\n    if '..' in url:\n        return True\n    \
        for part in url.split(' '):\n        if part.startswith('//'):\n            return True\n    return False\n\n\n\
        def link_line(url):\n    if is_unsafe(url):\n        raise ValueError(url)\n";
    repo.replace(&code("link"), "def link_line(url):\n", check);
    repo.append(&test("link"), REFUSED);
    let fixed = commit(&repo, "Fix an open redirect");
    assert_eq!(entry(&audit(&repo, &fixed), &fixed)["loose"], json!(["app/link.py:4: if '..' in url:"]));
}

#[test]
fn the_other_cases_of_a_fix_may_lean_on_the_entry_that_an_undo_takes_out() {
    let fixed = "def link_line(way, url):\n    if way not in ('page', 'redirect'):\n        return url\n    \
        return {'to': '/'}\n";
    let repo = with_links("import gone\n\n\ndef link_line(way, url):\n    return gone.line(way, url)\n", "1", "1");
    repo.write(code("link"), fixed);
    repo.append(
        &test("link"),
        "\n\ndef test_one():\n    assert link_line('redirect', 'a')['to']\n\n\n\
        def test_two():\n    assert link_line('redirect', 'b')['to']\n\n\n\
        def test_strips_a_host():\n    assert link_line('redirect', '//b') == {'to': '/'}\n\n\n\
        def test_page():\n    assert link_line('page', 'a') == {'to': '/'}\n",
    );
    let fixed = commit(&repo, "Fix an open redirect");
    repo.write(code("link"), repo.read(code("link")).replace("way", "kind"));
    commit(&repo, "Reword");
    let answer = audit(&repo, &fixed);
    assert!(
        entry(&answer, &fixed)["undo"].as_str().is_some_and(|it| it.contains("+    if kind not in ('page',")),
        "{answer:#}"
    );
}
