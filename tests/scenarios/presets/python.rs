use super::Sample;
use crate::support::Repo;

pub const WITNESSES: &str = "tests.test_auth::test_rejects[]\ntests.test_auth::test_rejects[None]";
const BROKEN: &str = "def allow(token):\n    return True\n";
const FIXED: &str = "def allow(token):\n    return token == 'secret'\n";
const TEST: &str = "import pytest\nfrom shop.auth import allow\n\n@pytest.mark.parametrize('token', ['', None])\n\
    def test_rejects(token):\n    assert not allow(token), 'got in'\n\ndef test_accepts():\n    assert allow('secret')\n";

pub fn sample(code: &'static str, test: &'static str) -> Sample {
    let repo = Repo::new();
    repo.write(".gitignore", "__pycache__/\n.venv\n");
    repo.write(code.replace("auth.py", "__init__.py"), "");
    repo.write(test, TEST);
    Sample { repo, code, test, broken: BROKEN, fixed: FIXED }
}

/// Puts the Python that has pytest-cov and pytest-django first on PATH.
pub fn use_pytest_plugins(repo: &Repo) {
    repo.write("../env", "export PATH=\"$TOOLS/venv/bin:$PATH\"\n");
}

pub fn pyproject(name: &str) -> String {
    format!(
        "[project]\nname = '{name}'\nversion = '1'\nrequires-python = '>=3.9'\n\
         [build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'\n"
    )
}

/// Has uv install the work tree as editable, into a .venv that also sees pytest.
fn install_editable(repo: &Repo) {
    repo.sh("uv sync -q --offline --all-packages --python \"$TOOLS/venv/bin/python\"
         site=$(echo .venv/lib/*/site-packages)
         echo \"$TOOLS\"/pytest/lib/*/site-packages >\"$site/tools.pth\"
         touch \"$site/only_in_the_venv.py\"");
    assert!(repo.sh(".venv/bin/python -Ic 'import shop; print(shop.__file__)'").ends_with("/src/shop/__init__.py"));
}

#[test]
fn pytest_guards_a_project_in_an_oddly_named_subfolder() {
    let sample = sample("it's $(x)/shop/auth.py", "it's $(x)/tests/test_auth.py");
    sample.repo.write("it's $(x)/requirements.txt", "");
    sample.repo.write("it's $(x)/tests/test_other.py", "def test_other():\n    assert False\n");
    sample.proves(WITNESSES, "tests.test_auth::test_accepts");
    sample.keeps_warm("-name 'test_auth.*.pyc'");
    sample.refuses_the_flaw(&["test_rejects", "got in"]);
    sample.is("violated", sample.code, "def allow(:\n", &["SyntaxError"]);
    let skip = "import pytest\n@pytest.fixture(autouse=True)\ndef off():\n    pytest.skip()\n";
    sample.is("tampered", "it's $(x)/conftest.py", skip, &["test_rejects"]);
    sample.holds_in_a_fresh_clone("true");
}

#[test]
fn pytest_tests_the_snapshot_despite_an_editable_src_layout() {
    let sample = sample("src/shop/auth.py", "tests/test_auth.py");
    sample.repo.write("pyproject.toml", pyproject("shop"));
    sample.repo.write("src/shop/__init__.py", "import only_in_the_venv\n");
    install_editable(&sample.repo);
    sample.proves(WITNESSES, "tests.test_auth::test_accepts");
}

#[test]
fn pytest_tests_the_snapshot_of_another_member_of_a_uv_workspace() {
    let sample = sample("packages/it's/src/shop/auth.py", "packages/api/tests/test_auth.py");
    sample.repo.write("pyproject.toml", "[tool.uv.workspace]\nmembers = ['packages/*']\n");
    sample.repo.write("packages/it's/pyproject.toml", pyproject("shop"));
    sample.repo.write("packages/api/pyproject.toml", "[project]\nname = 'api'\nversion = '1'\n");
    install_editable(&sample.repo);
    sample.proves(WITNESSES, "tests.test_auth::test_accepts");
    sample.holds_in_a_fresh_clone("true");
}

#[test]
fn pytest_leaves_the_coverage_threshold_to_the_suite() {
    let sample = sample("shop/auth.py", "tests/test_auth.py");
    use_pytest_plugins(&sample.repo);
    sample.repo.write("shop/untested.py", "x = 1\n");
    sample.repo.write("pytest.ini", "[pytest]\naddopts =\n  --cov=shop --cov-fail-under=100\n");
    sample.proves(WITNESSES, "tests.test_auth::test_accepts");
}

#[test]
fn an_import_error_proves_nothing() {
    sample("shop/auth.py", "tests/test_auth.py").proves_nothing_from("");
}
