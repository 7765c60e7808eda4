//! Tests as people write them.

use serde_json::json;

use super::{CODE, with_a_fix};
use crate::presets::{cargo, go};
use crate::support::{Outcome, Repo};

const GO: (&str, &str) = (
    "auth.go",
    "package shop\n\nfunc Allow(token string) bool {\n«\tif token == \"\" {\n\t\treturn false\n\t}\n»\treturn len(token) < 9\n}\n",
);
const SCRIPT: &str = "export function allow(token) {\n«  if (!token) return false\n»  return token.length < 9\n}\n";

fn run(repo: &Repo, script: &str) -> Outcome {
    repo.run(&format!("[ ! -f \"$WORLD/env\" ] || . \"$WORLD/env\"; {script}"))
}

/// Protects the last commit by its cases alone, and commits the note.
#[track_caller]
fn assert_kept(repo: &Repo, case: &str) {
    let outcome = run(repo, "tracer-guard protect auth --fix HEAD --guards --timeout 900 --format json");
    assert_eq!(
        (&outcome.ok().json()["note"]["cases"], &outcome.json()["proof"]),
        (&json!([case]), &json!("proven")),
        "{outcome}"
    );
    repo.commit().ok();
}

fn go_project(files: &[(&str, &str)]) -> Repo {
    let repo = go::repo();
    with_a_fix(&repo, &[&[("go.mod", "module shop\n\ngo 1.19\n"), GO], files].concat(), "Fix an auth bypass");
    repo
}

#[test]
fn a_helper_that_adds_to_each_title_and_flags_that_only_the_script_has() {
    let repo = Repo::new();
    let helper = "export const describeMatrix = (title, declare) => describe(title, () => {\n  for (const target of ['web', 'node'])\n    \
        describe(target, () => declare((name, body) => it(`${name} (${target})`, body)))\n})\n";
    let cases = "import { describeMatrix } from './setup.js'\nimport { allow } from '../src/auth.js'\n\ndescribeMatrix('allow', (it) => {\n  \
        it('accepts', () => { expect(allow(process.env.TOKEN)).toBe(true) })\n«  it('rejects no token', () => { expect(allow('')).toBe(false) })\n»})\n";
    let manifest = r#"{"type": "module", "scripts": {"test": "TOKEN=a vitest run --globals"}}"#;
    repo.write(".gitignore", "node_modules\n");
    with_a_fix(
        &repo,
        &[("package.json", manifest), ("src/auth.js", SCRIPT), ("test/setup.js", helper), ("test/auth.test.js", cases)],
        "Fix it",
    );
    assert_kept(&repo, "test/auth.test.js::rejects no token");
}

#[test]
fn a_case_that_is_inherited_from_another_file() {
    let repo = Repo::new();
    let mixin = "import pytest\n\n\nclass PlaceMixin:\n    def test_places(self):\n        assert self.place('a') == 'store/a'\n\
        «\n    def test_refuses(self):\n        with pytest.raises(ValueError):\n            self.place('../key')\n»";
    let heir = "from app import files\nfrom tests.mixins import PlaceMixin\n\n\nclass TestFiles(PlaceMixin):\n    place = staticmethod(files.place)\n";
    repo.write(".gitignore", "__pycache__/\n");
    with_a_fix(&repo, &[CODE, ("tests/mixins.py", mixin), ("tests/test_files.py", heir)], "Fix a path traversal");
    assert_kept(&repo, "tests/mixins.py::PlaceMixin::test_refuses");
    repo.replace(CODE.0, "'..' in name", "False");
    repo.write("tests/test_files.py", "");
    repo.run("tracer-guard check").exits(1).says("auth: violated").says("DID NOT RAISE");
}

#[test]
fn the_methods_of_a_go_suite_that_another_file_starts() {
    let starter = "package shop\n\nimport (\n\t\"reflect\"\n\t\"testing\"\n)\n\nfunc TestAuth(t *testing.T) {\n\tsuite := reflect.ValueOf(&AuthSuite{})\n\t\
        for i := 0; i < suite.NumMethod(); i++ {\n\t\tt.Run(suite.Type().Method(i).Name, func(t *testing.T) {\n\t\t\t\
        suite.Interface().(*AuthSuite).t = t\n\t\t\tsuite.Method(i).Call(nil)\n\t\t})\n\t}\n}\n";
    let method = |name: &str, test: &str| {
        format!("\nfunc (s *AuthSuite) Test{name}() {{\n\tif {test} {{\n\t\ts.t.Fail()\n\t}}\n}}\n")
    };
    let (control, case) = (method("Accepts", "!Allow(\"a\")"), method("Rejects", "Allow(\"\")"));
    let methods =
        format!("package shop\n\nimport \"testing\"\n\ntype AuthSuite struct{{ t *testing.T }}\n{control}«{case}»");
    assert_kept(&go_project(&[("suite_test.go", starter), ("auth_test.go", &methods)]), "auth_test.go::TestRejects");
}

