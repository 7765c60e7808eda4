//! pytest.

use std::time::Duration;

use bstr::ByteSlice;

use super::{Project, REPORT, arguments, enter, without_helpers};
use crate::error::{Error, Result};
use crate::policy::RepoPath;
use crate::run::process::{Ending, Shell};

const PROBE_TIMEOUT: Duration = Duration::from_mins(1);

pub fn command(project: &Project<'_>, files: &[&RepoPath]) -> Result<String> {
    let tests =
        without_helpers(files, |path| path.name().starts_with(b"test") || path.name().ends_with_str("_test.py"));
    let dir = project.nearest(tests[0], &["pyproject.toml", "setup.py", "setup.cfg"])?.unwrap_or_default();
    // Not `uv run`: it would point the user's linked .venv at the snapshot. Through PATH, the same
    // command also works where there is no .venv, as in CI.
    let venv =
        [dir.clone(), RepoPath::default()].into_iter().find(|dir| dir.under(&project.repo.root).join(".venv").is_dir());
    let path = match venv {
        Some(venv) if venv == dir => "PATH=\"$PWD/.venv/bin:$PATH\" ",
        Some(_) => "PATH=\"$OLDPWD/.venv/bin:$PATH\" ",
        None => "",
    };
    let start = format!("{}{path}", enter(&dir));
    let pytest = find_pytest(project, &start)?;
    // The snapshot's own code must come before an editable install of the work tree.
    Ok(format!(
        "{start}PYTHONPATH=\"$PWD:$PWD/src${{PYTHONPATH:+:$PYTHONPATH}}\" {pytest} -q --tb=short --rootdir=. {} --junitxml={REPORT}",
        arguments(&dir, &tests)
    ))
}

fn find_pytest(project: &Project<'_>, start: &str) -> Result<&'static str> {
    for pytest in ["python3 -m pytest", "python -m pytest", "pytest"] {
        let probe = format!("{start}PYTHONDONTWRITEBYTECODE=1 {pytest} --version");
        if Shell::new(&probe, &project.repo.root, PROBE_TIMEOUT).run()?.ending == Ending::Exit(0) {
            return Ok(pytest);
        }
    }
    Err(Error::usage("the tests are Python, but pytest is not installed")
        .hint("install pytest or activate its environment, or give a command with --run"))
}
