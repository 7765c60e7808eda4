//! A real repository for a unit test.
#![allow(clippy::unwrap_used)]

use std::process::Command;

use crate::env;

const INSIDE: &str = "TRACER_GUARD_IN_SCRATCH";
const GIT_CONFIG: &str = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n";

/// Runs `test` with an empty repository as the current folder. A test's threads share their environment, so it starts
/// again as a process with its own HOME and git config.
pub fn in_a_repository(test: impl FnOnce()) {
    if env::var(INSIDE).is_some() {
        sh("git init -q");
        return test();
    }
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join(".gitconfig"), GIT_CONFIG).unwrap();
    std::fs::create_dir(home.path().join("repo")).unwrap();
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .current_dir(home.path().join("repo"))
        .env_clear()
        .envs([(INSIDE, "1"), ("GIT_CONFIG_NOSYSTEM", "1")])
        .env("HOME", home.path())
        .env("PATH", env::var("PATH").unwrap())
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(said.contains("ok. 1 passed"), "{said}{}", String::from_utf8_lossy(&output.stderr));
}

/// Runs a script that must succeed, and returns its output.
pub fn sh(script: &str) -> String {
    assert!(env::var(INSIDE).is_some(), "outside `in_a_repository`");
    let output = Command::new("sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}

pub fn write(files: &[(&str, &str)]) {
    assert!(env::var(INSIDE).is_some(), "outside `in_a_repository`");
    for (path, text) in files {
        let path = std::env::current_dir().unwrap().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
}

/// Writes the files, commits the whole work tree, and returns the commit.
pub fn commit(files: &[(&str, &str)]) -> String {
    write(files);
    sh("git add -A; git commit -q --allow-empty -m change; git rev-parse HEAD")
}
