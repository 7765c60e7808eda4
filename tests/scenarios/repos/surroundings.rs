//! Git as a graphical client starts it.

use super::story::Story;
use crate::support::{Repo, tiny};

/// No terminal, no input, no locale, and only the system's folders on PATH.
const GUI: &str = "python3 -c 'import os, sys; os.setsid(); os.close(0); os.execv(sys.argv[1], sys.argv[1:])' \
    /usr/bin/env -i HOME=\"$HOME\" WORLD=\"$WORLD\" TMPDIR=\"$TMPDIR\" GIT_CONFIG_NOSYSTEM=1 PATH=/usr/bin:/bin \"$(command -v git)\"";

#[test]
fn a_bare_path_and_no_terminal() {
    Story { git: GUI.into(), ..Story::of(&tiny::protected()) }.tell();
}

/// The test is run by a program that only the user's shell finds. `cat` is also among the system's.
fn protected_with_own(runner: &str) -> Repo {
    let repo = tiny::fixed();
    repo.write(
        format!("../own/{runner}"),
        "#!/bin/sh\ncase $1 in security/*) exec sh \"$1\" ;; *) exec /bin/cat \"$@\" ;; esac\n",
    );
    let protect = tiny::PROTECT.replace("'sh ", &format!("'{runner} "));
    repo.sh(&format!(
        "chmod +x ../own/*; PATH=$WORLD/own:$PATH; tracer-guard install; {protect}; git add -A; git commit -qm fix"
    ));
    repo
}

#[test]
fn the_runner_is_found_where_install_saw_it() {
    for runner in ["own-runner", "cat"] {
        Story { git: GUI.into(), ..Story::of(&protected_with_own(runner)) }.tell();
    }
}

#[test]
fn a_desktops_own_folder_does_not_let_the_system_hide_the_runner() {
    let repo = protected_with_own("cat");
    repo.write(tiny::CODE, tiny::WEAKENED);
    let commit = "git=$(command -v git); PATH=$HOME/.local/bin:/usr/bin:/bin $git commit -am x";
    repo.run(commit).fails().says("violated");
}

#[test]
fn a_runner_that_is_nowhere_is_inconclusive() {
    let repo = protected_with_own("own-runner");
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.run(&format!("rm -r ../own; {GUI} commit -am x")).fails().says("auth: inconclusive").says("own-runner");
}

#[test]
fn a_path_that_someone_chose_keeps_its_order() {
    let repo = protected_with_own("own-runner");
    repo.write("../newer/own-runner", "#!/bin/sh\necho the newer runner; exit 1\n");
    repo.append(tiny::CODE, "# better\n");
    repo.run("chmod +x ../newer/*; PATH=$PATH:$WORLD/newer git commit -am x").fails().says("the newer runner");
}

#[test]
fn lfs_files_are_pushed_without_lfs_on_the_path() {
    let repo = tiny::protected();
    let remote = repo.publish();
    repo.sh("git lfs install --skip-repo; echo '*.bin filter=lfs -text' >.gitattributes; echo data >data.bin
             git remote set-url origin \"file://$WORLD/remote\"");
    repo.commit().ok();
    repo.sh(&format!("rm -r \"$HOME/.cache\"; {GUI} push -q origin main"));
    assert_eq!(remote.sh("find lfs/objects -type f -exec cat {} +"), "data");
}