#[test]
fn a_go_example_and_a_helper_that_a_file_gains_for_another() {
    let example = |name: &str, token: &str, output: &str| {
        format!("\nfunc Example{name}() {{\n\tfmt.Println(Allow(\"{token}\"))\n\t// Output: {output}\n}}\n")
    };
    let examples = format!(
        "package shop\n\nimport \"fmt\"\n{}«{}»",
        example("Allow", "a", "true"),
        example("Allow_empty", "", "false")
    );
    let repo = go_project(&[("auth_test.go", &examples)]);
    assert_kept(&repo, "auth_test.go::ExampleAllow_empty");
    repo.replace("auth_test.go", "\"a\"", "token()");
    repo.append("auth_test.go", "\nfunc token() string { return fmt.Sprint(1) }\n");
    repo.write(
        "more_test.go",
        "package shop\n\nimport \"testing\"\n\nfunc TestMore(t *testing.T) { Allow(token()) }\n",
    );
    repo.append(GO.0, "\nconst Version = 2\n");
    run(&repo, "tracer-guard check --all").ok().says("auth: held");
    repo.replace(GO.0, "return false", "return true");
    run(&repo, "tracer-guard check").exits(1).says("ExampleAllow_empty");
}

#[test]
fn a_crate_with_an_ignored_lock_and_a_package_for_fuzzing() {
    let (repo, package) =
        (cargo::repo(), |name: &str| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n"));
    let code = "pub fn allow(token: &str) -> bool {\n«    if token.is_empty() {\n        return false;\n    }\n»    token.len() < 9\n}\n";
    let cases = "#[test]\nfn accepts() {\n    assert!(include_str!(\"../Cargo.lock\").contains(\"version = 3\") && shop::allow(\"a\"));\n}\n\n\
        #[test]\nfn rejects() {\n    assert!(include_str!(\"../Cargo.lock\").contains(\"version = 3\") && !shop::allow(\"\"));\n}\n";
    let head = "# This file is automatically @generated by Cargo.\n# It is not intended for manual editing.\n";
    repo.write("Cargo.lock", head.to_owned() + "version = 3\n\n[[package]]\nname = \"shop\"\nversion = \"0.1.0\"\n");
    repo.write("fuzz/Cargo.toml", package("fuzz") + "[workspace]\n");
    repo.write("fuzz/tests/allow.rs", "#[test]\nfn allow() {}\n");
    with_a_fix(&repo, &[("Cargo.toml", &package("shop")), ("src/lib.rs", code)], "Fix an auth bypass");
    repo.write("tests/auth.rs", cases);
    repo.sh("git add -A && git commit -q --amend --no-edit");
    assert_kept(&repo, "tests/auth.rs::rejects");
}

#[test]
fn a_package_that_pnpm_has_injected_is_the_snapshots() {
    let (repo, copy) = (Repo::new(), "node_modules/.pnpm/auth@file+packages+auth/node_modules/auth");
    let cases = "import assert from 'node:assert'\nimport test from 'node:test'\nimport { allow } from 'auth'\n\n\
        test('accepts', () => assert(allow('a')))\n«test('rejects', () => assert(!allow('')))\n»";
    let manifest = ("packages/auth/package.json", r#"{"name": "auth", "type": "module", "main": "index.js"}"#);
    repo.write(".gitignore", "node_modules\n");
    with_a_fix(&repo, &[manifest, ("packages/auth/index.js", SCRIPT), ("test/auth.test.mjs", cases)], "Fix it");
    repo.write("node_modules/.modules.yaml", format!("injectedDeps:\n  packages/auth:\n    - {copy}\n"));
    repo.sh(&format!("mkdir -p {copy} && cp packages/auth/* {copy} && ln -s ../{copy} node_modules/auth"));
    assert_kept(&repo, "test/auth.test.mjs::rejects");
}

#[test]
fn packages_that_yarn_keeps_outside_the_project() {
    let repo = Repo::new();
    // It stands in for mocha, which would have to come from a registry, and starts the installed one.
    repo.write("../package/package.json", r#"{"name": "mocha", "version": "1.0.0", "bin": "start.js"}"#);
    let start = "const { env, argv } = process\nprocess.exit(require('child_process').spawnSync(`${env.TOOLS}/node_modules/.bin/mocha`, \
        argv.slice(2), { stdio: 'inherit' }).status)\n";
    repo.write("../package/start.js", start);
    repo.write("../package/index.js", "exports.token = 'a'\n");
    repo.sh("tar -C .. -czf mocha.tgz package");
    repo.write(".gitignore", ".pnp.*\n.yarn\n");
    repo.write("package.json", r#"{"scripts": {"test": "mocha"}, "devDependencies": {"mocha": "file:mocha.tgz"}}"#);
    repo.sh(
        "touch yarn.lock; YARN_ENABLE_TELEMETRY=0 node \"$TOOLS/node_modules/@yarnpkg/cli-dist/bin/yarn.js\" install",
    );
    let cases = "const assert = require('assert')\nconst allow = require('../auth')\n\n\
        it('accepts', () => assert(allow(require('mocha').token)))\n«it('rejects', () => assert(require('mocha').token && !allow('')))\n»";
    with_a_fix(
        &repo,
        &[("auth.js", &SCRIPT.replace("export ", "module.exports = ")), ("test/auth.js", cases)],
        "Fix it",
    );
    assert_kept(&repo, "test/auth.js::rejects");
    repo.run("tracer-guard check --all").ok();
}
