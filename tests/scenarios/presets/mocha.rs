use super::Sample;
use super::node::{self, REQUIRES};

const WITNESS: &str = "empty::is \"judged\"";
const CONTROL: &str = "right::is \"judged\"";

#[test]
fn mocha_takes_the_set_up_of_the_test_script_but_not_its_files() {
    let script = "npm run lint && cross-env MODE=test nyc mocha -r ./env.js --bail --reporter nyan old/ && false";
    let header = format!("{REQUIRES}assert.ok(ready);\nrequire('node:net').createServer().listen(0, '127.0.0.1');\n");
    let sample = node::sample("my app/test/[id].js", &header, &format!(r#"{{"scripts": {{"test": "{script}"}}}}"#));
    sample.repo.write("my app/env.js", "global.ready = process.env.MODE === 'test';\n");
    sample.repo.write("my app/.mocharc.yml", "spec: old/test/*.js\nbail: true\nparallel: true\n");
    sample.proves(WITNESS, CONTROL);
    sample.refuses_the_flaw(&["empty::is", "AssertionError: got in"]);
    sample.is("violated", sample.code, "exports.allow = (;\n", &["SyntaxError"]);
    sample.is("tampered", sample.code, "process.exit(0);\n", &["empty::is"]);
}

#[test]
fn mocha_gets_the_interface_that_the_tests_are_written_for() {
    let manifest = r#"{"scripts": {"test": "make test"}, "devDependencies": {"mocha": "12"}}"#;
    let sample = node::sample("my app/test/a.js", REQUIRES, manifest);
    let cases = sample.repo.read(sample.test).replace("describe(", "suite(").replace(" it(", " test(");
    sample.repo.write(sample.test, cases);
    sample.proves(WITNESS, CONTROL);
}

#[test]
fn a_failing_hook_proves_nothing() {
    let header = format!("{REQUIRES}beforeEach(() => assert.ok(!allow('')));\n");
    let sample = node::sample("my app/test/a.js", &header, r#"{"devDependencies": {"mocha": "12"}}"#);
    let broken = sample.broken;
    Sample::proves_nothing_from(sample, broken);
}
