//! What a job must install for the boundary tests, as far as the files at the project's root tell.

use bstr::ByteSlice;
use tg_base::text::quote;
use tg_gate::Rules;
use tg_git::Repo;

use crate::error::Result;

const TEST_NAMES: [&str; 3] = ["test", "tests", "testing"];
const PIP: &str = ".venv/bin/python -m pip install -q";

pub struct Needs {
    /// `None` where the runner fetches its own packages, or the settings have a command.
    pub setup: Option<String>,
    /// A container with the language's tools.
    pub image: &'static str,
}

struct Language {
    /// Its projects have one of these files.
    signs: &'static [&'static str],
    /// A `run` for it has one of these words.
    runners: &'static [&'static str],
    image: &'static str,
    setup: fn(&Project<'_>) -> Option<String>,
}

const LANGUAGES: [Language; 6] = [
    Language {
        signs: &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "requirements", "requirements-dev.txt"],
        runners: &["python", "pytest"],
        image: "python:3",
        setup: python,
    },
    Language {
        signs: &["package.json"],
        runners: &["node", "npm", "npx", "jest", "mocha", "vitest"],
        image: "node:lts",
        setup: node,
    },
    Language { signs: &["go.mod"], runners: &["go test"], image: "golang:1", setup: |_| None },
    Language { signs: &["Cargo.toml"], runners: &["cargo"], image: "rust:1", setup: |_| None },
    Language { signs: &["pom.xml"], runners: &["mvn"], image: "maven:3", setup: |_| None },
    Language {
        signs: &["build.gradle", "build.gradle.kts"],
        runners: &["gradle"],
        image: "gradle:jdk21",
        setup: |_| None,
    },
];

struct Project<'a> {
    repo: &'a Repo,
    /// The commands of all notes, and the suite.
    runs: String,
}

impl Project<'_> {
    fn has(&self, name: &str) -> bool {
        self.repo.root.join(name).exists()
    }

    fn text(&self, name: &str) -> String {
        let found = self.repo.read_work(&name.into()).ok().flatten();
        found.map(|file| file.bytes.to_str_lossy().into_owned()).unwrap_or_default()
    }
}

impl Needs {
    pub fn of(repo: &Repo) -> Result<Self> {
        let rules = Rules::as_written(repo)?;
        let runs = rules.manifest.notes.values().map(|note| note.run.clone()).chain(rules.settings().suite.clone());
        let project = Project { repo, runs: runs.collect::<Vec<_>>().join("\n") };
        let is_run = |language: &&Language| language.runners.iter().any(|word| project.runs.contains(word));
        let mut used: Vec<&Language> = LANGUAGES.iter().filter(is_run).collect();
        if used.is_empty() {
            used.extend(LANGUAGES.iter().filter(|language| language.signs.iter().any(|name| project.has(name))));
        }
        let commands: Vec<String> = used.iter().filter_map(|language| (language.setup)(&project)).collect();
        Ok(Self {
            setup: Some(commands.join(" && ")).filter(|it| !it.is_empty() && rules.settings().setup.is_none()),
            image: used.first().map_or("buildpack-deps:stable", |language| language.image),
        })
    }
}

fn node(project: &Project<'_>) -> Option<String> {
    let managers = [
        ("package-lock.json", "npm ci --ignore-scripts"),
        ("npm-shrinkwrap.json", "npm ci --ignore-scripts"),
        ("pnpm-lock.yaml", "npx --yes pnpm install --frozen-lockfile --ignore-scripts"),
        (".yarnrc.yml", "npx --yes corepack yarn install --immutable --mode=skip-build"),
        ("yarn.lock", "npx --yes yarn install --frozen-lockfile --ignore-scripts"),
        ("package.json", "npm install --ignore-scripts"),
    ];
    let is_committed = |name: &str| project.repo.ignored(&[name.into()]).is_ok_and(|ignored| ignored.is_empty());
    managers.into_iter().find(|(name, _)| project.has(name) && is_committed(name)).map(|(_, command)| command.into())
}

fn python(project: &Project<'_>) -> Option<String> {
    let manifest: toml::Table = project.text("pyproject.toml").parse().unwrap_or_default();
    let table = |path: &[&str]| path.iter().try_fold(&manifest, |table, key| table.get(*key)?.as_table());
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
    words.extend(project.runs.contains("pytest").then(|| "pytest".into()));
    // An older pip knows no groups.
    let upgrade = if group.is_some() { format!("{PIP} 'pip>=25.1' && ") } else { String::new() };
    (!words.is_empty()).then(|| format!("python3 -m venv .venv && {upgrade}{PIP} {}", words.join(" ")))
}
