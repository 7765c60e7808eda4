//! `audit --list`: which commits are security fixes, and which belong together.

use serde_json::json;

use super::shop::{self, audit, code, commit, commits, entry, fix, test};

#[test]
fn a_message_counts_only_with_code_of_the_projects_own() {
    let repo = shop::with(&["cart", "note", "bill"]);
    let named = fix(&repo, "cart", "Tidy the cart\n\nSee cve-2021-44228.");
    let flaw = fix(&repo, "note", "Fix XSS in notes");
    fix(&repo, "bill", "Speed up the bill");
    for (path, text, message) in [
        ("requirements.txt", "lxml==5\n", "Bump lxml from 4 to 5 for CVE-2022-2309"),
        ("vendor/lib.py", "x = 1\n", "Take the XSS fix from upstream"),
        ("SECURITY.md", "Write to us.\n", "Say how to report a vulnerability"),
        ("app/__init__.py", "__version__ = '1.0.1'\n", "Security release"),
        ("app/__init__.py", "# No SQL injection here.\n__version__ = '1.0.1'\n", "Explain the SQL injection fix"),
    ] {
        repo.write(path, text);
        commit(&repo, message);
    }
    repo.sh(&format!("git revert --no-edit {flaw}"));
    let answer = audit(&repo, "--list");
    assert_eq!(commits(&answer), [&named, &flaw]);
    let first = entry(&answer, &named);
    assert_eq!(
        [&first["advisories"], &first["found_by"], &first["status"]],
        [&json!(["CVE-2021-44228"]), &json!(["message"]), &json!("found")]
    );
    assert_eq!(commits(&audit(&repo, &format!("--list --since {named}"))), [&flaw]);
}

