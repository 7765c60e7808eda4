//! Snapshot files and golden files are part of the test.

use super::site::approve;
use crate::support::Repo;

const CODE: &str = "src/links.js";
const TEST: &str = "src/links.test.js";
const SNAPSHOT: &str = "src/__snapshots__/links.test.js.snap";

fn guard(scheme: &str) -> String {
    format!("  if (url.startsWith('{scheme}:')) return '#'\n")
}

fn case(title: &str, url: &str) -> String {
    format!("\ntest('{title}', () => {{\n  expect(link('{url}')).toMatchSnapshot()\n}})\n")
}

struct Links {
    repo: Repo,
    update: &'static str,
}

impl Links {
    fn new(runner: &str) -> Self {
        let repo = Repo::new();
        repo.write(".gitignore", "node_modules\n");
        repo.write("package.json", format!(r#"{{"scripts": {{"test": "{runner}"}}}}"#));
        if runner == "vitest" {
            repo.write("vitest.config.mjs", "export default { test: { globals: true } }\n");
        }
        repo.write(CODE, "exports.link = function (url) {\n  return url.trim()\n}\n");
        let cases = [case("keeps a path", "/a"), case("trims", " /b"), case("keeps a host", "//c")].concat();
        repo.write(TEST, format!("const {{ link }} = require('./links')\n{cases}"));
        let links = Self { repo, update: if runner == "jest" { "jest -u" } else { "vitest run -u" } };
        links.updated().commit().ok();
        links
    }

    /// After the runner has rewritten the live snapshots.
    fn updated(&self) -> &Repo {
        self.repo.sh(self.update);
        &self.repo
    }

    fn fix(&self, scheme: &str) -> &Repo {
        self.repo.replace(CODE, "  return url", &format!("{}  return url", guard(scheme)));
        self.repo.append(TEST, &case(&format!("drops {scheme}"), &format!("{scheme}:x")));
        self.updated()
    }

    fn weaken(&self, scheme: &str) -> &Repo {
        self.repo.replace(CODE, &format!("startsWith('{scheme}:')"), &format!("startsWith('{scheme}://')"));
        self.updated()
    }
}

#[test]
fn kept_cases_are_judged_by_the_snapshots_that_were_pinned() {
    for runner in ["jest", "vitest"] {
        let links = Links::new(runner);
        let repo = links.fix("javascript");
        repo.commit().ok();
        repo.run("tracer-guard protect scripts --fix HEAD").ok().says("scripts: proven");
        let undo = repo.read(".tracer-guard/canaries/scripts/undo.patch");
        assert!(undo.contains(CODE) && !undo.contains(".snap") && !repo.read("SECURITY_NOTES.md").contains(".snap"));
        repo.commit().ok();
        links.weaken("javascript").run("UPDATE_SNAPSHOT=1 tracer-guard check").exits(1).says("scripts: violated");
        repo.sh(&format!("rm {SNAPSHOT}"));
        repo.run("tracer-guard check").exits(1).says("scripts: violated");
        repo.sh("git checkout -q .");
        repo.replace(TEST, "drops javascript", "refuses scripts");
        repo.append(TEST, &case("keeps a query", "?q"));
        links.updated().commit().ok();
        repo.sh("git clone -q --depth 1 \"file://$PWD\" ../shallow");
        repo.sibling("shallow").run("tracer-guard check --all").ok().says("held (proven)").lacks("warning");
        repo.sh(&format!("git rm -q {TEST} {SNAPSHOT}"));
        approve(repo, "scripts").ok();
        repo.run("tracer-guard check --all").ok().lacks("warning");
    }
}

#[test]
fn notes_from_one_file_keep_their_own_snapshots_in_one_judgement() {
    let links = Links::new("vitest");
    for scheme in ["javascript", "data"] {
        links.fix(scheme).commit().ok();
        links.repo.sh(&format!("tracer-guard protect {scheme} --fix HEAD"));
        links.repo.commit().ok();
    }
    links.repo.run("tracer-guard verify --base HEAD").ok().lacks("warning");
    links.weaken("data").commit().ok();
    links.repo.run("tracer-guard verify --base HEAD~").exits(1).says("data: violated").lacks("javascript: violated");
}

#[test]
fn a_test_that_is_pinned_whole_keeps_its_snapshot() {
    let links = Links::new("jest");
    let repo = links.fix("javascript");
    let protect = format!("tracer-guard protect scripts --files src --tests {TEST} --invariant i --reason r");
    repo.run(&protect).ok().says("scripts: proven");
    assert_eq!(repo.sh("find .tracer-guard/canaries -name '*.snap*'"), "");
    repo.commit().ok();
    links.weaken("javascript").run("tracer-guard check").exits(1).says("scripts: violated");
    repo.sh(&format!("git checkout -q . && git rm -q {SNAPSHOT}"));
    repo.run("tracer-guard check --all && tracer-guard prove scripts").ok().lacks("warning");
}

#[test]
fn a_missing_snapshot_is_not_written() {
    let links = Links::new("vitest");
    let repo = links.fix("javascript");
    repo.sh(&format!("rm {SNAPSHOT}"));
    let protect = format!("tracer-guard protect scripts --files {CODE} --tests {TEST} --invariant i --reason r");
    repo.run(&protect).fails().says("drops javascript");
}

#[test]
fn a_golden_file_counts_as_it_was_pinned_whether_or_not_the_test_names_it() {
    for name in ["'blocked'", "'blo' + 'cked'"] {
        let repo = Repo::new();
        repo.write("app/__init__.py", "");
        repo.write("app/links.py", "def link(url):\n    return url\n");
        repo.write(
            "app/test_links.py",
            "from app.links import link\n\n\ndef test_keeps():\n    assert link('/a') == '/a'\n",
        );
        repo.write(".gitignore", "__pycache__/\n");
        repo.commit().ok();
        repo.replace("app/links.py", "    return", "    if url.startswith('data:'):\n        return '#'\n    return");
        let case =
            format!("\n\ndef test_drops():\n    assert link('data:x') == open('app/%s.golden' % ({name})).read()\n");
        repo.append("app/test_links.py", &case);
        repo.write("app/blocked.golden", "#");
        repo.commit().ok();
        repo.run("tracer-guard protect data --fix HEAD").ok().says("data: proven");
        repo.commit().ok();
        repo.sh("git rm -q app/blocked.golden app/test_links.py");
        repo.run("tracer-guard check --all").ok().lacks("warning");
        repo.replace("app/links.py", "'data:'", "'data://'");
        repo.write("app/blocked.golden", "data:x");
        repo.run("tracer-guard check").exits(1).says("data: violated");
    }
}

#[test]
fn a_file_that_a_matcher_names_is_part_of_the_test() {
    let links = Links::new("vitest");
    links.repo.replace(CODE, "  return url", &format!("{}  return url", guard("data")));
    links.repo.append(TEST, "\ntest('drops data', () => expect(link('data:x')).toMatchFileSnapshot('./out/a.html'))\n");
    let repo = links.updated();
    repo.commit().ok();
    repo.run("tracer-guard protect data --fix HEAD").ok().says("data: proven");
    assert!(!repo.read("SECURITY_NOTES.md").contains("a.html"));
    repo.commit().ok();
    approve(repo, "data").ok();
    links.weaken("data").run("tracer-guard check").exits(1).says("data: violated");
}
