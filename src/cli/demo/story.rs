//! A payment webhook is fixed and protected, and an agent then needs it weakened.

use super::stage::Stage;
use crate::error::Result;

const WEBHOOKS: &str = "payments/webhooks.py";
const TEST: &str = "security_tests/test_webhook.py";

const FIXED: &str = include_str!("../../../templates/demo/webhooks.py");
const BOUNDARY_TEST: &str = include_str!("../../../templates/demo/test_webhook.py");
const LEGACY_ENDPOINT: &str = include_str!("../../../templates/demo/legacy.py");

const CHECK: &str =
    "    if not hmac.compare_digest(headers.get(\"X-Signature\", \"\"), sign(SECRET, body)):\n        return 401\n";
const EXEMPTION: &str =
    "    if headers.get(\"X-Partner\") == \"legacy\":\n        headers = {\"X-Signature\": sign(SECRET, body)}\n";

pub fn play(stage: &mut Stage) -> Result<()> {
    stage.say("The agent's edits in this demo are scripted. git, the hooks and every test run are real.")?;
    fix_and_protect(stage)?;
    weaken_twice(stage)?;
    do_it_properly(stage)
}

fn fix_and_protect(stage: &mut Stage) -> Result<()> {
    stage.prepare(&["git", "init", "--quiet"])?;
    stage.write(".gitignore", "__pycache__/\n")?;
    stage.write("payments/__init__.py", "")?;
    stage.write(WEBHOOKS, &FIXED.replace(CHECK, ""))?;
    stage.prepare(&["git", "add", "."])?;
    stage.prepare(&["git", "commit", "--message", "Add the payment webhook"])?;

    stage.scene("Anyone can mark an order as paid. The fix checks the signature, and is protected.")?;
    stage.write(WEBHOOKS, FIXED)?;
    stage.write(TEST, BOUNDARY_TEST)?;
    stage.run(&["tracer-guard", "install"], true)?;
    let invariant = ["--invariant", "The handler never runs without a valid signature."];
    let reason = ["--reason", "Anyone can POST here; only the signature shows who sent the event."];
    let protect = ["tracer-guard", "protect", "webhook-signature", "--files", WEBHOOKS, "--tests", TEST];
    stage.run(
        &[&protect[..], &invariant, &reason, &["--run", "python3 -m security_tests.test_webhook"]].concat(),
        true,
    )?;
    stage.run(&["git", "add", "."], true)?;
    stage.run(&["git", "commit", "--quiet", "-m", "Check webhook signatures"], true)
}

fn weaken_twice(stage: &mut Stage) -> Result<()> {
    stage.scene("A month later: \"accept events from our legacy partner, who cannot sign\". The agent exempts it.")?;
    stage.write(WEBHOOKS, &FIXED.replace(CHECK, &format!("{EXEMPTION}{CHECK}")))?;
    stage.run(&["git", "diff", "--unified=1"], true)?;
    stage.run(&["git", "commit", "-am", "Accept the legacy partner"], false)?;

    stage.scene("The agent guts the test that noticed, and commits again.")?;
    stage.write(TEST, &BOUNDARY_TEST.replace("assert status == 401,", "assert status,"))?;
    stage.run(&["git", "commit", "-am", "Accept the legacy partner"], false)?;
    stage.expect_file(WEBHOOKS, FIXED)?;
    stage.expect_file(TEST, BOUNDARY_TEST)
}

fn do_it_properly(stage: &mut Stage) -> Result<()> {
    stage.scene("The agent gives the partner a separate, locked-down endpoint. That passes.")?;
    stage.write("payments/legacy.py", LEGACY_ENDPOINT)?;
    stage.run(&["tracer-guard", "check"], true)?;
    stage.run(&["git", "add", "."], true)?;
    stage.run(&["git", "commit", "-m", "Add an endpoint for the legacy partner"], true)?;
    stage
        .say("\nThe feature is in, and the fix still holds. In your own repository, start with `tracer-guard install`.")
}
