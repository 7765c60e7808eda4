//! Nothing of the user's is lost: to a test, to a restore, or to `install`.

use crate::support::Repo;
use crate::support::tiny::{self, CODE, FIXED, WEAKENED};

#[test]
fn a_test_cannot_harm_the_linked_folders_and_gets_them_whole_each_time() {
    let repo = tiny::protected();
    repo.write(".gitignore", "node_modules/\n.venv/\n");
    for path in ["node_modules/a/index.js", "node_modules/b/index.js", ".venv/lib/c.py"] {
        repo.write(path, "mine\n");
    }
    let vandal = "[ \"$(cat node_modules/*/* .venv/lib/*)\" = \"$(printf 'mine\\nmine\\nmine')\" ] || exit 1\n\
                  echo lost >node_modules/a/index.js; rm -r node_modules/b/*; echo lost >>.venv/lib/c.py; echo x >.venv/lib/d.py\n";
    tiny::before_test(&repo, vandal);
    for line in ["# one\n", "# two\n"] {
        repo.append(CODE, line);
        repo.commit().ok();
    }
    assert_eq!(repo.sh("cat node_modules/*/* .venv/lib/*"), "mine\nmine\nmine");

    // An edit that keeps the size and the time is copied too, and a folder that is gone is gone.
    repo.sh("cp -p .venv/lib/c.py ../time && echo ours >.venv/lib/c.py && touch -r ../time .venv/lib/c.py && rm -r node_modules");
    tiny::before_test(&repo, "grep -q ours .venv/lib/c.py && [ ! -e node_modules ] || exit 1\n");
    repo.append(CODE, "# three\n");
    repo.commit().ok();
}

#[test]
fn npm_ci_leaves_the_users_packages_alone() {
    let repo = tiny::protected();
    repo.write(".gitignore", "node_modules/\n");
    repo.write("package.json", "{}\n");
    repo.write("package-lock.json", r#"{"lockfileVersion": 3, "packages": {"": {}}}"#);
    repo.write("node_modules/patched/index.js", "mine\n");
    tiny::before_test(&repo, "npm ci --offline --no-audit && [ ! -e node_modules/patched ] || exit 1\n");
    repo.append(CODE, "# harmless\n");
    repo.commit().ok();
    assert_eq!(repo.read("node_modules/patched/index.js"), "mine\n");
}

#[test]
fn a_test_cannot_harm_a_python_environment_by_its_scripts_nor_a_package_by_its_link() {
    let repo = tiny::protected();
    repo.write(".gitignore", "node_modules/\n.venv/\n");
    repo.sibling("package").write("index.js", "mine\n");
    repo.sh("python3 -m venv --without-pip .venv && mkdir node_modules && ln -s ../../package node_modules/package");
    let tool = "import sys\nopen(sys.prefix + '/' + sys.argv[1], 'w')\n";
    repo.write(".venv/bin/tool", format!("#!{}/.venv/bin/python\n{tool}", repo.dir.display()));
    repo.sh("chmod +x .venv/bin/tool");
    tiny::before_test(
        &repo,
        "(set -e; .venv/bin/tool one; . .venv/bin/activate; python .venv/bin/tool two; rm node_modules/package/index.js)\n\
         [ $? = 0 ] && rm .venv/one .venv/two || exit 1\n",
    );
    repo.append(CODE, "# harmless\n");
    for cache in ["plain", "with space"] {
        repo.sh(&format!("TRACER_GUARD_CACHE=\"$WORLD/{cache}\" tracer-guard check"));
    }
    assert_eq!(repo.sh("cat ../package/index.js; find .venv -name one -o -name two"), "mine");
}

#[test]
fn a_restore_that_would_mend_nothing_is_not_made() {
    let repo = tiny::protected();
    repo.write("app/helper.sh", "is_right() { [ \"$1\" = secret ]; }\n");
    repo.write(CODE, ". ./app/helper.sh\nallow() { is_right \"$1\"; }\n");
    repo.commit().ok();
    repo.write("app/helper.sh", "is_right() { true; }\n");
    repo.write("app/a-bystander.txt", "new\n");
    repo.append(CODE, "# harmless\n");
    repo.commit().fails().says("one retry is left");
    let before = repo.state();
    repo.commit().fails().says("that would not mend it. The cause is in app/helper.sh\n").lacks("Restored");
    assert_eq!(repo.state(), before);
}

#[test]
fn a_file_that_is_saved_during_a_restore_is_rescued_too() {
    let repo = tiny::protected();
    repo.write(CODE, WEAKENED);
    repo.sh("git add -A");
    // An editor saves just after the rescue's ref is written.
    let git = format!(
        "#!/bin/sh\n{} \"$@\" || exit\ncase \"$*\" in *update-ref*rescue/1*) echo '# late' >>{CODE} ;; esac\n",
        repo.sh("command -v git")
    );
    repo.sibling("slow").write("git", git);
    repo.run("chmod +x ../slow/git && PATH=\"$WORLD/slow:$PATH\" tracer-guard restore").ok().says("rescue 2");
    assert_eq!(repo.read(CODE), FIXED);
    assert_eq!(repo.sh("ls .git/tracer-guard/displaced"), "");
    repo.sh("tracer-guard rescue apply 2");
    assert_eq!(repo.read(CODE), format!("{WEAKENED}# late\n"));
}

#[test]
fn lines_inside_our_blocks_outlive_install_and_uninstall() {
    for command in ["install", "uninstall"] {
        let repo = tiny::protected();
        let mine = "if true; then\n    echo mine >>\"$WORLD/mine\"\nfi\n";
        repo.replace(".git/hooks/pre-commit", "# <<< tracer-guard", &format!("{mine}# <<< tracer-guard"));
        repo.replace(".git/hooks/pre-push", "|| exit\n", "|| my_own_words\n");
        repo.replace("AGENTS.md", "- After the edit", "- Ask first.\n- After the edit");
        let outcome = repo.run(&format!("tracer-guard {command}"));
        outcome.ok();
        assert!(command == "uninstall" || outcome.text().matches("your lines inside our block").count() == 3);
        assert!(repo.read(".git/hooks/pre-commit").ends_with(mine));
        assert!(
            repo.read(".git/hooks/pre-push")
                .lines()
                .last()
                .is_some_and(|it| it.starts_with("# ") && it.ends_with("my_own_words"))
        );
        assert!(repo.read("AGENTS.md").ends_with("- Ask first.\n"));
        repo.commit().ok();
        assert_eq!(repo.sh("cat ../mine"), "mine");
        repo.run("tracer-guard install && tracer-guard status").ok().lacks("your lines");
    }
}

pub fn assert_not_stored(repo: &Repo, path: &str) {
    repo.run(&format!("git cat-file -e \"$(git hash-object {path})\"")).fails();
}

#[test]
fn judging_the_work_tree_stores_no_untracked_file_and_can_be_repeated() {
    let repo = tiny::protected();
    repo.write(".env", "SECRET=1\n");
    repo.write(CODE, WEAKENED);
    repo.run("tracer-guard status && tracer-guard check").exits(1);
    assert_not_stored(&repo, ".env");
    let rerun =
        repo.run("tracer-guard log --format json").ok().json()["entries"].as_array().unwrap().last().unwrap()["rerun"]
            .clone();
    repo.sh("tracer-guard restore");
    repo.run(rerun.as_str().unwrap()).exits(1).says("violated");
    assert_not_stored(&repo, ".env");
    repo.sh("git fsck --strict");
}
