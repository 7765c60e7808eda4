//! A file server whose fix is old: it has been reformatted and built on since, and its cases share a file.

use crate::support::{Outcome, Repo, shared};

pub const CODE: &str = "site_app/files.py";
pub const TEST: &str = "tests/test_files.py";
pub const KEPT: &str = ".tracer-guard/tests/traversal/tests/test_files.py.kept";
pub const UNDO: &str = ".tracer-guard/canaries/traversal/undo.patch";
pub const PROTECT: &str = "tracer-guard protect traversal --fix fix";

const FLAWED: &str = "from site_app.compat import text\n\n\ndef join(root, name):\n    name = text(name)\n    return root + '/' + name\n\n\n\
    def size(data):\n    return len(data)\n";
pub const GUARD: &str = "    if \"..\" in name.split(\"/\"):\n        raise ValueError(\"outside the root\")\n";
const TODAY: &str = "import posixpath\n\n\ndef join(root: str, name: str) -> str:\n    \"\"\"The path of a file.\"\"\"\n§\
    \x20   return posixpath.join(root, name)\n\n\ndef size(data: bytes) -> int:\n    return len(data)\n";

const OLD_CASES: &str = "import pytest\n\nfrom site_app.files import join, size\n\n\ndef test_size():\n    assert size(b'ab') == 2\n\n\n\
    def test_joins(root):\n    assert join(root, 'a') == '/srv/a'\n";
const CASE: &str =
    "\n\ndef test_stays_inside(root):\n    with pytest.raises(ValueError):\n        join(root, '../etc')\n";
const BROKEN_CASE: &str = "\n\ndef test_needs_a_service():\n    raise ConnectionError('no service here')\n";

/// The tag `fix` is the fix. The files from before it no longer load.
pub fn history() -> Repo {
    let repo = Repo::new();
    repo.write(".gitignore", "__pycache__/\n");
    repo.write("site_app/__init__.py", "");
    repo.write("site_app/compat.py", "text = str\n");
    repo.write("tests/conftest.py", "import pytest\n\n\n@pytest.fixture\ndef root():\n    return '/srv'\n");
    repo.write(CODE, FLAWED);
    repo.write(TEST, OLD_CASES);
    repo.commit().ok();
    repo.replace(CODE, "    return root", &format!("{}    return root", GUARD.replace('"', "'")));
    repo.append(TEST, CASE);
    repo.sh("git commit -qam 'Refuse names that leave the root' -m 'Anyone could read any file. CVE-2020-12345' && git tag fix");
    repo.sh("git rm -q site_app/compat.py");
    repo.write(CODE, TODAY.replace('§', GUARD));
    repo.append(TEST, BROKEN_CASE);
    repo.commit().ok();
    repo
}

pub fn protected() -> Repo {
    shared(|| {
        let repo = history();
        repo.sh(&format!("tracer-guard install && {PROTECT}"));
        repo.commit().ok();
        repo
    })
}

pub fn weaken(repo: &Repo, path: &str) {
    repo.replace(path, "if \"..\" in", "if name.startswith(\"/\") and \"..\" in");
}

/// The protected module gets another name, and its importer follows.
pub fn rename(repo: &Repo) {
    repo.sh("git mv site_app/files.py site_app/paths.py");
    repo.replace(TEST, "site_app.files", "site_app.paths");
}

pub fn approve(repo: &Repo, what: &str) -> Outcome {
    repo.at_terminal(&format!("tracer-guard approve {what} --reason 'It is meant.'"), "approve\n")
}
