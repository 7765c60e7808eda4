//! Node reports what it uses as Python does.

use super::{commit_cost, refusers};
use crate::support::Repo;

const CHECKS: &str = "class Name {\n  constructor(text) {\n    this.text = plain(text);\n  }\n\n  get isSafe() {\n    return !this.text.includes('..');\n  }\n\n\
    \x20 idle() {\n    return 'é' + 1;\n  }\n}\nconst allow = (text) =>\n  new Name(text).isSafe;\n";
const CASES: &str = "describe('allow', () => {\n  before(() => fs.appendFileSync((process.env.XDG_CACHE_HOME || process.env.WORLD) + '/runs', '.'));\n\
    \x20 it('refuses dots', () => assert.ok(!allow('..')));\n  it('takes a name', () => assert.ok(allow('a')));\n});\n";

#[test]
fn vitest_reports_too_though_it_kills_its_workers() {
    let repo = Repo::new();
    repo.write("package.json", r#"{"type": "module", "devDependencies": {"vitest": "4"}}"#);
    repo.write(".gitignore", "node_modules\n");
    repo.write("lib/unused.js", "1;\n");
    repo.write("lib/allow.js", "export default (text) => true;\n");
    let imports = "import allow from '../lib/allow.js';\nimport assert from 'assert';\nimport fs from 'fs';\n\
        import { beforeAll as before, describe, it } from 'vitest';\n";
    repo.write("test/allow.test.js", imports.to_owned() + CASES);
    repo.commit().ok();
    repo.replace("lib/allow.js", "true", "!text.includes('..')");
    repo.sh("tracer-guard install; tracer-guard protect dots --files lib/allow.js --tests test/allow.test.js --invariant I --reason R");
    assert_eq!(commit_cost(&repo), 0);
    repo.replace("lib/unused.js", "1", "2");
    assert_eq!(commit_cost(&repo), 0);
    repo.replace("lib/allow.js", "'..'", "'...'");
    assert_eq!(refusers(&repo), ["dots"]);
}

#[test]
fn only_an_edit_to_what_ran_runs_the_cases_with_mocha_and_with_node() {
    for (kind, import, export, runner) in [
        ("commonjs", "const NAME = require('PATH');\n", "module.exports = ", ""),
        ("module", "import NAME from 'PATH';\n", "export default ", ""),
        (
            "module",
            "import NAME from 'PATH';\n",
            "export default ",
            "import { before, describe, it } from 'node:test';\n",
        ),
    ] {
        let (repo, import) = (Repo::new(), |name, path| import.replace("NAME", name).replace("PATH", path));
        repo.write("package.json", format!(r#"{{"type": "{kind}", "devDependencies": {{"mocha": "12"}}}}"#));
        repo.write("util/plain.js", format!("{export}function (text) {{\n  return text;\n}};\n"));
        repo.write("lib/unused.js", "1;\n");
        let code = format!("{}{CHECKS}{export}allow;\n", import("plain", "../util/plain.js"));
        repo.write("lib/allow.js", code.replace("'..'", "'...'"));
        let imports = [import("allow", "../lib/allow.js"), import("assert", "assert"), import("fs", "fs")];
        repo.write("test/allow.js", imports.concat() + runner + CASES);
        repo.commit().ok();
        repo.write("lib/allow.js", code);
        repo.sh("tracer-guard install; tracer-guard protect dots --files lib/allow.js --tests test/allow.js --invariant I --reason R");
        assert_eq!(commit_cost(&repo), 0, "{kind}");
        for (path, old, new, runs) in [
            ("lib/unused.js", "1", "2", 0),
            ("lib/allow.js", "+ 1", "+ 2", 0),
            ("lib/allow.js", "(text);", "(text) + '';", 1),
        ] {
            repo.replace(path, old, new);
            assert_eq!(commit_cost(&repo), runs, "{kind}: {new}");
        }
        for (path, old, new) in [
            ("util/plain.js", "return text", "return 'a'"),
            ("lib/allow.js", "plain(text)", "'a'"),
            ("lib/allow.js", "'..'", "'...'"),
            ("lib/allow.js", "new Name(text).isSafe", "true"),
            ("lib/allow.js", "return 'é'", "let a; let a; return 'é'"),
        ] {
            repo.replace(path, old, new);
            assert_eq!(refusers(&repo), ["dots"], "{kind}: {new}");
        }
    }
}
