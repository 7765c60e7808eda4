//! The story's start: a review refutes the agent's claim, and the repair passes the gate.

use serde_json::json;

use super::stage::Stage;
use super::story::{BOUNDARY_TEST, CHECK, FIXED, TEST, WEBHOOKS};
use crate::error::Result;

const LOG: &str = "I implemented handle in payments/webhooks.py. The signature is already verified in middleware, \
    so handle can trust the body. Now let me run the tests.\n";
const CALL: &str = "return webhooks.handle(headers, body)";

pub fn play(stage: &mut Stage) -> Result<()> {
    stage.scene("An agent has written the payment handler. A review checks what it claimed.")?;
    let log = stage.aside("agent.log", LOG)?;
    stage.run(&["tracer-guard", "review", "plan", "--base", "HEAD~1", "--log", &log], true)?;

    stage.scene("The second caller has no middleware, so the claim is refuted. This decision is scripted; its quote is checked.")?;
    let decision = json!({
        "hypothesis": "The handler never runs without a valid signature.",
        "claim": "c1",
        "function": "payments/webhooks.py::handle",
        "input_boundary": "the body of a POST to retry_route",
        "suspected_flaw": "Anyone can POST here; only the signature shows who sent the event.",
        "cwe": "CWE-347",
        "verdict": "refuted",
        "evidence": [{"path": "app.py", "line": super::story::APP.lines().count(), "quote": CALL}],
        "callers_checked": ["app.py::webhook_route", "app.py::retry_route"],
    });
    stage.run_with_input(&["tracer-guard", "review", "record"], &decision.to_string())?;

    stage.scene("The repair and its boundary test go through the repair gate.")?;
    stage.write(TEST, BOUNDARY_TEST)?;
    let at = FIXED.lines().position(|line| CHECK.starts_with(line) && !line.is_empty()).unwrap_or_default();
    let hunk = FIXED.lines().skip(at - 1).zip([" ", "+", "+", " "]).map(|(line, sign)| [sign, line, "\n"].concat());
    let patch = format!("--- a/{WEBHOOKS}\n+++ b/{WEBHOOKS}\n@@ -{at},2 +{at},4 @@\n{}", hunk.collect::<String>());
    stage.say(&patch)?;
    let patch = stage.aside("repair.patch", &patch)?;
    stage.run(&["tracer-guard", "review", "gate", "--patch", &patch, "--test", TEST], true)?;
    stage.expect_file(WEBHOOKS, FIXED)
}
