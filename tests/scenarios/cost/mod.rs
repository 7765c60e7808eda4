//! How many test processes a change costs, and that no saving lets a bad one through.

mod guarded;
mod javascript;
mod packages;
mod sharing;
mod sparing;

use crate::support::{Outcome, Repo, shared_for};

const CODE: &str = "app/checks.py";
const FLAWS: [&str; 3] = ["dots", "slash", "null"];

const CHECKS: &str = "import json
from pathlib import Path

from lib.text import plain

BAD = json.loads((Path(__file__).parents[1] / 'data/bad.json').read_text())


def dots(name):
    name = plain(name)
    if BAD['dots'] in name:
        return None
    return name


def slash(name):
    name = plain(name)
    if BAD['slash'] in name:
        return None
    return name


def null(name):
    name = plain(name)
    if BAD['null'] in name:
        return None
    return name


def idle(name):
    return name.title()
";

fn cases(flaw: &str, attack: &str) -> String {
    format!(
        "\n\ndef test_{flaw}_is_refused():\n    assert checks.{flaw}({attack}) is None\n\n\n\
         def test_{flaw}_lets_a_name_through():\n    assert checks.{flaw}('a') == 'a'\n"
    )
}

/// Three guards in one file, with their cases in another. Each start of pytest is counted.
fn project() -> Repo {
    let repo = Repo::new();
    repo.write(".gitignore", "__pycache__/\n");
    repo.write("app/__init__.py", "");
    repo.write(CODE, CHECKS);
    repo.write("app/unused.py", "def helper():\n    return 1\n");
    repo.write("lib/text.py", "def plain(name):\n    return name\n");
    repo.write("data/bad.json", r#"{"dots": "..", "slash": "/", "null": "\u0000"}"#);
    // A confined run can leave its mark only in its toolchains' cache.
    let count = "open((os.environ.get('XDG_CACHE_HOME') or os.environ['WORLD']) + '/runs', 'a').write('.')";
    repo.write("tests/conftest.py", format!("import os\n\n{count}\n"));
    let all = FLAWS.iter().zip(["'..'", "'/'", "'\\0'"]).map(|(flaw, attack)| cases(flaw, attack));
    repo.write("tests/test_checks.py", "from app import checks\n".to_owned() + &all.collect::<String>());
    repo.sh("tracer-guard install");
    repo.commit().ok();
    repo
}

fn weaken(repo: &Repo, flaw: &str) {
    repo.replace(CODE, &format!("if BAD['{flaw}'] in name"), "if False");
}

/// Its note is judged by its cases only.
fn protect(repo: &Repo, flaw: &str) {
    protect_with(repo, flaw, "--guards");
}

fn protect_with(repo: &Repo, flaw: &str, flags: &str) {
    let fixed = repo.read(CODE);
    weaken(repo, flaw);
    repo.sh(&format!("git diff {CODE} >../undo.patch"));
    repo.write(CODE, fixed);
    let words = "--invariant 'It is refused.' --reason 'Anyone can send it.'";
    repo.sh(&format!(
        "tracer-guard protect {flaw} {flags} --broken-patch ../undo.patch --tests tests/test_checks.py::test_{flaw}_is_refused {words}"
    ));
}

/// With a note for each of `flaws`. The commit that brings them runs nothing.
fn protected(repo: Repo, flaws: &[&str]) -> Repo {
    for flaw in flaws {
        protect(&repo, flaw);
    }
    assert_eq!(commit_cost(&repo), 0);
    repo
}

/// The unchanged project, with a note for each of `flaws`.
fn with_notes(flaws: &[&str]) -> Repo {
    shared_for(&flaws.join(" "), || protected(project(), flaws))
}

fn counted(repo: &Repo, script: &str) -> (Outcome, usize) {
    repo.sh("find .. -name runs -type f -delete");
    (repo.run(script), repo.sh("find .. -name runs -type f -exec cat {} +").len())
}

/// The test processes of a commit that goes through in silence.
#[track_caller]
fn commit_cost(repo: &Repo) -> usize {
    let (outcome, runs) = counted(repo, "git add -A && git commit -q -m change");
    outcome.ok().lacks("warning");
    runs
}

/// The ids that refuse the work tree's change, which is then undone.
#[track_caller]
fn refusers(repo: &Repo) -> Vec<String> {
    repo.sh("git add -A");
    let report = repo.run("tracer-guard check --staged --format json").fails().json();
    repo.sh("git reset -q --hard");
    let refusals = report["invariants"].as_array().unwrap().iter().filter(|found| found["verdict"] != "held");
    refusals.map(|found| found["id"].as_str().unwrap().to_owned()).collect()
}
