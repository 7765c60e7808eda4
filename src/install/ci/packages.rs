//! The command that installs a project's packages, with the tool and in the versions that its lock file names.

use serde_json::Value;
use tg_base::text::quote;

use super::needs::Project;
use super::versions::plain;

const TEST_NAMES: [&str; 3] = ["test", "tests", "testing"];
const PIP: &str = ".venv/bin/python -m pip install -q";

pub fn node(project: &Project<'_>) -> Option<String> {
    let manifest: Value = serde_json::from_str(&project.text("package.json")).unwrap_or_default();
    let named = |tool: &str| plain(manifest["packageManager"].as_str()?.strip_prefix(tool)?.strip_prefix('@')?);
    Some(if project.has("pnpm-lock.yaml") {
        // No pnpm reads the lock of a much older one.
        let format =
            project.text("pnpm-lock.yaml").lines().find_map(|line| plain(line.strip_prefix("lockfileVersion:")?));
        let usual = match format.as_deref().and_then(|it| it.split('.').next()) {
            Some("5") => "7",
            Some("6") => "8",
            _ => "10",
        };
        format!("npx --yes pnpm@{} install --frozen-lockfile --ignore-scripts", named("pnpm").unwrap_or(usual.into()))
    } else if project.text("yarn.lock").contains("\n__metadata:") {
        let version = named("yarn").unwrap_or("4".into());
        format!(
            "YARN_NODE_LINKER=node-modules npx --yes @yarnpkg/cli-dist@{version} install --immutable --mode=skip-build"
        )
    } else if project.has("yarn.lock") {
        "npx --yes yarn@1 install --frozen-lockfile --ignore-scripts".into()
    } else if project.has("bun.lock") || project.has("bun.lockb") {
        format!("npx --yes bun@{} install --frozen-lockfile --ignore-scripts", named("bun").unwrap_or("1".into()))
    } else if project.has("package-lock.json") || project.has("npm-shrinkwrap.json") {
        "npm ci --ignore-scripts".into()
    } else {
        project.has("package.json").then_some("npm install --ignore-scripts")?.into()
    })
}

fn table_at<'m>(manifest: &'m toml::Table, path: &[&str]) -> Option<&'m toml::Table> {
    path.iter().try_fold(manifest, |table, key| table.get(*key)?.as_table())
}

/// uv installs the group `dev` unasked, but no other group or extra for tests.
fn uv_flags(project: &Project<'_>) -> String {
    let manifests = project.texts("pyproject.toml").map(|text| text.parse::<toml::Table>().unwrap_or_default());
    let has = |path: &[&str], name: &str| {
        manifests[..2].iter().filter_map(|manifest| table_at(manifest, path)).any(|table| table.contains_key(name))
    };
    let group = TEST_NAMES.into_iter().find(|name| has(&["dependency-groups"], name));
    let extra = TEST_NAMES.into_iter().chain(["dev"]).find(|name| has(&["project", "optional-dependencies"], name));
    [group.map(|name| format!(" --group {name}")), extra.map(|name| format!(" --extra {name}"))]
        .into_iter()
        .flatten()
        .collect()
}

pub fn python(project: &Project<'_>) -> Option<String> {
    let manifest: toml::Table = project.text("pyproject.toml").parse().unwrap_or_default();
    let table = |path: &[&str]| table_at(&manifest, path);
    // uv may replace the environment that it came from, for one with the project's own version of Python.
    if project.has("uv.lock") {
        return Some(format!(
            "python3 -m venv .venv && {PIP} uv && .venv/bin/uv sync -q --frozen --all-packages{}",
            uv_flags(project)
        ));
    }
    if project.has("Pipfile.lock") {
        return Some(format!("python3 -m venv .venv && {PIP} pipenv && .venv/bin/pipenv sync --dev"));
    }
    if project.has("poetry.lock") || table(&["tool", "poetry"]).is_some() {
        return Some(format!("python3 -m venv .venv && {PIP} poetry && .venv/bin/poetry install"));
    }
    // The packages for tests, or failing that all those for development.
    let for_tests = |has: &dyn Fn(&str) -> bool| TEST_NAMES.into_iter().chain(["dev"]).find(|name| has(name));
    let key_in = |path: &[&str]| for_tests(&|name| table(path).is_some_and(|table| table.contains_key(name)));
    let mut words = Vec::new();
    if table(&["build-system"]).is_some() || table(&["project"]).is_some() || project.has("setup.py") {
        let legacy = project.text("setup.cfg") + &project.text("setup.py");
        let is_extra = |name: &str| {
            [format!("\n{name} ="), format!("\"{name}\":"), format!("'{name}':")].iter().any(|it| legacy.contains(it))
        };
        let extra = key_in(&["project", "optional-dependencies"]).or_else(|| for_tests(&is_extra));
        words.push(format!("-e {}", quote(&extra.map_or(".".into(), |name| format!(".[{name}]")))));
    }
    let group = key_in(&["dependency-groups"]);
    words.extend(group.map(|name| format!("--group {name}")));
    let lists = |name: &str| {
        [
            format!("requirements-{name}.txt"),
            format!("requirements_{name}.txt"),
            format!("requirements/{name}.txt"),
            format!("{name}-requirements.txt"),
        ]
    };
    let list = for_tests(&|name| lists(name).iter().any(|file| project.has(file))).into_iter().flat_map(lists);
    let files = std::iter::once("requirements.txt".to_owned()).chain(list).filter(|file| project.has(file));
    words.extend(files.map(|file| format!("-r {file}")));
    words.extend(project.uses_pytest.then(|| "pytest".into()));
    // An older pip knows no groups.
    let upgrade = if group.is_some() { format!("{PIP} 'pip>=25.1' && ") } else { String::new() };
    (!words.is_empty()).then(|| format!("python3 -m venv .venv && {upgrade}{PIP} {}", words.join(" ")))
}
