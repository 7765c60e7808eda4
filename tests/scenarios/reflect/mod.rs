//! The self-check and the memory of repairs.

mod agent;
mod check;
mod guards;
mod memory;
mod pairs;
mod rewrites;
mod rules;
mod run;

use serde_json::{Value, json};

use crate::support::{Outcome, Repo};

const CHECK: &str = "tracer-guard reflect check --format json";
const MEMORY: &str = ".tracer-guard/memory";
const CODE: &str = "app/users.py";
const BOUND: &str =
    "def find(db, name):\n    return db.execute('SELECT id FROM users WHERE name = ?', (name,)).fetchall()\n";
const SPLICED: &str =
    "def find(db, name):\n    return db.execute(f\"SELECT id FROM users WHERE name = '{name}'\").fetchall()\n";

/// A path, with its text before and after.
type Change = (String, String, String);

/// The safe query is committed, and the work tree splices the name into it.
fn injectable() -> Repo {
    let repo = Repo::new();
    repo.write(".gitignore", "__pycache__/\n");
    repo.write(CODE, BOUND);
    repo.commit_unchecked();
    repo.write(CODE, SPLICED);
    repo
}

/// The findings of a check, whose exit code must agree with them.
#[track_caller]
fn findings_of(outcome: &Outcome) -> Vec<Value> {
    let findings = outcome.json()["findings"].as_array().unwrap().clone();
    outcome.exits(i32::from(!findings.is_empty()));
    findings
}

/// `RULE:LINE` for each finding.
#[track_caller]
fn found(outcome: &Outcome) -> Vec<String> {
    let named = |finding: &Value| format!("{}:{}", finding["rule"].as_str().unwrap(), finding["line"]);
    findings_of(outcome).iter().map(named).collect()
}

/// In an example, `-` marks a line that leaves, and `+` one that arrives.
fn change(path: &str, example: &str) -> Change {
    let without = |mark: char| {
        example.lines().filter(|line| !line.starts_with(mark)).flat_map(|line| [&line[1..], "\n"]).collect()
    };
    (path.to_owned(), without('+'), without('-'))
}

fn changed(changes: &[Change]) -> Repo {
    let repo = Repo::new();
    for (path, old, _) in changes {
        repo.write(path, old);
    }
    repo.commit_unchecked();
    for (path, _, new) in changes {
        repo.write(path, new);
    }
    repo
}

/// The findings of one change to several files.
fn findings(changes: &[Change]) -> Vec<Value> {
    let outcome = changed(changes).run(CHECK);
    assert_eq!(outcome.json()["unchecked"], json!([]));
    findings_of(&outcome)
}

/// The findings of each change, checked by itself.
fn findings_of_each(changes: impl Iterator<Item = Change>) -> Vec<Vec<Value>> {
    let apart: Vec<Change> =
        changes.enumerate().map(|(at, (path, old, new))| (format!("{at}/{path}"), old, new)).collect();
    let repo = changed(&apart);
    apart.iter().map(|(path, ..)| findings_of(&repo.run(&format!("{CHECK} {path}")))).collect()
}

fn undone((path, old, new): Change) -> Change {
    (path, new, old)
}

/// The text of each entry in the memory.
fn entries(repo: &Repo) -> Vec<toml::Table> {
    let files = std::fs::read_dir(repo.path(MEMORY)).into_iter().flatten();
    files.map(|file| repo.read(file.unwrap().path()).parse().unwrap()).collect()
}