#[test]
fn a_changelog_entry_leads_to_its_commit_however_it_was_reworked() {
    let repo = shop::with(&["cart", "note", "bill", "menu"]);
    repo.append("CHANGES.md", "\n- Markup in the cart could be used for cross-site scripting on every page.\n");
    let with_entry = fix(&repo, "cart", "Tidy");
    let numbered = fix(&repo, "note", "Handle odd input (#41)");
    let alike = fix(&repo, "bill", "Refuse markup in the bill line");
    fix(&repo, "menu", "Sort the dishes");
    repo.append(
        "CHANGES.md",
        "\n### Security\n\n- Close a hole, see #41.\n- `bill_line` refuses markup. GHSA-aaaa-bbbb-cccc\n",
    );
    commit(&repo, "Release 2.0");
    let text = repo.read("CHANGES.md").replace(" could be", "\n  could be").replace("page.", "page (CVE-2020-1234).");
    repo.sh("git rm -q CHANGES.md");
    repo.write("docs/history.rst", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    commit(&repo, "Move the changelog");
    let answer = audit(&repo, "--list");
    assert_eq!(commits(&answer), [&with_entry, &numbered, &alike]);
    assert_eq!(entry(&answer, &with_entry)["advisories"], json!(["CVE-2020-1234"]));
    assert_eq!(entry(&answer, &alike)["found_by"], json!(["changelog"]));
}

#[test]
fn an_entry_with_only_an_id_leads_to_the_one_fix_of_its_release() {
    let repo = shop::with(&["cart", "note", "bill", "menu", "till", "door", "sign", "lamp"]);
    let release = |version: &str, entry: &str| {
        repo.sh("git commit -q --allow-empty -m Prepare");
        repo.append("CHANGES.md", &format!("\n## {version}\n\n- {entry}\n"));
        commit(&repo, version);
        repo.sh(&format!("git tag v{version}"));
    };
    release("1.0", "First.");
    let only = fix(&repo, "cart", "Tidy");
    fix(&repo, "note", "feat: longer notes");
    release("1.1", "Fix [CVE-2020-0001](https://example.invalid/CVE-2020-0001) (GHSA-aaaa-bbbb-cccc)");
    fix(&repo, "bill", "Round");
    release("1.2", "Require lxml 5, which closes CVE-2020-0002");
    for name in ["menu", "till", "door"] {
        fix(&repo, name, "Mend");
    }
    release("1.3", "Fix CVE-2020-0003");
    let marked = [fix(&repo, "sign", "🔒️ Shorten"), fix(&repo, "lamp", ":lock: Dim")];
    let answer = audit(&repo, "--list");
    assert_eq!(commits(&answer), [&only, &marked[0], &marked[1]]);
    assert_eq!(entry(&answer, &only)["advisories"], json!(["CVE-2020-0001", "GHSA-aaaa-bbbb-cccc"]));
}

#[test]
fn an_id_that_a_forge_has_cut_short_is_no_advisory() {
    let repo = shop::with(&["cart", "note"]);
    let cut = fix(&repo, "cart", "Close CVE-2020-0001, a way around CVE-2019-1234… (#7)");
    let whole = fix(&repo, "note", "Close GHSA-aaaa-bbbb-cccc… (#8)");
    let answer = audit(&repo, "--list");
    assert_eq!(entry(&answer, &cut)["advisories"], json!(["CVE-2020-0001"]));
    assert_eq!(entry(&answer, &whole)["advisories"], json!(["GHSA-aaaa-bbbb-cccc"]));
}

#[test]
fn a_test_that_names_an_advisory_leads_to_its_commit() {
    let repo = shop::with(&["cart"]);
    repo.append(&test("cart"), &shop::case("cart").replace("():", "():  # CVE-2019-0001"));
    let fixed = fix(&repo, "cart", "Tidy");
    assert_eq!(entry(&audit(&repo, "--list"), &fixed)["found_by"], json!(["test"]));
}

#[test]
fn a_fix_is_joined_with_its_merge_its_backport_and_its_follow_up() {
    let repo = shop::with(&["cart", "note"]);
    repo.sh("git branch stable && git checkout -qb private");
    let first = fix(&repo, "cart", "Refuse markup");
    repo.sh("git checkout -q main && git merge -q --no-ff private -m 'Merge pull request from GHSA-aaaa-bbbb-cccc'");
    let merge = repo.head();
    repo.sh("git checkout -q stable");
    let backport = fix(&repo, "cart", "Backport the XSS fix");
    repo.sh("git checkout -q main && git merge -q stable -m \"Merge branch 'stable'\"");
    repo.replace(&code("cart"), "in text:", "in text.lower():");
    let follow_up = commit(&repo, "GHSA-aaaa-bbbb-cccc: capitals too");
    let other = fix(&repo, "note", "Fix another XSS, GHSA-dddd-eeee-ffff");
    let answer = audit(&repo, "--list");
    let fixes = answer["fixes"].as_array().unwrap();
    assert_eq!((fixes.len(), &fixes[0]["commit"]), (2, &json!(other)), "{answer:#}");
    for commit in [first, merge, backport, follow_up] {
        assert!(fixes[1]["commits"].as_array().unwrap().contains(&json!(commit)), "{commit} in {answer:#}");
    }
}

#[test]
fn advisories_lead_to_commits_by_id_by_request_or_by_release() {
    let repo = shop::with(&["cart", "note", "bill"]);
    let by_id = fix(&repo, "cart", "Tidy");
    let by_request = fix(&repo, "note", "Handle odd input (#7)");
    let by_release = fix(&repo, "bill", "Refuse markup in the bill line");
    repo.sh("git tag v1.2");
    let record = |id: &str, package: &str, range: &str, rest: &str| {
        format!("id: {id}\naffected:\n- package: {{name: {package}}}\n  ranges:\n  - {range}\n{rest}")
    };
    let json = json!({"id": "OSV-1", "aliases": ["CVE-2020-1"], "affected": [{"package": {"name": "shop"},
        "ranges": [{"type": "GIT", "events": [{"introduced": "0"}, {"fixed": by_id}]}]}]});
    repo.write("../osv/a/1.JSON", format!("\u{feff}{json:#}").replace('\n', "\r\n"));
    let fixed_in = |version: &str| format!("{{type: ECOSYSTEM, events: [{{fixed: {version}}}]}}");
    repo.write(
        "../osv/2.yaml",
        record("OSV-2", "shop", &fixed_in("0.9"), "references: [{url: 'https://example.invalid/team/shop/pull/7'}]"),
    );
    repo.write("../osv/3.yaml", record("OSV-3", "shop", &fixed_in("1.2"), "summary: The bill line shows markup"));
    repo.write("../osv/4.yaml", record("OSV-4", "shop", &fixed_in("7.0"), ""));
    repo.write("../osv/5.yaml", record("OSV-5", "other", &fixed_in("1.2"), "summary: The bill line shows markup"));
    let answer = audit(&repo, "--list --advisories ../osv");
    assert_eq!(commits(&answer), [&by_id, &by_request, &by_release]);
    assert_eq!(entry(&answer, &by_id)["advisories"], json!(["CVE-2020-1", "OSV-1"]));
    assert_eq!(entry(&answer, &by_release)["advisories"], json!(["OSV-3"]));
    assert!(answer["warnings"][0].as_str().unwrap().starts_with("no commit was found for OSV-4;"), "{answer:#}");
    repo.write("../osv/6.yaml", "summary: [");
    repo.run("tracer-guard audit --list --advisories ../osv").ok().says("6.yaml is no OSV advisory").says("3 past");
    repo.run("tracer-guard audit --list --advisories ../osv/6.yaml").exits(2).says("6.yaml is no OSV advisory");
    repo.run("tracer-guard audit --list --advisories ../none").exits(2).says("cannot read ../none");
}

#[test]
fn a_named_commit_is_taken_as_it_is_if_head_has_it() {
    let repo = shop::with(&["cart", "note"]);
    let plain = fix(&repo, "cart", "Tidy");
    fix(&repo, "note", "Fix XSS");
    assert_eq!(commits(&audit(&repo, "--list HEAD~")), [&plain]);
    repo.run("git checkout -q HEAD~ && tracer-guard audit main").exits(2).says("`main` is not in the history of HEAD");
    repo.run("tracer-guard audit nothing").exits(2).says("nothing");
}

#[test]
fn with_nothing_to_find_or_a_shallow_clone_it_says_what_to_do() {
    let repo = shop::with(&["cart"]);
    for command in ["audit", "adopt"] {
        repo.run(&format!("tracer-guard {command}"))
            .ok()
            .says("No past security fix was found")
            .says("tracer-guard audit COMMIT");
    }
    fix(&repo, "cart", "Fix XSS");
    repo.sh("git clone -q --depth 1 \"file://$PWD\" ../shallow");
    let shallow = repo.sibling("shallow");
    shallow.run("tracer-guard audit").ok().says("this clone is shallow").says("git fetch --unshallow");
    shallow.run("tracer-guard audit HEAD").exits(3).says("git fetch --unshallow");
    shallow.run("git fetch -q --unshallow && tracer-guard audit --list").ok().says("1 past security fix found");
}

#[test]
fn a_fix_keeps_the_advisory_that_it_announced_and_benchmarks_are_no_part_of_it() {
    let repo = shop::with(&["cart"]);
    repo.append("CHANGES.md", "\n- Markup got in (CVE-2024-1111).\n");
    let first = fix(&repo, "cart", "Fix XSS in the cart");
    repo.replace(&code("cart"), "in text", "in text.lower()");
    let second = commit(&repo, "Complete the fix for CVE-2024-1111");
    repo.write("CHANGES.md", "# Changes\n\n- An attacker could put scripts into an order (CVE-2024-1111).\n");
    repo.write("benchmarks/cart.py", "# See CVE-2024-1111 and CVE-2024-2222.\nrounds = 100\n");
    commit(&repo, "Time the cart");
    let fixes = audit(&repo, "--list")["fixes"].clone();
    assert_eq!(fixes.as_array().unwrap().len(), 1, "{fixes}");
    assert_eq!([&fixes[0]["commits"], &fixes[0]["files"]], [&json!([first, second]), &json!([code("cart")])]);
}

#[test]
fn a_database_of_many_projects_leads_only_to_this_ones_fixes() {
    let repo = shop::with(&["cart", "note", "bill", "menu"]);
    repo.write("go.mod", "module example.invalid/team/store/v2\n");
    commit(&repo, "Name the module");
    let [by_version, by_link] = [fix(&repo, "cart", "Tidy"), fix(&repo, "note", "Sort")];
    fix(&repo, "menu", "Nicer colours (#77)");
    let by_tag = fix(&repo, "bill", "Refuse markup in the bill line");
    repo.sh("git tag store-1.0.1");
    let record = |id: &str, package: &str, fixed: &str, url: &str| {
        let affected =
            json!([{"package": {"name": package}, "ranges": [{"type": "SEMVER", "events": [{"fixed": fixed}]}]}]);
        json!({"id": id, "summary": "The bill line shows markup", "affected": affected, "references": [{"url": url}]})
    };
    let (ours, foreign) = ("example.invalid/team/store", "https://example.invalid/security/database/issues/77");
    let records = [
        record("GO-1", ours, &format!("0.0.0-20240101000000-{}", &by_version[..12]), foreign),
        record("GO-2", ours, "9.0.0", &format!("https://example.invalid/store/+/{by_link}")),
        record("GO-3", ours, "1.0.1", foreign),
        record("GO-4", "example.invalid/other", "1.0.1", "https://example.invalid/other/pull/77"),
    ];
    repo.write("../db/osv/all.json", json!({"vulns": records}).to_string());
    repo.write("../db/reports/GO-1.yaml", "id: GO-1\nreferences:\n- fix: https://example.invalid\n");
    let answer = audit(&repo, "--list --advisories ../db");
    assert_eq!((commits(&answer), &answer["warnings"]), (vec![&*by_version, &by_link, &by_tag], &json!([])));
}

#[test]
fn a_fragment_leads_to_its_commit_before_and_after_its_release() {
    let repo = shop::with(&["cart", "note", "bill", "menu"]);
    repo.write("changelog.d/42.security.md", "Odd text in a line of the order is no longer taken as it is.\r\n");
    let filed = fix(&repo, "cart", "Tidy");
    repo.write(".changeset/calm-owls.md", "---\n'shop': patch\n---\n\nFix an XSS in the notes of an order\n");
    let told = fix(&repo, "note", "Sort");
    repo.write("changelog.d/43.feature.md", "Odd dishes are in order.\n");
    fix(&repo, "menu", "Order the odd lines of text");
    assert_eq!(commits(&audit(&repo, "--list")), [&filed, &told]);
    repo.sh("git rm -rq changelog.d .changeset");
    repo.append("CHANGES.md", "\n- Odd text in a line of the order is no longer taken as it is. CVE-2020-0001\n");
    fix(&repo, "bill", "Round, and release");
    let answer = audit(&repo, "--list");
    assert_eq!(commits(&answer), [&filed, &told]);
    assert_eq!(entry(&answer, &filed)["advisories"], json!(["CVE-2020-0001"]));
}

#[test]
fn an_id_in_a_link_or_in_the_security_policy_belongs_to_its_own_fix() {
    let repo = shop::with(&["cart", "note", "bill", "menu"]);
    repo.append("CHANGES.md", "\n- The cart takes no odd text any more, see [the report][1].\n");
    let linked = fix(&repo, "cart", "Tidy");
    let listed = fix(&repo, "bill", "Round");
    repo.append("CHANGES.md", "- Notes were open to XSS.\n\n[1]: https://example.invalid/GHSA-aaaa-bbbb-cccc\n");
    let neighbour = fix(&repo, "note", "Sort");
    let policy = format!("Tell us of any XSS in the menu.\n\n| CVE-2020-0002 | fixed in {} |\n", &listed[..8]);
    repo.write("SECURITY.md", policy);
    fix(&repo, "menu", "Reorder");
    let answer = audit(&repo, "--list");
    assert_eq!(commits(&answer), [&linked, &listed, &neighbour]);
    let ids = [&linked, &listed, &neighbour].map(|commit| entry(&answer, commit)["advisories"].clone());
    assert_eq!(ids, [json!(["GHSA-aaaa-bbbb-cccc"]), json!(["CVE-2020-0002"]), json!([])]);
}

#[test]
fn an_old_file_that_the_clone_lacks_does_not_end_the_search() {
    let repo = shop::with(&["cart", "note"]);
    repo.write("app/table.py", "ROWS = [1, 2]\n");
    repo.append("CHANGES.md", "- Fix an XSS in the table.\n");
    let first = fix(&repo, "cart", "Fix XSS in the cart");
    let lost = repo.sh("git rev-parse HEAD:app/table.py HEAD:CHANGES.md");
    repo.sh("git rm -q app/table.py");
    repo.append("CHANGES.md", "- More.\n");
    let second = fix(&repo, "note", "Fix XSS in notes");
    for id in lost.lines() {
        repo.sh(&format!("rm -f .git/objects/{}/{}", &id[..2], &id[2..]));
    }
    assert_eq!(commits(&audit(&repo, "--list")), [&first, &second]);
}
