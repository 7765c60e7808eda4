//! Clones that lack history or objects.

use super::story::Story;
use crate::support::{Repo, tiny};

/// A clone of a project that also has 30 files in `far`.
fn clone_with(options: &str) -> Repo {
    let repo = tiny::protected();
    repo.sh("mkdir far; for n in $(seq 30); do echo $n >far/$n; done");
    repo.commit().ok();
    repo.publish().sh("git config uploadpack.allowFilter true");
    repo.teammate("clone", options)
}

#[test]
fn a_shallow_clone() {
    let clone = clone_with("--depth 1");
    assert_eq!(clone.sh("git rev-list --count HEAD"), "1");
    clone.sh("git switch -q -c topic");
    Story::of(&clone).tell();
}

#[test]
fn a_shallow_clone_says_that_it_hides_the_flaw() {
    let repo = tiny::fixed();
    repo.commit().ok();
    repo.publish();
    let clone = repo.teammate("clone", "--depth 1");
    clone.run(tiny::PROTECT).ok().says("auth: unproven").says("git fetch --unshallow");
    clone.run(&format!("git fetch -q --unshallow; {}", tiny::PROTECT)).ok().says("auth: proven");
}

#[test]
fn a_clone_without_trees() {
    Story::of(&clone_with("--filter=tree:0")).tell();
}

#[test]
fn a_sparse_clone_without_blobs_fetches_them_together() {
    let clone = clone_with("--filter=blob:none --sparse");
    clone.sh("git sparse-checkout add app");
    tiny::before_test(&clone, "grep -q 30 far/30 || exit 9");
    Story::of(&clone).tell();
    let fetches: usize = clone.sh("ls .git/objects/pack/*.promisor").lines().count();
    assert!((4..15).contains(&fetches), "{fetches} fetches");
}

#[test]
fn a_partial_clone_that_cannot_fetch_is_inconclusive() {
    let clone = clone_with("--filter=blob:none --sparse");
    clone.sh("git sparse-checkout add app security .tracer-guard; mv ../remote ../gone");
    clone.append(tiny::CODE, "# better\n");
    clone.run("git add app; tracer-guard check --staged").exits(3).says("cannot fetch the files");
    clone.run("git commit -m x").fails().lacks("Attempts");
    clone.sh("mv ../gone ../remote; git commit -m x");
}
