//! The errors and refusals of a review, a hunt and the self-check.

use super::transcript::Transcript;
use crate::review::{CODE, FLAWED, SUITE, aside, evidence, patch, refuted, shop_with};
use crate::support::with_a_time_limit;

#[test]
fn steps_that_go_wrong() {
    let (repo, mut said) = (shop_with(SUITE), Transcript::whole());
    for command in ["review report", "hunt report", "review run", "review plan --log missing"] {
        said.run(&repo, &format!("tracer-guard {command}"));
    }
    repo.sh("tracer-guard review plan");
    for fields in [
        serde_json::json!({"function": "webhooks.py::handel"}),
        serde_json::json!({"evidence": []}),
        serde_json::json!({"evidence": evidence("app.py", 1, "return handle(signature, body)")}),
        serde_json::json!({}),
    ] {
        said.given(&fields.to_string());
        aside(&repo, "decision", &refuted(&fields));
        said.run(&repo, "tracer-guard review record <../decision");
    }
    said.given("a repair of something else");
    patch(&repo, &[(CODE, &FLAWED.replace("RETRIES = 3", "RETRIES = 4"))]);
    said.run(&repo, "tracer-guard review gate --patch ../patch");
    said.given("a boundary test that hangs");
    let (repo, outcome) = with_a_time_limit(|seconds| {
        let repo = shop_with(&format!("suite = 'true'\ntimeout = {seconds}"));
        repo.sh("tracer-guard review plan");
        crate::review::record(&repo, &refuted(&serde_json::json!({}))).ok();
        patch(&repo, &[(CODE, &crate::review::fixed()), ("tests/hang.sh", "exec sleep 600\n")]);
        let mut outcome =
            repo.run("tracer-guard review gate --patch ../patch --test tests/hang.sh --run 'sh tests/hang.sh'");
        outcome.says(&format!("the test of the repair did not finish in {seconds} s"));
        outcome.stderr = outcome.stderr.replace(&format!(" {seconds} s"), " [LIMIT] s");
        (repo, outcome)
    });
    said.record(&repo, &outcome);
    said.given("a reviewer that gives no answer");
    said.run(&repo, "tracer-guard hunt plan >/dev/null; tracer-guard hunt run --reviewer 'echo sorry'");
    assert_wording!(said);
}
