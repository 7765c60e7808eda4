//! Python projects that have no pytest.

use super::Sample;
use super::python::{sample, use_pytest_plugins};

const CASES: &str = "from shop.auth import allow

class Auth(TestCase):
    def test_rejects(self):
        for token in ('wrong', ''):
            with self.subTest(token):
                self.assertFalse(allow(token), 'got in')

    def test_accepts(self):
        self.assertTrue(allow('secret'))

    @unittest.expectedFailure
    def test_known(self):
        self.fail()

    @unittest.skip('later')
    def test_later(self):
        pass
";

fn plain(code: &'static str, test: &'static str) -> Sample {
    let sample = sample(code, test);
    sample.repo.write(test, format!("import unittest\nfrom unittest import TestCase\n{CASES}"));
    sample.repo.sh("python3 -m venv --without-pip ../bare");
    sample.repo.write("../env", "export PATH=\"$WORLD/bare/bin:$WORLD/bin:$PATH\"\n");
    sample.repo.write("../bin/pytest", "#!/bin/sh\nexit 127\n");
    sample.repo.sh("chmod +x ../bin/pytest");
    sample
}

#[test]
fn unittest_guards_a_src_layout() {
    let sample = plain("my app/src/shop/auth.py", "my app/test/test_auth.py");
    sample.repo.write("my app/setup.py", "");
    sample.proves("test.test_auth.Auth::test_rejects", "test.test_auth.Auth::test_accepts");
    sample.refuses_the_flaw(&["Auth::test_rejects", "AssertionError: True is not false : got in"]);
    sample.is("violated", sample.code, "def allow(:\n", &["SyntaxError"]);
    let skip = "import unittest\ndef allow(token):\n    raise unittest.SkipTest\n";
    sample.is("tampered", sample.code, skip, &["test_rejects"]);
}

#[test]
fn a_failure_in_a_hook_proves_nothing() {
    for hook in ["    def setUp(self):\n", "    @classmethod\n    def setUpClass(cls):\n"] {
        let sample = plain("shop/auth.py", "tests/test_auth.py");
        sample.repo.append(sample.test, &format!("{hook}        assert not allow('')\n"));
        let broken = sample.broken;
        sample.proves_nothing_from(broken);
    }
}

fn django() -> Sample {
    let sample = sample("site/shop/auth.py", "site/shop/tests.py");
    let repo = &sample.repo;
    repo.sh("django-admin startproject config site");
    repo.append("site/config/settings.py", "TEST_RUNNER = 'config.runner.Runner'\n");
    let runner = "import os\nfrom django.test.runner import DiscoverRunner\n\nclass Runner(DiscoverRunner):\n    \
        os.environ['OWN_RUNNER'] = '1'\n";
    repo.write("site/config/runner.py", runner);
    repo.write(sample.test, format!("import os, unittest\nfrom django.test import TestCase\n{CASES}"));
    sample
}

#[test]
fn django_runs_through_the_projects_own_runner_though_pytest_is_installed() {
    let sample = django();
    sample.repo.append(sample.test, "\nassert os.environ['OWN_RUNNER']\n");
    sample.repo.write("site/shop/test_other.py", "raise SystemExit(1)\n");
    sample.proves("shop.tests.Auth::test_rejects", "shop.tests.Auth::test_accepts");
    sample.refuses_the_flaw(&["Auth::test_rejects", "got in"]);
}

#[test]
fn pytest_django_comes_before_manage_py() {
    let sample = django();
    use_pytest_plugins(&sample.repo);
    sample.repo.write("site/pytest.ini", "[pytest]\nDJANGO_SETTINGS_MODULE = config.settings\n");
    sample.try_protect().ok().says("-m pytest").says("\"proven\"");
}
