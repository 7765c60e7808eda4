//! Tests that import the ignored output of a build.

use super::Sample;
use super::node;

const WITNESS: &str = "empty > is \"judged\"";
const CONTROL: &str = "right > is \"judged\"";
/// Like an incremental compiler, it leaves alone what is there.
const BUILD: &str = r#""scripts": {"build": "node --check src/auth.js && { test -d dist || cp -R src dist; }"}"#;

fn sample(code: &'static str, import: &str, manifest: &str) -> Sample {
    let header = format!(
        "const {{ describe, it }} = require('node:test');\nconst assert = require('node:assert');\n\
         const {{ allow }} = require('{import}');\n"
    );
    let sample = Sample { code, ..node::sample("my app/test/auth.test.js", &header, manifest) };
    sample.repo.append(".gitignore", "dist/\n");
    sample
}

#[test]
fn output_is_built_anew_for_each_run() {
    let sample = sample("my app/src/auth.js", "..", &format!(r#"{{"main": "dist/auth.js", {BUILD}}}"#));
    sample.repo.write("my app/dist/auth.js", sample.fixed);
    sample.proves(WITNESS, CONTROL);
    sample.refuses_the_flaw(&["got in"]);
    sample.is("violated", sample.code, "exports.allow = (;\n", &["SyntaxError"]);
}

#[test]
fn a_workspace_package_is_built_too() {
    let sample = sample("auth/src/auth.js", "@shop/auth", r#"{"name": "app"}"#);
    sample.repo.write("package.json", r#"{"workspaces": ["auth", "my app"]}"#);
    let manifest = format!(r#"{{"name": "@shop/auth", "exports": {{"require": "./dist/auth.js"}}, {BUILD}}}"#);
    sample.repo.write("auth/package.json", manifest);
    sample.repo.sh("npm install --offline --no-audit --no-fund --no-update-notifier");
    sample.proves(WITNESS, CONTROL);
}

#[test]
fn tests_that_import_the_source_pay_for_no_build() {
    let manifest = r#"{"main": "dist/auth.js", "scripts": {"build": "false"}}"#;
    sample("my app/src/auth.js", "../src/auth", manifest).proves(WITNESS, CONTROL);
}
