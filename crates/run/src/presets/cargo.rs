//! `cargo test`.

use tg_base::text::quote;
use tg_policy::RepoPath;
use toml::{Table, Value};

use super::{Project, above, absolute, enter_with_arguments};
use crate::error::{Error, NoPreset, Result};
use crate::scripts;

pub fn holds_cases(_: &RepoPath, source: &str) -> bool {
    source.lines().any(marks_a_test)
}

/// A pin on a source file would freeze its code too.
pub fn refuse_source_files(project: &Project<'_>, tests: &[&RepoPath]) -> Result<()> {
    for test in tests.iter().filter(|test| test.extension() == Some("rs")) {
        let dir = project.home(&[test], "Cargo.toml")?;
        let path = dir.route_to(test);
        let is_for_tests = path.split(['/', '_', '.']).any(|word| matches!(word, "test" | "tests"));
        if path.starts_with("src/") && !is_for_tests && !project.read(&dir.join(b"Cargo.toml"))?.contains(&path) {
            return Err(Error::TestsAmongCode((*test).clone()));
        }
    }
    Ok(())
}

pub fn command(project: &Project<'_>, tests: &[&RepoPath]) -> Result<String> {
    let dir = project.home(tests, "Cargo.toml")?;
    let manifest = project.toml(&dir, "Cargo.toml")?;
    let declared = declared(project, &dir, &manifest)?;
    for test in tests {
        let path = dir.route_to(test);
        let is_known = match path.split('/').collect::<Vec<_>>().as_slice() {
            ["src", ..] | ["tests", _] => true,
            ["tests", name, ..] if project.has(&dir, &format!("tests/{name}/main.rs"))? => true,
            _ => declared.contains(&format!("|{path}:")),
        };
        if !is_known {
            return Err(NoPreset::UnknownBinary((*test).clone()).into());
        }
    }
    // In a workspace's root, cargo would test the default members instead.
    let package = manifest.get("workspace").and_then(|_| manifest.get("package")?.get("name")?.as_str());
    // In a build folder shared with the work tree, cargo would take the other's binaries for fresh.
    let build = absolute(&dir, &workspace(project, &dir)?.join(b"target"));
    Ok(format!(
        "{}CARGO_TARGET_DIR=\"{build}\" CARGO_BUILD_BUILD_DIR=\"{build}\" sh {} {} {} \"$@\"",
        enter_with_arguments(&dir, tests),
        scripts::word("cargo.sh"),
        quote(package.unwrap_or_default()),
        quote(&declared),
    ))
}

fn marks_a_test(line: &str) -> bool {
    let name = line.trim_start().strip_prefix("#[").and_then(|rest| rest.split([']', '(']).next());
    name.is_some_and(|name| name.contains("test"))
}

fn workspace(project: &Project<'_>, package: &RepoPath) -> Result<RepoPath> {
    for dir in above(&package.join(b"Cargo.toml")) {
        if project.toml(&dir, "Cargo.toml")?.contains_key("workspace") {
            return Ok(dir);
        }
    }
    Ok(package.clone())
}

/// `|PATH:FLAGS` for each `[[test]]` that cargo would not find, or not build, by its file's name.
fn declared(project: &Project<'_>, dir: &RepoPath, manifest: &Table) -> Result<String> {
    let mut table = Vec::new();
    for target in manifest.get("test").and_then(Value::as_array).into_iter().flatten() {
        let name = target.get("name").and_then(Value::as_str).unwrap_or_default();
        let features = target.get("required-features").and_then(Value::as_array).into_iter().flatten();
        let features: Vec<String> = features.filter_map(Value::as_str).map(|it| format!(" --features={it}")).collect();
        let path = match target.get("path").and_then(Value::as_str) {
            Some(path) => path.trim_start_matches("./").to_owned(),
            None if features.is_empty() => continue,
            None if project.has(dir, &format!("tests/{name}.rs"))? => format!("tests/{name}.rs"),
            None => format!("tests/{name}/main.rs"),
        };
        table.push(format!("|{path}:--test={name}{}", features.concat()));
    }
    Ok(table.concat())
}
