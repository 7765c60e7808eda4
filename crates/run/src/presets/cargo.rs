//! `cargo test`.

use std::collections::BTreeSet;

use tg_base::text::quote;
use tg_policy::RepoPath;
use toml::{Table, Value};

use super::{Project, REPORT, above, absolute, enter, route, then};
use crate::error::{Error, NoPreset, Result};

/// Where cargo finds the tests of one file.
struct Place {
    /// The flags that select its test binary.
    target: String,
    /// `None` for the binary's main file.
    module: Option<String>,
}

pub fn holds_cases(_: &RepoPath, source: &str) -> bool {
    source.lines().any(marks_a_test)
}

/// A pin on a source file would freeze its code too.
pub fn refuse_source_files(project: &Project<'_>, tests: &[&RepoPath]) -> Result<()> {
    for test in tests.iter().filter(|test| test.extension() == Some("rs")) {
        let dir = project.home(&[test], "Cargo.toml")?;
        let path = route(&dir, test);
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
    let places: Vec<Place> = tests.iter().map(|test| place(project, &dir, &manifest, test)).collect::<Result<_>>()?;
    let targets: BTreeSet<&str> = places.iter().map(|place| place.target.as_str()).collect();
    let is_whole = |target: &str| places.iter().any(|place| place.target == target && place.module.is_none());
    let modules: Vec<&str> =
        places.iter().filter(|place| !is_whole(&place.target)).filter_map(|place| place.module.as_deref()).collect();
    if !modules.is_empty() && targets.len() > 1 {
        return Err(NoPreset::ModuleAndBinary.into());
    }
    // In a workspace's root, cargo would test the default members instead.
    let package = manifest.get("workspace").and_then(|_| manifest.get("package")?.get("name")?.as_str());
    let package = package.map_or(String::new(), |name| format!(" -p {}", quote(name)));
    let cargo = format!("cargo test{package} {}", Vec::from_iter(targets).join(" "));
    // A filter matches any part of a name, so the exact names are listed first. With no name at
    // all, every test would run.
    let filter = match modules.first() {
        None => String::new(),
        Some(first) => format!(
            " --exact {first} $({cargo} -- --list 2>/dev/null | sed -nE 's/^(({})::.*): test$/\\1/p')",
            modules.join("|")
        ),
    };
    // In a build folder shared with the work tree, cargo would take the other's binaries for fresh.
    let build = absolute(&dir, &workspace(project, &dir)?.join(b"target"));
    let run = format!(
        "{}export CARGO_TARGET_DIR=\"{build}\" CARGO_BUILD_BUILD_DIR=\"{build}\"; {cargo} --no-fail-fast --message-format short -- --format pretty --color never --show-output{filter} >{REPORT}",
        enter(&dir)
    );
    Ok(then(&run, &format!("cat {REPORT}")))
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

fn place(project: &Project<'_>, dir: &RepoPath, manifest: &Table, test: &RepoPath) -> Result<Place> {
    let path = route(dir, test);
    let parts: Vec<&str> = path.strip_suffix(".rs").unwrap_or(&path).split('/').collect();
    let declared = |key: &str, value: &str| {
        let has = |target: &&Value| {
            target.get(key).and_then(Value::as_str).map(|text| text.trim_start_matches("./")) == Some(value)
        };
        manifest.get("test")?.as_array()?.iter().find(has)
    };
    let binary = |main: &str, name: &str| {
        let target = declared("path", main).or_else(|| declared("name", name));
        let name = target.and_then(|target| target.get("name")?.as_str()).unwrap_or(name);
        let features = target.and_then(|target| target.get("required-features")?.as_array()).into_iter().flatten();
        let features = features.filter_map(Value::as_str).map(|feature| format!("--features={}", quote(feature)));
        std::iter::once(format!("--test={}", quote(name))).chain(features).collect::<Vec<_>>().join(" ")
    };
    let (target, inside) = match parts.as_slice() {
        _ if declared("path", &path).is_some() => return Ok(Place { target: binary(&path, ""), module: None }),
        ["tests", name] | ["tests", name, "main"] => return Ok(Place { target: binary(&path, name), module: None }),
        ["tests", name, inside @ ..] if project.has(dir, &format!("tests/{name}/main.rs"))? => {
            (binary(&format!("tests/{name}/main.rs"), name), inside)
        }
        ["src", inside @ ..] => {
            (if project.has(dir, "src/lib.rs")? { "--lib --bins" } else { "--bins" }.to_owned(), inside)
        }
        _ => return Err(NoPreset::UnknownBinary(test.clone()).into()),
    };
    let inside = inside.strip_suffix(&["mod"]).unwrap_or(inside);
    if inside.is_empty() || !inside.iter().all(|part| part.chars().all(|c| c.is_alphanumeric() || c == '_')) {
        return Err(NoPreset::UnknownModule(test.clone()).into());
    }
    Ok(Place { target, module: Some(inside.join("::")) })
}
