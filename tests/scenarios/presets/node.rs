use super::Sample;
use crate::support::Repo;

const BROKEN: &str = "exports.allow = () => true;\n";
const FIXED: &str = "exports.allow = (token) => token === 'secret';\n";
const ES_BROKEN: &str = "export const allow = () => true;\n";
const ES_FIXED: &str = "export const allow = (token) => token === 'secret';\n";
const CASES: &str = "describe('empty', () => {\n  it('is \"judged\"', () => assert.ok(!allow(''), 'got in'));\n});\n\
    describe('right', () => {\n  it('is \"judged\"', () => assert.ok(allow('secret')));\n});\n";
pub const REQUIRES: &str = "const assert = require('node:assert');\nconst { allow } = require('../auth.js');\n";
/// Each snapshot gets a copy of these many files.
const LINK_RUNNERS: &str = "ln -s \"$TOOLS/node_modules\" node_modules";
/// Node looks in the folders above a snapshot too, and from there nothing is copied.
const LINK_RUNNERS_ABOVE: &str = "ln -s \"$TOOLS/node_modules\" ../node_modules";

pub fn sample(test: &'static str, header: &str, manifest: &str) -> Sample {
    let repo = Repo::new();
    repo.write(".gitignore", "node_modules\n");
    repo.write("my app/package.json", manifest);
    repo.write(test, format!("{header}{CASES}"));
    // Its path contains that of the boundary test.
    repo.write(test.replace("my app/", "my app/old/"), "it('fails', () => { throw new Error('other'); });\n");
    Sample { repo, code: "my app/auth.js", test, broken: BROKEN, fixed: FIXED }
}

fn node(test: &'static str) -> Sample {
    sample(test, &format!("const {{ describe, it }} = require('node:test');\n{REQUIRES}"), "{}")
}

