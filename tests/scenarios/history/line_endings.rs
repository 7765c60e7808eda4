//! Pinned files whose line endings alone were converted.

use super::site::{self, CODE, GUARD, KEPT, TEST, UNDO};
use crate::support::{Repo, shop};

const NORMALISE: &str = "echo '* text=auto' >.gitattributes && git add --renormalize . && git add .gitattributes";

fn to_crlf(repo: &Repo, paths: &[&str]) {
    for path in paths {
        repo.write(path, repo.read(path).replace("\r\n", "\n").replace('\n', "\r\n"));
    }
}

fn clone_of(repo: &Repo, flags: &str) -> Repo {
    repo.sh(&format!("rm -rf ../clone && git clone -q {flags} \"file://$PWD\" ../clone"));
    repo.sibling("clone")
}

#[track_caller]
fn assert_proven(repo: &Repo) {
    repo.run("tracer-guard check --all --no-cache").ok().says("held (proven)").lacks("warning");
}

#[test]
fn a_note_from_crlf_sources_outlasts_their_normalising() {
    let repo = site::history();
    to_crlf(&repo, &[CODE, TEST]);
    repo.commit().ok();
    repo.sh(&format!("tracer-guard install && {}", site::PROTECT));
    repo.commit().ok();
    repo.run(&format!("{NORMALISE} && git commit -qm Normalise")).ok().lacks("warning");
    for flags in ["--depth 1", ""] {
        let clone = clone_of(&repo, flags);
        assert!(!clone.read(UNDO).contains('\r'));
        assert_proven(&clone);
        clone.run("tracer-guard status").says("traversal (proven)").lacks("undo no longer applies");
        site::weaken(&clone, CODE);
        clone.run("tracer-guard check").exits(1).says("traversal: violated");
        for path in [KEPT, UNDO] {
            clone.sh(&format!("git checkout -q . && echo >>{path}"));
            clone.run("tracer-guard check").exits(1).says("traversal: tampered");
        }
    }
}

#[test]
fn a_note_from_lf_sources_outlasts_crlf() {
    let repo = site::protected();
    to_crlf(&repo, &[CODE, TEST, KEPT, UNDO, "SECURITY_NOTES.md", "SECURITY_NOTES.lock"]);
    repo.replace(CODE, "The path of", "The full path of");
    repo.commit().ok().lacks("warning");
    assert_proven(&repo);
    site::approve(&repo, "traversal").ok();
}

#[test]
fn whole_tests_and_broken_files_may_have_mixed_endings() {
    let repo = shop::fixed();
    repo.write(shop::TEST, shop::TEST_CODE.replacen('\n', "\r\n", 2));
    repo.sh(&format!("tracer-guard install && {}", shop::PROTECT));
    repo.commit().ok();
    to_crlf(&repo, &[".tracer-guard/canaries/webhook-signature/payments/webhooks.py.broken"]);
    repo.commit().ok();
    repo.run(&format!("{NORMALISE} && git commit -qm Normalise")).ok();
    let clone = clone_of(&repo, "");
    assert_proven(&clone);
    clone.replace(shop::TEST, "== 401", "!= 0");
    clone.run("tracer-guard check").exits(1).says("tampered");
}

#[test]
fn a_tripwire_still_trips() {
    let repo = site::history();
    to_crlf(&repo, &[CODE]);
    repo.commit().ok();
    repo.sh(&format!("tracer-guard install && {} --tripwire", site::PROTECT));
    repo.commit().ok();
    repo.run(&format!("{NORMALISE} && git commit -qm Normalise")).ok().lacks("warning");
    for flags in ["--depth 1", ""] {
        let clone = clone_of(&repo, flags);
        clone.replace(CODE, GUARD, "");
        clone.run("tracer-guard check").exits(1).says("traversal: violated");
    }
}

#[test]
fn a_pinned_input_is_read_with_the_endings_that_were_pinned() {
    let repo = Repo::new();
    repo.write("app/header.sh", "is_safe() { true; }\n");
    repo.commit().ok();
    repo.write("app/header.sh", "is_safe() { ! grep -q \"$(printf '\\r')\" \"$1\"; }\n");
    repo.write("checks/split.txt", "a\r\nSet-Cookie: b\r\n");
    repo.write("checks/header.sh", ". app/header.sh\n! is_safe checks/split.txt\n");
    repo.sh("tracer-guard install && tracer-guard protect split --files app --tests checks --run 'sh checks/header.sh' --invariant i --reason r");
    repo.commit().ok();
    repo.run(&format!("{NORMALISE} && git commit -qm Normalise")).ok().lacks("warning");
    repo.write("app/header.sh", "is_safe() { :; }\n");
    repo.commit().fails().says("split: violated");
}
