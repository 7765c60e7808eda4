//! A file's name does not hide the fix in it.

use super::shop::{self, audit, commit, commits};
use crate::support::Repo;

#[test]
fn a_fix_to_a_file_whose_name_only_resembles_a_lock_or_a_document_is_protected() {
    for path in ["block.h", "blocklist.json", "hosts.txt", "bin/change-password", "news/views.py"] {
        let repo = Repo::new();
        repo.write(path, "allowed = ['a.example', 'evil.example']\n");
        repo.write("yarn.lock", "left-pad 1\n");
        repo.write(
            "tests/test_hosts.py",
            format!("def test_allows():\n    assert 'a.example' in open('{path}').read()\n"),
        );
        commit(&repo, "Start");
        repo.replace(path, ", 'evil.example'", "");
        repo.write("yarn.lock", "left-pad 2\n");
        repo.append(
            "tests/test_hosts.py",
            &format!("\n\ndef test_refuses():\n    assert 'evil' not in open('{path}').read()\n"),
        );
        commit(&repo, "Refuse the evil host");
        repo.run("tracer-guard protect hosts --fix HEAD").ok().says("hosts: proven");
        let undo = repo.read(".tracer-guard/canaries/hosts/undo.patch");
        assert!(undo.contains(path) && !undo.contains("yarn.lock"), "{undo}");
    }
}

#[test]
fn a_limit_whose_name_resembles_a_version_is_code() {
    let repo = shop::with(&[]);
    repo.write("app/limits.py", "__version__ = '1.0'\nconversions = 900\nMIN_TLS_VERSION = 1\n");
    commit(&repo, "Add limits");
    let fixes = [("900", "9"), ("= 1\n", "= 3\n"), ("1.0", "1.1")].map(|(old, new)| {
        repo.replace("app/limits.py", old, new);
        commit(&repo, &format!("Fix CVE-2020-{}000", &new.replace(['=', ' ', '.', '\n'], "")))
    });
    assert_eq!(commits(&audit(&repo, "--list")), fixes[..2]);
}
