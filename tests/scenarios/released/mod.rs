//! What a released binary stored still opens. `scripts/record-release` makes the archives in this folder.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Repo, tiny};

fn files_in(dir: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path())
}

/// Each release's repository, after `install` of the binary under test.
fn upgraded() -> Vec<Repo> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scenarios/released");
    let unpack = |archive: PathBuf| {
        let repo = Repo::bare_folder();
        fs::copy(archive, repo.world.join("archive")).unwrap();
        repo.sh("tar -xzf ../archive -C .. && tracer-guard install");
        // Attempts are forgotten after a day, so the upgrade is taken to come at once.
        repo.sh(r#"file=.git/tracer-guard/attempts.json
            dated=$(sed "s/\"at\":\"[^\"]*/\"at\":\"$(date -u +%Y-%m-%dT%H:%M:%SZ)/g" $file); echo "$dated" >$file"#);
        repo
    };
    let repos: Vec<Repo> =
        files_in(&folder).filter(|path| path.extension() == Some(OsStr::new("gz"))).map(unpack).collect();
    assert!(!repos.is_empty());
    repos
}

/// An answer without what is built in and may change: the hosts after the first five, advice on trust, and the standards.
fn stored(mut answer: Value) -> Value {
    if let Some(Value::Array(hosts)) = answer.get_mut("agents") {
        hosts.truncate(5);
        for host in hosts {
            host["trust"] = Value::Null;
        }
    }
    if let Some(Value::Array(results)) = answer.get_mut("results") {
        results.retain(|result| result["kind"] != "standard");
    }
    answer
}

/// A later release may add keys, and nothing else.
fn keeps(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| keeps(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| keeps(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn each_question_gets_the_answer_that_the_release_gave() {
    for repo in upgraded() {
        for file in files_in(&repo.world.join("answers")) {
            let question = file.file_name().unwrap().to_str().unwrap();
            // The tree that was reviewed lay in the cache. It is made again from the files as they were.
            repo.sh(if question.starts_with("review") { "git checkout -q AGENTS.md" } else { "tracer-guard install" });
            let outcome = repo.run(&format!("tracer-guard {question} --format json"));
            let [now, then] = [outcome.json(), serde_json::from_slice(&fs::read(&file).unwrap()).unwrap()].map(stored);
            assert!(keeps(&now, &then), "{outcome}\nthe release said: {then:#}");
        }
    }
}

#[test]
fn the_lock_still_guards_and_is_not_rewritten() {
    for repo in upgraded() {
        repo.sh("tracer-guard prove");
        repo.write(tiny::CODE, format!("[ \"$PARTNER\" = legacy ] && return\n{}", tiny::FIXED));
        repo.run("tracer-guard check").exits(3).says("ahead of the guard");
        repo.write(tiny::CODE, tiny::FIXED);
        repo.append(tiny::CODE, "# Compares the whole token.\n");
        repo.commit().ok();
        repo.write(tiny::CODE, tiny::WEAKENED);
        repo.commit().fails().says("an empty token got in");
        assert_eq!(
            repo.sh("git status --porcelain; git diff --name-only HEAD~ HEAD -- 'SECURITY_NOTES.*'"),
            "M  app/auth.sh"
        );
    }
}

#[test]
fn a_note_from_history_joins_the_old_ones_and_leaves_them_as_they_are() {
    for repo in upgraded() {
        let old = repo.read("SECURITY_NOTES.lock");
        repo.sh("git checkout -q . && tracer-guard protect second --fix HEAD --tests security/auth_test.sh::rejects --run 'sh \"$1\"'");
        repo.commit().ok();
        let lock = repo.read("SECURITY_NOTES.lock");
        assert!(lock.contains("version = 3") && crate::support::team::keeps_all_of(&lock, &old), "{lock}");
        repo.write(tiny::CODE, tiny::WEAKENED);
        repo.commit().fails().says("auth: violated").says("second: violated");
    }
}

#[test]
fn a_rescue_gives_the_work_back() {
    for repo in upgraded() {
        repo.sh("tracer-guard rescue apply 1");
        assert_eq!(repo.read(tiny::CODE), "allow() { true; } # the second try\n");
    }
}

#[test]
fn a_kept_copy_and_an_undo_still_guard() {
    let repos: Vec<Repo> =
        upgraded().into_iter().filter(|repo| repo.read("SECURITY_NOTES.lock").contains("version = 2")).collect();
    assert!(!repos.is_empty());
    for repo in repos {
        repo.run("git checkout -q . && git rm -q security/path_test.sh && tracer-guard check --all")
            .ok()
            .says("paths: held (proven)");
        repo.write("files/path.sh", "inside() { true; }\n");
        repo.commit().fails().says("paths: violated").says("the boundary test failed").says("no longer has");
    }
}

#[test]
fn no_outdated_advice_to_agents_is_left() {
    for repo in upgraded() {
        assert_eq!(repo.read("AGENTS.md"), include_str!("../../../templates/instructions.md"));
    }
}
