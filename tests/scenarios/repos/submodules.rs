use super::story::{Story, protect_with};
use crate::support::{Repo, tiny};

/// The submodule `lib`, which has another inside it.
const ADD_LIB: &str = "for name in inner lib; do git init -q ../$name; echo one >../$name/file; done
    (cd ../inner; git add -A; git commit -qm one)
    (cd ../lib; git submodule -q add ../inner; git add -A; git commit -qm one)
    git submodule -q add ../lib; git submodule -q update --init --recursive";

#[test]
fn submodules_beside_the_protected_file() {
    let repo = tiny::protected();
    repo.sh(&format!("{ADD_LIB}; git config submodule.recurse true"));
    tiny::before_test(&repo, "grep -q one lib/inner/file || exit 9");
    let scatter = "cd lib; echo two >file; git commit -qam two; echo dirty >inner/file".into();
    Story { scatter, ..Story::of(&repo) }.tell();
}

#[test]
fn a_submodule_that_is_not_initialised() {
    let repo = tiny::protected();
    repo.sh(&format!("{ADD_LIB}; git commit -qm lib"));
    repo.publish();
    Story::of(&repo.teammate("clone", "")).tell();
}

#[test]
fn the_invariant_lives_in_a_submodule() {
    let library = tiny::protected();
    library.publish();
    library.sh("git init -q ../outer; cd ../outer; git submodule -q add \"$WORLD/remote\" lib; git commit -qm lib
                cd lib; tracer-guard install");
    let outer = library.sibling("outer");
    let index = outer.sh("git ls-files --stage");
    Story::of(&library.sibling("outer/lib")).tell();
    assert_eq!(outer.sh("git ls-files --stage"), index);
}

/// The fix is a commit of `lib`, and the protected path is the submodule itself.
fn protected_submodule() -> Repo {
    let repo = Repo::new();
    repo.sibling("lib").write("auth.sh", tiny::FIXED);
    repo.sh("(cd ../lib; git init -q; git add -A; git commit -qm fixed); git submodule -q add ../lib");
    tiny::fix(&repo);
    repo.write(tiny::CODE, ". ./lib/auth.sh\n");
    protect_with(&repo, tiny::CODE, "app/auth.sh lib");
    repo
}

#[test]
fn a_protected_submodule_goes_back_in_the_index_and_its_checkout_stays() {
    let repo = protected_submodule();
    let good = repo.sh("git rev-parse :lib");
    repo.write("lib/auth.sh", tiny::WEAKENED);
    repo.sh("git -C lib commit -qam weakened; git add lib; git config submodule.lib.ignore all");
    let bad = repo.sh("git rev-parse :lib");
    repo.run("git commit -m x").fails().says("auth: violated");
    repo.run("git commit -m x").fails().says("Restored: lib");
    assert_eq!((repo.sh("git rev-parse :lib"), repo.sh("git -C lib rev-parse HEAD")), (good, bad.clone()));
    repo.run("tracer-guard rescue show 1").ok().says(&bad);
    repo.sh("tracer-guard rescue apply 1");
    assert_eq!(repo.sh("git rev-parse :lib"), bad);
}

#[test]
fn a_commit_that_the_submodule_lacks_is_inconclusive() {
    let repo = protected_submodule();
    repo.sh("git -C ../lib commit -q --allow-empty -m later
             git update-index --cacheinfo 160000,$(git -C ../lib rev-parse HEAD),lib");
    repo.run("tracer-guard check --staged").exits(3).says("git submodule update");
}
