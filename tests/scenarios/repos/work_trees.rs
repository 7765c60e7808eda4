use super::story::Story;
use crate::support::{Repo, tiny};

#[test]
fn linked_work_trees_commit_at_once() {
    let repo = tiny::protected();
    repo.publish();
    repo.sh("git worktree add -q ../one; git worktree add -q ../two; mkdir ../arrived");
    // No test ends until three have started.
    tiny::before_test(
        &repo,
        r#"touch "$WORLD/arrived/$$"; until [ $(ls "$WORLD/arrived" | wc -l) -ge 3 ]; do sleep 0.05; done"#,
    );
    std::thread::scope(|scope| {
        for name in ["repo", "one", "two"] {
            let story = Story::of(&repo.sibling(name));
            let spoil = format!("{}; echo '# {name}' >>{}", story.spoil, tiny::CODE);
            scope.spawn(move || Story { spoil, ..story }.tell());
        }
    });
    assert_eq!(repo.sh("git for-each-ref refs/tracer-guard/rescue").lines().count(), 3);
    assert_eq!(repo.sh("git config core.bare"), "false");
}

#[test]
fn a_work_tree_of_a_bare_clone() {
    let repo = tiny::protected();
    repo.publish();
    repo.sh("git clone -q --bare ../remote ../store; git -C ../store worktree add -q ../linked main
             cd ../linked; tracer-guard install");
    Story::of(&repo.sibling("linked")).tell();
}

#[test]
fn a_git_folder_kept_elsewhere() {
    let repo = Repo::bare_folder();
    repo.sh("git init -q --separate-git-dir ../store");
    tiny::protect(&repo);
    Story { git: "git -C security".into(), ..Story::of(&repo) }.tell();
}

#[test]
fn a_work_tree_that_only_the_command_line_names() {
    let repo = tiny::protected();
    Story { git: "cd ..; git --git-dir=repo/.git --work-tree=repo".into(), ..Story::of(&repo) }.tell();
}
