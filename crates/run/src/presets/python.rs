//! pytest, Django and unittest.

use bstr::ByteSlice;
use tg_base::text::quote;
use tg_policy::RepoPath;
use tg_policy::harness::is_test_folder;

use super::python_env::{prefix, works};
use super::{Project, REPORT, above, enter_with_arguments, relative};
use crate::error::{Error, Result};
use crate::scripts;

const CONFIGS: [&str; 5] = ["pyproject.toml", "pytest.toml", "pytest.ini", "setup.cfg", "tox.ini"];

pub fn holds_cases(path: &RepoPath, _: &str) -> bool {
    path.name().starts_with(b"test") || path.name().ends_with_str("_test.py")
}

pub fn command(project: &Project<'_>, tests: &[&RepoPath]) -> Result<String> {
    let (home, source) = (project_folder(project, tests[0])?, project.read(tests[0])?);
    let imports_pytest =
        source.lines().any(|line| line.starts_with("import pytest") || line.starts_with("from pytest"));
    let manage = django_script(project, &home, tests[0])?.filter(|_| !imports_pytest);
    if manage.is_none() || uses_pytest_django(project, tests[0])? {
        let start = prefix(project, &home, &home)?;
        for pytest in ["python3 -m pytest", "python -m pytest", "pytest"] {
            if works(project, &home, &format!("{start}{pytest} --version"))? {
                return Ok(format!(
                    "{}{start}{pytest} -q --tb=short --rootdir=. --maxfail=0 --continue-on-collection-errors {}--junitxml={REPORT} \"$@\"",
                    enter_with_arguments(&home, tests),
                    if measures_coverage(project, &home)? { "--no-cov " } else { "" },
                ));
            }
        }
    }
    // unittest finds only the methods of classes that derive from its own.
    if imports_pytest || !source.lines().any(|line| line.starts_with("class ") && line.contains('(')) {
        return Err(Error::NoPytest);
    }
    let beside = manage.as_ref().map(RepoPath::parent).filter(|dir| tests[0].is_under(dir.as_bytes()));
    let dir = beside.unwrap_or_else(|| home.clone());
    let start = prefix(project, &dir, &home)?;
    let python = if works(project, &dir, &format!("{start}python3 -V"))? { "python3" } else { "python" };
    let manage = manage.map_or(String::new(), |path| format!(" {}", quote(&relative(&dir, &path))));
    Ok(format!("{}{start}{python} {}{manage} \"$@\"", enter_with_arguments(&dir, tests), scripts::word("cases.py")))
}

fn django_script(project: &Project<'_>, home: &RepoPath, test: &RepoPath) -> Result<Option<RepoPath>> {
    for path in above(test).into_iter().chain([home.join(b"src")]).map(|dir| dir.join(b"manage.py")) {
        if project.read(&path)?.contains("django") {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// A pytest that is merely installed cannot run Django's tests.
fn uses_pytest_django(project: &Project<'_>, test: &RepoPath) -> Result<bool> {
    for dir in above(test) {
        for name in CONFIGS.iter().chain(&["requirements.txt", "requirements-dev.txt"]) {
            let text = project.read(&dir.join(name.as_bytes()))?;
            let for_pytest = name.starts_with("pytest") || text.contains("pytest");
            if text.contains("pytest-django") || (for_pytest && text.contains("DJANGO_SETTINGS_MODULE")) {
                return Ok(true);
            }
        }
        if project.has(&dir, "conftest.py")? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn project_folder(project: &Project<'_>, test: &RepoPath) -> Result<RepoPath> {
    if let Some(dir) = project.nearest(test, &["pyproject.toml", "setup.py", "setup.cfg"])? {
        return Ok(dir);
    }
    // An application often has only these, but so may a folder of tests.
    for dir in above(test).into_iter().filter(|dir| !is_test_folder(dir.name())) {
        if project.has(&dir, "requirements.txt")? || project.has(&dir, "pytest.ini")? {
            return Ok(dir);
        }
    }
    Ok(RepoPath::default())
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
