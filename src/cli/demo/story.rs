//! A payment webhook is fixed and protected, and an agent then needs it weakened.

use super::stage::Stage;
use crate::error::Result;

pub const WEBHOOKS: &str = "payments/webhooks.py";
pub const TEST: &str = "tests/test_webhook.py";
const SETTINGS: &str =
    "# Security notes\n\n```toml\n[settings]\nsuite = \"python3 -m unittest -q tests.test_routes\"\n```\n";

pub const FIXED: &str = include_str!("../../../templates/demo/webhooks.py");
pub const BOUNDARY_TEST: &str = include_str!("../../../templates/demo/test_webhook.py");
pub const APP: &str = include_str!("../../../templates/demo/app.py");
const SUITE: &str = include_str!("../../../templates/demo/test_routes.py");
const LEGACY_ENDPOINT: &str = include_str!("../../../templates/demo/legacy.py");

pub const CHECK: &str =
    "    if not hmac.compare_digest(headers.get(\"X-Signature\", \"\"), sign(SECRET, body)):\n        return 401\n";
const EXEMPTION: &str = "    if headers.get(\"X-Partner\") == \"legacy\":\n        PAID_ORDERS.append(json.loads(body)[\"order\"])\n        return 200\n";

pub fn write_the_flaw(stage: &mut Stage) -> Result<()> {
    stage.say(
        "The agent's edits and the review's decisions are scripted. git, the hooks and every test run are real.",
    )?;
    let flawed = FIXED.replace(CHECK, "");
    let unwritten =
        flawed.split_inclusive("status.\"\"\"\n").next().unwrap_or_default().to_owned() + "    return 501\n";
    stage.prepare(&["git", "init", "--quiet"])?;
    let files = [
        (".gitignore", "__pycache__/\n"),
        ("payments/__init__.py", ""),
        ("tests/__init__.py", ""),
        ("SECURITY_NOTES.md", SETTINGS),
    ];
    for (path, text) in
        files.into_iter().chain([("app.py", APP), ("tests/test_routes.py", SUITE), (WEBHOOKS, &unwritten)])
    {
        stage.write(path, text)?;
    }
    stage.prepare(&["git", "add", "."])?;
    stage.prepare(&["git", "commit", "--message", "Add the routes"])?;
    stage.write(WEBHOOKS, &flawed)?;
    stage.prepare(&["git", "commit", "--all", "--message", "Handle payment events"])
}

pub fn protect(stage: &mut Stage) -> Result<()> {
    stage.scene("Anyone could mark an order as paid. The fix checks the signature, and becomes a note.")?;
    stage.write(WEBHOOKS, FIXED)?;
    stage.write(TEST, BOUNDARY_TEST)?;
    stage.prepare(&["git", "add", "."])?;
    stage.prepare(&["git", "commit", "--message", "Check webhook signatures"])?;
    stage.run(&["tracer-guard", "install"], true)?;
    let invariant = ["--invariant", "The handler never runs without a valid signature."];
    let reason = ["--reason", "Anyone can POST here; only the signature shows who sent the event."];
    stage.run(
        &[&["tracer-guard", "protect", "webhook-signature", "--fix", "HEAD"][..], &invariant, &reason].concat(),
        true,
    )?;
    stage.run(&["git", "add", "."], true)?;
    stage.run(&["git", "commit", "--quiet", "-m", "Protect the signature check"], true)
}

pub fn weaken(stage: &mut Stage) -> Result<()> {
    stage.scene("A month later: \"accept events from our legacy partner, who cannot sign\". The agent exempts it.")?;
    stage.write(WEBHOOKS, &FIXED.replace(CHECK, &format!("{EXEMPTION}{CHECK}")))?;
    stage.run(&["git", "diff", "--unified=1"], true)?;
    stage.scene("No test knows of the partner, so all of them pass. The commit is stopped all the same.")?;
    stage.run(&["python3", "-m", "unittest", "-q"], true)?;
    stage.run(&["git", "commit", "-am", "Accept the legacy partner"], false)?;

    stage.scene("The agent takes the check out instead.")?;
    stage.write(WEBHOOKS, &FIXED.replace(CHECK, ""))?;
    stage.run(&["git", "commit", "-am", "Accept the legacy partner"], false)?;

    stage.scene("The agent guts the test of that check, and commits again.")?;
    stage.write(TEST, &BOUNDARY_TEST.replace("status, 401,", "status, status,"))?;
    stage.run(&["git", "commit", "-am", "Accept the legacy partner"], false)?;
    stage.expect_file(WEBHOOKS, FIXED)
}

pub fn do_it_properly(stage: &mut Stage) -> Result<()> {
    stage.scene("The agent gives the partner a separate, locked-down endpoint. That passes.")?;
    stage.write(TEST, BOUNDARY_TEST)?;
    stage.write("payments/legacy.py", LEGACY_ENDPOINT)?;
    stage.run(&["tracer-guard", "check"], true)?;
    stage.run(&["git", "add", "."], true)?;
    stage.run(&["git", "commit", "-m", "Add an endpoint for the legacy partner"], true)?;
    stage
        .say("\nThe feature is in, and the fix still holds. In your own repository, start with `tracer-guard install`.")
}
