//! Files whose bytes on disk are not those that git stores.

use super::story::{Story, protected_after};
use crate::support::team::NOTES;
use crate::support::{Repo, tiny};

const ROT13: &str = "tr a-zA-Z n-za-mN-ZA-M";

fn with_rot13(pattern: &str) -> String {
    format!(
        "git config filter.rot.clean '{ROT13}'; git config filter.rot.smudge '{ROT13}'
         git config filter.rot.required true; echo '{pattern} filter=rot' >.gitattributes"
    )
}

#[test]
fn the_protected_file_and_its_test_are_in_lfs() {
    let repo = protected_after("git lfs install; git lfs track '*.sh'");
    assert!(repo.staged(tiny::CODE).contains("oid sha256:"));
    repo.sh("git init -q --bare ../remote; git remote add origin \"file://$WORLD/remote\"");
    Story::of(&repo).tell();
    repo.teammate("clone", "").run("tracer-guard verify --base HEAD~1").ok().lacks("stale");
}

/// Writes the protected file with CRLF. sh takes the CR for a part of the last word, unless that is a comment.
fn with_crlf(code: &str) -> String {
    format!("printf '%s #\\r\\n' '{}' >{}", code.trim_end(), tiny::CODE)
}

/// The flaw is committed, and the fix and its test are in the work tree.
fn fixed_with_autocrlf() -> Repo {
    let repo = Repo::new();
    repo.write(".gitattributes", "security/* eol=lf\r\n");
    repo.sh(&format!("git config core.autocrlf true; mkdir app; {}", with_crlf(tiny::BROKEN)));
    repo.commit().ok();
    repo.sh(&with_crlf(tiny::FIXED));
    repo.write(tiny::TEST, tiny::TEST_CODE);
    repo
}

#[test]
fn autocrlf() {
    let repo = fixed_with_autocrlf();
    repo.sh(&format!("tracer-guard install; {}", tiny::PROTECT));
    repo.commit().ok();
    let improve = with_crlf(&tiny::FIXED.replace('\n', " # better"));
    let spoil = format!("{}; git add app; echo '# mixed' >>{}", with_crlf(tiny::WEAKENED), tiny::CODE);
    Story { improve, spoil, ..Story::of(&repo) }.tell();
    assert!(!repo.staged(tiny::CODE).contains('\r'));
}

#[test]
fn what_we_write_can_be_added_under_safecrlf() {
    let repo = fixed_with_autocrlf();
    repo.sh(&format!("git config core.safecrlf true; tracer-guard install; {}", tiny::PROTECT));
    repo.commit().ok();
}

#[test]
fn a_filter_on_the_code_the_test_and_the_canary() {
    let repo = protected_after(&with_rot13("*.sh*"));
    assert_ne!(repo.staged(tiny::CODE), tiny::FIXED);
    Story::of(&repo).tell();
}

#[test]
fn a_filter_that_is_named_from_the_work_tree() {
    for required in [true, false] {
        let repo = protected_after(&format!(
            "mkdir tools; echo '{ROT13}' >tools/rot; echo /tools >.gitignore; echo '*.sh filter=rot' >.gitattributes
             git config filter.rot.clean 'sh tools/rot'; git config filter.rot.smudge 'sh tools/rot %f'
             git config filter.rot.required {required}"
        ));
        Story::of(&repo).tell();
    }
}

#[test]
fn notes_that_a_filter_would_hide_are_turned_down() {
    let repo = Repo::new();
    repo.sh(&with_rot13("*.md"));
    tiny::fix(&repo);
    let before = repo.state();
    repo.run(tiny::PROTECT).exits(2).says(NOTES).says("-filter");
    assert_eq!(repo.state(), before);
    repo.append(".gitattributes", "/SECURITY_NOTES.* -filter\n");
    repo.run(tiny::PROTECT).ok().says("auth: proven");
}

#[test]
fn ident_and_another_encoding() {
    let repo = protected_after("printf '*.sh ident\\n*.txt working-tree-encoding=ISO-8859-1\\n' >.gitattributes");
    tiny::before_test(&repo, "[ $(wc -c <app/name.txt) = 2 ] || exit 9");
    let improve = "printf '\\351\\n' >app/name.txt; echo '# $Id$' >>app/auth.sh
                   git add app; rm app/auth.sh; git checkout -q app"
        .into();
    Story { improve, ..Story::of(&repo) }.tell();
}
