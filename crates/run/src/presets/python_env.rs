//! Where a Python project's interpreter and code are found.

use std::time::Duration;

use tg_base::text::quote;
use tg_base::{Context, env};
use tg_policy::{Globs, RepoPath};

use super::{Project, above, absolute, enter};
use crate::error::Result;
use crate::process::{Ending, Shell};
use crate::scripts;

const PROBE_TIMEOUT: Duration = Duration::from_mins(1);

/// What stands before `python3` in a command that runs in `dir`, for the project in `home`.
pub fn prefix(project: &Project<'_>, dir: &RepoPath, home: &RepoPath) -> Result<String> {
    // The snapshot's own code must come before an editable install of the work tree.
    let sources = [vec![home.clone(), home.join(b"src")], workspace_sources(project, home)?].concat();
    let sources: Vec<String> = sources.iter().map(|source| absolute(dir, source)).collect();
    Ok(format!("PYTHONPATH=\"{}${{PYTHONPATH:+:$PYTHONPATH}}\" {}", sources.join(":"), environment(project, dir)?))
}

/// Whether `command` succeeds in the work tree's `dir`.
pub fn works(project: &Project<'_>, dir: &RepoPath, command: &str) -> Result<bool> {
    let (root, folder) = (&project.repo.root, tempfile::tempdir().cannot("create a temporary folder")?);
    let mut shell = Shell::new(&format!("{}PYTHONDONTWRITEBYTECODE=1 {command}", enter(dir)), root, PROBE_TIMEOUT);
    scripts::offer(&mut shell.command, command, &folder.path().join("scripts"), project.repo, root)?;
    Ok(shell.run()?.ending == Ending::Exit(0))
}

/// Not `uv run` or `poetry run`: in a snapshot they would make a new environment. Each form falls back on PATH, so the
/// same command also works where there is none, as in CI.
fn environment(project: &Project<'_>, dir: &RepoPath) -> Result<String> {
    let through = |tool: &str, which: &str| format!("sh {} {tool} {} ", scripts::word("environment.sh"), quote(which));
    for home in above(&dir.join(b".venv")) {
        let on_disk = |name: &str| home.join(name.as_bytes()).under(&project.repo.root).exists();
        let place = if home.is_root() { ".".into() } else { home.lossy() };
        if project.has(&home, "uv.lock")? || (on_disk("uv.lock") && env::var("UV_PROJECT_ENVIRONMENT").is_some()) {
            return Ok(through("uv", &place));
        }
        if on_disk("poetry.lock") || project.read(&home.join(b"pyproject.toml"))?.contains("[tool.poetry") {
            // A sibling's or a parent's environment may serve this package too.
            if on_disk(".venv") || !above(&home).iter().any(|up| up.join(b".venv").under(&project.repo.root).is_dir()) {
                return Ok(through("poetry", &place));
            }
        }
        if on_disk(".venv") {
            return Ok(format!("PATH=\"{}:$PATH\" ", absolute(dir, &home.join(b".venv/bin"))));
        }
    }
    for home in above(&dir.join(b"environment.yml")) {
        let text = project.read(&home.join(b"environment.yml"))? + &project.read(&home.join(b"environment.yaml"))?;
        if let Some(name) = text.lines().find_map(|line| line.strip_prefix("name:")?.split_whitespace().next()) {
            return Ok(through("conda", name.trim_matches(['"', '\''])));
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
