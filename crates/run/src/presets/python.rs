//! pytest.

use std::time::Duration;

use bstr::ByteSlice;
use tg_policy::{Globs, RepoPath};

use super::{Project, REPORT, above, absolute, enter, enter_with_arguments};
use crate::error::{Error, Result};
use crate::process::{Ending, Shell};

const PROBE_TIMEOUT: Duration = Duration::from_mins(1);

const CONFIGS: [&str; 5] = ["pyproject.toml", "pytest.toml", "pytest.ini", "setup.cfg", "tox.ini"];

pub fn holds_cases(path: &RepoPath, _: &str) -> bool {
    path.name().starts_with(b"test") || path.name().ends_with_str("_test.py")
}

pub fn command(project: &Project<'_>, tests: &[&RepoPath]) -> Result<String> {
    let dir = project_folder(project, tests[0])?;
    let environment = environment(project, &dir)?;
    let pytest = find_pytest(project, &format!("{}{environment}", enter(&dir)))?;
    // The snapshot's own code must come before an editable install of the work tree.
    let mut sources = vec![dir.clone(), dir.join(b"src")];
    sources.extend(workspace_sources(project, &dir)?);
    let sources: Vec<String> = sources.iter().map(|source| absolute(&dir, source)).collect();
    Ok(format!(
        "{}{environment}PYTHONPATH=\"{}${{PYTHONPATH:+:$PYTHONPATH}}\" {pytest} -q --tb=short --rootdir=. --maxfail=0 --continue-on-collection-errors {}--junitxml={REPORT} \"$@\"",
        enter_with_arguments(&dir, tests),
        sources.join(":"),
        if measures_coverage(project, &dir)? { "--no-cov " } else { "" },
    ))
}

fn project_folder(project: &Project<'_>, test: &RepoPath) -> Result<RepoPath> {
    if let Some(dir) = project.nearest(test, &["pyproject.toml", "setup.py", "setup.cfg"])? {
        return Ok(dir);
    }
    // An application often has only these, but so may a folder of tests.
    for dir in above(test).into_iter().filter(|dir| !dir.name().contains_str("test")) {
        if project.has(&dir, "requirements.txt")? || project.has(&dir, "pytest.ini")? {
            return Ok(dir);
        }
    }
    Ok(RepoPath::default())
}

/// Not `uv run`: it would install packages at each run. Through PATH, the same
/// command also works where there is no .venv, as in CI.
fn environment(project: &Project<'_>, dir: &RepoPath) -> Result<String> {
    for home in above(&dir.join(b".venv")) {
        if home.join(b".venv").under(&project.repo.root).is_dir() || project.has(&home, "uv.lock")? {
            return Ok(format!("PATH=\"{}:$PATH\" ", absolute(dir, &home.join(b".venv/bin"))));
        }
    }
    Ok(String::new())
}

/// Where the other members of a uv workspace keep their code; uv installs them all as editable.
fn workspace_sources(project: &Project<'_>, dir: &RepoPath) -> Result<Vec<RepoPath>> {
    for root in above(&dir.join(b"pyproject.toml")) {
        let manifest = project.toml(&root, "pyproject.toml")?;
        let members = || manifest.get("tool")?.get("uv")?.get("workspace")?.get("members")?.as_array();
        let Some(members) = members() else { continue };
        let base = RepoPath::from(globset::escape(&root.lossy()).as_str());
        let globs = members.iter().filter_map(toml::Value::as_str);
        let globs =
            globs.map(|member| base.join(format!("{}/pyproject.toml", member.trim_end_matches('/')).as_bytes()));
        let globs = Globs::new(globs.map(|glob| glob.lossy()))?;
        let found = project.repo.files_matching(project.tree, &globs)?;
        let mut sources = Vec::new();
        for member in found.keys().map(RepoPath::parent).chain([root.clone()]).filter(|member| member != dir) {
            let src = member.join(b"src");
            sources.push(if project.repo.entry(project.tree, &src)?.is_some() { src } else { member });
        }
        return Ok(sources);
    }
    Ok(Vec::new())
}

/// A few boundary tests never reach the coverage that a project asks of its whole suite.
fn measures_coverage(project: &Project<'_>, dir: &RepoPath) -> Result<bool> {
    for config in CONFIGS {
        let text = project.read(&dir.join(config.as_bytes()))?;
        let lines = text.lines().map(str::trim_start).filter(|line| !line.starts_with('#'));
        let options = lines.skip_while(|line| !line.starts_with("addopts"));
        if options.take_while(|line| !line.starts_with('[')).any(|line| line.contains("--cov")) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn find_pytest(project: &Project<'_>, start: &str) -> Result<&'static str> {
    for pytest in ["python3 -m pytest", "python -m pytest", "pytest"] {
        let probe = format!("{start}PYTHONDONTWRITEBYTECODE=1 {pytest} --version");
        if Shell::new(&probe, &project.repo.root, PROBE_TIMEOUT).run()?.ending == Ending::Exit(0) {
            return Ok(pytest);
        }
    }
    Err(Error::NoPytest)
}
