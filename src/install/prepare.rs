//! `install` as a script of `package.json`, which runs wherever the packages are installed. It sets up only the git hooks,
//! changes no tracked file, and never fails.

use tg_base::env;
use tg_gate::hooks::LOCAL_HOOKS;
use tg_git::Repo;
use tg_policy::NOTES_FILE;
use tg_run::search_path;

use super::{Changes, hooks};
use crate::error::Result;

/// npm, pnpm, Yarn and Bun all name the script in this variable.
pub fn is_calling() -> bool {
    env::text("npm_lifecycle_event").is_some_and(|script| ["prepare", "install", "postinstall"].contains(&&*script))
}

/// An agent in the cloud works in CI, and does commit.
fn is_plain_ci() -> bool {
    env::text("CI").is_some_and(|value| !["0", "false"].contains(&&*value)) && env::agent_marker().is_none()
}

pub fn install() -> Changes {
    let mut changes = Changes::default();
    let repo = (!is_plain_ci()).then(|| Repo::discover().and_then(Repo::require_work_tree).ok()).flatten();
    if let Some(Err(error)) = repo.map(|repo| in_repository(&repo, &mut changes)) {
        changes
            .warnings
            .push(format!("the hooks are not installed: {error}. Run `tracer-guard install` to see what to do"));
    }
    changes
}

fn in_repository(repo: &Repo, changes: &mut Changes) -> Result<()> {
    // The package may have been unpacked inside someone else's repository.
    let is_its_own = repo.argument_path(".".as_ref())?.is_root() || repo.root.join(NOTES_FILE).exists();
    // All work trees share the hooks, which must not come to call the binary of one that will soon be removed.
    let is_served = repo.git_dir != repo.common_dir && hooks::health(repo, LOCAL_HOOKS)?.iter().all(|it| it.installed);
    if is_its_own && !is_served {
        tg_git::require_version()?;
        hooks::install(repo, LOCAL_HOOKS, false, changes)?;
        search_path::remember(repo)?;
    }
    Ok(())
}
