//! `install`, `uninstall` and `status`, and the hooks that were there before.

use crate::support::{BINARY, Repo, tiny};

const HOOKS: &str = "pre-commit prepare-commit-msg pre-applypatch pre-push";

/// Names, modes, link targets and bytes of all that `install` may touch.
fn setup(repo: &Repo) -> String {
    let git = repo.sh("find .git/hooks* -type f -exec cksum {} + | sort; find .git/hooks* -type f -perm -u+x | sort
         find .git/hooks* | sort; find .git/hooks* -type l -exec readlink {} \\; | sort; cat .git/config");
    git + &repo.state()
}

fn script(repo: &Repo, path: &str, text: &str) {
    repo.write(path, text);
    repo.sh(&format!("chmod +x {path}"));
}

/// What hooks wrote to `$WORLD/log` since the last call.
fn log(repo: &Repo) -> String {
    repo.sh("touch \"$WORLD/log\"; cat \"$WORLD/log\"; rm \"$WORLD/log\"")
}

#[track_caller]
fn refuses_a_bad_commit(repo: &Repo) {
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.commit().fails().says("Only the right token gets in.");
    repo.sh("git checkout -q HEAD -- app");
}

#[test]
fn a_second_install_changes_nothing_and_uninstall_undoes_the_first() {
    for before in [
        "true",
        "printf '#!/bin/sh\\ntrue\\n' >.git/hooks/pre-commit; chmod 750 .git/hooks/pre-commit",
        "echo false >.git/hooks/pre-push",
        "ln -s ../../missing .git/hooks/pre-commit",
        "git config core.hooksPath .githooks",
        "git config core.hooksPath ''",
        "git config --global core.hooksPath /dev/null",
    ] {
        let repo = tiny::fixed();
        repo.sh(before);
        let original = setup(&repo);
        repo.run("tracer-guard status").exits(1);
        repo.sh(
            "tracer-guard install && tracer-guard status && git commit -q --allow-empty -m a && git reset -q HEAD~",
        );
        let installed = setup(&repo);
        repo.sh("tracer-guard install");
        assert_eq!(setup(&repo), installed, "{before}");
        repo.sh("tracer-guard uninstall");
        assert_eq!(setup(&repo), original, "{before}");
        repo.run("tracer-guard uninstall").ok().says("nothing was installed");
    }
}

#[test]
fn existing_hooks_get_the_same_arguments_and_input() {
    let repo = tiny::fixed();
    repo.sh("git init -q --bare ../remote && git remote add origin ../remote");
    for hook in HOOKS.split(' ') {
        let body = "#!/bin/sh\n{ echo \"${0##*/} $# $* in $PWD\"; cat; } >>\"$WORLD/log\"\n";
        script(&repo, &format!(".git/hooks/{hook}"), body);
    }
    let work = "export GIT_AUTHOR_DATE='2020-01-01T00:00Z' GIT_COMMITTER_DATE='2020-01-01T00:00Z'
        git commit -q --allow-empty -m 'a b'; git push -q --dry-run origin main main:other; git reset -q HEAD~";
    repo.sh(work);
    let alone = log(&repo);
    assert!(alone.contains("pre-push 2 origin") && alone.contains("refs/heads/other"), "{alone}");
    repo.sh("tracer-guard install");
    repo.sh(work);
    assert_eq!(log(&repo), alone);
}

#[test]
fn existing_hooks_of_every_shape_run_once() {
    for make in [
        "echo 'echo ran >>\"$WORLD/log\"' >pre-commit",
        "echo 'echo ran >>\"$WORLD/log\"' >helper; printf '#!/bin/sh\\n. \"${0%%/*}/helper\"\\n' >pre-commit",
        "printf '#!/bin/sh\\necho ran >>\"$WORLD/log\"\\n' >../../check; ln -s ../../check pre-commit",
        "printf '#!/bin/sh\\n[ \"${0##*/}\" = pre-commit ] && echo ran >>\"$WORLD/log\"\\n' >all; ln -s all pre-commit",
        "printf '#!/bin/sh\\n[ \"${0##*/}\" != pre-commit ] || echo ran >>\"$WORLD/log\"\\n' >pre-push; ln -s pre-push pre-commit",
        "printf '#!/usr/bin/env python3\\nimport os\\nprint(\"ran\", file=open(os.environ[\"WORLD\"] + \"/log\", \"a\"))\\n' >pre-commit",
    ] {
        let repo = tiny::fixed();
        repo.sh(&format!("cd .git/hooks; {make}; chmod +x pre-commit"));
        repo.sh(&format!("tracer-guard install && {}", tiny::PROTECT));
        repo.commit().ok();
        assert_eq!(log(&repo), "ran", "{make}");
        refuses_a_bad_commit(&repo);
    }
}

#[test]
fn an_existing_hook_that_fails_still_stops_the_commit() {
    let repo = tiny::fixed();
    script(&repo, ".git/hooks/pre-commit", "#!/bin/sh\necho the linter objects; exit 7\n");
    repo.sh("tracer-guard install");
    repo.commit().fails().says("the linter objects");
    repo.run(".git/hooks/pre-commit").exits(7);
}

#[test]
fn status_names_a_hook_that_would_not_run_and_install_repairs_it() {
    let repo = tiny::protected();
    for (damage, cause) in [
        ("rm .git/hooks/pre-commit", "is missing"),
        ("chmod -x .git/hooks/pre-push", "is not executable"),
        ("perl -pi -e 's/\\|\\| exit/|| true/' .git/hooks/pre-commit", "was edited"),
        ("perl -pi -e 's/\\n/\\r\\n/' .git/hooks/pre-commit", "was edited"),
        ("perl -pi -e 's,/bin/sh,/bin/bash,' .git/hooks/pre-commit", "was edited"),
        ("perl -pi -e 'print qq(exit 0\\n) if $. == 2' .git/hooks/pre-commit", "was edited"),
        ("printf '#!/bin/sh\\n' >.git/hooks/pre-commit", "another hook has taken"),
        ("git config core.hooksPath elsewhere", "core.hooksPath sends git to elsewhere"),
    ] {
        repo.sh(damage);
        repo.run("tracer-guard status").exits(1).says(cause).says("tracer-guard install");
        repo.sh("tracer-guard install && tracer-guard status");
        refuses_a_bad_commit(&repo);
        repo.sh("git commit -q --allow-empty -m fine");
    }
}

#[test]
fn lines_that_the_user_added_survive_install_and_uninstall() {
    for shell in ["/bin/sh", "/bin/bash"] {
        let repo = tiny::protected();
        let own = "echo mine >>\"$WORLD/log\"\n";
        repo.replace(".git/hooks/pre-commit", "/bin/sh", shell);
        repo.append(".git/hooks/pre-commit", own);
        repo.sh("tracer-guard install && git commit -q --allow-empty -m a");
        assert_eq!(log(&repo), "mine");
        repo.sh("tracer-guard uninstall");
        assert_eq!(repo.read(".git/hooks/pre-commit"), format!("#!{shell}\n{own}"));
    }
}

#[test]
fn a_wrapper_around_our_script_does_not_recurse() {
    let repo = tiny::protected();
    repo.sh("mv .git/hooks/pre-commit .git/hooks/pre-commit.bak");
    let wrapper =
        "#!/bin/sh\n[ -z \"$INSIDE\" ] || exit 9\necho ran >>\"$WORLD/log\"\nINSIDE=1 .git/hooks/pre-commit.bak\n";
    script(&repo, ".git/hooks/pre-commit", wrapper);
    repo.sh("tracer-guard install && git commit -q --allow-empty -m a");
    assert_eq!(log(&repo), "ran");
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.commit().fails().says("one retry is left");
}

#[test]
fn a_hook_whose_binary_is_gone_refuses() {
    let repo = tiny::fixed();
    repo.sh(&format!("cp '{BINARY}' ../copy && ../copy install && rm ../copy"));
    repo.sh("mkdir ../only-git && ln -s \"$(command -v git)\" ../only-git");
    let run = |command: &str| repo.run(&format!("PATH=\"$WORLD/only-git\"; {command}"));
    run("git commit -qam a").fails().says("is gone");
    run("git commit -q --no-verify -am a").fails().says("is gone");
    run(&format!("'{BINARY}' status")).exits(1).says("which is gone");
    repo.sh("tracer-guard install");
    repo.commit().ok();
}

#[test]
fn a_hook_needs_no_path() {
    let repo = tiny::fixed();
    repo.sh(&format!("tracer-guard install && {}", tiny::PROTECT.replace("'sh ", "'/bin/sh ")));
    let commit = "git add -A; git=$(command -v git); PATH=/nowhere \"$git\" commit -q -m a";
    repo.run(commit).ok();
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.run(commit).fails().says("an empty token got in");
}

#[test]
fn a_shared_hooks_folder_is_never_written_to_and_its_hooks_run() {
    for (dir, configure) in [
        ("../company", "git config --global core.hooksPath \"$WORLD/company\""),
        (".githooks", "git config core.hooksPath .githooks"),
        ("tools", "rm -r .git/hooks; ln -s ../tools .git/hooks"),
    ] {
        let repo = tiny::fixed();
        for hook in ["pre-commit", "commit-msg"] {
            script(&repo, &format!("{dir}/{hook}"), "#!/bin/sh\necho \"${0##*/}\" >>\"$WORLD/log\"\n");
        }
        repo.sh(configure);
        let shared = || repo.sh(&format!("ls -A {dir}; cksum {dir}/* ~/.gitconfig"));
        let before = shared();
        repo.sh(&format!("tracer-guard install && {}", tiny::PROTECT));
        repo.commit().ok();
        assert_eq!(log(&repo), "pre-commit\ncommit-msg");
        refuses_a_bad_commit(&repo);
        assert_eq!(shared(), before);
        repo.sh("tracer-guard uninstall");
        assert_eq!(shared(), before);
    }
}

#[test]
fn one_install_covers_every_linked_work_tree() {
    for configure in ["true", "git config core.hooksPath .githooks"] {
        let repo = tiny::protected();
        repo.sh(&format!("tracer-guard uninstall; {configure}; git worktree add -q ../linked"));
        let linked = repo.sibling("linked");
        linked.sh("tracer-guard install && tracer-guard status");
        refuses_a_bad_commit(&linked);
        repo.sh("git worktree remove --force ../linked && git worktree add -q ../later");
        refuses_a_bad_commit(&repo);
        refuses_a_bad_commit(&repo.sibling("later"));
    }
}

#[test]
fn a_clone_that_is_renamed_stays_guarded() {
    for configure in ["true", "git config core.hooksPath .githooks"] {
        let repo = tiny::protected();
        repo.sh(&format!("{configure}; tracer-guard install; mv ../repo ../renamed"));
        let renamed = repo.sibling("renamed");
        renamed.sh("cd app && tracer-guard status");
        refuses_a_bad_commit(&renamed);
        renamed.sh("tracer-guard install && git worktree add -q ../linked");
        refuses_a_bad_commit(&repo.sibling("linked"));
    }
}

#[test]
fn without_notes_the_hooks_pass_in_silence() {
    let repo = Repo::new();
    repo.sh("tracer-guard install && git init -q --bare ../remote");
    let work =
        "git add -A; git commit -q -m first; echo a >a; git add a; git commit -q -m second; git push -q ../remote main";
    assert_eq!(repo.run(work).ok().text(), "");
}

#[test]
fn paths_may_hold_spaces_and_quotes() {
    for configure in ["true", "git config core.hooksPath .githooks"] {
        let repo = Repo::bare_folder().sibling("it's a \"re[p]o\" $HOME `x` é");
        repo.write(".gitignore", "/bin\n");
        repo.sh(&format!("git init -q; {configure}; mkdir bin; cp '{BINARY}' bin/"));
        tiny::fix(&repo);
        repo.sh(&format!("bin/tracer-guard install && tracer-guard status && {}", tiny::PROTECT));
        repo.commit().ok();
        refuses_a_bad_commit(&repo);
    }
}

#[test]
fn status_lists_a_note_that_was_deleted_with_its_pins() {
    let repo = tiny::protected();
    repo.sh("rm SECURITY_NOTES.md SECURITY_NOTES.lock");
    repo.run("tracer-guard status").says("auth (proven");
}
