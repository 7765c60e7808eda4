//! What cannot be read is never a pass.

use super::shop::{self, commit, fix, guard};
use crate::support::Repo;

const CODE: &str = "app/note.py";

fn wired(flags: &str) -> Repo {
    let repo = shop::with(&["note"]);
    fix(&repo, "note", "Fix XSS in notes");
    repo.sh(&format!("tracer-guard protect markup --fix HEAD --tripwire {flags}"));
    commit(&repo, "Protect");
    repo
}

fn padding(mebibytes: usize) -> String {
    format!("# {}\n", "x".repeat(1021)).repeat(mebibytes << 10)
}

#[test]
fn a_large_file_is_read_when_it_is_pinned_and_when_it_is_judged() {
    let repo = shop::with(&["note"]);
    repo.append(CODE, &padding(5));
    commit(&repo, "Grow");
    fix(&repo, "note", "Fix XSS in notes");
    repo.sh("tracer-guard protect markup --fix HEAD --tripwire");
    commit(&repo, "Protect");
    repo.replace(CODE, &guard("note"), "");
    commit(&repo, "Revert");
    repo.run("tracer-guard verify --base HEAD~").exits(1).says("markup: violated");
}

#[test]
fn the_flawed_code_is_found_however_it_is_stored() {
    let repo = wired("");
    let flawed = repo.read(CODE).replace(&guard("note"), "");
    let utf16 = format!("\u{feff}{flawed}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [utf16, flawed.replace('\n', "\r").into_bytes()] {
        repo.write(CODE, bytes);
        repo.run("tracer-guard check").exits(1).says("markup: violated");
    }
    repo.write(CODE, format!("{flawed}{}", padding(5)));
    repo.run("tracer-guard check").exits(3).says("is now too large to parse");
    repo.write("lib/note.data", flawed);
    repo.sh(&format!("ln -sf ../lib/note.data {CODE}"));
    repo.run("tracer-guard check").exits(1).says("markup: violated");
    repo.run("tracer-guard reflect check").exits(3).says(CODE);
}

#[test]
fn a_protected_file_that_cannot_be_read_is_inconclusive() {
    let repo = wired("--files app");
    repo.write("app/model.bin", padding(33));
    repo.run("tracer-guard check").ok();
    for (edit, advice) in [
        (format!("cat app/model.bin >>{CODE}"), "32 MiB"),
        (format!("ln -sf ../../note.py {CODE}"), "cannot be compared"),
        (format!("echo version https://git-lfs.github.com/spec/v1 >{CODE}"), "LFS"),
        (format!("echo >>{CODE} && chmod 0 {CODE}"), "Make it readable"),
        (format!("echo >>{CODE} && chmod 0 app"), "Make it readable"),
        ("echo >app/new.py && chmod 0 app/new.py".into(), "Make it readable"),
    ] {
        repo.sh(&edit);
        repo.bound_by_permissions("tracer-guard check").exits(3).says("markup: inconclusive").says(advice);
        repo.sh("chmod -R u+rwX app && git checkout -q . && git clean -fq");
    }
}

#[test]
fn the_self_check_the_review_and_the_stop_name_a_file_that_they_cannot_read() {
    let repo = wired("");
    let hook = |event: &str| {
        repo.write("../event.json", format!(r#"{{"session_id": "s", "cwd": {:?}}}"#, repo.dir.to_str().unwrap()));
        repo.bound_by_permissions(&format!("tracer-guard hook agent claude {event} <../event.json"))
    };
    hook("start").ok();
    repo.replace(CODE, &guard("note"), "");
    repo.sh(&format!("chmod 0 {CODE}"));
    hook("stop").says("block").says("cannot read app/note.py");
    repo.bound_by_permissions("tracer-guard reflect check").exits(3).says(CODE);
    repo.bound_by_permissions("tracer-guard review plan").says("these files cannot be read");
}

#[test]
fn a_shallow_clone_needs_no_history_to_stop_a_rewrite() {
    let repo = wired("");
    repo.sh("git clone -q --depth 1 \"file://$PWD\" ../shallow");
    let shallow = repo.sibling("shallow");
    shallow.append(CODE, "\n\nLIMIT = 3\n");
    shallow.run("tracer-guard check").ok();
    shallow.write(CODE, "def note_line(words):\n    return words\n");
    shallow.run("tracer-guard check").exits(1).says("markup: violated").lacks("--unshallow");
}
