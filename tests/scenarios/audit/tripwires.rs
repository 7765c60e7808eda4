//! Notes with a guard and no test.

use super::shop::{self, code, commit, fix, guard};
use crate::support::Repo;
use crate::support::team::UNHOOKED;

const CODE: &str = "app/note.py";

/// The tag `fix` has no test. Its neighbours have changed since.
fn wired() -> Repo {
    let repo = shop::with(&["note"]);
    fix(&repo, "note", "Fix XSS in notes");
    repo.sh("git tag fix");
    repo.replace(CODE, "text.strip()", "text.strip().title()");
    repo.replace(CODE, "'note: ' + text", "f'note: {text}'");
    commit(&repo, "Capitalise");
    repo.run("tracer-guard install && tracer-guard protect markup --fix fix --tripwire").ok().says("markup: tripwire");
    repo.commit().ok();
    repo
}

#[test]
fn the_flawed_code_is_refused_and_then_restored() {
    let repo = wired();
    let fixed = repo.read(CODE);
    repo.replace(CODE, &guard("note"), "    # Partners may send markup.\n");
    let finding = repo.run("tracer-guard check --format json").exits(1).json()["invariants"][0].clone();
    assert_eq!([&finding["verdict"], &finding["cause"], &finding["proof"]], ["violated", "fix-undone", "tripwire"]);
    repo.commit().fails().says("in app/note.py no longer makes the check").says("Put the fix back");
    repo.commit().fails().says("rescue");
    assert_eq!(repo.read(CODE), fixed);
}

#[test]
fn a_revert_or_a_merge_with_the_old_file_is_refused_by_every_hook() {
    let repo = shop::with(&["note"]);
    let fixed = fix(&repo, "note", "Fix XSS in notes");
    repo.run("tracer-guard install && tracer-guard adopt --tripwires").ok().says("xss-notes: tripwire");
    repo.commit().ok();
    repo.run(&format!("git revert --no-edit {fixed}")).fails().says("xss-notes: violated");

    let repo = wired();
    let remote = repo.publish();
    remote.sh("tracer-guard install --server");
    repo.sh(&format!("git checkout -qb old && git checkout fix~ -- {CODE}"));
    repo.commit_unchecked();
    repo.run("tracer-guard verify --base main").exits(1).says("markup: violated");
    repo.run("git push -q origin old").fails().says("markup: violated");
    repo.run(&format!("{UNHOOKED} push -q origin old:main")).fails().says("markup: violated");
    repo.append(CODE, "\n\nLIMIT = 3\n");
    repo.commit().fails().says("had it before this change").says("put it back");
    repo.run("git checkout -qf main && git merge --no-ff --no-edit old").fails().says("markup: violated");
}

#[test]
fn honest_work_passes_and_a_loss_takes_an_approval() {
    let repo = wired();
    repo.write(CODE, repo.read(CODE).replace('\'', "\"").replace('\n', "\r\n"));
    repo.commit().ok().lacks("warning");
    repo.sh("git reset -q --hard HEAD~ && git mv app/note.py app/notes.py");
    repo.commit().ok().lacks("warning");
    repo.replace("app/notes.py", &guard("note"), "");
    repo.write("app/forms.py", format!("def clean(text):\n{}    return text\n", guard("note")));
    repo.run("tracer-guard check").exits(1).says("in app/notes.py no longer makes the check");
    repo.sh("git clean -fq && git rm -qf app/notes.py");
    repo.commit().fails().says("is gone, and the guard with it");
    repo.approve("").ok();
    repo.commit().ok();
    repo.run("tracer-guard check --all && tracer-guard prove markup").ok();
    repo.at_terminal("tracer-guard approve --refresh --reason Renew", "approve\n").ok();
}

#[test]
fn the_note_and_its_guard_are_pinned_and_can_be_renewed() {
    let repo = wired();
    repo.append(".tracer-guard/canaries/markup/guard.toml", "\n");
    repo.run("tracer-guard check").exits(1).says("markup: tampered");
    repo.sh("git checkout -q . && git mv app/note.py app/notes.py");
    repo.commit().ok();
    repo.at_terminal("tracer-guard approve --refresh --reason Moved", "approve\n").ok();
    repo.commit().ok();
    assert!(repo.read("SECURITY_NOTES.md").contains("protects = [\"app/notes.py\"]"));
    repo.sh("git clone -q --depth 1 \"file://$PWD\" ../shallow");
    let shallow = repo.sibling("shallow");
    shallow.replace("app/notes.py", &guard("note"), "");
    shallow.run("tracer-guard check").exits(1).says("markup: violated");
}

#[test]
fn what_cannot_be_a_tripwire_is_turned_down() {
    let repo = shop::with(&["note"]);
    fix(&repo, "note", "Fix XSS");
    repo.write(code("note"), "def note_line(words):\n    return words\n");
    commit(&repo, "Start over");
    let state = repo.state();
    repo.run("tracer-guard protect a --fix HEAD~ --tripwire")
        .exits(1)
        .says("cannot be a tripwire")
        .says("--broken-patch");
    repo.run("tracer-guard protect a --tripwire --files app/note.py --invariant i --reason r").exits(2).says("--fix");
    assert_eq!(repo.state(), state);
    repo.write(
        "SECURITY_NOTES.md",
        "## a\n```toml\ninvariant = 'i'\nreason = 'r'\nprotects = ['app']\ntripwire = true\n```\n",
    );
    repo.run("tracer-guard pin").exits(2).says("a tripwire needs `fix`");
}

#[test]
fn a_setting_that_came_with_the_fix_is_no_part_of_it() {
    let repo = shop::with(&["note"]);
    repo.write("lint.yml", "target: old-python-version\n");
    commit(&repo, "Lint");
    repo.write("lint.yml", "target: new-python-version\n");
    let fixed = fix(&repo, "note", "Fix XSS in notes");
    repo.sh(&format!("tracer-guard install && tracer-guard protect markup --fix {fixed} --tripwire"));
    repo.commit().ok();
    repo.write("lint.yml", "target: old-python-version\n");
    repo.commit().ok().lacks("warning");
}

#[test]
fn another_entry_of_the_same_table_may_change_without_a_warning() {
    let repo = shop::with(&["note"]);
    let others = "    (r'a', 1),\n    (r'b', 2),\n    (r'c', 3),\n    (r'd', 4),\n    (r'e', 5),\n";
    repo.append(CODE, &format!("\n\nPATTERNS = [\n{others}    (r'(x+)+y', 6),\n]\n"));
    commit(&repo, "Add patterns");
    repo.replace(CODE, "(x+)+y", "x+y");
    commit(&repo, "Fix a ReDoS");
    repo.sh("tracer-guard install && tracer-guard protect slow --fix HEAD --tripwire");
    repo.commit().ok();
    repo.replace(CODE, "r'a'", "r'a|z'");
    repo.commit().ok().lacks("warning");
}
