//! A project whose modules each have one function, to which a fix adds one guard.

use serde_json::Value;

use crate::support::Repo;

pub fn code(name: &str) -> String {
    format!("app/{name}.py")
}

pub fn test(name: &str) -> String {
    format!("tests/test_{name}.py")
}

pub fn guard(name: &str) -> String {
    format!("    if '<{name}>' in text:\n        raise ValueError('no {name} markup')\n")
}

pub fn case(name: &str) -> String {
    format!("\n\ndef test_refuses():\n    with pytest.raises(ValueError):\n        {name}_line('<{name}>')\n")
}

/// Each module has its flaw, and a test file with a control.
pub fn with(names: &[&str]) -> Repo {
    let repo = Repo::new();
    repo.write(".gitignore", "__pycache__/\n");
    repo.write("app/__init__.py", "");
    repo.write("CHANGES.md", "# Changes\n");
    for name in names {
        repo.write(
            code(name),
            format!("def {name}_line(text):\n    text = text.strip()\n    return '{name}: ' + text\n"),
        );
        let control = format!("def test_shows():\n    assert {name}_line('a') == '{name}: a'\n");
        repo.write(test(name), format!("import pytest\n\nfrom app.{name} import {name}_line\n\n\n{control}"));
    }
    commit(&repo, "Start");
    repo
}

pub fn commit(repo: &Repo, message: &str) -> String {
    repo.sh(&format!("git add -A && git commit -q --allow-empty -m {}", shlex::try_quote(message).unwrap()));
    repo.head()
}

/// Commits the guard, and whatever else has been edited.
pub fn fix(repo: &Repo, name: &str, message: &str) -> String {
    repo.replace(&code(name), "    return", &format!("{}    return", guard(name)));
    commit(repo, message)
}

pub fn tested_fix(repo: &Repo, name: &str, message: &str) -> String {
    repo.append(&test(name), &case(name));
    fix(repo, name, message)
}

#[track_caller]
pub fn audit(repo: &Repo, arguments: &str) -> Value {
    repo.run(&format!("tracer-guard audit --format json {arguments}")).json()
}

#[track_caller]
pub fn entry<'a>(answer: &'a Value, commit: &str) -> &'a Value {
    let found = answer["fixes"].as_array().and_then(|fixes| fixes.iter().find(|fix| fix["commit"] == commit));
    found.unwrap_or_else(|| panic!("no {commit} in {answer:#}"))
}

/// Oldest first.
pub fn commits(answer: &Value) -> Vec<&str> {
    answer["fixes"].as_array().unwrap().iter().rev().map(|fix| fix["commit"].as_str().unwrap()).collect()
}
