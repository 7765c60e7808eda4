//! Every build enforces a note with kept cases, also one that cannot make it.

use tg_policy::{Lock, Manifest, Pins, Proof, Undo, kept_path, sha256, undo_path};

use crate::support::{Repo, shared, tiny};

const NOTES: &str = "## auth\n\n```toml\ninvariant = 'i'\nreason = 'r'\nprotects = ['app/auth.sh']\n\
    cases = ['security/auth_test.sh::rejects']\nrun = 'sh \"$1\"'\n```\n";

/// The files that `protect` would write.
fn protected() -> Repo {
    shared(|| {
        let repo = tiny::fixed();
        repo.commit().ok();
        let patch = repo.sh(&format!("git diff HEAD HEAD~ -- {}", tiny::CODE)) + "\n";
        let pin = |text: &str| format!("100644 {}", sha256(text));
        let blobs = [(tiny::CODE.into(), repo.sh(&format!("git rev-parse HEAD:{}", tiny::CODE)))].into();
        let pins = Pins {
            note: Manifest::parse(NOTES.as_bytes()).unwrap().notes["auth"].pin(),
            proof: Proof::Proven,
            cases: ["accepts".into(), "rejects".into()].into(),
            controls: ["accepts".into()].into(),
            kept: [(tiny::TEST.into(), pin(tiny::TEST_CODE))].into(),
            undo: Some(Undo { patch: pin(&patch), blobs, ends: None }),
            ..Pins::default()
        };
        let mut lock = Lock::default();
        lock.invariants.insert("auth".into(), pins);
        repo.write("SECURITY_NOTES.md", NOTES);
        repo.write("SECURITY_NOTES.lock", lock.render());
        repo.write(kept_path("auth", &tiny::TEST.into()).to_path(), tiny::TEST_CODE);
        repo.write(undo_path("auth").to_path(), patch);
        repo.sh("tracer-guard install");
        repo.commit().ok();
        repo
    })
}

#[test]
fn kept_cases_judge_with_the_live_file_gone() {
    let repo = protected();
    repo.sh(&format!("git rm -q {}", tiny::TEST));
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.commit().fails().says("an empty token got in");
    repo.commit().fails().says("Restored: app/auth.sh");
    repo.commit().ok();
}

#[test]
fn a_rename_is_followed() {
    let repo = protected();
    repo.sh("git mv app/auth.sh app/login.sh");
    repo.replace(tiny::TEST, "app/auth.sh", "app/login.sh");
    repo.commit().ok();
    repo.write("app/login.sh", tiny::WEAKENED);
    repo.commit().fails().says("auth: violated");
}