fn jest(link_runners: &str) -> Sample {
    let sample = sample("my app/test/[id].test.js", REQUIRES, r#"{"scripts": {"test": "jest -c unit.json"}}"#);
    sample
        .repo
        .write("my app/unit.json", r#"{"collectCoverage": true, "coverageThreshold": {"global": {"lines": 101}}}"#);
    sample.repo.sh(link_runners);
    sample
}

fn vitest(link_runners: &str) -> Sample {
    let header = "import assert from 'node:assert';\nimport { describe, it } from 'vitest';\nimport { allow } from '../auth.js';\n";
    let sample = sample("my app/test/auth.test.ts", header, r#"{"type": "module"}"#);
    sample.repo.sh(link_runners);
    Sample { broken: ES_BROKEN, fixed: ES_FIXED, ..sample }
}

#[test]
fn node_test_guards_a_package_in_a_subfolder() {
    let sample = node("my app/test/auth.test.js");
    sample.proves("empty > is \"judged\"", "right > is \"judged\"");
    sample.refuses_the_flaw(&["empty > is", "got in"]);
    sample.is("violated", sample.code, "exports.allow = (;\n", &["SyntaxError"]);
    sample.is("tampered", sample.code, "process.exit(0);\n", &["empty > is"]);
    sample.holds_in_a_fresh_clone("true");
}

#[test]
fn node_test_takes_a_name_with_brackets_as_text() {
    node("my app/test/[id].test.js").proves("empty > is \"judged\"", "right > is \"judged\"");
}

#[test]
fn jest_guards_a_package_in_a_subfolder() {
    let sample = jest(LINK_RUNNERS);
    sample.proves("my app/test/[id].test.js::empty is \"judged\"", "my app/test/[id].test.js::right is \"judged\"");
    sample.keeps_warm("-path '*jest-transform-cache*' -name '*test_*'");
    sample.refuses_the_flaw(&["empty is", "got in"]);
    sample.is("violated", sample.code, "exports.allow = (;\n", &["SyntaxError"]);
    sample.is("tampered", sample.code, &format!("{BROKEN}globalThis.it = it.skip;\n"), &["empty is"]);
    sample.holds_in_a_fresh_clone(LINK_RUNNERS_ABOVE);
}

#[test]
fn vitest_guards_a_package_in_a_subfolder() {
    let sample = vitest(LINK_RUNNERS);
    sample.proves("test/auth.test.ts::empty > is \"judged\"", "test/auth.test.ts::right > is \"judged\"");
    sample.refuses_the_flaw(&["empty > is", "got in"]);
    sample.is("violated", sample.code, "export const allow = (;\n", &["invalid JS syntax"]);
    let skip = "export default { test: { testNamePattern: 'right' } };\n";
    sample.is("tampered", "my app/vitest.config.js", skip, &["empty > is"]);
    sample.holds_in_a_fresh_clone(LINK_RUNNERS_ABOVE);
}

#[test]
fn a_syntax_error_or_a_missing_export_proves_nothing() {
    for unloadable in ["(;\n", "// No export yet.\n"] {
        for sample in [node("my app/test/auth.test.js"), jest(LINK_RUNNERS_ABOVE), vitest(LINK_RUNNERS_ABOVE)] {
            sample.proves_nothing_from(unloadable);
        }
    }
}

#[test]
fn a_workspace_package_imported_by_name_is_the_snapshots_copy() {
    let header = "const { describe, it } = require('node:test');\nconst assert = require('node:assert');\n\
        const { allow } = require('@shop/auth');\n";
    let sample = Sample { code: "auth/index.js", ..sample("my app/test/auth.test.js", header, r#"{"name": "app"}"#) };
    sample.repo.write("package.json", r#"{"workspaces": ["auth", "my app"]}"#);
    sample.repo.write("auth/package.json", r#"{"name": "@shop/auth", "version": "1.0.0"}"#);
    sample
        .repo
        .sh("npm install --offline --no-audit --no-fund --no-update-notifier && test -L node_modules/@shop/auth");
    let outcome = sample.try_protect();
    assert_eq!(outcome.ok().json()["proof"], "proven");
    sample.repo.run("tracer-guard check --all && test -L node_modules/@shop/auth && test -f auth/package.json").ok();
}

#[test]
fn jest_runs_es_modules_when_the_test_script_does() {
    let header = "import assert from 'node:assert';\nimport { allow } from '../auth.js';\n";
    let manifest = r#"{"type": "module", "scripts": {"test": "NODE_OPTIONS=--experimental-vm-modules jest"}}"#;
    let sample = Sample { broken: ES_BROKEN, fixed: ES_FIXED, ..sample("my app/test/a.test.js", header, manifest) };
    sample.repo.sh(LINK_RUNNERS_ABOVE);
    sample.proves("my app/test/a.test.js::empty is \"judged\"", "my app/test/a.test.js::right is \"judged\"");
}

#[test]
fn node_test_runs_typescript_through_the_projects_tsx() {
    let header = "import assert from 'node:assert';\nimport { describe, it } from 'node:test';\n\
        import { allow } from '../auth.js';\nenum Typed { Yes }\n";
    let manifest = "{\"devDependencies\": {\"tsx\": \"4\"}}";
    let sample = Sample { code: "my app/auth.ts", ..sample("my app/test/a.test.ts", header, manifest) };
    sample.repo.sh(LINK_RUNNERS);
    Sample { broken: ES_BROKEN, fixed: ES_FIXED, ..sample }.proves("empty > is \"judged\"", "right > is \"judged\"");
}

#[test]
fn node_test_pins_a_test_with_subtests_and_a_title_with_a_line_break_for_any_version() {
    let sample = node("my app/test/auth.test.js");
    let cases = "require('node:test').test('empty\\ntoken', async (t) => {\n  \
        await t.test('right', () => assert.ok(allow('secret')));\n  assert.ok(!allow(''), 'got in');\n});\n";
    sample.repo.write(sample.test, format!("{REQUIRES}{cases}"));
    sample.proves("emptytoken", "emptytoken > right");
    for path in ["", "$TOOLS/node/bin:"] {
        sample.repo.write(
            "../env",
            format!("PATH=\"{path}$PATH\"; [ -z '{path}' ] || node --version | grep -q ^v26 || exit 9"),
        );
        sample.is("held", sample.code, &format!("{FIXED}\n"), &[]);
        sample.refuses_the_flaw(&["emptytoken", "got in"]);
    }
}
