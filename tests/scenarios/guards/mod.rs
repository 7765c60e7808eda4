//! Changes that leave a fix's test green, and what the comparison of its guard makes of them.

mod accepting;
mod agents;
mod history;
mod sinks;
mod stopped;
pub mod witnesses;

use serde_json::Value;

use crate::support::shop::{CODE, HELPER, HELPER_CODE, ID};
use crate::support::{Repo, shared};

const ORDERS: &str = "PAID = []\n\n\ndef mark_paid(order):\n    PAID.append(order)\n";
const CHECK: &str = "    if not valid(signature, body):\n        return 401\n";
const FIXED: &str = "from payments.orders import mark_paid\nfrom payments.util import valid\n\n\n\
    def handle(signature, body, partner=None):\n    if not valid(signature, body):\n        return 401\n    mark_paid(body)\n    return 200\n";
const EXEMPTION: &str = "    if partner == 'legacy':\n        return 200\n";
const TEST: &str = "tests/test_webhook.py";
const TEST_CODE: &str = "import unittest\n\nfrom payments.util import sign\nfrom payments.webhooks import handle\n\n\n\
    class Webhook(unittest.TestCase):\n    def test_unsigned(self):\n        self.assertEqual(handle('', b'x'), 401)\n\n    \
    def test_signed(self):\n        self.assertEqual(handle(sign(b'x'), b'x'), 200)\n";
pub const ROUTE: &str = "from payments.orders import mark_paid\n\n\ndef partner_route(body):\n    mark_paid(body)\n";

/// The flaw is committed, and the fix and its test are in the work tree.
fn fixed() -> Repo {
    let repo = Repo::new();
    for (path, text) in [(".gitignore", "__pycache__/\n"), ("payments/__init__.py", ""), ("tests/__init__.py", "")] {
        repo.write(path, text);
    }
    repo.write(HELPER, HELPER_CODE);
    repo.write("payments/orders.py", ORDERS);
    repo.write(CODE, FIXED.replace(CHECK, ""));
    repo.commit().ok();
    repo.write(CODE, FIXED);
    repo.write(TEST, TEST_CODE);
    repo
}

fn protect_with(options: &str) -> Repo {
    let repo = fixed();
    repo.commit().ok();
    repo.sh(&format!(
        "tracer-guard install && tracer-guard protect {ID} --invariant 'Events are signed.' --reason r {options}"
    ));
    repo.commit().ok();
    repo
}

/// A note from the fix's commit, with its cases.
pub fn protected() -> Repo {
    shared(|| protect_with("--fix HEAD"))
}

/// The same with no cases.
fn tripwire() -> Repo {
    shared(|| protect_with("--fix HEAD --tripwire"))
}

pub fn exempt_the_partner(repo: &Repo) {
    repo.replace(CODE, CHECK, &format!("{EXEMPTION}{CHECK}"));
}

/// The finding of `check` on the work tree, which must have this cause.
#[track_caller]
fn judged(repo: &Repo, cause: &str) -> Value {
    let checked = repo.run("tracer-guard check --format json");
    let finding = checked.json()["invariants"][0].clone();
    assert_eq!(finding["cause"], cause, "{}", checked.text());
    finding
}
