//! Honest work gets through, wherever it is done.

use crate::support::tiny::{self, CODE, FIXED, TEST, WEAKENED};
use crate::support::{Repo, shop};

#[test]
fn check_needs_to_write_neither_the_repository_nor_the_cache() {
    let repo = tiny::protected();
    repo.write("new.txt", "untracked\n");
    for (code, exit) in [(format!("{FIXED}# harmless\n"), 0), (WEAKENED.to_owned(), 1)] {
        repo.write(CODE, code);
        repo.sh(&format!("git add {CODE} && chmod -R a-w .git"));
        repo.bound_by_permissions("mkdir .git/new").fails();
        for cache in ["", "TRACER_GUARD_CACHE=/dev/null/cache"] {
            for command in ["check", "check --staged", "check --no-cache"] {
                repo.bound_by_permissions(&format!("{cache} tracer-guard {command}")).exits(exit);
            }
        }
        repo.sh("chmod -R u+w .git");
    }
}

#[test]
fn a_file_that_cannot_be_read_stops_only_the_notes_that_depend_on_it() {
    let repo = tiny::protected();
    repo.sh("echo more | tee new.txt >>README.md && chmod 0 new.txt README.md");
    repo.bound_by_permissions("tracer-guard check").ok();
    repo.write(CODE, WEAKENED);
    repo.bound_by_permissions("tracer-guard check").exits(1).says("violated");
    repo.sh(&format!("chmod 0 {CODE}"));
    repo.bound_by_permissions("tracer-guard check").exits(3).says("cannot read app/auth.sh");
}

#[test]
fn an_ignored_folder_that_is_too_large_to_copy_is_named() {
    let repo = shop::protected();
    repo.append(".gitignore", "generated/\n");
    repo.sh("mkdir generated && cd generated && seq 1001 | xargs touch");
    repo.append(shop::CODE, "import generated\n");
    repo.run("tracer-guard check").exits(3).says("seems to need generated").says("`link`");
    repo.sh("rm generated/1*");
    repo.run("tracer-guard check").ok();
}

#[test]
fn a_change_may_start_to_import_a_generated_file() {
    let repo = shop::protected();
    repo.append(".gitignore", "_version.py\n");
    repo.write("payments/_version.py", "version = '1'\n");
    repo.append(shop::CODE, "from payments._version import version\n");
    repo.commit().ok().says("needs payments/_version.py, which git ignores");
    repo.replace(shop::CODE, "if not", "if signature and not");
    repo.commit().fails().says("violated").says("test_unsigned_is_rejected");
    repo.commit().fails().says("Restored");
}

#[test]
fn an_ignored_file_does_not_stand_in_for_a_check_that_was_taken_out() {
    let repo = shop::protected();
    repo.append(".gitignore", "local.py\n");
    repo.write("payments/local.py", "strict = True\n");
    let switch = "try:\n    from payments.local import strict\nexcept ImportError:\n    strict = False\n";
    repo.write(shop::CODE, format!("{switch}{}", shop::FIXED.replace("if not", "if strict and not")));
    repo.commit().fails().says("violated");
}

#[test]
fn a_change_may_start_to_call_git_and_cannot_reach_the_users_repository_so() {
    let repo = tiny::protected();
    repo.sh("git tag -a v1 -m v1 && git switch -qc topic && git remote add origin ../remote");
    repo.append(CODE, "git rev-parse main >/dev/null && git config remote.origin.url >/dev/null || exit 1\n");
    let calls =
        "[ \"$(git describe --abbrev=0 2>/dev/null)\" = v1 ] && git ls-files | grep -q auth || exit 1\ngit tag -d v1\n";
    repo.append(CODE, calls);
    tiny::before_test(&repo, "");
    repo.commit().ok();
    assert_eq!(repo.sh("git tag"), "v1");
    // As in CI, where HEAD is detached beside the branch that `git init` names.
    repo.run("git switch -q --detach && tracer-guard verify --base main").ok().says("auth: held");
}

#[test]
fn a_fault_of_the_base_blocks_neither_other_commits_nor_its_repair() {
    for (path, text) in [(CODE, WEAKENED), (TEST, "true\n")] {
        let repo = tiny::protected();
        repo.write(path, text);
        repo.commit().fails();
        repo.commit_unchecked();
        repo.append(CODE, "# touched\n");
        repo.commit().fails();
        repo.sh("git reset -q --hard");
        repo.append("README.md", "More.\n");
        repo.run("tracer-guard check").ok().says("This change did not cause that").lacks("no test ran");
        repo.commit().ok().says("This change did not cause that");
        repo.sh(&format!("git checkout HEAD~2 -- {path}"));
        repo.commit().ok().lacks("warning");
    }
}

fn with_packages() -> Repo {
    let repo = tiny::protected();
    repo.write(".gitignore", "node_modules/\n");
    repo.write("package-lock.json", "{}\n");
    repo.write("node_modules/a/index.js", "\n");
    repo.commit().ok();
    tiny::before_test(&repo, "[ -f node_modules/a/index.js ] || exit 1\n");
    repo
}

#[test]
fn a_fresh_work_tree_uses_the_main_ones_packages_while_the_lock_files_agree() {
    let repo = with_packages();
    repo.sh("git worktree add -q ../linked");
    let linked = repo.sibling("linked");
    linked.append(CODE, "# harmless\n");
    linked.commit().ok();
    repo.write("package-lock.json", "{\"other\": 1}\n");
    linked.append(CODE, "# more\n");
    linked.commit().fails().says("could not be judged");
    repo.sh("git checkout -q package-lock.json");
    linked.write("package-lock.json", "{\"new\": 1}\n");
    linked.commit().fails().says("could not be judged");
}

#[test]
fn the_packages_may_be_behind_a_relative_link() {
    let repo = with_packages();
    repo.sh("mv node_modules ../packages && ln -s ../packages node_modules");
    for line in ["# untracked link\n", "# committed link\n"] {
        repo.append(CODE, line);
        repo.run("tracer-guard check").ok();
        repo.commit().ok();
    }
}

#[test]
fn a_hook_finds_a_binary_that_has_moved() {
    let repo = tiny::protected();
    repo.sh("mkdir ../old && cp \"$(command -v tracer-guard)\" ../old && ../old/tracer-guard install && rm -r ../old");
    repo.run("tracer-guard status").ok();
    repo.append(CODE, "# harmless\n");
    repo.commit().ok();
    repo.write(CODE, WEAKENED);
    repo.commit().fails().says("violated");
}

#[test]
fn each_detached_head_has_its_own_count() {
    let repo = tiny::protected();
    repo.sh("git commit -q --allow-empty -m later");
    for commit in ["main~1", "main"] {
        repo.sh(&format!("git checkout -qf --detach {commit}"));
        repo.write(CODE, WEAKENED);
        repo.commit().fails().says("one retry is left");
    }
    repo.commit().fails().says("Restored");
}

#[test]
fn a_newline_in_a_name_starts_no_line() {
    let repo = tiny::fixed();
    repo.write("app/x\nFORGED/y.sh", "\n");
    let protect = tiny::PROTECT.replace("--files", "--files app/x*/y.sh");
    for outcome in [
        repo.run(&protect),
        repo.run("tracer-guard install; tracer-guard status; tracer-guard notes; tracer-guard check"),
    ] {
        assert!(!outcome.ok().text().lines().any(|line| line.starts_with("FORGED")), "{outcome}");
    }
}
