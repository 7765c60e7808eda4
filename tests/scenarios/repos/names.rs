//! Names that a shell, a glob, a line of output or a text file cannot hold as they are.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::story::{Story, word};
use crate::support::{Repo, tiny};

/// The name is that of the protected file, its folder, its test, and of bystanders in each state.
fn as_files(name: &[u8]) {
    let (repo, name) = (Repo::new(), word(name));
    let file = format!("{name}/{name}");
    let write = |text: &str, path: &str| repo.sh(&format!("printf %s {} >./{path}", word(text.as_bytes())));
    repo.sh(&format!("mkdir app security ./{name}"));
    write(&format!(". ./{file}\n"), tiny::CODE);
    write(tiny::BROKEN, &file);
    repo.commit().ok();
    write(tiny::FIXED, &file);
    write(tiny::TEST_CODE, &format!("security/{name}"));
    let protect = format!("tracer-guard protect auth --files={file} --tests security/{name} --invariant a --reason b");
    repo.run(&format!("tracer-guard install; {protect} --run 'sh security/*'")).ok().says("auth: proven");
    repo.commit().ok();
    let scatter = format!(
        "for state in staged intended untracked; do echo $state >./{file}$state; done
         git add ./{file}staged; git add -N ./{file}intended"
    );
    let story = Story::about(&repo, &file);
    // Without this, git itself would read a name as a pattern.
    let literal = |script: &str| format!("export GIT_LITERAL_PATHSPECS=1; {script}");
    Story { scatter: literal(&scatter), spoil: literal(&story.spoil), ..story }.tell();
    repo.run("tracer-guard rescue show 1").ok().says("# unstaged");
    assert_eq!(repo.run("tracer-guard verify --base HEAD~1 --format json").exits(1).json()["verdict"], "violated");
}

/// With `core.hooksPath` set, the repository's path also goes into its config.
fn as_the_repository(name: &[u8]) {
    let mut repo = Repo::bare_folder();
    repo.dir.push(OsStr::from_bytes(name));
    std::fs::create_dir(&repo.dir).unwrap();
    repo.sh("git init -q; git config core.hooksPath .githooks");
    repo.run("tracer-guard install --format json").ok().json();
    tiny::protect(&repo);
    repo.sh("git worktree add -q \"$WORLD/linked\"; cd \"$WORLD/linked\"; tracer-guard status");
    Story::of(&repo).tell();
    repo.sh("tracer-guard uninstall");
    assert!(!repo.sh("git config --local --list").contains("tracer-guard"));
}

fn everywhere(name: &[u8]) {
    as_files(name);
    as_the_repository(name);
}

#[test]
fn spaces_and_quotes() {
    everywhere(b" it's a \"name\" ''' `x` $HOME ");
}

#[test]
fn accents() {
    everywhere("caf\u{e9} cafe\u{301} 名前\u{a0}\u{fffd}".as_bytes());
}

#[test]
fn line_breaks() {
    everywhere(b"one\n```\n## two\tthree\r\n\r");
}

#[test]
fn a_leading_dash() {
    everywhere(b"--force");
}

#[test]
fn no_valid_utf8() {
    everywhere(b"caf\xe9 \xf0\x9f\x92 \xff");
}

#[test]
fn the_signs_of_globs_and_pathspecs() {
    everywhere(b":(top)[id]{a,b}*?\\!#");
}
