//! The `setup` command, in `verify`.

use crate::support::{Repo, tiny};

const SETUP: &str =
    "echo ran >>$WORLD/setups; mkdir node_modules; cp packages node_modules/dep; echo generated >version.gen";

/// Its test needs an installed package, spoils it, and needs a generated file.
fn project(settings: &str) -> Repo {
    let repo = tiny::fixed();
    repo.write(".gitignore", "node_modules\n*.gen\n");
    repo.write("packages", "good\n");
    repo.write("SECURITY_NOTES.md", format!("```toml\n[settings]\n{settings}\n```\n"));
    repo.sh(&format!("tracer-guard install && {}", tiny::PROTECT));
    repo.commit().ok();
    repo.sh("git switch -qc change; echo '# harmless' >>app/auth.sh; git commit -qam change");
    tiny::before_test(
        &repo,
        "grep good node_modules/dep && echo spoilt >node_modules/dep && cat version.gen || exit 1",
    );
    repo
}

#[test]
fn it_runs_once_in_a_snapshot_and_only_where_packages_are_missing() {
    let repo = project(&format!("setup = '{SETUP}'"));
    let before = repo.state();
    repo.run("tracer-guard verify --base main --setup false").ok().says("auth: held (proven)");
    assert_eq!((repo.read("../setups").as_str(), repo.state()), ("ran\n", before));
    repo.sh("mkdir node_modules; echo good >node_modules/dep; echo own >version.gen; tracer-guard verify --base main");
    assert_eq!(repo.read("../setups"), "ran\n");
}

#[test]
fn a_change_cannot_bring_its_own() {
    let repo = project(&format!("setup = '{SETUP}'"));
    repo.replace("SECURITY_NOTES.md", "echo ran", "echo theirs");
    repo.commit_unchecked();
    repo.run("tracer-guard verify --base main").exits(1).says("settings: tampered").says("auth: held");
    assert_eq!(repo.read("../setups"), "ran\n");
}

#[test]
fn the_job_s_command_serves_where_the_settings_have_none_and_its_failure_is_inconclusive() {
    let repo = project("");
    repo.run("tracer-guard verify --base main").exits(3);
    repo.run(&format!("tracer-guard verify --base main --setup '{SETUP}'")).ok();
    let failed = repo.run("tracer-guard verify --base main --setup 'seq 100; echo no such package; false'");
    failed.exits(3).says("the set-up command failed").says("| no such package");
}

#[test]
fn install_proposes_one_from_the_project_s_files() {
    let pip = "python3 -m venv .venv && .venv/bin/python -m pip install -q";
    let extras = "[project]\nname = 'a'\n[project.optional-dependencies]\ndev = []\ntesting = []\n";
    for (files, command) in [
        (&[("package.json", "{}"), ("package-lock.json", "{}")][..], "npm ci --ignore-scripts".into()),
        (
            &[("package.json", "{}"), ("package-lock.json", "{}"), (".gitignore", "*-lock.json")],
            "npm install --ignore-scripts".into(),
        ),
        (
            &[("package.json", "{}"), ("pnpm-lock.yaml", "lockfileVersion: '6.0'\n")],
            "npx --yes pnpm@8 install --frozen-lockfile --ignore-scripts".into(),
        ),
        (
            &[("package.json", r#"{"packageManager": "yarn@4.9.2+sha1.0"}"#), ("yarn.lock", "\n__metadata:\n")],
            "YARN_NODE_LINKER=node-modules npx --yes @yarnpkg/cli-dist@4.9.2 install --immutable --mode=skip-build"
                .into(),
        ),
        (
            &[("pyproject.toml", extras), ("uv.lock", "")],
            format!("{pip} uv && .venv/bin/uv sync -q --frozen --all-packages --extra testing"),
        ),
        (&[("pyproject.toml", extras)], format!("{pip} -e '.[testing]'")),
        (
            &[("pyproject.toml", "[dependency-groups]\ntests = []\n")],
            format!("{pip} 'pip>=25.1' && .venv/bin/python -m pip install -q --group tests"),
        ),
        (
            &[("requirements.txt", ""), ("requirements/dev.txt", "")],
            format!("{pip} -r requirements.txt -r requirements/dev.txt"),
        ),
    ] {
        let repo = Repo::new();
        for (name, text) in files {
            repo.write(name, text);
        }
        repo.run("tracer-guard install --ci github").ok().says(&format!("otherwise: {command}\n"));
        let read = "python3 -c 'import sys, yaml; print(yaml.safe_load(sys.stdin)[\"jobs\"][\"verify\"][\"steps\"][-1][\"with\"][\"setup\"])'";
        assert_eq!(repo.sh(&format!("{read} <.github/workflows/tracer-guard.yml")), command);
    }
}

#[test]
fn the_job_has_the_folder_the_version_and_the_linked_files_of_the_tests() {
    let repo = Repo::new();
    let note = "invariant = 'i'\nreason = 'r'\nprotects = ['api/a.py']\ncases = ['api/tests/test_a.py::test_a']\nrun = 'pytest'";
    let settings = "[settings]\nlink = ['.venv', '**/node_modules', '.env', 'data', 'key.pem']";
    repo.write("SECURITY_NOTES.md", format!("```toml\n{settings}\n```\n\n## a\n\n```toml\n{note}\n```\n"));
    repo.write("api/pyproject.toml", "[project]\nname = 'a'\nrequires-python = '<4,>=3.14'\n");
    repo.sh("touch api/uv.lock .env.example package.json; mkdir data");
    let done = repo.run("tracer-guard install --ci github && actionlint && tracer-guard install --ci gitlab");
    done.ok()
        .says("cp -- .env.example .env && mkdir -p -- data && (cd ./api && python3 -m venv")
        .says("the job lacks key.pem");
    assert!(repo.read(".github/workflows/tracer-guard.yml").contains("python-version: '3.14'"));
    assert!(repo.read(".gitlab/tracer-guard.yml").contains("image: python:3.14\n"));
}
