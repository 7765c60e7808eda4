//! What a test finds in its snapshot, and what it can leave there.

use crate::support::Repo;
use crate::support::processes::{HANG, assert_ends};
use crate::support::tiny::{self, CODE, FIXED, WEAKENED};
use crate::support::with_a_time_limit;

/// Judges the index, and returns what `script` prints in the snapshot.
#[track_caller]
fn probe(repo: &Repo, script: &str) -> String {
    repo.append(CODE, "# probe\n");
    tiny::before_test(repo, &format!("rm \"$WORLD/before-test.sh\"\n({script}) >\"$WORLD/seen\" 2>&1"));
    repo.sh(&format!("rm -f ../seen; git add {CODE}; tracer-guard check --staged"));
    repo.read("../seen").trim_end().to_owned()
}

const FILES: &str = "find . ! -type d | cut -c3- | sort";
/// Lists the index but for the stored canaries, which no snapshot holds.
const STAGED: &str = "git ls-files ':!.tracer-guard/canaries'";

#[test]
fn the_snapshot_is_exactly_the_candidate() {
    let repo = tiny::protected();
    repo.sh("mkdir gone; echo 1 >gone/file; echo 1 >swap; echo 1 >tool; git add -A");
    probe(&repo, "true");
    repo.sh("git rm -qrf gone swap; mkdir swap; echo 2 >'swap/a b'; chmod +x tool; ln -s tool link
             echo staged >README.md; git add -A; echo unstaged >README.md; echo 1 >untracked");
    assert_eq!(probe(&repo, FILES), repo.sh(&format!("{STAGED} | sort")));
    assert_eq!(probe(&repo, "cat README.md; readlink link; test -x tool && echo runs"), "staged\ntool\nruns");
    assert!(probe(&repo, "pwd").starts_with(repo.world.join("home/.cache/tracer-guard").to_str().unwrap()));
}

#[test]
fn folders_that_a_test_swapped_are_put_back() {
    let repo = tiny::protected();
    repo.sh("mkdir -p a/deep b/deep; echo a | tee a/f a/deep/f; echo b | tee b/f b/deep/f; git add -A");
    for swap in ["mv a x; mv b a; mv x b", "rm -r a; mv b a", "mv a/deep x; mv b/deep a; mv x b/deep; touch a/deep/new"]
    {
        probe(&repo, swap);
        assert_eq!(probe(&repo, "cat a/f a/deep/* b/f b/deep/* | xargs"), "a a b b", "after {swap}");
    }
}

#[test]
fn leftovers_are_undone_and_ignored_caches_stay() {
    let repo = tiny::protected();
    repo.sh("echo build/ >.gitignore; echo 1 >victim; mkdir folder; echo 1 >folder/file; git add -A");
    probe(
        &repo,
        "mkdir -p build junk/deep; echo warm >build/cache; touch junk/deep/x app/stray; git init -q nested
         cp -p README.md time; echo 'An APP.' >README.md; touch -r time README.md; rm victim
         rm -r folder; ln -s \"$WORLD/repo/app\" folder; chmod a-w junk/deep",
    );
    assert_eq!(probe(&repo, FILES), repo.sh(&format!("({STAGED}; echo build/cache) | sort")));
    assert_eq!(probe(&repo, "cat README.md build/cache"), "An app.\nwarm");
    assert_eq!(repo.sh("ls app"), "auth.sh");
}

#[test]
fn changed_attributes_reach_files_that_did_not_change() {
    let repo = tiny::protected();
    repo.sh("mkdir data; echo x >data/a.txt; git add -A");
    assert_eq!(probe(&repo, "cat data/a.txt; echo ."), "x\n.");
    repo.sh("echo '*.txt text eol=crlf' >.gitattributes; git add .gitattributes");
    assert_eq!(probe(&repo, "cat data/a.txt; echo ."), "x\r\n.");
}

#[test]
fn python_never_runs_the_bytecode_of_an_earlier_version() {
    let repo = tiny::protected();
    repo.write(".gitignore", "__pycache__/\n");
    for value in 0..6 {
        repo.sh(&format!("echo 'VALUE = {value}' >value.py; git add -A"));
        let seen = probe(&repo, "python3 -c 'import value; print(value.VALUE)'; ls __pycache__ | cut -d. -f1");
        assert_eq!(seen, format!("{value}\nvalue"));
    }
}

#[test]
fn a_test_that_runs_git_cannot_reach_the_repository() {
    let main = tiny::protected();
    main.sh("git worktree add -q ../second");
    let repo = main.sibling("second");
    tiny::before_test(
        &repo,
        "env | cut -d= -f1 >\"$WORLD/names\"; git init -q; touch junk; git add junk; git config leaked.key yes",
    );
    repo.append(CODE, "# harmless\n");
    repo.sh("git -c some.key=1 commit -qam x");
    let names = repo.read("../names");
    for name in repo.sh("git rev-parse --local-env-vars").lines() {
        assert!(!names.lines().any(|seen| seen == name), "{name}");
    }
    assert_eq!(repo.sh("git show --name-only --format=; git status --porcelain"), CODE);
    repo.run("git config leaked.key").exits(1);
}

#[test]
fn dependency_folders_are_linked_by_default() {
    let repo = tiny::protected();
    repo.sh("printf 'node_modules/\\n.venv/\\n' >.gitignore; git add -A
             for dir in node_modules app/node_modules .venv; do mkdir $dir; echo $dir >$dir/x; done");
    for _ in 0..2 {
        assert_eq!(
            probe(&repo, "cat node_modules/x app/node_modules/x .venv/x"),
            "node_modules\napp/node_modules\n.venv"
        );
    }
}

#[test]
fn the_link_setting_takes_names_nested_paths_and_globs() {
    let repo = tiny::with_settings("link = ['vendor', 'vendor/inner', 'build/deps', 'packages/*/lib']");
    repo.sh("printf 'vendor/\\nbuild/\\nlib/\\n' >.gitignore; mkdir -p packages/a; touch packages/a/src; git add -A
             for dir in vendor/inner build/deps build/other packages/a/lib; do mkdir -p $dir; echo $dir >$dir/x; done");
    for _ in 0..2 {
        let seen = probe(&repo, "cat vendor/inner/x build/deps/x packages/a/lib/x; ls build");
        assert_eq!(seen, "vendor/inner\nbuild/deps\npackages/a/lib\ndeps");
    }
    assert_eq!(repo.read("vendor/inner/x"), "vendor/inner\n");
}

#[test]
fn inputs_narrow_the_snapshot() {
    let repo = tiny::fixed();
    repo.write("lib/needed", "");
    repo.write("docs/large", "");
    repo.sh(tiny::PROTECT);
    repo.replace("SECURITY_NOTES.md", "run = ", "inputs = ['lib/**']\nrun = ");
    repo.sh("tracer-guard pin auth");
    repo.commit().ok();
    assert_eq!(probe(&repo, FILES), "app/auth.sh\nlib/needed\nsecurity/auth_test.sh");
}

/// Two invariants on one file, with commands that differ.
fn two_invariants(settings: &str) -> Repo {
    let repo = tiny::fixed();
    repo.write("SECURITY_NOTES.md", format!("```toml\n[settings]\n{settings}\n```\n"));
    repo.sh(tiny::PROTECT);
    repo.sh(&tiny::PROTECT.replace("protect auth", "protect twin").replace("'sh ", "'sh ./"));
    repo.commit().ok();
    repo.append(CODE, "# harmless\n");
    repo
}

#[test]
fn tests_run_one_at_a_time_by_default() {
    let repo = two_invariants("");
    tiny::before_test(&repo, "mkdir \"$WORLD/port\" || exit 1; sleep 0.2; rmdir \"$WORLD/port\"");
    repo.run("tracer-guard check").ok().says("auth: held").says("twin: held");
}

#[test]
fn jobs_run_side_by_side_in_separate_snapshots() {
    let repo = two_invariants("jobs = 2");
    let meet = "pwd >>\"$WORLD/met\"; until [ \"$(sort -u \"$WORLD/met\" | wc -l)\" -eq 2 ]; do sleep 0.05; done";
    tiny::before_test(&repo, meet);
    repo.run("tracer-guard check").ok().says("auth: held").says("twin: held");
}

#[test]
fn a_submodule_is_there_at_the_staged_commit() {
    let repo = tiny::protected();
    repo.sh("git init -q ../lib; cd ../lib; echo one >file; git add -A; git commit -qm one
             cd ../repo; git submodule -q add ../lib lib");
    assert_eq!(probe(&repo, "cat lib/file"), "one");
    repo.sh("cd lib; echo two >file; git commit -qam two; echo dirty >file");
    assert_eq!(probe(&repo, "cat lib/file"), "one");
    repo.sh("git add lib");
    assert_eq!(probe(&repo, "cat lib/file"), "two");
}

#[test]
fn an_lfs_file_is_there_with_its_content() {
    let repo = tiny::protected();
    repo.sh("git lfs install --skip-repo; echo '*.bin filter=lfs -text' >.gitattributes");
    for content in ["one", "two"] {
        repo.sh(&format!("echo {content} >data.bin; git add -A"));
        assert!(repo.staged("data.bin").contains("oid sha256:"));
        assert_eq!(probe(&repo, "cat data.bin"), content);
    }
    assert_eq!(probe(&repo, FILES), repo.sh(&format!("{STAGED} | sort")));
}

#[test]
fn passes_are_cached_for_a_while_and_failures_never() {
    let repo = tiny::protected();
    let runs = |script: &str, code: i32| {
        let before = tiny::runs(&repo);
        repo.run(script).exits(code);
        tiny::runs(&repo) - before
    };
    repo.write(CODE, format!("{FIXED}# harmless\n"));
    assert_eq!(runs("tracer-guard check", 0), 2);
    assert_eq!([runs("tracer-guard check", 0), runs("tracer-guard check --all", 0)], [0, 0]);
    assert_eq!(runs("tracer-guard check --no-cache", 0), 2);
    let (home, expire) =
        ("\"$HOME\"/.cache/tracer-guard/*", "sed -i.old 's/\"vouched_at\":\"2.../\"vouched_at\":\"2000/'");
    repo.sh(&format!("touch -t 200001010000 {home}/results/*"));
    assert_eq!([runs("tracer-guard check", 0), runs("tracer-guard check --all", 0)], [0, 2]);
    repo.sh(&format!("rm {home}/results/*; {expire} {home}/runs.json"));
    assert_eq!(runs("tracer-guard check", 0), 2);
    repo.write(CODE, WEAKENED);
    assert_eq!([runs("tracer-guard check", 1), runs("tracer-guard check", 1)], [2, 2]);
}

#[test]
fn no_cache_uses_no_old_snapshot() {
    let repo = tiny::protected();
    repo.sh("echo poison >.gitignore; git add -A");
    probe(&repo, "touch poison");
    tiny::before_test(&repo, "[ ! -e poison ] || exit 1");
    repo.run("tracer-guard check --no-cache").ok();
}

#[test]
fn long_output_keeps_its_start_and_its_end() {
    let repo = tiny::protected();
    repo.write(CODE, WEAKENED);
    tiny::before_test(&repo, "echo START; yes | head -c 3000000; echo END");
    let report = repo.run("tracer-guard check --format json").exits(1).json();
    let output = report["invariants"][0]["output"].as_str().unwrap();
    assert!(output.len() < 70_000 && output.starts_with("START") && output.ends_with("END\n"));
    assert!(output.contains("bytes left out"));
}

#[test]
fn a_time_out_kills_all_that_the_test_started() {
    with_a_time_limit(|seconds| {
        let repo = tiny::with_time_limit(seconds);
        repo.append(CODE, "# harmless\n");
        tiny::before_test(&repo, HANG);
        repo.run("tracer-guard check 2>../progress").exits(3).says(&format!("did not finish in {seconds} s"));
        assert!(repo.read("../progress").contains("running the test of auth"));
        assert_ends(&repo);
    });
}

#[test]
fn a_name_that_git_will_not_check_out_is_never_passed_over() {
    let repo = tiny::protected();
    repo.sh("git -c core.protectNTFS=false update-index --add --cacheinfo \"100644,$(git rev-parse HEAD:README.md),app/git~1\"
             tree=$(git -c core.protectNTFS=false write-tree); git reset -q
             git branch odd \"$(git commit-tree -p HEAD -m odd \"$tree\")\"");
    repo.run("tracer-guard check --rev odd").exits(3).says("app/git~1");
}
