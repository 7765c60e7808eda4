//! Living beside `core.hooksPath`, as husky and company-wide hook folders set it.
//!
//! That folder is shared, tracked or regenerated, so it is never written to. Instead a conditional
//! include at the end of the clone's config points git at a folder of ours, whose scripts run the
//! other folder's hooks first. The user's own value stays where it is: husky may set it again without
//! displacing us.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tg_base::files;
use tg_git::Repo;

use crate::error::Result;

const KEY: &str = "core.hooksPath";
/// Relative to the config file that includes it.
const INCLUDED: &str = "tracer-guard/hooks.gitconfig";
/// Names our folder by a relative path, which holds after the clone is renamed or copied. That suits
/// only the main work tree, so the absolute path comes later and wins while it is right.
const INCLUDED_IF_MOVED: &str = "tracer-guard/moved.gitconfig";

pub fn default_dir(repo: &Repo) -> PathBuf {
    repo.common_dir.join("hooks")
}

pub fn our_dir(repo: &Repo) -> PathBuf {
    repo.shared_state_dir().join("hooks")
}

/// The folder that git takes hooks from.
pub fn active_dir(repo: &Repo) -> Result<PathBuf> {
    Ok(repo.config_paths(KEY)?.pop().map_or_else(|| default_dir(repo), |dir| repo.root.join(dir)))
}

/// The folder that git would take hooks from without us.
pub fn their_dir(repo: &Repo) -> Result<PathBuf> {
    let theirs = repo.config_paths(KEY)?.into_iter().rfind(|dir| !dir.ends_with("tracer-guard/hooks"));
    Ok(theirs.map_or_else(|| default_dir(repo), |dir| repo.root.join(dir)))
}

pub fn enable(repo: &Repo) -> Result<()> {
    // An install that was killed may have written only one of the two patterns.
    let is_whole = repo.config_keys_with(&repo.common_dir.join("config"), INCLUDED)?.len() == 2;
    if is_whole && repo.config_paths(KEY)?.pop() == Some(our_dir(repo)) {
        return Ok(());
    }
    disable(repo)?;
    repo.config_add(&repo.common_dir.join(INCLUDED_IF_MOVED), KEY, ".git/tracer-guard/hooks")?;
    repo.config_add(&repo.common_dir.join("config"), "includeIf.gitdir:**/.git.path", INCLUDED_IF_MOVED)?;
    repo.config_add(&repo.common_dir.join(INCLUDED), KEY, our_dir(repo))?;
    let mut pattern = String::new();
    // A key holds neither a newline nor, for us, a byte that is not UTF-8.
    for chunk in repo.common_dir.as_os_str().as_encoded_bytes().utf8_chunks() {
        for c in chunk.valid().chars() {
            pattern.extend(matches!(c, '*' | '?' | '[' | '\\').then_some('\\'));
            pattern.push(if c == '\n' { '?' } else { c });
        }
        pattern.extend(chunk.invalid().iter().map(|_| '?'));
    }
    // The second pattern takes in the linked work trees.
    for pattern in [pattern.clone(), format!("{pattern}/")] {
        repo.config_add(&repo.common_dir.join("config"), &format!("includeIf.gitdir:{pattern}.path"), INCLUDED)?;
    }
    Ok(())
}

/// `true` if there was a redirect.
pub fn disable(repo: &Repo) -> Result<bool> {
    let config = repo.common_dir.join("config");
    let mut found = false;
    for included in [INCLUDED, INCLUDED_IF_MOVED] {
        for key in repo.config_keys_with(&config, included)?.into_iter().collect::<BTreeSet<_>>() {
            repo.config_remove(&config, &key, included)?;
            found = true;
        }
        files::remove(&repo.common_dir.join(included))?;
        // Left by a git that was killed: only we write this file, one of us at a time.
        files::remove(&repo.common_dir.join(format!("{included}.lock")))?;
    }
    Ok(found)
}
