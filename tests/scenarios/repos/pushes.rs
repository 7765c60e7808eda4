//! Pushes of more than the current branch.

use super::story::word;
use crate::support::team::UNHOOKED;
use crate::support::{Repo, tiny};

/// `main` is published. The branches `good` and `bad` are one commit ahead of it.
fn with_branches() -> (Repo, Repo) {
    let repo = tiny::protected();
    let remote = repo.publish();
    for (branch, code) in [("good", format!("{}# better\n", tiny::FIXED)), ("bad", tiny::WEAKENED.into())] {
        repo.write(tiny::CODE, code);
        repo.sh(&format!("git switch -q -c {branch}; {UNHOOKED} commit -qam {branch}; git switch -q main"));
    }
    (repo, remote)
}

fn refs(remote: &Repo) -> String {
    remote.sh("git for-each-ref --format='%(refname:short)' | xargs")
}

#[test]
fn one_bad_ref_stops_them_all() {
    let (repo, remote) = with_branches();
    repo.sh("git push -q origin main:old");
    for refs in ["good bad", "bad good", "--all", "--mirror", "--atomic :old good bad:renamed"] {
        repo.run(&format!("git push -q origin {refs}")).fails().says("auth: violated").lacks("refs/heads/good");
    }
    assert_eq!(refs(&remote), "main old");
    repo.sh("git push -q origin :old good good:twin");
    assert_eq!(refs(&remote), "good main twin");
}

#[test]
fn tags_of_every_kind() {
    let (repo, remote) = with_branches();
    repo.sh("git tag light bad; git tag -am x annotated bad; git tag -am x nested annotated");
    for tag in ["light", "annotated", "nested", "--tags"] {
        repo.run(&format!("git push -q origin {tag}")).fails().says("auth: violated");
    }
    repo.sh("git tag -d light annotated nested; git tag -am x v1 good; git tag -am x key main:README.md
             git tag folder main:app; git push -q --tags origin");
    assert_eq!(refs(&remote), "main folder key v1");
    repo.run("git tag -f -am x v1 bad; git push -q -f origin v1").fails().says("auth: violated");
}

#[test]
fn deletions_and_old_tags_run_no_test() {
    let (repo, remote) = with_branches();
    repo.sh(&format!("{UNHOOKED} push -q origin bad; rm -r \"$HOME/.cache\"; git tag old main~1; git tag new bad"));
    let runs = tiny::runs(&repo);
    repo.sh("git push -q --tags origin; git push -q --delete origin bad new");
    assert_eq!((refs(&remote).as_str(), tiny::runs(&repo)), ("main old", runs));
}

#[test]
fn refs_that_hold_no_project() {
    let (repo, remote) = with_branches();
    repo.sh(
        "git notes add -m note; git switch -q --orphan pages; echo page >index.html; git add -A; git commit -qm pages
             git push -q origin pages refs/notes/commits",
    );
    assert_eq!(refs(&remote), "main pages notes/commits");
}

#[test]
fn a_remote_that_is_only_an_address() {
    let (repo, _) = with_branches();
    repo.run("git push -q ../remote bad").fails().says("auth: violated");
    repo.sh("git push -q ../remote good");
}

#[test]
fn odd_names_of_refs() {
    let (repo, remote) = with_branches();
    remote.sh("tracer-guard install --server");
    for name in ["a\u{a0}b\u{2003}c".as_bytes(), b"caf\xe9", b"it's\"$x\""].map(word) {
        repo.run(&format!("git push -q origin bad:refs/heads/{name}")).fails().says("auth: violated");
        repo.sh(&format!("git push -q origin 'good^{{/go ?od}}':refs/heads/{name}; git push -q origin :{name}"));
    }
}
