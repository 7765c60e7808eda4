//! Two projects with one security fix each.
//!
//! Their notes leave all judging to the cases, as the scenarios that use them are about running those.

/// A payment webhook in Python, tested by the real pytest.
pub mod shop {
    use crate::support::{Repo, shared};

    pub const ID: &str = "webhook-signature";
    pub const CODE: &str = "payments/webhooks.py";
    pub const HELPER: &str = "payments/util.py";
    pub const TEST: &str = "security_tests/test_webhook.py";

    pub const BROKEN: &str = "from payments.util import valid\n\n\ndef handle(signature, body):\n    return 200\n";
    pub const FIXED: &str = "from payments.util import valid\n\n\ndef handle(signature, body):\n    if not valid(signature, body):\n        return 401\n    return 200\n";
    /// Lets a request without a signature through.
    pub const WEAKENED: &str = "from payments.util import valid\n\n\ndef handle(signature, body):\n    if signature and not valid(signature, body):\n        return 401\n    return 200\n";
    pub const HELPER_CODE: &str = "import hmac\n\n\ndef sign(body):\n    return hmac.new(b'key', body, 'sha256').hexdigest()\n\n\ndef valid(signature, body):\n    return hmac.compare_digest(signature, sign(body))\n";
    pub const TEST_CODE: &str = "from payments.util import sign\nfrom payments.webhooks import handle\n\n\ndef test_unsigned_is_rejected():\n    assert handle('', b'x') == 401\n\n\ndef test_signed_is_accepted():\n    assert handle(sign(b'x'), b'x') == 200\n";
    pub const GUTTED_TEST: &str =
        "def test_unsigned_is_rejected():\n    pass\n\n\ndef test_signed_is_accepted():\n    pass\n";

    pub const PROTECT: &str = "tracer-guard protect webhook-signature --files payments/webhooks.py --tests security_tests/test_webhook.py --guards \
        --invariant 'The handler never runs without a valid signature.' --reason 'Anyone can POST here.'";

    /// The flaw is committed; the fix and its test are in the work tree.
    pub fn fixed() -> Repo {
        let repo = Repo::new();
        repo.write(".gitignore", "__pycache__/\n");
        repo.write("README.md", "A shop.\n");
        repo.write("payments/__init__.py", "");
        repo.write(HELPER, HELPER_CODE);
        repo.write(CODE, BROKEN);
        repo.commit().ok();
        repo.write(CODE, FIXED);
        repo.write(TEST, TEST_CODE);
        repo
    }

    /// The hooks are installed, and the fix is protected and committed.
    pub fn protected() -> Repo {
        shared(|| {
            let repo = fixed();
            repo.sh(&format!("tracer-guard install && {PROTECT}"));
            repo.commit().ok();
            repo
        })
    }
}

/// A check in `sh`, for scenarios that need no particular runner. A run takes milliseconds.
pub mod tiny {
    use crate::support::{Repo, shared, shared_for};

    pub const ID: &str = "auth";
    pub const CODE: &str = "app/auth.sh";
    pub const TEST: &str = "security/auth_test.sh";

    pub const BROKEN: &str = "allow() { true; }\n";
    pub const FIXED: &str = "allow() { [ \"$1\" = secret ]; }\n";
    pub const WEAKENED: &str = "allow() { [ \"$1\" = secret ] || [ -z \"$1\" ]; }\n";

    /// Adds a line to a file `runs` each time: in `$WORLD`, or if it is confined in its cache. If `$WORLD/before-test.sh` exists it runs that first,
    /// which is how a scenario makes the test hang, flake or lose its database.
    pub const TEST_CODE: &str = r#"echo run >>"${XDG_CACHE_HOME:-$WORLD}/runs"
if [ -f "$WORLD/before-test.sh" ]; then . "$WORLD/before-test.sh"; fi
. ./app/auth.sh
rejects= accepts=
if allow ''; then rejects='<failure message="an empty token got in"/>'; fi
allow secret || accepts='<failure message="the right token was turned away"/>'
echo "<testsuite><testcase name=\"rejects\">$rejects</testcase><testcase name=\"accepts\">$accepts</testcase></testsuite>" >"$TRACER_GUARD_JUNIT"
[ -z "$rejects$accepts" ]
"#;

    pub const PROTECT: &str = "tracer-guard protect auth --files app/auth.sh --tests security/auth_test.sh --guards \
        --invariant 'Only the right token gets in.' --reason 'Anyone can call this.' --run 'sh security/auth_test.sh'";

    /// Commits the flaw, and puts the fix and its test in the work tree.
    pub fn fix(repo: &Repo) {
        repo.write("README.md", "An app.\n");
        repo.write(CODE, BROKEN);
        repo.commit().ok();
        repo.write(CODE, FIXED);
        repo.write(TEST, TEST_CODE);
    }

    /// As [`fix`], then installs the hooks, protects the fix and commits it.
    pub fn protect(repo: &Repo) {
        fix(repo);
        repo.sh(&format!("tracer-guard install && {PROTECT}"));
        repo.commit().ok();
    }

    pub fn fixed() -> Repo {
        let repo = Repo::new();
        fix(&repo);
        repo
    }

    pub fn protected() -> Repo {
        shared(protected_with_snapshots)
    }

    /// As [`protected`], but built anew, so that the cache still holds the snapshots of the proof.
    pub fn protected_with_snapshots() -> Repo {
        let repo = Repo::new();
        protect(&repo);
        repo
    }

    /// As [`protected`], with these lines under `[settings]`.
    pub fn with_settings(lines: &str) -> Repo {
        shared_for(lines, || {
            let repo = fixed();
            repo.write("SECURITY_NOTES.md", format!("# Security notes\n\n```toml\n[settings]\n{lines}\n```\n"));
            repo.sh(&format!("tracer-guard install && {PROTECT}"));
            repo.commit().ok();
            repo
        })
    }

    /// As [`protected`], with a time limit that is set only after the proof. So it can be short, if the test is to hang.
    pub fn with_time_limit(seconds: u32) -> Repo {
        let repo = with_settings("timeout = 600");
        repo.replace("SECURITY_NOTES.md", "timeout = 600", &format!("timeout = {seconds}"));
        repo.approve("").ok();
        repo.commit_unchecked();
        repo
    }

    /// How often the test has run in this world.
    pub fn runs(repo: &Repo) -> usize {
        repo.sh("cat \"$WORLD/runs\" \"$HOME\"/.cache/tracer-guard/*/build-cache/runs 2>/dev/null || true")
            .lines()
            .count()
    }

    /// Has the test run this script first; an empty one for none.
    pub fn before_test(repo: &Repo, script: &str) {
        std::fs::write(repo.world.join("before-test.sh"), script).unwrap();
    }
}
