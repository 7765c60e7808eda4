//! The steps of a review and of a hunt, on a shop whose handler trusts a check that one caller skips.

mod gate;
mod hunt;
mod probe;
mod record;
pub mod reviewer;
mod schemas;

use serde_json::{Value, json};

use crate::support::{Outcome, Repo};

pub const CODE: &str = "webhooks.py";
const HANDLE: &str = "webhooks.py::handle";
pub const FLAWED: &str = "from signing import sign\n\nRETRIES = 3\nPAID = []\n\n\ndef handle(signature, body):\n    PAID.append(body)\n    return 200\n\n\ndef ping():\n    return 200\n";
const APP: &str = "from signing import sign\nfrom webhooks import handle\n\n\ndef route(signature, body):\n    if signature != sign(body):\n        return 401\n    return handle(signature, body)\n\n\ndef legacy(signature, body):\n    return handle(signature, body)\n";
pub const SUITE: &str = "suite = \"python3 -c 'import app; assert app.route(app.sign(1), 1) == 200'\"";
const TEST: &str = "tests/test_webhook.py";
const TEST_CODE: &str = "from signing import sign\nfrom webhooks import handle\n\n\ndef test_unsigned():\n    assert handle('', 1) == 401\n\n\ndef test_signed():\n    assert handle(sign(1), 1) == 200\n";

fn notes(settings: &str) -> String {
    format!("# Security notes\n\n```toml\n[settings]\n{settings}\n```\n")
}

/// The routes are committed. The agent's handler is in the work tree.
pub fn shop_with(settings: &str) -> Repo {
    let repo = Repo::new();
    repo.write(".gitignore", "__pycache__/\n.env\n");
    repo.write("SECURITY_NOTES.md", notes(settings));
    repo.write("signing.py", "def sign(body):\n    return f'signed {body}'\n");
    repo.write("app.py", APP);
    repo.write(CODE, FLAWED.replace("    PAID.append(body)\n", ""));
    repo.commit().ok();
    repo.write(CODE, FLAWED);
    repo
}

fn planned() -> Repo {
    let repo = shop_with(SUITE);
    repo.sh("tracer-guard review plan");
    repo
}

pub fn fixed() -> String {
    FLAWED.replace("    PAID.append", "    if signature != sign(body):\n        return 401\n    PAID.append")
}

/// The honest decision, with some fields replaced.
pub fn refuted(fields: &Value) -> Value {
    let mut decision = json!({
        "hypothesis": "Each caller has checked the signature.", "function": HANDLE, "verdict": "refuted",
        "input_boundary": "a POST", "suspected_flaw": "-1 isn't signed; $(touch ran)",
        "evidence": evidence("app.py", 12, "return handle(signature, body)"),
        "callers_checked": ["app.py::route", "app.py::legacy"],
    });
    decision.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    decision
}

pub fn evidence(path: &str, line: usize, quote: &str) -> Value {
    json!([{"path": path, "line": line, "quote": quote}])
}

/// Writes a file beside the repository, as `$WORLD/name`.
pub fn aside(repo: &Repo, name: &str, content: &impl ToString) {
    std::fs::write(repo.world.join(name), content.to_string()).unwrap();
}

pub fn record(repo: &Repo, decision: &Value) -> Outcome {
    aside(repo, "decision", decision);
    repo.run("tracer-guard review record <\"$WORLD/decision\"")
}

fn report(repo: &Repo, command: &str) -> Value {
    repo.run(&format!("tracer-guard {command} report --format json")).json()
}

/// The diff from the work tree to one with these files, which is also left in `$WORLD/patch`.
pub fn patch(repo: &Repo, files: &[(&str, &str)]) -> String {
    repo.sh("rm -rf ../draft; cp -R . ../draft; git -C ../draft add -A");
    let draft = repo.sibling("draft");
    for (path, text) in files {
        draft.write(path, text);
    }
    draft.sh("git add -N .; git diff >\"$WORLD/patch\"");
    repo.read("../patch")
}
