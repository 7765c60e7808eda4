use super::Sample;
use super::node::{self, REQUIRES};

const CASES: &str = "test('auth', (t) => {
  t.test('rejects', (t) => { t.comment('x'); t.ok(allow('secret')); t.notOk(allow(''), 'got in'); t.end(); });
  t.test('accepts', (t) => { t.ok(allow('secret')); t.end(); });
  t.test('later', { skip: true }, (t) => t.end());
  t.end();
});
";

fn sample(import: &str) -> Sample {
    let sample = node::sample("my app/test/auth.js", "", "{}");
    sample.repo.write(sample.test, format!("const test = {import};\n{REQUIRES}{CASES}"));
    // Node looks in the folders above a snapshot too, and from there nothing is copied.
    sample.repo.sh("ln -s \"$TOOLS/tap/node_modules\" ../node_modules");
    sample.repo.write("../env", "export PATH=\"$WORLD/node_modules/.bin:$PATH\"\n");
    sample
}

#[test]
fn tape_names_a_case_by_its_titles() {
    let sample = sample("require('tape')");
    sample.proves("auth > rejects", "auth > accepts");
    sample.refuses_the_flaw(&["auth > rejects", "got in"]);
    let throws = "exports.allow = (token) => token === 'secret' || missing;\n";
    sample.is("violated", sample.code, throws, &["ReferenceError: missing is not defined", "ok 3"]);
    sample.is("tampered", sample.code, "process.exit(0);\n", &["auth > rejects"]);
}

#[test]
fn tap_names_a_case_by_its_file_and_titles() {
    let sample = sample("require('tap').test");
    sample.proves("test/auth.js > auth > rejects", "test/auth.js > auth > accepts");
    sample.refuses_the_flaw(&["auth > rejects", "got in"]);
}

#[test]
fn plain_tap_output_is_a_report() {
    let sample = sample("require('tape')");
    sample.repo.replace(sample.test, "t.comment('x'); ", "");
    sample.repo.write(sample.code, sample.broken);
    sample.repo.commit().ok();
    sample.repo.write(sample.code, sample.fixed);
    let arguments = "protect auth --files 'my app/auth.js' --tests 'my app/test/auth.js' --invariant I --reason R \
        --run 'node my*/test/auth.js >\"$TRACER_GUARD_JUNIT\"'";
    assert_eq!(
        sample.guard(arguments).ok().json()["invariants"][0]["cases"],
        serde_json::json!(["accepts", "rejects"])
    );
}
